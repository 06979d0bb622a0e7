//! What a snapshot file leaves out of an object.

use gatehouse_model::object::MASKED;
use gatehouse_model::{Object, kinds};
use serde_json::Value;

use crate::cluster::strip_copies;

/// Values that are masked unless a policy reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitive<'a> {
    /// The value of the container environment variable with this name.
    Env(&'a str),
    /// The value under this key of a ConfigMap.
    ConfigMapData(&'a str),
}

pub(super) fn masked(object: &Object, keep: &dyn Fn(&Object, Sensitive<'_>) -> bool) -> Value {
    let mut value = object.to_value();
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    for field in ["data", "stringData", "binaryData"] {
        if object.is(&kinds::SECRET) {
            value.as_object_mut().map(|secret| secret.remove(field));
        } else if object.is(&kinds::CONFIG_MAP) {
            let entries = value.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten();
            entries
                .filter(|(key, _)| !keep(object, Sensitive::ConfigMapData(key)))
                .for_each(|(_, v)| *v = MASKED.into());
        }
    }
    // In a policy, an `env` entry is a pattern or a patch, and masking it would change the rule.
    let is_policy =
        ["kyverno.io", "gatekeeper.sh", kinds::ADMISSION_GROUP].iter().any(|end| object.group().ends_with(end));
    mask_nested(&mut value, &|name| is_policy || keep(object, Sensitive::Env(name)));
    value
}

/// Containers are found by their shape, since custom workloads keep their Pod templates anywhere.
fn mask_nested(value: &mut Value, keep: &dyn Fn(&str) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_nested(item, keep)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("metadata", metadata) => strip_copies(metadata),
                    ("env", Value::Array(variables)) => variables.iter_mut().for_each(|each| mask_variable(each, keep)),
                    (_, other) => mask_nested(other, keep),
                }
            }
        }
        _ => {}
    }
}

fn mask_variable(variable: &mut Value, keep: &dyn Fn(&str) -> bool) {
    if variable.get("value").is_some_and(|value| value != "") && !keep(variable["name"].as_str().unwrap_or_default()) {
        variable["value"] = MASKED.into();
    }
}
