//! Probes and hooks may not aim the kubelet at another host.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{container_names, named, users, values};
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "hostProbesAndHostLifecycle",
    control: "Host Probes / Lifecycle Hooks",
    level: Level::Baseline,
    since: 34,
    replaces: None,
    fix: "Remove host from the probe or hook, so that it reaches the Pod's own address.",
    find,
};

const HANDLERS: [&[&str]; 5] = [
    &["livenessProbe"],
    &["readinessProbe"],
    &["startupProbe"],
    &["lifecycle", "postStart"],
    &["lifecycle", "preStop"],
];

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let mut offences = Vec::new();
    for container in pod.containers() {
        for (handler, action) in HANDLERS.into_iter().flat_map(|it| [(it, "httpGet"), (it, "tcpSocket")]) {
            let host = container.value.at(handler)[action]["host"].text();
            if !host.is_empty() {
                offences.push(container.offence(&format!("{}.{action}.host", handler.join(".")), host.into()));
            }
        }
    }
    Violation::of(offences, "probe or lifecycle host", |found| {
        let mut names = container_names(found);
        names.sort_unstable();
        format!("{} {}", users("container", &names), named("probe or lifecycle host", values(found)))
    })
}
