//! Annotations with which the injector would silently do nothing, or do harm. None of this needs an injector.

use gatehouse_model::{Json, suggest};
use serde_json::Value;

use crate::annotations::{Annotations, FAMILIES, NAMES, PREFIX, field};
use crate::inject::{INJECT, asks_for_agent, is_marked_injected, missing_agent};
use crate::secrets;

/// A Pod or a workload.
pub struct Subject<'a> {
    object: &'a Value,
    /// From the object to its Pod template. Empty for a Pod.
    path: &'a [&'a str],
    pod: &'a Value,
    annotations: Annotations,
}

pub struct Mistake {
    /// From the object's root.
    pub field: String,
    pub message: String,
    pub fix: String,
}

type Check = fn(&Subject<'_>) -> Vec<Mistake>;

/// Each with the rule name that its steps carry.
pub const CHECKS: &[(&str, Check)] = &[
    ("annotations-on-workload", on_workload),
    ("unknown-annotation", misspelt),
    ("not-enabled", not_enabled),
    ("copied-status", copied_status),
    ("template-without-secret", template_without_secret),
    ("unbalanced-template", unbalanced),
    ("unknown-container", unknown_container),
    ("job-with-sidecar", job_with_sidecar),
];

impl<'a> Subject<'a> {
    /// None when no annotation on the way to the template looks like Vault's, which is the usual case.
    pub fn new(object: &'a Value, path: &'a [&'a str]) -> Option<Self> {
        let mut keys = (0..=path.len()).flat_map(|depth| keys(object.at(&path[..depth])));
        let pod = object.at(path);
        keys.any(|key| vault_name(key).is_some()).then(|| Self { object, path, pod, annotations: Annotations::of(pod) })
    }

    fn mistake(&self, annotation: &str, message: String, fix: impl Into<String>) -> Mistake {
        Mistake { field: under(self.path, &field(annotation)), message, fix: fix.into() }
    }
}

fn under(path: &[&str], field: &str) -> String {
    [path, &[field]].concat().join(".")
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object["metadata"]["annotations"].entries().map(|(key, _)| key.as_str())
}

/// What follows the injector's prefix, or a slip of it.
fn vault_name(key: &str) -> Option<&str> {
    let (domain, name) = key.split_at(key.find('/')? + 1);
    (domain.len().abs_diff(PREFIX.len()) <= 3 && suggest::nearest(domain, [PREFIX]).is_some()).then_some(name)
}

fn on_workload(subject: &Subject<'_>) -> Vec<Mistake> {
    let misplaced = |depth: usize| {
        let outer = Annotations::of(subject.object.at(&subject.path[..depth]));
        let lost: Vec<_> =
            outer.names().filter(|name| is_known(name) && subject.annotations.get(name).is_none()).collect();
        Some(Mistake {
            field: under(&subject.path[..depth], &field(lost.first()?)),
            message: format!(
                "the injector reads only Pods, so it will not see these annotations of the {}: {}",
                subject.object["kind"].text(),
                lost.join(", ")
            ),
            fix: format!("Move them to {}.", under(subject.path, "metadata.annotations")),
        })
    };
    (0..subject.path.len()).filter_map(misplaced).collect()
}

fn is_known(name: &str) -> bool {
    let in_family =
        |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.len() > 1 && rest.starts_with('-'));
    NAMES.contains(&name) || FAMILIES.iter().any(in_family)
}

/// The known name that this one is a slip of.
fn meant(name: &str) -> Option<String> {
    let in_family = name.match_indices(['-', '_', '.']).rev().find_map(|(at, _)| {
        let family = suggest::nearest(&name[..at], FAMILIES.iter().copied())?;
        // A longer start may match by swallowing a short word of the member's name.
        let words = |text: &str| text.split(['-', '_', '.']).count();
        (words(&name[..at]) <= words(family))
            .then(|| format!("{family}{}", name[at..].replacen(['_', '.', '-'], "-", 1)))
    });
    let unnamed = FAMILIES.contains(&name).then(|| format!("{name}-NAME"));
    let shortened = || Some(format!("agent-{name}")).filter(|name| is_known(name));
    unnamed.or_else(|| suggest::nearest(name, NAMES.iter().copied()).map(Into::into)).or(in_family).or_else(shortened)
}

fn misspelt(subject: &Subject<'_>) -> Vec<Mistake> {
    let strange = |key: &str| {
        let name = vault_name(key).filter(|name| !key.starts_with(PREFIX) || !is_known(name))?;
        let meant = if is_known(name) { Some(name.to_owned()) } else { meant(name) };
        // Another product's domain may only look like Vault's.
        (meant.is_some() || key.starts_with(PREFIX)).then(|| Mistake {
            field: under(subject.path, &format!("metadata.annotations[{key}]")),
            message: format!("the injector ignores the annotation {key}"),
            fix: meant
                .map_or_else(|| "Check its name, or remove it.".into(), |it| format!("Rename it to {PREFIX}{it}.")),
        })
    };
    keys(subject.pod).filter_map(strange).collect()
}

fn not_enabled(subject: &Subject<'_>) -> Vec<Mistake> {
    let wanted = subject.annotations.names().find(|name| {
        matches!(*name, "role" | "agent-configmap")
            || name.starts_with("agent-inject-secret-")
            || name.starts_with("agent-inject-template-")
    });
    let mistake = |name| {
        let message = format!("the Pod gets no agent and no secrets, since it lacks the annotation {INJECT}");
        subject.mistake(name, message, format!("Add {INJECT}: \"true\"."))
    };
    wanted.filter(|_| subject.annotations.get("agent-inject").is_none()).map(mistake).into_iter().collect()
}

fn copied_status(subject: &Subject<'_>) -> Vec<Mistake> {
    let mistake = || {
        let message = "the Pod gets no agent, since it is already marked as injected".into();
        subject.mistake("agent-inject-status", message, format!("Remove the annotation {PREFIX}agent-inject-status."))
    };
    (is_marked_injected(subject.pod) && missing_agent(subject.pod)).then(mistake).into_iter().collect()
}

/// Inline templates, with their secrets' names.
fn templates<'a>(subject: &'a Subject<'_>) -> impl Iterator<Item = (&'a str, &'a str)> {
    subject.annotations.family("agent-inject-template").filter(|(name, _)| !name.starts_with("file-"))
}

fn template_without_secret(subject: &Subject<'_>) -> Vec<Mistake> {
    let secrets: Vec<_> = subject.annotations.family("agent-inject-secret").map(|(name, _)| name).collect();
    let untemplated =
        || secrets.iter().copied().filter(|name| subject.annotations.member("agent-inject-template", name).is_none());
    let orphans = templates(subject).filter(|(name, _)| !secrets.contains(name));
    let mistake = |(name, _): (&str, &str)| {
        let fix = match suggest::nearest(name, untemplated()) {
            Some(meant) => format!("Rename it to {PREFIX}agent-inject-template-{meant}."),
            None => format!("Add {PREFIX}agent-inject-secret-{name}, or rename the template after its secret."),
        };
        let message = format!(
            "the template {name} has no matching secret, so it gets a file of its own, or none from an older injector"
        );
        subject.mistake(&format!("agent-inject-template-{name}"), message, fix)
    };
    orphans.map(mistake).collect()
}

fn unbalanced(subject: &Subject<'_>) -> Vec<Mistake> {
    let mistake = |(name, text): (&str, &str)| {
        let problem = imbalance(text, secrets::delimiters(&subject.annotations, name))?;
        let message = format!("the template {name} has {problem}");
        Some(subject.mistake(&format!("agent-inject-template-{name}"), message, "Close each action and block once."))
    };
    templates(subject).filter_map(mistake).collect()
}

fn imbalance(template: &str, (left, right): (&str, &str)) -> Option<String> {
    let (mut rest, mut open_blocks) = (template, Vec::new());
    loop {
        let (text, after) = rest.split_once(left).map_or((rest, None), |(text, after)| (text, Some(after)));
        // Nested JSON closes with two braces too, but opens each apart.
        if text.contains(right) && template.matches('{').count() != template.matches('}').count() {
            return Some(format!("a {right} with no {left}"));
        }
        let Some(after) = after else { return open_blocks.pop().map(|block| format!("`{block}` without its `end`")) };
        let Some(end) = action_end(after, left, right) else { return Some(format!("a {left} with no {right}")) };
        match after[..end].trim_matches(|c: char| c == '-' || c.is_whitespace()).split([' ', '\n', '(']).next() {
            Some(block @ ("with" | "range" | "if" | "define" | "block")) => open_blocks.push(block),
            Some("end") if open_blocks.pop().is_none() => return Some("an `end` that closes nothing".into()),
            _ => {}
        }
        rest = &after[end + right.len()..];
    }
}

/// Where an action closes, outside its strings. None if another opens first.
fn action_end(action: &str, left: &str, right: &str) -> Option<usize> {
    if action.trim_start_matches(['-', ' ']).starts_with("/*") {
        let comment = action.find("*/")?;
        return action[comment..].find(right).map(|end| comment + end);
    }
    let (mut quote, mut escaped) = (None, false);
    for (at, c) in action.char_indices() {
        match quote {
            Some('"') if escaped || c == '\\' => escaped = !escaped,
            Some(open) => quote = Some(open).filter(|open| *open != c),
            None if action[at..].starts_with(right) => return Some(at),
            None if action[at..].starts_with(left) => return None,
            None => quote = Some(c).filter(|c| matches!(c, '"' | '`')),
        }
    }
    None
}

fn unknown_container(subject: &Subject<'_>) -> Vec<Mistake> {
    let containers: Vec<_> = subject.pod["spec"]["containers"].items().iter().map(|it| it["name"].text()).collect();
    let listed = subject.annotations.given("agent-inject-containers").into_iter().flat_map(|list| list.split(','));
    let mistake = |name: &str| {
        let message = format!("no container is named {name:?}, so none gets the secrets under that name");
        subject.mistake(
            "agent-inject-containers",
            message,
            format!("List some of {}, with no spaces.", containers.join(",")),
        )
    };
    listed.filter(|name| !containers.contains(name)).map(mistake).collect()
}

fn job_with_sidecar(subject: &Subject<'_>) -> Vec<Mistake> {
    let it = &subject.annotations;
    // With the quit endpoint, the Job can stop the agent itself.
    let hangs = matches!(subject.object["kind"].text(), "Job" | "CronJob")
        && asks_for_agent(subject.pod)
        && it.has_sidecar()
        && !it.is_true("agent-enable-quit");
    let mistake = || {
        let message = "the Job will never end, since the vault-agent sidecar keeps running".into();
        subject.mistake("agent-inject", message, format!("Add {PREFIX}agent-pre-populate-only: \"true\"."))
    };
    hangs.then(mistake).into_iter().collect()
}
