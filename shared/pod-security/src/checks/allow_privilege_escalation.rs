//! Containers must refuse to gain privileges, as through setuid programs.

use super::Check;
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "allowPrivilegeEscalation",
    control: "Privilege Escalation",
    level: Level::Restricted,
    since: 8,
    replaces: None,
    fix: "Set securityContext.allowPrivilegeEscalation: false on each container.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    let offences = pod.containers().filter_map(|it| it.forbid(&["allowPrivilegeEscalation"], |value| *value != false));
    Violation::of(offences.collect(), "allowPrivilegeEscalation != false", |found| {
        format!("{} must set securityContext.allowPrivilegeEscalation=false", setters(found))
    })
}
