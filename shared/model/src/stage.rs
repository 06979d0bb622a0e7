//! What an admission plugin or policy engine gives the chain.

use serde_json::Value;

use crate::{Action, Authorizer, GroupKind, Object, ObjectRef, Request, Severity, Snapshot, Source, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// A request arrives now.
    #[default]
    Admission,
    /// A stored object is audited, with no requester.
    Background,
}

/// What a stage may consult. Lookups in `state` may be unknown.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub state: &'a Snapshot,
    pub authorizer: &'a dyn Authorizer,
    pub mode: Mode,
    /// Also record a skipped step for each policy or rule that did not match, saying why.
    pub explain: bool,
}

/// What the stages said about one request.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    pub effects: Vec<Effect>,
    /// What was taken on trust, such as a Namespace that plain files only mention.
    pub assumptions: Vec<String>,
}

/// Something that follows from a request being admitted.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A policy would create this object. `synchronize` says whether it also guards it.
    Generates { policy: String, rule: String, object: Value, synchronize: bool },
    /// A policy would change another, existing object into this.
    MutatesExisting { policy: String, rule: String, object: Value },
    /// The Vault agent would log in as `service_account` and write these files.
    VaultSecrets { role: String, auth_path: String, service_account: String, files: Vec<VaultFile> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VaultFile {
    pub file: String,
    pub vault_path: String,
    pub template: Option<String>,
}

/// A compiled gate. It is pure: it does no I/O and prints nothing.
///
/// The chain calls every stage's `mutate`, then every `validate`, and `react` for a request that was not denied. A
/// stage reports every violation, in the order that the server would meet them, and never stops at the first.
pub trait Stage: Send + Sync {
    fn mutate(&self, _request: &mut Request, _context: &Context<'_>, _trace: &mut Trace) {}

    fn validate(&self, _request: &Request, _context: &Context<'_>, _trace: &mut Trace) {}

    /// Work done after admission: generated objects and changes to existing ones.
    fn react(&self, _request: &Request, _context: &Context<'_>, _trace: &mut Trace) {}

    /// The policies that this stage holds.
    fn policies(&self) -> &[PolicyInfo] {
        &[]
    }
}

/// What every engine can say of a policy, for reports, readiness and coverage.
#[derive(Clone, Debug)]
pub struct PolicyInfo {
    pub source: Source,
    /// Equal to [`Step::policy`].
    pub name: String,
    /// The policy, or the Gatekeeper constraint.
    pub object: Object,
    /// Other objects that hold its logic, such as a ConstraintTemplate.
    pub parts: Vec<Object>,
    pub severity: Option<Severity>,
    pub category: Option<String>,
    pub rules: Vec<RuleInfo>,
}

#[derive(Clone, Debug)]
pub struct RuleInfo {
    /// Equal to [`Step::rule`], or empty where steps carry none. Autogen rules are listed apart.
    pub name: String,
    pub rule_type: RuleType,
    /// Before any override for a namespace.
    pub action: Action,
    /// The kinds that it can match, so that a scan knows what to load. Wildcards are expanded through discovery.
    pub kinds: Vec<GroupKind>,
    /// The binding that sets `action`, where that is not the policy itself.
    pub binding: Option<ObjectRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleType {
    Validate,
    Mutate,
    Generate,
}
