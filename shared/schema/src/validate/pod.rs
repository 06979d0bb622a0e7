//! A Pod's spec, in a Pod or a template.

use std::collections::HashSet;

use gatehouse_model::{Json, Quantity, workload};
use serde_json::Value;

use super::names::{self, Form};
use super::{config, container, details, meta, security};
use crate::field::{At, Errors};
use crate::resources::{amounts, of_containers};

pub fn pod(pod: &At<'_>, errors: &mut Errors) {
    let at = pod.get("spec");
    spec(&at, &Value::Null, errors);
    app_armor(pod, errors);
    for container in at.get("containers").items().chain(at.get("initContainers").items()) {
        let image = container.get("image");
        if image.text().trim() != image.text() {
            errors.push(image.invalid("must not have leading or trailing whitespace"));
        }
    }
    // Only a Pod that was stored, and so has a UID, can have gained them.
    if let Some(ephemeral) = at.find("ephemeralContainers").filter(|_| !pod.get("metadata").has("uid")) {
        errors.push(ephemeral.forbidden("cannot be set on create; use the ephemeralcontainers updates instead"));
    }
}

/// A StatefulSet that is the `owner` gives its Pods their host names, and a volume for each claim template.
pub fn template(template: &At<'_>, owner: &Value, errors: &mut Errors) {
    meta::labels_and_annotations(&template.get("metadata"), errors);
    let at = template.get("spec");
    spec(&at, owner, errors);
    app_armor(template, errors);
    errors.extend(
        at.find("ephemeralContainers").map(|at| at.forbidden("ephemeral containers not allowed in pod template")),
    );
}

fn spec(spec: &At<'_>, owner: &Value, errors: &mut Errors) {
    let mut volumes = HashSet::new();
    for at in spec.get("volumes").items() {
        names::unique(&at, Form::Label, &mut volumes, errors);
        volume(&at, errors);
    }
    volumes.extend(owner["spec"]["volumeClaimTemplates"].items().iter().map(|claim| claim["metadata"]["name"].text()));
    if !spec.has("containers") {
        errors.push(spec.get("containers").required(""));
    }
    let mut seen = HashSet::new();
    for (list, init) in [("containers", false), ("initContainers", true)] {
        for at in spec.get(list).items() {
            names::unique(&at, Form::Label, &mut seen, errors);
            container::check(&at, init, &volumes, errors);
        }
    }
    host_ports(spec, errors);
    if let Some(resources) = spec.find("resources") {
        container::resources(&resources, errors);
        holds_containers(spec, &resources, errors);
    }
    meta::labels(&spec.get("nodeSelector"), errors);
    security::pod(spec, errors);
    if spec.value["dnsPolicy"] == "None" && !spec.get("dnsConfig").has("nameservers") {
        errors.push(spec.get("dnsConfig").required("must provide `dnsConfig` when `dnsPolicy` is None"));
    }
    for name in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        Form::Subdomain.check(&spec.get(name), errors);
    }
    for name in ["hostname", "subdomain"].into_iter().filter(|_| owner["kind"] != "StatefulSet") {
        Form::Label.check(&spec.get(name), errors);
    }
    errors.extend(spec.get("activeDeadlineSeconds").between(1, i32::MAX.into()));
    spec.get("tolerations").items().for_each(|at| toleration(&at, errors));
    scheduling(spec, errors);
    details::check(details::POD_SPEC, spec, errors);
}

/// A Pod's own resources are no less than its containers'.
fn holds_containers(spec: &At<'_>, own: &At<'_>, errors: &mut Errors) {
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

fn volume(volume: &At<'_>, errors: &mut Errors) {
    for (source, _) in volume.value.entries().filter(|(field, value)| *field != "name" && value.is_object()).skip(1) {
        errors.push(volume.get(source).forbidden("may not specify more than 1 volume type"));
    }
    for (source, name) in [("secret", "secretName"), ("configMap", "name")] {
        errors.extend(volume.find(source).filter(|at| !at.has(name)).map(|at| at.get(name).required("")));
    }
    for source in ["secret", "configMap", "downwardAPI", "projected"].into_iter().filter_map(|name| volume.find(name)) {
        errors.extend(details::file_mode(&source.get("defaultMode")));
        source.get("items").items().for_each(|item| container::relative_path(&item.get("path"), errors));
    }
    if let Some(path) = volume.find("hostPath").map(|at| at.get("path"))
        && path.text().split('/').any(|part| part == "..")
    {
        errors.push(path.invalid("must not contain '..'"));
    }
    if let Some(template) = volume.find("ephemeral").and_then(|at| at.find("volumeClaimTemplate")) {
        config::claim(&template, errors);
    }
}

fn app_armor(pod: &At<'_>, errors: &mut Errors) {
    let annotations = pod.get("metadata").get("annotations");
    for (key, profile) in annotations.value.entries() {
        let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") else { continue };
        if workload::containers(&pod.value["spec"]).all(|(_, _, container)| container["name"] != name) {
            errors.push(annotations.key(key).invalid_as(&name.into(), "container not found"));
        }
        if !matches!(profile.text(), "" | "runtime/default" | "unconfined") && !profile.text().starts_with("localhost/")
        {
            errors.push(annotations.key(key).invalid(format!("invalid AppArmor profile name: {profile}")));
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

fn toleration(toleration: &At<'_>, errors: &mut Errors) {
    let operator = toleration.get("operator");
    Form::QualifiedName.check(&toleration.get("key"), errors);
    if !toleration.has("key") && operator.text() != "Exists" {
        let detail = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
        errors.push(operator.invalid_as(&operator.text().into(), detail));
    }
    if toleration.has("tolerationSeconds") && toleration.value["effect"] != "NoExecute" {
        let effect = toleration.get("effect");
        errors.push(
            effect.invalid_as(&effect.text().into(), "effect must be 'NoExecute' when `tolerationSeconds` is set"),
        );
    }
    Form::LabelValue.check(&toleration.get("value"), errors);
    if operator.text() == "Exists" && toleration.has("value") {
        errors.push(operator.invalid_as(&toleration.value["value"], "value must be empty when `operator` is 'Exists'"));
    }
}

fn scheduling(spec: &At<'_>, errors: &mut Errors) {
    for constraint in spec.get("topologySpreadConstraints").items() {
        let skew = constraint.get("maxSkew");
        errors.extend(skew.at_least(1).map(|_| skew.invalid("must be greater than zero")));
        meta::selector(&constraint.get("labelSelector"), errors);
    }
    let Some(affinity) = spec.find("affinity") else { return };
    for side in ["nodeAffinity", "podAffinity", "podAntiAffinity"].into_iter().filter_map(|name| affinity.find(name)) {
        let required = side.get("requiredDuringSchedulingIgnoredDuringExecution");
        let mut terms: Vec<_> = required.items().chain(required.get("nodeSelectorTerms").items()).collect();
        for preferred in side.get("preferredDuringSchedulingIgnoredDuringExecution").items() {
            let weight = preferred.get("weight");
            errors.extend(weight.between(1, 100).map(|_| weight.invalid("must be in the range 1-100")));
            terms.extend(preferred.find("preference").or(preferred.find("podAffinityTerm")));
        }
        for term in terms {
            meta::selector(&term.get("labelSelector"), errors);
            term.get("matchExpressions").items().for_each(|at| meta::requirement(&at, &["Gt", "Lt"], errors));
        }
    }
}
