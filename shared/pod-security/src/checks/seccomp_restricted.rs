//! Each container must have a seccomp profile, its own or the Pod's.

use super::Check;
use super::seccomp_baseline::unconfined;
use crate::pod::Pod;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "seccompProfile_restricted",
    control: "Seccomp",
    level: Level::Restricted,
    since: 19,
    replaces: Some("seccompProfile_baseline"),
    fix: "Set securityContext.seccompProfile.type: RuntimeDefault on the Pod, and Unconfined on no container.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    unconfined(pod).or_else(|| {
        pod.require(&["seccompProfile", "type"], "seccompProfile", r#" to "RuntimeDefault" or "Localhost""#)
    })
}
