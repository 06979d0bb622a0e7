//! Finds the injector's objects in the state.

use gatehouse_model::{Json, Lookup, Object, Snapshot, kinds};
use serde_json::Value;

pub(crate) const WEBHOOK_NAME: &str = "vault.hashicorp.com";

/// One injector, reached from its webhook through its Service.
#[derive(Clone, Debug)]
pub struct Install {
    /// The MutatingWebhookConfiguration.
    pub configuration: Object,
    /// The injector's place in the configuration's `webhooks`.
    pub index: usize,
    /// Absent too when the webhook is called by URL.
    pub service: Lookup<Object>,
    pub deployment: Lookup<Object>,
}

impl Install {
    /// `Err` says why the webhooks could not be listed.
    pub fn find(state: &Snapshot) -> Result<Vec<Self>, String> {
        let configurations = state.installed(&kinds::MUTATING_WEBHOOKS, "")?;
        let likely = configurations.into_iter().filter(|configuration| configuration.raw().contains(WEBHOOK_NAME));
        let install = |configuration: &Object| {
            let webhooks = configuration.json()["webhooks"].items();
            let index = webhooks.iter().position(|webhook| webhook["name"] == WEBHOOK_NAME)?;
            let reference = &webhooks[index]["clientConfig"]["service"];
            let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
            let service = if name.is_empty() { Ok(None) } else { state.get(&kinds::SERVICE, namespace, name).known() };
            let deployment =
                if name.is_empty() { Ok(None) } else { deployment(state, namespace, service.clone().ok().flatten()) };
            Some(Self {
                configuration: configuration.clone(),
                index,
                service: owned(service),
                deployment: owned(deployment),
            })
        };
        Ok(likely.filter_map(install).collect())
    }

    /// The injector's entry in the configuration.
    pub fn webhook(&self) -> &Value {
        &self.configuration.json()["webhooks"][self.index]
    }

    /// The container that runs the injector.
    pub fn container(&self) -> Option<&Value> {
        let Lookup::Found(deployment) = &self.deployment else { return None };
        injector_container(deployment)
    }
}

/// Without the Service's selector to go by, any injector in its namespace will do.
fn deployment<'a>(
    state: &'a Snapshot,
    namespace: &str,
    service: Option<&Object>,
) -> Result<Option<&'a Object>, String> {
    let selected = |deployment: &Object| {
        let labels = deployment.json().at(&["spec", "template", "metadata", "labels"]);
        service.is_none_or(|it| it.json()["spec"]["selector"].entries().all(|(key, value)| labels[key] == *value))
    };
    let deployments = state.list(&kinds::DEPLOYMENT, namespace)?;
    Ok(deployments.into_iter().find(|deployment| selected(deployment) && injector_container(deployment).is_some()))
}

fn injector_container(deployment: &Object) -> Option<&Value> {
    deployment.json().at(&["spec", "template", "spec", "containers"]).items().iter().find(|container| {
        container["args"].texts().chain(container["command"].texts()).any(|word| word == "agent-inject")
            || container["env"].items().iter().any(|variable| variable["name"].text().starts_with("AGENT_INJECT_"))
    })
}

fn owned(found: Result<Option<&Object>, String>) -> Lookup<Object> {
    found.map_or_else(Lookup::Unknown, |object| object.cloned().map_or(Lookup::Absent, Lookup::Found))
}
