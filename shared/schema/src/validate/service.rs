//! Services and their endpoints.

use std::collections::HashSet;
use std::net::IpAddr;

use gatehouse_model::Json;
use serde_json::Value;

use super::meta;
use super::names::{self, Form};
use super::table::Check::*;
use super::table::Rule;
use crate::field::{At, Errors, FieldError};

pub const SERVICE: &[Rule] = &[("", Meets(service)), ("spec", Follows(SPEC))];

const SPEC: &[Rule] = &[
    (
        "allocateLoadBalancerNodePorts loadBalancerClass loadBalancerSourceRanges",
        Unless(|at, spec| {
            (spec["type"] != "LoadBalancer").then(|| at.forbidden("may only be used when `type` is 'LoadBalancer'"))
        }),
    ),
    ("loadBalancerSourceRanges", Is(Form::Range)),
    ("loadBalancerClass ports.appProtocol", Is(Form::QualifiedName)),
    ("externalName", Unless(|at, _| Form::Subdomain.fault(at.text().trim_end_matches('.')).map(|it| at.invalid(it)))),
    ("externalIPs", Unless(reachable)),
    ("trafficDistribution", OneOf(&["PreferClose", "PreferSameZone", "PreferSameNode"])),
    ("healthCheckNodePort", Between(1, 65535)),
    (
        "healthCheckNodePort",
        Unless(|at, spec| {
            (spec["type"] != "LoadBalancer" || spec["externalTrafficPolicy"] != "Local").then(|| {
                at.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
            })
        }),
    ),
    ("sessionAffinityConfig.clientIP.timeoutSeconds", Between(1, 86400)),
    ("ipFamilies", Unique("")),
    ("ipFamilies", Is(Form::Any)),
    (
        "clusterIP ipFamilies ipFamilyPolicy",
        Unless(|at, spec| {
            (spec["type"] == "ExternalName").then(|| at.forbidden("may not be set for ExternalName services"))
        }),
    ),
    (
        "externalTrafficPolicy",
        Unless(|at, spec| {
            let is_external = match spec["type"].text() {
                "ClusterIP" => spec["externalIPs"].is_array(),
                other => other != "ExternalName",
            };
            (!is_external).then(|| at.invalid("may only be set for externally-accessible services"))
        }),
    ),
    ("clusterIPs", AtMost(2)),
    ("", Meets(families)),
];

/// The addresses, their families and the policy agree with each other.
fn families(spec: &At<'_>, errors: &mut Errors) {
    let (policy, addresses) = (spec.get("ipFamilyPolicy"), spec.get("clusterIPs"));
    let is_pair = |name: &str| spec.value[name].items().len() == 2;
    if *policy.value == "SingleStack" && (is_pair("clusterIPs") || is_pair("ipFamilies")) {
        errors.push(policy.invalid("must be 'RequireDualStack' or 'PreferDualStack' for two IP families"));
    }
    let mut seen = HashSet::new();
    for (index, address) in addresses.items().enumerate() {
        let family = if address.text().contains(':') { "IPv6" } else { "IPv4" };
        let named = spec.value["ipFamilies"][index].as_str().unwrap_or(family);
        if index == 0 && *address.value != spec.value["clusterIP"] {
            errors.push(address.invalid("first value must match `clusterIP`"));
        } else if spec.value["clusterIP"] == "None" {
            errors.extend((index > 0).then(|| addresses.invalid("'None' must be the first and only value")));
        } else if let Some(fault) = Form::Address.fault(address.text()) {
            // The first is checked as `clusterIP`.
            errors.extend((index > 0).then(|| address.invalid(fault)));
        } else if !seen.insert(family) {
            errors.push(addresses.invalid("may specify no more than one IP for each IP family"));
        } else if named != family {
            errors.push(address.invalid(format!("expected an {named} value as indicated by `ipFamilies[{index}]`")));
        }
    }
}

fn service(service: &At<'_>, errors: &mut Errors) {
    let spec = service.get("spec");
    let (kind, ports, cluster_ip) = (spec.value["type"].text(), spec.get("ports"), spec.get("clusterIP"));
    match (kind, cluster_ip.text()) {
        ("ExternalName", _) if !spec.has("externalName") => errors.push(spec.get("externalName").required("")),
        ("ExternalName", _) => {}
        ("NodePort" | "LoadBalancer", "None") => {
            errors.push(cluster_ip.invalid(format!("may not be set to 'None' for {kind} services")))
        }
        (_, "None") => {}
        _ => {
            errors.extend(ports.value.is_null().then(|| ports.required("")));
            Form::Address.check(&cluster_ip, errors);
        }
    }
    let (mut port_names, mut numbers) = (HashSet::new(), HashSet::new());
    for port in ports.items() {
        if ports.value.items().len() > 1 && !port.has("name") {
            errors.push(port.get("name").required(""));
        }
        names::unique(&port, Form::Label, &mut port_names, errors);
        for name in ["port", "targetPort", "nodePort"] {
            names::port(&port.get(name), errors);
        }
        if let Some(node_port) = port.find("nodePort").filter(|_| kind == "ClusterIP") {
            errors.push(node_port.forbidden("may not be used when `type` is 'ClusterIP'"));
        }
        let number = format!("{}/{}", port.value["port"], port.value["protocol"].text());
        errors.extend(numbers.replace(number).map(|number| port.says("Duplicate value", number)));
    }
    meta::labels(&spec.get("selector"), errors);
}

/// An address to which a node could send a Service's traffic.
fn reachable(at: &At<'_>, _: &Value) -> Option<FieldError> {
    let is_local = match at.text().parse() {
        Ok(IpAddr::V4(address)) => address.is_loopback() || address.is_unspecified() || address.is_link_local(),
        Ok(IpAddr::V6(address)) => address.is_loopback() || address.is_unspecified() || address.is_unicast_link_local(),
        Err(_) => return Form::Address.fault(at.text()).map(|fault| at.invalid(fault)),
    };
    is_local.then(|| at.invalid("may not be unspecified, or in the loopback or link-local ranges"))
}

pub const ENDPOINTS: &[Rule] = &[("subsets", Follows(SUBSET))];

const SUBSET: &[Rule] = &[
    ("", Unless(|at, _| at.needs("addresses", !at.has("notReadyAddresses")))),
    ("addresses notReadyAddresses", Follows(ENDPOINT)),
    ("addresses.ip notReadyAddresses.ip", Unless(reachable)),
    ("ports", Follows(ENDPOINT_PORT)),
    ("ports", Unless(|at, subset| at.needs("name", subset["ports"].items().len() > 1))),
    ("ports.port", Between(1, 65535)),
];

const ENDPOINT: &[Rule] = &[("hostname", Is(Form::Label)), ("nodeName", Is(Form::Subdomain))];

const ENDPOINT_PORT: &[Rule] = &[("name", IsEmptyOr(Form::Label)), ("appProtocol", Is(Form::QualifiedName))];

pub const ENDPOINT_SLICE: &[Rule] = &[
    ("endpoints", Follows(ENDPOINT)),
    (
        "endpoints.addresses",
        Unless(|at, slice| match slice["addressType"].text() {
            "FQDN" => None,
            family if at.text().contains(':') != (family == "IPv6") => {
                Some(at.invalid(format!("must be an {family} address")))
            }
            _ => reachable(at, slice),
        }),
    ),
    ("endpoints.hints.forZones", Unique("name")),
    ("endpoints.hints.forZones.name", IsEmptyOr(Form::LabelValue)),
    ("ports", Unique("name")),
    ("ports", Follows(ENDPOINT_PORT)),
];
