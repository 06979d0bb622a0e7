//! A Pod's priority comes from its PriorityClass, and one class at most is the default.

use gatehouse_model::{Json, Object, Operation, Request, Snapshot, Source, kinds};
use serde_json::Value;

use super::{Checked, Plugin, Report, writes};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("Priority"),
    handles: |request| writes(request, &kinds::POD) || writes(request, &kinds::PRIORITY_CLASS),
    mutate: Some(mutate),
    validate: Some(validate),
};

fn global_default(state: &Snapshot) -> Result<Option<&Object>, String> {
    let marked =
        state.installed(&kinds::PRIORITY_CLASS, "")?.into_iter().filter(|it| it.json()["globalDefault"] == true);
    Ok(marked.min_by_key(|class| class.json()["value"].as_i64()))
}

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    if !request.resource.is(&kinds::POD) {
        return Ok(());
    }
    let spec = request.object.at_mut(&["spec"]);
    // An update keeps what was computed, whatever has become of the class.
    if request.operation == Operation::Update {
        for field in ["priority", "preemptionPolicy"] {
            if let Some(stored) = request.old_object["spec"].get(field).filter(|_| spec[field].is_null()) {
                *spec.at_mut(&[field]) = stored.clone();
            }
        }
        return Ok(());
    }
    let class = match spec["priorityClassName"].as_str() {
        None => global_default(report.state)?,
        Some(name) => {
            let class = report.state.get(&kinds::PRIORITY_CLASS, "", name).known()?;
            if class.is_none() {
                let fix = format!("create the PriorityClass {name} first, or name one that exists");
                report.deny(format!("no PriorityClass with name {name} was found"), "spec.priorityClassName", fix);
                return Ok(());
            }
            class
        }
    };
    if let Some(class) = class.filter(|_| spec["priorityClassName"].is_null()) {
        *spec.at_mut(&["priorityClassName"]) = class.name().into();
        report.changed(format!("gave the Pod the default PriorityClass {}", class.name()));
    }
    let class = class.map_or(&Value::Null, Object::json);
    let computed: [(_, _, Value); 2] = [
        ("priority", "integer value of priority", class["value"].as_i64().unwrap_or(0).into()),
        (
            "preemptionPolicy",
            "string value of PreemptionPolicy",
            class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority").into(),
        ),
    ];
    for (field, what, value) in computed {
        let set = spec.at_mut(&[field]);
        if !set.is_null() && *set != value {
            let [given, value] = [&*set, &value].map(|value| value.to_string().replace('"', ""));
            let message = format!(
                "the {what} ({given}) must not be provided in pod spec; priority admission controller computed {value} from the given PriorityClass name"
            );
            report.deny(message, format!("spec.{field}"), format!("remove {field}, and choose a priorityClassName"));
        }
        *set = value;
    }
    Ok(())
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    if request.object["globalDefault"] == true
        && let Some(other) = global_default(report.state)?.filter(|class| class.name() != request.name)
    {
        let message =
            format!("PriorityClass {} is already marked as default. Only one default can exist", other.name());
        report.deny(message, "globalDefault", format!("unset globalDefault on {} first", other.name()));
    }
    Ok(())
}
