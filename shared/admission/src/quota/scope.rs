//! Which objects a quota is about.

use gatehouse_model::Json;
use gatehouse_schema::resources::quality_of_service;
use serde_json::Value;

pub fn covers(quota: &Value, object: &Value) -> bool {
    let mut selectors = quota["spec"]["scopeSelector"]["matchExpressions"].items().iter();
    quota["spec"]["scopes"].texts().all(|scope| matches(scope, "Exists", &[], object))
        && selectors.all(|it| matches(it["scopeName"].text(), it["operator"].text(), it["values"].items(), object))
}

fn matches(scope: &str, operator: &str, values: &[Value], object: &Value) -> bool {
    let spec = &object["spec"];
    let selects = |class: &Value| match operator {
        "In" => values.contains(class),
        "NotIn" => !values.contains(class),
        _ => class.text().is_empty() == (operator == "DoesNotExist"),
    };
    match (object["kind"].text(), scope) {
        ("Pod", "Terminating") => spec["activeDeadlineSeconds"].is_number(),
        ("Pod", "NotTerminating") => !spec["activeDeadlineSeconds"].is_number(),
        ("Pod", "BestEffort") => quality_of_service(spec) == "BestEffort",
        ("Pod", "NotBestEffort") => quality_of_service(spec) != "BestEffort",
        ("Pod", "PriorityClass") => selects(&spec["priorityClassName"]),
        ("Pod", "CrossNamespacePodAffinity") => looks_across_namespaces(&spec["affinity"]),
        ("PersistentVolumeClaim", "VolumeAttributesClass") => selects(&spec["volumeAttributesClassName"]),
        _ => false,
    }
}

fn looks_across_namespaces(affinity: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|side| {
        let preferred = affinity[side]["preferredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let required = affinity[side]["requiredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let mut terms = required.chain(preferred.map(|weighted| &weighted["podAffinityTerm"]));
        terms.any(|term| !term["namespaces"].is_null() || !term["namespaceSelector"].is_null())
    })
}
