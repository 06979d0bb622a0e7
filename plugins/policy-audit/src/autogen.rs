//! The names of the rules that Kyverno derives for Pod controllers.

/// The rule as its author wrote it.
pub fn written(rule: &str) -> &str {
    rule.strip_prefix("autogen-cronjob-").or_else(|| rule.strip_prefix("autogen-")).unwrap_or(rule)
}
