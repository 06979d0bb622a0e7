//! The gates, in the server's order. Every `mutate` runs in this order, then validation, then every `validate`.

use std::sync::Arc;

use gatehouse_cel_policy::{MutatingPolicies, ValidatingPolicies, Webhooks};
use gatehouse_gatekeeper::Gatekeeper;
use gatehouse_kyverno::Kyverno;
use gatehouse_model::{
    Context, Discovery, InputError, Need, Object, Outcome, Request, Snapshot, Stage, Step, Trace, kinds,
};
use gatehouse_pod_security::PodSecurity;
use gatehouse_vault::VaultInjector;

use crate::plugins::*;
use crate::{Options, quota};

pub static ORDER: [Place; 22] = [
    Place::Plugin(cluster_ips::PLUGIN),
    Place::Plugin(node_ports::PLUGIN),
    Place::Plugin(namespace_lifecycle::PLUGIN),
    Place::Plugin(limit_ranger::PLUGIN),
    Place::Plugin(service_account::PLUGIN),
    Place::Plugin(taint_nodes::PLUGIN),
    Place::Engine(POD_SECURITY),
    Place::Plugin(priority::PLUGIN),
    Place::Plugin(default_tolerations::PLUGIN),
    Place::Plugin(default_storage_class::PLUGIN),
    Place::Plugin(storage_protection::PLUGIN),
    Place::Plugin(claim_resize::PLUGIN),
    Place::Plugin(runtime_class::PLUGIN),
    Place::Plugin(certificate_subject::PLUGIN),
    Place::Plugin(default_ingress_class::PLUGIN),
    Place::Engine(MUTATING_POLICIES),
    Place::Engine(VALIDATING_POLICIES),
    // Webhooks run in the order of their configurations' names, which is this one in default installs.
    Place::Engine(GATEKEEPER),
    Place::Engine(KYVERNO),
    Place::Engine(VAULT),
    Place::Engine(OTHER_WEBHOOKS),
    Place::Plugin(quota::PLUGIN),
];

pub enum Place {
    Plugin(Plugin),
    Engine(Engine),
}

type Compiled = Result<Arc<dyn Gate>, Vec<InputError>>;

/// A gate that is compiled from objects in the cluster.
pub struct Engine {
    pub needs: fn(&Discovery) -> Vec<Need>,
    pub compile: fn(&Snapshot, &Options) -> Compiled,
    /// Whether a change to this object calls for compiling again.
    pub is_made_of: fn(&Object) -> bool,
    /// Whether it has a say in a background scan.
    pub audits: bool,
    pub mutates: bool,
}

impl Place {
    pub fn engine(&self) -> Option<&Engine> {
        if let Self::Engine(engine) = self { Some(engine) } else { None }
    }
}

const POD_SECURITY: Engine = Engine {
    needs: PodSecurity::needs,
    compile: |state, _| Ok(Arc::new(PodSecurity::compile(state)?)),
    is_made_of: |_| false,
    audits: true,
    mutates: false,
};

const MUTATING_POLICIES: Engine = Engine {
    needs: MutatingPolicies::needs,
    compile: |state, _| Ok(Arc::new(MutatingPolicies::compile(state)?)),
    is_made_of: |object| object.is(&kinds::MUTATING_POLICY) || object.is(&kinds::MUTATING_POLICY_BINDING),
    audits: false,
    mutates: true,
};

const VALIDATING_POLICIES: Engine = Engine {
    needs: ValidatingPolicies::needs,
    compile: |state, _| Ok(Arc::new(ValidatingPolicies::compile(state)?)),
    is_made_of: |object| object.is(&kinds::VALIDATING_POLICY) || object.is(&kinds::VALIDATING_POLICY_BINDING),
    audits: true,
    mutates: false,
};

const GATEKEEPER: Engine = Engine {
    needs: Gatekeeper::needs,
    compile: |state, _| Ok(Arc::new(Gatekeeper::compile(state)?)),
    is_made_of: |object| object.group().ends_with(".gatekeeper.sh") || is_webhook_of(object, "gatekeeper"),
    audits: true,
    mutates: true,
};

const KYVERNO: Engine = Engine {
    needs: Kyverno::needs,
    compile: |state, _| Ok(Arc::new(Kyverno::compile(state)?)),
    is_made_of: |object| {
        let is_setting = object.is(&kinds::CONFIG_MAP) || object.is(&kinds::DEPLOYMENT);
        ["kyverno.io", "policies.kyverno.io"].contains(&object.group())
            || (is_setting && object.name().contains("kyverno"))
    },
    audits: true,
    mutates: true,
};

const VAULT: Engine = Engine {
    needs: VaultInjector::needs,
    compile: |state, options| Ok(Arc::new(VaultInjector::compile(state, options.vault)?)),
    is_made_of: |object| {
        is_webhook_of(object, "vault") || (object.is(&kinds::DEPLOYMENT) && object.name().contains("agent-injector"))
    },
    audits: true,
    mutates: true,
};

const OTHER_WEBHOOKS: Engine = Engine {
    needs: Webhooks::needs,
    compile: |state, options| {
        let modelled = [Gatekeeper::stands_in_for, Kyverno::stands_in_for, VaultInjector::stands_in_for];
        let is_modelled = |name: &str| modelled.iter().any(|stands_in_for| stands_in_for(name));
        Ok(Arc::new(Webhooks::compile(state, is_modelled, &options.assume_webhooks)?))
    },
    is_made_of: |object| is_webhook_of(object, ""),
    audits: false,
    mutates: false,
};

fn is_webhook_of(object: &Object, product: &str) -> bool {
    (object.is(&kinds::MUTATING_WEBHOOKS) || object.is(&kinds::VALIDATING_WEBHOOKS)) && object.raw().contains(product)
}

/// What a gate said in the first round of mutation, and whether the object has changed since.
pub struct FirstRound<'a> {
    pub steps: &'a [Step],
    pub changed_since: bool,
}

pub trait Gate: Stage {
    /// The second round of mutation, which follows when a policy or a webhook changed the object in the first.
    fn reinvoke(&self, _first: &FirstRound<'_>, _request: &mut Request, _context: &Context<'_>, _trace: &mut Trace) {}
}

impl Gate for Plugin {
    fn reinvoke(&self, _: &FirstRound<'_>, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        self.mutate(request, context, trace);
    }
}

impl Gate for MutatingPolicies {
    fn reinvoke(&self, first: &FirstRound<'_>, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        // A policy runs again only if the object changed after it ran.
        let last_change = first.steps.iter().rposition(|step| step.outcome == Outcome::Pass).unwrap_or(0);
        let due = if first.changed_since { first.steps } else { &first.steps[..last_change] };
        if !due.is_empty() {
            trace.steps.extend_from_slice(due);
            Self::reinvoke(self, request, context, trace);
        }
    }
}

/// Kyverno registers its webhook with `reinvocationPolicy: IfNeeded`.
impl Gate for Kyverno {
    fn reinvoke(&self, first: &FirstRound<'_>, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        if first.changed_since {
            self.mutate(request, context, trace);
        }
    }
}

impl Gate for PodSecurity {}
impl Gate for ValidatingPolicies {}
impl Gate for Gatekeeper {}
impl Gate for VaultInjector {}
impl Gate for Webhooks {}
