//! JSON Patch as the API server's Go library applies it, which is looser than the RFC.

use gatehouse_model::Json;
use json_patch::{PatchErrorKind, PatchOperation};
use serde::Deserialize;
use serde_json::Value;

/// A `test` that does not hold makes the whole patch do nothing.
pub fn apply(object: &Value, operations: &[Value]) -> Result<Value, String> {
    let mut changed = object.clone();
    for written in operations {
        let verb = written["op"].text();
        let path = &from_the_start(written["path"].text(), &changed, verb == "add");
        let (parent, last) = path.rsplit_once('/').unwrap_or_default();
        let (container, mut operation) = (changed.pointer(parent), written.clone());
        let has_parent = container.is_some_and(|found| found.is_object() || found.is_array());
        *operation.at_mut(&["path"]) = path.as_str().into();
        match container {
            Some(Value::Object(_)) if verb == "replace" => operation["op"] = "add".into(),
            // A missing key reads as null.
            Some(Value::Object(_)) if verb == "test" && changed.pointer(path).is_none() => {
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

/// Resolves negative indexes, which count from the end. To an `add`, the last -1 is after the last item.
fn from_the_start(path: &str, object: &Value, adds: bool) -> String {
    let mut steps = path.split('/').peekable();
    let mut resolved = steps.next().unwrap_or_default().to_owned();
    while let Some(step) = steps.next() {
        let index = step.strip_prefix('-').and_then(|back| {
            let length = object.pointer(&resolved)?.as_array()?.len() + usize::from(adds && steps.peek().is_none());
            length.checked_sub(back.parse().ok()?)
        });
        resolved += &index.map_or_else(|| format!("/{step}"), |index| format!("/{index}"));
    }
    resolved
}
