//! Something wrong, in the one shape that feeds every report format.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ObjectRef, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub const ALL: [Self; 5] = [Self::Info, Self::Low, Self::Medium, Self::High, Self::Critical];

    pub fn as_str(self) -> &'static str {
        ["info", "low", "medium", "high", "critical"][self as usize]
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(text));
        known.ok_or_else(|| format!("{text:?} is not info, low, medium, high or critical"))
    }
}

/// How a check came out. Passes are findings too, since JUnit lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fail,
    Error,
    Unknown,
    Warn,
    Skip,
    Pass,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        ["fail", "error", "unknown", "warn", "skip", "pass"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// Stable: a doctor check's id, or `policy/rule`.
    pub id: String,
    pub status: Status,
    pub severity: Severity,
    pub object: ObjectRef,
    pub message: String,
    pub evidence: Vec<String>,
    pub fix: Option<String>,
    /// With `field`, this becomes a file and line.
    pub origin: Origin,
    pub field: Option<String>,
    /// The kubeconfig context, when several were audited.
    pub context: Option<String>,
    /// Stays the same across runs and rollouts, where the command keeps baselines.
    pub fingerprint: Option<String>,
}

impl Finding {
    pub fn new(id: impl Into<String>, severity: Severity, object: ObjectRef, message: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            status: Status::Fail,
            severity,
            object,
            message: message.into(),
            evidence: Vec::new(),
            fix: None,
            origin: Origin::Cluster,
            field: None,
            context: None,
            fingerprint: None,
        }
    }
}
