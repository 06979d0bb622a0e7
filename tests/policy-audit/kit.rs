//! Short ways to write objects and to run the plugin on them.

use gatehouse_model::Json;
use gatehouse_testkit::{Run, plugin, run, run_with_input};
use serde_json::{Value, json};

pub fn yaml(text: &str) -> Value {
    gatehouse_manifest::documents("test", text).unwrap().remove(0).value
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", gatehouse_manifest::to_yaml(object))).collect()
}

/// The objects in YAML that the plugin printed.
pub fn printed(run: Run) -> Vec<Value> {
    gatehouse_manifest::parse("printed", run.stdout).unwrap().iter().map(|object| object.to_value()).collect()
}

/// Runs on these objects in place of a cluster.
pub fn audit(objects: &[Value], words: &str) -> Run {
    run_with_input(plugin("policy-audit").args(words.split_whitespace()).args(["-f", "-"]), stream(objects))
}

/// Runs on the example cluster.
pub fn example(words: &str) -> Run {
    run(plugin("policy-audit").args(words.split_whitespace()).args(["-f", "examples/audit/cluster"]))
}

/// For each item of a list, the texts at these JSON pointers, joined by spaces.
pub fn column(list: &Value, pointers: &[&str]) -> Vec<String> {
    let cell = |item: &Value, pointer: &&str| {
        item.pointer(pointer).map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into))
    };
    list.items()
        .iter()
        .map(|item| pointers.iter().filter_map(|it| cell(item, it)).collect::<Vec<_>>().join(" "))
        .collect()
}

pub fn pod_spec(image: &str) -> Value {
    json!({"containers": [{"name": "main", "image": image}]})
}

pub fn pod(namespace: &str, name: &str, image: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name}, "spec": pod_spec(image)})
}

/// A Deployment, or another kind of `apps/v1`.
pub fn workload(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": spec}},
    })
}

pub fn deployment(namespace: &str, name: &str, image: &str) -> Value {
    workload("Deployment", namespace, name, pod_spec(image))
}

pub fn owned(mut object: Value, owner: &Value) -> Value {
    let (version, kind, name) = (&owner["apiVersion"], &owner["kind"], &owner["metadata"]["name"]);
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": version, "kind": kind, "name": name, "uid": "1", "controller": true}]);
    object
}

/// The ClusterPolicy `tags`, whose rule `pinned` audits the latest tag.
pub fn tags() -> Value {
    yaml(
        r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tags}
spec:
  rules:
  - name: pinned
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {failureAction: Audit, message: no latest, pattern: {spec: {containers: [{image: "!*:latest"}]}}}
"#,
    )
}

/// A ValidatingAdmissionPolicy on Pods and its binding, both of this name.
pub fn admission_policy(name: &str, expression: &str, action: &str, namespaces: &[&str]) -> [Value; 2] {
    let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let selector =
        json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}]});
    [
        object(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}),
        ),
        object(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": [action], "matchResources": {"namespaceSelector": selector}}),
        ),
    ]
}

pub const NO_LATEST: &str = "object.spec.containers.all(c, !c.image.endsWith(':latest'))";

/// A report on one Pod, with a result of the policy `tags`.
pub fn report(namespace: &str, pod: &str, result: &str) -> Value {
    json!({
        "apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": {"namespace": namespace, "name": pod},
        "scope": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": pod},
        "results": [{"policy": "tags", "rule": "pinned", "result": result, "severity": "low"}],
    })
}
