//! Which results the user asked for.

use gatehouse_kyverno::written_rule;
use gatehouse_model::finding::Status;
use gatehouse_model::selector::wildcard;
use gatehouse_model::{Discovery, ObjectRef, Severity};

use super::{Results, Rule};

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only these policies; `*` matches any text
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub policy: Vec<String>,
    /// Only these rules, with their autogen forms
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub rule: Vec<String>,
    /// Only these severities; a policy that states none is medium
    #[arg(long, value_name = "SEVERITY", value_delimiter = ',')]
    pub severity: Vec<Severity>,
    /// Only these resources: KIND/NAME, KIND or NAME
    #[arg(long, value_name = "RESOURCE", value_delimiter = ',')]
    pub resource: Vec<String>,
    /// Only these results: pass, fail, warn, error, skip or unknown
    #[arg(long, value_name = "RESULT", value_delimiter = ',', value_parser = status)]
    pub result: Vec<Status>,
}

fn status(text: &str) -> Result<Status, &'static str> {
    super::groups::STATUSES
        .into_iter()
        .find(|status| status.as_str() == text)
        .ok_or("it is not pass, fail, warn, error, skip or unknown")
}

fn any_or_unset<T>(wanted: &[T], test: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(test)
}

impl Filter {
    /// A namespaced policy answers to `namespace/name` and to `name`.
    pub fn names_policy(pattern: &str, policy: &str) -> bool {
        wildcard(pattern, policy) || policy.split_once('/').is_some_and(|(_, name)| wildcard(pattern, name))
    }

    pub fn accepts_policy(&self, policy: &str) -> bool {
        any_or_unset(&self.policy, |pattern| Self::names_policy(pattern, policy))
    }

    fn accepts_rule(&self, rule: &Rule) -> bool {
        self.accepts_policy(&rule.policy)
            && any_or_unset(&self.rule, |name| wildcard(name, &rule.rule) || wildcard(name, written_rule(&rule.rule)))
            && any_or_unset(&self.severity, |severity| *severity == rule.rating())
    }

    /// A kind may also be written as kubectl takes it, such as `deploy` or `pods`.
    fn resource_test(&self, discovery: &Discovery) -> impl Fn(&ObjectRef) -> bool {
        let wanted = self.resource.iter().map(|typed| {
            let (kind, name) = typed.split_once('/').map_or((typed.as_str(), None), |(kind, name)| (kind, Some(name)));
            let kind = discovery.resolve(kind).map_or(kind, |resource| &resource.kind);
            (typed, kind.to_lowercase(), name)
        });
        let wanted: Vec<_> = wanted.collect();
        move |id| {
            any_or_unset(&wanted, |(typed, kind, name)| {
                let is_kind = wildcard(kind, &id.kind.to_lowercase());
                name.map_or_else(|| is_kind || wildcard(typed, &id.name), |name| is_kind && wildcard(name, &id.name))
            })
        }
    }

    /// Drops what was not asked for. When that leaves nothing, says so: a misspelt name must not read as clean.
    pub fn apply(&self, results: &mut Results, discovery: &Discovery) -> Option<String> {
        let accepts_resource = self.resource_test(discovery);
        let rules: Vec<bool> = results.rules.iter().map(|rule| self.accepts_rule(rule)).collect();
        let resources: Vec<bool> = results.resources.iter().map(|resource| accepts_resource(&resource.id)).collect();
        let had_rows = !results.rows.is_empty();
        results.rows.retain(|row| rules[row.rule as usize] && resources[row.resource as usize]);
        let emptied = had_rows && results.rows.is_empty();
        // No failures among results that exist is a real answer, so this filter comes after the test.
        results
            .rows
            .retain(|row| row.status == Status::Unknown || any_or_unset(&self.result, |status| *status == row.status));
        let policies = || results.rules.iter().map(|rule| rule.policy.as_str());
        let stray = self.policy.iter().find(|typed| !policies().any(|policy| Self::names_policy(typed, policy)));
        match stray {
            Some(typed) if had_rows => Some(format!(
                "no result is for a policy named {typed:?}{}",
                gatehouse_model::suggest::hint(typed, policies())
            )),
            _ => emptied.then(|| "no result matches the filters".into()),
        }
    }
}
