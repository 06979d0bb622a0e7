//! Containers must be required to run as a user other than root.

use super::Check;
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "runAsNonRoot",
    control: "Running as Non-root",
    level: Level::Restricted,
    since: 0,
    replaces: None,
    fix: "Set securityContext.runAsNonRoot: true on the Pod, and false on no container.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.is_excused_by_user_namespace() {
        return None;
    }
    let (path, reason) = (["runAsNonRoot"], "runAsNonRoot != true");
    let refusals = pod.parts().filter_map(|part| part.forbid(&path, |value| *value == false));
    Violation::of(refusals.collect(), reason, |found| {
        format!("{} must not set securityContext.runAsNonRoot=false", setters(found))
    })
    .or_else(|| pod.require(&path, reason, "=true"))
}
