//! Which Service holds each node port and cluster IP, so that a new one need not be compared with them all.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use crate::{Json, Object};

/// What a server hands out once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allocation {
    NodePort(i64),
    ClusterIp(IpAddr),
}

/// Files may give one allocation to several Services.
#[derive(Clone, Debug, Default)]
pub struct Allocations(BTreeMap<Allocation, Vec<Object>>);

impl Allocations {
    pub fn holder(&self, allocation: Allocation) -> Option<&Object> {
        self.0.get(&allocation)?.first()
    }

    pub fn holders_of_ports(&self, ports: RangeInclusive<i64>) -> impl Iterator<Item = &Object> {
        self.0.range(Allocation::NodePort(*ports.start())..=Allocation::NodePort(*ports.end())).flat_map(|(_, it)| it)
    }

    pub(crate) fn add(&mut self, service: &Object) {
        held_by(service).for_each(|allocation| self.0.entry(allocation).or_default().push(service.clone()));
    }

    pub(crate) fn release(&mut self, service: &Object) {
        for allocation in held_by(service) {
            self.0.entry(allocation).or_default().retain(|holder| holder.id() != service.id());
        }
    }
}

fn held_by(service: &Object) -> impl Iterator<Item = Allocation> {
    let spec = &service.json()["spec"];
    let has_node_ports = matches!(spec["type"].text(), "NodePort" | "LoadBalancer");
    let ports = spec["ports"].items().iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
    let ports = ports.filter(move |_| has_node_ports).filter_map(|port| port.as_i64());
    let addresses = [&spec["clusterIP"], &spec["clusterIPs"][1]].into_iter().filter_map(|it| it.text().parse().ok());
    ports.map(Allocation::NodePort).chain(addresses.map(Allocation::ClusterIp))
}
