//! Label selectors, and the `*` and `?` patterns that policies use for names.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The label in which the server keeps each Namespace's name.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub type Labels = BTreeMap<String, String>;

/// For `#[serde(deserialize_with)]`: Go reads `null` as the zero value, and Helm charts print many.
pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// An empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct LabelSelector {
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
    pub match_labels: Labels,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Requirement {
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

impl LabelSelector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(|key| labels.get(key).map(String::as_str))
    }

    /// Matches the labels of a raw object.
    pub fn matches_object(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        self.matches_with(|key| labels[key].as_str())
    }

    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.accepts(label(&requirement.key)))
    }

    /// As a webhook's `namespaceSelector`: a Namespace is matched by its own labels, and other cluster-scoped objects
    /// always are.
    pub fn matches_namespace_of(&self, request: &crate::Request, state: &crate::Snapshot) -> Result<bool, String> {
        match request.namespace.as_str() {
            _ if request.resource.is(&crate::kinds::NAMESPACE) => Ok(self.matches_with(|key| match key {
                NAME_LABEL => Some(&request.name),
                _ => request.subject()["metadata"]["labels"][key].as_str(),
            })),
            "" => Ok(true),
            namespace => self.matches_namespace(state, namespace),
        }
    }

    /// Matches a Namespace by name. When its labels are unknown, the label that holds its name may still decide.
    pub fn matches_namespace(&self, state: &crate::Snapshot, namespace: &str) -> Result<bool, String> {
        let by_name = self.match_labels.iter().map(|(key, value)| (key == NAME_LABEL).then(|| value == namespace));
        let by_rule = self.match_expressions.iter().map(|r| (r.key == NAME_LABEL).then(|| r.accepts(Some(namespace))));
        let mut needs_labels = false;
        for decided in by_name.chain(by_rule) {
            match decided {
                Some(false) => return Ok(false),
                Some(true) => {}
                None => needs_labels = true,
            }
        }
        if !needs_labels {
            return Ok(true);
        }
        let object = state.get(&crate::kinds::NAMESPACE, "", namespace).known()?;
        let label = |key: &str| object.and_then(|object| object.labels().get(key)).map(String::as_str);
        Ok(self.matches_with(|key| if key == NAME_LABEL { Some(namespace) } else { label(key) }))
    }
}

/// `*` matches any run of characters and `?` any one.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut last_star = None;
    loop {
        let before = text.clone();
        match (pattern.next(), text.next()) {
            (Some('*'), _) if pattern.as_str().is_empty() => return true,
            (Some('*'), _) => {
                text = before;
                last_star = Some((pattern.clone(), text.clone()));
            }
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => {}
            _ => {
                let Some((after_star, resume)) = &mut last_star else { return false };
                if resume.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), resume.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn wildcards() {
        for (pattern, text) in [("*", ""), ("a*c", "abbc"), ("*:?*", "nginx:1"), ("?é*", "aé"), ("*a*b", "abab")] {
            assert!(wildcard(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("", "a"), ("?*", ""), ("a*c", "abcd"), ("*:?*", "nginx:")] {
            assert!(!wildcard(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn an_unseen_namespace_is_decided_only_by_its_name() {
        let state = crate::Snapshot::default();
        let matches = |selector| LabelSelector::deserialize(selector).unwrap().matches_namespace(&state, "shop");
        assert_eq!(matches(json!({"matchLabels": {"kubernetes.io/metadata.name": "shop"}})), Ok(true));
        assert_eq!(matches(json!({"matchLabels": {"kubernetes.io/metadata.name": "lab", "a": "b"}})), Ok(false));
        assert!(matches(json!({"matchLabels": {"a": "b"}})).is_err());
    }
}
