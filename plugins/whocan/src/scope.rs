//! The namespace in which the server authorizes a request, which is not always the one that `-n` names.

use std::collections::HashSet;

use gatehouse_model::kinds::RBAC_GROUP;
use gatehouse_model::{Access, Discovery};
use gatehouse_rbac::Binding;

/// Resources that exist only to be named in rules: the group, the plural and the verbs that mean them.
pub const VIRTUAL: [(&str, &str, &[&str]); 6] = [
    ("", "users", &["impersonate"]),
    ("", "groups", &["impersonate"]),
    ("authentication.k8s.io", "uids", &["impersonate"]),
    ("authentication.k8s.io", "userextras", &["impersonate"]),
    ("certificates.k8s.io", "signers", &["approve", "sign", "attest"]),
    ("policy", "podsecuritypolicies", &["use"]),
];

/// The cluster-scoped resources, by group and plural.
pub struct Scopes<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> Scopes<'a> {
    pub fn new(discovery: &'a Discovery) -> Self {
        let served = discovery.resources().iter().filter(|resource| !resource.namespaced);
        let served = served.map(|resource| (resource.group.as_str(), resource.plural.as_str()));
        Self(served.chain(VIRTUAL.map(|(group, plural, _)| (group, plural))).collect())
    }

    /// Where a request made in `access.namespace` is authorized: `None` for outside any namespace.
    pub fn namespace_of<'n>(&self, access: &Access<'n>) -> Option<&'n str> {
        let Access { verb, group, resource, subresource, name, .. } = *access;
        let on_the_collection =
            subresource.is_empty() && matches!(verb, "create" | "list" | "watch" | "deletecollection");
        match (group, resource) {
            _ if !access.path.is_empty() => None,
            ("", "namespaces") if !name.is_empty() && !on_the_collection => Some(name),
            // These are checked where the binding or the Pod is made.
            (RBAC_GROUP, "clusterroles") if verb == "bind" => Some(access.namespace),
            _ if verb == "use" => Some(access.namespace),
            _ if self.0.contains(&(group, resource)) => None,
            _ => Some(access.namespace),
        }
    }

    /// Whether a permission of a binding's role can allow any real request. Through a RoleBinding, many cannot.
    pub fn is_in_force(&self, binding: &Binding, permission: &Access<'_>) -> bool {
        let namespace = binding.namespace();
        let name = if permission.name.is_empty() { namespace } else { permission.name };
        let verb = match (permission.verb, permission.resource) {
            ("*", "clusterroles") => "bind",
            ("*", "podsecuritypolicies" | "securitycontextconstraints") => "use",
            (verb, _) => verb,
        };
        let access = Access { namespace, name, verb, ..*permission };
        binding.is_cluster_wide() || self.namespace_of(&access) == Some(namespace)
    }
}
