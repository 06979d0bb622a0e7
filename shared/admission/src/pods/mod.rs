//! The Pods of workloads.

pub mod controllers;
pub mod replicas;
mod rollout;

use std::collections::HashSet;

use gatehouse_model::{Json, Object, Snapshot, Source, Step, Verdict, kinds, workload};
use serde_json::Value;

use self::replicas::Replacement;
use self::rollout::Rollout;
use crate::chain::Skip;
use crate::plugins::with_defaults;
use crate::quota::{self, Quota};
use crate::{Admission, Chain, Pods, request};

impl Chain {
    /// The next Pod of an existing workload, or a bare Pod made again: with mutations, and not counted against quota.
    pub fn next_pod(&self, workload: &Object, state: &Snapshot) -> Option<Admission> {
        if workload.is(&kinds::POD) {
            let owner = workload::controller(workload).and_then(|(kind, _)| controllers::identity(&kind.kind));
            let user = owner.unwrap_or_else(|| self.user.clone());
            let request = request::create(unscheduled(workload.to_value()), user, &self.options.namespace, state);
            return Some(self.run(request, state, Skip::QUOTA));
        }
        let mut value = with_defaults(workload, state);
        if value["metadata"]["uid"].is_null() {
            let resource = state.discovery().find(workload.api_version(), workload.kind())?;
            gatehouse_schema::Schema::built_in(resource)?.prepare(&mut value, &Value::Null);
        }
        let mut admission = self.next_pod_of(&value, state)?;
        place_in_template(&mut admission.trace.steps, &value);
        Some(admission)
    }

    fn next_pod_of(&self, workload: &Value, state: &Snapshot) -> Option<Admission> {
        Some(self.run(controllers::next_pod(workload, state)?, state, Skip::QUOTA))
    }

    /// Follows a workload's request to its Pods, and adds what they would use to the quotas in `state`.
    pub(crate) fn pods(&self, of: &Admission, state: &mut Snapshot) -> Option<Pods> {
        let (workload, old) = (of.stored(), &of.request.old_object);
        let changed = workload::template(workload) != workload::template(old);
        let (mut request, mut between) = (controllers::child(workload, state)?, Vec::new());
        if !request.resource.is(&kinds::POD) {
            let is_made_now = changed && workload["kind"] != "CronJob";
            quota::settle(&request.resource, &request.namespace, state);
            let middle = self.run(request, state, if changed { Skip::AUTHORIZATION } else { Skip::QUOTA });
            if is_made_now && middle.verdict() != Verdict::Denied {
                quota::charge(&middle.request, 1, state);
            }
            request = controllers::child(middle.stored(), state)?;
            between.push(middle);
        }
        let mut assumptions = quota::settle(&request.resource, &request.namespace, state);
        let limited = Quota::all(&request.resource, &request.namespace, state).is_ok_and(|quotas| !quotas.is_empty());
        let mut wanted = replicas::wanted(workload);
        if limited && workload["kind"] == "DaemonSet" && old.is_null() {
            wanted = replicas::nodes_for(workload, state).unwrap_or_else(|reason| {
                assumptions.push(format!("DaemonSet {} runs one Pod, since {reason}", of.request.name));
                1
            });
        }
        let running = if old.is_null() { 0 } else { replicas::running(old) };
        let replacement = (changed && running > 0).then(|| replicas::replacement(workload));
        // Such a Pod has the quota that an old one gave up, which the rollout counts.
        let replaces = wanted <= running && replacement != Some(Replacement::NewFirst)
            || matches!(replacement, Some(Replacement::OldFirst | Replacement::Either))
            || wanted == 0;

        let sent = request.object.clone();
        let mut admission = self.run(request, state, Skip::AUTHORIZATION);
        let over_quota = |step: &Step| step.source == Source::ResourceQuota && step.message.starts_with("exceeded");
        admission.trace.steps.retain(|step| !(replaces && over_quota(step)));
        admission.trace.assumptions.extend(assumptions);
        let mut rollout = self.claims(workload, wanted - running, state, &mut between);
        if limited {
            let mut old_pod = if running > 0 { self.next_pod_of(old, state) } else { None };
            if let Some(old) = &mut old_pod {
                self.options.observed.add_sidecars(admission.stored(), &mut old.request.object);
            }
            let old = old_pod.as_ref().map_or(&Value::Null, Admission::stored);
            let admitted = admission.verdict() != Verdict::Denied && workload["kind"] != "CronJob";
            let steps = Rollout { request: &admission.request, wanted, old, running, replacement }.run(admitted, state);
            // Where the first Pod does not fit, the rollout says the same and why.
            for step in steps {
                let first = admission.trace.steps.iter_mut().find(|it| over_quota(it) && it.policy == step.policy);
                match first {
                    Some(first) => first.fix = step.fix,
                    None => rollout.push(step),
                }
            }
        }
        place_in_template(&mut admission.trace.steps, workload);
        leave_out_repeats(&mut admission.trace.steps, &of.trace.steps);
        let said: Vec<&Step> = of.trace.steps.iter().chain(&admission.trace.steps).collect();
        let earlier = between.iter().flat_map(|made| news(made, &said));
        let rollout = earlier.chain(rollout).collect();
        Some(Pods { sent, admission, rollout, replicas: wanted, replaces, depends_on: Vec::new() })
    }

    /// Admits the claims of a StatefulSet's `added` Pods into `made`, and says whether they all fit.
    fn claims(&self, set: &Value, added: i64, state: &mut Snapshot, made: &mut Vec<Admission>) -> Vec<Step> {
        let mut steps = Vec::new();
        for request in controllers::claims(set, state).into_iter().filter(|_| added > 0) {
            // A claim outlives its Pod, so it may be there from an earlier one.
            if state.get(&kinds::PERSISTENT_VOLUME_CLAIM, &request.namespace, &request.name).found().is_some() {
                continue;
            }
            quota::settle(&request.resource, &request.namespace, state);
            let claim = self.run(request, state, Skip::AUTHORIZATION);
            if claim.verdict() != Verdict::Denied {
                let rollout = Rollout {
                    request: &claim.request,
                    wanted: added,
                    old: &Value::Null,
                    running: 0,
                    replacement: None,
                };
                steps.extend(rollout.run(true, state));
            }
            made.push(claim);
        }
        steps
    }
}

/// A malformed template is reported on the workload. Its Pod repeats that only if it has no other reason to be refused.
fn leave_out_repeats(steps: &mut Vec<Step>, of_workload: &[Step]) {
    let malformed = |step: &&Step| step.source == Source::Validation && step.blocks();
    let fields: HashSet<_> = of_workload.iter().filter(malformed).map(|step| &step.field).collect();
    let repeats = |step: &Step| malformed(&step) && fields.contains(&step.field);
    let mut needs_one = steps.iter().all(|step| repeats(step) || !step.blocks());
    steps.retain(|step| !repeats(step) || std::mem::take(&mut needs_one));
}

/// What stands in the way of an object that a controller must make before the Pod, and has not been said of either.
fn news(made: &Admission, said: &[&Step]) -> Vec<Step> {
    let is_claim = made.request.resource.is(&kinds::PERSISTENT_VOLUME_CLAIM);
    let repeats = |step: &Step, other: &Step| {
        other.verdict() == step.verdict()
            && (&other.source, &other.policy) == (&step.source, &step.policy)
            && (other.message == step.message || !is_claim && step.source != Source::ResourceQuota)
    };
    let obstacles = made.trace.steps.iter().filter(|step| step.verdict() != Verdict::Admitted);
    let told = |step: &Step| Step {
        message: format!("its {}: {}", made.request.resource.kind, step.message),
        field: match made.request.resource.kind.as_str() {
            "ReplicaSet" => step.field.clone(),
            "Job" => step.field.as_ref().map(|field| format!("spec.jobTemplate.{field}")),
            _ => Some("spec.volumeClaimTemplates".into()),
        },
        ..step.clone()
    };
    obstacles.filter(|step| !said.iter().any(|other| repeats(step, other))).map(told).collect()
}

/// Turns fields of the Pod into fields of its workload.
fn place_in_template(steps: &mut [Step], workload: &Value) {
    let group = kinds::split_api_version(workload["apiVersion"].text()).0;
    let template = workload::template_path(group, workload["kind"].text()).unwrap_or_default().join(".");
    for field in steps.iter_mut().filter_map(|step| step.field.as_mut()) {
        if !matches!(field.as_str(), "metadata.name" | "metadata.namespace") {
            *field = format!("{template}.{field}");
        }
    }
}

/// A stored Pod without what the server, the scheduler and debugging added.
fn unscheduled(mut pod: Value) -> Value {
    let mut keep = |part: &str, keeps: fn(&str) -> bool| {
        pod.get_mut(part)
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|fields| fields.retain(|key, _| keeps(key)));
    };
    keep("metadata", |key| {
        ["name", "generateName", "namespace", "labels", "annotations", "ownerReferences"].contains(&key)
    });
    keep("spec", |key| !["nodeName", "ephemeralContainers"].contains(&key));
    keep("status", |_| false);
    pod
}
