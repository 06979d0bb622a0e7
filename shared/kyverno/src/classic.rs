//! Runs ClusterPolicies and Policies.

use std::borrow::Cow;

use gatehouse_cel_policy::{Admission, Error};
use gatehouse_model::step::Skipped;
use gatehouse_model::{Action, Context, Effect, GroupKind, Mode, Operation, Outcome, Request, Source, Step, Trace};
use serde_json::Value;

use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::generate::Generate;
use crate::guard::Entered;
use crate::matching::Place;
use crate::mutate::{self, Mutate};
use crate::outcome::{excepted, pass, skip, unmatched};
use crate::policy::{Body, Policy, Rule};
use crate::val::Val;
use crate::validate::Validate;
use crate::{Exception, Settings, Supplied};

/// One policy, for one request.
#[derive(Clone, Copy)]
pub struct Classic<'a> {
    pub policy: &'a Policy,
    pub exceptions: &'a [Exception],
    pub settings: &'a Settings,
    pub supplied: Option<&'a Supplied>,
    pub context: &'a Context<'a>,
}

/// How far a request gets into a rule.
enum Reached<'a> {
    /// The rule applies, unless these exceptions say otherwise.
    Body(Scope<'a>, Vec<&'a Exception>),
    Stopped(Option<Box<Step>>),
}

impl<'a> Classic<'a> {
    /// `shared` holds what other policies have already worked out from the request.
    pub fn validate(self, shared: &Scope<'a>, trace: &mut Trace) {
        match self.as_supplied(shared.request()) {
            Cow::Borrowed(_) => self.validate_in(shared, trace),
            Cow::Owned(request) => {
                let shorter: Classic<'_> = self;
                shorter.validate_in(&shorter.scope(&request), trace);
            }
        }
    }

    fn validate_in(self, scope: &Scope<'a>, trace: &mut Trace) {
        let request = scope.request();
        for rule in self.rules_for(request) {
            let Body::Validate(validate) = &rule.body else { continue };
            let Some(mut step) = self.check(rule, validate, scope) else { continue };
            let action = validate.enforcement.action_in(&request.namespace, self.context);
            let updating = request.operation == Operation::Update && validate.allows_existing;
            if step.outcome == Outcome::Fail && updating && action != Ok(Action::Audit) {
                step = self.unless_preexisting(step, rule, validate, request);
            }
            let applied = matches!(step.outcome, Outcome::Pass | Outcome::Fail);
            // What fails a background scan is reported whatever the action is.
            let (step, action) = match action {
                Err(reason)
                    if self.context.mode == Mode::Admission
                        && matches!(step.outcome, Outcome::Fail | Outcome::Error) =>
                {
                    let message = format!("{} Whether the rule is enforced here is unknown: {reason}", step.message);
                    (Step { outcome: Outcome::Unknown, message, ..step }, Action::Deny)
                }
                action => (step, self.policy.effect_of(action.unwrap_or(Action::Deny))),
            };
            self.record(step, rule, action, trace);
            if applied && self.policy.first_only {
                break;
            }
        }
    }

    fn check(self, rule: &'a Rule, validate: &'a Validate, scope: &Scope<'a>) -> Option<Step> {
        let result = self.reach(rule, scope).and_then(|reached| match reached {
            Reached::Stopped(step) => Ok(step.map(|step| *step)),
            Reached::Body(scope, exceptions) => {
                let nothing = || self.context.explain.then(|| unmatched("the rule finds nothing to check"));
                Ok(validate.run(&rule.name, &scope, &exceptions)?.or_else(nothing))
            }
        });
        scope.conclude(result)
    }

    /// An update is let through if the object would have failed the rule as it was.
    fn unless_preexisting(self, failure: Step, rule: &'a Rule, validate: &'a Validate, request: &Request) -> Step {
        let (operation, object, old_object) = (Operation::Create, request.old_object.clone(), Value::Null);
        let user =
            gatehouse_model::UserInfo { username: "kyverno:kyverno-invalid-controller".into(), ..Default::default() };
        let before = Request { operation, object, old_object, user: user.into(), ..request.clone() };
        let shorter: Classic<'_> = self;
        match shorter.check(rule, validate, &shorter.scope(&before)) {
            Some(step) if step.outcome == Outcome::Unknown => step,
            Some(step) if step.outcome == Outcome::Fail => {
                skip("skipping the rule evaluation as pre-existing violations are allowed")
            }
            _ => failure,
        }
    }

    pub fn mutate(self, request: &mut Request, trace: &mut Trace) {
        let is_mutation = |rule: &Rule| matches!(&rule.body, Body::Mutate(mutate) if mutate.targets.is_empty());
        if !self.policy.rules.iter().any(is_mutation) {
            return;
        }
        if let Cow::Owned(mut own) = self.as_supplied(request) {
            self.mutate_in(&mut own, trace);
            if !own.object.is_null() {
                request.object = own.object;
            }
        } else {
            self.mutate_in(request, trace);
        }
    }

    fn mutate_in(self, request: &mut Request, trace: &mut Trace) {
        for rule in self.rules_for(request) {
            let Body::Mutate(mutate) = &rule.body else { continue };
            if !mutate.targets.is_empty() || request.object.is_null() {
                continue;
            }
            let (shorter, mut patched): (Classic<'_>, _) = (self, None);
            let step = shorter.unless_excepted(rule, &shorter.scope(request), |scope| {
                patched = mutate.apply(&request.object, scope)?;
                Ok(patched.as_ref().map_or_else(|| skip("no patches applied"), |object| pass(mutate::changed(object))))
            });
            step.into_iter().for_each(|step| self.record(step, rule, Action::Deny, trace));
            if let Some(patched) = patched {
                request.object = patched;
                if self.policy.first_only {
                    break;
                }
            }
        }
    }

    /// What the background controller does, which never blocks the request.
    pub fn react(self, request: &Request, trace: &mut Trace) {
        let is_reaction = |rule: &&Rule| match &rule.body {
            Body::Mutate(mutate) => !mutate.targets.is_empty(),
            body => matches!(body, Body::Generate(_)),
        };
        if !self.policy.rules.iter().any(|rule| is_reaction(&rule)) {
            return;
        }
        let (request, shorter): (_, Classic<'_>) = (self.as_supplied(request), self);
        for rule in shorter.rules_for(&request).iter().filter(is_reaction) {
            let mut operations = rule.matches.filters.iter().flat_map(|filter| &filter.operations);
            // A generate rule runs for a deletion only if it asks to.
            let deleting =
                request.operation == Operation::Delete && !operations.any(|asked| *asked == Operation::Delete);
            let step = shorter.unless_excepted(rule, &shorter.scope(&request), |scope| match &rule.body {
                Body::Generate(generate) if !deleting || scope.in_suite() => {
                    shorter.generate(rule, generate, scope, trace)
                }
                Body::Mutate(mutate) => shorter.mutate_targets(rule, mutate, scope, trace),
                _ => Ok(skip("a deletion generates nothing")),
            });
            let applied = step.as_ref().is_some_and(|step| step.outcome == Outcome::Pass);
            step.into_iter().for_each(|step| self.record(step, rule, Action::Audit, trace));
            if applied && self.policy.first_only {
                break;
            }
        }
    }

    fn generate(self, rule: &Rule, generate: &'a Generate, scope: &Scope<'a>, trace: &mut Trace) -> Eval<Step> {
        let (mut names, synchronize) = (Vec::new(), generate.synchronize);
        for object in generate.objects(&self.policy.object, &rule.name, scope)? {
            let id = gatehouse_model::ObjectRef::of(&object);
            let exists =
                self.context.state.held(&GroupKind::of(&id.api_version, &id.kind), &id.namespace, &id.name).is_some();
            if synchronize || !exists || scope.in_suite() {
                names.push(id.to_string());
                let (policy, rule) = (self.policy.name.clone(), rule.name.clone());
                trace.effects.push(Effect::Generates { policy, rule, object, synchronize });
            }
        }
        Ok(if names.is_empty() {
            skip("there is nothing new to generate")
        } else {
            pass(format!("generates {}", names.join(", ")))
        })
    }

    fn mutate_targets(self, rule: &Rule, mutate: &'a Mutate, scope: &Scope<'a>, trace: &mut Trace) -> Eval<Step> {
        let mut changes = Vec::new();
        for target in &mutate.targets {
            for found in target.objects(scope)? {
                scope.budget().reset();
                let object = scope.open(found)?;
                if let Entered::Yes(scope) = target.guard.enter(&scope.bind("target", Val::from(object)))?
                    && let Some(object) = mutate.apply(object, &scope)?
                {
                    changes.push(mutate::changed(&object));
                    let (policy, rule) = (self.policy.name.clone(), rule.name.clone());
                    trace.effects.push(Effect::MutatesExisting { policy, rule, object });
                }
            }
        }
        Ok(if changes.is_empty() { skip("no patches applied") } else { pass(changes.join(", ")) })
    }

    fn as_supplied<'r>(self, request: &'r Request) -> Cow<'r, Request> {
        self.supplied.map_or(Cow::Borrowed(request), |supplied| supplied.request(self.policy.object.name(), request))
    }

    fn scope(self, request: &'a Request) -> Scope<'a> {
        Scope::new(request, *self.context, self.settings, self.supplied)
    }

    /// None of them, if the policy does not see this request.
    fn rules_for(self, request: &Request) -> &'a [Rule] {
        let Policy { namespace, admission, background, rules, .. } = self.policy;
        let runs =
            if self.context.mode == Mode::Background { *background } else { *admission || self.supplied.is_some() };
        if runs && (namespace.is_empty() || *namespace == request.namespace) { rules } else { &[] }
    }

    fn unless_excepted(
        self,
        rule: &'a Rule,
        scope: &Scope<'a>,
        body: impl FnOnce(&Scope<'a>) -> Eval<Step>,
    ) -> Option<Step> {
        let result = self.reach(rule, scope).and_then(|reached| match reached {
            Reached::Stopped(step) => Ok(step.map(|step| *step)),
            Reached::Body(scope, exceptions) if exceptions.is_empty() => body(&scope).map(Some),
            Reached::Body(_, exceptions) => Ok(Some(excepted(&Exception::names_of(&exceptions)))),
        });
        scope.conclude(result)
    }

    fn reach(self, rule: &'a Rule, scope: &Scope<'a>) -> Eval<Reached<'a>> {
        if let Some(why) = self.passes_over(rule, scope.request()).map_err(Fault::Unknown)? {
            return Ok(Reached::Stopped(self.explanation(rule, scope.request(), why).map(Box::new)));
        }
        let mut scope = scope.clone();
        scope.budget().reset();
        scope.policy_namespace = &self.policy.namespace;
        if let Some(supplied) = self.supplied {
            scope = supplied.scope(self.policy.object.name(), &rule.name, scope);
        }
        let scope = match rule.guard.enter(&scope)? {
            Entered::Yes(scope) => scope,
            Entered::No(step) => return Ok(Reached::Stopped(Some(step))),
        };
        let mut covering = Vec::new();
        for exception in rule.exceptions.iter().map(|place| &self.exceptions[*place]) {
            let doubt = |reason| Fault::Unknown(format!("the exception {} may apply: {reason}", exception.name));
            covering.extend(exception.covers_in(&scope).map_err(doubt)?.then_some(exception));
        }
        Ok(Reached::Body(scope, covering))
    }

    /// Why the rule is not about this request, if it is not. `Err` says why that is unknown.
    fn passes_over(self, rule: &Rule, request: &Request) -> Result<Option<Skipped>, String> {
        let kind = request.resource.kind.as_str();
        if !rule.derived_for.is_empty() && !rule.derived_for.contains(&kind) {
            return Ok(Some(Skipped::Unmatched));
        }
        let matches = rule.matches.matches(request, self.context, Place::Match);
        if matches == Ok(false) {
            return Ok(Some(Skipped::Unmatched));
        }
        let excluded = rule.exclude.matches(request, self.context, Place::Exclude);
        if excluded == Ok(true) {
            return Ok(Some(Skipped::Excluded));
        }
        if !self.policy.match_conditions.is_empty() {
            let admission = Admission::new(request, self.context);
            match self.policy.match_conditions.first_false(&gatehouse_cel::Scope::new(&admission)) {
                Ok(None) => {}
                Err(Error::Unknown(reason)) => return Err(reason),
                _ => return Ok(Some(Skipped::Unmatched)),
            }
        }
        matches.and(excluded).map(|_| None)
    }

    /// Of a rule and those derived from it, only the one for the request's kind explains itself.
    fn explanation(self, rule: &Rule, request: &Request, why: Skipped) -> Option<Step> {
        let kind = request.resource.kind.as_str();
        let speaks =
            || !rule.delegates.contains(&kind) && (rule.derived_for.is_empty() || rule.derived_for.contains(&kind));
        if !self.context.explain || !(why == Skipped::Excluded || speaks()) {
            return None;
        }
        let message = match why {
            Skipped::Excluded => "the rule's exclude block takes it out".into(),
            _ => rule.matches.why_not(request),
        };
        Some(Step::skip(Source::Kyverno, why, message))
    }

    fn record(self, mut step: Step, rule: &Rule, action: Action, trace: &mut Trace) {
        let erred = step.outcome == Outcome::Error;
        step.action = Some(if erred { self.policy.failure_policy.on_error(action) } else { action });
        step.policy = Some(self.policy.name.clone());
        step.rule = Some(rule.name.clone());
        trace.steps.push(step);
    }
}
