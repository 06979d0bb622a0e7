//! Containers may not be privileged.

use super::Check;
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "privileged",
    control: "Privileged Containers",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove securityContext.privileged.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let offences = pod.containers().filter_map(|container| container.forbid(&["privileged"], |value| *value == true));
    Violation::of(offences.collect(), "privileged", |found| {
        format!("{} must not set securityContext.privileged=true", setters(found))
    })
}
