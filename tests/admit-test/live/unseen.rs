//! Answers that need both what the server alone sees and what the simulation alone does.

use gatehouse_testkit::webhook::{Behaviour, Webhook};
use gatehouse_testkit::{ControlPlane, eventually, plugin, run, run_with_input};
use serde_json::{Value, json};

use super::{admit, apply, first, object, pod, stream};

fn workload(kind: &str, replicas: u32) -> Value {
    let (labels, resources) = (json!({"app": "web"}), json!({"requests": {"cpu": "100m"}}));
    let spec = json!({"containers": [{"name": "web", "image": "web:1", "resources": resources,
        "env": [{"name": "MODE", "value": "quiet"}]}]});
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", kind, "web", json!({"spec": spec}))
}

fn limit_cpu(namespace: &str, cpu: &str) {
    apply(namespace, &[object("v1", "ResourceQuota", "cpu", json!({"spec": {"hard": {"requests.cpu": cpu}}}))]);
    wait_for_use(namespace, "0");
}

fn wait_for_use(namespace: &str, cpu: &str) {
    let path = format!("/api/v1/namespaces/{namespace}/resourcequotas/cpu");
    let used = || ControlPlane::shared().request("GET", &path, &Value::Null).1["status"]["used"]["requests.cpu"].take();
    eventually("the quota's status", || used() == cpu);
}

/// Makes a namespace in which a webhook adds a container to the Pod spec at `spec` in each `resource`.
fn inject(namespace: &str, resource: &str, spec: &str, sample: &Value) {
    ControlPlane::shared().namespace(namespace);
    let sidecar = json!({"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "100m"}}});
    let patch = json!([{"op": "add", "path": format!("{spec}/containers/-"), "value": sidecar}]);
    let (kind, name) = ("MutatingWebhookConfiguration", format!("{namespace}.example.com"));
    let mut configuration =
        Webhook::start(Behaviour::Patch(patch)).configuration(kind, &name, namespace, resource, "Fail");
    configuration["webhooks"][0]["rules"][0]["operations"] = json!(["CREATE"]);
    apply(namespace, &[configuration]);
    let objects = stream(std::slice::from_ref(sample));
    eventually("the webhook is called", || admit(namespace, &objects, &[]).stdout.contains("proxy:1"));
}

fn file(objects: &[Value]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), stream(objects)).unwrap();
    file
}

#[test]
#[ignore = "needs a control plane"]
fn a_webhooks_sidecar_counts_for_every_replica() {
    let namespace = "unseen-sidecar";
    inject(namespace, "pods", "/spec", &pod("web"));
    limit_cpu(namespace, "550m");
    let ask = |workload: Value| admit(namespace, &stream(&[workload]), &[]);
    ask(workload("Deployment", 2)).exits(0);
    assert!(ask(workload("Deployment", 3)).exits(1).stdout.contains("only 2 of 3 Pods fit"));

    // The app alone would fit in what is left, and a Pod with its sidecar does not.
    apply(namespace, &[workload("Deployment", 2)]);
    wait_for_use(namespace, "400m");
    ask(workload("Deployment", 2)).exits(0);
    ask(workload("Deployment", 3)).exits(1);
}

#[test]
#[ignore = "needs a control plane"]
fn a_stateful_sets_old_pods_have_the_sidecar_too() {
    let namespace = "unseen-stateful";
    inject(namespace, "pods", "/spec", &pod("web"));
    limit_cpu(namespace, "650m");
    let set = |replicas, image: &str| {
        let mut set = workload("StatefulSet", replicas);
        set["spec"]["podManagementPolicy"] = json!("Parallel");
        set["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
        set
    };
    apply(namespace, &[set(2, "web:1")]);
    wait_for_use(namespace, "400m");
    admit(namespace, &stream(&[set(3, "web:2")]), &[]).exits(0);
    admit(namespace, &stream(&[set(4, "web:2")]), &[]).exits(1);
}

#[test]
#[ignore = "needs a control plane"]
fn a_policy_that_is_not_installed_judges_what_a_webhook_adds() {
    let rule = json!({"name": "no-proxy", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "validate": {"failureAction": "Enforce", "pattern": {"spec": {"containers": [{"image": "web:*"}]}}}});
    let metadata = json!({"annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}});
    let policy = json!({"metadata": metadata, "spec": {"rules": [rule]}});
    let policy = file(&[object("kyverno.io/v1", "ClusterPolicy", "images", policy)]);
    let deployment = workload("Deployment", 1);
    for (namespace, resource, spec) in
        [("unseen-pod", "pods", "/spec"), ("unseen-template", "deployments", "/spec/template/spec")]
    {
        inject(namespace, resource, spec, &deployment);
        let with = ["--with", policy.path().to_str().unwrap()];
        let answer = admit(namespace, &stream(std::slice::from_ref(&deployment)), &with).exits(1).json();
        assert_eq!(first(&answer["requests"][0]["pods"])["policy"], "images");
    }

    // At full quota the server refuses the Pod's dry-run, and so never shows the sidecar.
    let (namespace, objects) = ("unseen-full", stream(std::slice::from_ref(&deployment)));
    inject(namespace, "pods", "/spec", &deployment);
    limit_cpu(namespace, "200m");
    apply(namespace, &[deployment]);
    wait_for_use(namespace, "200m");
    admit(namespace, &objects, &[]).exits(0);
    admit(namespace, &objects, &["--with", policy.path().to_str().unwrap()]).exits(3);
}

#[test]
#[ignore = "needs a control plane"]
fn a_webhook_has_not_ruled_on_an_object_that_it_did_not_see() {
    let namespace = "unseen-change";
    inject(namespace, "pods", "/spec", &pod("web"));
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}});
    let objects = stream(&[object("v1", "LimitRange", "memory", limits), pod("web")]);
    admit(namespace, &objects, &[]).exits(3);
    admit(namespace, &objects, &["--assume-webhook", "unseen-change.example.com"]).exits(0);
}

#[test]
#[ignore = "needs a control plane"]
fn an_update_of_what_is_not_stored_yet_is_not_refused() {
    ControlPlane::shared().namespace("unseen-twice");
    let settings = |value| {
        object("v1", "ConfigMap", "a", json!({"metadata": {"namespace": "unseen-twice"}, "data": {"a": value}}))
    };
    admit("unseen-twice", &stream(&[settings("1"), settings("2")]), &[]).exits(0);
    let with = file(&[settings("1")]);
    for operation in ["--no-pods", "--delete"] {
        admit("unseen-twice", &stream(&[settings("2")]), &["--with", with.path().to_str().unwrap(), operation])
            .exits(0);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn later_objects_do_not_see_what_only_the_server_refuses() {
    let namespace = "unseen-refused";
    ControlPlane::shared().namespace(namespace);
    let webhook = Webhook::start(Behaviour::Deny("no accounts here"));
    let (kind, name) = ("ValidatingWebhookConfiguration", "unseen-refused.example.com");
    apply(namespace, &[webhook.configuration(kind, name, namespace, "serviceaccounts", "Fail")]);
    let mut pod = pod("web");
    pod["spec"]["serviceAccountName"] = json!("web");
    let objects = stream(&[object("v1", "ServiceAccount", "web", json!({})), pod]);
    eventually("the webhook is called", || admit(namespace, &objects, &[]).code == 1);
    assert_eq!(first(&admit(namespace, &objects, &[]).json()["requests"][1])["source"], "ServiceAccount");
}

#[test]
#[ignore = "needs a control plane"]
fn one_pod_proves_nothing_about_a_quota_that_cannot_be_read() {
    let (plane, namespace) = (ControlPlane::shared(), "unseen-quota");
    plane.namespace(namespace);
    limit_cpu(namespace, "100m");
    run(plane.kubectl().args([
        "create",
        "role",
        "ci",
        "--verb=get,create",
        "--resource=deployments,pods",
        "-n",
        namespace,
    ]))
    .exits(0);
    run(plane.kubectl().args(["create", "rolebinding", "ci", "--role=ci", "--user=bob", "-n", namespace])).exits(0);
    let ask = |replicas| admit(namespace, &stream(&[workload("Deployment", replicas)]), &["--context", "bob"]);
    eventually("bob may deploy", || ask(1).code == 0);
    ask(2).exits(3);
}

#[test]
#[ignore = "needs a control plane"]
fn a_workload_with_no_replicas_needs_no_quota() {
    ControlPlane::shared().namespace("unseen-idle");
    limit_cpu("unseen-idle", "0");
    for flags in [&[][..], &["--as-controller"]] {
        admit("unseen-idle", &stream(&[workload("Deployment", 0)]), flags).exits(0);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_stale_dump_is_judged_and_warned_of() {
    let (plane, namespace) = (ControlPlane::shared(), "unseen-stale");
    plane.namespace(namespace);
    let settings = |value| [object("v1", "ConfigMap", "a", json!({"data": {"a": value}}))];
    apply(namespace, &settings("1"));
    let dump = run(plane.kubectl().args(["get", "configmap", "a", "-oyaml", "-n", namespace])).stdout;
    apply(namespace, &settings("2"));
    assert!(admit(namespace, &dump, &[]).exits(0).stdout.contains("resourceVersion is out of date"));
}

#[test]
#[ignore = "needs a control plane"]
fn each_invalid_field_is_told_once() {
    ControlPlane::shared().namespace("unseen-fields");
    let lease = object("coordination.k8s.io/v1", "Lease", "Bad", json!({"spec": {"leaseDurationSeconds": -1}}));
    let answer = admit("unseen-fields", &stream(&[lease]), &[]).exits(1).json();
    let fields: Vec<_> = answer["requests"][0]["steps"].as_array().unwrap().iter().map(|step| &step["field"]).collect();
    assert_eq!(fields, ["metadata.name", "spec.leaseDurationSeconds"]);
}

#[test]
#[ignore = "needs a control plane"]
fn an_update_is_undecided_where_it_turns_on_what_a_snapshot_leaves_out() {
    let (plane, namespace) = (ControlPlane::shared(), "unseen-snapshot");
    plane.namespace(namespace);
    limit_cpu(namespace, "100m");
    let (plain, mut on_host) = (workload("StatefulSet", 0), workload("StatefulSet", 0));
    on_host["spec"]["template"]["spec"]["hostNetwork"] = json!(true);
    apply(namespace, &[on_host.clone(), workload("Deployment", 1)]);
    wait_for_use(namespace, "100m");
    run(plane.kubectl().args(["label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline"]))
        .exits(0);
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("cluster.json").display().to_string();
    plane.run("policy-audit", &["snapshot", &snapshot], "");

    // The last applied configuration says whether a field goes, and an env value whether a rollout starts.
    for (workload, live, saved) in [(on_host, 1, 1), (plain, 0, 3), (workload("Deployment", 1), 0, 3)] {
        let objects = stream(&[workload]);
        admit(namespace, &objects, &[]).exits(live);
        run_with_input(plugin("admit-test").args(["--from", &snapshot, "-n", namespace, "-f", "-"]), objects)
            .exits(saved);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_namespaces_administrator_is_not_refused_the_bundles_own_role() {
    let (plane, namespace) = (ControlPlane::shared(), "unseen-role");
    plane.namespace(namespace);
    run(plane.kubectl().args(["create", "rolebinding", "bob", "--clusterrole=admin", "--user=bob", "-n", namespace]))
        .exits(0);
    let rbac = "rbac.authorization.k8s.io/v1";
    let role =
        object(rbac, "Role", "web", json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}));
    let reference = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "web"});
    let objects = [role, object(rbac, "RoleBinding", "web", json!({"roleRef": reference}))];
    let ask = |objects: &[Value]| admit(namespace, &stream(objects), &["--context", "bob"]);
    eventually("bob may make roles", || ask(&objects[..1]).code == 0);
    // He can read no policy, so nothing can stand in for the server.
    ask(&objects).exits(3);
    ask(&objects[1..]).exits(1);
}
