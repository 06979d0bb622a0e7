//! The strategic merge that Kyverno takes from Kustomize, which is not the API server's.

use std::collections::HashMap;

use gatehouse_model::Json;
use gatehouse_model::kinds::split_api_version;
use serde_json::{Map, Value};

/// The groups whose types Kustomize knows. Every list of any other kind is replaced whole.
const TYPED_GROUPS: [&str; 16] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// The fields by which a list's items merge: none for a set of strings, and `None` if the list is replaced.
fn merge_keys(parent: &str, list: &str) -> Option<&'static [&'static str]> {
    let in_container = parent.ends_with("ontainers");
    Some(match (parent, list) {
        ("spec", "containers" | "initContainers" | "ephemeralContainers" | "volumes" | "imagePullSecrets") => &["name"],
        ("spec", "hostAliases") => &["ip"],
        ("spec", "topologySpreadConstraints") => &["topologyKey", "whenUnsatisfiable"],
        ("spec", "ports") => &["port", "protocol"],
        ("spec", "podCIDRs") | ("metadata", "finalizers") => &[],
        ("metadata", "ownerReferences") => &["uid"],
        ("status", "conditions" | "addresses") => &["type"],
        ("", "secrets" | "webhooks") => &["name"],
        (_, "env") if in_container => &["name"],
        (_, "ports") if in_container => &["containerPort", "protocol"],
        (_, "volumeMounts") if in_container => &["mountPath"],
        (_, "volumeDevices") if in_container => &["devicePath"],
        _ => return None,
    })
}

/// Where in a known type a value stands: its parent's field and its own.
type Place<'p> = Option<(&'p str, &'p str)>;

pub fn apply(object: Value, patch: &Value) -> Result<Value, String> {
    merge(object, patch, None).map(Option::unwrap_or_default)
}

/// `None` removes the value.
fn merge(old: Value, patch: &Value, place: Place<'_>) -> Result<Option<Value>, String> {
    let keys = place.and_then(|(parent, list)| merge_keys(parent, list));
    match (old, patch) {
        (_, Value::Null) => Ok(None),
        (Value::Object(old), Value::Object(_)) => merge_map(old, patch, place),
        (Value::Null, Value::Object(_)) => merge_map(Map::new(), patch, place),
        (Value::Array(old), Value::Array(items)) if keys.is_some() => {
            merge_list(old, items, keys.unwrap_or_default(), place)
        }
        (Value::Null, Value::Array(items)) if keys.is_some() => {
            merge_list(Vec::new(), items, keys.unwrap_or_default(), place)
        }
        (old, _) if old.is_null() || (old.is_array(), old.is_object()) == (patch.is_array(), patch.is_object()) => {
            Ok(Some(patch.clone()))
        }
        _ => Err(format!("wrong node kind{}", place.map(|(_, field)| format!(" for {field}")).unwrap_or_default())),
    }
}

fn merge_map(mut map: Map<String, Value>, patch: &Value, place: Place<'_>) -> Result<Option<Value>, String> {
    let api_version = map.get("apiVersion").and_then(Value::as_str).filter(|_| map.contains_key("kind"));
    let is_typed = api_version.is_some_and(|version| TYPED_GROUPS.contains(&split_api_version(version).0));
    let own = place.map(|(_, own)| own).or(is_typed.then_some(""));
    match patch["$patch"].as_str() {
        Some("delete") => return Ok(None),
        Some("replace") => map.clear(),
        Some("merge") | None => {}
        Some(other) => return Err(format!("unknown patch strategy '{other}'")),
    }
    for (key, value) in patch.entries().filter(|(key, _)| *key != "$patch") {
        let merged = merge(map.remove(key).unwrap_or_default(), value, own.map(|own| (own, key.as_str())))?;
        map.extend(merged.map(|merged| (key.clone(), merged)));
    }
    Ok(Some(Value::Object(map)))
}

/// The patch's items come first, in its order. Only where two keys are in use do the old ones keep their places.
fn merge_list(mut old: Vec<Value>, patch: &[Value], keys: &[&str], place: Place<'_>) -> Result<Option<Value>, String> {
    let is_directive = |item: &&Value| item.entries().map(|(key, _)| key).eq(["$patch"]);
    match patch.iter().find(is_directive).map(|directive| directive["$patch"].text()) {
        Some("delete") => return Ok(None),
        Some("replace") => old.clear(),
        _ => {}
    }
    // An item without its key matches every other and deletes it. That is what the cluster would get, so we show it.
    if keys.first().is_some_and(|key| patch.iter().any(|item| !is_directive(&item) && item[*key].is_null())) {
        return Ok(Some(if old.is_empty() { patch.into() } else { Value::Array(Vec::new()) }));
    }
    let first_key = |item: &Value| keys.first().map_or(item, |key| &item[*key]).to_string();
    // A later key, such as a port's protocol, tells items apart only if both have it.
    let agree =
        |a: &Value, b: &Value| keys.iter().all(|key| a[*key] == b[*key] || a[*key].is_null() || b[*key].is_null());
    let in_place = keys.get(1).is_some_and(|second| old.iter().chain(patch).any(|item| !item[*second].is_null()));
    let mut positions: HashMap<String, Vec<usize>> = HashMap::new();
    old.iter().enumerate().for_each(|(index, item)| positions.entry(first_key(item)).or_default().push(index));
    let mut old: Vec<Option<Value>> = old.into_iter().map(Some).collect();
    let (mut merged, mut done) = (Vec::new(), HashMap::<String, Vec<&Value>>::new());
    for item in patch.iter().filter(|item| !is_directive(item)) {
        let key = first_key(item);
        let candidates = positions.get(&key).into_iter().flatten();
        let earlier = done.entry(key).or_default();
        if earlier.iter().any(|earlier| agree(earlier, item)) {
            continue;
        }
        earlier.push(item);
        let mut same = candidates.filter_map(|index| Some((*index, old[*index].take_if(|old| agree(old, item))?)));
        let first = same.next();
        same.for_each(drop);
        match first {
            // Kustomize loses a patch to a port if only one of the two names a protocol.
            Some((index, value)) if keys.iter().any(|key| item[*key] != value[*key]) => old[index] = Some(value),
            Some((index, value)) if in_place => old[index] = merge(value, item, place)?,
            _ => merged.extend(merge(first.map(|(_, value)| value).unwrap_or_default(), item, place)?),
        }
    }
    merged.extend(old.into_iter().flatten());
    Ok(Some(merged.into()))
}
