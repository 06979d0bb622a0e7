//! Secrets without their data.

use gatehouse_model::Json;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The Table form has a Secret's metadata and type, and none of its data.
pub(super) const ACCEPT: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// Annotations in which tools keep a copy of the object, or of a token, by how their keys end.
const COPIES: [&str; 7] = [
    "/last-applied-configuration",
    "/last-applied",
    "kapp.k14s.io/original",
    "kapp.k14s.io/original-diff",
    "objectset.rio.cattle.io/applied",
    "openshift.io/token-secret.value",
    "configmanagement.gke.io/declared-config",
];

/// Removes the annotations that repeat an object's values.
pub fn strip_copies(metadata: &mut Value) {
    if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
        annotations.retain(|key, _| !COPIES.iter().any(|end| key.ends_with(end)));
    }
}

/// A Secret, less its data, from a row whose cells are its name, type, size and age.
pub(super) fn from_row(row: &RawValue) -> serde_json::Result<Box<RawValue>> {
    let mut row: Value = serde_json::from_str(row.get())?;
    let mut metadata = row.at_mut(&["object", "metadata"]).take();
    strip_copies(&mut metadata);
    serde_json::value::to_raw_value(&json!({"metadata": metadata, "type": row["cells"][1].text()}))
}
