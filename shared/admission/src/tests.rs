use gatehouse_model::object::MASKED;
use gatehouse_model::{
    ApiResource, Need, Object, Operation, Origin, Outcome, Provenance, Snapshot, Step, UserInfo, Verdict, kinds,
};

use super::*;

const SERVED: [(&str, &str, bool); 8] = [
    ("v1", "Pod ServiceAccount ResourceQuota LimitRange ConfigMap PersistentVolumeClaim Service", true),
    ("v1", "Namespace Node", false),
    ("apps/v1", "Deployment ReplicaSet StatefulSet DaemonSet", true),
    ("batch/v1", "Job CronJob", true),
    ("rbac.authorization.k8s.io/v1", "Role RoleBinding", true),
    ("rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding", false),
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", false),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", false),
];

/// One object a line.
fn objects(lines: &str) -> Vec<Object> {
    gatehouse_manifest::parse("test", lines.trim().replace("\n{", "\n---\n{")).unwrap()
}

/// A whole cluster with the Namespace `default` and these objects in it.
fn cluster(provenance: Provenance, held: &str) -> Snapshot {
    let resources = SERVED.iter().flat_map(|(version, kinds, namespaced)| {
        kinds.split(' ').map(|kind| ApiResource::guess(version, kind, *namespaced))
    });
    let mut state = Snapshot::new(provenance, resources.clone().collect());
    resources.filter(|_| provenance != Provenance::Files).for_each(|it| state.mark_loaded(Need::all(it.group_kind())));
    let base = "{apiVersion: v1, kind: Namespace, metadata: {name: default}}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}";
    for object in objects(&format!("{base}\n{}", held.trim())) {
        let namespaced = state.discovery().find(object.api_version(), object.kind()).unwrap().namespaced;
        state.insert(object.in_namespace(if namespaced { "default" } else { "" }));
    }
    state
}

fn run(held: &str, bundle: &str) -> Vec<Simulated> {
    simulate(&objects(bundle), &cluster(Provenance::Live, held), &Options::default()).unwrap()
}

fn objections<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<String> {
    let told = |step: &Step| format!("{} {}", step.action.unwrap().as_str(), step.message);
    steps.into_iter().filter(|step| matches!(step.outcome, Outcome::Fail | Outcome::Unknown)).map(told).collect()
}

fn of_pods(held: &str, workload: &str) -> Vec<String> {
    let answer = run(held, workload).remove(0);
    assert_eq!(objections(&answer.admission.trace.steps), [""; 0]);
    objections(answer.pods.unwrap().steps())
}

fn pod(name: &str, namespace: &str, more: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{containers: [{{name: a, image: a}}], {more}}}}}\n"
    )
}

fn workload(kind: &str, image: &str, more: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: web}}, spec: {{selector: {{matchLabels: {{a: b}}}}, \
         template: {{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, image: {image}}}]}}}}, {more}}}}}\n"
    )
}

fn quota(hard: &str) -> String {
    format!("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {{{hard}}}}}}}\n")
}

#[test]
fn replicas_count_against_quota() {
    assert_eq!(of_pods(&quota("pods: 3"), &workload("Deployment", "a", "replicas: 3")), [""; 0]);
    assert_eq!(
        of_pods(&quota("pods: 3"), &workload("Deployment", "a", "replicas: 4")),
        ["deny only 3 of 4 Pods fit: exceeded quota: q, requested: pods=1, used: pods=3, limited: pods=3"]
    );
    assert_eq!(of_pods(&quota("pods: 0"), &workload("Deployment", "a", "replicas: 0")), [""; 0]);
}

#[test]
fn at_full_quota_only_a_rollout_that_must_surge_is_refused() {
    let update = |kind, replicas: u8, image, more: &str| {
        let spec = format!("replicas: {replicas}, {more}");
        of_pods(&(quota(&format!("pods: {replicas}")) + &workload(kind, "old", &spec)), &workload(kind, image, &spec))
    };
    assert!(
        update("Deployment", 2, "new", "")[0].starts_with("deny exceeded quota: q, requested: pods=1, used: pods=2")
    );
    assert!(update("Deployment", 4, "new", "")[0].starts_with("warn surge Pods are refused"));
    assert_eq!(update("Deployment", 2, "old", ""), [""; 0]);
    assert_eq!(update("Deployment", 2, "new", "strategy: {type: Recreate}"), [""; 0]);
    assert_eq!(update("StatefulSet", 2, "new", ""), [""; 0]);
}

#[test]
fn a_finished_job_needs_no_quota() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {manualSelector: true, selector: {matchLabels: {a: b}}, \
               template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    let finished =
        job.replace("{name: a},", "{name: a, uid: u}, status: {conditions: [{type: Complete, status: 'True'}]},");
    let at_full_quota = |held: &str| run(&(quota("pods: 0") + held), job).remove(0).pods.unwrap().verdict();
    assert_eq!((at_full_quota(""), at_full_quota(&finished)), (Verdict::Denied, Verdict::Admitted));
}

#[test]
fn what_a_controller_makes_first_counts_too() {
    let refused = of_pods(&quota("count/replicasets.apps: 0"), &workload("Deployment", "a", ""));
    assert!(refused[0].starts_with("deny its ReplicaSet: exceeded quota"), "{refused:?}");
    let claims = "replicas: 3, volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], \
                  resources: {requests: {storage: 2Gi}}}}]";
    let refused = of_pods(&quota("requests.storage: 5Gi"), &workload("StatefulSet", "a", claims));
    assert!(refused[0].starts_with("deny only 2 of 3 PersistentVolumeClaims fit"), "{refused:?}");
}

#[test]
fn a_daemon_set_has_a_pod_on_each_node_that_takes_it() {
    let nodes = "{apiVersion: v1, kind: Node, metadata: {name: a}}
{apiVersion: v1, kind: Node, metadata: {name: b}}
{apiVersion: v1, kind: Node, metadata: {name: c}, spec: {taints: [{key: own, effect: NoSchedule}]}}";
    assert!(
        of_pods(&(quota("pods: 1") + nodes), &workload("DaemonSet", "a", ""))[0].starts_with("deny only 1 of 2 Pods")
    );
}

#[test]
fn later_objects_see_earlier_ones_and_name_them() {
    let bundle = [
        "{apiVersion: v1, kind: Namespace, metadata: {name: new}}\n",
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}\n",
        &pod("a", "new", ""),
        &pod("b", "default", "serviceAccountName: own"),
        &pod("c", "default", ""),
        &pod("d", "default", ""),
        &pod("e", "other", ""),
    ];
    let answers = run(&quota("pods: 2"), &bundle.concat());
    let told: Vec<_> = answers[2..].iter().map(|it| (it.admission.verdict(), it.depends_on.as_slice())).collect();
    let (yes, no) = (Verdict::Admitted, Verdict::Denied);
    assert_eq!(told, [(yes, &[0][..]), (yes, &[1]), (yes, &[]), (no, &[3, 4]), (no, &[])]);
}

const POLICY: &str = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: \
    {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}, \
    validations: [{expression: 'object.spec.containers.all(c, has(c.env))'}]}}
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}, spec: \
    {policyName: p, validationActions: [Deny]}}\n";

#[test]
fn a_policy_in_the_bundle_judges_only_what_follows_it() {
    let answers = run("", &[&pod("a", "default", ""), POLICY, &pod("b", "default", "")].concat());
    assert_eq!(answers[0].admission.verdict(), Verdict::Admitted);
    assert_eq!((answers[3].admission.verdict(), answers[3].depends_on.as_slice()), (Verdict::Denied, &[1, 2][..]));
    let broken = objects(&POLICY.replace("has(c.env))", "has("));
    assert!(simulate(&broken, &cluster(Provenance::Files, ""), &Options::default()).is_err());
}

#[test]
fn a_policy_that_could_read_masked_values_is_unknown() {
    let state = cluster(Provenance::Saved, POLICY);
    let chain = Chain::compile(&state, &Options::default()).unwrap();
    let outcome = |value: &str| {
        let text =
            pod("a", "default", "").replace("image: a", &format!("image: a, env: [{{name: A, value: '{value}'}}]"));
        chain.audit(&objects(&text)[0], &state).steps[0].outcome
    };
    assert_eq!((outcome("plain"), outcome(MASKED)), (Outcome::Pass, Outcome::Unknown));
}

#[test]
fn plain_files_assume_what_a_snapshot_knows_to_be_absent() {
    let bundle = objects(
        &(pod("a", "new", "serviceAccountName: own")
            + "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}"),
    );
    let answers = |provenance| simulate(&bundle, &cluster(provenance, ""), &Options::default()).unwrap();
    assert!(answers(Provenance::Saved).iter().all(|answer| answer.admission.verdict() == Verdict::Denied));
    let assumed = answers(Provenance::Files);
    assert!(
        assumed
            .iter()
            .all(|it| it.admission.verdict() == Verdict::Admitted && !it.admission.trace.assumptions.is_empty())
    );
    assert_eq!(assumed[0].admission.trace.assumptions[..2], ["Namespace new exists", "ServiceAccount new/own exists"]);

    let removed = objects("{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}");
    let answer = simulate(&removed, &cluster(Provenance::Files, ""), &Options::default()).unwrap().remove(0);
    assert_eq!(answer.admission.first_denial().unwrap().fix.as_deref(), Some("use apiVersion batch/v1"));
}

#[test]
fn a_list_that_was_not_read_leaves_the_request_undecided_and_is_asked_for() {
    let mut live = Snapshot::new(Provenance::Live, cluster(Provenance::Files, "").discovery().clone());
    live.extend(cluster(Provenance::Files, "").objects().cloned());
    let answer = simulate(&objects(&pod("a", "default", "")), &live, &Options::default()).unwrap().remove(0);
    assert_eq!(answer.admission.verdict(), Verdict::Undecided);
    assert!(live.take_needs().contains(&Need::new(&kinds::RESOURCE_QUOTA, "default", None)));
}

#[test]
fn a_user_needs_the_verb_of_the_operation() {
    let held = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [patch]}]}
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: ann}]}";
    let ask = |intent, name: &str| {
        let options = Options { user: Some(UserInfo::impersonated("ann", &[])), intent, ..Options::default() };
        let bundle = objects(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}"));
        let answer = simulate(&bundle, &cluster(Provenance::Files, held), &options).unwrap().remove(0);
        (answer.admission.request.operation, answer.admission.verdict(), answer.unchanged)
    };
    assert_eq!(ask(Intent::Apply, "old"), (Operation::Update, Verdict::Admitted, true));
    assert_eq!(ask(Intent::Apply, "new"), (Operation::Create, Verdict::Denied, false));
    assert_eq!(ask(Intent::Delete, "old"), (Operation::Delete, Verdict::Denied, false));
}

#[test]
fn a_bundle_can_change_its_own_users_rights() {
    let role = |name: &str, verbs: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: {name}}}, \
                 rules: [{{apiGroups: ['*'], resources: ['*'], verbs: [{verbs}]}}]}}\n"
        )
    };
    let binding = |role: &str, user: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {role}-{user}}}, \
                 roleRef: {{kind: Role, name: {role}}}, subjects: [{{kind: User, name: {user}}}]}}\n"
        )
    };
    let state = cluster(Provenance::Files, &(role("own", "create, patch") + &binding("own", "ann")));
    let bundle = [
        role("less", "patch"),
        binding("less", "bob"),
        role("more", "delete"),
        role("own", "patch"),
        role("late", "patch"),
    ];
    let options = Options { user: Some(UserInfo::impersonated("ann", &[])), ..Options::default() };
    let answers = simulate(&objects(&bundle.concat()), &state, &options).unwrap();
    let admitted: Vec<_> = answers.iter().map(|answer| answer.admission.verdict() == Verdict::Admitted).collect();
    assert_eq!(admitted, [true, true, false, true, false]);
}

#[test]
fn a_binding_is_judged_by_its_role_as_the_bundle_has_left_it() {
    let rbac = |kind: &str, metadata: &str, rest: &str| {
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, metadata: {{name: {metadata}}}, {rest}}}\n")
    };
    let rules = |verbs: &str| format!("rules: [{{apiGroups: ['*'], resources: ['*'], verbs: [{verbs}]}}]");
    let binding = |name: &str, kind: &str, role: &str, user: &str| {
        rbac(kind, name, &format!("roleRef: {{kind: {role}}}, subjects: [{{kind: User, name: {user}}}]"))
    };
    let held = [
        rbac("ClusterRole", "own", &rules("create, patch, escalate")),
        binding("own", "ClusterRoleBinding", "ClusterRole, name: own", "ann"),
        rbac("ClusterRole", "sum", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: sum}}]}"),
    ];
    let to_bob = |name: &str, role: &str| binding(name, "RoleBinding", role, "bob");
    let bundle = [
        rbac("Role", "local", &rules("patch")),
        to_bob("a", "Role, name: local"),
        rbac("Role", "local", &rules("delete")),
        to_bob("b", "Role, name: local"),
        to_bob("c", "ClusterRole, name: sum"),
        rbac("ClusterRole", "part, labels: {part: sum}", &rules("delete")),
        to_bob("d", "ClusterRole, name: sum"),
    ];
    let options = Options { user: Some(UserInfo::impersonated("ann", &[])), ..Options::default() };
    let answers = simulate(&objects(&bundle.concat()), &cluster(Provenance::Files, &held.concat()), &options).unwrap();
    let admitted: Vec<_> = answers.iter().map(|answer| answer.admission.verdict() == Verdict::Admitted).collect();
    assert_eq!(admitted, [true, true, true, false, true, true, false]);
}

#[test]
fn stored_services_show_how_far_the_node_port_range_reaches() {
    let service = |metadata: &str, port: u16| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{{metadata}}}, spec: {{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}}}"
        )
    };
    let verdict = |held: &str, port| run(&service(held, 443), &service("name: new", port))[0].admission.verdict();
    assert_eq!(verdict("name: stored, uid: a", 8080), Verdict::Admitted);
    assert_eq!(verdict("name: stored, uid: a", 80), Verdict::Undecided);
    assert_eq!(verdict("name: planned", 8080), Verdict::Undecided);

    let own = service("name: own", 30000);
    let from_files = simulate(&objects(&own), &cluster(Provenance::Files, ""), &Options::default()).unwrap();
    assert!(from_files[0].admission.trace.assumptions.iter().any(|it| it.contains("node ports")));
    let again = Options { intent: Intent::Create, ..Options::default() };
    let answers = simulate(&objects(&own), &cluster(Provenance::Live, &own), &again).unwrap();
    assert_eq!(answers[0].admission.verdict(), Verdict::Admitted);
}

#[test]
fn a_service_that_is_changed_or_deleted_frees_its_node_port() {
    let service = |name: &str, port: u16| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}}}\n"
        )
    };
    let bundle = [service("b", 30001), service("a", 30002), service("b", 30001), service("c", 30002)];
    let verdicts: Vec<_> =
        run(&service("a", 30001), &bundle.concat()).iter().map(|it| it.admission.verdict()).collect();
    assert_eq!(verdicts, [Verdict::Denied, Verdict::Admitted, Verdict::Admitted, Verdict::Denied]);

    let mut state = cluster(Provenance::Live, &service("a", 30001));
    state.remove(&kinds::SERVICE, "default", "a");
    let answers = simulate(&objects(&service("b", 30001)), &state, &Options::default()).unwrap();
    assert_eq!(answers[0].admission.verdict(), Verdict::Admitted);
}

#[test]
fn a_dual_stack_service_may_release_its_second_address_but_not_change_it() {
    let service = |metadata: &str, policy: &str, second: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: a, {metadata}}}, spec: {{ports: [{{port: 80}}], ipFamilyPolicy: {policy}, clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9, {second}]}}}}"
        )
    };
    let held = service("uid: a", "RequireDualStack", "'fd00::9'");
    let verdict = |policy, second| run(&held, &service("", policy, second))[0].admission.verdict();
    assert_eq!(verdict("SingleStack", ""), Verdict::Admitted);
    assert_eq!(verdict("SingleStack", "'fd00::9'"), Verdict::Admitted);
    assert_eq!(verdict("RequireDualStack", ""), Verdict::Denied);
    assert_eq!(verdict("RequireDualStack", "'fd00::8'"), Verdict::Denied);
}

#[test]
fn an_update_need_not_mend_what_the_server_has_stored() {
    let service = |more: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: a, {more}}}, spec: {{ports: [{{port: 80, appProtocol: a b}}]}}}}"
        )
    };
    let verdict = |held: &str| run(held, &service("labels: {a: b}"))[0].admission.verdict();
    assert_eq!(verdict(&service("uid: a")), Verdict::Admitted);
    assert_eq!(verdict(&service("")), Verdict::Denied);
}

#[test]
fn refused_pods_are_tried_again_after_the_rest_of_the_bundle() {
    let (web, full) = (workload("Deployment", "a", "replicas: 3"), quota("pods: 2"));
    let verdict = |later: &str| run(&full, &[&web, later].concat())[0].pods.as_ref().unwrap().verdict();
    assert_eq!(verdict(&quota("pods: 3")), Verdict::Admitted);
    assert_eq!(verdict(&[quota("pods: 3"), pod("first", "default", "")].concat()), Verdict::Denied);
    assert_eq!(verdict(&quota("pods: 1")), Verdict::Denied);

    // Nothing tries a bare Pod again.
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}";
    let answers = run("", &(pod("bare", "default", "serviceAccountName: own") + account));
    assert_eq!(answers[0].admission.verdict(), Verdict::Denied);
}

#[test]
fn the_next_pod_is_mutated_and_not_counted() {
    let limits =
        "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}";
    let state = cluster(Provenance::Saved, &(quota("pods: 0") + limits));
    let stored = Object::from_value(
        objects(&workload("Deployment", "a", ""))[0].in_namespace("default").json(),
        Origin::Cluster,
    );
    let next = Chain::compile(&state, &Options::default()).unwrap().next_pod(&stored, &state).unwrap();
    assert_eq!(next.verdict(), Verdict::Admitted);
    assert_eq!(next.request.user.username, "system:serviceaccount:kube-system:replicaset-controller");
    assert_eq!(next.stored()["spec"]["containers"][0]["resources"]["limits"]["cpu"], "1");
}
