//! What the server sets between the mutating and the validating gates.

use gatehouse_model::Json;
use gatehouse_model::workload::CONTAINER_LISTS;
use serde_json::{Value, json};

use crate::defaults::{each, or};
use crate::node::Node;
use crate::normalise::normalise;
use crate::resources::quality_of_service;

/// Stands for a UID that only a server can assign.
pub const PLACEHOLDER_UID: &str = "00000000-0000-0000-0000-000000000000";

/// The annotation that counts the changes of a DaemonSet's template.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// The built-in kinds that count their changes.
const WITH_GENERATION: &str = "Pod PodTemplate Deployment ReplicaSet ReplicationController StatefulSet DaemonSet Job \
    CronJob Ingress IngressClass NetworkPolicy EndpointSlice PodDisruptionBudget PriorityClass CustomResourceDefinition \
    MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy MutatingAdmissionPolicyBinding \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding FlowSchema PriorityLevelConfiguration";

/// A name as long as the one that the server would make of a prefix.
pub fn generate_name(prefix: &str) -> String {
    prefix.chars().take(58).chain("xxxxx".chars()).collect()
}

pub fn identity(object: &mut Value) {
    each(object, "metadata", &mut |metadata| {
        if let Some(name) = metadata["generateName"].as_str().map(generate_name) {
            or(metadata, "name", name);
        }
    });
}

pub fn custom(status_apart: bool, object: &mut Value, old: &Value) {
    if status_apart {
        keep_status(object, old);
    }
    generation(object, old);
}

pub fn built_in(node: &Node, object: &mut Value, old: &Value) {
    let kind = object["kind"].text().to_owned();
    if kind != "Node" {
        keep_status(object, old);
    }
    if WITH_GENERATION.split(' ').any(|counted| counted == kind) {
        generation(object, old);
    }
    if kind == "PersistentVolumeClaim" {
        each(object, "spec", &mut data_sources);
    }
    match kind.as_str() {
        "Service" => each(object, "spec", &mut |spec| service(spec, &old["spec"])),
        "DaemonSet" => {
            let before = old["metadata"]["annotations"][TEMPLATE_GENERATION].text().parse().unwrap_or(0u32);
            let now = u64::from(before) + u64::from(object["spec"]["template"] != old["spec"]["template"]);
            *object.at_mut(&["metadata", "annotations", TEMPLATE_GENERATION]) = now.to_string().into();
        }
        _ if !old.is_null() => {}
        "Pod" => pod(object),
        "Job" if object["spec"]["manualSelector"] != true => job_selector(object),
        "Namespace" => {
            object["status"] = json!({"phase": "Active"});
            if !object["spec"]["finalizers"].texts().any(|finalizer| finalizer == "kubernetes") {
                object.at_mut(&["spec", "finalizers"]).push("kubernetes".into());
            }
        }
        "PersistentVolumeClaim" | "PersistentVolume" => object["status"] = json!({"phase": "Pending"}),
        _ => {}
    }
    if let (Some(status), Some(fields)) = (node.field("status"), object.as_object_mut()) {
        normalise(status, fields.entry("status").or_insert_with(|| json!({})));
    }
}

/// A request for the object itself cannot set its status.
fn keep_status(object: &mut Value, old: &Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        fields.extend(old.get("status").map(|status| ("status".to_owned(), status.clone())));
    }
}

fn generation(object: &mut Value, old: &Value) {
    let before = old["metadata"]["generation"].as_i64().unwrap_or(i64::from(!old.is_null()));
    let changed = old.is_null() || object["spec"] != old["spec"];
    *object.at_mut(&["metadata", "generation"]) = before.saturating_add(changed.into()).into();
}

fn pod(pod: &mut Value) {
    pod["status"] = json!({"phase": "Pending", "qosClass": quality_of_service(&pod["spec"])});
    let metadata = pod["metadata"].clone();
    each(pod, "spec", &mut |spec| {
        if spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative) {
            spec["terminationGracePeriodSeconds"] = 1.into();
        }
        let mut narrow = |term: &mut Value| select_by_own_labels(term, &metadata["labels"]);
        each(spec, "topologySpreadConstraints", &mut narrow);
        for affinity in ["affinity.podAffinity", "affinity.podAntiAffinity"] {
            each(spec, affinity, &mut |affinity| {
                each(affinity, "requiredDuringSchedulingIgnoredDuringExecution", &mut narrow);
                each(affinity, "preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm", &mut narrow);
            });
        }
        if spec["os"]["name"] != "windows" && metadata["annotations"].is_object() {
            let of_pod = spec["securityContext"]["appArmorProfile"].clone();
            for list in CONTAINER_LISTS {
                each(spec, list, &mut |container| app_armor(container, &metadata["annotations"], &of_pod));
            }
        }
    });
}

fn select_by_own_labels(term: &mut Value, labels: &Value) {
    for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        for key in term[list].clone().texts() {
            if let Some(value) = labels.get(key).filter(|_| term["labelSelector"].is_object()) {
                let requirement = json!({"key": key, "operator": operator, "values": [value]});
                term.at_mut(&["labelSelector", "matchExpressions"]).push(requirement);
            }
        }
    }
}

/// A claim names its source in two fields, of which the older knows only claims and snapshots.
fn data_sources(spec: &mut Value) {
    let (old, new) = (spec["dataSource"].clone(), spec["dataSourceRef"].clone());
    match (old["apiGroup"].text(), old["kind"].text()) {
        _ if new.is_object() => or(spec, "dataSource", new),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot") => or(spec, "dataSourceRef", old),
        _ => _ = spec.as_object_mut().and_then(|fields| fields.remove("dataSource")),
    }
}

/// The old annotation becomes the field.
fn app_armor(container: &mut Value, annotations: &Value, of_pod: &Value) {
    let key = format!("container.apparmor.security.beta.kubernetes.io/{}", container["name"].text());
    let profile = match annotations[key].text() {
        "runtime/default" => json!({"type": "RuntimeDefault"}),
        "unconfined" => json!({"type": "Unconfined"}),
        other => match other.strip_prefix("localhost/") {
            Some(name) if !name.is_empty() => json!({"type": "Localhost", "localhostProfile": name}),
            _ => return,
        },
    };
    if container["securityContext"]["appArmorProfile"].is_null() && profile != *of_pod {
        *container.at_mut(&["securityContext", "appArmorProfile"]) = profile;
    }
}

fn job_selector(job: &mut Value) {
    let name = job["metadata"]["name"].clone();
    let path = ["spec", "template", "metadata", "labels"];
    // A Job with no labels of its own shares its template's.
    let shared = job["metadata"]["labels"].is_null() || *job.at(&path) == job["metadata"]["labels"];
    for prefix in ["", "batch.kubernetes.io/"] {
        for (label, value) in [("job-name", name.clone()), ("controller-uid", PLACEHOLDER_UID.into())] {
            let set = job.at_mut(&path).at_mut(&[&format!("{prefix}{label}")]);
            if set.is_null() {
                *set = value;
            }
        }
    }
    let selected = job.at_mut(&["spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid"]);
    if selected.is_null() {
        *selected = PLACEHOLDER_UID.into();
    }
    if shared {
        *job.at_mut(&["metadata", "labels"]) = job.at(&path).clone();
    }
}

/// Addresses and node ports are the server's to allocate. An update keeps them, or drops those that a new type lacks.
fn service(spec: &mut Value, old: &Value) {
    if spec["type"] == "ExternalName" {
        let stale = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"];
        return drop_unchanged(spec, old, &stale);
    }
    if spec["type"] != "LoadBalancer" {
        drop_unchanged(spec, old, &["allocateLoadBalancerNodePorts", "loadBalancerClass", "healthCheckNodePort"]);
    }
    if spec["type"] == "ClusterIP" && matches!(old["type"].text(), "NodePort" | "LoadBalancer") {
        let allocated = |port: &Value| old["ports"].items().iter().any(|old| old["nodePort"] == port["nodePort"]);
        each(spec, "ports", &mut |port| {
            if allocated(port) {
                drop_unchanged(port, &port.clone(), &["nodePort"]);
            }
        });
        if spec["externalIPs"].is_null() {
            drop_unchanged(spec, old, &["externalTrafficPolicy"]);
        }
    }
    if let Some(address) = old.get("clusterIP") {
        or(spec, "clusterIP", address.clone());
        or(spec, "clusterIPs", old["clusterIPs"].clone());
    }
    if let Some(address) = spec.get("clusterIP").cloned() {
        or(spec, "clusterIPs", json!([address]));
    }
    let both_families = spec["clusterIP"] == "None" && spec["selector"].is_null();
    or(spec, "ipFamilyPolicy", old["ipFamilyPolicy"].clone());
    or(spec, "ipFamilyPolicy", if both_families { "RequireDualStack" } else { "SingleStack" });
    // Going back to one family releases the second.
    for name in ["clusterIPs", "ipFamilies"] {
        if spec["ipFamilyPolicy"] == "SingleStack" && spec[name] == old[name] && old[name].items().len() > 1 {
            spec[name] = json!([old[name][0]]);
        }
    }
}

fn drop_unchanged(value: &mut Value, old: &Value, names: &[&str]) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|name, value| !names.contains(&name.as_str()) || old[name] != *value);
    }
}
