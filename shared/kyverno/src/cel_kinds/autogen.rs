//! The copies of a Pod policy that Kyverno makes for Pod controllers. It rewrites the text of expressions, so we do too.

use gatehouse_cel_policy::{MatchResources, Rule};
use gatehouse_model::Json;
use serde_json::Value;

use super::policy::Family;
use super::spec::Spec;

/// Where the template is, and the group and resource of each controller that keeps it there.
const CONTROLLERS: [(&str, &[(&str, &str)]); 2] = [
    (
        "spec.template",
        &[
            ("apps", "daemonsets"),
            ("apps", "deployments"),
            ("apps", "replicasets"),
            ("apps", "statefulsets"),
            ("batch", "jobs"),
        ],
    ),
    ("spec.jobTemplate.spec.template", &[("batch", "cronjobs")]),
];

/// What each copy matches, and its `spec`.
pub fn variants(spec: &Spec, written: &Value, family: Family) -> Vec<(MatchResources, Value)> {
    let constraints = &spec.match_constraints;
    let [pods] = &constraints.resource_rules[..] else { return Vec::new() };
    let only_pods = pods.api_groups == [""] && pods.api_versions == ["v1"] && pods.resources == ["pods"];
    let unselective = constraints.namespace_selector.is_empty()
        && constraints.object_selector.is_empty()
        && constraints.exclude_resource_rules.is_empty()
        && pods.resource_names.is_empty();
    if family == Family::Generating || !only_pods || !unselective {
        return Vec::new();
    }
    let wanted = spec.autogen.pod_controllers.controllers.as_ref();
    let variant = |(template, controllers): (&str, &[(&str, &str)])| {
        let chosen = controllers
            .iter()
            .filter(|(_, plural)| wanted.is_none_or(|wanted| wanted.iter().any(|name| name == plural)));
        let rule = |(group, plural): &(&str, &str)| Rule {
            api_groups: vec![(*group).into()],
            resources: vec![(*plural).into()],
            scope: String::new(),
            ..pods.clone()
        };
        let resource_rules = Some(chosen.map(rule).collect::<Vec<_>>()).filter(|rules| !rules.is_empty())?;
        let mut copy = written.clone();
        if family == Family::Mutating {
            rewrite_mutations(&mut copy, template)
        } else {
            rewrite_all(&mut copy, template)
        }
        Some((MatchResources { resource_rules, ..MatchResources::default() }, copy))
    };
    CONTROLLERS.into_iter().filter_map(variant).collect()
}

fn moved(text: &str, roots: [&str; 2], fields: &[&str], template: &str) -> String {
    let pairs = fields
        .iter()
        .flat_map(|field| roots.map(|root| (format!("{root}.{field}"), format!("{root}.{template}.{field}"))));
    pairs.fold(text.to_owned(), |text, (from, to)| text.replace(&from, &to))
}

fn rewrite_all(value: &mut Value, template: &str) {
    match value {
        Value::String(text) if text.contains("bject.") => {
            *text = moved(text, ["object", "oldObject"], &["spec", "metadata"], template);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_all(item, template)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| rewrite_all(entry, template)),
        _ => {}
    }
}

/// Kyverno leaves a MutatingPolicy's variables and JSON patches as they are.
fn rewrite_mutations(spec: &mut Value, template: &str) {
    for (list, pointer) in [("matchConditions", "/expression"), ("mutations", "/applyConfiguration/expression")] {
        let items = spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for expression in items.filter_map(|item| item.pointer_mut(pointer)) {
            let fields = ["spec", "metadata.labels", "metadata.annotations"];
            let text = moved(expression.text(), ["object", "Object"], &fields, template);
            *expression = nested(&text, template).unwrap_or(text).into();
        }
    }
}

/// Moves the fields of a leading `Object{…}` down to the template.
fn nested(expression: &str, template: &str) -> Option<String> {
    let inside = expression.trim().strip_prefix("Object{")?;
    let mut depth = 1;
    let end = inside.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    let (mut opening, mut type_name) = (String::from("Object{"), String::from("Object"));
    for field in template.split('.') {
        type_name = format!("{type_name}.{field}");
        opening += &format!("{field}: {type_name}{{");
    }
    let closing = "}".repeat(template.split('.').count());
    Some([&opening, &inside[..end], &closing, &inside[end..]].concat())
}
