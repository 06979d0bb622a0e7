//! Typed views of roles and bindings.

use std::borrow::Cow;
use std::fmt;

use gatehouse_model::selector::or_default;
use gatehouse_model::{Access, GroupKind, InputError, LabelSelector, Object, Origin, kinds};
use serde::{Deserialize, Serialize};

use crate::subject::has_reserved_prefix;
use crate::{Rule, Subject, SubjectKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RoleKind {
    Role,
    ClusterRole,
}

impl RoleKind {
    pub fn as_str(self) -> &'static str {
        if self == Self::Role { "Role" } else { "ClusterRole" }
    }

    pub fn plural(self) -> &'static str {
        if self == Self::Role { "roles" } else { "clusterroles" }
    }

    pub fn group_kind(self) -> GroupKind {
        if self == Self::Role { kinds::ROLE } else { kinds::CLUSTER_ROLE }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct RoleRef {
    pub kind: RoleKind,
    pub name: String,
}

impl fmt::Display for RoleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.as_str(), self.name)
    }
}

/// A Role or ClusterRole.
#[derive(Clone, Debug)]
pub struct Role {
    pub object: Object,
    /// After aggregation.
    pub rules: Vec<Rule>,
    /// Empty unless it aggregates other ClusterRoles.
    pub selectors: Vec<LabelSelector>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoleView {
    #[serde(default, deserialize_with = "or_default")]
    rules: Vec<Rule>,
    aggregation_rule: Option<Aggregation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Aggregation {
    #[serde(default, deserialize_with = "or_default")]
    cluster_role_selectors: Vec<LabelSelector>,
}

impl Role {
    /// The role as a binding would refer to it.
    pub fn reference(&self) -> RoleRef {
        let kind = if self.object.is(&kinds::ROLE) { RoleKind::Role } else { RoleKind::ClusterRole };
        RoleRef { kind, name: self.object.name().into() }
    }

    pub(crate) fn read(object: &Object) -> Result<Self, InputError> {
        let RoleView { rules, aggregation_rule } = object.view().map_err(|error| at_faulty_rule(object, error))?;
        let namespaced = object.is(&kinds::ROLE);
        // What a server has stored is in force, valid or not.
        if matches!(object.origin(), Origin::File { .. })
            && let Some((i, (field, why))) =
                rules.iter().enumerate().find_map(|(i, rule)| Some((i, rule.fault(namespaced)?)))
        {
            return Err(object.error(Some(&format!("rules[{i}].{field}")), why));
        }
        let selectors = aggregation_rule.filter(|_| !namespaced).map(|rule| rule.cluster_role_selectors);
        Ok(Self { object: object.clone(), rules, selectors: selectors.unwrap_or_default() })
    }
}

/// Narrows a role's error to the rule that causes it.
fn at_faulty_rule(object: &Object, error: InputError) -> InputError {
    let rules = object.json()["rules"].as_array();
    let faulty = rules.and_then(|rules| rules.iter().position(|rule| Rule::deserialize(rule).is_err()));
    InputError { field: faulty.map(|i| format!("rules[{i}]")), ..error }
}

/// A RoleBinding or ClusterRoleBinding.
#[derive(Clone, Debug)]
pub struct Binding {
    pub object: Object,
    pub role_ref: RoleRef,
    /// A ServiceAccount's omitted namespace is filled in.
    pub subjects: Vec<Subject>,
    /// The binding's place in the index.
    pub(crate) id: usize,
    /// Its role's place in the index, if that is held.
    pub(crate) role: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BindingView<'a> {
    role_ref: RoleRef,
    #[serde(default, borrow)]
    subjects: Option<Vec<SubjectView<'a>>>,
}

#[derive(Deserialize)]
struct SubjectView<'a> {
    kind: SubjectKind,
    name: String,
    #[serde(default, borrow)]
    namespace: Option<Cow<'a, str>>,
}

impl Binding {
    pub(crate) fn read(object: &Object) -> Result<Self, InputError> {
        let BindingView { role_ref, subjects } = object.view()?;
        let mut binding = Self { object: object.clone(), role_ref, subjects: vec![], id: 0, role: None };
        if binding.is_cluster_wide() && binding.role_ref.kind == RoleKind::Role {
            return Err(object.error(Some("roleRef.kind"), "a ClusterRoleBinding can only refer to a ClusterRole"));
        }
        for (i, SubjectView { kind, name, namespace }) in subjects.into_iter().flatten().enumerate() {
            let namespace = match (kind, namespace.as_deref().unwrap_or_default()) {
                (SubjectKind::User | SubjectKind::Group, _) => "",
                (_, "") if binding.is_cluster_wide() => {
                    let field = format!("subjects[{i}]");
                    return Err(
                        object.error(Some(&field), "a ServiceAccount in a ClusterRoleBinding needs a namespace")
                    );
                }
                (_, "") => binding.namespace(),
                (_, namespace) => namespace,
            };
            let subject = Subject { kind, name, namespace: namespace.into() };
            binding.subjects.push(subject);
        }
        Ok(binding)
    }

    pub fn name(&self) -> &str {
        self.object.name()
    }

    pub fn is_cluster_wide(&self) -> bool {
        self.object.kind() != kinds::ROLE_BINDING.kind
    }

    /// Where it grants. Empty for a ClusterRoleBinding.
    pub fn namespace(&self) -> &str {
        namespace_of(&self.object)
    }

    /// The namespace of the role that it refers to. Empty for a ClusterRole.
    pub fn role_namespace(&self) -> &str {
        if self.role_ref.kind == RoleKind::Role { self.namespace() } else { "" }
    }

    /// Whether its rules count for this request.
    pub fn reaches(&self, access: &Access<'_>) -> bool {
        self.is_cluster_wide() || access.path.is_empty() && self.namespace() == access.namespace
    }

    /// Whether the API server makes it, and puts it back when it is removed.
    pub fn is_built_in(&self) -> bool {
        matches!(self.object.origin(), Origin::BuiltIn)
            || self.object.labels().get("kubernetes.io/bootstrapping").is_some_and(|value| value == "rbac-defaults")
    }

    /// Whether it comes with Kubernetes or with the installer.
    pub fn is_control_plane(&self) -> bool {
        self.is_built_in() || has_reserved_prefix(self.name())
    }
}

/// `RoleBinding shop/deployers`
impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.id().fmt(f)
    }
}

/// Where the server would store an RBAC object, so that a Role with no namespace never counts as cluster-wide.
pub(crate) fn namespace_of(object: &Object) -> &str {
    match object.namespace() {
        _ if object.kind().starts_with("Cluster") => "",
        "" => "default",
        namespace => namespace,
    }
}
