//! A constraint's parameters against its template's schema.
//!
//! Gatekeeper takes schemas that are not structural, and hands a template the fields that its schema leaves out, so
//! nothing is pruned or refused for being unknown.

use gatehouse_model::Json;
use serde_json::Value;

/// Fills in defaults. `Err` holds the first field that breaks the schema, and how.
pub fn conform(value: &mut Value, schema: &Value, path: &str) -> Result<(), (String, String)> {
    if value.is_null() {
        *value = schema["default"].clone();
    }
    let fits = match schema["type"].text() {
        _ if value.is_null() => return Ok(()),
        "array" => value.is_array(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "object" => value.is_object(),
        "string" => value.is_string(),
        _ => true,
    };
    let refuse = |problem: String| Err((path.to_owned(), problem));
    if !fits {
        return refuse(format!("must be of type {}", schema["type"].text()));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return refuse(format!("must be one of {}", schema["enum"]));
    }
    let beyond = |bound: &str, side| {
        value.as_f64().zip(schema[bound].as_f64()).is_some_and(|(it, end)| it.total_cmp(&end) == side)
    };
    for (bound, side) in [("minimum", std::cmp::Ordering::Less), ("maximum", std::cmp::Ordering::Greater)] {
        if beyond(bound, side) {
            return refuse(format!("is beyond the {bound} of {}", schema[bound]));
        }
    }
    match value {
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| conform(item, &schema["items"], &format!("{path}[{index}]"))),
        Value::Object(fields) => {
            for (name, _) in schema["properties"].entries().filter(|(_, property)| !property["default"].is_null()) {
                fields.entry(name).or_insert(Value::Null);
            }
            if let Some(missing) = schema["required"].texts().find(|name| !fields.contains_key(*name)) {
                return refuse(format!("must have the field {missing}"));
            }
            fields.iter_mut().try_for_each(|(name, field)| {
                let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                conform(field, schema, &format!("{path}.{name}"))
            })
        }
        _ => Ok(()),
    }
}
