//! Defaults of Services, storage, access and the other common kinds.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gatehouse_model::Json;
use gatehouse_model::kinds::RBAC_GROUP;
use gatehouse_model::selector::NAME_LABEL;
use serde_json::{Value, json};

use super::{each, fill, inherit, or, round_up};

pub fn service(service: &mut Value) {
    each(service, "spec", &mut |spec| {
        or(spec, "type", "ClusterIP");
        or(spec, "sessionAffinity", "None");
        if spec["sessionAffinity"] == "ClientIP" {
            let timeout = spec.at_mut(&["sessionAffinityConfig", "clientIP", "timeoutSeconds"]);
            *timeout = timeout.as_i64().unwrap_or(10800).into();
        } else {
            spec["sessionAffinityConfig"] = Value::Null;
        }
        each(spec, "ports", &mut |port| {
            if port["targetPort"].is_null() || port["targetPort"] == 0 || port["targetPort"] == "" {
                port["targetPort"] = port["port"].clone();
            }
        });
        let kind = spec["type"].text().to_owned();
        if kind == "NodePort" || kind == "LoadBalancer" || (kind == "ClusterIP" && spec["externalIPs"].is_array()) {
            or(spec, "externalTrafficPolicy", "Cluster");
        }
        if kind != "ExternalName" {
            or(spec, "internalTrafficPolicy", "Cluster");
        }
        if kind == "LoadBalancer" {
            or(spec, "allocateLoadBalancerNodePorts", true);
        }
    });
}

pub fn endpoints(endpoints: &mut Value) {
    fill(endpoints, "subsets.ports.protocol", "TCP");
}

pub fn namespace(namespace: &mut Value) {
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        *namespace.at_mut(&["metadata", "labels", NAME_LABEL]) = name;
    }
    fill(namespace, "status.phase", "Active");
}

pub fn secret(secret: &mut Value) {
    or(secret, "type", "Opaque");
    let plain = secret.as_object_mut().and_then(|fields| fields.remove("stringData")).unwrap_or_default();
    for (key, text) in plain.entries() {
        *secret.at_mut(&["data", key]) = STANDARD.encode(text.text()).into();
    }
}

pub fn limit_range(range: &mut Value) {
    each(range, "spec.limits", &mut |limit| {
        if limit["type"] == "Container" {
            for (to, from) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
                inherit(limit, to, &limit[from].clone());
            }
        }
    });
}

pub fn volume(volume: &mut Value) {
    fill(volume, "spec.persistentVolumeReclaimPolicy", "Retain");
    fill(volume, "spec.volumeMode", "Filesystem");
    fill(volume, "spec.hostPath.type", "");
    fill(volume, "status.phase", "Pending");
}

pub fn claim(claim: &mut Value) {
    each(claim, "spec", &mut claim_spec);
    fill(claim, "status.phase", "Pending");
}

pub fn claim_spec(spec: &mut Value) {
    or(spec, "volumeMode", "Filesystem");
    each(spec, "resources.requests", &mut round_up);
}

pub fn network_policy(policy: &mut Value) {
    each(policy, "spec", &mut |spec| {
        let types = if spec["egress"].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) };
        or(spec, "policyTypes", types);
        fill(spec, "ingress.ports.protocol", "TCP");
        fill(spec, "egress.ports.protocol", "TCP");
    });
}

pub fn binding(binding: &mut Value) {
    fill(binding, "roleRef.apiGroup", RBAC_GROUP);
    each(binding, "subjects", &mut |subject| {
        if subject["kind"] == "User" || subject["kind"] == "Group" {
            or(subject, "apiGroup", RBAC_GROUP);
        }
    });
}

pub fn autoscaler(autoscaler: &mut Value) {
    fill(autoscaler, "spec.minReplicas", 1);
    if autoscaler["apiVersion"] != "autoscaling/v2" {
        return;
    }
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}});
    fill(autoscaler, "spec.metrics", json!([{"type": "Resource", "resource": cpu}]));
    each(autoscaler, "spec.behavior", &mut |behavior| {
        let step = |unit: &str, value: u8| json!({"type": unit, "value": value, "periodSeconds": 15});
        let up = [step("Pods", 4), step("Percent", 100)];
        inherit(behavior, "scaleUp", &json!({"stabilizationWindowSeconds": 0, "selectPolicy": "Max", "policies": up}));
        inherit(behavior, "scaleDown", &json!({"selectPolicy": "Max", "policies": [step("Percent", 100)]}));
    });
}

pub fn storage_class(class: &mut Value) {
    or(class, "reclaimPolicy", "Delete");
    or(class, "volumeBindingMode", "Immediate");
}

pub fn storage_driver(driver: &mut Value) {
    each(driver, "spec", &mut |spec| {
        or(spec, "attachRequired", true);
        or(spec, "fsGroupPolicy", "ReadWriteOnceWithFSType");
        or(spec, "volumeLifecycleModes", json!(["Persistent"]));
        for name in ["podInfoOnMount", "requiresRepublish", "seLinuxMount", "storageCapacity"] {
            or(spec, name, false);
        }
    });
}

pub fn endpoint_slice(slice: &mut Value) {
    fill(slice, "ports.name", "");
    fill(slice, "ports.protocol", "TCP");
}

pub fn priority_class(class: &mut Value) {
    or(class, "preemptionPolicy", "PreemptLowerPriority");
}

pub fn ingress_class(class: &mut Value) {
    fill(class, "spec.parameters.scope", "Cluster");
}

pub fn definition(crd: &mut Value) {
    let kind = crd["spec"]["names"]["kind"].text().to_owned();
    fill(crd, "spec.names.singular", kind.to_lowercase());
    fill(crd, "spec.names.listKind", format!("{kind}List"));
    fill(crd, "spec.conversion", json!({"strategy": "None"}));
    fill(crd, "spec.conversion.webhook.clientConfig.service.port", 443);
}

pub fn webhooks(configuration: &mut Value) {
    if configuration["kind"] == "MutatingWebhookConfiguration" {
        fill(configuration, "webhooks.reinvocationPolicy", "Never");
    }
    each(configuration, "webhooks", &mut |webhook| {
        or(webhook, "failurePolicy", "Fail");
        or(webhook, "timeoutSeconds", 10);
        fill(webhook, "clientConfig.service.port", 443);
        matching(webhook);
    });
}

pub fn admission_policy(policy: &mut Value) {
    fill(policy, "spec.failurePolicy", "Fail");
    each(policy, "spec.matchConstraints", &mut matching);
}

pub fn admission_binding(binding: &mut Value) {
    each(binding, "spec.matchResources", &mut matching);
}

fn matching(holder: &mut Value) {
    or(holder, "matchPolicy", "Equivalent");
    or(holder, "namespaceSelector", json!({}));
    or(holder, "objectSelector", json!({}));
    for scope in ["rules.scope", "resourceRules.scope", "excludeResourceRules.scope"] {
        fill(holder, scope, "*");
    }
}
