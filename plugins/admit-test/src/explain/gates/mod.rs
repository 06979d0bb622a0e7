//! The errors that we know, a file a gate. A new one is one entry in its gate's table.

mod authentication;
mod authorization;
mod built_in;
mod connection;
mod gatekeeper;
mod kyverno;
mod policies;
mod validation;
mod vault;
mod webhook;

use super::Diagnosis;
use super::messages::Message;
use super::pattern::{Pattern, earliest};

/// Words that a gate itself says.
static SPOKEN: [&[Pattern]; 7] = [
    webhook::PATTERNS,
    policies::PATTERNS,
    kyverno::PATTERNS,
    built_in::PATTERNS,
    authorization::PATTERNS,
    authentication::PATTERNS,
    validation::PATTERNS,
];

/// Words that the client puts around an error. They come first in the text, and count only when no gate spoke.
/// Each table is tried only if those before it had nothing to say.
static AROUND: [&[Pattern]; 4] =
    [gatekeeper::WARNINGS, authentication::REFUSED, connection::PATTERNS, connection::UNREACHABLE];

/// Errors of a running Pod, which borrow the words of TLS and HTTP but did not come from the API server.
const NOT_A_GATE: [&str; 4] = ["pull image", "pulling image", "probe failed", "error dialing backend"];

const DRY_RUN: &str = "kubectl admit-test -f {file}";
const DOCTOR: &str = "kubectl policy-audit doctor";

pub fn diagnose(message: &Message) -> Vec<Diagnosis> {
    let facts = message.facts();
    let spoken = earliest(SPOKEN.into_iter().flatten(), &facts, &message.text);
    if !spoken.is_empty() || NOT_A_GATE.iter().any(|mark| message.text.contains(mark)) {
        return spoken;
    }
    let facts = facts.with("rest", &message.text);
    let mut answers = AROUND.into_iter().map(|patterns| earliest(patterns, &facts, &message.text));
    answers.find(|diagnoses| !diagnoses.is_empty()).unwrap_or_default()
}

pub fn knows(line: &str) -> bool {
    SPOKEN.into_iter().chain(AROUND).flatten().any(|pattern| pattern.find(line).is_some())
}
