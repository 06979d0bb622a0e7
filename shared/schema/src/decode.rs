//! Strict decoding: unknown fields, and values that Go cannot read into a built-in type.

use base64::Engine;
use gatehouse_model::{Json, Quantity, suggest};
use serde_json::Value;

use crate::field::{At, Errors, Fault, FieldError};
use crate::node::{Dialect, Node, Shape};

pub fn check(node: &Node, object: &Value) -> Errors {
    let mut errors = Vec::new();
    visit(node, &At::root(object), "", &mut errors);
    // The server gives up at a value that does not decode, and lists unknown fields only after that.
    errors.sort_by_key(|error| error.message.starts_with("strict"));
    errors
}

/// `owner` is the struct that holds the value, which Go's message names.
fn visit(node: &Node, at: &At<'_>, owner: &str, errors: &mut Errors) {
    let node = node.resolved();
    if at.value.is_null() {
        return;
    }
    if !node.shape.holds(at.value) {
        // A custom resource's types are checked with its schema, after the mutating gates.
        errors.extend((node.dialect == Dialect::BuiltIn).then(|| wrong_type(node, at, owner)));
        return;
    }
    match &node.shape {
        Shape::List { item, .. } => at.items().for_each(|at| visit(item, &at, owner, errors)),
        Shape::Object { fields, others } => {
            for (name, _) in at.value.entries() {
                match (fields.get(name), others) {
                    (Some(field), _) => visit(field, &at.get(name), node.name, errors),
                    (None, Some(entry)) if node.dialect == Dialect::BuiltIn => {
                        visit(entry, &at.key(name), owner, errors)
                    }
                    (None, Some(entry)) => visit(entry, &at.get(name), owner, errors),
                    (None, None) => errors.push(unknown_field(node, &at.get(name), name)),
                }
            }
        }
        shape => errors.extend(unreadable(shape, at)),
    }
}

fn unreadable(shape: &Shape, at: &At<'_>) -> Option<FieldError> {
    let (cause, fix) = match shape {
        Shape::Quantity => (
            at.value.as_str()?.trim().parse::<Quantity>().err()?.to_string(),
            "write a quantity such as 250m, 2, 512Mi or 1G",
        ),
        Shape::Bytes if decode_bytes(at.text()).is_none() => {
            ("illegal base64 data".to_owned(), "encode the value as base64; a Secret takes plain text in stringData")
        }
        Shape::Time if at.text().parse::<jiff::Timestamp>().is_err() => {
            (format!("cannot parse {} as an RFC 3339 time", at.value), "write a time such as 2006-01-02T15:04:05Z")
        }
        _ => return None,
    };
    Some(at.error(cause).fix(fix))
}

/// Go's base64 decoder skips line breaks and lets spare bits be.
pub fn decode_bytes(text: &str) -> Option<Vec<u8>> {
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).ok()
}

fn unknown_field(parent: &Node, at: &At<'_>, name: &str) -> FieldError {
    let message = format!("strict decoding error: unknown field {:?}", at.path);
    let Shape::Object { fields, .. } = &parent.shape else { return at.error(message) };
    if let Some(meant) = suggest::nearest(name, fields.keys().map(String::as_str)) {
        return at.error(format!("{message} (did you mean {meant:?}?)")).fix(format!("rename {name} to {meant}"));
    }
    // The other common slip is one level of indentation too few.
    let holds =
        |field: &Node| matches!(&field.resolved().shape, Shape::Object { fields, .. } if fields.contains_key(name));
    match fields.iter().find(|(key, field)| *key != "status" && holds(field)) {
        Some((below, _)) => at.error(message).fix(format!("move {name} under {below}")),
        None => FieldError { fault: Fault::Unlisted, ..at.error(message).fix(format!("remove {name}")) },
    }
}

fn wrong_type(node: &Node, at: &At<'_>, owner: &str) -> FieldError {
    let found = match at.value {
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        _ => "object",
    };
    let fix = match &node.shape {
        Shape::String if matches!(found, "bool" | "number") => "put the value in quotes",
        Shape::Boolean => "write true or false, without quotes",
        Shape::Int32 | Shape::Integer | Shape::Number => "write a whole number that fits, without quotes",
        Shape::List { .. } => "write a list",
        Shape::Object { .. } => "write a map of fields",
        _ => "write a single value",
    };
    // Go's path has no indices and no keys.
    let path: String = at.path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect();
    let (owner, wanted) = (owner.rsplit('.').next().unwrap_or_default(), go_type(node));
    at.error(format!("json: cannot unmarshal {found} into Go struct field {owner}.{path} of type {wanted}")).fix(fix)
}

fn go_type(node: &Node) -> String {
    let node = node.resolved();
    match &node.shape {
        Shape::Boolean => "bool".into(),
        Shape::Int32 | Shape::IntOrString => "int32".into(),
        Shape::Integer => "int64".into(),
        Shape::Number => "float64".into(),
        Shape::Bytes => "[]uint8".into(),
        Shape::Quantity => "resource.Quantity".into(),
        Shape::List { item, .. } => format!("[]{}", go_type(item)),
        Shape::Object { others: Some(entry), .. } => format!("map[string]{}", go_type(entry)),
        Shape::Object { .. } => node.name.split_once('.').map_or(node.name, |(_, name)| name).into(),
        _ => "string".into(),
    }
}
