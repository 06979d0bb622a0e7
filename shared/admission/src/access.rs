//! Authorization: may the user make the request, and may they grant what it grants?

use std::sync::{Arc, Mutex, PoisonError};

use gatehouse_model::user::BoundRoles;
use gatehouse_model::{
    Access, Authorizer, Json, Object, Operation, Provenance, Request, Snapshot, Source, Step, UserInfo, kinds,
};
use gatehouse_rbac::{Binding, MASTERS, Rbac, WriteCheck};
use serde_json::Value;

/// The RBAC index, made when a request first needs it. Most never do.
#[derive(Default)]
pub struct Index {
    current: Mutex<Option<Arc<Rbac>>>,
    /// An older index that is still right about one user, which spares a bundle of roles a new index for each.
    earlier: Option<(Arc<UserInfo>, Arc<Rbac>)>,
    /// A ClusterRole has changed since `earlier` was made, so its aggregated roles may be out of date.
    aggregates_anew: bool,
}

impl Index {
    /// The index for after a role or a binding is written or deleted.
    pub fn after(&self, change: &Request) -> Self {
        let current = self.current.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let aggregates_anew = change.resource.is(&kinds::CLUSTER_ROLE) || (self.aggregates_anew && current.is_none());
        let rbac = current.or_else(|| self.earlier.as_ref().map(|(_, rbac)| rbac.clone()));
        let earlier = rbac.filter(|rbac| !may_change_own_rights(change, rbac)).map(|rbac| (change.user.clone(), rbac));
        Self { current: Mutex::default(), earlier, aggregates_anew }
    }
}

fn may_change_own_rights(change: &Request, rbac: &Rbac) -> bool {
    let Request { user, resource, .. } = change;
    let names_user = |subject: &Value| {
        let name = subject["name"].text();
        user.username.ends_with(name) || user.groups.iter().any(|group| group == name)
    };
    let is_own_role = |binding: &&Binding| {
        let aggregates = rbac.role_of(binding).found().is_some_and(|role| !role.selectors.is_empty());
        binding.role_ref.name == change.name || (aggregates && resource.is(&kinds::CLUSTER_ROLE))
    };
    [&change.object, &change.old_object].iter().any(|binding| binding["subjects"].items().iter().any(names_user))
        || rbac.bindings_for(user).iter().any(is_own_role)
}

/// The index with the state that it answers for.
pub struct Rights<'a> {
    pub index: &'a Index,
    pub state: &'a Snapshot,
}

impl Rights<'_> {
    /// A live state grows as what an earlier run lacked is fetched.
    fn has_grown_since(&self, rbac: &Rbac) -> bool {
        let progress = |state: &Snapshot| (state.loaded().size_hint(), state.gaps().len());
        self.state.provenance() == Provenance::Live && progress(rbac.state()) != progress(self.state)
    }

    fn rbac(&self) -> Arc<Rbac> {
        let mut index = self.index.current.lock().unwrap_or_else(PoisonError::into_inner);
        index.take_if(|rbac| self.has_grown_since(rbac));
        index.get_or_insert_with(|| Arc::new(Rbac::new(self.state))).clone()
    }

    /// An index that is right about this user's rights, though perhaps not about every role.
    fn rbac_about(&self, user: &UserInfo) -> Arc<Rbac> {
        let earlier =
            self.index.earlier.as_ref().filter(|(known, rbac)| **known == *user && !self.has_grown_since(rbac));
        earlier.map_or_else(|| self.rbac(), |(_, rbac)| rbac.clone())
    }

    /// An index that is right about a binding's user, with its role beside it. Only a role that is missing, or that
    /// aggregates ClusterRoles which have changed, needs a new index.
    fn with_role_of(&self, binding: &Request) -> (Arc<Rbac>, Option<&Object>) {
        let name = binding.object["roleRef"]["name"].text();
        let role = match binding.object["roleRef"]["kind"].text() {
            "Role" => self.state.held(&kinds::ROLE, &binding.namespace, name),
            _ => self.state.held(&kinds::CLUSTER_ROLE, "", name),
        };
        match role {
            Some(role) if role.json()["aggregationRule"].is_null() => (self.rbac_about(&binding.user), Some(role)),
            Some(_) if !self.index.aggregates_anew => (self.rbac_about(&binding.user), None),
            _ => (self.rbac(), None),
        }
    }

    pub fn authorize(&self, request: &Request) -> Step {
        let Request { resource, user, .. } = request;
        let (verb, name) = match request.operation {
            Operation::Create | Operation::Connect => ("create", ""),
            Operation::Update => ("patch", request.name.as_str()),
            Operation::Delete => ("delete", request.name.as_str()),
        };
        let namespace = if resource.is(&kinds::NAMESPACE) { name } else { &request.namespace };
        let (group, subresource) = (resource.group.as_str(), request.subresource.as_str());
        let access = Access { verb, group, resource: &resource.plural, subresource, namespace, name, path: "" };
        let what = [&resource.plural, subresource].join("/");
        let place = if namespace.is_empty() {
            "at the cluster scope".into()
        } else {
            format!("in the namespace {namespace:?}")
        };
        let action = format!("{verb} resource {:?} in API group {group:?} {place}", what.trim_end_matches('/'));
        match self.allows(user, &access) {
            Ok(true) => Step::pass(Source::Authorization, format!("User {:?} may {action}", user.username)),
            Ok(false) => Step::deny(Source::Authorization, format!("User {:?} cannot {action}", user.username))
                .fix(format!("bind the user to a role that allows {verb} on {}", resource.qualified())),
            Err(reason) => Step::unknown(Source::Authorization, reason),
        }
    }

    /// RBAC's own check on roles and bindings, which comes after the mutating gates.
    pub fn escalation(&self, request: &Request) -> Option<Step> {
        if request.resource.group != kinds::RBAC_GROUP || is_master(&request.user) {
            return None;
        }
        let is_binding = request.resource.kind.ends_with("Binding");
        let (field, verb) = if is_binding { ("roleRef", "bind") } else { ("rules", "escalate") };
        // A binding is judged by its role as it is now, unless the user may bind any.
        let bind = Access {
            verb,
            group: kinds::RBAC_GROUP,
            resource: "*",
            namespace: &request.namespace,
            ..Access::default()
        };
        let reads_role = is_binding && self.allows(&request.user, &bind) != Ok(true);
        let (rbac, plain) =
            if reads_role { self.with_role_of(request) } else { (self.rbac_about(&request.user), None) };
        match rbac.check_write(request, plain) {
            WriteCheck::Allowed => None,
            WriteCheck::Denied(message) => {
                let fix = format!(
                    "grant only rights that the user holds, of a role that exists, or give the user the verb {verb}"
                );
                Some(Step::deny(Source::Authorization, message).field(field).fix(fix))
            }
            WriteCheck::Unknown(reason) => Some(Step::unknown(Source::Authorization, reason)),
        }
    }
}

fn is_master(user: &UserInfo) -> bool {
    user.groups.iter().any(|group| group == MASTERS)
}

impl Authorizer for Rights<'_> {
    fn allows(&self, user: &UserInfo, access: &Access<'_>) -> Result<bool, String> {
        if is_master(user) { Ok(true) } else { self.rbac_about(user).allows(user, access) }
    }

    fn bound_roles(&self, user: &UserInfo) -> Result<BoundRoles, String> {
        self.rbac_about(user).bound_roles(user)
    }
}
