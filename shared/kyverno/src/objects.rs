//! Finds the existing objects that a rule clones or changes.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{GroupKind, LabelSelector, Object, Snapshot};
use serde::Deserialize;
use serde_json::Value;

use crate::KindPattern;
use crate::fault::{Eval, Fault};

/// An empty `namespace` or `name` means any, and both may hold wildcards.
pub struct Search<'s> {
    pub api_version: &'s str,
    pub kind: &'s str,
    pub namespace: &'s str,
    pub name: &'s str,
    pub selector: &'s Value,
}

pub fn find<'a>(state: &'a Snapshot, search: &Search<'_>) -> Eval<Vec<&'a Object>> {
    let Search { api_version, kind, namespace, name, selector } = *search;
    let selector = Option::<LabelSelector>::deserialize(selector).map_err(Fault::error)?.unwrap_or_default();
    let pattern = KindPattern::parse(format!("{api_version}/{kind}").trim_start_matches('/'));
    if !pattern.subresource.is_empty() {
        return Err(Fault::Unknown(format!("the rule's work on the subresource {kind} is not simulated")));
    }
    let mut kinds = pattern.expand(state.discovery());
    if kinds.is_empty() {
        kinds.push(GroupKind::of(api_version, &pattern.kind));
    }
    let is_exact = |text: &str| !text.is_empty() && !text.contains(['*', '?']);
    let fits = |pattern: &str, text: &str| pattern.is_empty() || wildcard(pattern, text);
    let mut found = Vec::new();
    for kind in &kinds {
        let namespaced =
            state.discovery().preferred(kind).map_or(!namespace.is_empty(), |resource| resource.namespaced);
        let namespace = if namespaced { namespace } else { "" };
        let candidates = match is_exact(name) && (is_exact(namespace) || !namespaced) {
            true => state.get(kind, namespace, name).known().map(Vec::from_iter),
            false => state.list(kind, if is_exact(namespace) { namespace } else { "" }),
        };
        let wanted = |object: &&Object| {
            fits(namespace, object.namespace()) && fits(name, object.name()) && selector.matches(object.labels())
        };
        found.extend(candidates.map_err(Fault::Unknown)?.into_iter().filter(wanted));
    }
    Ok(found)
}
