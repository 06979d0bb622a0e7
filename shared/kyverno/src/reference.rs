//! `$(./../other/field)`: one part of a policy standing for another.

use serde_json::Value;

use crate::path::{Path, clean};
use crate::pattern::Anchor;

/// The leaf at a path whose keys may be written with anchors.
fn leaf<'d>(document: &'d Value, mut keys: std::iter::Skip<std::str::Split<'_, char>>) -> Option<&'d Value> {
    keys.try_fold(document, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        Value::Object(map) => map.iter().find(|(own, _)| Anchor::split(own).1 == Anchor::split(key).1).map(|(_, v)| v),
        _ => None,
    })
}

/// Replaces the references in a text that stands at `path`. The document's root is `depth` segments down that path.
pub fn resolve(text: &str, (document, depth): (&Value, usize), path: &Path<'_>) -> Result<String, String> {
    let (mut resolved, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("$(") {
        let word = after.split(' ').next().unwrap_or_default();
        let end = word.rfind(')').filter(|end| *end > 0);
        let Some(end) = end.filter(|_| !before.ends_with('\\')) else {
            resolved.push_str(before.strip_suffix('\\').filter(|_| end.is_some()).unwrap_or(before));
            resolved.push_str("$(");
            rest = after;
            continue;
        };
        let target = word[..end].trim_start_matches(['<', '>', '=', '!']);
        let operator = &word[..end - target.len()];
        let absolute =
            clean(&if target.starts_with('/') { target.into() } else { format!("{}/{target}", path.pointer()) });
        let value = match leaf(document, absolute.split('/').skip(1 + depth)) {
            Some(Value::String(value)) => value.clone(),
            Some(Value::Number(number)) if !operator.is_empty() => number.to_string(),
            _ => return Err(format!("got nil resolved variable $({}) at path {}", &word[..end], path.pointer())),
        };
        resolved.extend([before, operator, &value]);
        rest = &after[end + 1..];
    }
    Ok(resolved + rest)
}
