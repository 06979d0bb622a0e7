//! Merges that know which lists have keys and what is atomic.

use std::collections::{HashMap, HashSet};

use gatehouse_model::Json;
use serde_json::Value;

use crate::field::At;
use crate::node::{Identity, Node, Shape};

/// Makes `current` hold all of `applied`, and none of what only `last` held.
pub fn apply(node: &Node, current: &mut Value, applied: &Value, last: &Value) {
    merge(node, node.retain_keys, current, applied, last);
}

fn merge(node: &Node, one_of: bool, current: &mut Value, applied: &Value, last: &Value) {
    match (&node.resolved().shape, &mut *current, applied) {
        (Shape::List { item, identity }, Value::Array(held), Value::Array(given)) if *identity != Identity::None => {
            *held = merge_list(item, identity, node.retain_keys, std::mem::take(held), given, last.items());
        }
        (_, Value::Object(held), Value::Object(given)) => {
            let changed = |(name, value): (&String, &Value)| !value.is_object() && held.get(name) != Some(value);
            if one_of && given.iter().any(|entry| changed(entry) || !held.contains_key(entry.0)) {
                held.retain(|name, _| given.contains_key(name));
            }
            for (name, _) in last.entries().filter(|(name, _)| !given.contains_key(*name)) {
                // Others may have added to a map such as the labels. Their entries stay.
                match held.get_mut(name).and_then(Value::as_object_mut) {
                    Some(entries) if matches!(name.as_str(), "labels" | "annotations") => {
                        entries.retain(|key, _| last[name].get(key).is_none());
                    }
                    _ => drop(held.remove(name)),
                }
            }
            for (name, value) in given {
                let field = node.field(name).unwrap_or_else(|| Node::any());
                apply(field, held.entry(name).or_insert(Value::Null), value, &last[name]);
            }
        }
        _ => *current = applied.clone(),
    }
}

/// The given items keep their order. A held item that is not given stays before the item that followed it.
fn merge_list(
    item: &Node,
    identity: &Identity,
    one_of: bool,
    held: Vec<Value>,
    given: &[Value],
    last: &[Value],
) -> Vec<Value> {
    let id = |value: &Value| identity.of(item, value);
    let last: HashMap<String, &Value> = last.iter().map(|value| (id(value), value)).collect();
    let given_ids: HashSet<String> = given.iter().map(id).collect();
    let (mut shared, mut waiting) = (HashMap::new(), Vec::new());
    for value in held {
        let key = id(&value);
        if given_ids.contains(&key) {
            shared.entry(key).or_insert_with(|| (Vec::new(), value)).0.append(&mut waiting);
        } else if !last.contains_key(&key) {
            waiting.push(value);
        }
    }
    let mut merged = Vec::new();
    for value in given {
        let key = id(value);
        let (before, mut target) = shared.remove(&key).unwrap_or_default();
        // With nothing in common left, the server puts new items after the held ones.
        if shared.is_empty() && target.is_null() {
            merged.append(&mut waiting);
        }
        merged.extend(before);
        merge(item, one_of, &mut target, value, last.get(&key).unwrap_or(&&Value::Null));
        merged.push(target);
    }
    merged.extend(waiting);
    merged
}

pub fn configuration(node: &Node, object: &mut Value, configuration: &Value) -> Result<(), String> {
    if let Some(cause) = duplicate(node, &At::root(object)) {
        return Err(format!("failed to convert original object to typed object: {cause}"));
    }
    let mut atomic = Vec::new();
    inspect(node, &At::root(configuration), &mut atomic)
        .map_err(|cause| format!("failed to convert patch object to typed object: {cause}"))?;
    if !atomic.is_empty() {
        let paths = atomic.join(", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {paths}"));
    }
    merge(node, false, object, configuration, &Value::Null);
    Ok(())
}

/// The first list with two items of one key, such as a repeated env name, which leaves an object impossible to merge.
fn duplicate(node: &Node, at: &At<'_>) -> Option<String> {
    let Shape::List { item, identity } = &node.resolved().shape else {
        let mut nested = at.value.entries().filter(|(_, value)| value.is_object() || value.is_array());
        return nested.find_map(|(name, _)| duplicate(node.field(name)?, &at.get(name)));
    };
    let Identity::Keys(keys) = identity else { return None };
    let mut seen = HashSet::new();
    at.value.items().iter().find_map(|value| {
        let key = keys.iter().map(|key| format!("{key}={}", value[key])).collect::<Vec<_>>().join(",");
        match seen.insert(identity.of(item, value)) {
            true => duplicate(item, &At { value, path: format!("{}[{key}]", at.path) }),
            false => Some(format!(".{}: duplicate entries for key [{key}]", at.path)),
        }
    })
}

/// Checks a configuration against its type, and gathers the atomic values that it sets.
fn inspect(node: &Node, at: &At<'_>, atomic: &mut Vec<String>) -> Result<(), String> {
    let resolved = node.resolved();
    if at.value.is_null() {
        return Ok(());
    }
    if !resolved.shape.holds(at.value) {
        return Err(format!(".{}: the value is not of the field's type", at.path));
    }
    match (&resolved.shape, at.value) {
        (Shape::List { item, identity }, _) if *identity != Identity::None => {
            for at in at.items() {
                if let Identity::Keys(keys) = identity
                    && let Some(key) =
                        keys.iter().find(|k| !at.has(k) && item.field(k).is_none_or(|f| f.default.is_none()))
                {
                    return Err(format!(
                        ".{}: associative list with keys has an element that omits key field {key:?}",
                        at.path
                    ));
                }
                inspect(item, &at, atomic)?;
            }
        }
        (_, Value::Array(_)) => atomic.push(format!(".{}", at.path)),
        (_, Value::Object(_)) if node.atomic || resolved.atomic => atomic.push(format!(".{}", at.path)),
        (_, Value::Object(given)) => {
            for name in given.keys() {
                let at = at.get(name);
                let field = node.field(name).ok_or_else(|| format!(".{}: field not declared in schema", at.path))?;
                inspect(field, &at, atomic)?;
            }
        }
        _ => {}
    }
    Ok(())
}
