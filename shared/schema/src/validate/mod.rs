//! The server's most common rules for built-in kinds, beyond what their types declare.

mod access;
mod config;
mod container;
mod details;
mod meta;
mod names;
mod network;
mod pod;
mod security;
mod update;
mod workload;

use gatehouse_model::Json;
pub use meta::metadata;
use serde_json::Value;

use crate::field::{At, Errors};

type Rules = fn(&At<'_>, &mut Errors);

const RULES: [(&str, Rules); 26] = [
    ("Pod", pod::pod),
    ("Deployment", workload::deployment),
    ("ReplicaSet", workload::replica_set),
    ("ReplicationController", workload::replication_controller),
    ("StatefulSet", workload::stateful_set),
    ("DaemonSet", workload::daemon_set),
    ("Job", workload::job),
    ("CronJob", workload::cron_job),
    ("HorizontalPodAutoscaler", workload::autoscaler),
    ("PodDisruptionBudget", workload::disruption_budget),
    ("PriorityClass", workload::priority_class),
    ("Service", network::service),
    ("Ingress", network::ingress),
    ("NetworkPolicy", network::policy),
    ("ConfigMap", config::config_map),
    ("Secret", config::secret),
    ("PersistentVolumeClaim", config::claim),
    ("ResourceQuota", config::quota),
    ("LimitRange", config::limit_range),
    ("CustomResourceDefinition", config::definition),
    ("Role", access::role),
    ("ClusterRole", access::role),
    ("RoleBinding", access::binding),
    ("ClusterRoleBinding", access::binding),
    ("ValidatingWebhookConfiguration", access::webhooks),
    ("MutatingWebhookConfiguration", access::webhooks),
];

pub fn built_in(object: &At<'_>, old: &Value, errors: &mut Errors) {
    let kind = object.value["kind"].text();
    if let Some((_, rules)) = RULES.iter().find(|(known, _)| *known == kind) {
        rules(object, errors);
    }
    if let Some((_, rules)) = details::KINDS.iter().find(|(known, _)| *known == kind) {
        details::check(rules, object, errors);
    }
    if !old.is_null() {
        update::check(object, old, errors);
    }
}
