//! The few env values and ConfigMaps that a snapshot keeps, because a policy or an engine reads them by name.

use std::collections::BTreeSet;

use gatehouse_admission::{Chain, could_read_env_values};
use gatehouse_common::state::Sensitive;
use gatehouse_kyverno::Settings;
use gatehouse_model::selector::wildcard;
use gatehouse_model::{GroupKind, Json, LabelSelector, Object, Snapshot, kinds};
use serde::Deserialize;
use serde_json::Value;

use crate::estate::{ADMISSION_POLICIES, is_policy_machinery};
use crate::hidden_data::words;

/// ConfigMaps, by patterns for their namespace and name, or by their labels.
struct Reference {
    namespace: String,
    name: String,
    selector: LabelSelector,
}

#[derive(Default)]
pub struct Needed {
    config_maps: Vec<Reference>,
    /// The words of the policies that could read env values. A variable that one names is kept.
    words: BTreeSet<String>,
}

/// The kind and `paramRef` of each binding whose policy takes parameters.
pub fn parameters(state: &Snapshot) -> impl Iterator<Item = (GroupKind, &Value)> {
    let bindings = ADMISSION_POLICIES
        .into_iter()
        .flat_map(|(policies, bindings)| state.seen(&bindings, "").map(move |it| (policies.clone(), it)));
    bindings.filter_map(|(policies, binding)| {
        let spec = &binding.json()["spec"];
        let kind = &state.held(&policies, "", spec["policyName"].text())?.json()["spec"]["paramKind"];
        Some((GroupKind::of(kind["apiVersion"].as_str()?, kind["kind"].text()), &spec["paramRef"]))
    })
}

impl Needed {
    pub fn by(chain: &Chain, state: &Snapshot) -> Self {
        let mut needed = Self::default();
        for (_, reference) in parameters(state).filter(|(kind, _)| *kind == kinds::CONFIG_MAP) {
            match LabelSelector::deserialize(&reference["selector"]) {
                Ok(selector) => needed.config_maps.push(Reference {
                    namespace: pattern(reference["namespace"].text()),
                    name: "*".into(),
                    selector,
                }),
                Err(_) => needed.name(reference["namespace"].text(), reference["name"].text()),
            }
        }
        chain.policies().for_each(|policy| needed.search(&policy.object.json()["spec"]));
        let parts = chain.policies().map(|policy| || policy.parts.iter().chain([&policy.object]));
        needed.words = parts
            .filter(|parts| parts().any(could_read_env_values))
            .flat_map(|parts| parts())
            .flat_map(words)
            .collect();
        Settings::read(state).config.inspect(|config| needed.name(config.namespace(), config.name()));
        needed
    }

    /// A name that is all variable could be any ConfigMap's, so it keeps none.
    fn name(&mut self, namespace: &str, name: &str) {
        let name = pattern(name);
        if name.chars().any(char::is_alphanumeric) {
            self.config_maps.push(Reference {
                namespace: pattern(namespace),
                name,
                selector: LabelSelector::default(),
            });
        }
    }

    /// Kyverno's ways to name a ConfigMap: a context entry, a clone, an API path and CEL's `resource.Get`.
    fn search(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.search(item)),
            Value::Object(fields) => {
                let clone = fields.get("clone").filter(|_| value["kind"] == "ConfigMap");
                // A Pod's volume has a `configMap` too, but with no namespace.
                for reference in
                    clone.into_iter().chain(fields.get("configMap").filter(|it| it["namespace"].is_string()))
                {
                    self.name(reference["namespace"].text(), reference["name"].text());
                }
                fields.values().for_each(|field| self.search(field));
            }
            Value::String(text) => {
                if let Some((namespace, name)) =
                    text.strip_prefix("/api/v1/namespaces/").and_then(|it| it.split_once("/configmaps/"))
                {
                    self.name(namespace, name);
                }
                for call in text.replace('"', "'").split("'configmaps'").skip(1) {
                    let literal = |argument: &str| {
                        argument.trim().strip_prefix('\'').and_then(|it| it.split('\'').next()).unwrap_or("").to_owned()
                    };
                    if let [_, namespace, name, ..] = call.split(',').collect::<Vec<_>>()[..] {
                        self.name(&literal(namespace), &literal(name));
                    }
                }
            }
            _ => {}
        }
    }

    pub fn includes(&self, object: &Object, value: Sensitive<'_>) -> bool {
        match value {
            // In a policy, `env` is a pattern or a patch. The variables are the Vault injector's and Kyverno's settings.
            Sensitive::Env(name) => {
                is_policy_machinery(&object.group_kind())
                    || name.starts_with("AGENT_INJECT_")
                    || name == "INIT_CONFIG"
                    || self.words.contains(name)
            }
            Sensitive::ConfigMapData(_) => self.config_maps.iter().any(|it| {
                wildcard(&it.namespace, object.namespace())
                    && wildcard(&it.name, object.name())
                    && it.selector.matches(object.labels())
            }),
        }
    }
}

/// A variable, or nothing at all, could be anything.
fn pattern(text: &str) -> String {
    let mut parts = text.split("{{");
    let head = parts.next().unwrap_or_default();
    let tails = parts.map(|part| format!("*{}", part.split_once("}}").map_or("", |(_, tail)| tail)));
    if text.is_empty() { "*".into() } else { [head.to_owned()].into_iter().chain(tails).collect() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_each_way_that_a_policy_names_a_config_map() {
        let mut needed = Needed::default();
        needed.search(&json!([
            {"configMap": {"name": "limits-{{request.namespace}}", "namespace": "policy"}},
            {"configMap": {"name": "{{request.object.metadata.name}}", "namespace": "any"}},
            {"volumes": [{"configMap": {"name": "mounted"}}]},
            {"kind": "ConfigMap", "clone": {"name": "source", "namespace": "default"}},
            {"urlPath": "/api/v1/namespaces/{{request.namespace}}/configmaps/team"},
            {"expression": "resource.Get(\"v1\", \"configmaps\", \"policy\", \"images\").data"},
        ]));
        let found: Vec<String> = needed.config_maps.iter().map(|it| format!("{}/{}", it.namespace, it.name)).collect();
        assert_eq!(found, ["policy/limits-*", "default/source", "*/team", "policy/images"]);
    }
}
