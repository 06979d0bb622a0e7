//! Takes Secrets' values out of answers, before any format sees them.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use gatehouse_model::{Effect, Json, Origin, Snapshot, Source, kinds};
use serde_json::Value;

use crate::judge::{Answer, Judgement};

pub const HIDDEN: &str = "(hidden)";
const HIDDEN_AND_CHANGED: &str = "(hidden, changed)";

/// A shorter value cannot be told from the words of a message.
const SHORTEST: usize = 4;

/// Any other field of a Secret holds values, or is a slip for one that does.
const PLAIN_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

/// The values that a run has met. A policy or the server may quote one in a message, or copy it to another object.
pub struct Secrets {
    values: BTreeSet<String>,
    finder: OnceCell<Option<AhoCorasick>>,
}

impl Secrets {
    /// Hides them everywhere in `answers`.
    pub fn hide(answers: &mut [Answer], state: &Snapshot) -> Self {
        let mut values = BTreeSet::new();
        for secret in state.seen(&kinds::SECRET, "").filter(|secret| !matches!(secret.origin(), Origin::Cluster)) {
            take_values(&mut secret.to_value(), &Value::Null, &mut values);
        }
        for judgement in answers.iter_mut().flat_map(Answer::judgements_mut) {
            take_values(&mut judgement.result, &judgement.defaulted, &mut values);
            let objects = [&mut judgement.defaulted, &mut judgement.sent].into_iter();
            objects.chain(affected(&mut judgement.effects)).for_each(|it| take_values(it, &Value::Null, &mut values));
        }
        let secrets = Self { values, finder: OnceCell::new() };
        if !secrets.values.is_empty() {
            answers.iter_mut().flat_map(Answer::judgements_mut).for_each(|judgement| secrets.hide_copies(judgement));
        }
        secrets
    }

    fn hide_copies(&self, judgement: &mut Judgement) {
        let Judgement { steps, notes, server_message, effects, result, defaulted, sent, .. } = judgement;
        // A Secret that holds `postgres` gives no cause to hide that word in an object that spells it out.
        let public = sent.to_string();
        let scrub = |text: &mut String| self.scrub(text, &public);
        let (mut by_policy, is_secret) = (false, is_secret(sent));
        for step in steps {
            let may_copy = matches!(step.source, Source::Webhook(_))
                || (step.policy.is_some() && !matches!(step.source, Source::PodSecurity | Source::ResourceQuota));
            by_policy |= may_copy;
            if may_copy || is_secret {
                [&mut step.message].into_iter().chain(&mut step.fix).for_each(scrub);
            }
        }
        notes.iter_mut().chain(server_message).for_each(scrub);
        affected(effects).for_each(|object| scrub_changes(object, &Value::Null, &scrub));
        if by_policy || is_secret {
            scrub_changes(result, defaulted, &scrub);
        }
    }

    /// Hides each value in `text` that is not also in `public`.
    pub fn scrub(&self, text: &mut String, public: &str) {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values).ok();
        let Some(finder) = self.finder.get_or_init(build) else { return *text = HIDDEN.into() };
        let mut scrubbed = String::new();
        finder.replace_all_with(text, &mut scrubbed, |_, value, scrubbed| {
            *scrubbed += if public.contains(value) { value } else { HIDDEN };
            true
        });
        *text = scrubbed;
    }
}

pub fn is_secret(object: &Value) -> bool {
    object["kind"].text().eq_ignore_ascii_case("Secret") && !object["apiVersion"].text().contains('.')
}

fn affected(effects: &mut [Effect]) -> impl Iterator<Item = &mut Value> {
    effects.iter_mut().filter_map(|effect| match effect {
        Effect::Generates { object, .. } | Effect::MutatesExisting { object, .. } => Some(object),
        Effect::VaultSecrets { .. } => None,
    })
}

/// Scrubs the strings of `value` that `earlier` does not have in the same place.
fn scrub_changes(value: &mut Value, earlier: &Value, scrub: &impl Fn(&mut String)) {
    match value {
        Value::String(text) if earlier != text.as_str() && ![HIDDEN, HIDDEN_AND_CHANGED].contains(&text.as_str()) => {
            scrub(text);
        }
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(i, it)| scrub_changes(it, &earlier[i], scrub)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, it)| scrub_changes(it, &earlier[key], scrub)),
        _ => {}
    }
}

/// Replaces each value of a Secret, saying only whether it differs from `earlier`'s, and collects its forms.
fn take_values(object: &mut Value, earlier: &Value, values: &mut BTreeSet<String>) {
    if !is_secret(object) {
        return;
    }
    let mut take = |value: &mut Value, earlier: &Value| {
        let changed = !earlier.is_null() && earlier != value;
        let value = std::mem::replace(value, if changed { HIDDEN_AND_CHANGED } else { HIDDEN }.into());
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let decoded = BASE64_STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let forms = [BASE64_STANDARD.encode(&text), text].into_iter().chain(decoded);
        let forms = forms.flat_map(|form| [form.trim().escape_debug().to_string(), form.trim().to_owned()]);
        values.extend(forms.filter(|form| form.len() >= SHORTEST));
    };
    for (field, value) in object.as_object_mut().into_iter().flatten() {
        match value {
            _ if field == "metadata" => gatehouse_common::cluster::strip_copies(value),
            _ if value.is_null() || PLAIN_FIELDS.contains(&field.as_str()) => {}
            Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| take(value, &earlier[field][key])),
            _ => take(value, &earlier[field]),
        }
    }
}
