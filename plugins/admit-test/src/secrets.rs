//! Takes Secrets' values out of answers, before any format sees them.

use base64::prelude::{BASE64_STANDARD, Engine};
use gatehouse_model::Effect;
use serde_json::Value;

use crate::judge::{Answer, Judgement};

pub const HIDDEN: &str = "(hidden)";
const HIDDEN_AND_CHANGED: &str = "(hidden, changed)";

/// A shorter value cannot be told from the words of a message.
const SHORTEST: usize = 4;

pub fn hide(answers: &mut [Answer]) {
    for judgement in answers.iter_mut().map(|answer| &mut answer.own) {
        for effect in &mut judgement.effects {
            if let Effect::Generates { object, .. } | Effect::MutatesExisting { object, .. } = effect
                && is_secret(object)
            {
                hide_values(object, None, &mut Vec::new());
            }
        }
        if is_secret(&judgement.sent) {
            hide_secret(judgement);
        }
    }
}

fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

fn hide_secret(judgement: &mut Judgement) {
    let mut values = Vec::new();
    hide_values(&mut judgement.result, Some(&judgement.defaulted), &mut values);
    hide_values(&mut judgement.defaulted, None, &mut values);
    hide_values(&mut judgement.sent, None, &mut values);
    // A policy or the server may quote a value in its message, or a policy may copy one to another field.
    let decoded = values.iter().filter_map(|value| String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok());
    let mut forms: Vec<String> = decoded.chain(values.iter().cloned()).map(|form| form.trim().to_owned()).collect();
    forms.retain(|form| form.len() >= SHORTEST);
    forms.extend(forms.iter().map(|form| form.escape_debug().to_string()).collect::<Vec<_>>());
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    let scrub = |text: &mut String| {
        for form in forms.iter().filter(|form| text.contains(*form)).collect::<Vec<_>>() {
            *text = text.replace(form, HIDDEN);
        }
    };
    let steps = judgement.steps.iter_mut().flat_map(|step| [&mut step.message].into_iter().chain(&mut step.fix));
    steps.chain(&mut judgement.notes).chain(&mut judgement.server_message).for_each(scrub);
    for key in ["annotations", "labels"] {
        let given = &judgement.sent["metadata"][key];
        let map = judgement.result.get_mut("metadata").and_then(|metadata| metadata.get_mut(key)?.as_object_mut());
        for (_, value) in map.into_iter().flatten().filter(|(key, value)| given[key] != **value) {
            if let Value::String(text) = value {
                scrub(text);
            }
        }
    }
}

/// Replaces each value, saying only whether it differs from `earlier`'s, and collects them in `values`.
fn hide_values(secret: &mut Value, earlier: Option<&Value>, values: &mut Vec<String>) {
    for field in ["data", "stringData"] {
        match secret.get_mut(field) {
            Some(Value::Object(entries)) => {
                for (key, value) in entries {
                    let changed = earlier.and_then(|earlier| earlier[field].get(key)).is_some_and(|old| old != value);
                    let value = std::mem::replace(value, if changed { HIDDEN_AND_CHANGED } else { HIDDEN }.into());
                    values.push(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                }
            }
            Some(other) => *other = HIDDEN.into(),
            None => {}
        }
    }
    if let Some(metadata) = secret.get_mut("metadata") {
        gatehouse_common::cluster::strip_copies(metadata);
    }
}
