//! Where the cluster's reports disagree with the fresh evaluation.

use std::collections::BTreeMap;

use gatehouse_model::finding::Status;
use gatehouse_model::{GroupKind, ObjectRef, Provenance, Snapshot, workload};
use serde::Serialize;

use super::PolicyReadiness;
use crate::results::Results;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Said {
    Fail,
    Pass,
    /// The reports do not mention it.
    Nothing,
    /// The object no longer exists.
    Gone,
}

impl Said {
    pub fn as_str(self) -> &'static str {
        ["fail", "pass", "nothing", "gone"][self as usize]
    }
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub policy: String,
    pub object: ObjectRef,
    pub reported: Said,
    pub now: Said,
}

/// Versions differ between reports and lists, so objects are matched without them.
fn key(id: &ObjectRef) -> (&str, &str, &str) {
    (&id.namespace, &id.kind, &id.name)
}

pub fn differences(policies: &[PolicyReadiness], reports: &Results, state: &Snapshot) -> Vec<Difference> {
    // Reports list a Pod and its owners apart. A failure of any of them counts for the workload.
    let root = |id: &'_ ObjectRef| {
        let held = state.held(&GroupKind::of(&id.api_version, &id.kind), &id.namespace, &id.name);
        held.map_or(id, |object| workload::root(state, object).id()).clone()
    };
    let roots: Vec<ObjectRef> = reports.resources.iter().map(|resource| root(&resource.id)).collect();
    let mut reported = BTreeMap::<&str, BTreeMap<_, (&ObjectRef, bool)>>::new();
    for row in &reports.rows {
        let id = &roots[row.resource as usize];
        let entry = reported.entry(&reports.rules[row.rule].policy).or_default().entry(key(id)).or_insert((id, false));
        entry.1 |= matches!(row.status, Status::Fail | Status::Warn);
    }
    let mut differences = Vec::new();
    for policy in policies {
        // A policy that nothing reports on has no report to be stale.
        let Some(reported) = reported.get(policy.policy.name.as_str()) else { continue };
        let mut differ = |id: &ObjectRef, reported, now| {
            differences.push(Difference { policy: policy.policy.name.clone(), object: id.clone(), reported, now });
        };
        let fails = |id: &ObjectRef| reported.get(&key(id)).map(|(_, fails)| *fails);
        for cell in policy.cells.values() {
            for id in cell.violations.iter().map(|case| &case.subject.id).filter(|id| fails(id) != Some(true)) {
                differ(id, if fails(id).is_some() { Said::Pass } else { Said::Nothing }, Said::Fail);
            }
            let fine = cell.passing.iter().chain(cell.exceptions.iter().map(|case| &case.subject));
            fine.filter(|subject| fails(&subject.id) == Some(true))
                .for_each(|subject| differ(&subject.id, Said::Fail, Said::Pass));
        }
        let gone = reported.values().filter(|(id, fails)| *fails && is_gone(id, state));
        gone.for_each(|(id, _)| differ(id, Said::Fail, Said::Gone));
    }
    differences
}

fn is_gone(id: &ObjectRef, state: &Snapshot) -> bool {
    let kind = GroupKind::of(&id.api_version, &id.kind);
    state.provenance() != Provenance::Files
        && state.is_loaded(&gatehouse_model::Need::new(&kind, &id.namespace, None))
        && state.held(&kind, &id.namespace, &id.name).is_none()
}
