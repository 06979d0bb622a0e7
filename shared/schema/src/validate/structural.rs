//! What a CRD's own schema must be like.

use gatehouse_model::Json;
use serde_json::Value;

use super::table::Check::*;
use super::table::{self, Rule};
use crate::field::{At, Errors, FieldError};
use crate::node::{Dialect, Node};
use crate::{constraints, normalise, rules};

const OPEN: &str = "x-kubernetes-preserve-unknown-fields";

pub fn root(schema: &At<'_>, errors: &mut Errors) {
    let typed = [schema.clone(), schema.get("properties").key("metadata")].map(|it| it.get("type"));
    errors.extend(typed.iter().filter_map(|at| at.one_of(&["", "object"])));
    node(schema, errors);
}

fn node(schema: &At<'_>, errors: &mut Errors) {
    if !schema.value.is_object() {
        return;
    }
    table::check(SCHEMA, schema, errors);
    let properties = schema.get("properties");
    properties.value.entries().for_each(|(name, _)| node(&properties.key(name), errors));
    ["items", "additionalProperties"].into_iter().filter_map(|name| schema.find(name)).for_each(|at| node(&at, errors));
}

const SCHEMA: &[Rule] = &[
    ("type", OneOf(&["", "array", "boolean", "integer", "number", "object", "string"])),
    (
        "",
        Unless(|at, schema| {
            let is_untyped = schema[OPEN] == true || schema["x-kubernetes-int-or-string"] == true;
            (schema["type"].text().is_empty() && !is_untyped).then(|| at.get("type").required("must not be empty"))
        }),
    ),
    ("", Unless(|at, schema| at.needs("items", schema["type"] == "array"))),
    (OPEN, Unless(|at, _| (*at.value == false).then(|| at.invalid("must be true or undefined")))),
    ("uniqueItems", Unless(|at, _| (*at.value == true).then(|| at.forbidden("uniqueItems cannot be set to true")))),
    (
        "$ref id definitions dependencies patternProperties additionalItems",
        Unless(|at, _| Some(at.forbidden("is not supported"))),
    ),
    (
        "additionalProperties",
        Unless(|at, schema| {
            (*at.value != true && schema["properties"].entries().next().is_some())
                .then(|| at.forbidden("additionalProperties and properties are mutual exclusive"))
        }),
    ),
    (
        "pattern",
        Unless(|at, _| {
            let error = gatehouse_cel::regex::compile(at.text()).err()?;
            Some(at.invalid(format!("must be a valid regular expression, but isn't: {error}")))
        }),
    ),
    ("x-kubernetes-map-type", OneOf(&["atomic", "granular"])),
    ("x-kubernetes-list-type", OneOf(&["atomic", "map", "set"])),
    ("x-kubernetes-map-type", Unless(|at, schema| only_for(at, schema, "object"))),
    ("x-kubernetes-list-type", Unless(|at, schema| only_for(at, schema, "array"))),
    ("x-kubernetes-list-map-keys", Unique("")),
    ("", Meets(list_keys)),
    ("", Meets(default)),
    (
        "x-kubernetes-validations.rule",
        Unless(|at, _| {
            rules::compile_test(at.value).err().map(|error| at.invalid(format!("compilation failed: {error}")))
        }),
    ),
];

fn only_for(at: &At<'_>, schema: &Value, wanted: &str) -> Option<FieldError> {
    (schema["type"] != wanted).then(|| at.invalid(format!("may only be set when type is {wanted}")))
}

fn list_keys(schema: &At<'_>, errors: &mut Errors) {
    let (keys, item) = (&schema.value["x-kubernetes-list-map-keys"], &schema.value["items"]);
    let at = || schema.get("x-kubernetes-list-map-keys");
    if (schema.value["x-kubernetes-list-type"] == "map") == keys.items().is_empty() {
        errors.push(at().invalid("must be set if, and only if, x-kubernetes-list-type is map"));
    }
    for key in keys.texts() {
        let field = &item["properties"][key];
        if field.is_null() || item["type"] != "object" {
            errors.push(at().invalid("entries must all be names of item properties"));
        } else if field["default"].is_null() && item["required"].texts().all(|required| required != key) {
            errors.push(at().invalid(format!("{key} must have a default or be a required property")));
        }
    }
}

fn default(schema: &At<'_>, errors: &mut Errors) {
    let Some(default) = schema.find("default") else { return };
    let (node, mut value) = (Node::parse(schema.value, Dialect::Custom), default.value.clone());
    normalise::normalise(&node, &mut value);
    constraints::check(&node, &At { value: &value, path: default.path }, None, errors);
}
