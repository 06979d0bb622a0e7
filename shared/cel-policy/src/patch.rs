//! JSON Patch as the API server's Go library applies it, which is looser than the RFC.

use gatehouse_model::Json;
use json_patch::{PatchErrorKind, PatchOperation};
use serde::Deserialize;
use serde_json::Value;

/// A `test` that does not hold makes the whole patch do nothing.
pub fn apply(object: &Value, operations: &[Value]) -> Result<Value, String> {
    let mut changed = object.clone();
    for written in operations {
        let (verb, path) = (written["op"].text(), written["path"].text());
        let (parent, last) = path.rsplit_once('/').unwrap_or_default();
        let (container, mut operation) = (changed.pointer(parent), written.clone());
        let has_parent = container.is_some_and(|found| found.is_object() || found.is_array());
        match (container, last.strip_prefix('-').and_then(|back| back.parse().ok())) {
            // A negative index counts from the end.
            (Some(Value::Array(items)), Some(back)) => {
                let index = (items.len() + usize::from(verb == "add")).checked_sub(back);
                operation["path"] = format!("{parent}/{}", index.unwrap_or(usize::MAX)).into();
            }
            (Some(Value::Object(_)), _) if verb == "replace" => operation["op"] = "add".into(),
            // A missing key reads as null.
            (Some(Value::Object(_)), _) if verb == "test" && changed.pointer(path).is_none() => {
                if written["value"].is_null() {
                    continue;
                }
                return Ok(object.clone());
            }
            _ => {}
        }
        let operation = PatchOperation::deserialize(operation).map_err(|error| error.to_string())?;
        return match json_patch::patch_unsafe(&mut changed, &[operation]).map_err(|error| error.kind) {
            Ok(()) => continue,
            Err(PatchErrorKind::TestFailed) => Ok(object.clone()),
            Err(_) if verb == "remove" && has_parent => Err(format!(
                "error in remove for path: '{path}': Unable to remove nonexistent key: {last}: missing value"
            )),
            Err(_) if verb == "replace" => {
                Err(format!("replace operation does not apply: doc is missing path: {path}: missing value"))
            }
            Err(_) => Err(format!("{verb} operation does not apply: doc is missing path: \"{path}\": missing value")),
        };
    }
    Ok(changed)
}
