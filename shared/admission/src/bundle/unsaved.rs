//! An update may turn on what a snapshot does not save: the last applied configuration, env values and Secrets' data.
//!
//! So it is also judged under the other reading of the first two, and is undecided where the verdicts differ.

use gatehouse_model::object::MASKED;
use gatehouse_model::{Object, Operation, Outcome, Provenance, Snapshot, Source, Step, kinds};
use serde_json::{Value, json};

use super::Cluster;
use crate::{Admission, Intent, Simulated};

pub struct Reading {
    /// Completes "the snapshot does not say whether …".
    open: &'static str,
    answer: Simulated,
}

pub fn other_readings(cluster: &mut Cluster, object: &Object) -> Vec<Reading> {
    if cluster.state.provenance() != Provenance::Saved || cluster.chain.options.intent != Intent::Apply {
        return Vec::new();
    }
    let request = cluster.chain.request(object.to_value(), &cluster.state);
    let stored = cluster.state.held(&request.resource.group_kind(), &request.namespace, &request.name);
    let Some(stored) = stored.filter(|stored| !stored.json()["metadata"]["uid"].is_null()).cloned() else {
        return Vec::new();
    };
    let answer = cluster.judge(object, |_| Some(as_applied(stored.to_value())), false).0;
    let mut readings = vec![Reading { open: "applying removes the stored fields that the manifest lacks", answer }];
    if stored.is_masked() {
        let mut unmasked = stored.to_value();
        unmask(&mut unmasked, &request.object);
        cluster.state.insert(Object::from_value(&unmasked, stored.origin().clone()));
        let answer = cluster.judge(object, |_| None, false).0;
        cluster.state.insert(stored);
        readings.push(Reading { open: "the values that it masks change", answer });
    }
    readings
}

/// A snapshot holds only a Secret's metadata and type, so it does not say whether the Secret is immutable.
pub fn doubt_secret(Admission { request, trace, .. }: &mut Admission, state: &Snapshot) {
    let old = &request.old_object;
    let is_saved = state.provenance() == Provenance::Saved
        && request.resource.is(&kinds::SECRET)
        && request.operation == Operation::Update
        // A Secret from a manifest is whole.
        && !old["metadata"]["uid"].is_null()
        && old["data"].is_null();
    if is_saved && request.object["immutable"] == true {
        let message = "the snapshot does not say whether this changes an immutable Secret";
        trace.steps.push(Step::unknown(Source::Validation, message).field("immutable").fix("ask the live cluster"));
    } else if is_saved {
        trace.assumptions.push("the stored Secrets are not immutable".into());
    }
}

/// All of a stored object that a manifest could have given. Replicas are often an autoscaler's.
fn as_applied(mut stored: Value) -> Value {
    stored["metadata"] =
        json!({"labels": stored["metadata"]["labels"], "annotations": stored["metadata"]["annotations"]});
    stored.as_object_mut().map(|fields| fields.remove("status"));
    stored.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("replicas"));
    stored
}

fn unmask(stored: &mut Value, given: &Value) {
    match stored {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| unmask(item, &given[index])),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| unmask(field, &given[key])),
        _ if stored == MASKED && given.is_string() => stored.clone_from(given),
        _ => {}
    }
}

impl Reading {
    pub fn doubt(self, answer: &mut Simulated) {
        let theirs = &self.answer.admission;
        // What cannot be removed, such as a Job's selector, came from the server.
        if theirs.trace.steps.iter().any(|step| step.blocks() && step.source == Source::Validation) {
            return;
        }
        self.compare([&mut answer.admission.trace.steps, &mut Vec::new()], theirs.trace.steps.iter());
        if let (Some(ours), Some(theirs)) = (&mut answer.pods, &self.answer.pods) {
            self.compare([&mut ours.admission.trace.steps, &mut ours.rollout], theirs.steps());
        }
    }

    /// Leaves as refusals only those that hold under both readings, unless each has refusals of its own alone.
    fn compare<'a>(&self, ours: [&mut Vec<Step>; 2], theirs: impl Iterator<Item = &'a Step>) {
        let theirs: Vec<&Step> = theirs.filter(|step| step.blocks()).collect();
        let is_shared = |step: &Step| {
            theirs.iter().any(|it| (&it.source, &it.policy, &it.rule) == (&step.source, &step.policy, &step.rule))
        };
        let refusals = || ours.iter().flat_map(|steps| steps.iter()).filter(|step| step.blocks());
        let is_denied = refusals().next().is_some();
        if is_denied && !theirs.is_empty() && !refusals().any(is_shared) {
            return;
        }
        ours[0].extend(theirs.iter().filter(|_| !is_denied).copied().cloned());
        for step in ours.into_iter().flatten().filter(|step| step.blocks() && !(is_denied && is_shared(step))) {
            step.outcome = Outcome::Unknown;
            step.message =
                format!("the snapshot does not say whether {}, which decides this: {}", self.open, step.message);
            step.fix = Some("ask the live cluster".into());
        }
    }
}
