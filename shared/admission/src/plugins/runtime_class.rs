//! A Pod takes its overhead and its place from its RuntimeClass.

use gatehouse_model::{Json, Request, Source, kinds};
use gatehouse_schema::resources::amounts;
use serde_json::Value;

use super::{Checked, Plugin, Report, creates, with_defaults};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("RuntimeClass"),
    handles: |request| creates(request, &kinds::POD),
    mutate: Some(mutate),
    validate: Some(validate),
};

const NO_OVERHEAD: &str = "remove overhead: the RuntimeClass sets it";

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    let Some(name) = request.object["spec"]["runtimeClassName"].as_str().map(str::to_owned) else { return Ok(()) };
    let Some(class) = report.state.get(&kinds::RUNTIME_CLASS, "", &name).known()? else {
        let fix = format!("create the RuntimeClass {name} first, or name one that exists");
        report.deny(format!("pod rejected: RuntimeClass {name:?} not found"), "spec.runtimeClassName", fix);
        return Ok(());
    };
    let (class, spec) = (with_defaults(class, report.state), &mut request.object["spec"]);
    let before = spec.clone();
    if let Some(overhead) = class["overhead"].get("podFixed") {
        if spec.get("overhead").is_some_and(|given| amounts(given) != amounts(overhead)) {
            let message = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
            report.deny(message, "spec.overhead", NO_OVERHEAD);
        }
        spec["overhead"] = overhead.clone();
    }
    for (key, value) in class["scheduling"]["nodeSelector"].entries() {
        let set = spec.at_mut(&["nodeSelector", key]);
        if !set.is_null() && set != value {
            let (wanted, given) = (value.text(), set.text());
            let message = format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {given}"
            );
            report.deny(message, "spec.nodeSelector", format!("remove {key} from the nodeSelector"));
        }
        *set = value.clone();
    }
    if class["scheduling"].is_object() {
        spec["tolerations"] =
            widest(&[spec["tolerations"].items(), class["scheduling"]["tolerations"].items()].concat()).into();
    }
    if *spec != before {
        report.changed(format!("applied the overhead and scheduling of RuntimeClass {name}"));
    }
    Ok(())
}

/// Leaves out each toleration that another covers.
fn widest(all: &[Value]) -> Vec<Value> {
    let mut kept = Vec::new();
    for (i, toleration) in all.iter().enumerate() {
        let later = all[i + 1..].iter().filter(|other| *other != toleration);
        if !kept.iter().chain(later).any(|other| covers(other, toleration)) {
            kept.push(toleration.clone());
        }
    }
    kept
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let exists = wide["operator"] == "Exists";
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    wide == narrow
        || ((wide["key"] == narrow["key"] || (wide["key"].is_null() && exists))
            && (wide["effect"] == narrow["effect"] || wide["effect"].is_null())
            && (wide["effect"] != "NoExecute" || seconds(narrow) <= seconds(wide))
            && (exists || (narrow["operator"] == "Equal" && wide["value"] == narrow["value"])))
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let spec = &request.object["spec"];
    if spec["overhead"].is_null() {
        return Ok(());
    }
    let named = spec["runtimeClassName"].as_str();
    let class = named.map(|name| report.state.get(&kinds::RUNTIME_CLASS, "", name).known()).transpose()?.flatten();
    if class.is_none_or(|class| class.json()["overhead"].is_null()) {
        let message = "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";
        report.deny(message, "spec.overhead", NO_OVERHEAD);
    }
    Ok(())
}
