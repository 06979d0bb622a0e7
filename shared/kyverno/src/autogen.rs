//! The rules that Kyverno derives from a rule on Pods for the controllers that make them.

use gatehouse_model::Json;
use serde_json::{Value, json};

use crate::KindPattern;

const ANNOTATION: &str = "pod-policies.kyverno.io/autogen-controllers";
const CONTROLLERS: [&str; 7] =
    ["DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet", "CronJob"];
const MAX_NAME: usize = 63;

/// The name of a rule as its author wrote it, whether or not it is a derived one.
pub fn written_rule(rule: &str) -> &str {
    rule.strip_prefix("autogen-cronjob-").or_else(|| rule.strip_prefix("autogen-")).unwrap_or(rule)
}

/// A derived rule, as it would be written.
pub struct Derived {
    /// The place of the rule that it comes from.
    pub from: usize,
    pub rule: Value,
    pub kinds: Vec<&'static str>,
}

/// The `resources` of each filter of a `match` or `exclude`.
pub fn descriptions(block: &Value) -> impl Iterator<Item = &Value> {
    let filters = block["any"].items().iter().chain(block["all"].items());
    std::iter::once(block).chain(filters).map(|filter| &filter["resources"])
}

fn names_pods(description: &Value) -> bool {
    description["kinds"].texts().any(|kind| KindPattern::parse(kind).kind == "Pod")
}

/// One rule that picks Pods in a way that a controller would not share turns autogen off for the whole policy.
fn allows(rule: &Value) -> bool {
    let mutate = &rule["mutate"];
    let mut mutations = std::iter::once(mutate).chain(mutate["foreach"].items());
    let is_too_narrow = |description: &Value| {
        !description["name"].text().is_empty()
            || !description["names"].items().is_empty()
            || !description["selector"].is_null()
            || !description["annotations"].is_null()
            || description["kinds"].items().len() > 1 && names_pods(description)
    };
    rule["generate"].is_null()
        && mutations.all(|mutation| mutation["patchesJson6902"].text().is_empty())
        && !descriptions(&rule["match"]).chain(descriptions(&rule["exclude"])).any(is_too_narrow)
}

fn is_about_pods(rule: &Value) -> bool {
    let excludes_kinds = descriptions(&rule["exclude"]).any(|description| !description["kinds"].items().is_empty());
    !rule["name"].text().starts_with("autogen-")
        && rule["mutate"]["targets"].is_null()
        && rule["validate"]["manifests"].is_null()
        && descriptions(&rule["match"]).any(names_pods)
        && (!excludes_kinds || descriptions(&rule["exclude"]).any(names_pods))
}

pub fn derive(policy: &Value) -> Vec<Derived> {
    let rules = policy["spec"]["rules"].items();
    let named = |rule: &Value| {
        let mut kinds =
            descriptions(&rule["match"]).chain(descriptions(&rule["exclude"])).flat_map(|d| d["kinds"].texts());
        kinds.any(|kind| kind == "Pod" || CONTROLLERS.contains(&kind))
    };
    if !rules.iter().all(allows) || !rules.iter().any(named) {
        return Vec::new();
    }
    let chosen = policy["metadata"]["annotations"][ANNOTATION].as_str().filter(|chosen| *chosen != "all");
    let kinds = CONTROLLERS.into_iter().filter(|kind| chosen.is_none_or(|list| list.split(',').any(|k| k == *kind)));
    let (cron_jobs, others): (Vec<_>, Vec<_>) = kinds.partition(|kind| *kind == "CronJob");
    let variants = [
        ("autogen", others, &["spec", "template"][..]),
        ("autogen-cronjob", cron_jobs, &["spec", "jobTemplate", "spec", "template"][..]),
    ];
    let mut derived = Vec::new();
    for (from, rule) in rules.iter().enumerate().filter(|(_, rule)| is_about_pods(rule)) {
        for (prefix, kinds, template) in variants.iter().filter(|(_, kinds, _)| !kinds.is_empty()) {
            let mut rule = rule.clone();
            retarget(&mut rule, kinds);
            shift(&mut rule, template);
            rule["name"] =
                format!("{prefix}-{}", rule["name"].text()).chars().take(MAX_NAME).collect::<String>().into();
            derived.push(Derived { from, rule, kinds: kinds.clone() });
        }
    }
    derived
}

fn items_mut<'v>(value: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    value.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

fn retarget(rule: &mut Value, kinds: &[&str]) {
    for key in ["match", "exclude"] {
        let Some(block) = rule.get_mut(key) else { continue };
        if !block["resources"]["kinds"].items().is_empty() {
            block["resources"]["kinds"] = kinds.into();
        }
        for list in ["any", "all"] {
            for filter in
                items_mut(block, list).filter(|filter| kinds == ["CronJob"] || names_pods(&filter["resources"]))
            {
                *filter.at_mut(&["resources", "kinds"]) = kinds.into();
            }
        }
    }
}

/// Moves patterns, patches and queries down to the Pod template.
fn shift(rule: &mut Value, template: &[&str]) {
    let wrap = |part: &mut Value| *part = template.iter().rev().fold(part.take(), |inner, key| json!({*key: inner}));
    if let Some(validate) = rule.get_mut("validate") {
        validate.get_mut("pattern").filter(|pattern| !pattern.is_null()).map(wrap);
        items_mut(validate, "anyPattern").for_each(wrap);
    }
    let mut mutations: Vec<&mut Value> = rule.get_mut("mutate").into_iter().collect();
    while let Some(mutation) = mutations.pop() {
        // Kyverno leaves `order` out of what it derives.
        mutation.as_object_mut().map(|mutation| mutation.remove("order"));
        mutation.get_mut("patchStrategicMerge").filter(|patch| !patch.is_null()).map(wrap);
        mutations.extend(items_mut(mutation, "foreach"));
    }
    let prefix = if rule["validate"]["cel"].is_null() { "request." } else { "" };
    let mut text = rule.to_string();
    for part in ["spec", "metadata"] {
        for object in ["object", "oldObject"] {
            let moved = format!("{prefix}{object}.{}.{part}", template.join("."));
            text = text.replace(&format!("{prefix}{object}.{part}"), &moved);
        }
    }
    if let Ok(shifted) = serde_json::from_str(&text) {
        *rule = shifted;
    }
}
