//! The single permissions that open a door.

use gatehouse_model::Access;
use gatehouse_model::kinds::ADMISSION_GROUP;

use super::StepKind::{self, *};
use super::graph::Door;
use crate::Rule;

pub const WRITE: &[&str] = &["patch", "update"];
/// A patch answers with the whole object.
pub const READ: &[&str] = &["get", "list", "watch", "patch"];
/// A WebSocket connects with GET.
const CONNECT: &[&str] = &["create", "get"];

/// Some verbs on a resource.
#[derive(Clone, Copy)]
pub struct Ask {
    pub verbs: &'static [&'static str],
    pub group: &'static str,
    pub resource: &'static str,
    pub subresource: &'static str,
}

pub const fn ask(verbs: &'static [&'static str], group: &'static str, resource: &'static str) -> Ask {
    Ask { verbs, group, resource, subresource: "" }
}

impl Ask {
    pub const fn sub(self, subresource: &'static str) -> Self {
        Self { subresource, ..self }
    }

    fn accesses<'n>(self, name: &'n str) -> impl Iterator<Item = Access<'n>> {
        let Self { verbs, group, resource, subresource } = self;
        verbs.iter().map(move |verb| Access { verb, group, resource, subresource, name, ..Access::default() })
    }

    pub fn allowed(self, rule: &Rule, name: &str) -> bool {
        self.accesses(name).any(|access| rule.allows(&access))
    }

    /// The names for which a rule allows this, where `""` is any. A request to create an object carries no name.
    pub fn names(self, rule: &Rule) -> impl Iterator<Item = &str> {
        let allowed = self.accesses("").any(|access| rule.allows_some_name(&access));
        let can_name = self.verbs != ["create"] || !self.subresource.is_empty();
        let names = if allowed && can_name { rule.resource_names.as_slice() } else { &[] };
        let any = allowed && rule.resource_names.is_empty();
        names.iter().map(String::as_str).filter(|name| !name.is_empty()).chain(any.then_some(""))
    }
}

pub const TOKEN: Ask = ask(&["create"], "", "serviceaccounts").sub("token");
pub const CREATE_WORKLOAD: [Ask; 8] = [
    ask(&["create"], "", "pods"),
    ask(&["create"], "", "replicationcontrollers"),
    ask(&["create"], "apps", "daemonsets"),
    ask(&["create"], "apps", "deployments"),
    ask(&["create"], "apps", "replicasets"),
    ask(&["create"], "apps", "statefulsets"),
    ask(&["create"], "batch", "cronjobs"),
    ask(&["create"], "batch", "jobs"),
];

/// A Job's template cannot change, and of a Pod only the images can.
const POWERS: &[(StepKind, Door<'static>, &[Ask])] = &[
    (Impersonate, Door::User, &[ask(&["impersonate"], "", "users")]),
    (Impersonate, Door::AccountName, &[ask(&["impersonate"], "", "serviceaccounts")]),
    (RequestToken, Door::Account, &[TOKEN]),
    (RunWorkload, Door::NewPod, &CREATE_WORKLOAD),
    (RunWorkload, Door::Template("ReplicationController"), &[ask(WRITE, "", "replicationcontrollers")]),
    (RunWorkload, Door::Template("DaemonSet"), &[ask(WRITE, "apps", "daemonsets")]),
    (RunWorkload, Door::Template("Deployment"), &[ask(WRITE, "apps", "deployments")]),
    (RunWorkload, Door::Template("ReplicaSet"), &[ask(WRITE, "apps", "replicasets")]),
    (RunWorkload, Door::Template("StatefulSet"), &[ask(WRITE, "apps", "statefulsets")]),
    (RunWorkload, Door::Template("CronJob"), &[ask(WRITE, "batch", "cronjobs")]),
    (ReadTokenSecret, Door::Secret, &[ask(READ, "", "secrets")]),
    (Exec, Door::Pod, &[ask(CONNECT, "", "pods").sub("exec")]),
    (Attach, Door::Pod, &[ask(CONNECT, "", "pods").sub("attach")]),
    (EphemeralContainer, Door::Pod, &[ask(WRITE, "", "pods").sub("ephemeralcontainers")]),
    (ChangeImage, Door::Pod, &[ask(WRITE, "", "pods")]),
    (NodeProxy, Door::Node, &[ask(CONNECT, "", "nodes").sub("proxy")]),
    (MutatingWebhook, Door::Webhook, &webhooks("mutatingwebhookconfigurations")),
    (ValidatingWebhook, Door::Webhook, &webhooks("validatingwebhookconfigurations")),
];

const fn webhooks(resource: &'static str) -> [Ask; 2] {
    [ask(&["create"], ADMISSION_GROUP, resource), ask(WRITE, ADMISSION_GROUP, resource)]
}

/// A door that a role opens, wherever it is bound.
pub struct Power<'a> {
    pub kind: StepKind,
    pub door: Door<'static>,
    /// Empty for every name.
    pub name: &'a str,
    /// The rule's place in its role.
    pub rule: usize,
}

pub fn of(rules: &[Rule]) -> Vec<Power<'_>> {
    let mut powers = vec![];
    for (place, rule) in rules.iter().enumerate() {
        for &(kind, door, asks) in POWERS {
            let names = asks.iter().flat_map(|ask| ask.names(rule));
            powers.extend(names.map(|name| Power { kind, door, name, rule: place }));
        }
    }
    powers.sort_by_key(|power| (power.door, power.name, power.kind));
    powers.dedup_by_key(|power| (power.door, power.name));
    powers
}
