//! Resolves the anchors of a `patchStrategicMerge` against an object, leaving a plain patch.

use gatehouse_model::Json;
use serde_json::Value;

use crate::fault::{Budget, Eval, Fault};
use crate::pattern::{Anchor, Pattern};
use crate::val::Val;

enum Stop {
    /// A conditional anchor did not hold: this part of the patch does not apply.
    Condition,
    /// A global anchor did not hold: none of it does.
    Global,
    Fault(Fault),
}

/// `None` when an anchor says that the patch does not apply.
pub fn resolve(mut patch: Value, object: &Value, budget: &Budget) -> Eval<Option<Value>> {
    match walk(&mut patch, Some(object), budget) {
        Ok(()) => {}
        Err(Stop::Fault(fault)) => return Err(fault),
        Err(Stop::Condition | Stop::Global) => return Ok(None),
    }
    Ok((!strip(&mut patch, false)).then_some(patch))
}

fn is_condition(anchor: Anchor) -> bool {
    matches!(anchor, Anchor::Condition | Anchor::Global)
}

fn is_mutation_anchor(anchor: Anchor) -> bool {
    is_condition(anchor) || anchor == Anchor::Add
}

fn has_anchor(patch: &Value, wanted: fn(Anchor) -> bool) -> bool {
    patch.items().iter().any(|item| has_anchor(item, wanted))
        || patch.entries().any(|(key, value)| Anchor::split(key).0.is_some_and(wanted) || has_anchor(value, wanted))
}

fn anchored_keys(patch: &Value, wanted: impl Fn(Anchor) -> bool) -> Vec<String> {
    patch.entries().map(|(key, _)| key).filter(|key| Anchor::split(key).0.is_some_and(&wanted)).cloned().collect()
}

/// Turns each `+(key)` into `key`, or drops it where the object has the key. Says whether there was any.
fn resolve_additions(patch: &mut Value, object: Option<&Value>) -> bool {
    let keys = anchored_keys(patch, |anchor| anchor == Anchor::Add);
    for written in &keys {
        let key = Anchor::split(written).1;
        let value = patch.as_object_mut().and_then(|map| map.remove(written)).unwrap_or_default();
        if object.and_then(|object| object.get(key)).is_none() {
            patch[key] = value;
        }
    }
    !keys.is_empty()
}

/// Kyverno compares a scalar under an anchor as text.
fn as_condition(value: &Value) -> Val<'_> {
    if value.is_array() || value.is_object() { value.into() } else { Val::from(value).to_text().into() }
}

fn conditions_hold(patch: &mut Value, object: Option<&Value>, kind: Anchor, budget: &Budget) -> Eval<bool> {
    for written in anchored_keys(patch, |anchor| anchor == kind) {
        let Some(found) = object.and_then(|object| object.get(Anchor::split(&written).1)) else { return Ok(false) };
        let wanted = &mut patch[&written];
        if !resolve_additions(wanted, Some(found))
            && Pattern::new(&as_condition(wanted)).mismatch(&as_condition(found), budget)?.is_some()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn walk(patch: &mut Value, object: Option<&Value>, budget: &Budget) -> Result<(), Stop> {
    budget.spend(1 + object.map_or(0, |object| object.items().len())).map_err(Stop::Fault)?;
    if let Value::Array(items) = patch {
        return if items.first().is_some_and(Value::is_object) { walk_list(items, object, budget) } else { Ok(()) };
    }
    resolve_additions(patch, object);
    for (kind, stop) in [(Anchor::Global, Stop::Global), (Anchor::Condition, Stop::Condition)] {
        if !conditions_hold(patch, object, kind, budget).map_err(Stop::Fault)? {
            return Err(stop);
        }
    }
    let entries = patch.as_object_mut().into_iter().flatten();
    let mut plain = entries.filter(|(key, _)| !Anchor::split(key).0.is_some_and(is_mutation_anchor));
    plain.try_for_each(|(key, value)| walk(value, object.and_then(|object| object.get(key)), budget))
}

/// An item with anchors is a recipe: it yields a named item for each of the object's items that it fits.
fn walk_list(items: &mut Vec<Value>, object: Option<&Value>, budget: &Budget) -> Result<(), Stop> {
    let mut made = Vec::new();
    for recipe in items.iter().filter(|item| has_anchor(item, is_mutation_anchor)) {
        let global = has_anchor(recipe, |anchor| anchor == Anchor::Global);
        // Kyverno keeps one copy for all items, so the first of them decides each `+(key)`.
        let mut recipe = recipe.clone();
        let (mut held, mut failed) = (false, false);
        let targets = object.map_or(vec![None], |object| object.items().iter().map(Some).collect());
        for target in targets {
            match (walk(&mut recipe, target, budget), target.map(|target| &target["name"])) {
                (Ok(()), _) if global => held = true,
                (Ok(()), Some(name)) if !name.is_null() => {
                    let mut item = recipe.clone();
                    if !strip(&mut item, true) {
                        *item.at_mut(&["name"]) = name.clone();
                        made.push(item);
                    }
                }
                (Ok(()) | Err(Stop::Condition), _) => {}
                (Err(Stop::Global), _) => failed = true,
                (Err(fault), _) => return Err(fault),
            }
        }
        if failed && !held {
            return Err(Stop::Global);
        }
    }
    items.extend(made);
    Ok(())
}

/// Removes what only states conditions, and says whether nothing is left. Empty maps go too, as they do in Kyverno.
fn strip(patch: &mut Value, is_condition_value: bool) -> bool {
    match patch {
        Value::Object(map) => {
            let keep = |(written, mut value): (String, Value)| match Anchor::split(&written) {
                (Some(anchor), key) if is_condition(anchor) => {
                    (!strip(&mut value, true)).then(|| (key.to_owned(), value))
                }
                _ => (!strip(&mut value, false)).then_some((written, value)),
            };
            *map = std::mem::take(map).into_iter().filter_map(keep).collect();
            map.is_empty()
        }
        Value::Array(items) => {
            let had_any = !items.is_empty();
            items.retain_mut(|item| !has_anchor(item, is_mutation_anchor) && !strip(item, false));
            had_any && items.is_empty()
        }
        _ => is_condition_value,
    }
}
