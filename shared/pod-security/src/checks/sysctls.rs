//! Pods may set only the sysctls that are isolated from other Pods.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::{Level, Offence, Violation};

pub const CHECK: Check = Check {
    id: "sysctls",
    control: "Sysctls",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove those entries from securityContext.sysctls.",
    find,
};

/// Each with the minor version that first allowed it.
const SAFE: &[(&str, u32)] = &[
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let names = pod.itself().setting(&["sysctls"]).items().iter().map(|sysctl| sysctl["name"].text()).enumerate();
    let offences = names
        .filter(|(_, name)| !SAFE.iter().any(|(safe, since)| safe == name && pod.version.since(*since)))
        .map(|(index, name)| pod.itself().offence(&format!("securityContext.sysctls[{index}].name"), name.into()));
    Violation::of(offences.collect(), "forbidden sysctls", |found| {
        found.iter().flat_map(Offence::values).collect::<Vec<_>>().join(", ")
    })
}
