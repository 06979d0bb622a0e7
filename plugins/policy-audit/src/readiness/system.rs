//! The workloads without which a cluster, or its admission control, cannot come back.

use std::collections::BTreeSet;

use gatehouse_model::{Json, Snapshot, kinds};

use crate::units::{Unit, is_workload};

/// The control plane's namespace, and where the policy engines install themselves.
const HOMES: [&str; 3] = ["kube-system", "kyverno", "gatekeeper-system"];

pub struct System {
    namespaces: BTreeSet<String>,
}

impl System {
    /// An engine that was installed elsewhere is found through its webhooks.
    pub fn of(state: &Snapshot) -> Self {
        let configurations = state.seen(&kinds::VALIDATING_WEBHOOKS, "");
        let webhooks = configurations.flat_map(|object| object.json()["webhooks"].items());
        let engines = webhooks.filter(|webhook| {
            let name = webhook["name"].text();
            gatehouse_kyverno::Kyverno::stands_in_for(name) || gatehouse_gatekeeper::Gatekeeper::stands_in_for(name)
        });
        let homes = engines.filter_map(|webhook| webhook["clientConfig"]["service"]["namespace"].as_str());
        Self { namespaces: homes.chain(HOMES).map(Into::into).collect() }
    }

    pub fn includes(&self, unit: &Unit<'_>) -> bool {
        self.namespaces.contains(&unit.id.namespace) && unit.objects.iter().any(|object| is_workload(object))
    }
}
