//! Authorization: may the user make the request, and may they grant what it grants?

use std::sync::{Arc, Mutex, PoisonError};

use gatehouse_model::user::BoundRoles;
use gatehouse_model::{Access, Authorizer, Operation, Request, Snapshot, Source, Step, UserInfo, kinds};
use gatehouse_rbac::{MASTERS, Rbac, WriteCheck};

/// The RBAC index, made when a request first needs it. Most never do.
#[derive(Default)]
pub struct Index(Mutex<Option<Arc<Rbac>>>);

/// The index with the state that it answers for.
pub struct Rights<'a> {
    pub index: &'a Index,
    pub state: &'a Snapshot,
}

impl Rights<'_> {
    fn rbac(&self) -> Arc<Rbac> {
        let mut index = self.index.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A live state grows as what an earlier run lacked is fetched.
        let progress = |state: &Snapshot| {
            let loaded = state.loaded().filter(|part| kinds::RBAC.contains(&part.kind)).count();
            (loaded, state.gaps().len())
        };
        index.take_if(|rbac| progress(rbac.state()) != progress(self.state));
        index.get_or_insert_with(|| Arc::new(Rbac::new(self.state))).clone()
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
        let (field, verb) =
            if request.resource.kind.ends_with("Binding") { ("roleRef", "bind") } else { ("rules", "escalate") };
        match self.rbac().check_write(request) {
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
        if is_master(user) { Ok(true) } else { self.rbac().allows(user, access) }
    }

    fn bound_roles(&self, user: &UserInfo) -> Result<BoundRoles, String> {
        self.rbac().bound_roles(user)
    }
}
