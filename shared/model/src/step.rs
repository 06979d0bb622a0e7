//! What one gate or rule said about a request.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Fail,
    Skip,
    /// The policy's own failure, which obeys its failurePolicy.
    Error,
    /// Our limit, which does not.
    Unknown,
}

/// What follows when the step does not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Audit,
    Warn,
    Deny,
}

/// In rising order of weight, so that `max` combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Admitted,
    Undecided,
    Denied,
}

/// Who spoke.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Authentication,
    Authorization,
    /// The server's decoding and schema checks.
    Validation,
    /// A built-in admission plugin with no variant of its own, as Kubernetes spells it.
    Plugin(&'static str),
    PodSecurity,
    ResourceQuota,
    MutatingAdmissionPolicy,
    ValidatingAdmissionPolicy,
    Kyverno,
    Gatekeeper,
    VaultInjector,
    Webhook(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub source: Source,
    pub outcome: Outcome,
    /// The server's or the engine's own wording, where it has one.
    pub message: String,
    /// As reports spell it: `name`, or `namespace/name`. For Gatekeeper, the constraint's name.
    pub policy: Option<String>,
    /// The rule; an admission policy's binding; a Gatekeeper constraint's kind; a Pod Security check.
    pub rule: Option<String>,
    /// Set on every step that could block or warn. An `error` under `failurePolicy: Ignore` is `Audit`.
    pub action: Option<Action>,
    /// The field at fault, such as `spec.containers[0].image`.
    pub field: Option<String>,
    pub fix: Option<String>,
    /// Why a step was skipped.
    pub skipped: Option<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Skipped {
    /// The rule is not about this request. Recorded only when [`crate::Context::explain`] is set.
    Unmatched,
    /// The rule matched and an inline `exclude` took the request out. Recorded only with `explain` too.
    Excluded,
    /// The rule matched, and its preconditions or anchors did not hold, or it had nothing to change.
    Condition,
    /// A PolicyException, as `namespace/name`.
    Exception(String),
}

impl Step {
    pub fn new(source: Source, outcome: Outcome, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { source, outcome, message, policy: None, rule: None, action: None, field: None, fix: None, skipped: None }
    }

    pub fn pass(source: Source, message: impl Into<String>) -> Self {
        Self::new(source, Outcome::Pass, message)
    }

    pub fn deny(source: Source, message: impl Into<String>) -> Self {
        Self::new(source, Outcome::Fail, message).action(Action::Deny)
    }

    pub fn warn(source: Source, message: impl Into<String>) -> Self {
        Self::new(source, Outcome::Fail, message).action(Action::Warn)
    }

    /// A gate that could block, and whose answer we do not know.
    pub fn unknown(source: Source, reason: impl Into<String>) -> Self {
        Self::new(source, Outcome::Unknown, reason).action(Action::Deny)
    }

    pub fn skip(source: Source, why: Skipped, message: impl Into<String>) -> Self {
        Self { skipped: Some(why), ..Self::new(source, Outcome::Skip, message) }
    }

    pub fn policy(self, policy: impl Into<String>) -> Self {
        Self { policy: Some(policy.into()), ..self }
    }

    pub fn rule(self, rule: impl Into<String>) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    pub fn action(self, action: Action) -> Self {
        Self { action: Some(action), ..self }
    }

    pub fn field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn blocks(&self) -> bool {
        self.verdict() == Verdict::Denied
    }

    /// What this step alone makes of the request. A rule that only audits or warns decides nothing, known or not.
    pub fn verdict(&self) -> Verdict {
        match (self.outcome, self.action) {
            (Outcome::Fail | Outcome::Error, Some(Action::Deny)) => Verdict::Denied,
            (Outcome::Unknown, Some(Action::Deny) | None) => Verdict::Undecided,
            _ => Verdict::Admitted,
        }
    }
}

impl Verdict {
    pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        steps.into_iter().map(Step::verdict).max().unwrap_or(Self::Admitted)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Admitted => "admitted",
            Self::Undecided => "undecided",
            Self::Denied => "denied",
        }
    }
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
            Self::Error => "error",
            Self::Unknown => "unknown",
        }
    }
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

impl Source {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Authentication => "Authentication",
            Self::Authorization => "Authorization",
            Self::Validation => "Validation",
            Self::Plugin(name) => name,
            Self::PodSecurity => "PodSecurity",
            Self::ResourceQuota => "ResourceQuota",
            Self::MutatingAdmissionPolicy => "MutatingAdmissionPolicy",
            Self::ValidatingAdmissionPolicy => "ValidatingAdmissionPolicy",
            Self::Kyverno => "Kyverno",
            Self::Gatekeeper => "Gatekeeper",
            Self::VaultInjector => "VaultInjector",
            Self::Webhook(name) => name,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
