//! Kyverno's CEL kinds, in `policies.kyverno.io`: validating, mutating and generating policies, and their exceptions.

mod autogen;
mod exception;
mod generate;
mod host;
mod library;
mod mutate;
mod policy;
mod run;
mod spec;
#[cfg(test)]
mod tests;
mod validate;

use std::collections::BTreeMap;
use std::sync::Arc;

use gatehouse_cel_policy::Admission;
use gatehouse_model::{
    ApiResource, Context, Discovery, GroupKind, InputError, Need, Object, PolicyInfo, Request, RuleType, Snapshot,
    Source, Stage, Step, Trace,
};
use serde_json::Value;

use self::exception::Exception;
use self::policy::{Family, Policy};
use crate::{CEL_EXCEPTION, Settings, Supplied};

const GROUP: &str = "policies.kyverno.io";

const KINDS: [(&str, Family); 8] = [
    ("ValidatingPolicy", Family::Validating),
    ("NamespacedValidatingPolicy", Family::Validating),
    ("ImageValidatingPolicy", Family::Images),
    ("NamespacedImageValidatingPolicy", Family::Images),
    ("MutatingPolicy", Family::Mutating),
    ("NamespacedMutatingPolicy", Family::Mutating),
    ("GeneratingPolicy", Family::Generating),
    ("NamespacedGeneratingPolicy", Family::Generating),
];

/// These kinds have no rules. As in Kyverno's reports, a step's rule is `evaluation` for an error and `exception` for
/// an exception, and otherwise absent.
pub struct CelPolicies {
    policies: Vec<Policy>,
    infos: Vec<PolicyInfo>,
    exceptions: Vec<Exception>,
    /// Why some validating policies may be missing.
    unread: Vec<String>,
    /// Why some exceptions may be missing.
    unread_exceptions: Option<String>,
    /// For a `kyverno-test.yaml`, which runs policies as the Kyverno CLI does: the image data that it supplies.
    suite: Option<BTreeMap<String, Value>>,
}

impl CelPolicies {
    /// The kinds of policy that this engine runs.
    pub fn kinds() -> impl Iterator<Item = GroupKind> {
        KINDS.into_iter().map(|(kind, _)| GroupKind::known(GROUP, kind))
    }

    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        Self::kinds().chain([CEL_EXCEPTION]).filter(|kind| discovery.preferred(kind).is_some()).map(Need::all).collect()
    }

    pub fn compile(state: &Snapshot, supplied: Option<&Supplied>) -> Result<Self, Vec<InputError>> {
        let (mut errors, mut unread) = (Vec::new(), Vec::new());
        let mut unread_exceptions = state.installed(&CEL_EXCEPTION, "").err();
        let mut exceptions = Vec::new();
        let mut written = state.seen(&CEL_EXCEPTION, "").peekable();
        let scope = written.peek().map(|_| Settings::read(state).exceptions).unwrap_or_default();
        for object in written {
            match Exception::compile(object, scope.admits(object.namespace())) {
                Ok(exception) => exceptions.push(exception),
                Err(problems) => unread_exceptions = Some(gatehouse_cel_policy::blame(object, problems, &mut errors)),
            }
        }
        let mut policies = Vec::new();
        for (kind, family) in KINDS {
            let kind = GroupKind::known(GROUP, kind);
            unread.extend(state.installed(&kind, "").err().filter(|_| family != Family::Generating));
            let compile = |object| Policy::compile(object, family, &exceptions, state.discovery(), &mut errors);
            policies.extend(state.seen(&kind, "").map(compile));
        }
        let infos = policies.iter().map(|policy| policy.info(state.discovery())).collect();
        let suite = supplied.map(|supplied| supplied.images.clone());
        if errors.is_empty() {
            Ok(Self { policies, infos, exceptions, unread, unread_exceptions, suite })
        } else {
            Err(errors)
        }
    }

    /// Runs every ValidatingPolicy on a document that is no Kubernetes object, as a suite's `jsonPayload` asks.
    pub fn validate_json(&self, payload: &Value, context: &Context<'_>, trace: &mut Trace) {
        let request = Request::create(Arc::new(ApiResource::default()), payload.clone(), Arc::default());
        let admission = Admission::new(&request, context);
        for policy in self.policies.iter().filter(|policy| policy.family == Family::Validating) {
            trace
                .steps
                .extend(policy.variants.first().map(|variant| validate::check(&self.run(policy, variant), &admission)));
        }
    }

    /// Whether the match conditions of a `policies.kyverno.io` PolicyException hold. `Err` says why that is unknown.
    pub fn exception_covers(
        &self,
        exception: &Object,
        request: &Request,
        context: &Context<'_>,
    ) -> Result<bool, String> {
        let compiled = self.exceptions.iter().find(|compiled| compiled.object.id() == exception.id());
        let compiled = compiled.ok_or_else(|| format!("cannot evaluate {}", exception.id()))?;
        let admission = Admission::new(request, context);
        compiled.covers(&host::Host::new(&admission, "", self.suite.as_ref())).map_err(|error| error.to_string())
    }

    fn of_type(&self, wanted: RuleType) -> impl Iterator<Item = &Policy> {
        self.policies.iter().filter(move |policy| policy.family.rule_type() == wanted)
    }
}

impl Stage for CelPolicies {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        for policy in self.of_type(RuleType::Mutate).filter(|policy| !policy.has_targets()) {
            let changed = self.matched(policy, &Admission::new(request, context), trace, mutate::incoming);
            if let Some(object) = changed.flatten() {
                request.object = object;
            }
        }
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        trace.steps.extend(self.unread.iter().map(|reason| Step::unknown(Source::Kyverno, reason)));
        let admission = Admission::new(request, context);
        for policy in self.of_type(RuleType::Validate) {
            self.matched(policy, &admission, trace, |run, admission, trace| {
                trace.steps.push(validate::check(run, admission))
            });
        }
    }

    fn react(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let admission = Admission::new(request, context);
        for policy in self.of_type(RuleType::Mutate).filter(|policy| policy.mutates_existing) {
            self.matched(policy, &admission, trace, mutate::existing);
        }
        for policy in self.of_type(RuleType::Generate) {
            self.matched(policy, &admission, trace, generate::run);
        }
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.infos
    }
}
