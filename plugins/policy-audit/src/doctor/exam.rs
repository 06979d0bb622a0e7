//! What the checks look at. Each costly part is worked out once, and only if a check asks for it.

use std::cell::OnceCell;

use gatehouse_admission::Chain;
use gatehouse_cel_policy::{FailurePolicy, Webhook};
use gatehouse_kyverno::Kyverno;
use gatehouse_model::{
    Context, GroupKind, Mode, Need, Object, Origin, PolicyInfo, Provenance, Snapshot, Source, kinds,
};
use gatehouse_rbac::{Binding, Rbac};

use super::generated::{self, Expected};
use super::probe::Probe;
use super::{Checked, Found};
use crate::issues::Issue;
use crate::observed::{Calls, Observed};

pub struct Exam<'a> {
    pub state: &'a Snapshot,
    /// Empty for the whole cluster.
    pub namespace: &'a str,
    pub chain: &'a Chain,
    pub observed: &'a Observed,
    pub probes: &'a [Probe],
    pub webhooks: Vec<Webhook>,
    /// Why there may be more webhooks.
    pub webhooks_complete: Checked,
    rbac: OnceCell<Rbac>,
    kyverno: OnceCell<Result<Kyverno, String>>,
    generated: OnceCell<Vec<Result<Expected, String>>>,
}

impl<'a> Exam<'a> {
    pub fn new(
        state: &'a Snapshot,
        namespace: &'a str,
        chain: &'a Chain,
        observed: &'a Observed,
        probes: &'a [Probe],
    ) -> Self {
        let (mut webhooks, mut webhooks_complete) = (Vec::new(), Ok(()));
        for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
            webhooks_complete = webhooks_complete.and(state.installed(&kind, "").map(drop));
            for configuration in state.seen(&kind, "") {
                match Webhook::read(configuration) {
                    Ok(read) => webhooks.extend(read),
                    Err(errors) => webhooks_complete = Err(first_of(&errors)),
                }
            }
        }
        let (rbac, kyverno, generated) = Default::default();
        Self { state, namespace, chain, observed, probes, webhooks, webhooks_complete, rbac, kyverno, generated }
    }

    pub fn is_from_files(&self) -> bool {
        self.state.provenance() == Provenance::Files
    }

    /// One object. Plain files show that it is missing only if they hold others of its kind in its namespace.
    pub fn find(&self, kind: &GroupKind, namespace: &str, name: &str) -> Result<Option<&'a Object>, String> {
        self.state
            .get(kind, namespace, name)
            .known()
            .or_else(|reason| if self.files_describe(kind, namespace) { Ok(None) } else { Err(reason) })
    }

    /// All of a kind in a namespace, on the same terms.
    pub fn list(&self, kind: &GroupKind, namespace: &str) -> Result<Vec<&'a Object>, String> {
        if self.is_from_files() && !self.files_describe(kind, namespace) {
            return Err(format!("the files do not hold {}", Need::new(kind, namespace, None)));
        }
        self.state.installed(kind, namespace)
    }

    fn files_describe(&self, kind: &GroupKind, namespace: &str) -> bool {
        self.is_from_files()
            && self.state.seen(kind, namespace).any(|object| !matches!(object.origin(), Origin::BuiltIn))
    }

    /// What was seen of these kinds, and why there may be more.
    pub fn seen(&self, kinds: &[GroupKind]) -> (Vec<&'a Object>, Checked) {
        let (mut objects, mut complete) = (Vec::new(), Ok(()));
        for kind in kinds {
            let namespace = crate::estate::part(self.state, kind, self.namespace).namespace.unwrap_or_default();
            complete = complete.and(self.state.installed(kind, &namespace).map(drop));
            objects.extend(self.state.seen(kind, &namespace));
        }
        (objects, complete)
    }

    /// Runs a check on each object of these kinds.
    pub fn each(
        &self,
        kinds: &[GroupKind],
        found: &mut Found,
        check: impl Fn(&'a Object, &mut Found) -> Checked,
    ) -> Checked {
        let (objects, complete) = self.seen(kinds);
        objects.into_iter().for_each(|object| found.about(object, |found| check(object, found)));
        complete
    }

    pub fn each_webhook(&self, found: &mut Found, check: impl Fn(&Webhook, &mut Found) -> Checked) -> Checked {
        self.webhooks.iter().for_each(|webhook| found.about(&webhook.configuration, |found| check(webhook, found)));
        self.webhooks_complete.clone()
    }

    /// Those that refuse requests while they are down.
    pub fn each_failing_closed(&self, found: &mut Found, check: impl Fn(&Webhook, &mut Found) -> Checked) -> Checked {
        self.each_webhook(found, |webhook, found| if fails_closed(webhook) { check(webhook, found) } else { Ok(()) })
    }

    pub fn calls(&self, webhook: &Webhook) -> Result<Calls, String> {
        Ok(self.observed.calls.as_ref()?.get(&webhook.name).copied().unwrap_or_default())
    }

    pub fn rbac(&self) -> &Rbac {
        self.rbac.get_or_init(|| Rbac::new(self.state))
    }

    /// Runs a check on each RoleBinding and ClusterRoleBinding.
    pub fn each_binding(&self, found: &mut Found, check: impl Fn(&Binding, &mut Found) -> Checked) -> Checked {
        for binding in self.rbac().bindings() {
            found.about(&binding.object, |found| check(binding, found));
        }
        self.rbac().unseen_bindings(Some(self.namespace)).into_iter().next().map_or(Ok(()), Err)
    }

    /// One that plain files only mention is assumed to exist, and each Namespace gets its `default`.
    pub fn account_is_missing(&self, namespace: &str, name: &str, found: &mut Found) -> Result<bool, String> {
        let (kind, place, wanted) = if name == "default" {
            (kinds::NAMESPACE, "", namespace)
        } else {
            (kinds::SERVICE_ACCOUNT, namespace, name)
        };
        match self.state.get(&kind, place, wanted).known() {
            Err(_) if self.is_from_files() => {
                found.assumptions.push(format!("ServiceAccount {namespace}/{name} exists"));
                Ok(false)
            }
            held => Ok(held?.is_none()),
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context { state: self.state, authorizer: self.rbac(), mode: Mode::Admission, explain: false }
    }

    pub fn kyverno(&self) -> Result<&Kyverno, String> {
        self.kyverno
            .get_or_init(|| Kyverno::compile(self.state).map_err(|errors| first_of(&errors)))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Runs a check on each of Kyverno's policies, of either family.
    pub fn each_kyverno_policy(
        &self,
        found: &mut Found,
        check: impl Fn(&PolicyInfo, &mut Found) -> Checked,
    ) -> Checked {
        self.kyverno_policies().for_each(|policy| found.about(&policy.object, |found| check(policy, found)));
        self.kyverno_policies_complete()
    }

    pub fn kyverno_policies(&self) -> impl Iterator<Item = &PolicyInfo> {
        self.chain.policies().filter(|policy| policy.source == Source::Kyverno)
    }

    pub fn kyverno_policies_complete(&self) -> Checked {
        let needs = Kyverno::needs(self.state.discovery());
        let mut kinds = needs.iter().map(|need| &need.kind).filter(|kind| kind.kind.ends_with("Policy"));
        kinds.try_for_each(|kind| self.state.installed(kind, "").map(drop))
    }

    /// The webhooks through which Kyverno sees resources.
    pub fn kyverno_webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.webhooks.iter().filter(|webhook| Kyverno::stands_in_for(&webhook.name))
    }

    pub fn generated(&self) -> &[Result<Expected, String>] {
        self.generated.get_or_init(|| generated::expected(self))
    }

    /// Runs a check on each object that a generate rule should have made.
    pub fn each_generated(&self, found: &mut Found, check: impl Fn(&Expected, &mut Found) -> Checked) -> Checked {
        for expected in self.generated() {
            match expected {
                Ok(expected) => found.about(&expected.object, |found| check(expected, found)),
                Err(reason) => found.undecided(None, reason),
            }
        }
        self.kyverno_policies_complete()
    }
}

fn first_of(errors: &[gatehouse_model::InputError]) -> String {
    errors.first().map(ToString::to_string).unwrap_or_default()
}

/// One with no rules is never called.
pub fn fails_closed(webhook: &Webhook) -> bool {
    webhook.failure_policy == FailurePolicy::Fail && !webhook.resources.resource_rules.is_empty()
}

/// Whether a Kyverno policy acts on requests, rather than in background scans alone.
pub fn acts_on_admission(policy: &PolicyInfo) -> bool {
    let spec = &policy.object.json()["spec"];
    spec["admission"] != false
        && spec["evaluation"]["admission"]["enabled"] != false
        && spec["evaluation"]["mode"] != "JSON"
}

/// Whether a Gatekeeper constraint asks to deny, whether or not anything would carry that out.
pub fn is_denying_constraint(policy: &PolicyInfo) -> bool {
    policy.source == Source::Gatekeeper
        && policy.object.json()["spec"]["enforcementAction"].as_str().is_none_or(|action| action == "deny")
}

impl Found {
    /// `message` follows the webhook's name.
    pub(super) fn webhook(&mut self, webhook: &Webhook, field: &str, message: impl std::fmt::Display) -> &mut Issue {
        let issue = self.raise(&webhook.configuration, format!("webhook {} {message}", webhook.name));
        issue.part(&webhook.name).field(format!("{}.{field}", webhook.field))
    }
}
