//! A snapshot's roles and bindings, indexed for questions in both directions.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use gatehouse_model::user::BoundRoles;
use gatehouse_model::{
    Access, Authorizer, GroupKind, InputError, Lookup, Need, Object, Origin, Provenance, Snapshot, UserInfo, kinds,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::aggregate::aggregate;
use crate::objects::namespace_of;
use crate::{Binding, MASTERS, Role, RoleKind, Rule, Subject};

/// A rule, and the binding that puts it in force.
#[derive(Clone, Copy, Debug)]
pub struct Grant<'a> {
    pub binding: &'a Binding,
    pub rule: &'a Rule,
}

/// Build it again after the snapshot changes. Questions note what a live snapshot has yet to load.
#[derive(Debug)]
pub struct Rbac {
    state: Snapshot,
    /// Sorted by namespace and name, so the cluster-wide ones come first. So are `bindings`.
    roles: Vec<Role>,
    bindings: Vec<Binding>,
    by_subject: OnceLock<HashMap<Subject, Vec<usize>>>,
    /// Whether aggregated rules are our own work, which needs every ClusterRole.
    aggregated_here: bool,
    refused: HashSet<(GroupKind, Option<String>)>,
    errors: Vec<InputError>,
}

impl Rbac {
    /// What to load for questions about one namespace, or (`""`) all.
    pub fn needs(namespace: &str) -> Vec<Need> {
        let local = [kinds::ROLE, kinds::ROLE_BINDING].map(|kind| Need::new(&kind, namespace, None));
        Self::cluster_needs().into_iter().chain(local).collect()
    }

    /// What to load for questions about URLs and cluster-scoped resources.
    pub fn cluster_needs() -> Vec<Need> {
        vec![Need::all(kinds::CLUSTER_ROLE), Need::all(kinds::CLUSTER_ROLE_BINDING)]
    }

    /// What to load for a scope: `None` is outside any namespace, and `""` is all.
    pub fn needs_of(scope: Option<&str>) -> Vec<Need> {
        scope.map_or_else(Self::cluster_needs, Self::needs)
    }

    pub fn new(state: &Snapshot) -> Self {
        let mut errors = vec![];
        let mut roles = read(state, [kinds::CLUSTER_ROLE, kinds::ROLE], Role::read, &mut errors);
        let mut bindings = read(state, [kinds::CLUSTER_ROLE_BINDING, kinds::ROLE_BINDING], Binding::read, &mut errors);
        // A server decides by the rules that it has stored, even while its controller lags.
        let cluster_roles = roles.partition_point(|role| namespace_of(&role.object).is_empty());
        let aggregated_here =
            roles[..cluster_roles].iter().any(|role| !matches!(role.object.origin(), Origin::Cluster));
        if aggregated_here {
            aggregate(&mut roles[..cluster_roles]);
        }
        let places: HashMap<_, _> = roles.iter().enumerate().map(|(i, role)| (key(&role.object), i)).collect();
        for (id, binding) in bindings.iter_mut().enumerate() {
            let role = places.get(&(binding.role_namespace(), binding.role_ref.name.as_str())).copied();
            (binding.id, binding.role) = (id, role);
        }
        let lists = state.gaps().into_iter().filter(|gap| gap.need.name.is_none());
        let refused = lists.map(|gap| (gap.need.kind, gap.need.namespace)).collect();
        Self { state: state.clone(), roles, bindings, by_subject: OnceLock::new(), aggregated_here, refused, errors }
    }

    pub fn state(&self) -> &Snapshot {
        &self.state
    }

    /// Roles and bindings that a server would refuse. They are left out of the index.
    pub fn errors(&self) -> &[InputError] {
        &self.errors
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// The RoleBindings of one namespace, or (`""`) the ClusterRoleBindings.
    pub fn bindings_in(&self, namespace: &str) -> &[Binding] {
        run_of(&self.bindings, |binding| binding.namespace().cmp(namespace))
    }

    /// The bindings that count in a scope: `None` is outside any namespace, and `""` is all.
    pub fn bindings_under(&self, scope: Option<&str>) -> impl Iterator<Item = &Binding> {
        let cluster = self.bindings_in("");
        cluster.iter().chain(match scope {
            None => &[],
            Some("") => &self.bindings[cluster.len()..],
            Some(namespace) => self.bindings_in(namespace),
        })
    }

    /// The bindings that name this very subject, in the spelling of [`Subject::canonical`]. Groups are not followed.
    pub fn bindings_of<'a>(&'a self, subject: &Subject) -> impl Iterator<Item = &'a Binding> + use<'a> {
        self.binding_ids(subject).iter().map(|&id| &self.bindings[id])
    }

    /// Those of them in one namespace, or (`""`) the cluster-wide ones.
    pub fn bindings_of_in<'a>(
        &'a self,
        subject: &Subject,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Binding> + use<'a> {
        run_of(self.binding_ids(subject), |&id| self.bindings[id].namespace().cmp(namespace))
            .iter()
            .map(|&id| &self.bindings[id])
    }

    /// The bindings that apply to a user, by name or through a group, in any namespace.
    pub fn bindings_for(&self, user: &UserInfo) -> Vec<&Binding> {
        in_order(Subject::all_of(user).iter().flat_map(|subject| self.bindings_of(subject)))
    }

    /// Those of them that count for a request in a namespace, or (`""`) outside any.
    pub fn bindings_for_in(&self, user: &UserInfo, namespace: &str) -> Vec<&Binding> {
        let subjects = Subject::all_of(user);
        let pairs = subjects.iter().cartesian_product(["", namespace]);
        in_order(pairs.flat_map(|(subject, namespace)| self.bindings_of_in(subject, namespace)))
    }

    /// Every subject that a binding names, once, in no order.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.by_subject().keys()
    }

    fn binding_ids(&self, subject: &Subject) -> &[usize] {
        self.by_subject().get(subject).map_or(&[], Vec::as_slice)
    }

    fn by_subject(&self) -> &HashMap<Subject, Vec<usize>> {
        self.by_subject.get_or_init(|| {
            let mut index: HashMap<Subject, Vec<usize>> = HashMap::default();
            for binding in &self.bindings {
                for subject in &binding.subjects {
                    let ids = index.entry(subject.canonical()).or_default();
                    if ids.last() != Some(&binding.id) {
                        ids.push(binding.id);
                    }
                }
            }
            index
        })
    }

    /// A Role, or with no namespace a ClusterRole. Plain files stand in for all of a cluster's roles.
    pub fn role(&self, namespace: &str, name: &str) -> Lookup<&Role> {
        if let Some(place) = self.role_place(namespace, name) {
            return Lookup::Found(&self.roles[place]);
        }
        let kind = if namespace.is_empty() { RoleKind::ClusterRole } else { RoleKind::Role }.group_kind();
        let Err(reason) = self.listed(&kind, namespace) else { return Lookup::Absent };
        // One list is cheaper than many gets, so single roles are asked for only once the list is refused.
        let need = Need::new(&kind, namespace, None);
        if !self.refused.contains(&(need.kind, need.namespace)) {
            return Lookup::Unknown(reason);
        }
        if matches!(self.state.get(&kind, namespace, name), Lookup::Absent) {
            Lookup::Absent
        } else {
            Lookup::Unknown(reason)
        }
    }

    pub(crate) fn role_place(&self, namespace: &str, name: &str) -> Option<usize> {
        self.roles.binary_search_by_key(&(namespace, name), |role| key(&role.object)).ok()
    }

    /// The places of the Roles of one namespace, or (`""`) of all.
    pub(crate) fn role_places(&self, namespace: &str) -> Range<usize> {
        let until = |before: &dyn Fn(&str) -> bool| self.roles.partition_point(|role| before(key(&role.object).0));
        match namespace {
            "" => until(&str::is_empty)..self.roles.len(),
            _ => until(&|other| other < namespace)..until(&|other| other <= namespace),
        }
    }

    pub fn role_of(&self, binding: &Binding) -> Lookup<&Role> {
        match binding.role {
            Some(place) => Lookup::Found(&self.roles[place]),
            None => self.role(binding.role_namespace(), &binding.role_ref.name),
        }
    }

    /// The rules that a binding is known to grant.
    pub fn rules_of(&self, binding: &Binding) -> &[Rule] {
        binding.role.map_or(&[], |place| &self.roles[place].rules)
    }

    /// Why a binding may grant more than [`Self::rules_of`] says.
    pub fn doubt(&self, binding: &Binding) -> Option<String> {
        match self.role_of(binding) {
            Lookup::Found(role) if self.aggregated_here && !role.selectors.is_empty() => {
                self.listed(&kinds::CLUSTER_ROLE, "").err()
            }
            other => other.known().err(),
        }
    }

    /// Why there may be more bindings than are held, cluster-wide and in a namespace: `None` for none, `""` for all.
    pub fn unseen_bindings(&self, namespace: Option<&str>) -> Vec<String> {
        let local = namespace.map(|namespace| self.listed(&kinds::ROLE_BINDING, namespace));
        [self.listed(&kinds::CLUSTER_ROLE_BINDING, "")].into_iter().chain(local).filter_map(Result::err).collect()
    }

    /// Why answers from these bindings, which are all that count in that scope, may be incomplete.
    pub fn gaps<'a>(&self, namespace: Option<&str>, bindings: impl IntoIterator<Item = &'a Binding>) -> Vec<String> {
        let doubts = bindings.into_iter().filter_map(|binding| self.doubt(binding));
        self.unseen_bindings(namespace).into_iter().chain(doubts).unique().collect()
    }

    fn listed(&self, kind: &GroupKind, namespace: &str) -> Result<(), String> {
        if self.state.provenance() == Provenance::Files || self.state.is_loaded(&Need::new(kind, namespace, None)) {
            return Ok(());
        }
        self.state.installed(kind, namespace).map(drop)
    }

    /// The rules of one binding that allow a request.
    pub fn grants_by<'a>(&'a self, binding: &'a Binding, access: &Access<'_>) -> impl Iterator<Item = Grant<'a>> {
        let rules = if binding.reaches(access) { self.rules_of(binding) } else { &[] };
        rules.iter().filter(move |rule| rule.allows(access)).map(move |rule| Grant { binding, rule })
    }

    /// Every held rule that lets a user do this.
    pub fn grants(&self, user: &UserInfo, access: &Access<'_>) -> Vec<Grant<'_>> {
        let bindings = self.bindings_for_in(user, access.namespace);
        bindings.into_iter().flat_map(|binding| self.grants_by(binding, access)).collect()
    }

    /// `Err` says why a user may have rights, in a namespace or (`""`) outside any, that are not held.
    pub(crate) fn sees_all_of(&self, user: &UserInfo, namespace: &str) -> Result<(), String> {
        let scope = Some(namespace).filter(|namespace| !namespace.is_empty());
        let gap = self.gaps(scope, self.bindings_for_in(user, namespace)).into_iter().next();
        gap.or_else(|| self.errors.first().map(ToString::to_string)).map_or(Ok(()), Err)
    }
}

impl Authorizer for Rbac {
    fn allows(&self, user: &UserInfo, access: &Access<'_>) -> Result<bool, String> {
        if user.groups.iter().any(|group| group == MASTERS) || !self.grants(user, access).is_empty() {
            return Ok(true);
        }
        self.sees_all_of(user, if access.path.is_empty() { access.namespace } else { "" }).map(|()| false)
    }

    fn bound_roles(&self, user: &UserInfo) -> Result<BoundRoles, String> {
        if let Some(gap) = self.unseen_bindings(Some("")).into_iter().next() {
            return Err(gap);
        }
        let bindings = self.bindings_for(user);
        let named = |kind: RoleKind, name: fn(&Binding) -> String| {
            let of_kind = bindings.iter().filter(|binding| binding.role_ref.kind == kind);
            of_kind.map(|binding| name(binding)).sorted().dedup().collect()
        };
        Ok(BoundRoles {
            roles: named(RoleKind::Role, |binding| format!("{}:{}", binding.namespace(), binding.role_ref.name)),
            cluster_roles: named(RoleKind::ClusterRole, |binding| binding.role_ref.name.clone()),
        })
    }
}

fn key(object: &Object) -> (&str, &str) {
    (namespace_of(object), object.name())
}

fn in_order<'a>(bindings: impl Iterator<Item = &'a Binding>) -> Vec<&'a Binding> {
    bindings.sorted_by_key(|binding| binding.id).dedup_by(|a, b| a.id == b.id).collect()
}

/// The run of a sorted slice whose items compare as equal.
pub(crate) fn run_of<T>(sorted: &[T], compare: impl Fn(&T) -> Ordering) -> &[T] {
    &sorted[sorted.partition_point(|item| compare(item).is_lt())..sorted.partition_point(|item| compare(item).is_le())]
}

fn read<T: Send>(
    state: &Snapshot,
    kinds: [GroupKind; 2],
    view: fn(&Object) -> Result<T, InputError>,
    errors: &mut Vec<InputError>,
) -> Vec<T> {
    let mut objects = kinds.iter().flat_map(|kind| state.seen(kind, "")).collect_vec();
    objects.sort_by_key(|object| key(object));
    let views: Vec<_> = objects.par_iter().with_min_len(512).map(|object| view(object)).collect();
    views.into_iter().filter_map(|view| view.map_err(|error| errors.push(error)).ok()).collect()
}
