//! The kinds that keep Pods running, or protect them.

use gatehouse_model::{Json, LabelSelector};
use serde::Deserialize;
use serde_json::Value;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use super::{meta, pod, storage};
use crate::field::{At, Errors};

pub const REPLICA_SET: &[Rule] = &[("", Meets(replica_set))];

pub const REPLICATION_CONTROLLER: &[Rule] = &[("", Meets(replication_controller))];

pub const DEPLOYMENT: &[Rule] =
    &[("", Meets(replica_set)), ("spec.revisionHistoryLimit", AtLeast(0)), ("spec", Meets(rollout))];

pub const DAEMON_SET: &[Rule] = &[
    ("", Meets(replica_set)),
    ("spec.revisionHistoryLimit", AtLeast(0)),
    ("spec.updateStrategy", Meets(node_rollout)),
];

pub const STATEFUL_SET: &[Rule] = &[("", Meets(replica_set)), ("spec", Follows(STATEFUL_SPEC))];

const STATEFUL_SPEC: &[Rule] = &[
    ("serviceName", IsEmptyOr(Form::Label)),
    (
        "podManagementPolicy",
        Unless(|at, _| {
            at.one_of(&["OrderedReady", "Parallel"]).map(|_| at.invalid("must be 'OrderedReady' or 'Parallel'"))
        }),
    ),
    ("ordinals.start updateStrategy.rollingUpdate.partition", AtLeast(0)),
    (
        "updateStrategy.rollingUpdate",
        Unless(|at, spec| {
            (spec["updateStrategy"]["type"] == "OnDelete")
                .then(|| at.invalid("only allowed for updateStrategy 'RollingUpdate'"))
        }),
    ),
    ("persistentVolumeClaimRetentionPolicy.whenDeleted", OneOf(&["Delete", "Retain"])),
    ("persistentVolumeClaimRetentionPolicy.whenScaled", OneOf(&["Delete", "Retain"])),
    ("volumeClaimTemplates.metadata volumeClaimTemplates.metadata.name", Required),
    ("volumeClaimTemplates.metadata.name", Is(Form::Label)),
    ("volumeClaimTemplates", Follows(storage::CLAIM)),
];

pub const DISRUPTION_BUDGET: &[Rule] = &[
    (
        "spec",
        Unless(|at, _| {
            (at.has("minAvailable") && at.has("maxUnavailable"))
                .then(|| at.invalid("minAvailable and maxUnavailable cannot be both set"))
        }),
    ),
    ("spec.minAvailable spec.maxUnavailable", Meets(|at, errors| _ = count(at, errors))),
    ("spec.selector", Meets(meta::selector)),
];

/// What every controller of long-running Pods asks of its spec.
fn replicated(workload: &At<'_>, selector: Option<LabelSelector>, errors: &mut Errors) {
    let spec = workload.get("spec");
    for name in ["replicas", "minReadySeconds"] {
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

pub fn selects_template(spec: &At<'_>, selector: Option<LabelSelector>, errors: &mut Errors) {
    let template = spec.get("template");
    if selector.is_some_and(|selector| !selector.matches_object(template.value)) {
        let error = template.get("metadata").get("labels").invalid("`selector` does not match template `labels`");
        errors.push(error.fix("give the template every label that spec.selector asks for"));
    }
}

pub fn selector(spec: &At<'_>, errors: &mut Errors) -> Option<LabelSelector> {
    let Some(at) = spec.find("selector") else {
        errors.push(spec.get("selector").required(""));
        return None;
    };
    meta::selector(&at, errors);
    LabelSelector::deserialize(at.value).ok()
}

fn replica_set(set: &At<'_>, errors: &mut Errors) {
    let spec = set.get("spec");
    let selector = selector(&spec, errors);
    if selector.as_ref().is_some_and(LabelSelector::is_empty) {
        errors.push(spec.get("selector").invalid("empty selector is invalid for deployment"));
    }
    replicated(set, selector, errors);
}

fn replication_controller(controller: &At<'_>, errors: &mut Errors) {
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

fn rollout(spec: &At<'_>, errors: &mut Errors) {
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

fn node_rollout(strategy: &At<'_>, errors: &mut Errors) {
    if let Some(rolling) = strategy.find("rollingUpdate").filter(|_| strategy.value["type"] == "RollingUpdate") {
        let (surge, unavailable) = (rolling.get("maxSurge"), rolling.get("maxUnavailable"));
        match (count(&surge, errors), count(&unavailable, errors)) {
            (0, 0) => errors.push(unavailable.required("cannot be 0 when maxSurge is 0")),
            (1.., 1..) => errors.push(surge.invalid("may not be set when maxUnavailable is non-zero")),
            _ => {}
        }
    }
}
