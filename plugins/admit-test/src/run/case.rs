//! What every kind of suite is given and gives back.

use std::path::PathBuf;
use std::str::FromStr;

use gatehouse_model::finding::Status;
use gatehouse_model::selector::wildcard;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Let a case pass on a rule that never matched, as the Kyverno CLI does.
    pub allow_unmatched: bool,
    pub selector: Selector,
}

#[derive(Debug, Default, Serialize)]
pub struct Suite {
    pub path: PathBuf,
    pub name: String,
    pub cases: Vec<Case>,
}

#[derive(Debug, Serialize)]
pub struct Case {
    /// The case's own name, where the suite gives it one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub policy: String,
    pub rule: String,
    pub resource: String,
    /// `Pass`, `Fail`, `Warn` (passed, and proves less than it seems to) or `Unknown` (could not be evaluated).
    pub status: Status,
    /// Why, unless it passed: what was expected and what happened.
    pub message: String,
    /// The case's line in the suite's file.
    pub line: Option<usize>,
}

/// The Kyverno CLI's `--test-case-selector`: `policy=P,rule=R,resource=N`, each with wildcards.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    policy: Option<String>,
    rule: Option<String>,
    resource: Option<String>,
}

impl Selector {
    /// A case that names no rule is about all of them, so it is selected by any.
    pub fn selects(&self, policy: &str, rule: &str, resource: &str) -> bool {
        // `namespace/name` is also selected by its name alone.
        let accepts = |pattern: &Option<String>, text: &str| {
            let name = text.rsplit('/').next().unwrap_or(text);
            pattern.as_ref().is_none_or(|pattern| text.is_empty() || wildcard(pattern, text) || wildcard(pattern, name))
        };
        accepts(&self.policy, policy) && accepts(&self.rule, rule) && accepts(&self.resource, resource)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        for part in text.split(',').filter(|part| !part.trim().is_empty()) {
            let (key, pattern) = part.split_once('=').ok_or_else(|| format!("{part:?} is not KEY=PATTERN"))?;
            *match key.trim() {
                "policy" => &mut selector.policy,
                "rule" => &mut selector.rule,
                "resource" => &mut selector.resource,
                other => return Err(format!("{other:?} is not policy, rule or resource")),
            } = Some(pattern.trim().to_owned());
        }
        Ok(selector)
    }
}
