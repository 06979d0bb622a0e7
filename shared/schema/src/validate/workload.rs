//! The kinds that make, scale or protect Pods.

use gatehouse_model::{Json, LabelSelector};
use serde::Deserialize;
use serde_json::Value;

use super::names::Form;
use super::{config, meta, pod};
use crate::field::{At, Errors};

/// What every controller of long-running Pods asks of its spec.
fn replicated(workload: &At<'_>, selector: Option<LabelSelector>, errors: &mut Errors) {
    let spec = workload.get("spec");
    for name in ["replicas", "minReadySeconds", "revisionHistoryLimit"] {
        errors.extend(spec.get(name).at_least(0));
    }
    let template = spec.get("template");
    selects_template(&spec, selector, errors);
    pod::template(&template, workload.value, errors);
    let pod = template.get("spec");
    errors.extend(pod.get("restartPolicy").one_of(&["Always"]));
    if let Some(deadline) = pod.find("activeDeadlineSeconds") {
        let kind = workload.value["kind"].text().replace("Deployment", "ReplicaSet");
        errors.push(deadline.forbidden(format!("activeDeadlineSeconds in {kind} is not Supported")));
    }
}

fn selects_template(spec: &At<'_>, selector: Option<LabelSelector>, errors: &mut Errors) {
    let template = spec.get("template");
    if selector.is_some_and(|selector| !selector.matches_object(template.value)) {
        let error = template.get("metadata").get("labels").invalid("`selector` does not match template `labels`");
        errors.push(error.fix("give the template every label that spec.selector asks for"));
    }
}

fn selector(spec: &At<'_>, errors: &mut Errors) -> Option<LabelSelector> {
    let Some(at) = spec.find("selector") else {
        errors.push(spec.get("selector").required(""));
        return None;
    };
    meta::selector(&at, errors);
    let selector = LabelSelector::deserialize(at.value).ok()?;
    errors.extend(selector.is_empty().then(|| at.invalid("empty selector is invalid for deployment")));
    Some(selector)
}

pub fn replica_set(set: &At<'_>, errors: &mut Errors) {
    let spec = set.get("spec");
    let selector = selector(&spec, errors);
    replicated(set, selector, errors);
}

pub fn replication_controller(controller: &At<'_>, errors: &mut Errors) {
    let spec = controller.get("spec");
    let missing = ["selector", "template"].into_iter().filter(|name| !spec.has(name));
    errors.extend(missing.map(|name| spec.get(name).required("")));
    if spec.has("template") {
        let labels = Deserialize::deserialize(&spec.value["selector"]).ok();
        replicated(
            controller,
            labels.map(|match_labels| LabelSelector { match_labels, ..LabelSelector::default() }),
            errors,
        );
    }
}

pub fn deployment(deployment: &At<'_>, errors: &mut Errors) {
    replica_set(deployment, errors);
    let spec = deployment.get("spec");
    if let Some(rolling) = spec.get("strategy").find("rollingUpdate") {
        if spec.value["strategy"]["type"] == "Recreate" {
            errors.push(rolling.forbidden("may not be specified when strategy `type` is 'Recreate'"));
        } else if count(&rolling.get("maxSurge"), errors) | count(&rolling.get("maxUnavailable"), errors) == 0 {
            errors.push(rolling.get("maxUnavailable").invalid("may not be 0 when `maxSurge` is 0"));
        }
    }
    let deadline = spec.get("progressDeadlineSeconds");
    if deadline.value.as_i64().is_some_and(|seconds| seconds <= spec.value["minReadySeconds"].as_i64().unwrap_or(0)) {
        errors.push(deadline.invalid("must be greater than minReadySeconds"));
    }
}

/// Checks a number or a percentage, and gives its digits.
fn count(at: &At<'_>, errors: &mut Errors) -> i64 {
    errors.extend(at.at_least(0));
    let Value::String(text) = at.value else { return at.value.as_i64().unwrap_or(0) };
    let percent = text.strip_suffix('%').and_then(|digits| digits.parse::<u32>().ok());
    if percent.is_none() {
        errors.push(at.invalid("a valid percent string must be a numeric string followed by an ending '%' (e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')"));
    } else if percent > Some(100) && !at.path.ends_with("maxSurge") {
        errors.push(at.invalid("must not be greater than 100%"));
    }
    percent.map_or(1, i64::from)
}

pub fn daemon_set(set: &At<'_>, errors: &mut Errors) {
    replica_set(set, errors);
    let strategy = set.get("spec").get("updateStrategy");
    if let Some(rolling) = strategy.find("rollingUpdate").filter(|_| strategy.value["type"] == "RollingUpdate") {
        let (surge, unavailable) = (rolling.get("maxSurge"), rolling.get("maxUnavailable"));
        match (count(&surge, errors), count(&unavailable, errors)) {
            (0, 0) => errors.push(unavailable.required("cannot be 0 when maxSurge is 0")),
            (1.., 1..) => errors.push(surge.invalid("may not be set when maxUnavailable is non-zero")),
            _ => {}
        }
    }
}

pub fn stateful_set(set: &At<'_>, errors: &mut Errors) {
    replica_set(set, errors);
    let spec = set.get("spec");
    Form::Label.check(&spec.get("serviceName"), errors);
    let policy = spec.get("podManagementPolicy");
    errors.extend(
        policy.one_of(&["OrderedReady", "Parallel"]).map(|_| policy.invalid("must be 'OrderedReady' or 'Parallel'")),
    );
    spec.get("volumeClaimTemplates").items().for_each(|claim| config::claim(&claim, errors));
    let strategy = spec.get("updateStrategy");
    if let Some(rolling) = strategy.find("rollingUpdate").filter(|_| strategy.value["type"] == "OnDelete") {
        errors.push(rolling.invalid("only allowed for updateStrategy 'RollingUpdate'"));
    }
}

pub fn job(job: &At<'_>, errors: &mut Errors) {
    let spec = job.get("spec");
    job_spec(&spec, errors);
    let selector = selector(&spec, errors);
    let generated = |selector: &LabelSelector| {
        selector.match_labels.keys().all(|key| key.ends_with("controller-uid") || key.ends_with("job-name"))
    };
    if spec.value["manualSelector"] != true && selector.as_ref().is_some_and(|selector| !generated(selector)) {
        let error = spec.get("selector").invalid("`selector` not auto-generated");
        errors.push(error.fix("remove spec.selector, or set spec.manualSelector"));
    }
    selects_template(&spec, selector, errors);
}

fn job_spec(spec: &At<'_>, errors: &mut Errors) {
    for name in ["parallelism", "completions", "activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished"] {
        errors.extend(spec.get(name).at_least(0));
    }
    if spec.value["completionMode"] == "Indexed" && !spec.has("completions") && spec.has("parallelism") {
        errors.push(spec.get("completions").required("when completion mode is Indexed"));
    }
    pod::template(&spec.get("template"), &Value::Null, errors);
    let restart = spec.get("template").get("spec").get("restartPolicy");
    if restart.text() == "Always" {
        let error = restart.required("valid values: \"OnFailure\", \"Never\"");
        errors.push(error.fix("set the template's restartPolicy to Never or OnFailure"));
    } else if spec.has("podFailurePolicy") && restart.text() != "Never" {
        errors.push(restart.invalid("only \"Never\" is supported when podFailurePolicy is specified"));
    }
}

pub fn cron_job(cron: &At<'_>, errors: &mut Errors) {
    let spec = cron.get("spec");
    let schedule = spec.get("schedule");
    errors.extend(schedule_fault(schedule.text()).map(|fault| schedule.invalid(fault)));
    for name in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        errors.extend(spec.get(name).at_least(0));
    }
    let job = spec.get("jobTemplate").get("spec");
    job_spec(&job, errors);
    errors.extend(job.find("selector").map(|at| at.invalid("`selector` will be auto-generated")));
    let name = cron.get("metadata").get("name");
    errors.extend((name.text().len() > 52).then(|| name.invalid("must be no more than 52 characters")));
}

fn schedule_fault(schedule: &str) -> Option<String> {
    const RANGES: [(u32, u32); 5] = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 6)];
    const NAMES: &str = "jan feb mar apr may jun jul aug sep oct nov dec sun mon tue wed thu fri sat";
    const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
    let fields: Vec<&str> = schedule.split_whitespace().collect();
    if schedule.contains("TZ") {
        return Some("cannot use TZ or CRON_TZ in schedule, use timeZone field instead".into());
    } else if schedule.is_empty() || schedule.starts_with("@every ") || DESCRIPTORS.contains(&schedule) {
        return None;
    } else if schedule.starts_with('@') {
        return Some(format!("unrecognized descriptor: {schedule}"));
    } else if fields.len() != 5 {
        return Some(format!("expected exactly 5 fields, found {}: [{}]", fields.len(), fields.join(" ")));
    }
    let parts = fields.iter().zip(RANGES).flat_map(|(field, range)| field.split(',').map(move |part| (part, range)));
    parts.into_iter().find_map(|(part, (least, most))| {
        let (range, step) = part.split_once('/').unwrap_or((part, "1"));
        if !step.parse::<u32>().is_ok_and(|step| step > 0) {
            return Some(format!("step of range should be a positive number: {part}"));
        }
        if let Some((Ok(from), Ok(to))) =
            range.split_once('-').map(|(from, to)| (from.parse::<u32>(), to.parse::<u32>()))
            && from > to
        {
            return Some(format!("beginning of range ({from}) beyond end of range ({to}): {part}"));
        }
        range.split('-').find_map(|bound| match bound.parse::<u32>() {
            Ok(number) if number > most => Some(format!("end of range ({number}) above maximum ({most}): {part}")),
            Ok(number) if number < least => {
                Some(format!("beginning of range ({number}) below minimum ({least}): {part}"))
            }
            Err(_) if !matches!(bound, "*" | "?") && !NAMES.split(' ').any(|name| name.eq_ignore_ascii_case(bound)) => {
                Some(format!("failed to parse int from {bound}"))
            }
            _ => None,
        })
    })
}

pub fn autoscaler(autoscaler: &At<'_>, errors: &mut Errors) {
    let spec = autoscaler.get("spec");
    let (least, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    errors.extend(least.at_least(1));
    if most.value.as_i64() < least.value.as_i64() {
        errors.push(most.invalid("must be greater than or equal to `minReplicas`"));
    }
}

pub fn priority_class(class: &At<'_>, errors: &mut Errors) {
    let (name, value) = (class.get("metadata").get("name"), class.get("value"));
    match name.text().strip_prefix("system-") {
        Some("node-critical" | "cluster-critical") => {}
        Some(_) => {
            errors.push(name.forbidden("priority class names with 'system-' prefix are reserved for system use only"))
        }
        None if value.value.as_i64() > Some(1_000_000_000) => {
            errors.push(value.forbidden("maximum allowed value of a user defined priority is 1000000000"));
        }
        None => {}
    }
}

pub fn disruption_budget(budget: &At<'_>, errors: &mut Errors) {
    let spec = budget.get("spec");
    if spec.has("minAvailable") && spec.has("maxUnavailable") {
        errors.push(spec.invalid("minAvailable and maxUnavailable cannot be both set"));
    }
    for name in ["minAvailable", "maxUnavailable"] {
        count(&spec.get(name), errors);
    }
    meta::selector(&spec.get("selector"), errors);
}
