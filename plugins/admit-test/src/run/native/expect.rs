//! Holds an answer against what a case expects.

use gatehouse_kyverno::written_rule;
use gatehouse_model::finding::Status;
use gatehouse_model::{Action, Effect, Json, ObjectRef, Outcome, Step, Verdict};
use serde_json::Value;

use super::format::{Expect, Gate};
use crate::judge::{Answer, Basis, Judgement};
use crate::output::gate;
use crate::secrets::is_secret;

/// An expectation that does not hold (`Fail`) or cannot be checked (`Unknown`).
pub type Miss = (Status, String);

/// A workload that is expected to get in is expected to get its Pods in too, unless the case says otherwise.
pub fn misses(expect: &Expect, answer: &Answer, live: bool) -> Vec<Miss> {
    let mut found = check(expect, &answer.own, live);
    let of_pods = match (&expect.pods, &answer.pods) {
        (Some(expect), Some(pods)) => check(expect, &pods.judgement, live),
        (Some(_), None) => vec![(Status::Fail, "the object makes none".into())],
        (None, Some(pods)) if expect.verdict() == Verdict::Admitted && found.is_empty() => {
            check_verdict(Verdict::Admitted, &pods.judgement).into_iter().collect()
        }
        (None, _) => Vec::new(),
    };
    found.extend(of_pods.into_iter().map(|(status, message)| (status, format!("Pods: {message}"))));
    found
}

fn check(expect: &Expect, judgement: &Judgement, live: bool) -> Vec<Miss> {
    if live && judgement.basis != Basis::Server {
        let why =
            judgement.notes.iter().map(String::as_str).chain(obstacle(judgement).map(|step| &*step.message)).next();
        return vec![(Status::Unknown, format!("the server did not decide this: {}", why.unwrap_or_default()))];
    }
    if let Some(miss) = check_verdict(expect.verdict(), judgement) {
        return vec![miss];
    }
    let mut found = Vec::new();
    // A rule that we could not evaluate may be the very one that the case is about.
    let unknown = judgement.steps.iter().find(|step| step.outcome == Outcome::Unknown);
    let mut miss = |message: String| {
        found.push(match unknown {
            Some(step) => (Status::Unknown, format!("{message}; {} is unknown: {}", gate(step), step.message)),
            None => (Status::Fail, message),
        });
    };
    // Live, the simulation lists more refusals than the server proved.
    let denials: Vec<&Step> = judgement.steps.iter().filter(|step| step.blocks()).collect();
    let proved = |(index, step): &(usize, &&Step)| {
        let quoted = step.policy.as_ref().zip(judgement.server_message.as_ref());
        !live || *index == 0 || quoted.is_some_and(|(policy, message)| message.contains(policy))
    };
    if let Some(wanted) = &expect.denied_by
        && !denials.iter().enumerate().filter(proved).any(|(_, step)| wanted.picks(step))
    {
        miss(format!("expected a denial by {wanted}, got {}", list(&denials[..if live { 1 } else { denials.len() }])));
    }
    if let Some(wanted) = &expect.warned_by {
        let warns =
            |step: &&Step| step.action == Some(Action::Warn) && matches!(step.outcome, Outcome::Fail | Outcome::Error);
        let warnings: Vec<&Step> = judgement.steps.iter().filter(warns).collect();
        for wanted in wanted.iter().filter(|wanted| !warnings.iter().any(|step| wanted.picks(step))) {
            miss(format!("expected a warning by {wanted}, got {}", list(&warnings)));
        }
        if wanted.is_empty() && !warnings.is_empty() {
            miss(format!("expected no warning, got {}", list(&warnings)));
        }
    }
    if let Some(difference) = expect.mutated_to.as_ref().and_then(|wanted| object_lack(wanted, &judgement.result)) {
        miss(format!("mutatedTo: {difference}"));
    }
    if let Some(wanted) = &expect.generates {
        check_generated(wanted, &judgement.effects).into_iter().for_each(miss);
    }
    found
}

fn check_verdict(wanted: Verdict, judgement: &Judgement) -> Option<Miss> {
    let got = judgement.verdict();
    let by = obstacle(judgement).map(|step| format!(": {}", list(&[step]))).unwrap_or_default();
    let status = if got == Verdict::Undecided { Status::Unknown } else { Status::Fail };
    (got != wanted).then(|| (status, format!("expected {}, got {}{by}", wanted.as_str(), got.as_str())))
}

/// The first step that decides against the request.
fn obstacle(judgement: &Judgement) -> Option<&Step> {
    let verdict = judgement.verdict();
    judgement.steps.iter().find(|step| verdict != Verdict::Admitted && step.verdict() == verdict)
}

fn check_generated(wanted: &[Value], effects: &[Effect]) -> Vec<String> {
    let generated = effects.iter().filter_map(|effect| match effect {
        Effect::Generates { object, .. } => Some(object),
        _ => None,
    });
    let mut left: Vec<&Value> = generated.collect();
    let mut found = Vec::new();
    for wanted in wanted {
        let exact = left.iter().position(|object| lack(wanted, object, "").is_none());
        match exact.or_else(|| left.iter().position(|object| object["kind"] == wanted["kind"])) {
            Some(index) => {
                found.extend(object_lack(wanted, left.remove(index)).map(|lack| format!("generates: {lack}")))
            }
            None => found.push(format!("generates: expected {}, got none", ObjectRef::of(wanted).to_string().trim())),
        }
    }
    found.extend(left.iter().map(|object| format!("generates: got {}, which is not expected", ObjectRef::of(object))));
    found
}

/// As [`lack`], naming a Secret's key without either value.
fn object_lack(wanted: &Value, got: &Value) -> Option<String> {
    let lack = lack(wanted, got, "")?;
    let path = lack.split(' ').next().filter(|path| is_secret(got) && !path.starts_with("metadata"));
    Some(path.map_or_else(|| lack.clone(), |path| format!("{path} is not as expected")))
}

/// The first part of `wanted` that `got` lacks. Each item of a list must be matched by some item, in any order.
fn lack(wanted: &Value, got: &Value, path: &str) -> Option<String> {
    match wanted {
        Value::Object(fields) if got.is_object() || (got.is_null() && !fields.is_empty()) => {
            fields.iter().find_map(|(key, wanted)| lack(wanted, &got[key], &format!("{path}.{key}")))
        }
        Value::Array(items) if !items.is_empty() => items.iter().find_map(|wanted| {
            if got.items().iter().any(|item| lack(wanted, item, "").is_none()) {
                return None;
            }
            match got.items().iter().find(|item| wanted["name"].is_string() && item["name"] == wanted["name"]) {
                Some(item) => lack(wanted, item, &format!("{path}[{}]", item["name"].text())),
                None => Some(format!("{} has no item {wanted}", path.trim_start_matches('.'))),
            }
        }),
        Value::Array(_) if got.is_null() => None,
        _ if wanted == got => None,
        _ if got.is_null() => Some(format!("{} is absent, expected {wanted}", path.trim_start_matches('.'))),
        _ => Some(format!("{} is {got}, expected {wanted}", path.trim_start_matches('.'))),
    }
}

fn list(steps: &[&Step]) -> String {
    let each: Vec<String> = steps.iter().map(|step| format!("{}: {}", gate(step), step.message)).collect();
    if each.is_empty() { "none".into() } else { each.join("; ") }
}

impl Gate {
    fn picks(&self, step: &Step) -> bool {
        let is =
            |wanted: &Option<String>, got: Option<&str>| wanted.as_deref().is_none_or(|wanted| Some(wanted) == got);
        is(&self.source, Some(step.source.as_str()))
            && is(&self.policy, step.policy.as_deref())
            && (is(&self.rule, step.rule.as_deref()) || is(&self.rule, step.rule.as_deref().map(written_rule)))
            && self.message.as_ref().is_none_or(|part| step.message.contains(part))
    }
}

impl std::fmt::Display for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let message = self.message.as_ref().map(|message| format!("saying {message:?}"));
        let words: Vec<&str> =
            [&self.source, &self.policy, &self.rule, &message].into_iter().flatten().map(|s| &**s).collect();
        f.write_str(&if words.is_empty() { "anything".into() } else { words.join(" ") })
    }
}
