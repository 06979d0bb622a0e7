//! The form that an object has once the server has read it: no nulls or empty values, canonical quantities, and the
//! defaults that its type declares.

use gatehouse_model::Quantity;
use serde_json::{Map, Value};

use crate::node::{Dialect, Node, Shape};

pub fn normalise(node: &Node, value: &mut Value) {
    let node = node.resolved();
    match (&node.shape, value) {
        (Shape::List { item, .. }, Value::Array(items)) => items.iter_mut().for_each(|value| element(item, value)),
        (Shape::Object { fields, others }, Value::Object(given)) => {
            given.retain(|name, value| match (fields.get(name), others) {
                (Some(field), _) => !is_left_out(field, value),
                (None, Some(entry)) if entry.dialect == Dialect::Custom => {
                    entry.default.is_some() || !is_left_out(entry, value)
                }
                (None, _) => true,
            });
            for (name, field) in fields {
                if let Some(default) = field.default.as_ref().filter(|default| !is_left_out(field, default))
                    && !given.contains_key(name)
                {
                    given.insert(name.clone(), default.clone());
                }
            }
            for (name, value) in given {
                match (fields.get(name), others) {
                    (Some(field), _) => normalise(field, value),
                    (None, Some(entry)) => element(entry, value),
                    (None, None) => {}
                }
            }
        }
        (Shape::Quantity, value) => {
            if let Some(quantity) = Quantity::from_json(value) {
                *value = quantity.to_string().into();
            }
        }
        (shape @ (Shape::Int32 | Shape::Integer | Shape::IntOrString), value)
            if value.is_f64() && shape.holds(value) =>
        {
            *value = (value.as_f64().unwrap_or_default() as i64).into();
        }
        _ => {}
    }
}

/// A list's item or a map's entry, where Go reads null as the zero value.
fn element(node: &Node, value: &mut Value) {
    if value.is_null() && !node.nullable {
        *value = match (node.dialect, &node.resolved().shape) {
            (Dialect::Custom, _) => node.default.clone().unwrap_or_default(),
            (_, Shape::String | Shape::Bytes) => "".into(),
            (_, Shape::Int32 | Shape::Integer | Shape::Quantity) => 0.into(),
            (_, Shape::Object { .. }) => Map::new().into(),
            _ => Value::Null,
        };
    }
    normalise(node, value);
}

fn is_left_out(field: &Node, value: &Value) -> bool {
    match (value, &field.shape) {
        (Value::Null, _) => !field.nullable,
        _ if field.dialect == Dialect::Custom => false,
        // An autoscaler tells an empty list of policies, which is refused, from none, which gets the default.
        (Value::Array(items), Shape::List { item, .. }) => {
            items.is_empty() && item.resolved().name != "autoscaling.v2.HPAScalingPolicy"
        }
        (Value::Object(entries), Shape::Object { others: Some(_), .. }) => entries.is_empty(),
        (value, shape) => field.omit_zero && shape.holds(value) && (value == "" || value == false || value == 0),
    }
}

pub fn prune(node: &Node, value: &mut Value) {
    match (&node.resolved().shape, value) {
        (Shape::List { item, .. }, Value::Array(items)) => items.iter_mut().for_each(|value| prune(item, value)),
        (Shape::Object { .. }, Value::Object(given)) => {
            given.retain(|name, value| node.field(name).map(|field| prune(field, value)).is_some());
        }
        _ => {}
    }
}
