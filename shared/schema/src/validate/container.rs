//! One container.

use gatehouse_model::{Json, Quantity};
use serde_json::Value;

use super::names::{self, Form};
use super::table::Check::*;
use super::table::Rule;
use crate::field::{At, Errors, FieldError};

pub const CONTAINER: &[Rule] = &[
    ("image", Required),
    ("ports", Unique("name")),
    ("ports", Follows(PORT)),
    ("env", Follows(VARIABLE)),
    ("envFrom", Either(&["configMapRef", "secretRef"])),
    ("envFrom.configMapRef envFrom.secretRef", Follows(REFERENCE)),
    ("envFrom.prefix", Is(Form::Variable)),
    ("resources", Meets(resources)),
    ("resizePolicy", Unique("resourceName")),
    ("resizePolicy.resourceName", OneOf(&["cpu", "memory"])),
    ("resizePolicy.restartPolicy", OneOf(&["NotRequired", "RestartContainer"])),
    ("livenessProbe readinessProbe startupProbe", Follows(PROBE)),
    (
        "livenessProbe.successThreshold startupProbe.successThreshold",
        Unless(|at, _| (*at.value != 1).then(|| at.invalid("must be 1"))),
    ),
    (
        "readinessProbe.terminationGracePeriodSeconds",
        Unless(|at, _| Some(at.invalid("must not be set for readinessProbes"))),
    ),
    ("lifecycle.postStart lifecycle.preStop", Follows(HANDLER)),
];

pub const INIT_CONTAINER: &[Rule] = &[(
    "livenessProbe readinessProbe startupProbe lifecycle",
    Unless(|at, container| {
        (container["restartPolicy"] != "Always")
            .then(|| at.forbidden("may not be set for init containers without restartPolicy=Always"))
    }),
)];

const PORT: &[Rule] = &[
    ("name", Is(Form::PortName)),
    ("containerPort", Unless(|at, _| if *at.value == 0 { Some(at.required("")) } else { at.between(1, 65535) })),
    ("hostPort", Between(1, 65535)),
];

/// Names an object in the same namespace.
pub const REFERENCE: &[Rule] = &[("name", Required), ("name", IsEmptyOr(Form::Subdomain))];

/// The variable's value is never shown: it may be a credential.
const VARIABLE: &[Rule] = &[
    ("name", Is(Form::Variable)),
    (
        "valueFrom",
        Unless(|at, variable| {
            let error = || at.invalid_as(&"".into(), "may not be specified when `value` is not empty");
            variable.get("value").map(|_| error().fix("keep one of value and valueFrom"))
        }),
    ),
    ("valueFrom", Follows(VARIABLE_SOURCE)),
];

const VARIABLE_SOURCE: &[Rule] = &[
    ("", Either(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"])),
    ("configMapKeyRef secretKeyRef", Follows(REFERENCE)),
    ("configMapKeyRef.key secretKeyRef.key", Is(Form::DataKey)),
    ("fieldRef", Unless(|at, _| pod_field(at, &VARIABLE_FIELDS).filter(|_| at.value["fieldPath"] != "spec.host"))),
    ("resourceFieldRef", Unless(resource_field)),
];

const VARIABLE_FIELDS: [&str; 9] = [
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

/// The downward API offers these fields, and any one label or annotation.
pub fn pod_field(selector: &At<'_>, offered: &[&str]) -> Option<FieldError> {
    let path = selector.get("fieldPath");
    let key = |map: &str| path.text().strip_prefix(map)?.strip_suffix("']");
    let key = key("metadata.labels['").map(Into::into).or_else(|| key("metadata.annotations['").map(str::to_lowercase));
    selector.get("apiVersion").one_of(&["v1"]).or_else(|| match key {
        Some(key) => Form::QualifiedName.fault(&key).map(|fault| path.invalid(fault)),
        None => path.one_of(offered).filter(|_| !path.text().is_empty()),
    })
}

pub fn resource_field(selector: &At<'_>, _: &Value) -> Option<FieldError> {
    const OFFERED: [&str; 6] = [
        "limits.cpu",
        "limits.ephemeral-storage",
        "limits.memory",
        "requests.cpu",
        "requests.ephemeral-storage",
        "requests.memory",
    ];
    let (resource, divisor) = (selector.get("resource"), selector.get("divisor"));
    let units = if resource.text().ends_with(".cpu") {
        "1m, 1"
    } else {
        "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei"
    };
    let is_odd = !matches!(divisor.text(), "" | "0") && units.split(", ").all(|unit| unit != divisor.text());
    let unknown = resource.one_of(&OFFERED).filter(|_| !resource.text().contains(".hugepages-"));
    unknown.or_else(|| is_odd.then(|| divisor.invalid(format!("only divisor's values {units} are supported"))))
}

pub fn resources(resources: &At<'_>, errors: &mut Errors) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    amounts(&limits, errors);
    amounts(&requests, errors);
    for (name, amount) in requests.value.entries() {
        let Some(request) = Quantity::from_json(amount) else { continue };
        let exact = is_exact(name);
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
    let names = || limits.value.entries().chain(requests.value.entries()).map(|(name, _)| name);
    if names().any(|name| name.starts_with("hugepages-")) && names().all(|name| name != "cpu" && name != "memory") {
        errors.push(resources.forbidden("HugePages require cpu or memory"));
    }
}

/// One side of a container's resources.
pub fn amounts(side: &At<'_>, errors: &mut Errors) {
    for (name, amount) in side.value.entries() {
        if let Some(fault) = Form::ContainerResource.fault(name) {
            errors.push(side.key(name).invalid_as(&name.as_str().into(), fault));
        }
        let Some(amount) = Quantity::from_json(amount) else { continue };
        let page = name.strip_prefix("hugepages-").and_then(|size| size.parse::<Quantity>().ok());
        if amount.nanos < 0 {
            errors.push(side.key(name).invalid("must be greater than or equal to 0"));
        } else if is_extended(name) && amount.as_i64().is_none() {
            errors.push(side.key(name).invalid("must be an integer"));
        } else if page.is_some_and(|page| amount.nanos.checked_rem(page.nanos) != Some(0)) {
            errors.push(side.key(name).invalid(format!("{amount} is not positive integer multiple of {name}")));
        }
    }
}

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// Whether a resource cannot be overcommitted, so that its request is its limit.
pub fn is_exact(name: &str) -> bool {
    is_extended(name) || name.starts_with("hugepages-")
}

const PROBE: &[Rule] = &[
    ("", Follows(HANDLER)),
    ("initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", AtLeast(0)),
    ("terminationGracePeriodSeconds", AtLeast(1)),
];

const HANDLER: &[Rule] = &[
    ("", Meets(one_action)),
    ("exec.command httpGet.port tcpSocket.port", Required),
    ("httpGet.port tcpSocket.port grpc.port", Meets(names::port)),
    ("httpGet.httpHeaders.name", Is(Form::Header)),
];

fn one_action(handler: &At<'_>, errors: &mut Errors) {
    let mut actions = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter().filter(|name| handler.has(name));
    errors.extend(actions.next().is_none().then(|| handler.required("must specify a handler type")));
    errors.extend(actions.map(|extra| handler.get(extra).forbidden("may not specify more than 1 handler type")));
}
