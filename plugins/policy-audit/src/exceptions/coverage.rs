//! What each exception and exclude covers among the objects that exist.

use gatehouse_admission::{Admission, Chain};
use gatehouse_kyverno::{Exception, written_rule};
use gatehouse_model::step::Skipped;
use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{Context, Mode, ObjectRef, Outcome, RuleType, Snapshot, Source, Step};
use rayon::prelude::*;
use serde::Serialize;

use super::Exclude;
use crate::estate::Catalog;
use crate::units::Unit;

#[derive(Debug, Serialize)]
pub struct Covered {
    pub object: ObjectRef,
    /// Without the exception the rule would refuse or change it. Not worked out for an exclude.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed: Option<bool>,
}

#[derive(Default)]
pub struct Usage {
    pub covers: Vec<Covered>,
    /// Why it may cover more, or be needed by more.
    pub doubt: Option<String>,
    /// Workloads whose Pods it covers, and which still fail this autogen rule themselves.
    pub half_covered: Vec<(ObjectRef, String)>,
}

/// In the order of the exceptions and of the excludes.
pub struct Coverage {
    pub exceptions: Vec<Usage>,
    pub excludes: Vec<Usage>,
}

/// What one unit adds to the usage at a place.
enum Hit {
    Exception(usize, Usage),
    Exclude(usize),
}

struct Survey<'a> {
    exceptions: &'a [Exception],
    /// The places of the exceptions that name each policy.
    by_policy: foldhash::HashMap<&'a str, Vec<usize>>,
    excludes: &'a [Exclude<'a>],
    catalog: Catalog<'a>,
    context: Context<'a>,
}

impl Coverage {
    /// `chain` must know no exception, and must explain.
    pub fn of(
        units: &[Unit<'_>],
        exceptions: &[Exception],
        excludes: &[Exclude<'_>],
        chain: &Chain,
        state: &Snapshot,
    ) -> Self {
        let mut by_policy = foldhash::HashMap::<_, Vec<_>>::default();
        for (place, exception) in exceptions.iter().enumerate() {
            exception
                .targets
                .iter()
                .for_each(|target| by_policy.entry(target.policy.as_str()).or_default().push(place));
        }
        let context = Context { state, authorizer: &NoAuthorizer, mode: Mode::Admission, explain: false };
        let survey = Survey { exceptions, by_policy, excludes, catalog: Catalog::new(chain.policies()), context };
        let hits: Vec<Vec<Hit>> =
            units.par_iter().map(|unit| survey.hits(unit, &unit.admissions(chain, state))).collect();

        let blank = |count| std::iter::repeat_with(Usage::default).take(count).collect();
        let mut coverage = Self { exceptions: blank(exceptions.len()), excludes: blank(excludes.len()) };
        for (unit, hit) in units.iter().zip(hits).flat_map(|(unit, hits)| hits.into_iter().map(move |hit| (unit, hit)))
        {
            match hit {
                Hit::Exclude(place) => {
                    coverage.excludes[place].covers.push(Covered { object: unit.id.clone(), needed: None })
                }
                Hit::Exception(place, more) => {
                    let usage = &mut coverage.exceptions[place];
                    usage.covers.extend(more.covers);
                    usage.half_covered.extend(more.half_covered);
                    usage.doubt = usage.doubt.take().or(more.doubt);
                }
            }
        }
        coverage
    }
}

fn names(step: &Step) -> (&str, &str) {
    (step.policy.as_deref().unwrap_or_default(), step.rule.as_deref().unwrap_or_default())
}

impl Survey<'_> {
    fn hits(&self, unit: &Unit<'_>, admissions: &[Admission]) -> Vec<Hit> {
        let mut usages = std::collections::BTreeMap::<usize, Usage>::new();
        let (mut excluded, mut covered_rules, mut uncovered_failures) = (Vec::new(), Vec::new(), Vec::new());
        let steps = admissions.iter().flat_map(|it| it.trace.steps.iter().map(move |step| (&it.request, step)));
        for (request, step) in
            steps.filter(|(_, step)| step.source == Source::Kyverno && step.skipped != Some(Skipped::Unmatched))
        {
            let (policy, rule) = names(step);
            if step.skipped == Some(Skipped::Excluded) {
                excluded.extend(
                    self.excludes.iter().position(|it| it.policy.name == policy && it.rule == written_rule(rule)),
                );
                continue;
            }
            let mut is_covered = false;
            for &place in self
                .by_policy
                .get(policy)
                .into_iter()
                .flatten()
                .filter(|place| self.exceptions[**place].names(policy, rule))
            {
                match self.exceptions[place].covers(request, &self.context) {
                    Ok(false) => {}
                    Err(reason) => usages.entry(place).or_default().doubt = Some(reason),
                    Ok(true) => {
                        let usage = usages.entry(place).or_default();
                        let needed =
                            self.bites(step) || usage.covers.iter().any(|covered| covered.needed == Some(true));
                        usage.covers = vec![Covered { object: unit.id.clone(), needed: Some(needed) }];
                        usage.doubt = usage
                            .doubt
                            .take()
                            .or_else(|| (step.outcome == Outcome::Unknown).then(|| step.message.clone()));
                        covered_rules.push((place, policy, rule));
                        is_covered = true;
                    }
                }
            }
            if step.outcome == Outcome::Fail && !is_covered && written_rule(rule) != rule {
                uncovered_failures.push((policy, rule));
            }
        }
        for (place, policy, written) in covered_rules {
            let failures =
                uncovered_failures.iter().filter(|(failed, rule)| *failed == policy && written_rule(rule) == written);
            usages
                .entry(place)
                .or_default()
                .half_covered
                .extend(failures.map(|(_, rule)| (unit.id.clone(), (*rule).to_owned())));
        }
        excluded.sort_unstable();
        excluded.dedup();
        usages
            .into_iter()
            .map(|(place, usage)| Hit::Exception(place, usage))
            .chain(excluded.into_iter().map(Hit::Exclude))
            .collect()
    }

    /// A mutation or a generation passes when it acts.
    fn bites(&self, step: &Step) -> bool {
        let acts =
            self.catalog.find(step).and_then(|(_, rule)| rule).is_some_and(|rule| rule.rule_type != RuleType::Validate);
        matches!(step.outcome, Outcome::Fail | Outcome::Error) || acts && step.outcome == Outcome::Pass
    }
}
