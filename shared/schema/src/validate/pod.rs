//! A Pod's spec, in a Pod or a template.

use std::collections::{HashMap, HashSet};

use gatehouse_model::{Json, Quantity, workload};
use serde_json::Value;

use super::names::{self, Form};
use super::table::Check::*;
use super::table::{self, Rule};
use super::{container, meta, scheduling, security, volumes};
use crate::field::{At, Errors, FieldError};
use crate::resources::{amounts, of_containers};

pub const POD: &[Rule] = &[
    ("", Meets(|pod, errors| spec(&pod.get("spec"), &Value::Null, errors))),
    ("", Meets(annotations)),
    (
        "spec.containers.image spec.initContainers.image",
        Unless(|at, _| {
            (at.text().trim() != at.text()).then(|| at.invalid("must not have leading or trailing whitespace"))
        }),
    ),
    (
        "spec",
        // Only a Pod that was stored, and so has a UID, can have gained them.
        Unless(|at, pod| {
            let ephemeral = at.find("ephemeralContainers").filter(|_| pod["metadata"]["uid"].is_null())?;
            Some(ephemeral.forbidden("cannot be set on create; use the ephemeralcontainers updates instead"))
        }),
    ),
    (
        "spec.nodeName",
        Unless(|at, pod| {
            let gates = pod["spec"].get("schedulingGates");
            gates.map(|_| at.forbidden("cannot be set until all schedulingGates have been cleared"))
        }),
    ),
];

pub const POD_TEMPLATE: &[Rule] = &[("", Meets(|at, errors| template(&at.get("template"), &Value::Null, errors)))];

/// A StatefulSet that is the `owner` gives its Pods their host names, and a volume for each claim template.
pub fn template(template: &At<'_>, owner: &Value, errors: &mut Errors) {
    meta::labels_and_annotations(&template.get("metadata"), errors);
    let at = template.get("spec");
    spec(&at, owner, errors);
    annotations(template, errors);
    errors.extend(
        at.find("ephemeralContainers").map(|at| at.forbidden("ephemeral containers not allowed in pod template")),
    );
}

fn spec(spec: &At<'_>, owner: &Value, errors: &mut Errors) {
    table::check(SPEC, spec, errors);
    let is_claim = |volume: &Value| volume["persistentVolumeClaim"].is_object() || volume["ephemeral"].is_object();
    let own = spec.value["volumes"].items().iter().map(|volume| (volume["name"].text(), is_claim(volume)));
    let claims = owner["spec"]["volumeClaimTemplates"].items().iter();
    let volumes: HashMap<_, _> = own.chain(claims.map(|claim| (claim["metadata"]["name"].text(), true))).collect();
    let mut seen = HashSet::new();
    for at in spec.get("containers").items().chain(spec.get("initContainers").items()) {
        names::unique(&at, Form::Label, &mut seen, errors);
        volumes::mounts(&at, &volumes, errors);
    }
    for name in ["hostname", "subdomain"].into_iter().filter(|_| owner["kind"] != "StatefulSet") {
        Form::Label.check(&spec.get(name), errors);
    }
}

const SPEC: &[Rule] = &[
    ("volumes", Unique("name")),
    ("volumes", Follows(volumes::VOLUME)),
    ("containers", Required),
    ("containers initContainers", Follows(container::CONTAINER)),
    ("initContainers", Follows(container::INIT_CONTAINER)),
    (
        "containers.resizePolicy.restartPolicy",
        Unless(|at, spec| {
            (spec["restartPolicy"] == "Never" && at.value != "NotRequired")
                .then(|| at.invalid("must be 'NotRequired' when `restartPolicy` is 'Never'"))
        }),
    ),
    ("containers.lifecycle initContainers.lifecycle", Unless(sleeps_too_long)),
    ("", Meets(host_ports)),
    ("resources", Meets(container::resources)),
    ("", Meets(holds_containers)),
    ("resourceClaims", Unique("name")),
    ("resourceClaims", Either(&["resourceClaimName", "resourceClaimTemplateName"])),
    ("resourceClaims.name containers.resources.claims.request", Is(Form::Label)),
    ("resourceClaims.resourceClaimName resourceClaims.resourceClaimTemplateName", Is(Form::Subdomain)),
    ("containers.resources.claims", Unique("")),
    (
        "containers.resources.claims.name initContainers.resources.claims.name",
        Unless(|at, spec| {
            let declared = spec["resourceClaims"].items().iter().any(|claim| claim["name"] == *at.value);
            let detail = || format!("{}: must be one of the names in pod.spec.resourceClaims", at.value);
            (!declared).then(|| at.says("Not found", detail()))
        }),
    ),
    ("", Meets(security::pod)),
    (
        "",
        Unless(|at, spec| {
            (spec["dnsPolicy"] == "None" && spec["dnsConfig"]["nameservers"].is_null())
                .then(|| at.get("dnsConfig").required("must provide `dnsConfig` when `dnsPolicy` is None"))
        }),
    ),
    ("dnsConfig", Follows(DNS)),
    ("hostAliases.ip", Is(Form::Address)),
    ("hostAliases.hostnames serviceAccountName nodeName priorityClassName runtimeClassName", Is(Form::Subdomain)),
    ("activeDeadlineSeconds", Between(1, i32::MAX as i64)),
    ("readinessGates.conditionType", Is(Form::QualifiedName)),
    ("", Follows(scheduling::POD_SPEC)),
];

const DNS: &[Rule] = &[
    ("nameservers", AtMost(3)),
    ("nameservers", Is(Form::Address)),
    ("searches", AtMost(32)),
    (
        "searches",
        Unless(|at, _| {
            let domain = at.text().strip_suffix('.').unwrap_or(at.text()).replace('_', "a");
            Form::Subdomain.fault(&domain).filter(|_| at.value != ".").map(|fault| at.invalid(fault))
        }),
    ),
    ("options.name", Required),
];

fn sleeps_too_long(lifecycle: &At<'_>, spec: &Value) -> Option<FieldError> {
    let grace = spec["terminationGracePeriodSeconds"].as_i64()?;
    let seconds = ["postStart", "preStop"].map(|hook| lifecycle.get(hook).get("sleep").get("seconds"));
    let long = seconds.iter().find(|at| at.between(0, grace).is_some())?;
    Some(long.invalid(format!("must be non-negative and less than terminationGracePeriodSeconds ({grace})")))
}

/// A Pod's own resources are no less than its containers'.
fn holds_containers(spec: &At<'_>, errors: &mut Errors) {
    let Some(own) = spec.find("resources") else { return };
    let (requests, limits) = (own.get("requests"), amounts(&own.value["limits"]));
    for (name, sum) in of_containers(spec.value, "requests") {
        let at = requests.key(&name);
        if Quantity::from_json(at.value).is_some_and(|request| request < sum) {
            errors.push(at.invalid(format!("must be greater than or equal to aggregate container requests of {sum}")));
        }
    }
    for at in spec.get("containers").items().map(|container| container.get("resources").get("limits")) {
        for (name, most) in limits.iter().filter(|(name, most)| Quantity::from_json(&at.value[name]) > Some(**most)) {
            errors.push(at.key(name).invalid(format!("must be less than or equal to pod limits of {most}")));
        }
    }
}

/// Those that the server reads.
fn annotations(pod: &At<'_>, errors: &mut Errors) {
    for (key, value) in pod.value["metadata"]["annotations"].entries() {
        let (at, text) = (|| pod.get("metadata").get("annotations").key(key), value.text());
        let is_profile = matches!(text, "runtime/default" | "unconfined") || text.starts_with("localhost/");
        match key.split_once('/').unwrap_or_default() {
            ("container.apparmor.security.beta.kubernetes.io", name) => {
                if workload::containers(&pod.value["spec"]).all(|(_, _, container)| container["name"] != name) {
                    errors.push(at().invalid_as(&name.into(), "container not found"));
                }
                if !is_profile && !text.is_empty() {
                    errors.push(at().invalid(format!("invalid AppArmor profile name: {value}")));
                }
            }
            ("seccomp.security.alpha.kubernetes.io", "pod") | ("container.seccomp.security.alpha.kubernetes.io", _)
                if !is_profile && text != "docker/default" =>
            {
                errors.push(at().invalid("must be a valid seccomp profile"));
            }
            ("seccomp.security.alpha.kubernetes.io", "pod") => {
                let profile = &pod.value["spec"]["securityContext"]["seccompProfile"];
                let agrees = match profile["type"].text() {
                    "RuntimeDefault" => text.ends_with("/default"),
                    "Unconfined" => text == "unconfined",
                    "Localhost" => text.strip_prefix("localhost/") == profile["localhostProfile"].as_str(),
                    _ => true,
                };
                errors.extend((!agrees).then(|| at().forbidden("seccomp type in annotation and field must match")));
            }
            ("controller.kubernetes.io", "pod-deletion-cost")
                if !text.parse::<i32>().is_ok_and(|cost| cost.to_string() == text) =>
            {
                errors.push(at().invalid("must be a 32bit integer"));
            }
            _ => {}
        }
    }
}

fn host_ports(spec: &At<'_>, errors: &mut Errors) {
    let mut taken = HashSet::new();
    for port in spec.get("containers").items().flat_map(|container| container.get("ports").items()) {
        let Some(host) = port.find("hostPort") else { continue };
        if spec.value["hostNetwork"] == true && *host.value != port.value["containerPort"] {
            errors.push(host.invalid("must match `containerPort` when `hostNetwork` is true"));
        }
        let key = format!("{}/{}/{}", port.value["protocol"].text(), port.value["hostIP"].text(), host.value);
        errors.extend(taken.replace(key).map(|key| host.says("Duplicate value", format!("{key:?}"))));
    }
}
