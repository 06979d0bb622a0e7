//! Where workloads keep their Pods, and who owns whom.

use serde_json::Value;

use crate::kinds::split_api_version;
use crate::{GroupKind, Json, Object, Snapshot};

/// The fields of a Pod's spec that hold containers, in the order that the server visits them.
pub const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// The path to the part of a workload that has a Pod's `metadata` and `spec`. Empty for a Pod.
pub fn template_path(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    match (group, kind) {
        ("", "Pod") => Some(&[]),
        ("", "PodTemplate") => Some(&["template"]),
        ("", "ReplicationController")
        | ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
        | ("batch", "Job") => Some(&["spec", "template"]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        _ => None,
    }
}

/// A workload's Pod template, or the Pod itself.
pub fn template(object: &Value) -> Option<&Value> {
    let path = template_path(split_api_version(object["apiVersion"].text()).0, object["kind"].text())?;
    Some(object.at(path)).filter(|template| template.is_object())
}

/// Every container of a Pod's spec, with its list and its index there.
pub fn containers(spec: &Value) -> impl Iterator<Item = (&'static str, usize, &Value)> {
    CONTAINER_LISTS.into_iter().flat_map(|list| spec[list].items().iter().enumerate().map(move |(i, c)| (list, i, c)))
}

/// The ServiceAccount that a Pod's spec runs as.
pub fn service_account(spec: &Value) -> &str {
    let named = [spec["serviceAccountName"].text(), spec["serviceAccount"].text()];
    named.into_iter().find(|name| !name.is_empty()).unwrap_or("default")
}

/// The kind and name of the controller that owns an object.
pub fn controller(object: &Object) -> Option<(GroupKind, String)> {
    // Most objects have no owner, and need no parsing to tell.
    if !object.raw().contains("\"ownerReferences\"") {
        return None;
    }
    let value = object.to_value();
    let owner = value["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"] == true)?;
    Some((GroupKind::of(owner["apiVersion"].text(), owner["kind"].text()), owner["name"].text().to_owned()))
}

/// The topmost held owner: a Pod's Deployment, or the object itself.
pub fn root<'a>(state: &'a Snapshot, object: &'a Object) -> &'a Object {
    let owner = |object: &&'a Object| {
        let (kind, name) = controller(object)?;
        state.held(&kind, object.namespace(), &name)
    };
    // Owner references can form a loop.
    std::iter::successors(Some(object), owner).take(8).last().unwrap_or(object)
}
