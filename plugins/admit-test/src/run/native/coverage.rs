//! Which rules a suite never makes both pass and fail.

use std::collections::{BTreeMap, BTreeSet};

use gatehouse_kyverno::written_rule;
use gatehouse_model::{Outcome, PolicyInfo, RuleType, Source, Step};

use crate::run::report::Untested;

#[derive(Default)]
pub struct Coverage(BTreeMap<(String, String), BTreeSet<Outcome>>);

impl Coverage {
    pub fn record(&mut self, step: &Step) {
        if let Some(policy) = &step.policy {
            let rule = written_rule(step.rule.as_deref().unwrap_or_default());
            self.0.entry((policy.clone(), rule.to_owned())).or_default().insert(step.outcome);
        }
    }

    pub fn untested<'a>(&self, policies: impl Iterator<Item = &'a PolicyInfo>) -> Vec<Untested> {
        let mut rules = BTreeMap::new();
        for policy in policies.filter(|policy| policy.source != Source::PodSecurity) {
            for rule in &policy.rules {
                rules.insert((policy.name.clone(), written_rule(&rule.name).to_owned()), rule.rule_type);
            }
        }
        let untested = rules.into_iter().filter_map(|(key, rule_type)| {
            let saw = |outcome| self.0.get(&key).is_some_and(|outcomes| outcomes.contains(&outcome));
            let never = match (saw(Outcome::Pass), saw(Outcome::Fail)) {
                (false, false) => "matches",
                (false, true) => "passes",
                (true, false) if rule_type == RuleType::Validate => "fails",
                (true, _) => return None,
            };
            Some(Untested { policy: key.0, rule: key.1, never })
        });
        untested.collect()
    }
}
