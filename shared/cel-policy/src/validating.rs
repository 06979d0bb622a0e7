//! The ValidatingAdmissionPolicy stage.

use std::borrow::Cow;

use gatehouse_cel::{Env, Error, Layered};
use gatehouse_model::{
    Action, Context, Discovery, GroupKind, InputError, Json, Need, PolicyInfo, Request, RuleType, Snapshot, Source,
    Stage, Step, Trace, kinds,
};
use serde_json::Value;

use crate::policy::{Invocation, Logic, Policies, served};
use crate::{Admission, Failure, Keys, Match, Problems, Validations};

pub struct ValidatingPolicies(Policies<Validations>);

impl Logic for Validations {
    const SOURCE: Source = Source::ValidatingAdmissionPolicy;
    const POLICY: GroupKind = kinds::VALIDATING_POLICY;
    const BINDING: GroupKind = kinds::VALIDATING_POLICY_BINDING;
    const RULE_TYPE: RuleType = RuleType::Validate;
    const FOREIGN_KEYS: [&str; 2] = ["mutations", "reinvocationPolicy"];

    fn compile(env: Env, spec: &Value) -> Result<Self, Problems> {
        let compiled = Self::compile(env, spec, "spec", Keys { conditions: "", ..Keys::POLICY })?;
        if spec["validations"].items().is_empty() && spec["auditAnnotations"].items().is_empty() {
            return Err(Problems::one(
                "spec.validations",
                "validations or auditAnnotations must contain at least one item",
            ));
        }
        Ok(compiled)
    }

    fn denial(policy: &str, binding: Option<&str>, message: &str) -> String {
        let binding = binding.map(|name| format!(" with binding '{name}'")).unwrap_or_default();
        format!("ValidatingAdmissionPolicy '{policy}'{binding} denied request: {message}")
    }
}

impl ValidatingPolicies {
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        served(discovery, [Validations::POLICY, Validations::BINDING])
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        Policies::compile(state).map(Self)
    }
}

impl Stage for ValidatingPolicies {
    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let admission = Admission::new(request, context);
        self.0.each(request, context, trace, |invocation, trace| {
            match Match::convert(invocation.version.as_ref(), request, context.state) {
                Ok(Cow::Borrowed(_)) => run(&invocation, &admission, trace),
                Ok(Cow::Owned(converted)) => run(&invocation, &Admission::new(&converted, context), trace),
                Err(reason) => trace.steps.push(invocation.report(Error::Unknown(reason))),
            }
        });
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.0.infos
    }
}

fn run(invocation: &Invocation<'_, Validations>, admission: &Admission<'_>, trace: &mut Trace) {
    if let Some(step) = invocation.stopped(admission) {
        return trace.steps.push(step);
    }
    let (Invocation { policy, binding, logic, params, .. }, before) = (invocation, trace.steps.len());
    let inputs = Layered(admission, &[("params", params)]);
    let scope = logic.scope(&inputs);
    trace.steps.extend(
        logic
            .violations(&scope, admission.request.subject(), Failure::server_wording)
            .map(|found| invocation.report(found)),
    );
    // The server denies for a failed audit annotation, whatever the binding's actions.
    let action = |error: &Error| if let Error::Failed(_) = error { Action::Deny } else { binding.action };
    trace
        .steps
        .extend(logic.annotation_errors(&scope).map(|error| policy.report(binding, action(&error), error.into())));
    if trace.steps.len() == before {
        trace
            .steps
            .push(invocation.step(Step::pass(Validations::SOURCE, "every validation holds").action(binding.action)));
    }
}
