//! Gatekeeper's webhooks, and its audit, as a stage of the chain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gatehouse_cel_policy::Call;
use gatehouse_model::step::Skipped;
use gatehouse_model::{
    Action, Context, Discovery, GroupKind, InputError, Mode, Need, Object, Origin, Outcome, PolicyInfo, Provenance,
    Request, RuleInfo, RuleType, Snapshot, Source, Stage, Step, Trace, kinds,
};

use crate::constraint::{Constraint, Judgement, Point};
use crate::expansion::{self, EXPANSION_TEMPLATE, Expansion, Implied};
use crate::install::{CONFIG, IGNORE_LABEL, Install, LABEL_GUARD, MUTATION, SYNC_SET, VALIDATION};
use crate::mutator::{self, Mutator};
use crate::review::Review;
use crate::template::Template;
use crate::{CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE, Problems, constraint_kinds};

/// A step's `policy` is the constraint's name and its `rule` the constraint's kind. Each violation is a step.
pub struct Gatekeeper {
    constraints: Vec<Enforced>,
    mutators: Vec<Mutator>,
    expansions: Vec<Expansion>,
    install: Install,
    /// Why some of the above may be missing.
    gaps: Vec<String>,
    policies: Vec<PolicyInfo>,
}

struct Enforced {
    constraint: Constraint,
    /// None if it is scoped to other points.
    at_admission: Option<Action>,
}

impl Gatekeeper {
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        let own = [CONSTRAINT_TEMPLATE, CONFIG, SYNC_SET, EXPANSION_TEMPLATE].into_iter().chain(mutator::KINDS);
        let mut kinds: Vec<_> = own.filter(|kind| discovery.preferred(kind).is_some()).collect();
        if !kinds.is_empty() {
            kinds.extend([kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS]);
        }
        kinds.into_iter().chain(constraint_kinds(discovery)).map(Need::all).collect()
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        let mut problems = Problems::default();
        let templates = problems.list(state, &CONSTRAINT_TEMPLATE);
        let is_present = state.provenance() != Provenance::Files
            && templates.iter().any(|it| matches!(it.origin(), Origin::Cluster));
        let install = Install::read(state, is_present, &mut problems);
        let constraints = compile_constraints(state, &templates, &mut problems);
        let constraints: Vec<_> = constraints.into_iter().map(|it| Enforced::new(it, &install, state)).collect();
        let mutators =
            mutator::KINDS.iter().flat_map(|kind| problems.compile_all(state, kind, Mutator::compile)).collect();
        let expansions = problems.compile_all(state, &EXPANSION_TEMPLATE, Expansion::compile);
        if !problems.errors.is_empty() {
            return Err(problems.errors);
        }
        let policies = constraints.iter().map(|it| it.describe(&expansions, state)).collect();
        Ok(Self { constraints, mutators, expansions, install, gaps: problems.gaps, policies })
    }

    pub fn stands_in_for(webhook: &str) -> bool {
        [VALIDATION, MUTATION, LABEL_GUARD].contains(&webhook)
    }

    /// `doubt` says why the request may not reach Gatekeeper at all.
    fn judge(
        &self,
        review: &Review<'_>,
        implied: Option<&Implied<'_>>,
        doubt: Option<&str>,
        context: &Context<'_>,
        trace: &mut Trace,
    ) {
        for Enforced { constraint, at_admission } in &self.constraints {
            let named = |step: Step| step.policy(constraint.object.name()).rule(constraint.object.kind());
            let action = match context.mode {
                Mode::Admission => *at_admission,
                Mode::Background => constraint.action(Point::Audit).map(|_| at_admission.unwrap_or(Action::Audit)),
            };
            let Some(action) = action else { continue };
            let action = implied.and_then(|it| it.by.action).filter(|_| !self.install.only_audits()).unwrap_or(action);
            let step = |outcome, message: &str| {
                let message = implied.map_or_else(|| message.to_owned(), |implied| implied.label(message));
                named(Step::new(Source::Gatekeeper, outcome, message).action(action))
            };
            let judgement =
                constraint.judge(review, |it| it.of_state(context.state, &self.install.replication, context.mode));
            match (judgement, doubt) {
                (Ok(Judgement::Unmatched(field)), _) if context.explain && implied.is_none() => {
                    let why = format!("the request does not match its {field}");
                    trace.steps.push(named(Step::skip(Source::Gatekeeper, Skipped::Unmatched, why)));
                }
                (Ok(Judgement::Unmatched(_)), _) => {}
                (Ok(Judgement::Evaluated(found)), _) if found.is_empty() => {
                    trace.steps.push(step(Outcome::Pass, "no violations"))
                }
                (Ok(Judgement::Evaluated(found)), None) => {
                    trace.steps.extend(found.into_iter().map(|violation| Step {
                        field: violation.field.filter(|_| implied.is_none()),
                        ..step(Outcome::Fail, &violation.message)
                    }))
                }
                (Ok(Judgement::Evaluated(found)), Some(doubt)) => trace.steps.extend(found.iter().map(|violation| {
                    step(
                        Outcome::Unknown,
                        &format!("{}, if the request reaches Gatekeeper: {doubt}", violation.message),
                    )
                })),
                (Err(reason), _) => trace.steps.push(step(Outcome::Unknown, &reason)),
            }
        }
    }

    /// Only the namespaces named in Gatekeeper's flags may opt out by label, and we do not read those.
    fn guard_label(&self, request: &Request, context: &Context<'_>) -> Option<Step> {
        let labelled = |namespace: &serde_json::Value| !namespace["metadata"]["labels"][IGNORE_LABEL].is_null();
        let guard = self.install.webhook(LABEL_GUARD)?;
        let opts_out =
            request.resource.is(&kinds::NAMESPACE) && labelled(&request.object) && !labelled(&request.old_object);
        (opts_out && !matches!(guard.would_be_called(request, context), Call::No(_))).then(|| {
            let message = format!(
                "Gatekeeper refuses the label {IGNORE_LABEL} unless its --exempt-namespace flag names {}",
                request.name
            );
            Step::unknown(Source::Gatekeeper, message).field(format!("metadata.labels[{IGNORE_LABEL}]"))
        })
    }
}

impl Stage for Gatekeeper {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        if self.mutators.is_empty() || context.mode == Mode::Background {
            return;
        }
        let review = Review::of_request(request, context.state);
        if !matches!(self.install.reaches(MUTATION, request, review.namespace(), context), Call::No(_)) {
            trace.steps.extend(self.mutators.iter().filter_map(|mutator| mutator.step(&review)));
        }
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let admission = context.mode == Mode::Admission;
        trace.steps.extend(admission.then(|| self.guard_label(request, context)).flatten());
        if self.constraints.is_empty() && self.gaps.is_empty() {
            return;
        }
        let review = if admission {
            Review::of_request(request, context.state)
        } else {
            Review::of_object(&request.object, context.state)
        };
        let call = match admission {
            true => self.install.reaches(VALIDATION, request, review.namespace(), context),
            false if self.install.excludes("audit", review.namespace()) => return,
            false => Call::Yes,
        };
        let doubt = match call {
            Call::Yes => None,
            Call::Unknown(reason) => Some(reason),
            Call::No(why) => {
                return trace
                    .steps
                    .extend(context.explain.then(|| Step::skip(Source::Gatekeeper, Skipped::Unmatched, why)));
            }
            Call::Refused(why) => {
                return trace.steps.push(Step::new(Source::Gatekeeper, Outcome::Error, why).action(Action::Deny));
            }
        };
        trace.steps.extend(self.gaps.iter().map(|reason| Step::unknown(Source::Gatekeeper, reason)));
        self.judge(&review, None, doubt.as_deref(), context, trace);
        for implied in expansion::expand(&self.expansions, &review) {
            let review = implied.review(&review);
            // What a mutator would make of it is unknown, and so is what the constraints would say of that.
            let mutations: Vec<_> = self.mutators.iter().filter_map(|mutator| mutator.step(&review)).collect();
            if mutations.is_empty() {
                self.judge(&review, Some(&implied), doubt.as_deref(), context, trace);
            }
            trace
                .steps
                .extend(mutations.into_iter().map(|step| Step { message: implied.label(&step.message), ..step }));
        }
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.policies
    }
}

/// A template in a cluster is compiled only if it has constraints. One in a file always is, so that its faults show.
fn compile_constraints(state: &Snapshot, templates: &[&Object], problems: &mut Problems) -> Vec<Constraint> {
    let templates: BTreeMap<_, _> =
        templates.iter().map(|it| (GroupKind::new(CONSTRAINT_GROUP, Template::kind_of(it)), *it)).collect();
    let held = state.kinds().filter(|kind| kind.group == CONSTRAINT_GROUP).cloned();
    let kinds: BTreeSet<_> = held.chain(constraint_kinds(state.discovery())).chain(templates.keys().cloned()).collect();
    let mut constraints = Vec::new();
    for kind in kinds {
        let (objects, template) = (problems.list(state, &kind), templates.get(&kind));
        let in_file = template.is_some_and(|it| matches!(it.origin(), Origin::File { .. }));
        if objects.is_empty() && !in_file {
            continue;
        }
        let template = match template.map(|it| Template::compile(it)) {
            Some(Ok(template)) => Ok(Arc::new(template)),
            Some(Err(error)) => {
                problems.errors.extend(in_file.then(|| error.clone()));
                Err(error.to_string())
            }
            None => Err(format!("the ConstraintTemplate for {} was not found", kind.kind)),
        };
        constraints
            .extend(objects.into_iter().filter_map(|it| problems.note(Constraint::compile(it, template.clone()))));
    }
    constraints
}

impl Enforced {
    fn new(constraint: Constraint, install: &Install, state: &Snapshot) -> Self {
        // Once Gatekeeper has generated its admission policy, that stage speaks for it.
        let generated = format!("gatekeeper-{}", constraint.object.kind().to_lowercase());
        let to_generate = constraint.template.as_ref().is_ok_and(|template| template.is_cel())
            && state.held(&kinds::VALIDATING_POLICY, "", &generated).is_none();
        let by_policy = constraint.action(Point::AdmissionPolicy).filter(|_| to_generate);
        let action = constraint.action(Point::Webhook).max(by_policy);
        Self {
            constraint,
            at_admission: action.map(|action| if install.only_audits() { Action::Audit } else { action }),
        }
    }

    fn describe(&self, expansions: &[Expansion], state: &Snapshot) -> PolicyInfo {
        let Constraint { object, template, matching, .. } = &self.constraint;
        let mut kinds = matching.kinds(state);
        // Each round adds the workloads that imply a kind found in the last.
        for _ in expansions {
            let implying = expansions.iter().filter(|it| kinds.contains(&it.generates)).flat_map(|it| &it.apply_to);
            let new: BTreeSet<_> =
                implying.flat_map(|types| types.kinds()).filter(|kind| !kinds.contains(kind)).collect();
            kinds.extend(new);
        }
        let action = self.at_admission.unwrap_or(Action::Audit);
        PolicyInfo {
            source: Source::Gatekeeper,
            name: object.name().into(),
            object: object.clone(),
            parts: template.iter().map(|template| template.object.clone()).collect(),
            severity: None,
            category: None,
            rules: vec![RuleInfo {
                name: object.kind().into(),
                rule_type: RuleType::Validate,
                action,
                kinds,
                binding: None,
            }],
        }
    }
}
