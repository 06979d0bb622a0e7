//! The request that kubectl would send for an object.

use std::sync::Arc;

use gatehouse_model::{ApiResource, Json, Lookup, Object, Operation, Origin, Provenance, Request, Snapshot, UserInfo};
use gatehouse_schema::Schema;
use serde_json::{Value, json};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A namespaced object that names no namespace goes in `namespace`.
pub fn create(mut object: Value, user: Arc<UserInfo>, namespace: &str, state: &Snapshot) -> Request {
    let (api_version, kind) = (object["apiVersion"].text(), object["kind"].text());
    let placed = !object["metadata"]["namespace"].text().is_empty();
    let resource = state.discovery().find(api_version, kind).cloned().unwrap_or_else(|| {
        // The policy engines' namespaced kinds were placed as they were read.
        let of_engine = ["kyverno.io/", "gatekeeper.sh/"].iter().any(|group| api_version.contains(group));
        Arc::new(ApiResource::guess(api_version, kind, placed || !(of_engine || kind.starts_with("Cluster"))))
    });
    if resource.namespaced && !placed {
        *object.at_mut(&["metadata", "namespace"]) = namespace.into();
    } else if !resource.namespaced && placed {
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
    }
    Request::create(resource, object, user)
}

/// The stored object that a request names. The second part is what taking it to be absent assumes.
pub fn stored<'a>(request: &Request, state: &'a Snapshot) -> (Lookup<&'a Object>, Option<String>) {
    if request.name.is_empty() {
        return (Lookup::Absent, None);
    }
    let found = state.get(&request.resource.group_kind(), &request.namespace, &request.name);
    let assumption = match &found {
        Lookup::Unknown(reason) if state.provenance() != Provenance::Files => {
            Some(format!("the object is new, since {reason}"))
        }
        _ => None,
    };
    (found, assumption)
}

/// An object of the state as a server would hold it.
pub fn as_stored(mut value: Value, schema: &Schema) -> Value {
    if value["metadata"]["uid"].is_null() {
        let status = value.get("status").cloned();
        schema.apply_defaults(&mut value);
        schema.prepare(&mut value, &Value::Null);
        status.into_iter().for_each(|status| *value.at_mut(&["status"]) = status);
    }
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        // A snapshot leaves `annotations` empty where it drops the last applied configuration.
        metadata.retain(|key, field| key != "managedFields" && *field != json!({}));
    }
    value
}

/// Turns a create into the update that `kubectl apply` would make of `current`.
///
/// `last_applied` is the manifest that an earlier part of the bundle applied. Otherwise the object's annotation has
/// it, and a manifest that stands in for a stored object is its own.
pub fn update(request: &mut Request, current: &Object, last_applied: Option<Value>, schema: &Schema) {
    let value = current.to_value();
    let annotated = || serde_json::from_str(value["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok();
    let is_manifest = matches!(current.origin(), Origin::File { .. }) && value["metadata"]["uid"].is_null();
    let last_applied =
        last_applied.or_else(annotated).or_else(|| is_manifest.then(|| value.clone())).unwrap_or_default();
    let mut old = as_stored(value, schema);
    // We cannot convert between versions, so only what they share is carried over.
    let mut merged = if old["apiVersion"] == request.object["apiVersion"] {
        old.clone()
    } else {
        json!({"metadata": old["metadata"]})
    };
    schema.apply(&mut merged, &request.object, &last_applied);
    *old.at_mut(&["apiVersion"]) = request.object["apiVersion"].clone();
    (request.operation, request.object, request.old_object) = (Operation::Update, merged, old);
}
