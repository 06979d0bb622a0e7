//! `patchesJson6902`, with the liberties that Kyverno allows.

use gatehouse_model::Json;
use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fault::{Budget, Eval, Fault, MAX_DEPTH, past_limit};
use crate::template::Prepare;
use crate::val::Val;

/// The API server takes no larger request.
const MAX_OBJECT: usize = 3 << 20;

#[derive(Debug)]
pub struct Operations(Vec<Value>);

impl Prepare for Operations {
    fn prepare(document: &Val<'_>) -> Result<Self, String> {
        let text = document.as_str().ok_or("must be a string that holds a list of operations")?;
        let Value::Array(operations) = crate::yaml(text)? else { return Err("must hold a list of operations".into()) };
        for operation in &operations {
            PatchOperation::deserialize(operation).map_err(|error| format!("failed to decode patches: {error}"))?;
        }
        Ok(Self(operations))
    }
}

fn is_index(token: &str) -> bool {
    token == "-" || token.parse::<i64>().is_ok()
}

/// Gives the pointer with negative indexes counted from the front. For an `add`, makes the parents that are missing.
fn settle(object: &mut Value, pointer: &str, adding: bool) -> String {
    let mut settled = String::new();
    let mut tokens = pointer.split('/').skip(1).peekable();
    while let Some(token) = tokens.next() {
        let next = tokens.peek().filter(|_| adding);
        let fresh = next.map(|next| if is_index(next) { json!([]) } else { json!({}) });
        let mut token = token.to_owned();
        match (object.pointer_mut(&settled), token.parse::<i64>()) {
            (Some(Value::Array(items)), Ok(back @ ..0)) => {
                token = (back + items.len() as i64 + i64::from(adding && fresh.is_none())).to_string();
            }
            (Some(Value::Array(items)), Ok(index)) if index as usize == items.len() => items.extend(fresh),
            (Some(Value::Object(map)), _) => {
                let key = token.replace("~1", "/").replace("~0", "~");
                if let Some(fresh) = fresh.filter(|_| map.get(&key).is_none_or(Value::is_null)) {
                    map.insert(key, fresh);
                }
            }
            _ => {}
        }
        settled = format!("{settled}/{token}");
    }
    settled
}

impl Operations {
    pub fn apply(&self, mut object: Value, budget: &Budget) -> Eval<Value> {
        for operation in &self.0 {
            let (kind, pointer) = (operation["op"].text(), operation["path"].text());
            if pointer.matches('/').count() > MAX_DEPTH / 2 {
                return Err(past_limit("levels in a patch's path", MAX_DEPTH / 2));
            }
            let path = settle(&mut object, pointer, kind == "add");
            if object.pointer(&path).is_none() && (kind == "remove" || kind == "test" && operation["value"].is_null()) {
                continue;
            }
            let mut settled = operation.clone();
            settled["path"] = path.into();
            let settled = PatchOperation::deserialize(settled).map_err(Fault::error)?;
            json_patch::patch_unsafe(&mut object, &[settled])
                .map_err(|error| Fault::Error(format!("{kind} operation does not apply: {}: {pointer}", error.kind)))?;
            // Copying a part into itself doubles the object.
            if kind == "copy" {
                let size = object.to_string().len();
                budget.spend(size / 16)?;
                if size > MAX_OBJECT {
                    return Err(past_limit("bytes in a patched object", MAX_OBJECT));
                }
            }
        }
        Ok(object)
    }
}
