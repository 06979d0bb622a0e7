//! The stage: both families of policies, behind the install's settings.

use std::sync::Arc;

use gatehouse_model::{
    Context, Discovery, InputError, Json, Mode, Need, Object, Origin, Outcome, PolicyInfo, Request, Snapshot, Source,
    Stage, Step, Trace, kinds,
};

use crate::cel_kinds::CelPolicies;
use crate::classic::Classic;
use crate::context::Scope;
use crate::policy::{Body, Policy};
use crate::{
    CEL_EXCEPTION, CLUSTER_POLICY, EXCEPTION, Exception, Generation, KindPattern, POLICY, Settings, Supplied, autogen,
    outcome, settings,
};

pub struct Kyverno {
    policies: Vec<Policy>,
    cel: Arc<CelPolicies>,
    infos: Vec<PolicyInfo>,
    exceptions: Vec<Exception>,
    generations: Vec<Generation>,
    settings: Settings,
    supplied: Option<Supplied>,
    unread: Vec<Unread>,
    /// Why an exception may be missing.
    unread_exceptions: Option<String>,
}

/// Policies of the cluster that we could not list or compile.
struct Unread {
    step: Step,
    /// Empty where it could be about any kind.
    kinds: Vec<KindPattern>,
}

impl Unread {
    fn policy(object: &Object, reason: String) -> Self {
        let derived = autogen::derive(object.json());
        let rules = object.json()["spec"]["rules"].items().iter().chain(derived.iter().map(|derived| &derived.rule));
        let kinds =
            rules.flat_map(|rule| autogen::descriptions(&rule["match"])).flat_map(|about| about["kinds"].texts());
        let step = Step::unknown(Source::Kyverno, reason).policy(crate::qualified_name(object));
        Self { step, kinds: kinds.map(KindPattern::parse).collect() }
    }

    fn concerns(&self, request: &Request) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|kind| kind.names(&request.resource))
    }
}

/// A mistake in a file is the user's to fix. The cluster accepted its own objects, so there the limit is ours.
fn blame(object: &Object, found: Vec<InputError>, errors: &mut Vec<InputError>) -> String {
    let first = found.first().map(|error| format!("{}: {}", error.field.as_deref().unwrap_or("spec"), error.message));
    if matches!(object.origin(), Origin::File { .. }) {
        errors.extend(found);
    }
    format!("cannot evaluate {}: {}", object.id(), first.unwrap_or_default())
}

impl Kyverno {
    /// What to load before [`Kyverno::compile`].
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        let served = [CLUSTER_POLICY, POLICY, EXCEPTION].into_iter().filter(|kind| discovery.preferred(kind).is_some());
        let mut needs: Vec<Need> = served.map(Need::all).chain(CelPolicies::needs(discovery)).collect();
        if !needs.is_empty() {
            needs.push(Need::new(&kinds::CONFIG_MAP, settings::NAMESPACE, Some(settings::CONFIG)));
            needs.push(Need::new(&kinds::DEPLOYMENT, settings::NAMESPACE, Some(settings::CONTROLLER)));
        }
        needs
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        Self::build(state, None)
    }

    /// For a `kyverno-test.yaml`: rules see what Kyverno's CLI would show them.
    pub fn compile_for_suite(state: &Snapshot, supplied: &Supplied) -> Result<Self, Vec<InputError>> {
        Self::build(state, Some(supplied))
    }

    fn build(state: &Snapshot, supplied: Option<&Supplied>) -> Result<Self, Vec<InputError>> {
        let (mut errors, mut policies, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for kind in [CLUSTER_POLICY, POLICY] {
            let unlisted = state.installed(&kind, "").err();
            unread.extend(unlisted.map(|why| Unread { step: Step::unknown(Source::Kyverno, why), kinds: Vec::new() }));
            for object in state.seen(&kind, "") {
                match Policy::compile(object, state) {
                    Ok(policy) => policies.push(policy),
                    Err(found) => unread.push(Unread::policy(object, blame(object, found, &mut errors))),
                }
            }
        }
        let cel = CelPolicies::compile(state, supplied).map_err(|found| [errors.clone(), found].concat())?;
        let (cel, settings, mut exceptions) = (Arc::new(cel), Settings::read(state), Vec::new());
        let mut unread_exceptions = state.installed(&EXCEPTION, "").err();
        for object in state.seen(&EXCEPTION, "").chain(state.seen(&CEL_EXCEPTION, "")) {
            match Exception::read(object, &settings, &cel) {
                Ok(exception) => exceptions.push(exception),
                Err(error) => unread_exceptions = Some(blame(object, vec![error], &mut errors)),
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut generations = Vec::new();
        for Policy { name, rules, .. } in &mut policies {
            for rule in rules {
                let names = |one: &Exception| one.enabled && one.object.is(&EXCEPTION) && one.names(name, &rule.name);
                rule.exceptions = (0..exceptions.len()).filter(|place| names(&exceptions[*place])).collect();
                if let Body::Generate(generate) = &rule.body {
                    generations.extend(generate.generations.iter().cloned());
                }
            }
        }
        let infos = policies.iter().map(|policy| policy.info(state)).chain(cel.policies().iter().cloned()).collect();
        let unread_exceptions = unread_exceptions.filter(|_| settings.exceptions != crate::ExceptionScope::Disabled);
        let supplied = supplied.cloned();
        Ok(Self { policies, cel, infos, exceptions, generations, settings, supplied, unread, unread_exceptions })
    }

    /// Whether this engine does the work of the webhook with this name.
    pub fn stands_in_for(webhook_name: &str) -> bool {
        let Some((prefix, _)) = webhook_name.split_once(".kyverno.svc") else { return false };
        let family = prefix.split('.').next().unwrap_or_default();
        ["validate", "mutate", "vpol", "nvpol", "mpol", "nmpol", "gpol", "ngpol"].contains(&family)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The exceptions of both API groups, turned off or not.
    pub fn exceptions(&self) -> &[Exception] {
        &self.exceptions
    }

    /// What the generate rules of ClusterPolicies and Policies create.
    pub fn generations(&self) -> &[Generation] {
        &self.generations
    }

    pub fn cel(&self) -> &CelPolicies {
        &self.cel
    }

    fn classic<'a>(&'a self, context: &'a Context<'a>) -> impl Iterator<Item = Classic<'a>> {
        let Self { exceptions, settings, supplied, .. } = self;
        self.policies.iter().map(move |policy| Classic {
            policy,
            exceptions,
            settings,
            supplied: supplied.as_ref(),
            context,
        })
    }
}

/// Leaves the steps with these outcomes undecided.
fn doubt(steps: &mut [Step], outcomes: &[Outcome], unless: &str, reason: &str) {
    for step in steps.iter_mut().filter(|step| outcomes.contains(&step.outcome)) {
        (step.outcome, step.message) = (Outcome::Unknown, format!("{}, unless {unless}: {reason}", step.message));
    }
}

const LEFT_OUT: &str = "Kyverno's configuration leaves the request out";

fn tidy(request: &Request, steps: &mut [Step]) {
    if request.resource.is(&kinds::SECRET) {
        outcome::redact(&[&request.object, &request.old_object], steps);
    }
}

impl Stage for Kyverno {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        let (hidden, first) = (self.settings.hides(request, context), trace.steps.len());
        if context.mode == Mode::Background || matches!(hidden, Ok(Some(_))) {
            return;
        }
        self.classic(context).for_each(|classic| classic.mutate(request, trace));
        self.cel.mutate(request, context, trace);
        if let Err(reason) = hidden {
            doubt(&mut trace.steps[first..], &[Outcome::Pass, Outcome::Error], LEFT_OUT, &reason);
        }
        tidy(request, &mut trace.steps[first..]);
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let (hidden, first) = (self.settings.hides(request, context), trace.steps.len());
        if let Ok(Some(why)) = hidden {
            return trace.steps.extend(context.explain.then(|| outcome::unmatched(why)));
        }
        trace
            .steps
            .extend(self.unread.iter().filter(|unread| unread.concerns(request)).map(|unread| unread.step.clone()));
        if !self.policies.is_empty() {
            let shared = Scope::new(request, *context, &self.settings, self.supplied.as_ref());
            self.classic(context).for_each(|classic| classic.validate(&shared, trace));
        }
        if let Some(reason) = &self.unread_exceptions {
            doubt(&mut trace.steps[first..], &[Outcome::Fail], "an exception covers it", reason);
        }
        self.cel.validate(request, context, trace);
        if let Err(reason) = hidden {
            doubt(&mut trace.steps[first..], &[Outcome::Fail, Outcome::Error], LEFT_OUT, &reason);
        }
        tidy(request, &mut trace.steps[first..]);
    }

    fn react(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let first = trace.steps.len();
        if context.mode == Mode::Background || matches!(self.settings.hides(request, context), Ok(Some(_))) {
            return;
        }
        self.classic(context).for_each(|classic| classic.react(request, trace));
        self.cel.react(request, context, trace);
        tidy(request, &mut trace.steps[first..]);
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.infos
    }
}
