//! Defaults of Pods and Pod templates.

use gatehouse_model::workload::CONTAINER_LISTS;
use gatehouse_model::{Json, Quantity};
use serde_json::{Value, json};

use super::{each, fill, inherit, or, others, round_up};
use crate::resources;

pub fn spec(spec: &mut Value) {
    or(spec, "dnsPolicy", "ClusterFirst");
    or(spec, "restartPolicy", "Always");
    or(spec, "schedulerName", "default-scheduler");
    or(spec, "securityContext", json!({}));
    or(spec, "terminationGracePeriodSeconds", 30);
    if let Some(account) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec["serviceAccountName"] = account.clone();
        spec["serviceAccount"] = account;
    }
    for list in CONTAINER_LISTS {
        each(spec, list, &mut container);
    }
    each(spec, "volumes", &mut volume);
}

/// What a Pod gets and a template does not.
pub fn pod(pod: &mut Value) {
    each(pod, "spec", &mut |spec| {
        or(spec, "enableServiceLinks", true);
        let host_network = spec["hostNetwork"] == true;
        for list in ["initContainers", "containers"] {
            each(spec, list, &mut |container| {
                each(container, "resources", &mut |resources| {
                    inherit(resources, "requests", &resources["limits"].clone())
                });
                if host_network {
                    each(container, "ports", &mut |port| or(port, "hostPort", port["containerPort"].clone()));
                }
            });
        }
        pod_level_requests(spec);
    });
}

/// A Pod with limits of its own requests what its containers do, or else those limits.
fn pod_level_requests(spec: &mut Value) {
    let limits = spec["resources"]["limits"].clone();
    if limits.is_object() {
        let summed = resources::of_containers(spec, "requests");
        let shared = summed.iter().filter(|(name, _)| matches!(name.as_str(), "cpu" | "memory"));
        let shared: Value = shared.map(|(name, amount)| (name.clone(), Quantity::to_string(amount))).collect();
        inherit(&mut spec["resources"], "requests", &shared);
        inherit(&mut spec["resources"], "requests", &limits);
    }
}

fn container(container: &mut Value) {
    or(container, "imagePullPolicy", pull_policy(container["image"].text()));
    or(container, "terminationMessagePath", "/dev/termination-log");
    or(container, "terminationMessagePolicy", "File");
    fill(container, "env.valueFrom.fieldRef.apiVersion", "v1");
    fill(container, "env.valueFrom.resourceFieldRef.divisor", "0");
    each(container, "resources.limits", &mut round_up);
    each(container, "resources.requests", &mut round_up);
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        each(container, name, &mut |probe| {
            let numbers =
                [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)];
            numbers.into_iter().for_each(|(name, number)| or(probe, name, number));
            http_get(probe);
        });
    }
    each(container, "lifecycle.postStart", &mut http_get);
    each(container, "lifecycle.preStop", &mut http_get);
}

fn http_get(handler: &mut Value) {
    fill(handler, "httpGet.path", "/");
    fill(handler, "httpGet.scheme", "HTTP");
}

/// `Always` for the tag `latest`, which an image with no tag and no digest has. A name that does not parse has no tag.
fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let (repository, tag) = match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    };
    let is_host =
        |first: &str| first.contains(['.', ':']) || first == "localhost" || first.contains(char::is_uppercase);
    let path = repository.split_once('/').filter(|(first, _)| is_host(first)).map_or(repository, |(_, path)| path);
    let parses = repository.starts_with(char::is_alphanumeric)
        && !path.is_empty()
        && path.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/".contains(c));
    if parses && tag.map_or(digest.is_none(), |tag| tag == "latest") { "Always" } else { "IfNotPresent" }
}

fn volume(volume: &mut Value) {
    if volume.entries().all(|(field, _)| field == "name") {
        or(volume, "emptyDir", json!({}));
    }
    for source in ["secret", "configMap", "downwardAPI", "projected"] {
        each(volume, source, &mut |source| or(source, "defaultMode", 0o644));
    }
    for files in ["downwardAPI.items", "projected.sources.downwardAPI.items"] {
        each(volume, files, &mut |file| {
            fill(file, "fieldRef.apiVersion", "v1");
            fill(file, "resourceFieldRef.divisor", "0");
        });
    }
    fill(volume, "projected.sources.serviceAccountToken.expirationSeconds", 3600);
    fill(volume, "hostPath.type", "");
    each(volume, "ephemeral.volumeClaimTemplate.spec", &mut others::claim_spec);
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_latest_tag_is_always_pulled() {
        for image in ["nginx", "nginx:latest", "registry:5000/team/app", "nginx:latest@sha256:0a"] {
            assert_eq!(super::pull_policy(image), "Always", "{image}");
        }
        for image in ["nginx:1.27", "registry:5000/app:2", "nginx@sha256:0a", "", "Nginx"] {
            assert_eq!(super::pull_policy(image), "IfNotPresent", "{image}");
        }
    }
}
