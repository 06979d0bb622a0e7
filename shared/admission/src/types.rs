//! Finds a request's type, and turns what is wrong with the object into steps.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use gatehouse_model::{ApiResource, Lookup, Object, Provenance, Snapshot, Source, Step, Trace, suggest};
use gatehouse_schema::{Fault, FieldError, Schema};

/// The schemas of the CRDs met so far, by name and version, each with the CRD that it was read from.
#[derive(Default)]
pub struct Schemas(Mutex<HashMap<(String, String), (Object, Schema)>>);

impl Schemas {
    /// Where there is no type, the trace says what follows from that.
    pub fn of(&self, resource: &ApiResource, state: &Snapshot, trace: &mut Trace) -> Schema {
        let what = || format!("{} ({})", resource.kind, resource.api_version());
        if state.discovery().find(&resource.api_version(), &resource.kind).is_none() {
            match not_served(resource, state) {
                Some(step) => trace.steps.push(step),
                None => trace.assumptions.push(format!("the cluster serves {}, and the object fits its CRD", what())),
            }
            return Schema::untyped();
        }
        if let Some(schema) = Schema::built_in(resource) {
            if !Schema::has_rules(&resource.kind) {
                trace
                    .assumptions
                    .push(format!("the object meets the rules for {}, of which only the type is checked", what()));
            }
            return schema;
        }
        match Schema::definition(state, resource) {
            Lookup::Found(crd) => return self.custom(crd, &resource.version),
            Lookup::Unknown(reason) if state.provenance() != Provenance::Files => {
                trace.steps.push(Step::unknown(Source::Validation, reason));
            }
            _ => trace.assumptions.push(format!("the object fits the type {}, which no CRD describes", what())),
        }
        Schema::untyped()
    }

    fn custom(&self, crd: &Object, version: &str) -> Schema {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || (crd.clone(), Schema::custom(crd, version));
        let entry = known.entry((crd.name().into(), version.into())).or_insert_with(read);
        if !std::ptr::eq(entry.0.raw(), crd.raw()) {
            *entry = read();
        }
        entry.1.clone()
    }
}

/// Plain files seldom hold CRDs, so from them only a kind that cannot be custom is refused.
fn not_served(resource: &ApiResource, state: &Snapshot) -> Option<Step> {
    let (discovery, ApiResource { group, kind, .. }) = (state.discovery(), resource);
    if discovery.broken_groups.contains(group) {
        return Some(Step::unknown(Source::Validation, format!("the API group {group} is not answering")));
    }
    let siblings = || discovery.resources().iter().filter(|other| other.group == *group);
    let other_version = discovery.preferred(&resource.group_kind());
    let is_custom = group.contains('.') && siblings().all(|other| Schema::built_in(other).is_none());
    if state.provenance() == Provenance::Files && is_custom && other_version.is_none() {
        return None;
    }
    let step =
        Step::deny(Source::Validation, format!("no matches for kind {kind:?} in version {:?}", resource.api_version()));
    let meant = suggest::nearest(kind, siblings().map(|other| other.kind.as_str()));
    Some(match (other_version.or(discovery.named(kind).first().filter(|_| !is_custom)), meant) {
        (Some(served), _) => step.field("apiVersion").fix(format!("use apiVersion {}", served.api_version())),
        (None, Some(meant)) => step.field("kind").fix(format!("write kind {meant}")),
        (None, None) => {
            step.field("kind").fix("install its CustomResourceDefinition first, or put that earlier in the files")
        }
    })
}

/// A field or a value that our table lacks may be one that a newer server knows.
pub fn step(error: FieldError, schema: &Schema, state: &Snapshot) -> Step {
    let newer = state.server_version.as_deref().filter(|version| schema.is_older_than(version));
    let step = match (error.fault, newer) {
        (Fault::Undecided, _) => Step::unknown(Source::Validation, error.message),
        (Fault::Unlisted, Some(version)) => {
            Step::unknown(Source::Validation, format!("{}, unless Kubernetes {version} added it", error.message))
        }
        _ => Step::deny(Source::Validation, error.message),
    };
    Step { field: Some(error.field).filter(|field| !field.is_empty()), fix: error.fix, ..step }
}
