//! The stages from Audit to Enforce, in words.

use gatehouse_common::render;
use gatehouse_kyverno::{ExceptionScope, Settings};
use gatehouse_model::{Snapshot, Source};

use super::enforce::Reach;
use super::{PolicyReadiness, Standing};
use crate::output::some_of;

pub fn stages(readiness: &PolicyReadiness, state: &Snapshot, whole_cluster: bool) -> Vec<String> {
    let policy = &readiness.policy;
    let choice = if policy.source == Source::PodSecurity { "--pod-security " } else { "" };
    let command = |part: &str| format!("readiness {choice}{} --emit {part}", render::quote(&policy.name));
    let mut stages = Vec::new();

    let system: Vec<String> =
        readiness.violations().filter(|case| case.subject.system).map(|case| case.subject.id.to_string()).collect();
    if !system.is_empty() {
        stages.push(format!("Fix or exempt {} first: a refused system Pod does not come back.", some_of(&system)));
    }
    match Reach::of(readiness, whole_cluster) {
        Some(Reach::Everywhere) => stages.push(format!("Enforce it everywhere: {}", command("enforce"))),
        Some(Reach::Namespaces(ready)) => {
            stages.push(format!("Enforce it in {}: {}", some_of(&ready), command("enforce")))
        }
        None => {}
    }
    let to_fix: Vec<_> = readiness.violations().filter(|case| !case.subject.system).collect();
    if !to_fix.is_empty() {
        let mut places: Vec<_> =
            to_fix.iter().map(|case| crate::output::namespace_cell(&case.subject.id.namespace)).collect();
        places.dedup();
        let fix = format!("Fix {} in {}", render::count(to_fix.len(), "object"), some_of(&places));
        stages.push(match policy.source {
            Source::Kyverno if Settings::read(state).exceptions == ExceptionScope::Disabled => {
                format!("{fix}. This install ignores PolicyExceptions.")
            }
            Source::Kyverno => format!("{fix}, or approve exceptions: {}", command("exceptions")),
            _ => format!("{fix}."),
        });
    }
    stages.extend(readiness.doubts.iter().map(|doubt| format!("Look into this: {doubt}.")));
    let unknown: usize = readiness.cells.values().map(|cell| cell.unknown.len()).sum();
    if unknown > 0 {
        stages.push(format!(
            "Check the {} that could not be evaluated, with `kubectl admit-test`.",
            render::count(unknown, "object")
        ));
    }
    if readiness.standing() != Standing::Ready && !readiness.cells.is_empty() {
        stages.push("Run readiness again, and enforce it in the rest.".into());
    }
    stages
}
