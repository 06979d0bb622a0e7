//! What ServiceAccounts are attached to: workloads, token Secrets and nodes.

use gatehouse_model::{GroupKind, Json, Lookup, Need, Object, Provenance, Snapshot, kinds, workload};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::Subject;

/// A Pod, or something that makes Pods.
#[derive(Clone, Debug)]
pub struct Workload {
    pub object: Object,
    pub account: Subject,
    /// Whether its containers can read a token for the API server.
    pub mounts_token: bool,
    /// Whether a container of it is root on its node.
    pub privileged: bool,
    /// False once it has finished or is scaled to nothing.
    pub active: bool,
    /// Whether a workload that is also held controls it.
    pub owned: bool,
    /// Empty until it is scheduled.
    pub node: String,
}

/// A Secret that holds a ServiceAccount's long-lived token.
#[derive(Clone, Debug)]
pub struct TokenSecret {
    pub object: Object,
    pub account: Subject,
}

/// A view of a snapshot. Each list holds what was seen; [`Self::gaps`] says what was not.
#[derive(Clone, Copy)]
pub struct Inventory<'a>(pub &'a Snapshot);

impl Inventory<'_> {
    /// The ServiceAccounts and workloads of one namespace, or (`""`) all.
    pub fn needs(namespace: &str) -> Vec<Need> {
        kinds::WORKLOADS.iter().chain([&kinds::SERVICE_ACCOUNT]).map(|kind| Need::new(kind, namespace, None)).collect()
    }

    /// Why these lists are incomplete. Plain files stand in for all of each.
    pub fn gaps(&self, needs: &[Need]) -> Vec<String> {
        let gap = |need: &Need| self.0.installed(&need.kind, need.namespace.as_deref().unwrap_or_default()).err();
        needs.iter().filter(|need| !self.0.is_loaded(need)).filter_map(gap).collect()
    }

    /// Whether an object of this kind that is not held surely does not exist.
    pub fn is_complete(&self, kind: &GroupKind) -> bool {
        self.0.provenance() != Provenance::Files && self.0.is_loaded(&Need::all(kind.clone()))
    }

    /// Whether a ServiceAccount surely does not exist. Every namespace has a `default` one.
    pub fn is_absent(&self, account: &Subject) -> bool {
        let (kind, Subject { namespace, name, .. }) = (&kinds::SERVICE_ACCOUNT, account);
        self.0.provenance() != Provenance::Files
            && self.0.held(kind, namespace, name).is_none()
            && self.0.is_loaded(&Need::new(kind, namespace, Some(name)))
            && (name != "default" || matches!(self.0.get(&kinds::NAMESPACE, "", namespace), Lookup::Absent))
    }

    pub fn accounts(&self, namespace: &str) -> impl Iterator<Item = Subject> {
        let held = self.0.seen(&kinds::SERVICE_ACCOUNT, namespace);
        held.map(|account| Subject::service_account(account.namespace(), account.name()))
    }

    pub fn workloads(&self, namespace: &str) -> Vec<Workload> {
        let objects = kinds::WORKLOADS.iter().flat_map(|kind| self.0.seen(kind, namespace)).collect_vec();
        objects.par_iter().with_min_len(64).filter_map(|object| self.workload(object)).collect()
    }

    fn workload(&self, object: &Object) -> Option<Workload> {
        let value = object.to_value();
        let spec = &workload::template(&value)?["spec"];
        let account = Subject::service_account(object.namespace(), workload::service_account(spec));
        let by_account = || {
            let held = self.0.held(&kinds::SERVICE_ACCOUNT, &account.namespace, &account.name)?;
            held.json()["automountServiceAccountToken"].as_bool()
        };
        let mut projections = spec["volumes"].items().iter().flat_map(|volume| volume["projected"]["sources"].items());
        let is_api_token = |source: &Value| {
            source["serviceAccountToken"].is_object() && source["serviceAccountToken"]["audience"].text().is_empty()
        };
        let finished = matches!(value["status"]["phase"].text(), "Succeeded" | "Failed")
            || value["status"]["completionTime"].is_string();
        let owner = value["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"] == true);
        let is_held = |owner: &Value| {
            let kind = GroupKind::of(owner["apiVersion"].text(), owner["kind"].text());
            kinds::WORKLOADS.contains(&kind) && self.0.held(&kind, object.namespace(), owner["name"].text()).is_some()
        };
        Some(Workload {
            object: object.clone(),
            mounts_token: spec["automountServiceAccountToken"].as_bool().or_else(by_account).unwrap_or(true)
                || projections.any(is_api_token),
            privileged: workload::containers(spec).any(|(.., c)| c["securityContext"]["privileged"] == true),
            active: !finished && value["spec"]["replicas"] != 0,
            owned: owner.is_some_and(is_held),
            node: spec["nodeName"].text().into(),
            account,
        })
    }

    /// Secrets from a server come without their type, so there the annotation alone tells.
    pub fn token_secrets(&self, namespace: &str) -> Vec<TokenSecret> {
        const ACCOUNT: &str = "kubernetes.io/service-account.name";
        let token = |object: &Object| {
            let value = object.to_value();
            let name = value["metadata"]["annotations"][ACCOUNT].as_str()?;
            let account = Subject::service_account(object.namespace(), name);
            matches!(value["type"].text(), "" | "kubernetes.io/service-account-token")
                .then(|| TokenSecret { object: object.clone(), account })
        };
        self.0
            .seen(&kinds::SECRET, namespace)
            .filter(|secret| secret.raw().contains(ACCOUNT))
            .filter_map(token)
            .collect()
    }
}
