//! Who makes a request, and the question that authorization answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserInfo {
    pub username: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
}

impl UserInfo {
    /// The identity that the server gives to `--as NAME --as-group …`.
    pub fn impersonated(name: &str, groups: &[String]) -> Self {
        let mut user = Self { username: name.to_owned(), groups: groups.to_vec(), ..Self::default() };
        if let Some((namespace, _)) = user.service_account_name().filter(|_| groups.is_empty()) {
            user.groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
        }
        let implied = if name == "system:anonymous" { "system:unauthenticated" } else { "system:authenticated" };
        if !user.groups.iter().any(|group| group == implied || group == "system:unauthenticated") {
            user.groups.push(implied.into());
        }
        user
    }

    pub fn service_account(namespace: &str, name: &str) -> Self {
        Self::impersonated(&format!("system:serviceaccount:{namespace}:{name}"), &[])
    }

    /// Who makes a simulated request when the user names nobody.
    pub fn admin() -> Self {
        Self::impersonated("kubernetes-admin", &["system:masters".into()])
    }

    /// The namespace and name, if this is a ServiceAccount.
    pub fn service_account_name(&self) -> Option<(&str, &str)> {
        split_service_account(&self.username)
    }
}

/// The namespace and name in `system:serviceaccount:NS:NAME`.
pub fn split_service_account(username: &str) -> Option<(&str, &str)> {
    username.strip_prefix("system:serviceaccount:")?.split_once(':')
}

/// What a request would do. Empty strings mean "none", as in a SubjectAccessReview.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// A non-resource URL. When it is set, only `verb` applies.
    pub path: &'a str,
}

/// The roles bound to a user, as Kyverno's `roles` and `clusterRoles` match them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BoundRoles {
    /// Each is `namespace:name`.
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

/// Lets policy engines ask about access without depending on the RBAC crate. `Err` says why the answer is unknown.
pub trait Authorizer: Send + Sync {
    fn allows(&self, user: &UserInfo, access: &Access<'_>) -> Result<bool, String>;
    fn bound_roles(&self, user: &UserInfo) -> Result<BoundRoles, String>;
}

/// For evaluations that have no RBAC at hand.
pub struct NoAuthorizer;

impl Authorizer for NoAuthorizer {
    fn allows(&self, _: &UserInfo, _: &Access<'_>) -> Result<bool, String> {
        Err("the cluster's RBAC is not known".into())
    }

    fn bound_roles(&self, _: &UserInfo) -> Result<BoundRoles, String> {
        Err("the cluster's RBAC is not known".into())
    }
}
