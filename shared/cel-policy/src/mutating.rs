//! The MutatingAdmissionPolicy stage.

use gatehouse_cel::{Env, Error, Layered, Scope, Variables};
use gatehouse_model::step::Skipped;
use gatehouse_model::{
    Action, Context, Discovery, GroupKind, InputError, Json, Mode, Need, Outcome, PolicyInfo, Request, RuleType,
    Snapshot, Source, Stage, Step, Trace, kinds,
};
use gatehouse_schema::Schema;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::{Invocation, Logic, Policies, served};
use crate::{Admission, Match, Mutation, Problems, compile_variables, read};

const UNCHANGED: &str = "its mutations change nothing";

pub struct MutatingPolicies {
    policies: Policies<Mutations>,
    /// Whether each result is decoded and defaulted.
    as_server: bool,
}

struct Mutations {
    variables: Variables,
    mutations: Vec<Mutation>,
    reinvocation: Reinvocation,
}

#[derive(Default, PartialEq, Deserialize)]
enum Reinvocation {
    #[default]
    Never,
    IfNeeded,
}

impl Logic for Mutations {
    const SOURCE: Source = Source::MutatingAdmissionPolicy;
    const POLICY: GroupKind = kinds::MUTATING_POLICY;
    const BINDING: GroupKind = kinds::MUTATING_POLICY_BINDING;
    const RULE_TYPE: RuleType = RuleType::Mutate;
    const FOREIGN_KEYS: [&str; 2] = ["validations", "auditAnnotations"];

    fn compile(env: Env, spec: &Value) -> Result<Self, Problems> {
        let (mut env, mut problems) = (env.patch_types(), Problems::default());
        let variables = compile_variables(&mut env, &spec["variables"], "spec.variables", &mut problems);
        let mutations = Mutation::compile_all(&env, &spec["mutations"], "spec.mutations", &mut problems);
        problems.require(!spec["mutations"].items().is_empty(), "spec.mutations", "must contain at least one item");
        let reinvocation =
            problems.keep(read(&spec["reinvocationPolicy"], "spec.reinvocationPolicy")).unwrap_or_default();
        problems.or(Self { variables, mutations, reinvocation })
    }

    fn denial(policy: &str, binding: Option<&str>, message: &str) -> String {
        match binding {
            Some(binding) => format!("policy '{policy}' with binding '{binding}' denied request: {message}"),
            None => format!("policy {policy:?} denied request: {message}"),
        }
    }
}

impl MutatingPolicies {
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        served(discovery, [Mutations::POLICY, Mutations::BINDING])
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        Policies::compile(state).map(|policies| Self { policies, as_server: true })
    }

    /// As `kyverno test` runs them: with no defaulting after a mutation, and with selected parameters as one list.
    pub fn without_defaults(self) -> Self {
        Self { as_server: false, ..self }
    }

    /// The server's second round, after the mutating webhooks: each `IfNeeded` policy that ran in `trace` runs again.
    pub fn reinvoke(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        let context = Context { explain: false, ..*context };
        for invocation in self.invocations(request, &context, &mut Trace::default()) {
            let own = invocation.step(Step::pass(Mutations::SOURCE, ""));
            let ran = |step: &Step| {
                (&step.source, &step.policy, &step.rule) == (&own.source, &own.policy, &own.rule)
                    && (step.outcome == own.outcome || step.message == UNCHANGED)
            };
            if invocation.logic.reinvocation == Reinvocation::IfNeeded && trace.steps.iter().any(ran) {
                let news = self.run(&invocation, request, &context).into_iter().filter(|step| step.skipped.is_none());
                let news: Vec<_> = news.filter(|step| !trace.steps.contains(step)).collect();
                trace.steps.extend(news);
            }
        }
    }

    /// The server matches every policy before it runs any.
    fn invocations<'a>(
        &'a self,
        request: &Request,
        context: &Context<'a>,
        trace: &mut Trace,
    ) -> Vec<Invocation<'a, Mutations>> {
        let mut invocations = Vec::new();
        if !request.object.is_null() && context.mode == Mode::Admission {
            self.policies.each(request, context, trace, |invocation, _| invocations.push(invocation));
        }
        if !self.as_server {
            return invocations
                .chunk_by(|a, b| std::ptr::eq(a.binding, b.binding))
                .map(Invocation::with_all_params)
                .collect();
        }
        invocations
    }

    fn run(&self, invocation: &Invocation<'_, Mutations>, request: &mut Request, context: &Context<'_>) -> Vec<Step> {
        let mut seen = match Match::convert(invocation.version.as_ref(), request, context.state) {
            Ok(converted) => converted,
            Err(reason) => return vec![invocation.report(Error::Unknown(reason))],
        };
        if let Some(step) = invocation.stopped(&Admission::new(&seen, context)) {
            return vec![step];
        }
        let mut steps = Vec::new();
        for mutation in &invocation.logic.mutations {
            let admission = Admission::new(&seen, context);
            let inputs = Layered(&admission, &[("params", &invocation.params)]);
            let scope = Scope::with_variables(&inputs, &invocation.logic.variables);
            let applied = mutation.apply(&scope, &seen, context.state);
            drop(scope);
            match applied {
                Ok(object) if !self.as_server => seen.to_mut().object = object,
                Ok(mut object) => {
                    if let Some(message) = undecodable(&seen, &object) {
                        return vec![
                            invocation.step(Step::new(Mutations::SOURCE, Outcome::Error, message).action(Action::Deny)),
                        ];
                    }
                    Schema::of(context.state, &seen.resource).apply_defaults(&mut object);
                    seen.to_mut().object = object;
                }
                Err(error) => steps.push(invocation.report(error)),
            }
        }
        let mut object = seen.into_owned().object;
        *object.at_mut(&["apiVersion"]) = request.object["apiVersion"].clone();
        if object != request.object {
            request.object = object;
            steps.push(invocation.step(Step::pass(Mutations::SOURCE, "changed the object")));
        } else if steps.is_empty() {
            steps.push(invocation.step(Step::skip(Mutations::SOURCE, Skipped::Condition, UNCHANGED)));
        }
        steps
    }
}

/// The server refuses a patched built-in object that does not fit its type, whatever the failurePolicy.
fn undecodable(before: &Request, after: &Value) -> Option<String> {
    let schema = Schema::built_in(&before.resource)?;
    let error = schema.decode(after).into_iter().find(|error| !schema.decode(&before.object).contains(error))?;
    Some(format!("Internal error occurred: {}", error.message))
}

impl Stage for MutatingPolicies {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        let (invocations, before) = (self.invocations(request, context, trace), trace.steps.len());
        for invocation in &invocations {
            trace.steps.extend(self.run(invocation, request, context));
        }
        // Any change starts a second round, even a policy's own.
        let changed = trace.steps[before..].iter().any(|step| step.outcome == Outcome::Pass);
        if changed && self.as_server && invocations.iter().any(|it| it.logic.reinvocation == Reinvocation::IfNeeded) {
            trace.steps.push(Step::pass(Mutations::SOURCE, "policies with reinvocationPolicy IfNeeded run again"));
        }
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.policies.infos
    }
}
