//! The graph, and its first half: from subjects through their roles to doors.

use std::sync::LazyLock;

use foldhash::HashMap;
use gatehouse_model::{Object, kinds};
use itertools::Itertools;
use rayon::prelude::*;

use super::combined::{self, Parts};
use super::powers::{self, Power};
use super::{Gain, Step, StepKind, Target};
use crate::objects::namespace_of;
use crate::{Binding, Inventory, MASTERS, Rbac, Rule, Subject, SubjectKind, Workload};

pub type NodeId = usize;

/// As a scope: what RoleBindings in every namespace would grant. `""` is the whole cluster.
pub const EVERY_NAMESPACE: &str = "*";

/// As a node's name: one that the scheduler picks.
pub const SOME_NODE: &str = "?";

static EVERYTHING: LazyLock<[Rule; 2]> = LazyLock::new(Rule::everything);

/// A class of objects that a grant gives control of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Door<'k> {
    User,
    Group,
    /// Any identity that a client certificate can claim.
    Certificate,
    Node,
    Webhook,
    /// A ServiceAccount that exists.
    Account,
    /// A ServiceAccount's name, whether it exists or not.
    AccountName,
    NewPod,
    /// The Pod template of a workload of this kind.
    Template(&'k str),
    Pod,
    /// The numbered Pods of a StatefulSet.
    PodOfSet,
    /// A Role, to be bound in its own namespace.
    Role,
    Secret,
}

impl Door<'_> {
    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::User | Self::Group | Self::Certificate | Self::Node | Self::Webhook)
    }
}

/// Every node but the subjects. An empty namespace or name means any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'k> {
    ClusterAdmin,
    /// A place for an [`Label::Unknown`] edge about a namespace, or (`""`) about nodes.
    Unsure(&'k str),
    /// The rights of the role at this place in the index, or with none all rights, in a scope.
    Rights(Option<usize>, &'k str),
    /// The same, when a chain gains them. No binding stands behind the steps from here.
    Gained(Option<usize>, &'k str),
    Door {
        door: Door<'k>,
        namespace: &'k str,
        name: &'k str,
    },
}

pub enum Label<'a> {
    Pass,
    /// To the rights that a binding gives.
    Bound(&'a Binding),
    /// A step by the rule at this place in the role whose rights the edge leaves.
    Use(StepKind, usize),
    /// A step that needs no grant.
    Free(StepKind, Option<Object>),
    /// A step that needs several grants, and the bindings among them for which the subject has no substitute.
    Combined(Box<Step<'a>>, Vec<&'a Binding>),
    /// Names the object of the step before.
    Through(Object),
    /// Turns the step before into a privileged Pod in this Namespace.
    Privileged(Object),
    /// May or may not be passable, for this reason.
    Unknown(String),
}

impl<'a> Label<'a> {
    /// The bindings without any one of which the edge is gone.
    pub fn needs(&self) -> &[&'a Binding] {
        match self {
            Self::Bound(binding) => std::slice::from_ref(binding),
            Self::Combined(_, bindings) => bindings,
            _ => &[],
        }
    }
}

pub struct Edge<'a> {
    pub from: NodeId,
    pub to: NodeId,
    pub label: Label<'a>,
}

pub struct Graph<'a> {
    /// The first nodes, in order.
    pub subjects: Vec<Subject>,
    /// The other nodes that a step can be said to yield.
    pub gains: HashMap<NodeId, Gain>,
    pub nodes: usize,
    pub edges: Vec<Edge<'a>>,
    pub target: NodeId,
}

/// What one role is good for.
struct Analysis<'a> {
    powers: Vec<Power<'a>>,
    parts: Parts,
    is_everything: bool,
}

impl<'a> Analysis<'a> {
    fn of(rules: &'a [Rule]) -> Self {
        Self {
            powers: powers::of(rules),
            parts: Parts::of(rules),
            is_everything: rules.iter().any(Rule::is_everything),
        }
    }
}

pub struct Builder<'a, 'k> {
    pub rbac: &'a Rbac,
    /// Sorted. A subject's place is its node.
    pub subjects: Vec<Subject>,
    pub keys: HashMap<Key<'k>, NodeId>,
    pub edges: Vec<Edge<'a>>,
    /// The keys in the order that they were added.
    pub added: Vec<Key<'k>>,
    /// One for each role, and last one for all rights.
    roles: Vec<Analysis<'a>>,
}

impl<'a: 'k, 'k> Builder<'a, 'k> {
    pub fn new(rbac: &'a Rbac, workloads: &[Workload], target: &Target) -> Self {
        let inventory = Inventory(rbac.state());
        let mut subjects = rbac.subjects().cloned().chain(inventory.accounts("")).collect_vec();
        subjects.extend(workloads.iter().map(|workload| workload.account.clone()));
        subjects.extend(inventory.token_secrets("").into_iter().map(|secret| secret.account));
        let namespaces = rbac.state().seen(&kinds::NAMESPACE, "").map(Object::name);
        let namespaces = namespaces.chain(rbac.bindings().iter().map(Binding::namespace).dedup());
        subjects
            .extend(namespaces.filter(|name| !name.is_empty()).map(|name| Subject::service_account(name, "default")));
        subjects.push(Subject::group(MASTERS));
        if let Target::Subject(subject) = target {
            subjects.push(subject.clone());
        }
        subjects.par_sort_unstable();
        subjects.dedup();
        let mut roles: Vec<_> = rbac.roles().par_iter().map(|role| Analysis::of(&role.rules)).collect();
        roles.push(Analysis::of(&*EVERYTHING));
        Self { rbac, subjects, keys: HashMap::default(), edges: vec![], added: vec![], roles }
    }

    pub fn subject(&self, subject: &Subject) -> Option<NodeId> {
        self.subjects.binary_search(subject).ok()
    }

    pub fn node(&mut self, key: Key<'k>) -> NodeId {
        *self.keys.entry(key).or_insert_with(|| {
            self.added.push(key);
            self.subjects.len() + self.added.len() - 1
        })
    }

    /// The door as a grant in this scope opens it, unless the scope is too narrow for it.
    pub fn door(&mut self, door: Door<'k>, scope: &'k str, name: &'k str) -> Option<NodeId> {
        let namespace = if scope == EVERY_NAMESPACE { "" } else { scope };
        (door.is_namespaced() || scope.is_empty()).then(|| self.node(Key::Door { door, namespace, name }))
    }

    pub fn edge(&mut self, from: NodeId, to: NodeId, label: Label<'a>) {
        self.edges.push(Edge { from, to, label });
    }

    pub fn parts(&self, binding: &Binding) -> Parts {
        binding.role.map_or_else(Parts::default, |role| self.roles[role].parts)
    }

    pub fn add_grants(&mut self) {
        let admin = self.node(Key::ClusterAdmin);
        let everything = self.node(Key::Gained(None, ""));
        self.edge(admin, everything, Label::Pass);
        let groups = self.implied_groups();
        let mut own_parts = vec![Parts::default(); self.subjects.len()];
        for (node, groups) in groups.iter().enumerate() {
            for binding in self.rbac.bindings_of(&self.subjects[node]) {
                own_parts[node] = own_parts[node].with(self.parts(binding));
                if binding.role.is_some_and(|role| !self.roles[role].powers.is_empty()) {
                    let rights = self.node(Key::Rights(binding.role, binding.namespace()));
                    self.edge(node, rights, Label::Bound(binding));
                }
            }
            groups.iter().for_each(|&group| self.edge(node, group, Label::Free(StepKind::Member, None)));
        }
        if let Some(masters) = self.subject(&Subject::group(MASTERS)) {
            self.edge(masters, admin, Label::Free(StepKind::Holds, None));
        }
        for (node, groups) in groups.iter().enumerate() {
            let parts = groups.iter().fold(own_parts[node], |parts, &group| parts.with(own_parts[group]));
            combined::add_for_subject(self, node, groups, parts);
        }
        // Binding a role can reach rights that nobody holds yet, which join the end of this queue.
        let mut done = 0;
        while let Some(&key) = self.added.get(done) {
            let node = self.subjects.len() + done;
            match key {
                Key::Rights(role, scope) => self.add_powers(node, role, scope),
                Key::Gained(role, scope) => {
                    let rights = self.node(Key::Rights(role, scope));
                    self.edge(node, rights, Label::Pass);
                    let (rules, parts) = (self.rules(role), self.analysis(role).parts);
                    combined::add_for_role(self, node, rules, scope, parts);
                }
                Key::Door { door: Door::Role, namespace, name } => self.add_roles(node, namespace, name),
                _ => {}
            }
            done += 1;
        }
    }

    /// For each subject, the groups that it is sure to be in and that a binding names.
    fn implied_groups(&self) -> Vec<Vec<NodeId>> {
        let groups_of = |subject: &Subject| {
            let groups = subject.identity().groups;
            groups.iter().filter_map(|group| self.subject(&Subject::group(group))).collect_vec()
        };
        let alike = |a: &Subject, b: &Subject| b.kind == SubjectKind::ServiceAccount && a.namespace == b.namespace;
        let runs = self.subjects.chunk_by(alike).flat_map(|run| std::iter::repeat_n(groups_of(&run[0]), run.len()));
        let without_itself = |(node, mut groups): (NodeId, Vec<NodeId>)| {
            groups.retain(|&group| group != node);
            groups
        };
        runs.enumerate().map(without_itself).collect()
    }

    /// The node for a role's rights, or with none all rights, as a chain gains them in a scope.
    pub fn gained(&mut self, role: Option<usize>, scope: &'k str) -> NodeId {
        let role = role.filter(|_| !self.analysis(role).is_everything);
        self.node(if role.is_none() && scope.is_empty() { Key::ClusterAdmin } else { Key::Gained(role, scope) })
    }

    fn add_roles(&mut self, door: NodeId, namespace: &str, name: &str) {
        let rbac = self.rbac;
        for place in rbac.role_places(namespace) {
            let role = &rbac.roles()[place].object;
            if name.is_empty() || role.name() == name {
                let rights = self.gained(Some(place), namespace_of(role));
                self.edge(door, rights, Label::Pass);
            }
        }
    }

    fn rules(&self, role: Option<usize>) -> &'a [Rule] {
        role.map_or(&EVERYTHING[..], |role| &self.rbac.roles()[role].rules)
    }

    fn analysis(&self, role: Option<usize>) -> &Analysis<'a> {
        &self.roles[role.unwrap_or(self.roles.len() - 1)]
    }

    fn add_powers(&mut self, node: NodeId, role: Option<usize>, scope: &'k str) {
        if self.analysis(role).is_everything && scope.is_empty() {
            let admin = self.node(Key::ClusterAdmin);
            let rule = self.rules(role).iter().position(Rule::is_everything).unwrap_or_default();
            self.edge(node, admin, Label::Use(StepKind::Holds, rule));
        }
        for i in 0..self.analysis(role).powers.len() {
            let Power { kind, door, name, rule } = self.analysis(role).powers[i];
            if let Some(door) = self.door(door, scope, name) {
                self.edge(node, door, Label::Use(kind, rule));
            }
        }
    }

    pub fn finish(mut self, target: &Target) -> Graph<'a> {
        let admin = self.node(Key::ClusterAdmin);
        let target = if let Target::Subject(subject) = target { self.subject(subject).unwrap_or(admin) } else { admin };
        let gain = |(key, &node): (&Key<'_>, &NodeId)| match *key {
            Key::ClusterAdmin => Some((node, Gain::ClusterAdmin)),
            Key::Door { door: Door::Node, name, .. } => Some((node, Gain::Node(name.replace(SOME_NODE, "")))),
            Key::Gained(role, scope) if role.is_some() || !scope.is_empty() => {
                let role = role.map(|place| self.rbac.roles()[place].reference());
                Some((node, Gain::Rights { role, namespace: scope.replace(EVERY_NAMESPACE, "") }))
            }
            _ => None,
        };
        let gains = self.keys.iter().filter_map(gain).collect();
        Graph {
            nodes: self.subjects.len() + self.added.len(),
            subjects: self.subjects,
            gains,
            edges: self.edges,
            target,
        }
    }
}
