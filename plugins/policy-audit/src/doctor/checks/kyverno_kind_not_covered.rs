use std::collections::BTreeSet;

use gatehouse_model::{GroupKind, RuleType, Severity};

use crate::doctor::exam::acts_on_admission;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "kyverno-kind-not-covered",
    severity: Severity::High,
    summary: "A policy matches a kind that none of Kyverno's webhooks receives",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_kyverno_policy(found, |policy, found| {
        // No webhook at all is another check's finding.
        if !acts_on_admission(policy) || exam.kyverno_webhooks().next().is_none() {
            return Ok(());
        }
        let matched = policy.rules.iter().flat_map(|rule| rule.kinds.iter().map(|kind| (rule.rule_type, kind)));
        let missed =
            matched.filter(|(rule_type, kind)| !is_covered(exam, *rule_type, kind)).map(|(_, kind)| kind.to_string());
        let missed = Vec::from_iter(missed.collect::<BTreeSet<_>>());
        if !missed.is_empty() {
            exam.webhooks_complete.clone()?;
            found
                .raise(
                    &policy.object,
                    format!("Kyverno never sees requests for {}, which this policy matches", some_of(&missed)),
                )
                .evidence("no rule of Kyverno's resource webhooks names them")
                .fix("let Kyverno manage its webhooks (--autoUpdateWebhooks), or add these kinds to their rules");
        }
        Ok(())
    })
}

/// Any version will do, since the server converts. A validation needs a validating webhook.
fn is_covered(exam: &Exam<'_>, rule_type: RuleType, kind: &GroupKind) -> bool {
    let versions: Vec<_> =
        exam.state.discovery().named(&kind.kind).iter().filter(|resource| resource.is(kind)).collect();
    let webhooks = exam.kyverno_webhooks().filter(|webhook| rule_type != RuleType::Validate || !webhook.mutating);
    let mut rules = webhooks.flat_map(|webhook| &webhook.resources.resource_rules);
    versions.is_empty() || rules.any(|rule| versions.iter().any(|resource| rule.covers(resource, None)))
}
