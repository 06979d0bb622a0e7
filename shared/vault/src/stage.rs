//! The injector as a stage of the chain.

use gatehouse_cel_policy::{Call, Webhook};
use gatehouse_model::{
    Action, Context, Discovery, InputError, Json, Lookup, Mode, Need, Operation, Outcome, PolicyInfo, Provenance,
    Request, RuleInfo, RuleType, Snapshot, Source, Stage, Step, Trace, kinds, workload,
};
use serde_json::Value;

use crate::annotations::{Annotations, field};
use crate::defaults::Defaults;
use crate::inject::{INJECT, asks_for_agent, inject, is_marked_injected};
use crate::install::{Install, WEBHOOK_NAME};
use crate::mistakes::{self, Subject};

/// The `policy` of the steps about mistakes in annotations.
const POLICY: &str = "vault-annotations";

pub struct VaultInjector {
    /// `Err` says why it is unknown whether there is one.
    injectors: Result<Vec<Injector>, String>,
    policies: Vec<PolicyInfo>,
}

struct Injector {
    /// None for one that is only assumed, which sees every new Pod.
    webhook: Option<Webhook>,
    defaults: Defaults,
    /// Why its Deployment was not read.
    unread: Option<String>,
}

impl VaultInjector {
    pub fn needs(_: &Discovery) -> Vec<Need> {
        vec![Need::all(kinds::MUTATING_WEBHOOKS)]
    }

    /// `assume_installed` (`--vault`) stands in an injector with stock settings when the state holds none.
    pub fn compile(state: &Snapshot, assume_installed: bool) -> Result<Self, Vec<InputError>> {
        let installs = Install::find(state);
        let policies = installs.iter().flatten().take(1).map(describe).collect();
        let injectors = match installs {
            Ok(installs) if !installs.is_empty() => Ok(installs.iter().filter_map(Injector::of).collect()),
            _ if assume_installed => {
                Ok(vec![Injector { webhook: None, defaults: Defaults::of(&Value::Null), unread: None }])
            }
            other => other.map(|_| Vec::new()),
        };
        Ok(Self { injectors, policies })
    }

    pub fn stands_in_for(webhook: &str) -> bool {
        webhook == WEBHOOK_NAME
    }
}

impl Stage for VaultInjector {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        let is_new_pod = request.resource.is(&kinds::POD)
            && request.operation == Operation::Create
            && request.subresource.is_empty();
        let pod = &request.object;
        if !is_new_pod
            || context.mode == Mode::Background
            || pod["metadata"]["annotations"][INJECT].is_null()
            || is_marked_injected(pod)
        {
            return;
        }
        let injectors = match &self.injectors {
            Ok(injectors) => injectors,
            Err(reason) => return trace.steps.push(Step::unknown(Source::VaultInjector, reason)),
        };
        let mut passed_over = "no Vault injector is installed".to_owned();
        for injector in injectors {
            match injector.webhook.as_ref().map_or(Call::Yes, |webhook| webhook.would_be_called(request, context)) {
                Call::Yes => return injector.run(request, context, trace),
                Call::No(why) => passed_over = format!("the injector's webhook would not be called: {why}"),
                Call::Unknown(reason) => {
                    return trace
                        .steps
                        .push(Step::unknown(Source::VaultInjector, format!("the injector may be called: {reason}")));
                }
                Call::Refused(why) => {
                    return trace
                        .steps
                        .push(Step::new(Source::VaultInjector, Outcome::Error, why).action(Action::Deny));
                }
            }
        }
        if !asks_for_agent(pod) {
            return;
        }
        if injectors.is_empty() && context.state.provenance() == Provenance::Files {
            trace.assumptions.push("no Vault injector is installed, so no agent is added (--vault assumes one)".into());
        } else {
            let message = format!("the Pod asks for the Vault agent and will not get it: {passed_over}");
            trace.steps.push(Step::warn(Source::VaultInjector, message).field(field("agent-inject")));
        }
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        let Some(path) = workload::template_path(&request.resource.group, &request.resource.kind) else { return };
        // What a built-in controller makes from a template has been told at the workload.
        let owners = request.object["metadata"]["ownerReferences"].items();
        let is_copy = owners.iter().any(|owner| {
            matches!(owner["apiVersion"].text(), "v1" | "apps/v1" | "batch/v1") && owner["controller"] == true
        });
        let Some(subject) = Subject::new(&request.object, path).filter(|_| !is_copy) else { return };
        for (rule, check) in mistakes::CHECKS {
            let step =
                |it: mistakes::Mistake| Step::warn(Source::VaultInjector, it.message).field(it.field).fix(it.fix);
            let mut steps: Vec<Step> = check(&subject).into_iter().map(step).collect();
            // A scan counts passes too.
            if steps.is_empty() && context.mode == Mode::Background {
                steps.push(Step::pass(Source::VaultInjector, "").action(Action::Warn));
            }
            trace.steps.extend(steps.into_iter().map(|step| step.policy(POLICY).rule(*rule)));
        }
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.policies
    }
}

impl Injector {
    /// A configuration that cannot be read is the webhook stage's to report.
    fn of(install: &Install) -> Option<Self> {
        let webhook = Webhook::read(&install.configuration).ok()?.into_iter().nth(install.index)?;
        let unread = match &install.deployment {
            Lookup::Found(_) => None,
            Lookup::Absent => Some("its Deployment was not found".into()),
            Lookup::Unknown(reason) => Some(reason.clone()),
        };
        Some(Self {
            webhook: Some(webhook),
            defaults: Defaults::of(install.container().unwrap_or(&Value::Null)),
            unread,
        })
    }

    fn run(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        let injection = match inject(&request.object, &request.namespace, &self.defaults.annotations) {
            Ok(Some(injection)) => injection,
            Ok(None) => return,
            Err(refusal) => {
                let step = Step::deny(Source::VaultInjector, refusal.message).field(field(&refusal.annotation));
                return trace.steps.push(step.fix(refusal.fix));
            }
        };
        let own = Annotations::of(&request.object);
        let unseen: Vec<_> = self.defaults.unseen.iter().filter(|(name, _)| own.get(name).is_none()).collect();
        // The agent's image, resources and user can decide a later gate. How it reaches Vault cannot.
        let decides = |name: &str| {
            ["agent-image", "agent-limits", "agent-requests", "agent-run-as", "agent-set"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let deciding: Vec<_> =
            unseen.iter().filter(|(name, _)| decides(name)).map(|(_, variable)| variable.as_str()).collect();
        let doubt = self
            .unread
            .clone()
            .or_else(|| (!deciding.is_empty()).then(|| format!("{} could not be read", deciding.join(", "))));
        match doubt {
            Some(reason) if context.state.provenance() != Provenance::Files => {
                let message =
                    format!("the agent's image, resources and user follow the injector's settings, and {reason}");
                trace.steps.push(Step::unknown(Source::VaultInjector, message));
            }
            Some(reason) => trace.assumptions.push(format!("the Vault injector has its stock settings: {reason}")),
            None if self.webhook.is_none() => {
                trace.assumptions.push("a Vault injector with stock settings is installed".into())
            }
            None => trace
                .assumptions
                .extend(unseen.iter().map(|(_, name)| format!("the Vault injector's {name} has its stock value"))),
        }
        let added =
            if injection.containers.is_empty() { "no agent".into() } else { injection.containers.join(" and ") };
        trace.steps.push(Step::pass(Source::VaultInjector, format!("adds {added}")));
        trace.effects.push(injection.secrets);
        request.object = injection.pod;
    }
}

fn describe(install: &Install) -> PolicyInfo {
    let rule = |(name, _): &(&str, _)| RuleInfo {
        name: (*name).into(),
        rule_type: RuleType::Validate,
        action: Action::Warn,
        kinds: kinds::WORKLOADS.into(),
        binding: None,
    };
    PolicyInfo {
        source: Source::VaultInjector,
        name: POLICY.into(),
        object: install.configuration.clone(),
        parts: Vec::new(),
        severity: None,
        category: None,
        rules: mistakes::CHECKS.iter().map(rule).collect(),
    }
}
