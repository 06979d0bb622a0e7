//! MutatingPolicy, for the incoming object and for existing ones.

use gatehouse_cel::Error;
use gatehouse_cel_policy::{Admission, Match, MatchResources};
use gatehouse_model::{Context, Effect, Json, Outcome, Request, Trace};
use serde_json::Value;

use super::policy::Targets;
use super::run::{Run, Stop};

/// The object as the policy leaves it. After an error, none of its mutations count.
pub fn incoming(run: &Run<'_>, admission: &Admission<'_>, trace: &mut Trace) -> Option<Value> {
    if admission.request.object.is_null() {
        return None;
    }
    let (object, step) = match mutated(run, admission) {
        Ok(object) => (Some(object), run.step(Outcome::Pass, "success")),
        Err(stop) => (None, *stop),
    };
    trace.steps.push(step);
    object
}

fn mutated(run: &Run<'_>, admission: &Admission<'_>) -> Result<Value, Stop> {
    run.scope(&run.host(admission)?)?;
    let (logic, mut request) = (run.logic()?, admission.request.clone());
    // Each mutation sees what the one before it made.
    for mutation in &logic.mutations {
        let current = Admission::new(&request, &admission.context);
        let host = super::host::Host::new(&current, run.policy.namespace(), run.engine.suite.as_ref());
        let object = mutation.apply(&logic.block.scope(&host), &request, admission.context.state);
        request.object = object.map_err(|error| run.failed(error))?;
    }
    Ok(request.object)
}

/// What the background controller would do to the policy's targets once this request is admitted.
pub fn existing(run: &Run<'_>, trigger: &Admission<'_>, trace: &mut Trace) {
    let targets = match targets(run, trigger) {
        Ok(targets) => targets,
        // With no targets of its own, the policy has said this about the incoming object.
        Err(stop) if stop.skipped.is_some() && !run.policy.has_targets() => return,
        Err(stop) => return trace.steps.push(stop.action(run.policy.action)),
    };
    for target in &targets {
        match mutated(run, &Admission::new(target, &trigger.context)) {
            Ok(object) if object != target.object => {
                trace.effects.push(Effect::MutatesExisting {
                    policy: run.policy.name.clone(),
                    rule: String::new(),
                    object,
                });
            }
            Err(stop) if stop.skipped.is_none() => trace.steps.push(stop.action(run.policy.action)),
            _ => {}
        }
    }
    if run.policy.has_targets() {
        trace.steps.push(run.step(Outcome::Pass, "success"));
    }
}

fn targets(run: &Run<'_>, trigger: &Admission<'_>) -> Result<Vec<Request>, Stop> {
    let host = run.host(trigger)?;
    let scope = run.scope(&host)?;
    let (Admission { request, context, .. }, own) = (trigger, run.policy.variants[0].constraints.as_ref());
    let found = match (&run.logic()?.targets, own) {
        (Some(Targets::Expression(program)), _) => {
            program.eval(&scope).and_then(|found| found.to_json()).map(|found| {
                let objects =
                    if found["items"].is_array() { found["items"].items() } else { std::slice::from_ref(&found) };
                objects.iter().filter_map(|object| as_request(object.clone(), request, context)).collect()
            })
        }
        (Some(Targets::Matching(constraints)), _) | (None, Some(constraints)) => {
            matching(constraints, run.policy.namespace(), request, context).map_err(Error::Unknown)
        }
        (None, None) => Ok(Vec::new()),
    };
    found.map_err(|error| run.failed(error))
}

fn as_request(object: Value, trigger: &Request, context: &Context<'_>) -> Option<Request> {
    let resource = context.state.discovery().find(object["apiVersion"].text(), object["kind"].text())?;
    Some(Request::create(resource.clone(), object, trigger.user.clone()))
}

fn matching(
    constraints: &MatchResources,
    namespace: &str,
    trigger: &Request,
    context: &Context<'_>,
) -> Result<Vec<Request>, String> {
    // A target is no request, so operations say nothing about it.
    let mut constraints = constraints.clone();
    let rules = constraints.resource_rules.iter_mut().chain(&mut constraints.exclude_resource_rules);
    rules.for_each(|rule| rule.operations = vec!["*".into()]);
    let mut targets = Vec::new();
    for kind in constraints.kinds(context.state.discovery()) {
        let objects = context.state.list(&kind, namespace)?;
        for target in objects.into_iter().filter_map(|object| as_request(object.to_value(), trigger, context)) {
            match constraints.matches(&target, context.state) {
                Match::Yes(_) => targets.push(target),
                Match::No(_) => {}
                Match::Unknown(reason) => return Err(reason),
            }
        }
    }
    Ok(targets)
}
