//! Services, Ingresses and NetworkPolicies.

use std::collections::HashSet;
use std::net::IpAddr;

use gatehouse_model::Json;

use super::meta;
use super::names::{self, Form};
use crate::field::{At, Errors, FieldError};

pub fn address(at: &At<'_>) -> Option<FieldError> {
    let malformed = at.value.as_str()?.parse::<IpAddr>().is_err();
    malformed.then(|| at.invalid("must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)"))
}

pub fn service(service: &At<'_>, errors: &mut Errors) {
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
            errors.extend(address(&cluster_ip));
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

    if let Some(policy) = spec.find("externalTrafficPolicy").filter(|_| kind == "ClusterIP" && !spec.has("externalIPs"))
    {
        errors.push(policy.invalid("may only be set for externally-accessible services"));
    }
}

pub fn ingress(ingress: &At<'_>, errors: &mut Errors) {
    let spec = ingress.get("spec");
    if !spec.has("rules") && !spec.has("defaultBackend") {
        errors.push(spec.invalid("either `defaultBackend` or `rules` must be specified"));
    }
    spec.find("defaultBackend").into_iter().for_each(|at| backend(&at, errors));
    for rule in spec.get("rules").items() {
        if let Some(host) = rule.find("host") {
            if host.text().parse::<IpAddr>().is_ok() {
                errors.push(host.invalid("must be a DNS name, not an IP address"));
            }
            Form::Subdomain.check_entry(&host, host.text().strip_prefix("*.").unwrap_or(host.text()), errors);
        }
        for route in rule.get("http").get("paths").items() {
            let (path, kind) = (route.get("path"), route.get("pathType"));
            errors.extend(kind.value.is_null().then(|| kind.required("pathType must be specified")));
            if !path.text().starts_with('/') && (route.has("path") || matches!(kind.text(), "Exact" | "Prefix")) {
                errors.push(path.invalid_as(&path.text().into(), "must be an absolute path"));
            }
            backend(&route.get("backend"), errors);
        }
    }
}

fn backend(backend: &At<'_>, errors: &mut Errors) {
    let Some(service) = backend.find("service") else {
        return errors.extend(
            (!backend.has("resource"))
                .then(|| backend.invalid_as(&"".into(), "resource or service backend is required")),
        );
    };
    Form::ServiceName.check(&service.get("name"), errors);
    let port = service.get("port");
    match (port.find("name"), port.find("number")) {
        (Some(_), Some(_)) => errors.push(backend.invalid_as(&"".into(), "cannot set both port name & port number")),
        (None, None) => errors.push(backend.required("port name or number is required")),
        (Some(port), None) | (None, Some(port)) => names::port(&port, errors),
    }
}

pub fn policy(policy: &At<'_>, errors: &mut Errors) {
    let spec = policy.get("spec");
    meta::selector(&spec.get("podSelector"), errors);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.get(direction).items() {
            rule.get("ports").items().for_each(|port| names::port(&port.get("port"), errors));
            rule.get(peers).items().for_each(|at| peer(&at, errors));
        }
    }
}

fn peer(peer: &At<'_>, errors: &mut Errors) {
    let selectors: Vec<_> =
        ["podSelector", "namespaceSelector"].into_iter().filter_map(|name| peer.find(name)).collect();
    selectors.iter().for_each(|selector| meta::selector(selector, errors));
    match (peer.has("ipBlock"), selectors.is_empty()) {
        (false, true) => errors.push(peer.required("must specify a peer")),
        (true, false) => errors.push(peer.forbidden("may not specify both ipBlock and another peer")),
        _ => {}
    }
}
