//! What both kinds of admission policy share: loading, and finding what applies to a request.

use std::borrow::Cow;
use std::sync::Arc;

use gatehouse_cel::{Env, Error, Inputs, Layered, Scope, Type};
use gatehouse_model::step::Skipped;
use gatehouse_model::{
    Action, ApiResource, Context, Discovery, GroupKind, InputError, Need, Object, Origin, Outcome, PolicyInfo, Request,
    RuleInfo, RuleType, Snapshot, Source, Step, Trace, kinds,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::binding::Binding;
use crate::{
    FailurePolicy, Match, MatchConditions, MatchResources, Miss, ParamKind, ParamRef, Problems, Violation, read,
};

/// What tells the two kinds apart.
pub trait Logic: Sized {
    const SOURCE: Source;
    const POLICY: GroupKind;
    const BINDING: GroupKind;
    const RULE_TYPE: RuleType;
    /// The keys of `spec` that only the other kind has.
    const FOREIGN_KEYS: [&str; 2];

    fn compile(env: Env, spec: &Value) -> Result<Self, Problems>;

    /// The server's wording of a denial.
    fn denial(policy: &str, binding: Option<&str>, message: &str) -> String;
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct PolicySpec {
    param_kind: Option<ParamKind>,
    match_constraints: MatchResources,
    failure_policy: FailurePolicy,
    match_conditions: Value,
    variables: IgnoredAny,
    validations: IgnoredAny,
    audit_annotations: IgnoredAny,
    mutations: IgnoredAny,
    reinvocation_policy: IgnoredAny,
}

pub struct Policy<L> {
    pub object: Object,
    pub failure_policy: FailurePolicy,
    constraints: MatchResources,
    param_kind: Option<ParamKind>,
    bindings: Vec<Binding>,
    /// `Err` says why we cannot run a policy that the cluster has.
    compiled: Result<(MatchConditions, L), String>,
}

pub struct Policies<L> {
    policies: Vec<Policy<L>>,
    pub infos: Vec<PolicyInfo>,
    /// Why some policies may be missing.
    unread: Vec<String>,
}

/// One policy, through one binding, with one parameter.
pub struct Invocation<'a, L> {
    pub policy: &'a Policy<L>,
    pub binding: &'a Binding,
    pub logic: &'a L,
    pub params: Cow<'a, Value>,
    pub version: Option<Arc<ApiResource>>,
    conditions: &'a MatchConditions,
}

/// Mistakes in a file are the user's to fix. The cluster accepted its own objects, so there the limit is ours.
pub fn blame(object: &Object, problems: Problems, errors: &mut Vec<InputError>) -> String {
    let first = problems.0.first().map(|problem| format!("{}: {}", problem.field, problem.message));
    if matches!(object.origin(), Origin::File { .. }) {
        errors.extend(problems.of(object));
    }
    format!("cannot evaluate {}: {}", object.id(), first.unwrap_or_default())
}

pub(crate) fn served(discovery: &Discovery, kinds: [GroupKind; 2]) -> Vec<Need> {
    kinds.into_iter().filter(|kind| discovery.preferred(kind).is_some()).map(Need::all).collect()
}

impl<L: Logic> Policy<L> {
    fn compile(object: &Object, bindings: Vec<Binding>, errors: &mut Vec<InputError>) -> Self {
        let (written, mut problems) = (&object.json()["spec"], Problems::default());
        let spec = problems.keep(read::<PolicySpec>(written, "spec"));
        let has_rules = spec.as_ref().is_none_or(|spec| !spec.match_constraints.resource_rules.is_empty());
        problems.require(has_rules, "spec.matchConstraints.resourceRules", "is required");
        L::FOREIGN_KEYS
            .iter()
            .for_each(|key| problems.require(written[key].is_null(), &format!("spec.{key}"), "unknown field"));
        let PolicySpec { param_kind, match_constraints: constraints, failure_policy, match_conditions, .. } =
            spec.unwrap_or_default();
        constraints.check("spec.matchConstraints", &mut problems);

        let mut env = crate::env();
        if !written["paramKind"].is_null() {
            env = env.typed_variable("params", Type::Dyn);
        }
        let conditions = problems.keep(MatchConditions::compile(&env, &match_conditions, "spec.matchConditions"));
        let logic = if problems.0.iter().any(|p| p.message.starts_with("unknown field")) {
            None
        } else {
            problems.keep(L::compile(env, written))
        };
        let compiled =
            conditions.zip(logic).filter(|_| problems.0.is_empty()).ok_or_else(|| blame(object, problems, errors));
        Self { object: object.clone(), failure_policy, constraints, param_kind, bindings, compiled }
    }

    fn info(&self, discovery: &Discovery) -> PolicyInfo {
        let kinds = self.constraints.kinds(discovery);
        let rule = |binding: &Binding| RuleInfo {
            name: binding.object.name().to_owned(),
            rule_type: L::RULE_TYPE,
            action: binding.action,
            kinds: kinds.clone(),
            binding: Some(binding.object.id().clone()),
        };
        PolicyInfo {
            source: L::SOURCE,
            name: self.object.name().to_owned(),
            object: self.object.clone(),
            parts: self.bindings.iter().map(|binding| binding.object.clone()).collect(),
            severity: None,
            category: None,
            rules: self.bindings.iter().map(rule).collect(),
        }
    }

    pub fn step(&self, binding: Option<&Binding>, step: Step) -> Step {
        Step { rule: binding.map(|binding| binding.object.name().to_owned()), ..step.policy(self.object.name()) }
    }

    /// A step for what did not pass, where a plain violation would do `action`.
    pub fn report(
        &self,
        binding: &Binding,
        action: Action,
        Violation { outcome, message, field, .. }: Violation,
    ) -> Step {
        let action = if outcome == Outcome::Error { self.failure_policy.on_error(action) } else { action };
        let (policy, name) = (self.object.name(), binding.object.name());
        let message = match action {
            _ if outcome == Outcome::Unknown => message,
            Action::Deny => {
                L::denial(policy, (!message.starts_with("failed to configure policy")).then_some(name), &message)
            }
            Action::Warn => {
                format!("Validation failed for ValidatingAdmissionPolicy '{policy}' with binding '{name}': {message}")
            }
            Action::Audit => message,
        };
        self.step(Some(binding), Step { field, ..Step::new(L::SOURCE, outcome, message).action(action) })
    }

    fn invocations<'a>(
        &'a self,
        request: &Request,
        context: &Context<'a>,
        trace: &mut Trace,
        found: &mut impl FnMut(Invocation<'a, L>, &mut Trace),
    ) {
        let explain = |binding, why: &dyn std::fmt::Display, trace: &mut Trace| {
            if context.explain {
                trace.steps.push(self.step(binding, Step::skip(L::SOURCE, Skipped::Unmatched, why.to_string())));
            }
        };
        let matched = if is_exempt(&request.resource) {
            Match::No(Miss::Exempt)
        } else {
            self.constraints.matches(request, context.state)
        };
        match matched {
            Match::No(miss) => return explain(None, &miss, trace),
            _ if self.bindings.is_empty() => return explain(None, &"it has no binding, so it does nothing", trace),
            _ => {}
        }
        for binding in &self.bindings {
            let prepared = match (&matched, binding.resources.matches(request, context.state), &self.compiled) {
                (_, Match::No(miss), _) => {
                    explain(Some(binding), &format_args!("the binding does not match: {miss}"), trace);
                    continue;
                }
                (Match::Unknown(reason), ..) | (.., Err(reason)) => Err(Error::unknown(reason)),
                (_, Match::Unknown(reason), _) => Err(Error::Unknown(reason)),
                (.., Ok(compiled)) => self.params(binding, request, context.state).map(|params| (compiled, params)),
            };
            match prepared {
                // The server denies for a binding that it cannot configure, whatever the binding's actions.
                Err(error @ Error::Failed(_)) => trace.steps.push(self.report(binding, Action::Deny, error.into())),
                Err(unknown) => trace.steps.push(self.report(binding, binding.action, unknown.into())),
                Ok((_, params)) if params.is_empty() => {
                    let step =
                        Step::skip(L::SOURCE, Skipped::Condition, "no parameters were found, which the binding allows");
                    trace.steps.push(self.step(Some(binding), step));
                }
                Ok(((conditions, logic), params)) => {
                    let version = if let Match::Yes(version) = &matched { version } else { &None };
                    for params in params {
                        found(
                            Invocation { policy: self, binding, logic, params, version: version.clone(), conditions },
                            trace,
                        );
                    }
                }
            }
        }
    }

    fn params<'s>(
        &self,
        binding: &Binding,
        request: &Request,
        state: &'s Snapshot,
    ) -> Result<Vec<Cow<'s, Value>>, Error> {
        let Some((kind, reference)) = self.param_kind.as_ref().zip(binding.param_ref.as_ref()) else {
            return Ok(vec![Cow::Owned(Value::Null)]);
        };
        kind.resource(state).map_err(|error| error.reword(|cause| format!("failed to configure policy: {cause}")))?;
        let namespace = if request.resource.is(&kinds::NAMESPACE) { &request.name } else { &request.namespace };
        let params = kind.collect(reference, namespace, state);
        params.map_err(|error| error.reword(|cause| format!("failed to configure binding: {cause}")))
    }
}

/// Policies cannot lock themselves in, and never see the reviews that store nothing.
fn is_exempt(resource: &ApiResource) -> bool {
    match resource.group.as_str() {
        kinds::ADMISSION_GROUP => resource.kind.contains("AdmissionPolicy"),
        group => matches!(group, "authentication.k8s.io" | "authorization.k8s.io"),
    }
}

impl<L: Logic> Policies<L> {
    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        let (mut errors, mut unread) = (Vec::new(), Vec::new());
        let listed = [L::POLICY, L::BINDING].map(|kind| state.installed(&kind, ""));
        // A policy does nothing without a binding, so one list that is known to be empty is enough.
        if !listed.iter().any(|list| list.as_ref().is_ok_and(Vec::is_empty)) {
            unread.extend(listed.into_iter().find_map(Result::err));
        }
        let mut bindings = std::collections::BTreeMap::<&str, Vec<Binding>>::new();
        for object in state.seen(&L::BINDING, "") {
            match Binding::read(object, L::RULE_TYPE) {
                Ok(binding) => bindings
                    .entry(object.json()["spec"]["policyName"].as_str().unwrap_or_default())
                    .or_default()
                    .push(binding),
                Err(problems) => unread.push(blame(object, problems, &mut errors)),
            }
        }
        let compile =
            |object: &Object| Policy::compile(object, bindings.remove(object.name()).unwrap_or_default(), &mut errors);
        let policies: Vec<Policy<L>> = state.seen(&L::POLICY, "").map(compile).collect();
        let infos = policies.iter().map(|policy| policy.info(state.discovery())).collect();
        if errors.is_empty() { Ok(Self { policies, infos, unread }) } else { Err(errors) }
    }

    /// Calls `found` for each invocation, in the server's order, and records what keeps any other from running.
    pub fn each<'a>(
        &'a self,
        request: &Request,
        context: &Context<'a>,
        trace: &mut Trace,
        mut found: impl FnMut(Invocation<'a, L>, &mut Trace),
    ) {
        trace.steps.extend(self.unread.iter().map(|reason| Step::unknown(L::SOURCE, reason)));
        self.policies.iter().for_each(|policy| policy.invocations(request, context, trace, &mut found));
    }
}

impl<L: Logic> Invocation<'_, L> {
    /// One binding's invocations as the Kyverno CLI joins them: what a selector finds is `params.items`.
    pub fn with_all_params(of_binding: &[Self]) -> Self {
        let first = &of_binding[0];
        let params = match &first.binding.param_ref {
            Some(ParamRef { selector: Some(_), .. }) => {
                Cow::Owned(json!({"items": of_binding.iter().map(|one| &one.params).collect::<Vec<_>>()}))
            }
            _ => first.params.clone(),
        };
        Self { params, version: first.version.clone(), ..*first }
    }

    pub fn step(&self, step: Step) -> Step {
        self.policy.step(Some(self.binding), step)
    }

    pub fn report(&self, violation: impl Into<Violation>) -> Step {
        self.policy.report(self.binding, self.binding.action, violation.into())
    }

    /// The step that ends this invocation, unless its match conditions hold. The server gives them no Namespace.
    pub fn stopped(&self, inputs: &dyn Inputs) -> Option<Step> {
        let inputs = Layered(inputs, &[("params", &self.params), ("namespaceObject", &Value::Null)]);
        match self.conditions.first_false(&Scope::new(&inputs)) {
            Ok(name) => Some(self.step(Step::skip(
                L::SOURCE,
                Skipped::Condition,
                format!("match condition {:?} is false", name?),
            ))),
            Err(error) => Some(self.report(error)),
        }
    }
}
