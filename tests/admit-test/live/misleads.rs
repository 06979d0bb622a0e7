//! Each way in which `kubectl apply --dry-run=server` misleads, answered rightly both live and offline.

use gatehouse_testkit::{ControlPlane, eventually, plugin, run, run_with_input};
use serde_json::{Value, json};

use super::{admit, apply, first, object, pod, stream};

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn deployment(replicas: u32, spec: &Value) -> Value {
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "Deployment", "web", json!({"spec": spec}))
}

fn plain() -> Value {
    pod("web")["spec"].take()
}

fn restricted() -> Value {
    let mut spec = plain();
    spec["containers"][0]["securityContext"] = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    spec
}

fn namespace(name: &str, level: &str) -> Value {
    object("v1", "Namespace", name, json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}))
}

fn quota(hard: Value) -> Value {
    object("v1", "ResourceQuota", "team", json!({"spec": {"hard": hard}}))
}

fn limit_range() -> Value {
    object("v1", "LimitRange", "team", json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": "1"}}]}}))
}

/// An admission policy on the Pods of one namespace, and its binding.
fn policy(namespace: &str, kind: &str, mut spec: Value) -> [Value; 2] {
    let validates = kind.starts_with("Validating");
    let api_version = format!("{ADMISSION}/{}", if validates { "v1" } else { "v1beta1" });
    spec["matchConstraints"] = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"]}],
    });
    let mut binding = json!({"spec": {"policyName": namespace}});
    if validates {
        binding["spec"]["validationActions"] = json!(["Deny"]);
    }
    [
        object(&api_version, kind, namespace, json!({"spec": spec})),
        object(&api_version, &format!("{kind}Binding"), namespace, binding),
    ]
}

fn requires(namespace: &str, expression: &str) -> [Value; 2] {
    policy(namespace, "ValidatingAdmissionPolicy", json!({"validations": [{"expression": expression}]}))
}

fn get(namespace: &str, what: &str) -> String {
    run(ControlPlane::shared().kubectl().args(["get", what, "-n", namespace, "-oyaml"])).exits(0).stdout
}

fn prepare(name: &str, state: &[Value]) {
    ControlPlane::shared().namespace(name);
    if !state.is_empty() {
        apply(name, state);
    }
    if state.iter().any(|object| object["kind"] == "ResourceQuota") {
        eventually("the quota is counted", || get(name, "quota").contains("used:"));
    }
}

/// The requests of the live answer and of the one from a snapshot, which must both have this exit code.
fn both(name: &str, objects: &[Value], flags: &[&str], code: i32) -> [Value; 2] {
    let objects = stream(objects);
    // The server takes a moment to load a new policy, and the test is of what holds once it has.
    let mut live = None;
    eventually("the live answer settles", || live.insert(admit(name, &objects, flags)).code == code);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.json");
    let saved = ControlPlane::shared().run("policy-audit", &["snapshot", file.to_str().unwrap()], "");
    assert!(matches!(saved.code, 0 | 3), "{saved:?}");
    let mut offline = plugin("admit-test");
    offline
        .args(["-n", name, "-f", "-", "-ojson", "--from"])
        .arg(&file)
        .args(flags.iter().filter(|flag| **flag != "--as-controller"));
    [live.unwrap(), run_with_input(&mut offline, &objects).exits(code)].map(|run| run.json()["requests"].take())
}

/// The Deployment is admitted, this gate refuses its Pods, and the real controller then fails in those words.
fn pods_are_refused(name: &str, deployment: Value, source: &str, words: &str) {
    let deployment = [deployment];
    for flags in [&[][..], &["--as-controller"]] {
        for requests in both(name, &deployment, flags, 1) {
            assert_eq!(requests[0]["verdict"], "admitted", "{requests:#}");
            assert_eq!(first(&requests[0]["pods"])["source"], source, "{requests:#}");
            assert!(first(&requests[0]["pods"])["message"].as_str().unwrap().contains(words), "{requests:#}");
        }
    }
    apply(name, &deployment);
    let path = format!("/apis/apps/v1/namespaces/{name}/replicasets");
    eventually("the controller is refused", || {
        let sets = ControlPlane::shared().request("GET", &path, &Value::Null).1;
        sets["items"].as_array().unwrap().iter().any(|set| set["status"]["conditions"].to_string().contains(words))
    });
}

#[test]
#[ignore = "needs a control plane"]
fn pod_security_refuses_the_pods() {
    prepare("mislead-psa", &[namespace("mislead-psa", "restricted")]);
    pods_are_refused("mislead-psa", deployment(1, &plain()), "PodSecurity", "violates PodSecurity");
}

#[test]
#[ignore = "needs a control plane"]
fn a_node_port_is_taken_or_out_of_range() {
    let service = |name: &str, port: u16| {
        object("v1", "Service", name, json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]}}))
    };
    let name = "mislead-ports";
    prepare(name, &[service("held", 30010)]);
    both(name, &[service("held", 30010), service("free", 30011)], &[], 0);
    for bundle in [vec![service("a", 30010)], vec![service("a", 30011), service("b", 30011)]] {
        for requests in both(name, &bundle, &[], 1) {
            assert!(first(&requests[bundle.len() - 1])["message"].as_str().unwrap().contains("already allocated"));
        }
    }
    let (low, path) = (service("low", 8080), format!("/api/v1/namespaces/{name}/services"));
    assert_eq!(ControlPlane::shared().request("POST", &format!("{path}?dryRun=All"), &low).0, 201);
    assert_eq!(ControlPlane::shared().request("POST", &path, &low).0, 422);
    both(name, &[low], &[], 3);
}

#[test]
#[ignore = "needs a control plane"]
fn a_cluster_ip_is_taken_or_not_the_clusters() {
    let service = |name: &str, field: &str, value: Value| {
        object("v1", "Service", name, json!({"spec": {field: value, "ports": [{"port": 80}]}}))
    };
    let at = |name: &str, address: &str| service(name, "clusterIP", address.into());
    let name = "mislead-addresses";
    prepare(name, &[at("held", "10.96.0.60")]);
    both(name, &[at("held", "10.96.0.60"), at("free", "10.96.0.61")], &[], 0);
    let refused = [
        (vec![at("a", "10.96.0.60")], "already allocated"),
        (vec![at("a", "10.96.0.61"), at("b", "10.96.0.61")], "already allocated"),
        (vec![at("a", "10.97.0.1")], "not in the valid range"),
        (vec![at("a", "10.96.255.255")], "not in the valid range"),
        (vec![service("a", "ipFamilies", json!(["IPv6"]))], "not configured on this cluster"),
        (vec![service("a", "ipFamilyPolicy", "RequireDualStack".into())], "not configured for dual-stack"),
    ];
    for (bundle, words) in refused {
        for requests in both(name, &bundle, &[], 1) {
            assert!(first(&requests[bundle.len() - 1])["message"].as_str().unwrap().contains(words), "{requests:#}");
        }
    }
    let (taken, path) = (at("a", "10.96.0.60"), format!("/api/v1/namespaces/{name}/services"));
    assert_eq!(ControlPlane::shared().request("POST", &format!("{path}?dryRun=All"), &taken).0, 201);
    assert_eq!(ControlPlane::shared().request("POST", &path, &taken).0, 422);

    // With no ServiceCIDR at hand, only IPv4 is assumed.
    let of = |family: &str| service("a", "ipFamilies", json!([family]));
    for (asks, code) in [(of("IPv4"), 0), (at("a", "10.0.0.9"), 0), (of("IPv6"), 3), (at("a", "fd00::9"), 3)] {
        run_with_input(plugin("admit-test").args(["--offline", "-f", "-"]), stream(&[asks])).exits(code);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_pods_account_comes_later_in_the_bundle() {
    let (name, mut spec) = ("mislead-later", plain());
    spec["serviceAccountName"] = "web".into();
    let bundle = [deployment(1, &spec), object("v1", "ServiceAccount", "web", json!({}))];
    prepare(name, &[]);
    both(name, &bundle[..1], &[], 1);
    for flags in [&[][..], &["--as-controller"]] {
        for requests in both(name, &bundle, flags, 0) {
            assert_eq!(requests[0]["pods"]["basis"], "simulated");
        }
    }
    apply(name, &bundle);
    eventually("the controller makes the Pod", || get(name, "pods").contains("kind: Pod\n"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_snapshot_cannot_clear_a_change_to_an_immutable_secret() {
    let secret = |name: &str, immutable: bool, text: &str| {
        object("v1", "Secret", name, json!({"immutable": immutable, "stringData": {"key": text}}))
    };
    let name = "mislead-secret";
    prepare(name, &[secret("fixed", true, "first-value"), secret("open", false, "first-value")]);
    let [_, saved] = both(name, &[secret("open", false, "second-value")], &[], 0);
    assert!(saved[0]["assumptions"].to_string().contains("not immutable"), "{saved:#}");

    let change = stream(&[secret("fixed", true, "second-value")]);
    admit(name, &change, &[]).exits(1);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.json");
    ControlPlane::shared().run("policy-audit", &["snapshot", file.to_str().unwrap()], "");
    run_with_input(plugin("admit-test").args(["-n", name, "-f", "-", "--from"]).arg(&file), change).exits(3);
}

#[test]
#[ignore = "needs a control plane"]
fn replicas_exceed_the_quota() {
    prepare("mislead-replicas", &[quota(json!({"pods": "2"}))]);
    both("mislead-replicas", &[deployment(2, &plain())], &[], 0);
    pods_are_refused("mislead-replicas", deployment(3, &plain()), "ResourceQuota", "exceeded quota");
}

#[test]
#[ignore = "needs a control plane"]
fn the_quota_needs_limits() {
    prepare("mislead-specify", &[quota(json!({"limits.cpu": "4"}))]);
    pods_are_refused("mislead-specify", deployment(1, &plain()), "ResourceQuota", "must specify limits.cpu");
}

#[test]
#[ignore = "needs a control plane"]
fn a_limit_range_caps_the_container() {
    prepare("mislead-range", &[limit_range()]);
    let mut spec = plain();
    spec["containers"][0]["resources"] = json!({"limits": {"cpu": "2"}});
    pods_are_refused("mislead-range", deployment(1, &spec), "LimitRanger", "maximum cpu usage");
}

#[test]
#[ignore = "needs a control plane"]
fn the_service_account_is_missing() {
    prepare("mislead-account", &[]);
    let mut spec = plain();
    spec["serviceAccountName"] = json!("gone");
    pods_are_refused("mislead-account", deployment(1, &spec), "ServiceAccount", "error looking up service account");
}

#[test]
#[ignore = "needs a control plane"]
fn a_policy_is_about_pods_alone() {
    prepare("mislead-policy", &requires("mislead-policy", "'team' in object.metadata.labels"));
    pods_are_refused("mislead-policy", deployment(1, &plain()), "ValidatingAdmissionPolicy", "failed expression");
}

#[test]
#[ignore = "needs a control plane"]
fn pods_are_created_by_the_controller() {
    let name = "mislead-identity";
    prepare(name, &requires(name, "!request.userInfo.username.endsWith('-controller')"));
    pods_are_refused(name, deployment(1, &plain()), "ValidatingAdmissionPolicy", "failed expression");

    let name = "mislead-identity-2";
    prepare(name, &requires(name, "request.userInfo.username.endsWith('-controller')"));
    both(name, &[pod("web")], &[], 1);
    both(name, &[deployment(1, &plain())], &[], 0);
}

#[test]
#[ignore = "needs a control plane"]
fn an_injected_sidecar_breaks_pod_security() {
    let name = "mislead-sidecar";
    let patch = "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'proxy:1'}]}}";
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": patch}});
    let [inject, binding] =
        policy(name, "MutatingAdmissionPolicy", json!({"reinvocationPolicy": "Never", "mutations": [mutation]}));
    prepare(name, &[namespace(name, "restricted"), inject, binding]);
    pods_are_refused(name, deployment(1, &restricted()), "PodSecurity", "proxy");
}

#[test]
#[ignore = "needs a control plane"]
fn the_surge_pod_exceeds_a_full_quota() {
    let name = "mislead-surge";
    prepare(name, &[quota(json!({"pods": "2"})), deployment(2, &plain())]);
    eventually("the quota is full", || get(name, "quota").matches("pods: \"2\"").count() == 3);
    for flags in [&[][..], &["--as-controller"]] {
        both(name, &[deployment(2, &plain())], flags, 0);
    }
    let mut spec = plain();
    spec["containers"][0]["image"] = json!("web:2");
    pods_are_refused(name, deployment(2, &spec), "ResourceQuota", "exceeded quota");
}

#[test]
#[ignore = "needs a control plane"]
fn a_bundle_brings_its_own_namespace_account_and_definition() {
    let name = "mislead-bundle";
    let mut spec = plain();
    spec["serviceAccountName"] = json!("web");
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"kind": "Gadget", "plural": "gadgets"});
    let definition =
        json!({"group": "bundle.example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let bundle = [
        namespace(name, "baseline"),
        object("v1", "ServiceAccount", "web", json!({})),
        object("v1", "Pod", "web", json!({"spec": spec})),
        deployment(1, &spec),
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "gadgets.bundle.example.com",
            json!({"spec": definition}),
        ),
        object("bundle.example.com/v1", "Gadget", "one", json!({})),
    ];
    let [live, _] = both(name, &bundle, &[], 0);
    assert_eq!((&live[0]["basis"], &live[2]["basis"]), (&json!("server"), &json!("simulated")));
    assert!(live[2]["notes"][0].as_str().unwrap().contains("cannot judge"), "{live:#}");
    // kubectl applies objects in the order given, so a Namespace that comes last comes too late.
    both(name, &[pod("early"), namespace(name, "baseline")], &[], 1);
}

#[test]
#[ignore = "needs a control plane"]
fn a_bundle_binds_its_own_role() {
    let name = "mislead-role";
    let binding = |name: &str, kind: &str, role: &str| {
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role});
        object(RBAC, "RoleBinding", name, json!({"roleRef": role, "subjects": [{"kind": "User", "name": "alice"}]}))
    };
    prepare(name, &[binding("admin", "ClusterRole", "admin")]);
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]});
    let bundle = [object(RBAC, "Role", "reader", json!({"rules": [rule]})), binding("reader", "Role", "reader")];
    both(name, &bundle, &["--as", "alice"], 0);
    both(name, &bundle[1..], &["--as", "alice"], 1);
}

#[test]
#[ignore = "needs a control plane"]
fn a_bundle_uses_up_quota_and_tightens_its_namespace() {
    let name = "mislead-order";
    prepare(name, &[quota(json!({"pods": "2"}))]);
    let verdicts =
        |requests: &Value| requests.as_array().unwrap().iter().map(|r| r["verdict"].clone()).collect::<Vec<_>>();
    for requests in both(name, &[pod("a"), pod("b"), pod("c")], &[], 1) {
        assert_eq!(verdicts(&requests), ["admitted", "admitted", "denied"]);
    }
    for requests in both(name, &[namespace(name, "restricted"), pod("a")], &[], 1) {
        assert_eq!(verdicts(&requests), ["admitted", "denied"]);
        assert_eq!(
            (&first(&requests[1])["source"], &requests[1]["basis"]),
            (&json!("PodSecurity"), &json!("simulated"))
        );
    }
}

#[test]
#[ignore = "needs a control plane"]
fn an_unchanged_object_still_meets_admission() {
    let name = "mislead-unchanged";
    prepare(name, &[pod("web")]);
    apply(name, &requires(name, "has(object.metadata.labels)"));
    for requests in both(name, &[pod("web")], &[], 1) {
        assert_eq!(requests[0]["unchanged"], true);
        assert_eq!(first(&requests[0])["source"], "ValidatingAdmissionPolicy");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn every_violation_comes_at_once() {
    let name = "mislead-many";
    let [rule, binding] = requires(name, "has(object.metadata.labels)");
    prepare(name, &[namespace(name, "restricted"), limit_range(), quota(json!({"pods": "0"})), rule, binding]);
    let mut faulty = pod("web");
    faulty["spec"]["serviceAccountName"] = json!("gone");
    faulty["spec"]["containers"][0]["resources"] = json!({"limits": {"cpu": "2"}});
    for requests in both(name, &[faulty], &[], 1) {
        let steps = requests[0]["steps"].as_array().unwrap().iter();
        let denials = steps.filter(|step| step["outcome"] == "fail" && step["action"] == "deny");
        let mut sources: Vec<&str> = denials.map(|step| step["source"].as_str().unwrap()).collect();
        sources.dedup();
        assert_eq!(
            sources,
            ["ServiceAccount", "LimitRanger", "PodSecurity", "ValidatingAdmissionPolicy", "ResourceQuota"]
        );
        assert_eq!(first(&requests[0])["source"], "ServiceAccount");
    }
}
