//! The kinds that Gatehouse knows by name.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind apart from its version, which is how a cluster stores it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKind {
    pub group: Cow<'static, str>,
    pub kind: Cow<'static, str>,
}

impl GroupKind {
    pub const fn known(group: &'static str, kind: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), kind: Cow::Borrowed(kind) }
    }

    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.to_owned().into(), kind: kind.to_owned().into() }
    }

    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(split_api_version(api_version).0, kind)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.kind) } else { write!(f, "{}.{}", self.kind, self.group) }
    }
}

/// Splits `apps/v1` into its group and version. The core group is `""`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";

pub const CONFIG_MAP: GroupKind = GroupKind::known("", "ConfigMap");
pub const LIMIT_RANGE: GroupKind = GroupKind::known("", "LimitRange");
pub const NAMESPACE: GroupKind = GroupKind::known("", "Namespace");
pub const NODE: GroupKind = GroupKind::known("", "Node");
pub const PERSISTENT_VOLUME_CLAIM: GroupKind = GroupKind::known("", "PersistentVolumeClaim");
pub const POD: GroupKind = GroupKind::known("", "Pod");
pub const REPLICATION_CONTROLLER: GroupKind = GroupKind::known("", "ReplicationController");
pub const RESOURCE_QUOTA: GroupKind = GroupKind::known("", "ResourceQuota");
pub const SECRET: GroupKind = GroupKind::known("", "Secret");
pub const SERVICE: GroupKind = GroupKind::known("", "Service");
pub const SERVICE_ACCOUNT: GroupKind = GroupKind::known("", "ServiceAccount");

pub const DAEMON_SET: GroupKind = GroupKind::known("apps", "DaemonSet");
pub const DEPLOYMENT: GroupKind = GroupKind::known("apps", "Deployment");
pub const REPLICA_SET: GroupKind = GroupKind::known("apps", "ReplicaSet");
pub const STATEFUL_SET: GroupKind = GroupKind::known("apps", "StatefulSet");
pub const CRON_JOB: GroupKind = GroupKind::known("batch", "CronJob");
pub const JOB: GroupKind = GroupKind::known("batch", "Job");

pub const CLUSTER_ROLE: GroupKind = GroupKind::known(RBAC_GROUP, "ClusterRole");
pub const CLUSTER_ROLE_BINDING: GroupKind = GroupKind::known(RBAC_GROUP, "ClusterRoleBinding");
pub const ROLE: GroupKind = GroupKind::known(RBAC_GROUP, "Role");
pub const ROLE_BINDING: GroupKind = GroupKind::known(RBAC_GROUP, "RoleBinding");

pub const MUTATING_POLICY: GroupKind = GroupKind::known(ADMISSION_GROUP, "MutatingAdmissionPolicy");
pub const MUTATING_POLICY_BINDING: GroupKind = GroupKind::known(ADMISSION_GROUP, "MutatingAdmissionPolicyBinding");
pub const MUTATING_WEBHOOKS: GroupKind = GroupKind::known(ADMISSION_GROUP, "MutatingWebhookConfiguration");
pub const VALIDATING_POLICY: GroupKind = GroupKind::known(ADMISSION_GROUP, "ValidatingAdmissionPolicy");
pub const VALIDATING_POLICY_BINDING: GroupKind = GroupKind::known(ADMISSION_GROUP, "ValidatingAdmissionPolicyBinding");
pub const VALIDATING_WEBHOOKS: GroupKind = GroupKind::known(ADMISSION_GROUP, "ValidatingWebhookConfiguration");

pub const CRD: GroupKind = GroupKind::known("apiextensions.k8s.io", "CustomResourceDefinition");
pub const ENDPOINT_SLICE: GroupKind = GroupKind::known("discovery.k8s.io", "EndpointSlice");
pub const INGRESS: GroupKind = GroupKind::known("networking.k8s.io", "Ingress");
pub const INGRESS_CLASS: GroupKind = GroupKind::known("networking.k8s.io", "IngressClass");
pub const POD_DISRUPTION_BUDGET: GroupKind = GroupKind::known("policy", "PodDisruptionBudget");
pub const PRIORITY_CLASS: GroupKind = GroupKind::known("scheduling.k8s.io", "PriorityClass");
pub const RUNTIME_CLASS: GroupKind = GroupKind::known("node.k8s.io", "RuntimeClass");
pub const SERVICE_CIDR: GroupKind = GroupKind::known("networking.k8s.io", "ServiceCIDR");
pub const STORAGE_CLASS: GroupKind = GroupKind::known("storage.k8s.io", "StorageClass");

pub const RBAC: [GroupKind; 4] = [CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING];
/// Pods and everything that makes them.
pub const WORKLOADS: [GroupKind; 8] =
    [POD, REPLICATION_CONTROLLER, DAEMON_SET, DEPLOYMENT, REPLICA_SET, STATEFUL_SET, CRON_JOB, JOB];
