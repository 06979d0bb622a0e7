//! Rules about single fields, each with the path of the values that it applies to.

use std::collections::HashSet;
use std::net::IpAddr;

use gatehouse_model::{Json, Quantity};
use ipnet::IpNet;
use serde_json::Value;

use super::names::Form;
use super::network::address;
use crate::field::{At, Errors, FieldError};

/// A rule gets a value, and the spec or container that its path starts from.
type Rule = (&'static str, fn(&At<'_>, &Value) -> Option<FieldError>);

pub fn check(rules: &[Rule], holder: &At<'_>, errors: &mut Errors) {
    for (path, rule) in rules {
        errors.extend(holder.all(path).iter().filter_map(|at| rule(at, holder.value)));
    }
}

pub const CONTAINER: &[Rule] = &[
    ("env.valueFrom.secretKeyRef.key", |at, _| Form::DataKey.error(at)),
    ("env.valueFrom.configMapKeyRef.key", |at, _| Form::DataKey.error(at)),
    ("env.valueFrom.resourceFieldRef.resource", |at, _| {
        let known = [
            "limits.cpu",
            "limits.ephemeral-storage",
            "limits.memory",
            "requests.cpu",
            "requests.ephemeral-storage",
            "requests.memory",
        ];
        at.one_of(&known).filter(|_| !at.text().contains(".hugepages-"))
    }),
    ("readinessProbe.terminationGracePeriodSeconds", |at, _| Some(at.invalid("must not be set for readinessProbes"))),
    ("resizePolicy.resourceName", |at, _| at.one_of(&["cpu", "memory"])),
    ("resources", |at, _| {
        let names = || at.value["limits"].entries().chain(at.value["requests"].entries()).map(|(name, _)| name);
        let alone =
            names().any(|name| name.starts_with("hugepages-")) && names().all(|name| name != "cpu" && name != "memory");
        alone.then(|| at.forbidden("HugePages require cpu or memory"))
    }),
    ("volumeMounts", |at, _| {
        let both = at.find("subPathExpr").filter(|_| at.has("subPath"))?;
        Some(both.invalid("subPathExpr and subPath are mutually exclusive"))
    }),
];

pub const POD_SPEC: &[Rule] = &[
    ("containers.lifecycle.preStop.sleep.seconds", |at, spec| {
        let grace = spec["terminationGracePeriodSeconds"].as_i64()?;
        at.between(0, grace)
            .map(|_| at.invalid(format!("must be non-negative and less than terminationGracePeriodSeconds ({grace})")))
    }),
    ("containers.resources.claims.name", |at, spec| {
        let declared = spec["resourceClaims"].items().iter().any(|claim| claim["name"] == *at.value);
        (!declared)
            .then(|| at.says("Not found", format!("{}: must be one of the names in pod.spec.resourceClaims", at.value)))
    }),
    ("dnsConfig.nameservers", |at, _| address(at)),
    ("dnsConfig.options", |at, _| (!at.has("name")).then(|| at.required("must not be empty"))),
    ("hostAliases.ip", |at, _| address(at)),
    ("hostAliases.hostnames", |at, _| Form::Subdomain.error(at)),
    ("readinessGates.conditionType", |at, _| Form::QualifiedName.error(at)),
    ("securityContext.sysctls.name", |at, spec| {
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
        };
        if !at.text().split(['.', '/']).all(is_part) {
            return Some(at.invalid(r"must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$"));
        }
        (spec["hostNetwork"] == true && at.text().starts_with("net."))
            .then(|| at.invalid("may not be specified when 'hostNetwork' is true"))
    }),
    ("topologySpreadConstraints", |at, _| {
        let domains = at.find("minDomains").filter(|_| at.value["whenUnsatisfiable"] == "ScheduleAnyway")?;
        Some(domains.invalid("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not ScheduleAnyway"))
    }),
    ("", |at, _| {
        let mut seen = HashSet::new();
        at.get("topologySpreadConstraints").items().find_map(|it| {
            let pair = format!("\"{{{}, {}}}\"", it.value["topologyKey"].text(), it.value["whenUnsatisfiable"].text());
            seen.replace(pair).map(|pair| it.says("Duplicate value", pair))
        })
    }),
    ("volumes.configMap.items.mode", |at, _| file_mode(at)),
    ("volumes.secret.items.mode", |at, _| file_mode(at)),
    ("volumes.downwardAPI.items", |at, _| {
        (!at.has("fieldRef") && !at.has("resourceFieldRef"))
            .then(|| at.required("one of fieldRef and resourceFieldRef is required"))
    }),
    ("volumes.ephemeral", |at, _| (!at.has("volumeClaimTemplate")).then(|| at.get("volumeClaimTemplate").required(""))),
    ("volumes.nfs.path", |at, _| (!at.text().starts_with('/')).then(|| at.invalid("must be an absolute path"))),
    ("volumes.projected.sources.serviceAccountToken.expirationSeconds", |at, _| {
        at.at_least(600).map(|_| at.invalid("may not specify a duration less than 10 minutes"))
    }),
];

pub fn file_mode(mode: &At<'_>) -> Option<FieldError> {
    let error =
        mode.between(0, 0o777).map(|_| mode.invalid("must be a number between 0 and 0777 (octal), both inclusive"));
    error.map(|error| error.fix("write the mode with a leading zero, as in 0644"))
}

/// By kind, with paths from the object's root.
pub const KINDS: [(&str, &[Rule]); 10] = [
    (
        "Pod",
        &[("spec.nodeName", |at, pod| {
            pod["spec"]
                .get("schedulingGates")
                .map(|_| at.forbidden("cannot be set until all schedulingGates have been cleared"))
        })],
    ),
    (
        "Service",
        &[
            ("spec.allocateLoadBalancerNodePorts", of_load_balancer),
            ("spec.loadBalancerClass", of_load_balancer),
            ("spec.loadBalancerSourceRanges", |at, service| of_load_balancer(at, service).or_else(|| range(at))),
            ("spec.externalName", |at, _| {
                Form::Subdomain.fault(at.text().trim_end_matches('.')).map(|fault| at.invalid(fault))
            }),
            ("spec.externalIPs", |at, _| {
                let loopback = at.text().parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
                address(at)
                    .or_else(|| loopback.then(|| at.invalid("may not be in the loopback range (127.0.0.0/8, ::1/128)")))
            }),
            ("spec.trafficDistribution", |at, _| at.one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"])),
        ],
    ),
    (
        "Ingress",
        &[
            ("spec.tls.hosts", |at, _| {
                Form::Subdomain.fault(at.text().trim_start_matches("*.")).map(|fault| at.invalid(fault))
            }),
            ("metadata", |at, ingress| {
                let (annotated, named) =
                    (at.get("annotations").key("kubernetes.io/ingress.class"), &ingress["spec"]["ingressClassName"]);
                let differ =
                    annotated.value.is_string() && named.is_string() && annotated.value != named && !at.has("uid");
                differ.then(|| annotated.invalid("must match `ingressClassName` when both are specified"))
            }),
        ],
    ),
    (
        "NetworkPolicy",
        &[
            ("spec.ingress.ports", port_range),
            ("spec.egress.ports", port_range),
            ("spec.ingress.from.ipBlock", block),
            ("spec.egress.to.ipBlock", block),
        ],
    ),
    (
        "ConfigMap",
        &[("data", |at, map| {
            let (key, _) = at.value.entries().find(|(key, _)| map["binaryData"].get(key).is_some())?;
            Some(at.key(key).invalid_as(&key.as_str().into(), "duplicate of key present in binaryData"))
        })],
    ),
    (
        "PersistentVolume",
        &[
            ("spec", |at, _| {
                ["accessModes", "capacity"].into_iter().find(|name| !at.has(name)).map(|name| at.get(name).required(""))
            }),
            ("spec", |at, _| {
                (at.has("local") && !at.has("nodeAffinity"))
                    .then(|| at.get("nodeAffinity").required("Local volume requires node affinity"))
            }),
        ],
    ),
    (
        "PersistentVolumeClaim",
        &[("spec.accessModes", |at, claim| {
            let shared =
                at.text() == "ReadWriteOncePod" && claim["spec"]["accessModes"].texts().any(|mode| mode != at.text());
            shared.then(|| at.forbidden("may not use ReadWriteOncePod with other access modes"))
        })],
    ),
    (
        "ResourceQuota",
        &[
            ("spec.hard", |at, _| {
                let is_count = |name: &str| name.starts_with("count/") || (name.ends_with('s') && !name.contains('/'));
                let is_fraction = |amount| Quantity::from_json(amount).is_some_and(|amount| amount.as_i64().is_none());
                let (name, _) = at.value.entries().find(|(name, amount)| is_count(name) && is_fraction(amount))?;
                Some(at.key(name).invalid("must be an integer"))
            }),
            ("spec.scopes", |at, quota| {
                let mut names = quota["spec"]["hard"].entries().map(|(name, _)| name);
                let unfit = at.text() == "BestEffort" && names.any(|name| name != "pods" && !name.contains('/'));
                unfit.then(|| at.invalid("unsupported scope applied to resource"))
            }),
        ],
    ),
    (
        "LimitRange",
        &[("spec.limits.type", |at, _| {
            let unknown =
                at.one_of(&["Container", "Pod", "PersistentVolumeClaim"]).filter(|_| !at.text().contains('/'));
            unknown.map(|_| at.invalid("must be a standard limit type or fully qualified"))
        })],
    ),
    (
        "HorizontalPodAutoscaler",
        &[
            ("spec.scaleTargetRef", |at, _| {
                let version = at.get("apiVersion");
                let lacks_group = !version.text().contains('/') && at.value["kind"] != "ReplicationController";
                lacks_group.then(|| version.invalid_as(&version.text().into(), "apiVersion must specify API group"))
            }),
            ("spec.metrics", |at, _| {
                (at.value.entries().count() < 2)
                    .then(|| at.required("must populate information for the given metric source"))
            }),
            ("spec.metrics.resource.target", |at, _| {
                let unset = !at.has("averageUtilization") && !at.has("averageValue");
                unset.then(|| {
                    at.get("averageUtilization").required("must set either a target raw value or a target utilization")
                })
            }),
        ],
    ),
];

fn of_load_balancer(at: &At<'_>, service: &Value) -> Option<FieldError> {
    (service["spec"]["type"] != "LoadBalancer").then(|| at.forbidden("may only be used when `type` is 'LoadBalancer'"))
}

fn range(at: &At<'_>) -> Option<FieldError> {
    let malformed = at.value.is_string() && at.text().trim().parse::<IpNet>().is_err();
    malformed.then(|| at.invalid("must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)"))
}

fn port_range(port: &At<'_>, _: &Value) -> Option<FieldError> {
    let end = port.get("endPort");
    end.at_least(port.value["port"].as_i64()?).map(|_| end.invalid("must be greater than or equal to `port`"))
}

fn block(block: &At<'_>, _: &Value) -> Option<FieldError> {
    let cidr = block.get("cidr");
    let Ok(whole) = cidr.text().parse::<IpNet>() else { return range(&cidr) };
    block.get("except").items().find_map(|at| match at.text().parse::<IpNet>() {
        Ok(part) => (!whole.contains(&part) || part.prefix_len() <= whole.prefix_len())
            .then(|| at.invalid("must be a strict subset of `cidr`")),
        Err(_) => range(&at),
    })
}
