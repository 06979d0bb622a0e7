//! Users, groups and ServiceAccounts.

use std::fmt;

use gatehouse_model::UserInfo;
use gatehouse_model::user::split_service_account;
use serde::{Deserialize, Serialize};

/// The group that the server allows everything, with or without a binding.
pub const MASTERS: &str = "system:masters";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SubjectKind {
    Group,
    User,
    ServiceAccount,
}

impl SubjectKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Group => "Group",
            Self::User => "User",
            Self::ServiceAccount => "ServiceAccount",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub kind: SubjectKind,
    /// Empty for a user or group.
    pub namespace: String,
    pub name: String,
}

impl Subject {
    /// Whoever logs in under this name: a ServiceAccount for `system:serviceaccount:NS:NAME`.
    pub fn user(name: &str) -> Self {
        match split_service_account(name) {
            Some((namespace, name)) => Self::service_account(namespace, name),
            None => Self { kind: SubjectKind::User, namespace: String::new(), name: name.into() },
        }
    }

    pub fn group(name: &str) -> Self {
        Self { kind: SubjectKind::Group, namespace: String::new(), name: name.into() }
    }

    pub fn service_account(namespace: &str, name: &str) -> Self {
        Self { kind: SubjectKind::ServiceAccount, namespace: namespace.into(), name: name.into() }
    }

    /// The subjects that a request by this user matches.
    pub fn all_of(user: &UserInfo) -> Vec<Self> {
        let own = Some(&user.username).filter(|name| !name.is_empty()).map(|name| Self::user(name));
        own.into_iter().chain(user.groups.iter().map(|group| Self::group(group))).collect()
    }

    /// One spelling for each identity: a binding may name a ServiceAccount as a User.
    pub fn canonical(&self) -> Self {
        if self.kind == SubjectKind::User { Self::user(&self.name) } else { self.clone() }
    }

    /// The subject with the groups that it is sure to have. A group stands for a nameless member.
    pub fn identity(&self) -> UserInfo {
        match self.kind {
            SubjectKind::User => UserInfo::impersonated(&self.name, &[]),
            SubjectKind::ServiceAccount => UserInfo::service_account(&self.namespace, &self.name),
            SubjectKind::Group => {
                let accounts =
                    self.name.starts_with("system:serviceaccounts:").then(|| "system:serviceaccounts".into());
                UserInfo::impersonated("", &[self.name.clone()].into_iter().chain(accounts).collect::<Vec<_>>())
            }
        }
    }

    /// Whether this is a part of Kubernetes itself, or of its installer, rather than a person or an application.
    pub fn is_control_plane(&self) -> bool {
        let name = self.name.as_str();
        match self.kind {
            SubjectKind::ServiceAccount => self.namespace == "kube-system" && is_controller(name),
            _ if self.is_everyone() || name.starts_with("system:serviceaccounts") => false,
            _ => has_reserved_prefix(name),
        }
    }

    /// Whether this stands for everyone who has logged in, or everyone who has not.
    pub fn is_everyone(&self) -> bool {
        match self.kind {
            SubjectKind::Group => matches!(self.name.as_str(), "system:authenticated" | "system:unauthenticated"),
            SubjectKind::User => self.name == "system:anonymous",
            SubjectKind::ServiceAccount => false,
        }
    }

    /// `shop/web`, or the bare name of a user or group.
    pub fn qualified_name(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

pub(crate) fn has_reserved_prefix(name: &str) -> bool {
    ["system:", "kubeadm:", "eks:"].iter().any(|prefix| name.starts_with(prefix))
}

/// The accounts in kube-system that Kubernetes ships, as opposed to those of add-ons, which may share their suffixes.
fn is_controller(name: &str) -> bool {
    const CONTROLLERS: &str = "attachdetach certificate clusterrole-aggregation cronjob daemon-set deployment \
        disruption endpoint endpointslice endpointslicemirroring ephemeral-volume expand job namespace node \
        pv-protection pvc-protection replicaset replication resource-claim resourcequota route selinux-warning \
        service-account service-cidrs service statefulset ttl-after-finished ttl validatingadmissionpolicy-status \
        volumeattributesclass-protection";
    const OTHERS: &str = "bootstrap-signer cloud-provider coredns generic-garbage-collector horizontal-pod-autoscaler \
        kube-controller-manager kube-dns kube-proxy kube-scheduler legacy-service-account-token-cleaner \
        persistent-volume-binder pod-garbage-collector root-ca-cert-publisher token-cleaner";
    let (list, name) = name.strip_suffix("-controller").map_or((OTHERS, name), |stem| (CONTROLLERS, stem));
    list.split_whitespace().any(|known| known == name)
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind.as_str(), self.namespace, self.name)
    }
}
