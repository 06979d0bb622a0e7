//! The smallest role and binding that turn a no into a yes.

use gatehouse_model::kinds;
use gatehouse_rbac::{Rbac, RoleKind, Rule, Subject};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::question::Question;
use crate::report::Reference;

const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

/// A `List`, which kubectl can apply as it is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion<'a> {
    api_version: &'static str,
    kind: &'static str,
    pub items: (NewRole, NewBinding<'a>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewRole {
    api_version: &'static str,
    kind: RoleKind,
    metadata: Value,
    rules: [Rule; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewBinding<'a> {
    api_version: &'static str,
    kind: String,
    metadata: Value,
    role_ref: Value,
    subjects: [Reference<'a>; 1],
}

pub fn smallest<'a>(rbac: &Rbac, subject: &'a Subject, question: &Question) -> Suggestion<'a> {
    let mut access = question.access();
    // A plain create carries no name, so a rule with one would not allow it.
    if access.verb == "create" && access.subresource.is_empty() {
        access.name = "";
    }
    // A rule for one named Namespace grants no more cluster-wide, and there it does not need the Namespace to exist.
    let namespace = if (access.group, access.resource) == ("", "namespaces") { "" } else { access.namespace };
    let (kind, binding_kind) = match namespace {
        "" => (RoleKind::ClusterRole, kinds::CLUSTER_ROLE_BINDING),
        _ => (RoleKind::Role, kinds::ROLE_BINDING),
    };
    // Applying it must not overwrite anything, so the name is specific, and numbered if it is taken.
    let parts = [&subject.name, access.verb, access.path, access.resource, access.subresource, access.name];
    let words = parts.map(|part| part.to_lowercase().replace('*', "all")).join("-");
    let stem = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let stem = stem[..stem.len().min(200)].trim_end_matches('-');
    let is_taken = |name: &String| {
        [kind.group_kind(), binding_kind.clone()].iter().any(|kind| rbac.state().held(kind, namespace, name).is_some())
    };
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    let name = names.find(|name| !is_taken(name)).unwrap_or_default();
    let metadata =
        if namespace.is_empty() { json!({"name": name}) } else { json!({"name": name, "namespace": namespace}) };
    let role =
        NewRole { api_version: API_VERSION, kind, metadata: metadata.clone(), rules: [Rule::for_access(&access)] };
    let role_ref = json!({"apiGroup": kinds::RBAC_GROUP, "kind": kind, "name": name});
    let (kind, subjects) = (binding_kind.kind.into(), [subject.into()]);
    let binding = NewBinding { api_version: API_VERSION, kind, metadata, role_ref, subjects };
    Suggestion { api_version: "v1", kind: "List", items: (role, binding) }
}
