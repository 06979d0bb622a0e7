//! The resources that a cluster serves.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kinds::split_api_version;
use crate::{GroupKind, Json};

/// One version of one resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ApiResource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub singular: String,
    pub namespaced: bool,
    pub verbs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subresources: Vec<Subresource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subresource {
    pub name: String,
    pub verbs: Vec<String>,
}

impl ApiResource {
    /// For a kind that discovery lacks: the plural that Kubernetes' own tools would guess.
    pub fn guess(api_version: &str, kind: &str, namespaced: bool) -> Self {
        let (group, version) = split_api_version(api_version);
        let singular = kind.to_lowercase();
        let plural = match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
            _ => format!("{singular}s"),
        };
        let verbs = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
        let (group, version, kind, verbs) = (group.into(), version.into(), kind.into(), verbs.map(Into::into).into());
        Self { group, version, kind, plural, singular, namespaced, verbs, ..Self::default() }
    }

    /// The served versions of a CustomResourceDefinition.
    pub fn from_crd(crd: &Value) -> Vec<Self> {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let served = spec["versions"].items().iter().filter(|version| version["served"] != false);
        let resource = |version: &Value| {
            let api_version = format!("{}/{}", spec["group"].text(), version["name"].text());
            let guessed = Self::guess(&api_version, names["kind"].text(), spec["scope"] != "Cluster");
            let verbs = || ["get", "patch", "update"].map(Into::into).into();
            let subresources = version["subresources"].entries();
            Self {
                plural: names["plural"].text().into(),
                singular: names["singular"].as_str().unwrap_or(&guessed.singular).into(),
                short_names: names["shortNames"].texts().map(Into::into).collect(),
                subresources: subresources
                    .map(|(name, _)| Subresource { name: name.clone(), verbs: verbs() })
                    .collect(),
                ..guessed
            }
        };
        served.map(resource).collect()
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn is(&self, kind: &GroupKind) -> bool {
        self.kind == kind.kind && self.group == kind.group
    }

    /// `deployments.apps`, as the server's messages spell it.
    pub fn qualified(&self) -> String {
        if self.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.group) }
    }
}

/// Resources in the server's order of preference.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    resources: Vec<Arc<ApiResource>>,
    by_kind: HashMap<String, Vec<Arc<ApiResource>>>,
    /// Groups that the server lists but could not describe. Their kinds are unknown, not absent.
    pub broken_groups: Vec<String>,
}

impl Discovery {
    /// Adds a resource, unless that version of its kind is there already.
    pub fn add(&mut self, resource: ApiResource) {
        let same_kind = self.by_kind.entry(resource.kind.clone()).or_default();
        if !same_kind.iter().any(|known| known.group == resource.group && known.version == resource.version) {
            let resource = Arc::new(resource);
            same_kind.push(resource.clone());
            self.resources.push(resource);
        }
    }

    /// Every version of every resource.
    pub fn resources(&self) -> &[Arc<ApiResource>] {
        &self.resources
    }

    /// Every version, in every group, of the kinds with this name.
    pub fn named(&self, kind: &str) -> &[Arc<ApiResource>] {
        self.by_kind.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<ApiResource>> {
        let (group, version) = split_api_version(api_version);
        self.named(kind).iter().find(|resource| resource.group == group && resource.version == version)
    }

    pub fn preferred(&self, kind: &GroupKind) -> Option<&Arc<ApiResource>> {
        self.named(&kind.kind).iter().find(|resource| resource.group == kind.group)
    }

    pub fn by_plural(&self, group: &str, plural: &str) -> Option<&Arc<ApiResource>> {
        self.resources.iter().find(|resource| resource.plural == plural && resource.group == group)
    }

    /// Reads a TYPE as kubectl does: `po`, `Pod`, `deployments.apps`, `deployments.v1.apps`.
    pub fn resolve(&self, typed: &str) -> Option<&Arc<ApiResource>> {
        let typed = typed.to_lowercase();
        let (name, rest) = typed.split_once('.').map_or((typed.as_str(), None), |(name, rest)| (name, Some(rest)));
        let exact = |r: &ApiResource| {
            rest.is_none_or(|rest| {
                r.group == rest || rest.strip_prefix(&r.version).and_then(|s| s.strip_prefix('.')) == Some(&r.group)
            })
        };
        let by_prefix = |r: &ApiResource| rest.is_some_and(|rest| !rest.is_empty() && r.group.starts_with(rest));
        let full = |r: &ApiResource| r.plural == name || r.singular == name || r.kind.eq_ignore_ascii_case(name);
        let short = |r: &ApiResource| r.short_names.iter().any(|short| short == name);
        let first = |test: &dyn Fn(&ApiResource) -> bool| self.resources.iter().find(|resource| test(resource));
        first(&|r| full(r) && exact(r))
            .or_else(|| first(&|r| short(r) && exact(r)))
            .or_else(|| first(&|r| (full(r) || short(r)) && by_prefix(r)))
    }
}

impl FromIterator<ApiResource> for Discovery {
    fn from_iter<I: IntoIterator<Item = ApiResource>>(resources: I) -> Self {
        let mut discovery = Self::default();
        resources.into_iter().for_each(|resource| discovery.add(resource));
        discovery
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_types_as_kubectl_does() {
        let discovery = Discovery::from_iter([
            ApiResource::guess("v1", "Event", true),
            ApiResource { short_names: vec!["deploy".into()], ..ApiResource::guess("apps/v1", "Deployment", true) },
            ApiResource::guess("events.k8s.io/v1", "Event", true),
        ]);
        let found = |typed| discovery.resolve(typed).map(|resource| resource.qualified());
        for typed in ["deploy", "Deployment", "deployments.apps", "deploy.apps", "deployments.v1.apps"] {
            assert_eq!(found(typed).as_deref(), Some("deployments.apps"), "{typed}");
        }
        assert_eq!(found("events").as_deref(), Some("events"));
        assert_eq!(found("events.events").as_deref(), Some("events.events.k8s.io"));
        assert_eq!(found("deployments.batch"), None);
    }
}
