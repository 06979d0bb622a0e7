//! The injector as a stage of the chain.

use gatehouse_model::{Discovery, InputError, Json, Need, Snapshot, Stage, kinds, workload};
use serde_json::Value;

use crate::install::WEBHOOK_NAME;

pub struct VaultInjector {}

impl VaultInjector {
    pub fn needs(_: &Discovery) -> Vec<Need> {
        vec![Need::all(kinds::MUTATING_WEBHOOKS)]
    }

    /// `assume_installed` (`--vault`) stands in an injector with default settings when the state holds none.
    pub fn compile(_state: &Snapshot, _assume_installed: bool) -> Result<Self, Vec<InputError>> {
        Ok(Self {})
    }

    pub fn stands_in_for(webhook: &str) -> bool {
        webhook == WEBHOOK_NAME
    }
}

impl Stage for VaultInjector {}

/// Whether a Pod or template carries a true `agent-inject` annotation.
pub fn asks_for_agent(pod: &Value) -> bool {
    matches!(pod["metadata"]["annotations"]["vault.hashicorp.com/agent-inject"].text(), "true" | "True" | "1")
}

/// Whether a Pod that has been through admission asked for the agent and did not get it.
pub fn missing_agent(pod: &Value) -> bool {
    asks_for_agent(pod)
        && workload::containers(&pod["spec"])
            .all(|(_, _, it)| !matches!(it["name"].text(), "vault-agent" | "vault-agent-init"))
}
