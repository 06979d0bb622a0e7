//! How Gatekeeper is installed: which requests reach it, and what its Config leaves out or replicates.

use std::collections::BTreeSet;

use gatehouse_cel_policy::{Call, Webhook};
use gatehouse_model::{Context, GroupKind, Json, Object, Operation, Request, Snapshot, kinds};

use crate::Problems;
use crate::inventory::Replication;
use crate::matching::glob;

pub const CONFIG: GroupKind = GroupKind::known("config.gatekeeper.sh", "Config");
pub const SYNC_SET: GroupKind = GroupKind::known("syncset.gatekeeper.sh", "SyncSet");

pub const VALIDATION: &str = "validation.gatekeeper.sh";
pub const MUTATION: &str = "mutation.gatekeeper.sh";
pub const LABEL_GUARD: &str = "check-ignore-label.gatekeeper.sh";
pub const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

pub struct Install {
    webhooks: Vec<Webhook>,
    config: Option<Object>,
    pub replication: Replication,
    /// The state shows Gatekeeper itself, and not only policies meant for it.
    is_present: bool,
}

impl Install {
    /// `is_present` says that a cluster holds templates. What it lacks beside them is then absent, not just unseen.
    pub fn read(state: &Snapshot, is_present: bool, problems: &mut Problems) -> Self {
        let mut webhooks = Vec::new();
        for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
            // Faults in these are the webhook stage's to report.
            let ours = state.seen(&kind, "").filter(|it| it.raw().contains(".gatekeeper.sh"));
            webhooks.extend(ours.filter_map(|it| Webhook::read(it).ok()).flatten());
        }
        // Gatekeeper ignores a Config of any other name.
        let config = problems.list(state, &CONFIG).into_iter().find(|it| it.name() == "config").cloned();
        let sync_sets = problems.list(state, &SYNC_SET);
        let listed = config.iter().map(|it| &it.json()["spec"]["sync"]["syncOnly"]);
        let listed = listed.chain(sync_sets.iter().map(|it| &it.json()["spec"]["gvks"])).flat_map(Json::items);
        let kinds: BTreeSet<_> = listed.map(|it| GroupKind::new(it["group"].text(), it["kind"].text())).collect();
        let replication = Replication {
            kinds: (is_present || config.is_some() || !sync_sets.is_empty()).then_some(kinds),
            excluded_namespaces: excluded(config.as_ref(), "sync").map(Into::into).collect(),
        };
        let is_present = is_present && state.installed(&kinds::VALIDATING_WEBHOOKS, "").is_ok();
        Self { webhooks, config, replication, is_present }
    }

    pub fn webhook(&self, name: &str) -> Option<&Webhook> {
        self.webhooks.iter().find(|webhook| webhook.name == name)
    }

    /// The cluster has Gatekeeper without its webhook, so constraints block nothing.
    pub fn only_audits(&self) -> bool {
        self.is_present && self.webhook(VALIDATION).is_none()
    }

    /// Whether the Config keeps a process (`audit`, `webhook`, `mutation-webhook`) out of a namespace.
    pub fn excludes(&self, process: &str, namespace: &str) -> bool {
        !namespace.is_empty() && excluded(self.config.as_ref(), process).any(|pattern| glob(pattern, namespace))
    }

    /// Whether a request reaches a webhook. One that the state lacks is taken to be as Gatekeeper ships it.
    pub fn reaches(&self, webhook: &str, request: &Request, namespace: &str, context: &Context<'_>) -> Call {
        let process = if webhook == MUTATION { "mutation-webhook" } else { "webhook" };
        let own_namespace = self.webhook(webhook).and_then(|it| it.client_config.service.as_ref());
        let own_namespace = own_namespace.map_or("gatekeeper-system", |service| &service.namespace);
        if request.user.service_account_name() == Some((own_namespace, "gatekeeper-admin")) {
            return Call::No("Gatekeeper does not review its own requests".into());
        }
        if self.excludes(process, namespace) {
            return Call::No(format!("Gatekeeper's Config excludes the namespace {namespace}"));
        }
        if let Some(webhook) = self.webhook(webhook) {
            return webhook.would_be_called(request, context);
        }
        let ignored = context
            .state
            .held(&kinds::NAMESPACE, "", namespace)
            .is_some_and(|it| it.labels().contains_key(IGNORE_LABEL));
        if ignored || namespace == own_namespace {
            return Call::No(format!("Gatekeeper's webhook leaves out the namespace {namespace}"));
        }
        match (request.operation, request.subresource.as_str()) {
            (Operation::Create | Operation::Update, "" | "ephemeralcontainers" | "eviction" | "resize" | "scale") => {
                Call::Yes
            }
            _ => Call::No("Gatekeeper's webhook is not registered for this operation".into()),
        }
    }
}

fn excluded<'a>(config: Option<&'a Object>, process: &'a str) -> impl Iterator<Item = &'a str> {
    let entries = config.into_iter().flat_map(|config| config.json()["spec"]["match"].items());
    let entries = entries.filter(move |entry| entry["processes"].texts().any(|it| it == "*" || it == process));
    entries.flat_map(|entry| entry["excludedNamespaces"].texts())
}
