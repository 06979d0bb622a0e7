//! What one error means.

use gatehouse_model::Source;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Connection,
    Authentication,
    Authorization,
    Admission,
    Validation,
}

impl Stage {
    pub fn as_str(self) -> &'static str {
        ["connection", "authentication", "authorization", "admission", "validation"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Diagnosis {
    /// A stable name for this kind of error, such as `quota-exceeded`.
    pub id: &'static str,
    pub stage: Stage,
    pub source: Source,
    /// The request went through, and this was said about it.
    pub warning: bool,
    /// The gate broke, rather than judged: a webhook that is down, or an expression that failed.
    pub malfunction: bool,
    pub cause: String,
    /// The gate's own words, where they add to the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<String>,
    /// A resource or a kind, as the error spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    /// A policy, a constraint, a quota, or a Pod Security level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// A Kyverno rule, or an admission policy's binding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    pub fix: String,
    /// Commands that only read, quoted for a POSIX shell.
    pub next: Vec<String>,
}
