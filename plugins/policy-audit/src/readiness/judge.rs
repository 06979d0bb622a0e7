//! Sends each unit through the chain, and sorts what each policy says of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gatehouse_admission::Chain;
use gatehouse_kyverno::written_rule;
use gatehouse_model::step::Skipped;
use gatehouse_model::{Action, Json, Operation, Outcome, PolicyInfo, Request, RuleType, Snapshot, Source, Step, kinds};
use gatehouse_pod_security::{NamespacePolicy, PodSecurity, Standard};
use rayon::prelude::*;

use super::reading::Reading;
use super::system::System;
use super::{Case, Cell, Subject};
use crate::estate::Catalog;
use crate::units::Unit;

/// Units whose steps are in memory at once.
const BATCH: usize = 2048;

/// All that one policy said.
#[derive(Default)]
pub struct Judgement {
    pub cells: BTreeMap<String, Cell>,
    /// As their authors wrote them, without autogen's prefix.
    pub rules_matched: BTreeSet<String>,
}

pub struct Judge<'a> {
    chain: &'a Chain,
    state: &'a Snapshot,
    chosen: &'a [&'a PolicyInfo],
    /// The chosen policies, and then all.
    catalog: Catalog<'a>,
    /// Each Pod Security standard among the chosen, with its place there.
    standards: Vec<(usize, Standard, PodSecurity)>,
    trial: Option<Standard>,
    /// Of each chosen policy.
    readings: Vec<Reading>,
    mutating_webhooks: BTreeSet<&'a str>,
    system: System,
}

impl<'a> Judge<'a> {
    pub fn new(chain: &'a Chain, chosen: &'a [&'a PolicyInfo], trial: Option<Standard>, state: &'a Snapshot) -> Self {
        let labelled = chosen.iter().enumerate().filter(|(_, policy)| policy.source == Source::PodSecurity);
        let standards = labelled.filter_map(|(place, policy)| Some((place, policy.name.parse::<Standard>().ok()?)));
        let webhooks = state.seen(&kinds::MUTATING_WEBHOOKS, "").flat_map(|object| object.json()["webhooks"].items());
        Self {
            chain,
            state,
            chosen,
            catalog: Catalog::new(chosen.iter().copied().chain(chain.policies())),
            standards: standards.map(|(place, it)| (place, it, PodSecurity::everywhere(state, it))).collect(),
            trial,
            readings: chosen.iter().map(|policy| Reading::of(policy)).collect(),
            mutating_webhooks: webhooks.map(|webhook| webhook["name"].text()).collect(),
            system: System::of(state),
        }
    }

    /// In the order of the chosen policies.
    pub fn all(&self, units: &[Unit<'_>]) -> Vec<Judgement> {
        let mut judgements: Vec<Judgement> = self.chosen.iter().map(|_| Judgement::default()).collect();
        let progress = gatehouse_common::render::Progress::new("Judging", units.len());
        for batch in units.chunks(BATCH) {
            progress.advance(batch.len());
            let said: Vec<_> = batch.par_iter().map(|unit| self.one(unit)).collect();
            for (unit, steps) in batch.iter().zip(said) {
                let system = self.system.includes(unit);
                let subject = Arc::new(Subject { id: unit.id.clone(), object: unit.objects[0].clone(), system });
                steps.into_iter().for_each(|(place, steps)| judgements[place].add(&subject, &steps));
            }
        }
        judgements
    }

    /// The steps of each chosen policy that matched.
    fn one(&self, unit: &Unit<'_>) -> BTreeMap<usize, Vec<Step>> {
        let mut by_policy = BTreeMap::<usize, Vec<Step>>::new();
        let mut admissions = unit.admissions(self.chain, self.state);
        if self.readings.iter().any(|reading| reading.tells_updates) {
            admissions.extend(unit.updates(&admissions, self.chain, self.state));
        }
        for admission in admissions {
            let is_update = admission.request.operation == Operation::Update;
            let (mut said, mut doubt) = (self.pod_security(&admission.request), None);
            for mut step in admission.trace.steps {
                match self.catalog.find(&step) {
                    _ if matches!(step.skipped, Some(Skipped::Unmatched | Skipped::Excluded)) => {}
                    _ if step.source == Source::PodSecurity => {}
                    Some((place, rule))
                        if place < self.chosen.len()
                            && rule.is_none_or(|rule| rule.rule_type == RuleType::Validate) =>
                    {
                        step.action = step.action.or(rule.map(|rule| rule.action));
                        said.push((place, step));
                    }
                    found if step.outcome == Outcome::Unknown => {
                        let mutates =
                            found.is_some_and(|(_, rule)| rule.is_some_and(|rule| rule.rule_type == RuleType::Mutate));
                        doubt = doubt.or((mutates || self.could_mutate(&step)).then_some(step));
                    }
                    _ => {}
                }
            }
            said.retain(|(place, step)| {
                let Reading { tells_updates, awaits_others } = self.readings[*place];
                (tells_updates || !is_update) && !(awaits_others && step.skipped == Some(Skipped::Condition))
            });
            for (place, mut step) in said {
                if let Some(doubt) = doubt.as_ref().filter(|_| step.outcome != Outcome::Fail) {
                    let by = doubt.policy.as_deref().unwrap_or(doubt.source.as_str());
                    (step.outcome, step.message) =
                        (Outcome::Unknown, format!("{by} may change it first: {}", doubt.message));
                }
                by_policy.entry(place).or_default().push(step);
            }
        }
        by_policy
    }

    /// Whether a step that is from no known policy is from something that changes objects.
    fn could_mutate(&self, step: &Step) -> bool {
        match &step.source {
            Source::Webhook(name) => self.mutating_webhooks.contains(name.as_str()),
            Source::Plugin(name) => ["LimitRanger", "MutatingAdmissionWebhook"].contains(name),
            Source::Kyverno => step.policy.is_none(),
            Source::MutatingAdmissionPolicy | Source::VaultInjector => true,
            _ => false,
        }
    }

    /// A request hears a violation under one standard only, so each is checked apart from the chain.
    fn pod_security(&self, request: &Request) -> Vec<(usize, Step)> {
        if self.standards.is_empty() || !request.resource.is(&kinds::POD) {
            return Vec::new();
        }
        let labels =
            self.state.held(&kinds::NAMESPACE, "", &request.namespace).map(NamespacePolicy::of).unwrap_or_default();
        let applies = |standard: Standard| self.trial == Some(standard) || labels.modes().any(|(_, it)| it == standard);
        let mut said = Vec::new();
        for (place, standard, stage) in self.standards.iter().filter(|(_, standard, _)| applies(*standard)) {
            let enforced = labels.enforce.level > standard.level || labels.enforce == *standard;
            let action = if enforced { Action::Deny } else { Action::Audit };
            let steps = crate::scan::pod_security(stage, request, self.state);
            for step in steps {
                // Each message starts by naming the standard, and several are shown as one.
                let message =
                    step.message.split_once("\": ").map_or(step.message.as_str(), |(_, violation)| violation).into();
                said.push((*place, Step { message, ..step.action(action) }));
            }
        }
        said
    }
}

impl Judgement {
    fn add(&mut self, subject: &Arc<Subject>, steps: &[Step]) {
        for rule in steps.iter().filter_map(|step| step.rule.as_deref()).map(written_rule) {
            if !self.rules_matched.contains(rule) {
                self.rules_matched.insert(rule.into());
            }
        }
        let cell = self.cells.entry(subject.id.namespace.clone()).or_default();
        // One denying binding is enough for an admission policy. Elsewhere each rule has its own action.
        let mut denies =
            steps.iter().filter(|step| step.outcome != Outcome::Skip).map(|step| step.action == Some(Action::Deny));
        cell.lenient |= match steps.first().map(|step| &step.source) {
            Some(Source::ValidatingAdmissionPolicy) => !steps.iter().any(|step| step.action == Some(Action::Deny)),
            _ => !denies.all(|denies| denies) || steps.iter().all(|step| step.action != Some(Action::Deny)),
        };
        let case = |chosen: &dyn Fn(&Step) -> Option<&str>| {
            let (mut rules, mut messages, mut field) = (Vec::<String>::new(), Vec::new(), None);
            for (step, message) in steps.iter().filter_map(|step| Some((step, chosen(step)?))) {
                let rule = step.rule.as_deref().unwrap_or_default();
                // A workload and its Pod break the same rule in the same way.
                let repeated = rules.iter().any(|known| written_rule(known) == written_rule(rule));
                if !repeated && !messages.contains(&message) {
                    messages.push(message);
                }
                if !rules.iter().any(|known| known == rule) {
                    rules.push(rule.into());
                }
                field = field.or_else(|| step.field.clone());
            }
            (!rules.is_empty()).then(|| Case {
                subject: subject.clone(),
                rules,
                message: messages.join("; "),
                field,
                known: false,
            })
        };
        let excepted = case(&|step| if let Some(Skipped::Exception(name)) = &step.skipped { Some(name) } else { None });
        if let Some(violation) = case(&|step| (step.outcome == Outcome::Fail).then_some(&step.message)) {
            cell.violations.push(violation);
        } else if let Some(doubt) =
            case(&|step| matches!(step.outcome, Outcome::Error | Outcome::Unknown).then_some(&step.message))
        {
            cell.unknown.push(doubt);
        } else if let Some(excepted) = excepted {
            cell.exceptions.push(excepted);
        } else {
            cell.passing.push(subject.clone());
        }
    }
}
