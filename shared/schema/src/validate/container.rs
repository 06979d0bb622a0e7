//! One container.

use std::collections::HashSet;

use gatehouse_model::{Json, Quantity};

use super::details;
use super::names::{self, Form};
use crate::field::{At, Errors};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const ENV_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub fn check(container: &At<'_>, init: bool, volumes: &HashSet<&str>, errors: &mut Errors) {
    if !container.has("image") {
        errors.push(container.get("image").required(""));
    }
    let mut port_names = HashSet::new();
    for port in container.get("ports").items() {
        names::unique(&port, Form::PortName, &mut port_names, errors);
        let number = port.get("containerPort");
        errors.extend(if *number.value == 0 { Some(number.required("")) } else { number.between(1, 65535) });
        errors.extend(port.get("hostPort").between(1, 65535));
    }
    container.get("env").items().for_each(|variable| env(&variable, errors));
    for source in container.get("envFrom").items() {
        exactly_one(&source, &["configMapRef", "secretRef"], errors);
        ["configMapRef", "secretRef"].into_iter().for_each(|name| reference(&source, name, errors));
    }
    mounts(container, volumes, errors);
    details::check(details::CONTAINER, container, errors);
    resources(&container.get("resources"), errors);
    let runs_once = init && container.value["restartPolicy"] != "Always";
    for at in PROBES.into_iter().chain(["lifecycle"]).filter_map(|name| container.find(name)) {
        if runs_once {
            errors.push(at.forbidden("may not be set for init containers without restartPolicy=Always"));
        } else if at.path.ends_with("lifecycle") {
            ["postStart", "preStop"].into_iter().filter_map(|name| at.find(name)).for_each(|at| handler(&at, errors));
        } else {
            probe(&at, errors);
        }
    }
}

/// The variable's value is never shown: it may be a credential.
fn env(variable: &At<'_>, errors: &mut Errors) {
    let name = variable.get("name");
    if name.text().chars().any(|c| c == '=' || !(' '..='~').contains(&c)) {
        errors.push(name.invalid(
            "a valid environment variable name must consist only of printable ASCII characters other than '='",
        ));
    }
    let Some(source) = variable.find("valueFrom") else { return };
    if variable.has("value") {
        errors.push(
            source
                .invalid_as(&"".into(), "may not be specified when `value` is not empty")
                .fix("keep one of value and valueFrom"),
        );
    }
    exactly_one(&source, &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"], errors);
    ["configMapKeyRef", "secretKeyRef"].into_iter().for_each(|name| reference(&source, name, errors));
    let field = source.get("fieldRef").get("fieldPath");
    let subscripted = ["metadata.labels['", "metadata.annotations['"].iter().any(|map| field.text().starts_with(map));
    if !subscripted && !matches!(field.text(), "" | "spec.host") {
        errors.extend(field.one_of(&ENV_FIELDS));
    }
}

fn reference(source: &At<'_>, kind: &str, errors: &mut Errors) {
    if let Some(name) = source.find(kind).map(|at| at.get("name")) {
        errors.extend(name.value.is_null().then(|| name.required("")));
        Form::Subdomain.check(&name, errors);
    }
}

fn exactly_one(at: &At<'_>, names: &[&str], errors: &mut Errors) {
    let detail = match names.iter().filter(|name| at.has(name)).count() {
        0 => format!("must specify one of: `{}`", names.join("`, `")),
        1 => return,
        _ => "may not have more than one field specified at a time".to_owned(),
    };
    errors.push(at.invalid_as(&"".into(), detail));
}

fn mounts(container: &At<'_>, volumes: &HashSet<&str>, errors: &mut Errors) {
    let mut paths = HashSet::new();
    for mount in container.get("volumeMounts").items().chain(container.get("volumeDevices").items()) {
        let (name, path) = (mount.get("name"), mount.get("mountPath"));
        if !name.text().is_empty() && !volumes.contains(name.text()) {
            errors.push(name.says("Not found", name.value).fix(format!("add a volume named {}", name.value)));
        }
        if !path.text().is_empty() && !paths.insert(path.text()) {
            errors.push(path.invalid("must be unique"));
        }
        relative_path(&mount.get("subPath"), errors);
        if mount.value["mountPropagation"] == "Bidirectional"
            && container.value["securityContext"]["privileged"] != true
        {
            let detail = "Bidirectional mount propagation is available only to privileged containers";
            errors.push(mount.get("mountPropagation").forbidden(detail));
        }
    }
}

pub fn relative_path(path: &At<'_>, errors: &mut Errors) {
    if path.text().starts_with('/') {
        errors.push(path.invalid("must be a relative path"));
    } else if path.text().split('/').any(|part| part == "..") {
        errors.push(path.invalid("must not contain '..'"));
    }
}

pub fn resources(resources: &At<'_>, errors: &mut Errors) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    for side in [&limits, &requests] {
        for (name, amount) in side.value.entries() {
            let standard =
                matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
            if !standard && !name.contains('/') {
                errors.push(
                    side.key(name).invalid_as(&name.as_str().into(), "must be a standard resource for containers"),
                );
            }
            match Quantity::from_json(amount) {
                Some(amount) if amount.nanos < 0 => {
                    errors.push(side.key(name).invalid("must be greater than or equal to 0"))
                }
                Some(amount) if is_extended(name) && amount.as_i64().is_none() => {
                    errors.push(side.key(name).invalid("must be an integer"));
                }
                _ => {}
            }
        }
    }
    for (name, amount) in requests.value.entries() {
        let Some(request) = Quantity::from_json(amount) else { continue };
        let exact = is_extended(name) || name.starts_with("hugepages-");
        errors.push(match Quantity::from_json(&limits.value[name]) {
            Some(limit) if exact && request != limit => {
                requests.invalid_as(amount, format!("must be equal to {name} limit of {limit}"))
            }
            Some(limit) if request > limit => requests
                .invalid_as(amount, format!("must be less than or equal to {name} limit of {limit}"))
                .fix(format!("lower the {name} request, or set a {name} limit of at least {request}")),
            None if exact => limits.required("Limit must be set for non overcommitable resources"),
            _ => continue,
        });
    }
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn probe(probe: &At<'_>, errors: &mut Errors) {
    handler(probe, errors);
    for name in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        errors.extend(probe.get(name).at_least(0));
    }
    let successes = probe.get("successThreshold");
    if !probe.path.ends_with("readinessProbe") && *successes.value != 1 {
        errors.push(successes.invalid("must be 1"));
    }
}

fn handler(handler: &At<'_>, errors: &mut Errors) {
    let mut actions =
        ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter().filter_map(|name| handler.find(name));
    match actions.next() {
        None => errors.push(handler.required("must specify a handler type")),
        Some(exec) if handler.has("exec") => {
            errors.extend((!exec.has("command")).then(|| exec.get("command").required("")))
        }
        Some(action) => names::port(&action.get("port"), errors),
    }
    errors.extend(actions.map(|extra| extra.forbidden("may not specify more than 1 handler type")));
}
