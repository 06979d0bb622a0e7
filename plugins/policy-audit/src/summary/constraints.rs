//! The violations that Gatekeeper's audit writes into each constraint's status.

use std::collections::BTreeSet;

use gatehouse_gatekeeper::{CONSTRAINT_GROUP, constraint_kinds, status};
use gatehouse_model::finding::Status;
use gatehouse_model::{GroupKind, Object, Snapshot, Source};

use super::reports::Reader;
use crate::results::{Row, Rule};

/// Files may hold constraints without the CRDs that would put their kinds into discovery.
pub fn kinds(state: &Snapshot) -> BTreeSet<GroupKind> {
    let held = state.kinds().filter(|kind| kind.group == CONSTRAINT_GROUP).cloned();
    held.chain(constraint_kinds(state.discovery())).collect()
}

/// Adds a constraint's violations. Gives what its status leaves out, if anything.
pub fn add(reader: &mut Reader, constraint: &Object) -> Option<String> {
    let audit = status::read(constraint);
    if audit.timestamp.is_none() && audit.total == 0 {
        return Some(format!("Gatekeeper has not audited {}", constraint.id()));
    }
    reader.reports += 1;
    let rule = reader.results.rules.add(Rule {
        policy: constraint.name().into(),
        rule: constraint.kind().into(),
        source: Source::Gatekeeper.to_string(),
        ..Rule::default()
    });
    for violation in &audit.violations {
        let Some(resource) = reader.place(violation.resource.clone(), constraint.origin()) else { continue };
        let (texts, action) = (&mut reader.results.texts, Some(violation.action));
        let (message, field) = (texts.add_text(&violation.message), texts.add_text(""));
        reader.results.rows.push(Row { rule, resource, message, field, status: Status::Fail, action, known: false });
    }
    audit.is_cut_short().then(|| {
        let (id, listed, total) = (constraint.id(), audit.violations.len(), audit.total);
        format!("Gatekeeper cut the list short: {id} lists {listed} of its {total} violations; `scan` finds them all")
    })
}
