//! Steps that need several permissions, which may come from different bindings and groups.

use gatehouse_model::kinds::{RBAC_GROUP, SECRET};
use gatehouse_model::{Lookup, Object};
use itertools::Itertools;

use super::graph::{Builder, Door, EVERY_NAMESPACE, Label, NodeId};
use super::holder::{Held, Holder, Proof};
use super::powers::{Ask, CREATE_WORKLOAD, READ, TOKEN, WRITE, ask};
use super::{Step, StepKind};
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
const fn steps<'a: 'k, 'k>() -> [(&'static [Ask], Add<'a, 'k>); 8] {
    [
        (&[BE_GROUP], impersonate_group),
        (&BIND, bind),
        (&BIND, join_binding),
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
        role: Option<usize>,
        scope: &'k str,
        proofs: &[Proof<'a>],
    ) {
        let to = self.gained(role, scope);
        self.combined(holder, to, step, proofs);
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
    for (target, create) in binding_scopes(holder, scope) {
        for (name, may_bind) in holder.names(scope, cluster_roles) {
            let place = builder.rbac.role_place("", name);
            if name.is_empty() || place.is_some() {
                builder.gain(holder, Step::new(StepKind::Bind), place, target, &[may_bind, create]);
            }
        }
        for (name, may_bind) in holder.names(scope, roles).into_iter().filter(|_| !target.is_empty()) {
            let door = builder.door(Door::Role, target, name);
            builder.open(holder, StepKind::Bind, door, &[may_bind, create]);
        }
    }
}

/// Adding oneself to a binding that exists needs `bind` on its role, just as making one does.
fn join_binding<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let rbac = builder.rbac;
    for (create, cluster_wide) in [(CREATE_CLUSTER_BINDING, true), (CREATE_BINDING, false)] {
        let edit = Ask { verbs: WRITE, ..create };
        // The bindings are walked only for the few who may edit them and could not make their own.
        let is_redundant = holder.may(scope, &[create], "").is_some_and(|create| {
            create.only.is_none()
                || holder.may_for_some_name(scope, edit).is_some_and(|edit| edit.rests_on_the_same(create))
        });
        if cluster_wide && !scope.is_empty() || is_redundant || holder.may_for_some_name(scope, edit).is_none() {
            continue;
        }
        for binding in rbac.bindings_under(Some(scope)).filter(|binding| binding.is_cluster_wide() == cluster_wide) {
            let may_bind = ask(&["bind"], RBAC_GROUP, binding.role_ref.kind.plural());
            if binding.role.is_some()
                && let Some(edit) = holder.may(scope, &[edit], binding.name())
                && let Some(may_bind) = holder.may(scope, &[may_bind], &binding.role_ref.name)
            {
                let step = Step { object: Some(binding.object.clone()), ..Step::new(StepKind::Bind) };
                let exists = Proof { grant: None, only: Some(binding) };
                builder.gain(holder, step, binding.role, binding.namespace(), &[may_bind, edit, exists]);
            }
        }
    }
}

/// A role's new rules help only where the role is bound to the holder.
fn escalate<'a: 'k, 'k>(builder: &mut Builder<'a, 'k>, holder: &Holder<'a, 'k>, scope: &'k str) {
    let permits = |kind: RoleKind, scope| {
        [&["escalate"], WRITE, &["create"]].map(|verbs| holder.permit(scope, ask(verbs, RBAC_GROUP, kind.plural())))
    };
    let (roles, cluster_roles) = (permits(RoleKind::Role, scope), permits(RoleKind::ClusterRole, ""));
    // Each holds the permits to escalate, to write and to create.
    let of_kind = |kind| if kind == RoleKind::Role { &roles } else { &cluster_roles };
    let rewrite = |kind, name: &str| Some([of_kind(kind)[0].of(name)?, of_kind(kind)[1].of(name)?]);
    let create = |kind| Some([of_kind(kind)[0].of("")?, of_kind(kind)[2].of("")?]);
    let rbac = builder.rbac;
    let mut gain = |object: Option<&Object>, target, proofs: &[Proof<'a>]| {
        let step = Step { object: object.cloned(), ..Step::new(StepKind::Escalate) };
        builder.gain(holder, step, None, target, proofs);
    };
    // The holder's own binding is tried before those that everyone has, such as system:basic-user.
    let bound = holder.exactly_in(scope).iter().filter_map(|held| held.binding);
    for binding in bound.sorted_by_key(|binding| binding.is_built_in()) {
        let RoleRef { kind, name } = &binding.role_ref;
        let (object, proofs) = match rbac.role_of(binding) {
            Lookup::Found(role) => match rewrite(*kind, name) {
                None if !role.selectors.is_empty() => (None, create(*kind)),
                proofs => (Some(&role.object), proofs),
            },
            Lookup::Absent => (None, create(*kind)),
            Lookup::Unknown(_) => (None, None),
        };
        if let Some([escalate, write]) = proofs {
            gain(object, scope, &[escalate, write, Proof { grant: None, only: Some(binding) }]);
        }
    }
    // An empty role may be bound by anyone who can make a binding, and filled afterwards.
    for (target, bind) in binding_scopes(holder, scope) {
        let kinds = [RoleKind::ClusterRole].into_iter().chain((!target.is_empty()).then_some(RoleKind::Role));
        for ([escalate, write], [_, create]) in kinds.filter_map(|kind| rewrite(kind, "").zip(create(kind))) {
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
