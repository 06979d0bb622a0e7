//! Kyverno's spelling of a kind: `Pod`, `apps/v1/Deployment`, `Pod/exec`, with wildcards.

use gatehouse_model::selector::wildcard;
use gatehouse_model::suggest::nearest;
use gatehouse_model::{ApiResource, Discovery, GroupKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KindPattern {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub subresource: String,
}

fn is_version(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('v') else { return text == "*" };
    let stage = rest.trim_matches(|c: char| c.is_ascii_digit());
    rest.starts_with(|c: char| c.is_ascii_digit()) && matches!(stage, "" | "alpha" | "beta")
}

impl KindPattern {
    pub fn parse(text: &str) -> Self {
        let mut parts: Vec<&str> = text.split('/').collect();
        let last = parts.pop().unwrap_or_default();
        parts.extend(last.split('.'));
        let [group, version, kind, subresource] = match parts[..] {
            [kind] => ["*", "*", kind, ""],
            ["*", sub] if sub.to_lowercase() == sub => ["*", "*", "*", sub],
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, sub] => ["*", "*", kind, sub],
            [version, kind, sub] if is_version(version) => ["*", version, kind, sub],
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, sub] => [group, version, kind, sub],
            _ => [""; 4],
        }
        .map(Into::into);
        Self { group, version, kind, subresource }
    }

    pub fn names(&self, resource: &ApiResource) -> bool {
        wildcard(&self.kind, &resource.kind)
            && wildcard(&self.group, &resource.group)
            && wildcard(&self.version, &resource.version)
    }

    pub(crate) fn names_group(&self, group: &str) -> bool {
        wildcard(&self.group, group)
    }

    pub fn matches(&self, resource: &ApiResource, subresource: &str) -> bool {
        self.names(resource) && wildcard(&self.subresource, subresource)
    }

    /// The served kinds that this names.
    pub fn expand(&self, discovery: &Discovery) -> Vec<GroupKind> {
        let wild = self.kind.contains(['*', '?']);
        let candidates = if wild { discovery.resources() } else { discovery.named(&self.kind) };
        let mut kinds: Vec<_> = candidates.iter().filter(|r| self.names(r)).map(|r| r.group_kind()).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    }

    /// The served kind that this is a slip for, such as `Pod` for `Pods` or `pod`.
    pub(crate) fn slip_for<'a>(&self, discovery: &'a Discovery) -> Option<&'a str> {
        let in_group = || discovery.resources().iter().filter(|resource| wildcard(&self.group, &resource.group));
        let lower = self.kind.to_lowercase();
        let respelt = in_group().find(|resource| resource.plural == lower || resource.singular == lower);
        let kinds = in_group().map(|resource| resource.kind.as_str());
        // Custom kinds are often two letters from a built-in one, so only a single slip counts.
        let near = || nearest(&self.kind, kinds).filter(|kind| strsim::osa_distance(kind, &self.kind) == 1);
        respelt.map(|resource| resource.kind.as_str()).or_else(near)
    }
}
