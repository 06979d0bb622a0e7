//! Containers may not listen on the host's ports.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{container_names, plural, users, values};
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "hostPorts",
    control: "Host Ports",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove hostPort, and expose the port through a Service.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let offences = pod.containers().flat_map(|container| {
        let ports = container.value["ports"].items().iter().map(|port| &port["hostPort"]).enumerate();
        let bound = ports.filter(|(_, port)| port.as_i64().is_some_and(|port| port != 0));
        bound.map(move |(index, port)| container.offence(&format!("ports[{index}].hostPort"), port.clone()))
    });
    Violation::of(offences.collect(), "hostPort", |found| {
        let ports = Vec::from_iter(values(found));
        format!(
            "{} {} {}",
            users("container", &container_names(found)),
            plural("hostPort", ports.len()),
            ports.join(", ")
        )
    })
}
