//! A workload's replicas and its rollout's surge, against quota.

use gatehouse_model::{Action, Request, Snapshot, Source, Step};
use serde_json::Value;

use super::replicas::Replacement;
use crate::quota::Quota;

/// `wanted` copies of a request's object take the place of `running` copies of `old`.
pub struct Rollout<'a> {
    pub request: &'a Request,
    pub wanted: i64,
    pub old: &'a Value,
    pub running: i64,
    /// Set when the template changes.
    pub replacement: Option<Replacement>,
}

impl Rollout<'_> {
    /// Says what the quotas make of it beyond its first object, and records the usage of what fits if it is `admitted`.
    pub fn run(&self, admitted: bool, state: &mut Snapshot) -> Vec<Step> {
        let Request { resource, namespace, object, .. } = self.request;
        // One object's admission has already named a list that cannot be read.
        let mut quotas = Quota::all(resource, namespace, state).unwrap_or_default();
        let (mut steps, mut fitting) = (Vec::new(), self.wanted);
        for quota in &mut quotas {
            let (new, old) = (quota.share(resource, object), quota.share(resource, self.old));
            let surge_refusal = quota.refusal(&new);
            quota.charge(&old, -self.running);
            let (room, freed) = (quota.room_for(&new), quota.used.clone());
            fitting = fitting.min(room);
            let adds_pods = self.replacement.is_some() || self.wanted > self.running;
            if room < self.wanted && adds_pods {
                quota.charge(&new, room);
                steps.extend(quota.refusal(&new).map(|refusal| self.shortfall(room, refusal)));
            } else if self.replacement == Some(Replacement::NewFirst) && self.wanted > 0 {
                // The last new Pod starts beside the last old one.
                quota.charge(&new, self.wanted - 1);
                quota.charge(&old, 1);
                steps.extend(surge_refusal.or_else(|| quota.refusal(&new)).map(stuck));
            } else if self.replacement == Some(Replacement::Either) {
                steps.extend(surge_refusal.map(slowed));
            }
            quota.used = freed;
        }
        for quota in quotas.iter_mut().filter(|_| admitted) {
            quota.charge(&quota.share(resource, object), fitting);
            quota.save(state);
        }
        steps
    }

    fn shortfall(&self, room: i64, refusal: Step) -> Step {
        let (kind, wanted) = (&self.request.resource.kind, self.wanted);
        let message = format!("only {room} of {wanted} {kind}s fit: {}", refusal.message);
        Step { message, ..refusal }.field("spec.replicas")
    }
}

fn stuck(refusal: Step) -> Step {
    let message = format!("the rollout needs room for one more Pod, and would stall: {}", refusal.message);
    let fix = "a rollout starts a new Pod before it stops an old one: leave room for it, or set maxUnavailable to 1";
    Step { message, ..refusal }.field("spec.strategy").fix(fix)
}

fn slowed(refusal: Step) -> Step {
    let message = format!("surge Pods are refused until old Pods have gone: {}", refusal.message);
    Step { message, source: Source::ResourceQuota, ..stuck(refusal) }.action(Action::Warn)
}
