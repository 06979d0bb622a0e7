//! Who may do what: every command from files, and against the real server.

mod commands;
mod partial;
mod query;
mod random;
mod steps;
mod writes;

use gatehouse_testkit::{ControlPlane, Run, plugin, run_with_input};
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Runs the words with these objects in place of a cluster.
fn ask(objects: &[Value], words: &str) -> Run {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    run_with_input(plugin("whocan").args(words.split(' ')).args(["-f", "-"]), list.to_string())
}

fn ask_live(plane: &ControlPlane, words: &str) -> Run {
    plane.run("whocan", &words.split(' ').collect::<Vec<_>>(), "")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// One field of each item.
fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| item.pointer(pointer).and_then(Value::as_str).unwrap_or_default()).collect()
}

/// An empty namespace is left out.
fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"], body["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    if !namespace.is_empty() {
        body["metadata"]["namespace"] = namespace.into();
    }
    body
}

fn namespace(name: &str, level: &str) -> Value {
    object("v1", "Namespace", "", name, json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}))
}

/// `VERBS RESOURCE[.GROUP][/SUBRESOURCE] [NAME]` or `VERBS URL`, where the group `rbac` is short for RBAC's own.
fn rule(text: &str) -> Value {
    let words: Vec<&str> = text.split(' ').collect();
    let verbs: Vec<&str> = words[0].split(',').collect();
    if words[1].starts_with('/') {
        return json!({"verbs": verbs, "nonResourceURLs": [words[1]]});
    }
    let (qualified, subresource) = words[1].split_at(words[1].find('/').unwrap_or(words[1].len()));
    let (resource, group) = qualified.split_once('.').unwrap_or((qualified, ""));
    let (group, resource) = (if group == "rbac" { RBAC } else { group }, format!("{resource}{subresource}"));
    json!({"verbs": verbs, "apiGroups": [group], "resources": [resource], "resourceNames": words[2..]})
}

/// A Role, or with no namespace a ClusterRole.
fn role(namespace: &str, name: &str, rules: &[&str]) -> Value {
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    let rules: Vec<Value> = rules.iter().map(|text| rule(text)).collect();
    object(&format!("{RBAC}/v1"), kind, namespace, name, json!({"rules": rules}))
}

/// `role` is `Role/NAME` or `ClusterRole/NAME`. A subject is `NAME`, `@GROUP` or `NAMESPACE/ACCOUNT`.
fn binding(namespace: &str, name: &str, role: &str, subjects: &[&str]) -> Value {
    let subject = |text: &&str| match (text.strip_prefix('@'), text.split_once('/')) {
        (Some(group), _) => json!({"kind": "Group", "name": group}),
        (_, Some((namespace, name))) => json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}),
        _ => json!({"kind": "User", "name": text}),
    };
    let (role_kind, role) = role.split_once('/').unwrap();
    let role_ref = json!({"apiGroup": RBAC, "kind": role_kind, "name": role});
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let body = json!({"roleRef": role_ref, "subjects": subjects.iter().map(subject).collect::<Vec<_>>()});
    object(&format!("{RBAC}/v1"), kind, namespace, name, body)
}

/// A ClusterRole and its binding in a namespace, or in none, both with this name.
fn grant(namespace: &str, name: &str, subject: &str, rules: &[&str]) -> Vec<Value> {
    vec![role("", name, rules), binding(namespace, name, &format!("ClusterRole/{name}"), &[subject])]
}

fn pod_spec(account: &str) -> Value {
    json!({"serviceAccountName": account, "containers": [{"name": "app", "image": "app"}]})
}

fn deployment(namespace: &str, name: &str, account: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec(account)});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    object("apps/v1", "Deployment", namespace, name, json!({"spec": spec}))
}

/// The path to which an object is posted.
fn collection(object: &Value) -> String {
    let version = object["apiVersion"].as_str().unwrap();
    let namespace = object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    let (root, kind) = (if version == "v1" { "api" } else { "apis" }, object["kind"].as_str().unwrap().to_lowercase());
    format!("/{root}/{version}{}/{kind}s", namespace.unwrap_or_default())
}

#[track_caller]
fn create(plane: &ControlPlane, objects: &[Value]) {
    for object in objects {
        let (code, answer) = plane.request("POST", &collection(object), object);
        assert_eq!(code, 201, "{answer}");
    }
}

/// Waits until the authorizer has seen every role and binding made so far: it learns of each kind in order.
fn settle(plane: &ControlPlane, namespace: &str, mark: &str) {
    let local = [role(namespace, mark, &["get local"]), binding(namespace, mark, &format!("Role/{mark}"), &[mark])];
    create(plane, &[&grant("", mark, mark, &["get global"])[..], &local].concat());
    for resource in ["global", "local"] {
        let attributes = json!({"verb": "get", "resource": resource, "namespace": namespace});
        gatehouse_testkit::eventually("RBAC", || {
            reviewed(plane, json!({"user": mark, "resourceAttributes": attributes}))
        });
    }
}

fn reviewed(plane: &ControlPlane, spec: Value) -> bool {
    let (code, review) =
        plane.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &json!({"spec": spec}));
    assert_eq!(code, 201, "{review}");
    review["status"]["allowed"] == true
}
