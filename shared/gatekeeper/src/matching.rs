//! The `match` field that constraints and mutators share.

use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{GroupKind, Json, LabelSelector, Snapshot};
use serde::Deserialize;
use serde_json::Value;

use crate::review::{Provenance, Review};

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Match {
    kinds: Vec<Kinds>,
    scope: Option<Scope>,
    namespaces: Vec<String>,
    excluded_namespaces: Vec<String>,
    label_selector: Option<LabelSelector>,
    namespace_selector: Option<LabelSelector>,
    name: String,
    source: Provenance,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Kinds {
    api_groups: Vec<String>,
    kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum Scope {
    #[serde(rename = "*", alias = "")]
    Any,
    Cluster,
    Namespaced,
}

/// The types that a mutator or an ExpansionTemplate is for.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ApplyTo {
    groups: Vec<String>,
    versions: Vec<String>,
    kinds: Vec<String>,
}

impl Match {
    /// The field that rules the request out, or None if it matches. `Err` says why that is unknown.
    pub fn mismatch(&self, review: &Review<'_>) -> Result<Option<&'static str>, String> {
        let (object, namespace) = (review.subject(), review.namespace());
        let objects = || [review.object, review.old_object].into_iter().filter(|object| !object.is_null());
        let listed = |patterns: &[String]| patterns.iter().any(|pattern| glob(pattern, namespace));
        let scope = if review.is_namespace() || namespace.is_empty() { Scope::Cluster } else { Scope::Namespaced };
        let labelled = |object: &&Value| self.label_selector.as_ref().is_none_or(|it| it.matches_object(object));
        let tests: [(&str, &dyn Fn() -> bool); 7] = [
            ("kinds", &|| self.has_kind(split_api_version(object["apiVersion"].text()).0, object["kind"].text())),
            ("scope", &|| self.scope.is_none_or(|wanted| wanted == Scope::Any || wanted == scope)),
            ("namespaces", &|| self.namespaces.is_empty() || namespace.is_empty() || listed(&self.namespaces)),
            ("excludedNamespaces", &|| namespace.is_empty() || !listed(&self.excluded_namespaces)),
            // On update either object will do, so that removing a label is no way out.
            ("labelSelector", &|| objects().any(|object| labelled(&object))),
            ("name", &|| self.has_name(&object["metadata"])),
            ("source", &|| self.source == Provenance::All || self.source == review.provenance),
        ];
        if let Some((field, _)) = tests.iter().find(|(_, holds)| !holds()) {
            return Ok(Some(field));
        }
        let selected = match &self.namespace_selector {
            Some(selector) if review.is_namespace() => objects().filter(labelled).any(|it| selector.matches_object(it)),
            Some(selector) if !namespace.is_empty() => selector.matches_namespace(review.state, namespace)?,
            _ => true,
        };
        Ok((!selected).then_some("namespaceSelector"))
    }

    pub fn has_kind(&self, group: &str, kind: &str) -> bool {
        let has = |list: &[String], name: &str| list.is_empty() || list.iter().any(|it| it == "*" || it == name);
        self.kinds.is_empty() || self.kinds.iter().any(|it| has(&it.kinds, kind) && has(&it.api_groups, group))
    }

    /// The kinds that it can match, of those that are served or held.
    pub fn kinds(&self, state: &Snapshot) -> Vec<GroupKind> {
        let listable = state.discovery().resources().iter().filter(|it| it.verbs.iter().any(|verb| verb == "list"));
        let served = listable.filter(|it| self.has_kind(&it.group, &it.kind)).map(|it| it.group_kind());
        let held = state.kinds().filter(|it| self.has_kind(&it.group, &it.kind)).cloned();
        Vec::from_iter(served.chain(held).collect::<std::collections::BTreeSet<_>>())
    }

    fn has_name(&self, metadata: &Value) -> bool {
        // A name that is still to be generated can only be known by its start.
        let by_prefix = self.name.ends_with('*') && glob(&self.name, metadata["generateName"].text());
        self.name.is_empty() || glob(&self.name, metadata["name"].text()) || by_prefix
    }
}

impl ApplyTo {
    pub fn covers(&self, object: &Value) -> bool {
        let (group, version) = split_api_version(object["apiVersion"].text());
        let has = |list: &[String], name: &str| list.iter().any(|it| it == name);
        has(&self.groups, group) && has(&self.versions, version) && has(&self.kinds, object["kind"].text())
    }

    pub fn kinds(&self) -> impl Iterator<Item = GroupKind> {
        self.groups.iter().flat_map(|group| self.kinds.iter().map(move |kind| GroupKind::new(group, kind)))
    }
}

/// Gatekeeper's patterns have a `*` at the start, the end or both.
pub fn glob(pattern: &str, text: &str) -> bool {
    let core = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => text.contains(core),
        (true, false) => text.ends_with(core),
        (false, true) => text.starts_with(core),
        (false, false) => text == core,
    }
}
