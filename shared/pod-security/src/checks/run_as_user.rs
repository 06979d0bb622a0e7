//! Containers may not ask for user 0.

use super::Check;
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "runAsUser",
    control: "Running as Non-root user",
    level: Level::Restricted,
    since: 23,
    replaces: None,
    fix: "Set securityContext.runAsUser to a user other than 0, or remove it.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.is_excused_by_user_namespace() {
        return None;
    }
    let offences = pod.parts().filter_map(|part| part.forbid(&["runAsUser"], |value| *value == 0));
    Violation::of(offences.collect(), "runAsUser=0", |found| format!("{} must not set runAsUser=0", setters(found)))
}
