//! What Gatekeeper's own audit wrote into a constraint's status.

use gatehouse_model::{Action, Json, Object, ObjectRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditStatus {
    /// When the audit ran. None if it has not reached this constraint.
    pub timestamp: Option<String>,
    /// How many violations it found, listed or not.
    pub total: usize,
    pub violations: Vec<AuditViolation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditViolation {
    pub resource: ObjectRef,
    pub message: String,
    pub action: Action,
}

impl AuditStatus {
    /// Gatekeeper lists 20 violations a constraint unless its `--constraint-violations-limit` says otherwise.
    pub fn is_cut_short(&self) -> bool {
        self.total > self.violations.len()
    }
}

/// Reads an object of one of the [`crate::constraint_kinds`].
pub fn read(constraint: &Object) -> AuditStatus {
    let status = &constraint.json()["status"];
    let violations: Vec<_> = status["violations"].items().iter().map(violation).collect();
    let counted = status["totalViolations"].as_u64().and_then(|total| usize::try_from(total).ok());
    AuditStatus {
        timestamp: status["auditTimestamp"].as_str().map(Into::into),
        total: counted.unwrap_or_default().max(violations.len()),
        violations,
    }
}

fn violation(entry: &serde_json::Value) -> AuditViolation {
    let text = |key: &str| entry[key].text().to_owned();
    let api_version = match entry["group"].text() {
        "" => text("version"),
        group => format!("{group}/{}", text("version")),
    };
    let actions = entry["enforcementActions"].texts().chain([entry["enforcementAction"].text()]);
    AuditViolation {
        resource: ObjectRef { api_version, kind: text("kind"), namespace: text("namespace"), name: text("name") },
        message: text("message"),
        action: actions.filter_map(action).max().unwrap_or(Action::Audit),
    }
}

/// Reads an enforcement action other than `scoped`.
pub(crate) fn action(name: &str) -> Option<Action> {
    match name {
        "deny" => Some(Action::Deny),
        "warn" => Some(Action::Warn),
        "dryrun" => Some(Action::Audit),
        _ => None,
    }
}
