//! Pods may not share the host's network, processes or IPC.

use super::Check;
use crate::pod::Pod;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "hostNamespaces",
    control: "Host Namespaces",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove hostNetwork, hostPID and hostIPC.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let shared = || ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| pod.spec[field] == true);
    Violation::of(shared().map(|field| pod.itself().offence(field, true.into())).collect(), "host namespaces", |_| {
        shared().map(|field| format!("{field}=true")).collect::<Vec<_>>().join(", ")
    })
}
