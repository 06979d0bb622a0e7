//! The server's rules for built-in kinds, beyond what their types declare.

mod access;
mod admission;
mod autoscaler;
mod config;
mod container;
mod definition;
mod job;
mod limits;
mod meta;
mod names;
mod network;
mod pod;
mod scheduling;
mod security;
mod service;
mod storage;
mod structural;
mod table;
mod update;
mod volumes;
mod workload;

use gatehouse_model::Json;
pub use meta::{embedded, metadata};
use serde_json::Value;

use self::table::Rule;
use crate::field::{At, Errors};

const KINDS: &[(&str, &[Rule])] = &[
    ("Pod", pod::POD),
    ("PodTemplate", pod::POD_TEMPLATE),
    ("Deployment", workload::DEPLOYMENT),
    ("ReplicaSet", workload::REPLICA_SET),
    ("ReplicationController", workload::REPLICATION_CONTROLLER),
    ("StatefulSet", workload::STATEFUL_SET),
    ("DaemonSet", workload::DAEMON_SET),
    ("PodDisruptionBudget", workload::DISRUPTION_BUDGET),
    ("Job", job::JOB),
    ("CronJob", job::CRON_JOB),
    ("HorizontalPodAutoscaler", autoscaler::AUTOSCALER),
    ("PriorityClass", scheduling::PRIORITY_CLASS),
    ("RuntimeClass", scheduling::RUNTIME_CLASS),
    ("Service", service::SERVICE),
    ("Endpoints", service::ENDPOINTS),
    ("EndpointSlice", service::ENDPOINT_SLICE),
    ("Ingress", network::INGRESS),
    ("IngressClass", network::INGRESS_CLASS),
    ("NetworkPolicy", network::POLICY),
    ("Namespace", config::NAMESPACE),
    ("ConfigMap", config::CONFIG_MAP),
    ("Secret", config::SECRET),
    ("Lease", config::LEASE),
    ("ResourceQuota", limits::QUOTA),
    ("LimitRange", limits::LIMIT_RANGE),
    ("PersistentVolumeClaim", storage::CLAIM),
    ("PersistentVolume", storage::VOLUME),
    ("StorageClass", storage::CLASS),
    ("VolumeAttributesClass", storage::ATTRIBUTES_CLASS),
    ("CSIDriver", storage::DRIVER),
    ("CustomResourceDefinition", definition::DEFINITION),
    ("ServiceAccount", &[]),
    ("Role", access::ROLE),
    ("ClusterRole", access::ROLE),
    ("RoleBinding", access::BINDING),
    ("ClusterRoleBinding", access::BINDING),
    ("ValidatingWebhookConfiguration", admission::WEBHOOKS),
    ("MutatingWebhookConfiguration", admission::WEBHOOKS),
    ("ValidatingAdmissionPolicy", admission::VALIDATING_POLICY),
    ("ValidatingAdmissionPolicyBinding", admission::VALIDATING_BINDING),
    ("MutatingAdmissionPolicy", admission::MUTATING_POLICY),
    ("MutatingAdmissionPolicyBinding", admission::BINDING),
];

pub fn rules_of(kind: &str) -> Option<&'static [Rule]> {
    KINDS.iter().find(|(known, _)| *known == kind).map(|(_, rules)| *rules)
}

pub fn built_in(object: &At<'_>, old: &Value, errors: &mut Errors) {
    let faults = |object: &At<'_>| {
        let mut faults = Vec::new();
        table::check(rules_of(object.value["kind"].text()).unwrap_or_default(), object, &mut faults);
        faults
    };
    let mut found = faults(object);
    // A server goes on accepting what it has stored, though its rules have since been tightened.
    if !found.is_empty() && !old["metadata"]["uid"].is_null() {
        let stored = faults(&At::root(old));
        found.retain(|error| !stored.contains(error));
    }
    errors.extend(found);
    if !old.is_null() {
        update::check(object, old, errors);
    }
}
