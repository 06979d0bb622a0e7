//! Takes a request through the gates.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use gatehouse_model::{
    Context, Discovery, InputError, Mode, Need, Object, Operation, Outcome, PolicyInfo, Provenance, Request, Snapshot,
    Source, Trace, UserInfo, Verdict,
};
use gatehouse_schema::Schema;
use serde_json::Value;

use crate::access::{Index, Rights};
use crate::order::{FirstRound, Gate, ORDER, Place};
use crate::types::{self, Schemas};
use crate::{Admission, Options, masking, request};

/// Compiled once, then used from many threads. `state` may have grown since, but its policies must be the same.
#[derive(Clone)]
pub struct Chain {
    pub(crate) options: Options,
    pub(crate) user: Arc<UserInfo>,
    /// For each place in [`ORDER`] that holds an engine.
    engines: Vec<Option<Arc<dyn Gate>>>,
    rbac: Arc<Index>,
    schemas: Arc<Schemas>,
    env_readers: Arc<OnceLock<masking::Readers>>,
}

/// The gates that a request is spared.
#[derive(Clone, Copy)]
pub(crate) struct Skip {
    authorization: bool,
    quota: bool,
}

impl Skip {
    /// A controller has the rights that it needs.
    pub const AUTHORIZATION: Self = Self { authorization: true, quota: false };
    /// Its object takes the place of one that is counted already.
    pub const QUOTA: Self = Self { authorization: true, quota: true };
}

impl Chain {
    /// The policies and webhooks to load before compiling. What a request needs beyond them is noted in the snapshot.
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        let mut needs: Vec<Need> =
            ORDER.iter().filter_map(Place::engine).flat_map(|it| (it.needs)(discovery)).collect();
        needs.sort();
        needs.dedup();
        needs
    }

    pub fn compile(state: &Snapshot, options: &Options) -> Result<Self, Vec<InputError>> {
        let mut chain = Self {
            options: options.clone(),
            user: Arc::new(options.user.clone().unwrap_or_else(UserInfo::admin)),
            engines: vec![None; ORDER.len()],
            rbac: Arc::default(),
            schemas: Arc::default(),
            env_readers: Arc::default(),
        };
        chain.compile_places(state, |_| true).map(|()| chain)
    }

    /// Compiles the engines at the chosen places of [`ORDER`].
    pub(crate) fn compile_places(
        &mut self,
        state: &Snapshot,
        chosen: impl Fn(usize) -> bool,
    ) -> Result<(), Vec<InputError>> {
        let mut errors = Vec::new();
        self.env_readers = Arc::default();
        for (index, place) in ORDER.iter().enumerate().filter(|(index, _)| chosen(*index)) {
            match place.engine().map(|engine| (engine.compile)(state, &self.options)).transpose() {
                Ok(compiled) => self.engines[index] = compiled,
                Err(found) => errors.extend(found),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// For after a request has changed a role or a binding.
    pub(crate) fn note_rbac(&mut self, change: &Request) {
        self.rbac = Arc::new(self.rbac.after(change));
    }

    fn gates(&self) -> impl Iterator<Item = (&'static Place, &dyn Gate)> {
        ORDER.iter().zip(&self.engines).filter_map(|(place, engine)| match place {
            Place::Plugin(plugin) => Some((place, plugin as &dyn Gate)),
            Place::Engine(_) => Some((place, engine.as_deref()?)),
        })
    }

    pub fn policies(&self) -> impl Iterator<Item = &PolicyInfo> {
        self.gates().flat_map(|(_, gate)| gate.policies())
    }

    /// A request by the chain's user to create an object, in the options' namespace if it names none.
    pub fn request(&self, object: Value, state: &Snapshot) -> Request {
        request::create(object, self.user.clone(), &self.options.namespace, state)
    }

    pub(crate) fn schema(&self, request: &Request, state: &Snapshot) -> Schema {
        self.schemas.of(&request.resource, state, &mut Trace::default())
    }

    /// Judges a stored object as a background scan does: by the policy engines alone, with no defaults or mutation.
    pub fn audit(&self, object: &Object, state: &Snapshot) -> Trace {
        let request = request::create(object.to_value(), Arc::default(), &self.options.namespace, state);
        let authorizer = &Rights { index: &self.rbac, state };
        let context = Context { state, authorizer, mode: Mode::Background, explain: self.options.explain };
        let mut trace = Trace::default();
        for (_, gate) in self.gates().filter(|(place, _)| place.engine().is_some_and(|engine| engine.audits)) {
            gate.validate(&request, &context, &mut trace);
        }
        self.doubt_masked(&request, state, &mut trace);
        trace
    }

    /// Takes one request through every gate, and reports every violation.
    pub fn admit(&self, request: Request, state: &Snapshot) -> Admission {
        self.run(request, state, Skip { authorization: false, quota: false })
    }

    /// The same for an object that exists, sent again by whoever made it: with no authorization and no quota.
    pub fn readmit(&self, request: Request, state: &Snapshot) -> Admission {
        self.run(request, state, Skip::QUOTA)
    }

    pub(crate) fn run(&self, mut request: Request, state: &Snapshot, skip: Skip) -> Admission {
        let rights = Rights { index: &self.rbac, state };
        let context = Context { state, authorizer: &rights, mode: Mode::Admission, explain: self.options.explain };
        let mut trace = Trace::default();
        let schema = self.schemas.of(&request.resource, state, &mut trace);
        // kubectl sends nothing for a kind that is not served.
        if !skip.authorization && Verdict::of(&trace.steps) != Verdict::Denied {
            let step = Some(rights.authorize(&request));
            trace.steps.extend(step.filter(|step| context.explain || step.outcome != Outcome::Pass));
        }
        let has_body =
            matches!(request.operation, Operation::Create | Operation::Update) && request.subresource.is_empty();
        let schema = has_body.then_some(&schema);

        let undecoded = schema.map(|schema| schema.decode(&request.object)).unwrap_or_default();
        let faulty: HashSet<String> = undecoded.iter().map(|error| error.field.clone()).collect();
        let mut defaulted = Value::Null;
        if let Some(schema) = schema {
            trace.steps.extend(undecoded.into_iter().map(|error| types::step(error, schema, state)));
            schema.apply_defaults(&mut request.object);
            defaulted = request.object.clone();
            schema.prepare(&mut defaulted, &request.old_object);
        }
        self.mutate(&mut request, &context, &mut trace, |object| {
            if let Some(schema) = schema {
                // A field that a newer server may know has to stay.
                if faulty.is_empty() {
                    schema.prune(object);
                }
                schema.apply_defaults(object);
            }
        });
        trace.steps.extend((!skip.authorization).then(|| rights.escalation(&request)).flatten());
        if let Some(schema) = schema {
            schema.prepare(&mut request.object, &request.old_object);
            request.name = request.object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
            let errors = schema.validate(&request.object, &request.old_object);
            // What lies in a value that did not decode has been reported with it.
            let is_new = |field: &str| {
                let mut ends = field.match_indices(['.', '[']).map(|(end, _)| end).chain([field.len()]);
                !ends.any(|end| faulty.contains(&field[..end]))
            };
            trace.steps.extend(
                errors.into_iter().filter(|error| is_new(&error.field)).map(|it| types::step(it, schema, state)),
            );
        }
        self.options.observed.apply(&mut request.object);
        for (place, gate) in self.gates() {
            if !(skip.quota && matches!(place, Place::Plugin(plugin) if plugin.source == Source::ResourceQuota)) {
                gate.validate(&request, &context, &mut trace);
            }
        }
        if Verdict::of(&trace.steps) != Verdict::Denied {
            self.gates().for_each(|(_, gate)| gate.react(&request, &context, &mut trace));
        }
        self.doubt_masked(&request, state, &mut trace);
        let mut seen = HashSet::new();
        trace.assumptions.retain(|assumption| seen.insert(assumption.clone()));
        Admission { request, defaulted, trace }
    }

    /// Both rounds of mutation. `reread` does what the server does with the object that a policy or a webhook returns.
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace, reread: impl Fn(&mut Value)) {
        // The object as the engines found it and as each changed it, and each gate's steps and the version that it left.
        let (mut versions, mut rounds) = (Vec::new(), Vec::new());
        for (place, gate) in self.gates() {
            let (first_step, is_engine) = (trace.steps.len(), place.engine().is_some_and(|engine| engine.mutates));
            if is_engine && versions.is_empty() {
                versions.push(request.object.clone());
            }
            gate.mutate(request, context, trace);
            if is_engine && versions.last() != Some(&request.object) {
                reread(&mut request.object);
                versions.push(request.object.clone());
            }
            rounds.push((first_step..trace.steps.len(), versions.len().saturating_sub(1)));
        }
        let again = versions.len() > 1;
        for ((_, gate), (steps, version)) in self.gates().zip(rounds).filter(|_| again) {
            let first = FirstRound { steps: &trace.steps[steps], changed_since: versions[version] != request.object };
            let mut second = Trace::default();
            gate.reinvoke(&first, request, &Context { explain: false, ..*context }, &mut second);
            if second.steps.iter().any(|step| step.outcome == Outcome::Pass) {
                reread(&mut request.object);
            }
            second.steps.retain(|step| step.skipped.is_none() && !first.steps.contains(step));
            trace.steps.extend(second.steps);
            trace.assumptions.extend(second.assumptions);
        }
    }

    fn doubt_masked(&self, request: &Request, state: &Snapshot, trace: &mut Trace) {
        if state.provenance() == Provenance::Saved && masking::has_masked_env(request.subject()) {
            self.env_readers.get_or_init(|| masking::Readers::among(self.policies())).doubt(&mut trace.steps);
        }
    }
}
