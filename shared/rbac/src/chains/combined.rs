//! Steps that need several permissions, which may come from different bindings and groups.

use gatehouse_model::kinds::{RBAC_GROUP, SECRET};
use gatehouse_model::{Lookup, Object};
use itertools::Itertools;

use super::graph::{Builder, Door, EVERY_NAMESPACE, Key, Label, NodeId};
use super::holder::{Held, Holder, Proof};
use super::powers::{Ask, CREATE_WORKLOAD, READ, TOKEN, WRITE, ask};
use super::{Gain, Step, StepKind};
use crate::objects::namespace_of;
use crate::{Binding, RoleKind, RoleRef, Rule};

const CERTIFICATES: &str = "certificates.k8s.io";
const CREATE_REQUEST: Ask = ask(&["create"], CERTIFICATES, "certificatesigningrequests");
const APPROVAL: Ask = ask(WRITE, CERTIFICATES, "certificatesigningrequests").sub("approval");
const APPROVE: Ask = ask(&["approve"], CERTIFICATES, "signers");
const CREATE_BINDING: Ask = ask(&["create"], RBAC_GROUP, "rolebindings");
const CREATE_CLUSTER_BINDING: Ask = ask(&["create"], RBAC_GROUP, "clusterrolebindings");
const BE_GROUP: Ask = ask(&["impersonate"], "", "groups");
const BE_USER: Ask = ask(&["impersonate"], "", "users");
const BE_ACCOUNT: Ask = ask(&["impersonate"], "", "serviceaccounts");
const CREATE_SECRET: Ask = ask(&["create"], "", "secrets");
const READ_SECRET: Ask = ask(READ, "", "secrets");
const CREATE_ACCOUNT: Ask = ask(&["create"], "", "serviceaccounts");
const RELABEL: Ask = ask(WRITE, "", "namespaces");
const BIND: [Ask; 2] = [ask(&["bind"], RBAC_GROUP, "roles"), ask(&["bind"], RBAC_GROUP, "clusterroles")];
const ESCALATE: [Ask; 2] = [ask(&["escalate"], RBAC_GROUP, "roles"), ask(&["escalate"], RBAC_GROUP, "clusterroles")];

type Add<'a, 'k> = fn(&mut Builder<'a, 'k>, &Holder<'a, 'k>, &'k str);

/// Each step, after the rarest permission that it needs. Only holders of that one are looked at.
const fn steps<'a: 'k, 'k>() -> [(&'static [Ask], Add<'a, 'k>); 7] {
    [
        (&[BE_GROUP], impersonate_group),
        (&BIND, bind),
        (&ESCALATE, escalate),
        (&[CREATE_SECRET], token_secret),
        (&[CREATE_ACCOUNT], create_account),
        (&[APPROVE], certificate),
        (&[RELABEL], relabel),
    ]
}

/// A bit for each of [`steps`] whose rarest permission is held.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Parts(u32);

impl Parts {
    pub fn of(rules: &[Rule]) -> Self {
        let held = |asks: &[Ask]| rules.iter().any(|rule| asks.iter().any(|ask| ask.names(rule).next().is_some()));
        Self(steps().iter().positions(|(asks, _)| held(asks)).map(|bit| 1 << bit).sum())
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn steps<'a: 'k, 'k>(self) -> impl Iterator<Item = Add<'a, 'k>> {
        steps().into_iter().enumerate().filter(move |(bit, _)| self.0 & (1 << bit) != 0).map(|(_, (_, add))| add)
    }
}

pub fn add_for_subject<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, node: NodeId, groups: &[NodeId], parts: Parts) {
    if parts == Parts::default() {
        return;
    }
    let (rbac, subjects) = (builder.rbac, &builder.subjects);
    let mut scopes = rbac.bindings_of(&subjects[node]).map(Binding::namespace).dedup().collect_vec();
    // Where a subject adds nothing to its groups, their own steps serve it.
    if scopes.first() == Some(&"") {
        scopes.extend(groups.iter().flat_map(|&group| rbac.bindings_of(&subjects[group])).map(Binding::namespace));
    }
    let scopes = scopes.into_iter().sorted().dedup().collect_vec();
    let sources = [""].iter().chain(&scopes).dedup().cartesian_product([&node].into_iter().chain(groups));
    let bindings = sources.flat_map(|(scope, &source)| rbac.bindings_of_in(&subjects[source], scope));
    let held = bindings.unique_by(|binding| binding.id);
    let held = held.map(|b| Held { scope: b.namespace(), rules: rbac.rules_of(b), binding: Some(b) }).collect();
    let holder = Holder { node, held };
    for scope in scopes {
        parts.steps().for_each(|add| add(builder, &holder, scope));
    }
}

pub fn add_for_role<'a: 'k, 'k>(
    builder: &mut Builder<'a, 'k>,
    node: NodeId,
    rules: &'a [Rule],
    scope: &'k str,
    parts: Parts,
) {
    let holder = Holder { node, held: vec![Held { scope, rules, binding: None }] };
    parts.steps().for_each(|add| add(builder, &holder, scope));
}

impl<'a: 'k, 'k> Builder<'a, 'k> {
    fn combined(&mut self, holder: &Holder<'a, 'k>, to: NodeId, mut step: Step<'a>, proofs: &[Proof<'a>]) {
        let grants = proofs.iter().filter_map(|proof| proof.grant);
        step.grants = grants.unique_by(|grant| (grant.binding.id, std::ptr::from_ref(grant.rule))).collect();
        let needed = proofs.iter().filter_map(|proof| proof.only);
        self.edge(holder.node, to, Label::Combined(Box::new(step), needed.unique_by(|b| b.id).collect()));
    }

    fn open(&mut self, holder: &Holder<'a, 'k>, kind: StepKind, door: Option<NodeId>, proofs: &[Proof<'a>]) {
        if let Some(door) = door {
            self.combined(holder, door, Step::new(kind), proofs);
        }
    }

    /// A step to the rights of a role, or with none to all rights.
    fn gain(
        &mut self,
        holder: &Holder<'a, 'k>,
        step: Step<'a>,
        rights: (Option<usize>, &'k str),
        proofs: &[Proof<'a>],
    ) {
        let (place, scope) = rights;
        let to = self.node(if rights == (None, "") { Key::ClusterAdmin } else { Key::Gained(place, scope) });
        let role = place.map(|place| &self.rbac.roles()[place].object).map(|role| {
            let kind = if namespace_of(role).is_empty() { RoleKind::ClusterRole } else { RoleKind::Role };
            RoleRef { kind, name: role.name().into() }
        });
        let gain = Gain::Rights { role, namespace: scope.replace(EVERY_NAMESPACE, "") };
        self.combined(holder, to, Step { gain, ..step }, proofs);
    }
}

/// The server takes a group only together with a user.
fn impersonate_group<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let users = [holder.may_for_some_name("", BE_USER), holder.may_for_some_name(scope, BE_ACCOUNT)];
    for (user, (name, group)) in users.into_iter().flatten().cartesian_product(holder.names("", BE_GROUP)) {
        let door = builder.door(Door::Group, "", name);
        builder.open(holder, StepKind::Impersonate, door, &[group, user]);
    }
}

/// The scopes in which the holder can make a binding, from one of its own.
fn binding_scopes<'a, 'k>(holder: &Holder<'a, 'k>, scope: &'k str) -> impl Iterator<Item = (&'k str, Proof<'a>)> {
    let cluster = holder.may("", &[CREATE_CLUSTER_BINDING], "").filter(|_| scope.is_empty()).map(|proof| ("", proof));
    let local = holder.may(scope, &[CREATE_BINDING], "");
    cluster.into_iter().chain(local.map(|proof| (if scope.is_empty() { EVERY_NAMESPACE } else { scope }, proof)))
}

fn bind<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let [roles, cluster_roles] = BIND;
    let rbac = builder.rbac;
    for (target, create) in binding_scopes(holder, scope) {
        for (name, may_bind) in holder.names(scope, cluster_roles) {
            let place = rbac.role_place("", name);
            if name.is_empty() || place.is_some() {
                let limited = place.filter(|&place| !rbac.roles()[place].rules.iter().any(Rule::is_everything));
                builder.gain(holder, Step::new(StepKind::Bind), (limited, target), &[may_bind, create]);
            }
        }
        // Whoever may bind every ClusterRole gains nothing more from a Role.
        if target.is_empty() || holder.may(scope, &[cluster_roles], "").is_some() {
            continue;
        }
        for (name, may_bind) in holder.names(scope, roles) {
            for place in rbac.role_places(if target == EVERY_NAMESPACE { None } else { Some(target) }) {
                let role = &rbac.roles()[place].object;
                if name.is_empty() || role.name() == name {
                    let rights = (Some(place), namespace_of(role));
                    builder.gain(holder, Step::new(StepKind::Bind), rights, &[may_bind, create]);
                }
            }
        }
    }
}

/// A role's new rules help only where the role is bound to the holder.
fn escalate<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let may = |verbs, kind: RoleKind, name: &str| {
        let scope = if kind == RoleKind::Role { scope } else { "" };
        holder.may(scope, &[ask(verbs, RBAC_GROUP, kind.plural())], name)
    };
    let both = |verbs, kind, name: &str| Some([may(&["escalate"], kind, name)?, may(verbs, kind, name)?]);
    let rbac = builder.rbac;
    let mut gain = |object: Option<&Object>, target, proofs: &[Proof<'a>]| {
        let step = Step { object: object.cloned(), ..Step::new(StepKind::Escalate) };
        builder.gain(holder, step, (None, target), proofs);
    };
    // The holder's own binding is tried before those that everyone has, such as system:basic-user.
    let bound = holder.exactly_in(scope).iter().filter_map(|held| held.binding);
    for binding in bound.sorted_by_key(|binding| binding.is_built_in()) {
        let RoleRef { kind, name } = &binding.role_ref;
        let (object, proofs) = match rbac.role_of(binding) {
            Lookup::Found(role) => match both(WRITE, *kind, name) {
                None if !role.selectors.is_empty() => (None, both(&["create"], *kind, "")),
                proofs => (Some(&role.object), proofs),
            },
            Lookup::Absent => (None, both(&["create"], *kind, "")),
            Lookup::Unknown(_) => (None, None),
        };
        if let Some([escalate, write]) = proofs {
            gain(object, scope, &[escalate, write, Proof { grant: None, only: Some(binding) }]);
        }
    }
    // An empty role may be bound by anyone who can make a binding, and filled afterwards.
    for ((target, bind), kind) in binding_scopes(holder, scope)
        .collect_vec()
        .into_iter()
        .cartesian_product([RoleKind::ClusterRole, RoleKind::Role])
    {
        if let (Some([escalate, write]), Some(create)) = (both(WRITE, kind, ""), may(&["create"], kind, ""))
            && (kind == RoleKind::ClusterRole || !target.is_empty())
        {
            gain(None, target, &[escalate, write, create, bind]);
        }
    }
}

/// The controller fills in a Secret of the token type for any account that it names.
fn token_secret<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let secrets = builder.rbac.state();
    // A name that is already taken cannot be created.
    let is_free = |name: &str| secrets.held(&SECRET, scope, name).is_none();
    if let Some(create) = holder.may(scope, &[CREATE_SECRET], "")
        && let Some(read) = holder.proof(scope, |rule| READ_SECRET.names(rule).any(is_free))
    {
        let door = builder.door(Door::Account, scope, "");
        builder.open(holder, StepKind::CreateTokenSecret, door, &[create, read]);
    }
}

/// A binding to an account that does not exist serves whoever creates it.
fn create_account<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let Some(create) = holder.may(scope, &[CREATE_ACCOUNT], "") else { return };
    let by_workload = holder.may(scope, &CREATE_WORKLOAD, "").map(|proof| ("", proof));
    for (name, take) in holder.names(scope, TOKEN).into_iter().chain(by_workload) {
        let door = builder.door(Door::AccountName, scope, name);
        builder.open(holder, StepKind::CreateAccount, door, &[create, take]);
    }
}

fn certificate<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let signers = ["kubernetes.io/kube-apiserver-client", "kubernetes.io/*"];
    if let Some(create) = holder.may("", &[CREATE_REQUEST], "")
        && let Some(approval) = holder.may_for_some_name("", APPROVAL)
        && let Some(approve) = holder.proof("", |rule| signers.iter().any(|signer| APPROVE.allowed(rule, signer)))
    {
        let door = builder.door(Door::Certificate, scope, "");
        builder.open(holder, StepKind::Certificate, door, &[create, approval, approve]);
    }
}

/// A request for a Namespace is authorized inside it, so a RoleBinding is enough to change its labels.
fn relabel<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let any_namespace = scope.is_empty() || scope == EVERY_NAMESPACE;
    let relabel =
        if any_namespace { holder.may_for_some_name(scope, RELABEL) } else { holder.may(scope, &[RELABEL], scope) };
    if let (Some(relabel), Some(create)) = (relabel, holder.may(scope, &CREATE_WORKLOAD, "")) {
        let door = builder.door(Door::Node, "", "");
        builder.open(holder, StepKind::RelabelNamespace, door, &[relabel, create]);
    }
}
