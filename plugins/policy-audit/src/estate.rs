//! The policies of a cluster, and the objects that they can match.

use std::collections::BTreeSet;

use foldhash::HashMap;
use gatehouse_admission::{Chain, Options};
use gatehouse_common::program::InputErrors;
use gatehouse_common::state::State;
use gatehouse_model::{
    Gap, GroupKind, Need, Object, Origin, PolicyInfo, RuleInfo, RuleType, Snapshot, Source, Step, kinds,
};

/// Each kind of admission policy, with the kind of its bindings.
pub const ADMISSION_POLICIES: [(GroupKind, GroupKind); 2] = [
    (kinds::VALIDATING_POLICY, kinds::VALIDATING_POLICY_BINDING),
    (kinds::MUTATING_POLICY, kinds::MUTATING_POLICY_BINDING),
];

/// Loads the policies and compiles them.
pub fn compile(state: &mut State, options: &Options) -> anyhow::Result<Chain> {
    compile_changed(state, options, Snapshot::clone)
}

/// The same, from a changed copy of what was loaded.
pub fn compile_changed(
    state: &mut State,
    options: &Options,
    change: fn(&Snapshot) -> Snapshot,
) -> anyhow::Result<Chain> {
    let mut needs = Chain::needs(state.snapshot().discovery());
    needs.push(Need::all(kinds::NAMESPACE));
    state.load(&needs)?;
    Ok(state.resolve(|snapshot| Chain::compile(&change(snapshot), options))?.map_err(InputErrors)?)
}

/// Whether it is a policy that somebody could enforce.
pub fn validates(policy: &PolicyInfo) -> bool {
    match policy.source {
        // It has a rule for each binding, so it may have none.
        Source::ValidatingAdmissionPolicy => true,
        // The checks of Vault's annotations are our own advice.
        Source::VaultInjector => false,
        _ => validating([policy]).next().is_some(),
    }
}

pub fn validating<'a>(policies: impl IntoIterator<Item = &'a PolicyInfo>) -> impl Iterator<Item = &'a RuleInfo> {
    policies.into_iter().flat_map(|policy| &policy.rules).filter(|rule| rule.rule_type == RuleType::Validate)
}

/// A kind in one namespace, unless it has none.
pub fn part(state: &Snapshot, kind: &GroupKind, namespace: &str) -> Need {
    let namespaced = state.discovery().preferred(kind).is_some_and(|resource| resource.namespaced);
    Need::new(kind, if namespaced { namespace } else { "" }, None)
}

/// The kinds that these rules can match and that are worth listing.
pub fn kinds_matched<'a>(state: &Snapshot, rules: impl Iterator<Item = &'a RuleInfo>) -> BTreeSet<GroupKind> {
    let discovery = state.discovery();
    let stored = |kind: &&GroupKind| {
        let listable =
            discovery.preferred(kind).is_some_and(|resource| resource.verbs.iter().any(|verb| verb == "list"));
        // Records of what happened are not configuration, and a wildcard does not mean them.
        listable && kind.kind != "Event" && !crate::summary::reports::KINDS.contains(kind)
    };
    let named: BTreeSet<&GroupKind> = rules.flat_map(|rule| &rule.kinds).collect();
    // No rule can name a kind that discovery lacks, though it may match one in the files.
    let undiscovered = state.kinds().filter(|kind| discovery.preferred(kind).is_none() && !is_policy_machinery(kind));
    named.into_iter().filter(stored).chain(undiscovered).cloned().collect()
}

pub fn is_policy_machinery(kind: &GroupKind) -> bool {
    ["kyverno.io", "gatekeeper.sh", "wgpolicyk8s.io", "openreports.io", "gatehouse"]
        .iter()
        .any(|end| kind.group.ends_with(end))
}

/// Adds every kind of workload if there is one: a rule about Pods is also about what makes them.
pub fn with_workloads(mut matched: BTreeSet<GroupKind>) -> BTreeSet<GroupKind> {
    if kinds::WORKLOADS.iter().any(|kind| matched.contains(kind)) {
        matched.extend(kinds::WORKLOADS);
    }
    matched
}

pub fn load(state: &mut State, kinds: &BTreeSet<GroupKind>, namespace: &str) -> anyhow::Result<()> {
    let parts = kinds.iter().map(|kind| part(state.snapshot(), kind, namespace));
    state.load(&parts.filter(|part| namespace.is_empty() || part.namespace.is_some()).collect::<Vec<_>>())
}

/// The objects of these kinds. The default cluster that stands behind plain files is not the user's to audit.
pub fn objects<'a>(state: &'a Snapshot, kinds: &BTreeSet<GroupKind>, namespace: &str) -> Vec<&'a Object> {
    let held = kinds.iter().flat_map(|kind| state.seen(kind, namespace));
    held.filter(|object| !matches!(object.origin(), Origin::BuiltIn)).collect()
}

pub fn gaps(state: &Snapshot) -> Vec<String> {
    state.gaps().iter().map(Gap::to_string).collect()
}

/// Finds the policy and rule that a step is from. Names alone do not: policies of two kinds may share one.
pub struct Catalog<'a> {
    pub policies: Vec<&'a PolicyInfo>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Catalog<'a> {
    pub fn new(policies: impl IntoIterator<Item = &'a PolicyInfo>) -> Self {
        let policies: Vec<_> = policies.into_iter().collect();
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (place, policy) in policies.iter().enumerate() {
            by_name.entry(policy.name.as_str()).or_default().push(place);
        }
        Self { policies, by_name }
    }

    /// The policy's place, and the rule unless the step is about the whole policy.
    pub fn find(&self, step: &Step) -> Option<(usize, Option<&'a RuleInfo>)> {
        let namesakes = self.by_name.get(step.policy.as_deref()?)?.iter().copied();
        let mut candidates = namesakes.filter(|place| self.policies[*place].source == step.source);
        let with_rule = |name: &str| {
            let rule = |place: usize| self.policies[place].rules.iter().find(|rule| rule.name == name);
            candidates.clone().find_map(|place| Some((place, Some(rule(place)?))))
        };
        // Kyverno's CEL kinds have no rules, and yet name one for an error or an exception.
        let found = step.rule.as_deref().and_then(with_rule).or_else(|| with_rule(""));
        found.or_else(|| Some((candidates.next()?, None)))
    }
}
