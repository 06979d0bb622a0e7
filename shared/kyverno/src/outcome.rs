//! Short ways to make the steps of a rule.

use base64::Engine;
use gatehouse_model::step::Skipped;
use gatehouse_model::{Json, Outcome, Source, Step};
use serde_json::Value;

use crate::fault::Fault;

pub fn pass(message: impl Into<String>) -> Step {
    Step::pass(Source::Kyverno, message)
}

pub fn fail(message: impl Into<String>) -> Step {
    Step::new(Source::Kyverno, Outcome::Fail, message)
}

pub fn skip(message: impl Into<String>) -> Step {
    Step::skip(Source::Kyverno, Skipped::Condition, message)
}

pub fn unmatched(message: impl Into<String>) -> Step {
    Step::skip(Source::Kyverno, Skipped::Unmatched, message)
}

/// The message names them all, and the step the first.
pub fn excepted(names: &[&str]) -> Step {
    let first = Skipped::Exception(names.first().copied().unwrap_or_default().into());
    Step::skip(Source::Kyverno, first, format!("rule is skipped due to policy exceptions {}", names.join(", ")))
}

impl From<Fault> for Step {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unknown(reason) => Self::new(Source::Kyverno, Outcome::Unknown, reason),
            Fault::Error(message) => Self::new(Source::Kyverno, Outcome::Error, message),
            missing => missing.during("JMESPath query failed").into(),
        }
    }
}

/// Takes Secrets' values out of messages, where a variable or a failed pattern may have put them.
pub fn redact(secrets: &[&Value], steps: &mut [Step]) {
    let values = secrets.iter().flat_map(|object| object["data"].entries().chain(object["stringData"].entries()));
    for written in values.map(|(_, value)| value.text()) {
        let decoded = base64::engine::general_purpose::STANDARD.decode(written).unwrap_or_default();
        // A shorter one cannot be told from the message's own words.
        for secret in [written, String::from_utf8_lossy(&decoded).trim()].into_iter().filter(|secret| secret.len() > 3)
        {
            steps.iter_mut().for_each(|step| step.message = step.message.replace(secret, "(hidden)"));
        }
    }
}
