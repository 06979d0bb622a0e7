//! One rule of a role, and the matcher.

use std::collections::BTreeMap;
use std::fmt;

use gatehouse_model::Access;
use gatehouse_model::selector::or_default;
use itertools::iproduct;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Rule {
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs", deserialize_with = "strings", skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub verbs: Vec<String>,
}

/// The server reads a bare `-` under `apiGroups` as the core group.
fn strings<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let items: Vec<Option<String>> = or_default(from)?;
    Ok(items.into_iter().map(Option::unwrap_or_default).collect())
}

const EVERYTHING: Access<'_> =
    Access { verb: "*", group: "*", resource: "*", subresource: "", namespace: "", name: "", path: "" };

fn lists(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == "*" || item == wanted)
}

impl Rule {
    /// The smallest rule that allows this.
    pub fn for_access(access: &Access<'_>) -> Self {
        let verbs = vec![access.verb.into()];
        if !access.path.is_empty() {
            return Self { urls: vec![access.path.into()], verbs, ..Self::default() };
        }
        let resource = match access.subresource {
            "" => access.resource.into(),
            subresource => format!("{}/{subresource}", access.resource),
        };
        let resource_names = Some(access.name).filter(|name| !name.is_empty()).map(Into::into).into_iter().collect();
        Self { api_groups: vec![access.group.into()], resources: vec![resource], resource_names, urls: vec![], verbs }
    }

    /// The rules of `cluster-admin`: every resource, and every URL.
    pub fn everything() -> [Self; 2] {
        [EVERYTHING, Access { verb: "*", path: "*", ..Access::default() }].map(|access| Self::for_access(&access))
    }

    /// One rule for each resource and name, or URL, among these permissions, with its verbs in the order given.
    pub fn joined<'a>(permissions: impl IntoIterator<Item = Access<'a>>) -> Vec<Self> {
        let mut rules: BTreeMap<_, Self> = BTreeMap::new();
        for access @ Access { verb, group, resource, subresource, name, path, .. } in permissions {
            let entry = rules.entry((path, group, resource, subresource, name));
            entry.and_modify(|rule| rule.verbs.push(verb.into())).or_insert_with(|| Self::for_access(&access));
        }
        rules.into_values().collect()
    }

    /// Whether the rule matches a request. Where the rule applies is up to its binding.
    pub fn allows(&self, access: &Access<'_>) -> bool {
        self.allows_some_name(access)
            && (!access.path.is_empty()
                || self.resource_names.is_empty()
                || self.resource_names.iter().any(|name| name == access.name))
    }

    /// The same, leaving `resourceNames` aside.
    pub fn allows_some_name(&self, access: &Access<'_>) -> bool {
        let object = match access.path {
            "" => self.has_resource(access.resource, access.subresource) && lists(&self.api_groups, access.group),
            path => self.has_url(path),
        };
        object && lists(&self.verbs, access.verb)
    }

    /// Whether the rule holds all of a permission from [`Self::permissions`], in which no name means every name.
    pub fn covers(&self, permission: &Access<'_>) -> bool {
        self.allows(permission)
            && (self.resource_names.is_empty() || !permission.name.is_empty() || !permission.path.is_empty())
    }

    fn has_resource(&self, resource: &str, subresource: &str) -> bool {
        self.resources.iter().any(|listed| match subresource {
            _ if listed == "*" => true,
            "" => listed == resource,
            _ => {
                let parent = listed.strip_suffix(subresource).and_then(|rest| rest.strip_suffix('/'));
                parent.is_some_and(|parent| parent == "*" || parent == resource)
            }
        })
    }

    fn has_url(&self, path: &str) -> bool {
        self.urls.iter().any(|url| url == path || url.ends_with('*') && path.starts_with(url.trim_end_matches('*')))
    }

    /// Each single thing that the rule grants, wildcards kept as they are written.
    pub fn permissions(&self) -> impl Iterator<Item = Access<'_>> {
        let names = self.resource_names.iter().map(String::as_str).chain(self.resource_names.is_empty().then_some(""));
        let resources = iproduct!(&self.api_groups, &self.resources, &self.verbs, names);
        let resources = resources.map(|(group, resource, verb, name)| {
            let split = resource.split_once('/').filter(|(_, subresource)| !subresource.is_empty());
            let (resource, subresource) = split.unwrap_or((resource, ""));
            Access { verb, group, resource, subresource, name, ..Access::default() }
        });
        let urls = iproduct!(&self.urls, &self.verbs).filter(|(path, _)| !path.is_empty());
        resources.chain(urls.map(|(path, verb)| Access { verb, path, ..Access::default() }))
    }

    /// Every verb on every resource.
    pub fn is_everything(&self) -> bool {
        self.covers(&EVERYTHING)
    }

    /// The field and the reason for which the server would refuse this rule.
    pub(crate) fn fault(&self, namespaced: bool) -> Option<(&'static str, &'static str)> {
        let has_resources =
            !(self.api_groups.is_empty() && self.resources.is_empty() && self.resource_names.is_empty());
        Some(match self.urls.is_empty() {
            _ if self.verbs.is_empty() => ("verbs", "a rule needs at least one verb"),
            false if namespaced => ("nonResourceURLs", "only a ClusterRole can grant URLs"),
            false if has_resources => ("nonResourceURLs", "one rule cannot grant both resources and URLs"),
            true if self.api_groups.is_empty() => ("apiGroups", "a rule needs an API group (\"\" is the core group)"),
            true if self.resources.is_empty() => ("resources", "a rule needs at least one resource"),
            _ => return None,
        })
    }
}

/// `get,list deployments.apps/scale [web]`
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verbs.join(","), self.urls.join(","))?;
        for (i, (group, resource)) in iproduct!(&self.api_groups, &self.resources).enumerate() {
            let (parent, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
            let (comma, dot) = (if i == 0 { "" } else { "," }, if group.is_empty() { "" } else { "." });
            write!(f, "{comma}{parent}{dot}{group}{subresource}")?;
        }
        if self.resource_names.is_empty() { Ok(()) } else { write!(f, " [{}]", self.resource_names.join(",")) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_leading_star_is_a_subresource_wildcard() {
        let scale = Access { verb: "get", resource: "pods", subresource: "scale", ..Access::default() };
        for (listed, allowed) in [("*", true), ("*/scale", true), ("pods/*", false), ("*/*", false), ("pods", false)] {
            let rule = Rule { resources: vec![listed.into()], ..Rule::for_access(&scale) };
            assert_eq!(rule.allows(&scale), allowed, "{listed}");
        }
    }

    #[test]
    fn a_null_group_is_the_core_group() {
        let rule = Rule::deserialize(json!({"apiGroups": [null], "resources": ["pods"], "verbs": ["get"]})).unwrap();
        assert!(rule.allows(&Access { verb: "get", resource: "pods", ..Access::default() }));
    }

    fn rules() -> impl Strategy<Value = Rule> {
        let some = |words: &[&str], least| {
            subsequence(words.iter().map(|word| word.to_string()).collect::<Vec<_>>(), least..3)
        };
        let resources = some(&["*", "pods", "pods/log", "*/log", "pods/*"], 1);
        (some(&["", "apps", "*"], 1), resources, some(&["a", "b", "*"], 0), some(&["get", "list", "*"], 1)).prop_map(
            |(api_groups, resources, resource_names, verbs)| Rule {
                api_groups,
                resources,
                resource_names,
                verbs,
                urls: vec![],
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_rule_that_covers_another_allows_what_it_allows(owner in rules(), other in rules(), asked in rules()) {
            prop_assert!(other.permissions().all(|permission| other.covers(&permission)));
            for permission in other.permissions().filter(|permission| owner.covers(permission)) {
                let single = Rule::for_access(&permission);
                prop_assert!(asked.permissions().all(|access| !single.allows(&access) || owner.allows(&access)));
            }
        }
    }
}
