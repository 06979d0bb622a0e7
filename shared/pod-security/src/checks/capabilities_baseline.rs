//! Containers may add only the capabilities that runtimes grant by default, less NET_RAW.

use std::collections::BTreeSet;

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{quoted, setters, values};
use crate::{Level, Offence, Violation};

pub const CHECK: Check = Check {
    id: "capabilities_baseline",
    control: "Capabilities",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove those capabilities from securityContext.capabilities.add.",
    find,
};

const ALLOWED: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn find(pod: &Pod<'_>) -> Option<Violation> {
    Violation::of(added_beyond(pod, ALLOWED), "non-default capabilities", detail)
}

pub fn added_beyond(pod: &Pod<'_>, allowed: &[&str]) -> Vec<Offence> {
    let path = ["capabilities", "add"];
    let offences = pod.containers().filter_map(|container| {
        let added: BTreeSet<_> = container.setting(&path).texts().filter(|name| !allowed.contains(name)).collect();
        (!added.is_empty()).then(|| container.setting_offence(&path, added.into_iter().collect()))
    });
    offences.collect()
}

pub fn detail(added: &[Offence]) -> String {
    format!("{} must not include {} in securityContext.capabilities.add", setters(added), quoted(values(added)))
}
