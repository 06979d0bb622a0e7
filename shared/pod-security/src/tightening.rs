//! A request for a Namespace: its labels must be readable, and tightening them warns of the Pods already there.

use std::collections::BTreeMap;

use gatehouse_model::{Action, Json, Operation, Outcome, Request, Snapshot, Source, Step, kinds, suggest};
use serde_json::Value;

use crate::labels::{BadLabel, LABEL_NAMES};
use crate::stage::version_in_force;
use crate::{LABEL_PREFIX, Level, NamespacePolicy, Standard, check};

pub(crate) fn validate(request: &Request, state: &Snapshot, steps: &mut Vec<Step>) {
    let (new, old) = (policy(&request.object), policy(&request.old_object));
    // Bad labels that are already stored do not block other changes.
    if !new.bad_labels.is_empty() && new.bad_labels != old.bad_labels {
        return steps.extend(new.bad_labels.iter().map(refusal));
    }
    steps.extend(misspelt(&request.object));
    let no_stricter = new.enforce.version == old.enforce.version && new.enforce.level <= old.enforce.level;
    if request.operation == Operation::Update && new.enforce.level != Level::Privileged && !no_stricter {
        steps.extend(
            existing_pods(&request.name, new.enforce, state)
                .into_iter()
                .map(|step| step.policy(new.enforce.to_string())),
        );
    }
}

fn policy(namespace: &Value) -> NamespacePolicy {
    NamespacePolicy::from_labels(
        namespace["metadata"]["labels"].entries().map(|(key, value)| (key.as_str(), value.text())),
    )
}

fn refusal(BadLabel { name, value, problem }: &BadLabel) -> Step {
    let field = format!("metadata.labels[{LABEL_PREFIX}{name}]");
    Step::deny(Source::PodSecurity, format!("{field}: Invalid value: {value:?}: {problem}")).field(field)
}

/// The server ignores such a label, which leaves the Namespace open.
fn misspelt(namespace: &Value) -> Vec<Step> {
    let known = LABEL_NAMES.map(|name| format!("{LABEL_PREFIX}{name}"));
    let strange = namespace["metadata"]["labels"].entries().map(|(key, _)| key).filter(|key| !known.contains(key));
    let warning = |key: &String| {
        let meant = suggest::nearest(key, known.iter().map(String::as_str))?;
        let step = Step::warn(Source::PodSecurity, format!("the label {key} has no effect"));
        Some(step.field(format!("metadata.labels[{key}]")).fix(format!("Rename it to {meant}.")))
    };
    strange.filter_map(warning).collect()
}

fn existing_pods(namespace: &str, enforce: Standard, state: &Snapshot) -> Vec<Step> {
    let pods = match state.installed(&kinds::POD, namespace) {
        Ok(pods) => pods,
        Err(reason) => return vec![Step::new(Source::PodSecurity, Outcome::Unknown, reason).action(Action::Warn)],
    };
    let version = version_in_force(enforce.version, state);
    let mut by_reasons = BTreeMap::<String, Vec<&str>>::new();
    for pod in pods {
        let reasons: Vec<_> = check(enforce.level, version, &pod.to_value()).iter().map(|it| it.reason).collect();
        if !reasons.is_empty() {
            by_reasons.entry(reasons.join(", ")).or_default().push(pod.name());
        }
    }
    let mut warnings: Vec<_> = (by_reasons.iter())
        .map(|(reasons, names)| match names.len() - 1 {
            0 => format!("{}: {reasons}", names[0]),
            1 => format!("{} (and 1 other pod): {reasons}", names[0]),
            others => format!("{} (and {others} other pods): {reasons}", names[0]),
        })
        .collect();
    warnings.sort();
    let heading = warnings.first().map(|_| {
        let message =
            format!("existing pods in namespace {namespace:?} violate the new PodSecurity enforce level \"{enforce}\"");
        Step::warn(Source::PodSecurity, message)
            .field(format!("metadata.labels[{LABEL_PREFIX}enforce]"))
            .fix("They keep running, but their replacements will be refused. Fix their workloads first.")
    });
    heading.into_iter().chain(warnings.into_iter().map(|warning| Step::warn(Source::PodSecurity, warning))).collect()
}
