//! PolicyExceptions of both API groups.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Context, Object, Request};

use crate::matching::{Match, Place};

#[derive(Debug)]
pub struct Exception {
    pub object: Object,
    /// `namespace/name`, equal to [`gatehouse_model::step::Skipped::Exception`].
    pub name: String,
    pub targets: Vec<ExceptionTarget>,
    /// Empty for the CEL kinds' exceptions, which have only conditions.
    pub matches: Match,
    /// Whether it has `conditions` or `matchConditions`.
    pub conditional: bool,
    /// False when the install's flags turn it off. See [`crate::Settings::exceptions`].
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExceptionTarget {
    /// As steps spell it.
    pub policy: String,
    /// Patterns with wildcards. For the CEL kinds, which have no rules, this is `*`.
    pub rules: Vec<String>,
}

impl Exception {
    pub fn names(&self, policy: &str, rule: &str) -> bool {
        let names_rule = |target: &ExceptionTarget| target.rules.iter().any(|pattern| wildcard(pattern, rule));
        self.targets.iter().any(|target| target.policy == policy && names_rule(target))
    }

    /// Whether its match block and conditions hold for the request. `Err` says why that is unknown.
    pub fn covers(&self, request: &Request, context: &Context<'_>) -> Result<bool, String> {
        self.matches.matches(request, context, Place::Exception)
    }
}
