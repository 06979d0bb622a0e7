//! CEL, admission policies and webhook matching, held to the real API server's answers.

mod expressions;
mod scenarios;

use serde_json::{Value, json};

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const LABEL: &str = "cel-test";

/// A policy and its binding, which match only Pods with this name in their label.
fn policy_and_binding(name: &str, mut policy: Value, mut binding: Value) -> [Value; 2] {
    let (version, kind) = match policy["mutations"] {
        Value::Null => ("v1", "ValidatingAdmissionPolicy"),
        _ => ("v1beta1", "MutatingAdmissionPolicy"),
    };
    policy["matchConstraints"] = json!({
        "objectSelector": {"matchLabels": {LABEL: name}},
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    });
    binding["policyName"] = name.into();
    let (unset, default) = match version {
        "v1" => (&mut binding["validationActions"], json!(["Deny"])),
        _ => (&mut policy["reinvocationPolicy"], json!("Never")),
    };
    if unset.is_null() {
        *unset = default;
    }
    let api_version = format!("admissionregistration.k8s.io/{version}");
    [(kind.to_owned(), policy), (format!("{kind}Binding"), binding)]
        .map(|(kind, spec)| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
}

fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}
