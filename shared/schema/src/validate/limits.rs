//! ResourceQuotas and LimitRanges.

use gatehouse_model::{Json, Quantity};
use serde_json::Value;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use super::{container, meta};
use crate::field::{At, Errors, FieldError};

pub const QUOTA: &[Rule] = &[("spec", Follows(QUOTA_SPEC))];

const QUOTA_SPEC: &[Rule] = &[
    ("hard", Meets(hard)),
    ("scopes scopeSelector.matchExpressions.scopeName", Unless(scope)),
    ("scopeSelector.matchExpressions", Meets(|at, errors| meta::requirement(at, &[], errors))),
    (
        "scopeSelector.matchExpressions",
        Unless(|at, _| {
            let has_values = at.value["scopeName"].text().ends_with("Class");
            at.get("operator").one_of(&["Exists"]).filter(|_| !has_values)
        }),
    ),
];

fn hard(hard: &At<'_>, errors: &mut Errors) {
    const COUNTED: &str = "pods services services.nodeports services.loadbalancers replicationcontrollers \
                           resourcequotas secrets configmaps persistentvolumeclaims";
    for (name, amount) in hard.value.entries() {
        let bare = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
        let is_count = COUNTED.split_whitespace().any(|counted| counted == name);
        let is_size = name == "requests.storage" || Form::ContainerResource.fault(bare).is_none();
        let at = hard.key(name);
        Form::QualifiedName.check_entry(&at, name, errors);
        if !is_size && !is_count && !name.contains('/') {
            errors.push(at.invalid_as(&name.as_str().into(), "must be a standard resource for quota"));
        }
        match Quantity::from_json(amount) {
            Some(amount) if amount.nanos < 0 => errors.push(at.invalid("must be greater than or equal to 0")),
            Some(amount) if (is_count || name.starts_with("count/")) && amount.as_i64().is_none() => {
                errors.push(at.invalid("must be an integer"));
            }
            _ => {}
        }
    }
}

/// A scope can narrow only some of the standard resources.
fn scope(scope: &At<'_>, spec: &Value) -> Option<FieldError> {
    let narrows: &[&str] = match scope.text() {
        "BestEffort" => &["pods"],
        "VolumeAttributesClass" => &["persistentvolumeclaims", "requests.storage"],
        _ => &["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"],
    };
    if spec["hard"].entries().any(|(name, _)| !name.contains('/') && !narrows.contains(&name.as_str())) {
        return Some(scope.invalid("unsupported scope applied to resource"));
    }
    let opposite = scope.text().strip_prefix("Not")?;
    let conflicts = match scope.path.ends_with("scopeName") {
        true => spec["scopeSelector"]["matchExpressions"].items().iter().any(|it| it["scopeName"] == opposite),
        false => spec["scopes"].texts().any(|other| other == opposite),
    };
    conflicts.then(|| scope.invalid("conflicting scopes"))
}

pub const LIMIT_RANGE: &[Rule] = &[("spec.limits", Unique("type")), ("spec.limits", Follows(LIMIT))];

const LIMIT: &[Rule] = &[
    ("type", Is(Form::QualifiedName)),
    (
        "type",
        Unless(|at, _| {
            let unknown =
                at.one_of(&["Container", "Pod", "PersistentVolumeClaim"]).filter(|_| !at.text().contains('/'));
            unknown.map(|_| at.invalid("must be a standard limit type or fully qualified"))
        }),
    ),
    (
        "default defaultRequest",
        Unless(|at, limit| (limit["type"] == "Pod").then(|| at.forbidden("may not be specified when `type` is 'Pod'"))),
    ),
    ("", Meets(names)),
    ("", Meets(order)),
    ("", Meets(ratios)),
];

fn names(limit: &At<'_>, errors: &mut Errors) {
    let of_pods = matches!(limit.value["type"].text(), "Container" | "Pod");
    let form = if of_pods { Form::ContainerResource } else { Form::QualifiedName };
    for (bound, amounts) in limit.value.entries() {
        amounts.entries().for_each(|(name, _)| form.check_entry(&limit.get(bound).key(name), name, errors));
    }
    let bounds_storage = ["min", "max"].iter().any(|bound| !limit.value[bound]["storage"].is_null());
    if limit.value["type"] == "PersistentVolumeClaim" && !bounds_storage {
        errors.push(limit.required("either minimum or maximum storage value is required, but neither was provided"));
    }
}

fn order(limit: &At<'_>, errors: &mut Errors) {
    // Each bound must not pass those after it.
    const RISING: [(&str, &str); 4] =
        [("min", "min"), ("defaultRequest", "default request"), ("default", "default"), ("max", "max")];
    for (place, (lower, lower_words)) in RISING.iter().enumerate() {
        for ((name, amount), (upper, upper_words)) in
            limit.value[lower].entries().flat_map(|entry| RISING[place + 1..].iter().map(move |upper| (entry, upper)))
        {
            let Some((low, high)) = Quantity::from_json(amount).zip(Quantity::from_json(&limit.value[upper][name]))
            else {
                continue;
            };
            let refuse = |detail: String| limit.get(lower).key(name).invalid(detail);
            if low > high {
                errors.push(refuse(format!("{lower_words} value {low} is greater than {upper_words} value {high}")));
            } else if low != high && (*lower, *upper) == ("defaultRequest", "default") && container::is_exact(name) {
                errors.push(refuse(format!("default value {high} must equal to defaultRequest value {low} in {name}")));
            }
        }
    }
}

fn ratios(limit: &At<'_>, errors: &mut Errors) {
    let ratios = limit.get("maxLimitRequestRatio");
    for (name, ratio) in ratios.value.entries() {
        let Some(ratio) = Quantity::from_json(ratio) else { continue };
        let bound = |side: &str| Quantity::from_json(&limit.value[side][name]).map(Quantity::as_f64);
        let span = bound("max").zip(bound("min")).map(|(most, least)| most / least);
        if ratio.as_f64() < 1.0 {
            errors.push(ratios.key(name).invalid(format!("ratio {ratio} is less than 1")));
        } else if let Some(span) = span.filter(|span| ratio.as_f64() > span * (1.0 + 1e-9)) {
            errors.push(ratios.key(name).invalid(format!("ratio {ratio} is greater than max/min = {span:.6}")));
        }
    }
}
