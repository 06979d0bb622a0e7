use gatehouse_testkit::{plugin, run_with_input};
use serde_json::{Value, json};

use crate::kit::{
    NO_LATEST, admission_policy, audit, column, deployment, owned, pod, printed, report, stream, tags, yaml,
};

/// Each namespace of each policy.
fn states(objects: &[Value], fields: &[&str]) -> Vec<String> {
    let document = audit(objects, "readiness -o json").json();
    document["policies"].as_array().unwrap().iter().flat_map(|policy| column(&policy["namespaces"], fields)).collect()
}

const STATE: &[&str] = &["/namespace", "/state"];

#[test]
fn a_workload_counts_once_and_by_its_next_pod() {
    let (fixed, broken) = (deployment("fixed", "web", "a:1"), deployment("broken", "web", "a:latest"));
    let mut objects = vec![
        owned(pod("fixed", "web-1", "a:latest"), &fixed),
        owned(pod("broken", "web-1", "a:1"), &broken),
        fixed,
        broken,
    ];
    objects.extend(admission_policy("pinned", NO_LATEST, "Audit", &["fixed", "broken"]));
    let fields = ["/namespace", "/state", "/passing", "/violations/0/object/kind", "/violations/1"];
    assert_eq!(states(&objects, &fields), ["broken blocked 0 Deployment", "fixed ready 1"]);
}

#[test]
fn mutations_come_first() {
    let mut pin = tags();
    pin["metadata"]["name"] = "pin".into();
    pin["spec"]["rules"][0] = yaml(
        "{name: pin, match: {any: [{resources: {kinds: [Pod]}}]}, mutate: {patchStrategicMerge: {spec: {containers: [{name: main, image: 'a:1'}]}}}}",
    );
    assert_eq!(states(&[tags(), pin, deployment("shop", "web", "a:latest")], STATE), ["shop ready"]);
}

#[test]
fn a_webhook_that_could_change_the_pod_leaves_it_unknown() {
    let webhook = yaml(
        r#"
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mesh}
webhooks:
- name: sidecar.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: mesh, name: injector}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
"#,
    );
    let objects = [tags(), webhook, deployment("shop", "web", "a:1")];
    assert!(audit(&objects, "readiness").exits(3).stdout.contains("sidecar.example.com"));
    audit(&objects, "readiness --assume-webhook sidecar.example.com").exits(0);
}

#[test]
fn a_rule_that_matched_nothing_is_not_ready() {
    let mut policy = tags();
    let idle =
        yaml("{name: hosts, match: {any: [{resources: {kinds: [Ingress]}}]}, validate: {pattern: {spec: {tls: '*'}}}}");
    policy["spec"]["rules"].as_array_mut().unwrap().push(idle);
    let objects = [policy, deployment("shop", "web", "a:1")];
    assert_eq!(
        audit(&objects, "readiness -o json").exits(3).json()["policies"][0]["doubts"],
        json!(["rule hosts matched nothing"])
    );
    assert_eq!(audit(&objects, "readiness --emit enforce").stdout, "");

    let [unbound, _] = admission_policy("pinned", NO_LATEST, "Audit", &["shop"]);
    assert!(audit(&[unbound, pod("shop", "a", "a:1")], "readiness").exits(3).stdout.contains("no binding"));
    assert!(audit(&objects, "readiness tag").exits(2).stderr.contains(r#"did you mean "tags""#));
}

#[test]
fn lock_outs_come_first() {
    let objects = [tags(), deployment("apps", "web", "a:latest"), deployment("kube-system", "dns", "a:latest")];
    let text = audit(&objects, "readiness").exits(1).stdout;
    assert!(text.starts_with("Lock-outs") && text.find("Deployment/dns") < text.find("Deployment/web"), "{text}");
    audit(&objects, "readiness --fail-on critical").exits(1);
    audit(&objects[..2], "readiness --fail-on critical").exits(0);
}

#[test]
fn says_where_the_reports_differ() {
    let pods = [("fixed", "a:1"), ("worse", "a:latest"), ("new", "a:latest"), ("same", "a:latest")]
        .map(|(name, image)| pod("shop", name, image));
    let reports =
        [("fixed", "fail"), ("worse", "pass"), ("same", "fail")].map(|(name, result)| report("shop", name, result));
    let document = audit(&[&[tags()][..], &pods, &reports].concat(), "readiness -o json").json();
    let differences = column(&document["differences"], &["/object/name", "/reported", "/now"]);
    assert_eq!(differences, ["new nothing fail", "worse pass fail", "fixed fail pass"]);
}

fn cel_tags() -> Value {
    let [policy, _] = admission_policy("tags", NO_LATEST, "Audit", &[]);
    let mut policy = json!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": policy["metadata"], "spec": policy["spec"]});
    policy["spec"]["validationActions"] = json!(["Audit"]);
    policy
}

fn gatekeeper_tags() -> Vec<Value> {
    let template = yaml(
        r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: tags}
spec:
  crd: {spec: {names: {kind: Tags}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package tags
      violation[{"msg": "no latest"}] { endswith(input.review.object.spec.containers[_].image, ":latest") }
"#,
    );
    let spec = json!({"enforcementAction": "dryrun", "match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}});
    vec![
        template,
        json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Tags", "metadata": {"name": "tags"}, "spec": spec}),
    ]
}

/// The objects after applying what `--emit` prints.
fn emitted(objects: &[Value], part: &str) -> Vec<Value> {
    let changes = printed(audit(objects, &format!("readiness --emit {part}")).exits(0));
    let same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"];
    objects.iter().filter(|old| !changes.iter().any(|new| same(old, new))).chain(&changes).cloned().collect()
}

/// The namespaces in which some policy would deny.
fn enforced(objects: &[Value]) -> Vec<String> {
    let states = states(objects, &["/namespace", "/enforced"]);
    let names: std::collections::BTreeSet<_> =
        states.iter().filter_map(|it| it.strip_suffix(" true")).map(String::from).collect();
    names.into_iter().collect()
}

#[test]
fn each_engine_is_enforced_in_stages() {
    let admission = admission_policy("tags", NO_LATEST, "Audit", &["a", "b", "c"]).to_vec();
    for policy in [vec![tags()], vec![cel_tags()], gatekeeper_tags(), admission] {
        let with = |policy: &[Value], images: [&str; 3]| {
            let workloads =
                ["a", "b", "c"].into_iter().zip(images).map(|(namespace, image)| deployment(namespace, "web", image));
            policy.iter().filter(|object| object["kind"] != "Deployment").cloned().chain(workloads).collect::<Vec<_>>()
        };
        let first = emitted(&with(&policy, ["a:1", "a:latest", "a:latest"]), "enforce");
        assert_eq!(enforced(&first), ["a"], "{first:#?}");
        let second = emitted(&with(&first, ["a:1", "a:1", "a:latest"]), "enforce");
        assert_eq!(enforced(&second), ["a", "b"], "{second:#?}");
        assert_eq!(enforced(&emitted(&with(&second, ["a:1"; 3]), "enforce")), ["a", "b", "c"]);
    }
}

#[test]
fn an_emitted_exception_covers_its_workload_and_no_other() {
    for policy in [tags(), cel_tags()] {
        let mut nightly =
            json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"namespace": "shop", "name": "nightly"}});
        let mut template = deployment("shop", "nightly", "a:latest")["spec"]["template"].take();
        template["spec"]["restartPolicy"] = "Never".into();
        nightly["spec"] = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": template}}});
        let mut objects = emitted(
            &[policy, deployment("shop", "web", "a:latest"), pod("shop", "debug", "a:latest"), nightly],
            "exceptions",
        );
        assert_eq!(states(&objects, &["/state", "/exceptions/2/object/name"]), ["ready debug"], "{objects:#?}");
        assert_eq!(audit(&objects, "exceptions -o json").exits(0).json()["findings"], json!([]));

        objects.extend([deployment("shop", "web-api", "a:latest"), deployment("lab", "web", "a:latest")]);
        assert_eq!(states(&objects, &["/namespace", "/violations/0/object/name"]), ["lab web", "shop web-api"]);
    }
}

#[test]
fn a_policy_that_lets_creations_through_is_judged_on_the_rollout() {
    for (expression, state) in [
        ("request.operation == 'CREATE' || object.spec.replicas > 1", "shop blocked"),
        ("oldObject == null || object.spec.replicas > 1", "shop blocked"),
        ("oldObject == null || object.spec == oldObject.spec", "shop ready"),
    ] {
        let [mut policy, binding] = admission_policy("rollouts", expression, "Audit", &["shop"]);
        policy["spec"]["matchConstraints"]["resourceRules"] =
            yaml("[{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]");
        assert_eq!(states(&[policy, binding, deployment("shop", "web", "a:1")], STATE), [state], "{expression}");
    }
}

#[test]
fn the_vault_injector_is_no_policy_to_enforce() {
    let objects = stream(&[tags(), deployment("shop", "web", "a:1")]);
    let words = ["readiness", "-f", "-", "-f", "examples/vault/cluster.yaml", "-o", "json"];
    let document = run_with_input(plugin("policy-audit").args(words), objects).json();
    assert_eq!(column(&document["policies"], &["/source"]), ["PodSecurity", "Kyverno"]);
}

#[test]
fn a_rule_about_other_requests_is_not_ready_for_skipping_ours() {
    let objects = |policy| [policy, deployment("shop", "web", "a:latest"), pod("shop", "bare", "a:1")];
    let mut deletions = tags();
    deletions["spec"]["rules"][0]["preconditions"] =
        json!({"all": [{"key": "{{request.operation}}", "operator": "Equals", "value": "DELETE"}]});
    assert!(audit(&objects(deletions), "readiness").exits(3).stdout.contains("it matched nothing"));

    let mut updates = tags();
    updates["spec"]["rules"][0]["match"]["any"] =
        yaml("[{resources: {kinds: [Pod], names: [bare]}}, {resources: {kinds: [Deployment], operations: [UPDATE]}}]");
    updates["spec"]["rules"][0]["validate"] =
        yaml("{allowExistingViolations: false, pattern: {spec: {X(selector): null}}}");
    assert_eq!(states(&objects(updates), STATE), ["shop blocked"]);
}
