//! Runs a suite's policies on its objects, one policy at a time and in the order of Kyverno's CLI.

use std::rc::Rc;

use anyhow::{Result, bail};
use gatehouse_cel_policy::{MutatingPolicies, ValidatingPolicies, implied_binding};
use gatehouse_kyverno::cel_kinds::CelPolicies;
use gatehouse_kyverno::{CEL_EXCEPTION, CLUSTER_POLICY, EXCEPTION, Kyverno, POLICY, UNSUPPLIED};
use gatehouse_manifest::position;
use gatehouse_model::{Context, InputError, Mode, Object, Outcome, Request, Snapshot, Stage, Step, Trace, kinds};
use serde_json::Value;

use super::world::{World, in_default};

/// In the order in which they mutate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Classic,
    Admission,
    Cel,
}

/// One policy, and what it said of each request.
pub struct Evaluated {
    pub object: Object,
    pub family: Family,
    pub rules: Vec<String>,
    pub answers: Vec<Answer>,
    pub on_payload: Trace,
}

#[derive(Default)]
pub struct Answer {
    pub trace: Trace,
    /// The object once this policy, and those before it, have mutated it.
    pub patched: Rc<Value>,
}

fn family(object: &Object) -> Option<Family> {
    match object.group_kind() {
        kind if kind == CLUSTER_POLICY || kind == POLICY => Some(Family::Classic),
        kind if kind == kinds::VALIDATING_POLICY || kind == kinds::MUTATING_POLICY => Some(Family::Admission),
        kind => CelPolicies::kinds().any(|known| known == kind).then_some(Family::Cel),
    }
}

fn context<'a>(world: &'a World, family: Family) -> Context<'a> {
    let state = if family == Family::Cel { &world.cluster } else { &world.with_resources };
    Context { state, authorizer: &world.roles, mode: Mode::Admission, explain: true }
}

/// A cluster that holds just this policy, with its bindings or the suite's exceptions.
fn alone(policy: &Object, world: &World) -> Snapshot {
    let mut state = Snapshot::default();
    *state.discovery_mut() = world.cluster.discovery().clone();
    let is_binding = |object: &&Object| object.kind().strip_suffix("Binding") == Some(policy.kind());
    let bindings =
        world.policies.iter().filter(is_binding).filter(|one| one.json()["spec"]["policyName"] == policy.name());
    state.extend(bindings.cloned());
    if family(policy) == Some(Family::Admission) && state.kinds().next().is_none() {
        state.insert(implied_binding(policy));
    }
    state.extend(world.policies.iter().filter(|object| object.is(&EXCEPTION) || object.is(&CEL_EXCEPTION)).cloned());
    state.insert(if policy.kind().starts_with("Namespaced") { in_default(policy) } else { policy.clone() });
    state
}

fn compile(object: &Object, family: Family, world: &World) -> Result<(Box<dyn Stage>, Evaluated), Vec<InputError>> {
    let (state, mut on_payload) = (alone(object, world), Trace::default());
    let stage: Box<dyn Stage> = match family {
        Family::Admission if object.is(&kinds::MUTATING_POLICY) => {
            Box::new(MutatingPolicies::compile(&state)?.without_defaults())
        }
        Family::Admission => Box::new(ValidatingPolicies::compile(&state)?),
        Family::Classic | Family::Cel => {
            let kyverno = Kyverno::compile_for_suite(&state, &world.supplied)?;
            if let Some((_, payload)) = &world.payload {
                kyverno.cel().validate_json(payload, &context(world, family), &mut on_payload);
            }
            Box::new(kyverno)
        }
    };
    let rules = stage.policies().iter().flat_map(|policy| &policy.rules).map(|rule| rule.name.clone()).collect();
    Ok((stage, Evaluated { object: object.clone(), family, rules, answers: Vec::new(), on_payload }))
}

fn describe(error: &InputError) -> String {
    let field = error.field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default();
    format!("{}: {}: {field}{}", position(&error.origin, error.field.as_deref()), error.object, error.message)
}

pub fn all(world: &World) -> Result<Vec<Evaluated>> {
    let (mut policies, mut errors) = (Vec::new(), Vec::new());
    for (object, family) in world.policies.iter().filter_map(|object| Some((object, family(object)?))) {
        match compile(object, family, world) {
            Ok(policy) => policies.push(policy),
            Err(found) => errors.extend(found.iter().map(describe)),
        }
    }
    if !errors.is_empty() {
        errors.dedup();
        bail!("{}", errors.join("\n"));
    }
    policies.sort_by_key(|(_, policy)| policy.family);
    for request in &world.requests {
        admit(request.clone(), &mut policies, world);
    }
    Ok(policies.into_iter().map(|(_, policy)| policy).collect())
}

fn admit(mut request: Request, policies: &mut [(Box<dyn Stage>, Evaluated)], world: &World) {
    let mut doubt = None;
    let mut patched = Rc::new(request.object.clone());
    for (stage, policy) in policies.iter_mut() {
        let mut trace = Trace::default();
        stage.mutate(&mut request, &context(world, policy.family), &mut trace);
        let is_doubt = |step: &&Step| step.outcome == Outcome::Unknown && !step.message.starts_with(UNSUPPLIED);
        doubt = doubt.or_else(|| trace.steps.iter().find(is_doubt).map(|step| step.message.clone()));
        if *patched != request.object {
            patched = Rc::new(request.object.clone());
        }
        policy.answers.push(Answer { trace, patched: patched.clone() });
    }
    for (stage, policy) in policies {
        let (context, Some(answer)) = (context(world, policy.family), policy.answers.last_mut()) else { continue };
        // The CLI runs all MutatingPolicies as one, so each has the object that the last of them leaves.
        if policy.family == Family::Cel {
            answer.patched = patched.clone();
        }
        let first = answer.trace.steps.len();
        stage.validate(&request, &context, &mut answer.trace);
        stage.react(&request, &context, &mut answer.trace);
        let Some(reason) = &doubt else { continue };
        for step in answer.trace.steps[first..].iter_mut().filter(|step| step.outcome != Outcome::Skip) {
            (step.outcome, step.message) = (Outcome::Unknown, format!("a mutation before it is unknown: {reason}"));
        }
    }
}
