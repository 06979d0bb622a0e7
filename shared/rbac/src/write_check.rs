//! The server's check that nobody grants more than they hold.

use std::collections::BTreeSet;

use gatehouse_model::kinds::RBAC_GROUP;
use gatehouse_model::{Access, Authorizer, Json, Lookup, Object, Operation, Origin, Request, kinds};
use itertools::Itertools;
use serde_json::Value;

use crate::{Binding, MASTERS, Rbac, Role, Rule};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteCheck {
    Allowed,
    /// The server's whole message.
    Denied(String),
    /// Why the visible RBAC does not decide it.
    Unknown(String),
}

impl Rbac {
    /// Whether the server would let the request's user write this role or binding, given the right to write it at all.
    /// Any other request is allowed, and so is an object too malformed to reach this check.
    /// `bound` is the role that a binding names, if it may be newer than this index. It must not aggregate others.
    pub fn check_write(&self, request: &Request, bound: Option<&Object>) -> WriteCheck {
        if !kinds::RBAC.iter().any(|kind| request.resource.is(kind))
            || !matches!(request.operation, Operation::Create | Operation::Update)
            || request.user.groups.iter().any(|group| group == MASTERS)
            || request.operation == Operation::Update && essence(&request.object) == essence(&request.old_object)
        {
            return WriteCheck::Allowed;
        }
        let object = Object::from_value(&request.object, Origin::Cluster).in_namespace(&request.namespace);
        let refusal = if request.resource.kind.ends_with("Binding") {
            Binding::read(&object).map_or(Ok(None), |binding| self.binding_refusal(request, &binding, bound))
        } else {
            Role::read(&object).map_or(Ok(None), |role| self.role_refusal(request, &role))
        };
        match refusal {
            Ok(None) => WriteCheck::Allowed,
            Ok(Some(message)) => WriteCheck::Denied(message),
            Err(reason) => WriteCheck::Unknown(reason),
        }
    }

    fn role_refusal(&self, request: &Request, role: &Role) -> Result<Option<String>, String> {
        // A create request has no name, so a rule with resourceNames cannot excuse it.
        let name = if request.operation == Operation::Update { request.name.as_str() } else { "" };
        self.unless_excused(request, "escalate", &request.resource.plural, name, || {
            if let Some(refusal) = self.not_held(request, &role.rules)? {
                return Ok(Some(forbidden(request, &refusal)));
            }
            let aggregated = !request.old_object["aggregationRule"]["clusterRoleSelectors"].items().is_empty();
            let refused =
                (aggregated || !role.selectors.is_empty()) && self.not_held(request, &Rule::everything())?.is_some();
            Ok(refused.then(|| forbidden(request, "must have cluster-admin privileges to use the aggregationRule")))
        })
    }

    fn binding_refusal(
        &self,
        request: &Request,
        binding: &Binding,
        bound: Option<&Object>,
    ) -> Result<Option<String>, String> {
        let name = &binding.role_ref.name;
        self.unless_excused(request, "bind", binding.role_ref.kind.plural(), name, || {
            let bound = bound.map(Role::read).transpose().map_err(|error| error.to_string())?;
            match bound.as_ref().map_or_else(|| self.role(binding.role_namespace(), name), Lookup::Found) {
                Lookup::Found(role) => {
                    let refusal = self.not_held(request, &role.rules)?;
                    Ok(refusal.map(|refusal| forbidden(request, &refusal)))
                }
                Lookup::Absent => Ok(Some(not_found(request, name))),
                Lookup::Unknown(reason) => Err(reason),
            }
        })
    }

    /// The refusal stands only if the user surely lacks the verb that lifts the check.
    fn unless_excused(
        &self,
        request: &Request,
        verb: &str,
        resource: &str,
        name: &str,
        refusal: impl FnOnce() -> Result<Option<String>, String>,
    ) -> Result<Option<String>, String> {
        let access =
            Access { verb, group: RBAC_GROUP, resource, name, namespace: &request.namespace, ..Access::default() };
        match self.allows(&request.user, &access) {
            Ok(true) => Ok(None),
            Ok(false) => refusal(),
            Err(reason) => refusal()?.map_or(Ok(None), |_| Err(reason)),
        }
    }

    /// The server's words for what these rules grant beyond the user's own.
    fn not_held(&self, request: &Request, rules: &[Rule]) -> Result<Option<String>, String> {
        let Request { user, namespace, .. } = request;
        let bindings = self.bindings_for_in(user, namespace);
        let held = bindings.iter().flat_map(|binding| self.rules_of(binding)).collect_vec();
        let wanted = rules.iter().flat_map(Rule::permissions);
        let missing = wanted.filter(|permission| !held.iter().any(|rule| rule.covers(permission))).collect_vec();
        if missing.is_empty() {
            return Ok(None);
        }
        self.sees_all_of(user, namespace)?;
        let (name, groups, missing) = (&user.username, quoted(&user.groups), describe(&missing).iter().join("\n"));
        let mut message = format!(
            "user {name:?} (groups={groups}) is attempting to grant RBAC permissions not currently held:\n{missing}"
        );
        let dangling = bindings.iter().filter(|binding| binding.role.is_none());
        let dangling = dangling.map(|binding| not_found(request, &binding.role_ref.name));
        match dangling.unique().collect_vec().as_slice() {
            [] => {}
            [one] => message += &format!("; resolution errors: [{one}]"),
            many => message += &format!("; resolution errors: [[{}]]", many.join(", ")),
        }
        Ok(Some(message))
    }
}

/// The server names a missing role by the resource of the request, whatever that is.
fn not_found(request: &Request, role: &str) -> String {
    format!("{} {role:?} not found", request.resource.qualified())
}

fn forbidden(request: &Request, why: &str) -> String {
    format!("{} {:?} is forbidden: {why}", request.resource.qualified(), request.name)
}

/// What an update must change to be checked: owners and finalizers are left to the garbage collector.
fn essence(object: &Value) -> impl PartialEq {
    let object = Object::from_value(object, Origin::Cluster);
    let role = Role::read(&object).ok().map(|role| (role.rules, role.selectors));
    let binding = Binding::read(&object).ok().map(|binding| (binding.role_ref, binding.subjects));
    let annotations = object.json()["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    (role, binding, object.labels().clone(), annotations)
}

/// A list as Go's `%q` prints it.
fn quoted(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| format!("{item:?}")).join(" "))
}

/// One line a resource and name with its verbs joined, and one a URL and verb.
fn describe(permissions: &[Access<'_>]) -> BTreeSet<String> {
    let (urls, resources): (Vec<Access<'_>>, _) = permissions.iter().partition(|access| !access.path.is_empty());
    let line = |rule: &Rule| {
        let fields = [
            ("APIGroups", &rule.api_groups),
            ("Resources", &rule.resources),
            ("NonResourceURLs", &rule.urls),
            ("ResourceNames", &rule.resource_names),
            ("Verbs", &rule.verbs),
        ];
        let set = fields.into_iter().filter(|(_, items)| !items.is_empty());
        format!("{{{}}}", set.map(|(field, items)| format!("{field}:{}", quoted(items))).join(", "))
    };
    Rule::joined(resources).into_iter().chain(urls.iter().map(Rule::for_access)).map(|rule| line(&rule)).collect()
}
