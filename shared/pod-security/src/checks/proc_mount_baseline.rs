//! `/proc` must stay masked, except in a user namespace.

use super::Check;
use super::proc_mount_restricted;
use crate::pod::Pod;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "procMount",
    control: "/proc Mount Type",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove securityContext.procMount.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    proc_mount_restricted::find(pod).filter(|_| !pod.is_excused_by_user_namespace())
}
