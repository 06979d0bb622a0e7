//! `/proc` must stay masked, even in a user namespace.

use super::Check;
use crate::pod::Pod;
use crate::violation::{quoted, setters, values};
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "procMount_restricted",
    control: "/proc Mount Type",
    level: Level::Restricted,
    since: 35,
    replaces: Some("procMount"),
    fix: "Remove securityContext.procMount.",
    find,
};

pub fn find(pod: &Pod<'_>) -> Option<Violation> {
    let offences =
        pod.containers().filter_map(|it| it.forbid(&["procMount"], |value| !value.is_null() && value != "Default"));
    Violation::of(offences.collect(), "procMount", |found| {
        format!("{} must not set securityContext.procMount to {}", setters(found), quoted(values(found)))
    })
}
