//! Gatekeeper's denials and warnings: `[constraint] message`, one a line.

use gatehouse_model::Source::Gatekeeper;

use super::DRY_RUN;
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, pattern};

const CONSTRAINTS: &str = "kubectl get constraints --field-selector metadata.name={policy} -o yaml";

pub static WARNINGS: &[Pattern] = &[pattern! { "gatekeeper-warning", Gatekeeper,
    texts: ["Warning: [{policy}] {message}"],
    cause: "The object breaks the Gatekeeper constraint {policy}, whose enforcementAction is warn.",
    fix: "Change the object as the message says, before the constraint is set to deny.",
    next: [CONSTRAINTS],
}];

static DENIED: Pattern = pattern! { "gatekeeper", Gatekeeper,
    texts: [],
    cause: "The object breaks the Gatekeeper constraint {policy}.",
    fix: "Change the object as the message says, or ask the constraint's owner to exclude it.",
    next: [DRY_RUN, CONSTRAINTS],
};

pub fn denial(facts: &Facts, body: &str) -> Vec<Diagnosis> {
    let violation = |line: &str| {
        let (constraint, message) = line.trim_start().strip_prefix('[')?.split_once("] ")?;
        let constraint = constraint.strip_prefix("denied by ").unwrap_or(constraint);
        Some(DENIED.diagnosis(&facts.clone().with("policy", constraint).with("message", message)))
    };
    body.lines().filter_map(violation).collect()
}
