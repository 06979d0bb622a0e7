//! What an update may not change.

use gatehouse_model::object::MASKED;
use gatehouse_model::{Json, Quantity};
use serde_json::Value;

use crate::defaults::each;
use crate::field::{At, Errors};

const RECREATE: &str = "keep the stored value, or delete the object and create it again";

/// Kinds, and their fields that keep the value they were created with.
const IMMUTABLE: [(&str, &[&str]); 11] = [
    ("Deployment", &["spec.selector"]),
    ("ReplicaSet", &["spec.selector"]),
    ("DaemonSet", &["spec.selector"]),
    ("Job", &["spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex"]),
    ("RoleBinding", &["roleRef"]),
    ("ClusterRoleBinding", &["roleRef"]),
    ("ResourceQuota", &["spec.scopes"]),
    ("StorageClass", &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]),
    ("PriorityClass", &["value", "preemptionPolicy"]),
    ("RuntimeClass", &["handler"]),
    ("IngressClass", &["spec.controller"]),
];

const STATEFUL_SET_MUTABLE: [&str; 7] = [
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];

/// Equal, but for values that a snapshot masked.
fn same(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            new.len() == old.len() && new.iter().all(|(key, new)| old.get(key).is_some_and(|old| same(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(a, b)| same(a, b))
        }
        _ => new == old || old == MASKED,
    }
}

/// The first field of a spec that changed and may not.
fn changed<'a>(spec: &At<'a>, old: &Value, mutable: &[&str]) -> Option<At<'a>> {
    let names = spec.value.entries().chain(old.entries()).map(|(name, _)| name.as_str());
    names
        .filter(|name| !mutable.contains(name))
        .find(|name| !same(&spec.value[name], &old[name]))
        .map(|name| spec.get(name))
}

pub fn check(object: &At<'_>, old: &Value, errors: &mut Errors) {
    let (kind, spec, old_spec) = (object.value["kind"].text(), object.get("spec"), &old["spec"]);
    let mut frozen = IMMUTABLE.iter().find(|(known, _)| *known == kind).map_or(Vec::new(), |(_, paths)| paths.to_vec());
    // The refusal names the whole spec; its field is the part that changed.
    let mut refuse = |part: Option<At<'_>>, detail: &str| {
        errors.extend(part.map(|part| crate::FieldError { field: part.path, ..spec.forbidden(detail).fix(RECREATE) }));
    };
    match kind {
        "Pod" => refuse(
            changed(
                &At { value: &pod_as_stored(spec.value, old_spec), path: spec.path.clone() },
                old_spec,
                &["activeDeadlineSeconds", "tolerations", "schedulingGates"],
            ),
            "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)",
        ),
        "StatefulSet" => refuse(
            changed(&spec, old_spec, &STATEFUL_SET_MUTABLE),
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        ),
        "PersistentVolumeClaim" => {
            let bound = old["status"]["phase"] == "Bound" || old["metadata"]["uid"].is_null();
            let mut mutable = if bound { vec!["resources", "volumeAttributesClassName"] } else { Vec::new() };
            mutable.extend(["volumeName", "storageClassName"].into_iter().filter(|name| old_spec[name].is_null()));
            refuse(
                changed(&spec, old_spec, &mutable),
                "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
            );
            let size = spec.get("resources").get("requests").get("storage");
            let before =
                old["status"]["capacity"].get("storage").unwrap_or(&old_spec["resources"]["requests"]["storage"]);
            if *size.value != old_spec["resources"]["requests"]["storage"]
                && Quantity::from_json(size.value) < Quantity::from_json(before)
            {
                errors.push(size.forbidden("field can not be less than status.capacity"));
            }
        }
        "Job" => {
            if old_spec["suspend"] != true || !old["status"]["startTime"].is_null() {
                frozen.push("spec.template");
            } else {
                frozen.extend(["spec.template.spec.containers", "spec.template.spec.volumes"]);
            }
            frozen.extend((spec.value["completionMode"] != "Indexed").then_some("spec.completions"));
        }
        "Service" if spec.has("clusterIP") && old_spec["clusterIP"].is_string() => frozen.push("spec.clusterIP"),
        "Secret" | "ConfigMap" => {
            frozen.extend(old.get("type").map(|_| "type"));
            if old["immutable"] == true {
                let parts = ["immutable", "data", "binaryData"]
                    .into_iter()
                    .filter(|name| !same(&object.value[name], &old[name]));
                errors.extend(parts.map(|name| {
                    object.get(name).forbidden("field is immutable when `immutable` is set").fix(RECREATE)
                }));
            }
        }
        _ => {}
    }
    for path in frozen {
        let at = path.split('.').fold(object.clone(), |at, name| at.get(name));
        if !same(at.value, old.at(&path.split('.').collect::<Vec<_>>())) {
            let detail = if path == "roleRef" { "cannot change roleRef" } else { "field is immutable" };
            // A template is long, and holds env values.
            let error = if path.contains("template") { at.says("Invalid value", detail) } else { at.invalid(detail) };
            errors.push(error.fix(RECREATE));
        }
    }
}

/// The new spec with the stored images, which may change.
fn pod_as_stored(spec: &Value, old: &Value) -> Value {
    let mut spec = spec.clone();
    for list in ["containers", "initContainers"] {
        let mut stored = old[list].items().iter();
        each(&mut spec, list, &mut |container| {
            if let Some(stored) = stored.next() {
                container["image"] = stored["image"].clone();
            }
        });
    }
    spec
}
