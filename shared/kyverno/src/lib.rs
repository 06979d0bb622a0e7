//! Both families of Kyverno policies, as one stage of the admission chain.

pub mod cel_kinds;
mod exception;
mod field;
mod kind;
mod matching;
mod settings;
mod supplied;

use gatehouse_model::{Discovery, GroupKind, InputError, Need, PolicyInfo, Snapshot, Stage, kinds};

pub use exception::{Exception, ExceptionTarget};
pub use kind::KindPattern;
pub use matching::{Filter, Match, Selector, Subject};
pub use settings::{ExceptionScope, ResourceFilter, Settings};
pub use supplied::{PolicyValues, RuleValues, Supplied, Values};

pub const CLUSTER_POLICY: GroupKind = GroupKind::known("kyverno.io", "ClusterPolicy");
pub const POLICY: GroupKind = GroupKind::known("kyverno.io", "Policy");
pub const EXCEPTION: GroupKind = GroupKind::known("kyverno.io", "PolicyException");
pub const CEL_EXCEPTION: GroupKind = GroupKind::known("policies.kyverno.io", "PolicyException");

pub struct Kyverno {
    infos: Vec<PolicyInfo>,
    exceptions: Vec<Exception>,
    generations: Vec<Generation>,
    settings: Settings,
}

/// Something that a rule makes the background controller write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    pub policy: String,
    pub rule: String,
    /// The path of the declaration in the policy.
    pub field: String,
    /// These three may hold variables.
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub synchronize: bool,
    /// The namespace and name of what is cloned. The name is empty for a `cloneList`.
    pub clone_source: Option<(String, String)>,
}

impl Kyverno {
    /// What to load before [`Kyverno::compile`].
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        let served = [CLUSTER_POLICY, POLICY, EXCEPTION].into_iter().filter(|kind| discovery.preferred(kind).is_some());
        let mut needs: Vec<Need> = served.map(Need::all).collect();
        if !needs.is_empty() {
            needs.push(Need::new(&kinds::CONFIG_MAP, settings::NAMESPACE, Some(settings::CONFIG)));
            needs.push(Need::new(&kinds::DEPLOYMENT, settings::NAMESPACE, Some(settings::CONTROLLER)));
        }
        needs
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        Ok(Self { infos: Vec::new(), exceptions: Vec::new(), generations: Vec::new(), settings: Settings::read(state) })
    }

    /// For a `kyverno-test.yaml`. `CelPolicies::compile` takes the same `Option<&Supplied>`, which is `None` elsewhere.
    pub fn compile_for_suite(state: &Snapshot, _supplied: &Supplied) -> Result<Self, Vec<InputError>> {
        Self::compile(state)
    }

    /// Whether this engine does the work of the webhook with this name.
    pub fn stands_in_for(webhook_name: &str) -> bool {
        let Some((prefix, _)) = webhook_name.split_once(".kyverno.svc") else { return false };
        let family = prefix.split('.').next().unwrap_or_default();
        ["validate", "mutate", "vpol", "nvpol", "mpol", "nmpol", "gpol", "ngpol"].contains(&family)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The exceptions of both API groups, turned off or not.
    pub fn exceptions(&self) -> &[Exception] {
        &self.exceptions
    }

    /// What the generate rules of ClusterPolicies and Policies create.
    pub fn generations(&self) -> &[Generation] {
        &self.generations
    }
}

impl Stage for Kyverno {
    fn policies(&self) -> &[PolicyInfo] {
        &self.infos
    }
}
