//! Ingresses and NetworkPolicies.

use std::net::IpAddr;

use gatehouse_model::Json;
use ipnet::IpNet;
use serde_json::Value;

use super::meta;
use super::names::{self, Form};
use super::table::Check::*;
use super::table::Rule;
use crate::field::{At, Errors, FieldError};

pub const INGRESS: &[Rule] = &[
    ("", Meets(ingress)),
    ("spec.ingressClassName spec.tls.secretName", Is(Form::Subdomain)),
    (
        "spec.tls.hosts",
        Unless(|at, _| Form::Subdomain.fault(at.text().trim_start_matches("*.")).map(|it| at.invalid(it))),
    ),
    ("spec.defaultBackend.resource spec.rules.http.paths.backend.resource", Follows(REFERENCE)),
    (
        "spec.rules.http.paths",
        Unless(|at, _| {
            let path = at.find("path").filter(|_| matches!(at.value["pathType"].text(), "Exact" | "Prefix"))?;
            let closed = format!("{}/", path.text().trim_end_matches('/'));
            let found = ["//", "/./", "/../", "%2f", "%2F"]
                .into_iter()
                .find(|it| closed.contains(it) || path.text().contains(it))?;
            Some(path.invalid(format!("must not contain '{found}'")))
        }),
    ),
    (
        "metadata",
        Unless(|at, ingress| {
            let annotated = at.get("annotations").key("kubernetes.io/ingress.class");
            let named = &ingress["spec"]["ingressClassName"];
            let differ = annotated.value.is_string() && named.is_string() && annotated.value != named && !at.has("uid");
            differ.then(|| annotated.invalid("must match `ingressClassName` when both are specified"))
        }),
    ),
];

const REFERENCE: &[Rule] = &[("apiGroup", Is(Form::Subdomain)), ("kind name", Is(Form::PathSegment))];

fn ingress(ingress: &At<'_>, errors: &mut Errors) {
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

pub const INGRESS_CLASS: &[Rule] = &[
    ("spec spec.controller", Required),
    ("spec.controller", Is(Form::DomainPath(250))),
    ("spec.parameters", Follows(REFERENCE)),
    ("spec.parameters.scope", OneOf(&["Cluster", "Namespace"])),
    ("spec.parameters.namespace", Is(Form::Label)),
    (
        "spec.parameters",
        Unless(|at, _| {
            (at.has("namespace") != (at.value["scope"] == "Namespace"))
                .then(|| at.get("namespace").invalid("must be set if, and only if, `parameters.scope` is 'Namespace'"))
        }),
    ),
];

pub const POLICY: &[Rule] = &[
    ("spec.podSelector", Meets(meta::selector)),
    ("spec.policyTypes", AtMost(2)),
    ("spec.ingress.ports spec.egress.ports", Follows(PORT)),
    ("spec.ingress.from spec.egress.to", Meets(peer)),
    ("spec.ingress.from.ipBlock spec.egress.to.ipBlock", Follows(BLOCK)),
];

const PORT: &[Rule] = &[
    ("port", Meets(names::port)),
    (
        "endPort",
        Unless(|at, port| match port["port"].as_i64() {
            Some(first) => at
                .at_least(first)
                .map(|_| at.invalid("must be greater than or equal to `port`"))
                .or_else(|| at.between(1, 65535)),
            None => Some(at.invalid("may only be specified when `port` is a number")),
        }),
    ),
];

const BLOCK: &[Rule] = &[("cidr except", Is(Form::Range)), ("except", Unless(outside))];

fn outside(except: &At<'_>, block: &Value) -> Option<FieldError> {
    let (whole, part) = (block["cidr"].text().parse::<IpNet>().ok()?, except.text().parse::<IpNet>().ok()?);
    (!whole.contains(&part) || part.prefix_len() <= whole.prefix_len())
        .then(|| except.invalid("must be a strict subset of `cidr`"))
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
