//! What an update may not change.

use std::collections::HashSet;

use gatehouse_model::object::MASKED;
use gatehouse_model::{Json, Quantity};
use serde_json::Value;

use crate::defaults::{each, or};
use crate::field::{At, Errors, FieldError};

const RECREATE: &str = "keep the stored value, or delete the object and create it again";

/// Kinds, and their fields that keep the value they were created with.
const IMMUTABLE: &[(&str, &[&str])] = &[
    ("Deployment", &["spec.selector"]),
    ("ReplicaSet", &["spec.selector"]),
    ("DaemonSet", &["spec.selector"]),
    (
        "Job",
        &[
            "spec.selector",
            "spec.completionMode",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.successPolicy",
            "spec.managedBy",
        ],
    ),
    ("RoleBinding", &["roleRef"]),
    ("ClusterRoleBinding", &["roleRef"]),
    ("EndpointSlice", &["addressType"]),
    ("CustomResourceDefinition", &["spec.scope", "spec.names.kind"]),
    ("CSIDriver", &["spec.attachRequired", "spec.volumeLifecycleModes"]),
    ("VolumeAttributesClass", &["driverName", "parameters"]),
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

const VOLUME_MUTABLE: [&str; 6] =
    ["accessModes", "capacity", "claimRef", "mountOptions", "persistentVolumeReclaimPolicy", "storageClassName"];

/// Equal, but for values that a snapshot masked. Null is the same as missing.
fn same(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(key, new)| same(new, &old[key]))
                && b.iter().all(|(key, old)| a.contains_key(key) || old.is_null())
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
        errors.extend(part.map(|part| FieldError { field: part.path, ..spec.forbidden(detail).fix(RECREATE) }));
    };
    match kind {
        "Pod" => {
            let as_stored = At { value: &pod_as_stored(spec.value, old_spec), path: spec.path.clone() };
            refuse(
                changed(&as_stored, old_spec, &[]),
                "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)",
            );
        }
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
            // An indexed Job may be resized, if all its Pods run at once.
            let is_elastic =
                spec.value["completionMode"] == "Indexed" && spec.value["completions"] == spec.value["parallelism"];
            frozen.extend((!is_elastic).then_some("spec.completions"));
        }
        "Service" => {
            let in_both = |name: &str| spec.has(name) && !old_spec[name].is_null();
            let stays_balanced = spec.value["type"] == "LoadBalancer" && old_spec["type"] == "LoadBalancer";
            frozen.extend(in_both("clusterIP").then_some("spec.clusterIP"));
            frozen.extend(in_both("healthCheckNodePort").then_some("spec.healthCheckNodePort"));
            frozen.extend(stays_balanced.then_some("spec.loadBalancerClass"));
            let has_second = |spec: &Value| !spec["clusterIPs"][1].is_null();
            frozen.extend((has_second(spec.value) && has_second(old_spec)).then_some("spec.clusterIPs"));
            let loses_second = |name| spec.value[name].items().len() == 1 && old_spec[name].items().len() == 2;
            let policy = spec.get("ipFamilyPolicy");
            if *policy.value != "SingleStack" && ["clusterIPs", "ipFamilies"].into_iter().any(loses_second) {
                errors.push(policy.invalid("must be 'SingleStack' to release the secondary IP family"));
            }
        }
        "PersistentVolume" => {
            let mut mutable = VOLUME_MUTABLE.to_vec();
            mutable.extend(old_spec["nodeAffinity"].is_null().then_some("nodeAffinity"));
            mutable.extend(spec.has("volumeAttributesClassName").then_some("volumeAttributesClassName"));
            // A driver that has learnt to expand volumes may be given its Secret.
            let mut was = old_spec.clone();
            let secret = &spec.value["csi"]["controllerExpandSecretRef"];
            each(&mut was, "csi", &mut |csi| or(csi, "controllerExpandSecretRef", secret.clone()));
            refuse(
                changed(&spec, &was, &mutable),
                "a volume's source, mode and node affinity are immutable after creation",
            );
        }
        "ResourceQuota" => {
            let differ = spec.value["scopes"].texts().collect::<HashSet<_>>() != old_spec["scopes"].texts().collect();
            frozen.extend(differ.then_some("spec.scopes"));
        }
        "CustomResourceDefinition" => {
            let is_gone = |stored: &At<'_>| spec.value["versions"].items().iter().all(|it| it["name"] != *stored.value);
            let stored = object.get("status").get("storedVersions");
            errors.extend(stored.items().filter(is_gone).map(|at| {
                let error = at.invalid("must appear in spec.versions");
                FieldError {
                    field: "spec.versions".into(),
                    ..error.fix("keep the version until its objects are migrated")
                }
            }));
        }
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

/// The new spec with the stored value of each field that has changed in a way that it may.
fn pod_as_stored(new: &Value, old: &Value) -> Value {
    let mut spec = new.clone();
    for list in ["containers", "initContainers"] {
        let mut stored = old[list].items().iter();
        each(&mut spec, list, &mut |container| {
            if let Some(stored) = stored.next() {
                container["image"] = stored["image"].clone();
            }
        });
    }
    let deadline = |spec: &Value| spec["activeDeadlineSeconds"].as_i64().unwrap_or(i64::MAX);
    let is_kept = |was: &Value| {
        let is_same = |now: &Value| ["key", "operator", "value", "effect"].iter().all(|name| now[name] == was[name]);
        new["tolerations"].items().iter().any(is_same)
    };
    // Until its gates are gone, the choice of nodes for a Pod may be narrowed.
    let is_gated = old["schedulingGates"].is_array();
    let keeps_selector = old["nodeSelector"].entries().all(|(key, value)| new["nodeSelector"][key] == *value);
    for (name, is_allowed) in [
        ("activeDeadlineSeconds", deadline(new) <= deadline(old)),
        ("tolerations", old["tolerations"].items().iter().all(is_kept)),
        (
            "schedulingGates",
            new["schedulingGates"].items().iter().all(|it| old["schedulingGates"].items().contains(it)),
        ),
        ("nodeSelector", is_gated && keeps_selector),
        ("affinity", is_gated && narrows(&new["affinity"], &old["affinity"])),
    ] {
        if is_allowed {
            *spec.at_mut(&[name]) = old[name].clone();
        }
    }
    spec
}

/// Whether an affinity has only gained requirements of nodes, or changed its preferences among them.
fn narrows(new: &Value, old: &Value) -> bool {
    const TERMS: [&str; 3] = ["nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
    let (terms, old_terms) = (new.at(&TERMS).items(), old.at(&TERMS).items());
    let extends =
        |(term, was): (&Value, &Value)| was.entries().all(|(list, it)| term[list].items().starts_with(it.items()));
    ["podAffinity", "podAntiAffinity"].iter().all(|name| new[name] == old[name])
        && (old_terms.is_empty() || (terms.len() == old_terms.len() && terms.iter().zip(old_terms).all(extends)))
}
