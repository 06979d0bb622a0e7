//! The built-in admission plugins, one a file. [`crate::order`] lists them.

pub mod certificate_subject;
pub mod claim_resize;
pub mod cluster_ips;
pub mod default_ingress_class;
pub mod default_storage_class;
pub mod default_tolerations;
pub mod limit_ranger;
pub mod namespace_lifecycle;
pub mod node_ports;
pub mod priority;
pub mod runtime_class;
pub mod service_account;
pub mod storage_protection;
pub mod taint_nodes;

use std::collections::HashSet;

use gatehouse_model::{Context, GroupKind, Json, Object, Operation, Request, Snapshot, Source, Stage, Step, Trace};
use gatehouse_schema::Schema;
use serde_json::Value;

/// Whether a server checks this only when it really stores the object.
pub fn is_beyond_dry_run(step: &Step) -> bool {
    step.source == Source::Validation && matches!(step.rule.as_deref(), Some(cluster_ips::TAKEN | node_ports::RANGE))
}

/// `Err` says what the plugin needed and could not see.
pub type Checked = Result<(), String>;

pub struct Plugin {
    pub source: Source,
    pub handles: fn(&Request) -> bool,
    pub mutate: Option<fn(&mut Request, &mut Report<'_>) -> Checked>,
    pub validate: Option<fn(&Request, &mut Report<'_>) -> Checked>,
}

/// Where a plugin looks things up and says what it found.
pub struct Report<'a> {
    pub state: &'a Snapshot,
    source: &'a Source,
    trace: &'a mut Trace,
}

impl Report<'_> {
    pub fn deny(&mut self, message: impl Into<String>, field: impl Into<String>, fix: impl Into<String>) {
        self.step(Step::deny(self.source.clone(), message).field(field).fix(fix));
    }

    /// Says what a mutation did.
    pub fn changed(&mut self, message: impl Into<String>) {
        self.step(Step::pass(self.source.clone(), message));
    }

    pub fn step(&mut self, step: Step) {
        self.trace.steps.push(step);
    }

    pub fn assume(&mut self, assumption: String) {
        self.trace.assumptions.push(assumption);
    }
}

impl Plugin {
    fn run(&self, context: &Context<'_>, trace: &mut Trace, last: bool, work: impl FnOnce(&mut Report<'_>) -> Checked) {
        let mut own = Trace::default();
        let unseen = work(&mut Report { state: context.state, source: &self.source, trace: &mut own }).err();
        own.steps.extend(unseen.map(|reason| Step::unknown(self.source.clone(), reason)));
        // Both halves of a plugin may say the same thing.
        let said: HashSet<_> =
            trace.steps.iter().filter(|it| it.source == self.source).map(|it| (&it.message, &it.field)).collect();
        own.steps.retain(|step| !said.contains(&(&step.message, &step.field)));
        trace.steps.extend(own.steps);
        trace.assumptions.extend(own.assumptions);
        if context.explain && last && trace.steps.iter().all(|step| step.source != self.source) {
            trace.steps.push(Step::pass(self.source.clone(), "has no objection"));
        }
    }
}

impl Stage for Plugin {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        if let Some(mutate) = self.mutate.filter(|_| (self.handles)(request)) {
            self.run(context, trace, self.validate.is_none(), |report| mutate(request, report));
        }
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        if let Some(validate) = self.validate.filter(|_| (self.handles)(request)) {
            self.run(context, trace, true, |report| validate(request, report));
        }
    }
}

fn creates(request: &Request, kind: &GroupKind) -> bool {
    request.operation == Operation::Create && writes(request, kind)
}

fn writes(request: &Request, kind: &GroupKind) -> bool {
    request.resource.is(kind) && request.subresource.is_empty() && !request.object.is_null()
}

/// An object of the state with its defaults, which one from a file lacks.
pub fn with_defaults(object: &Object, state: &Snapshot) -> Value {
    let mut value = object.to_value();
    if let Some(resource) = state.discovery().find(object.api_version(), object.kind()) {
        Schema::of(state, resource).apply_defaults(&mut value);
    }
    value
}

/// The class that one of these annotations marks as the default: the newest, and then the first by name.
fn default_class<'a>(state: &'a Snapshot, kind: &GroupKind, marks: &[&str]) -> Result<Option<&'a str>, String> {
    let metadata = |class: &'a Object| &class.json()["metadata"];
    let marked = |class: &&'a Object| marks.iter().any(|mark| metadata(class)["annotations"][mark] == "true");
    // One from a file has no time yet, and will be the newest.
    let age = |class: &&'a Object| std::cmp::Reverse(metadata(class)["creationTimestamp"].as_str().unwrap_or("now"));
    Ok(state.installed(kind, "")?.into_iter().filter(marked).min_by_key(age).map(Object::name))
}

/// Visits the containers that a new Pod can have, with the name of their list.
pub fn each_container(pod: &mut Value, mut visit: impl FnMut(&'static str, &mut Value)) {
    for list in ["containers", "initContainers"] {
        let containers = pod.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut());
        containers.into_iter().flatten().filter(|container| container.is_object()).for_each(|it| visit(list, it));
    }
}

/// Appends to a list that lacks the item, and says whether it did.
fn add_once(list: &mut Value, item: Value) -> bool {
    let lacks = !list.items().contains(&item);
    if lacks {
        list.push(item);
    }
    lacks
}
