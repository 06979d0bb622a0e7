//! HorizontalPodAutoscalers.

use gatehouse_model::Json;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;

pub const AUTOSCALER: &[Rule] = &[("spec", Follows(SPEC))];

const SPEC: &[Rule] = &[
    ("minReplicas targetCPUUtilizationPercentage", AtLeast(1)),
    (
        "maxReplicas",
        Unless(|at, spec| {
            (at.value.as_i64() < spec["minReplicas"].as_i64())
                .then(|| at.invalid("must be greater than or equal to `minReplicas`"))
        }),
    ),
    ("scaleTargetRef metrics.object.describedObject", Follows(REFERENCE)),
    (
        "scaleTargetRef",
        Unless(|at, _| {
            let version = at.get("apiVersion");
            let lacks_group = !version.text().contains('/') && at.value["kind"] != "ReplicationController";
            lacks_group.then(|| version.invalid_as(&version.text().into(), "apiVersion must specify API group"))
        }),
    ),
    ("metrics", Follows(METRIC)),
    ("behavior.scaleUp behavior.scaleDown", Follows(SCALING)),
];

const REFERENCE: &[Rule] = &[("apiVersion", Is(Form::ApiVersion)), ("kind name", Is(Form::PathSegment))];

const METRIC: &[Rule] = &[
    ("type", OneOf(&["ContainerResource", "External", "Object", "Pods", "Resource"])),
    ("", Either(&["containerResource", "external", "object", "pods", "resource"])),
    (
        "",
        Unless(|at, _| {
            let (first, rest) = at.value["type"].as_str()?.split_at_checked(1)?;
            at.needs(&(first.to_lowercase() + rest), true)
        }),
    ),
    ("containerResource.container", Is(Form::Label)),
    ("containerResource.name", Is(Form::ContainerResource)),
    ("external.metric.name object.metric.name pods.metric.name", Is(Form::PathSegment)),
    ("containerResource.target external.target object.target pods.target resource.target", Follows(TARGET)),
    ("containerResource.target resource.target", Either(&["averageUtilization", "averageValue"])),
    ("external.target", Either(&["value", "averageValue"])),
    ("object.target", Unless(|at, _| at.needs("averageValue", !at.has("value")))),
    ("pods.target.averageValue", Required),
];

const TARGET: &[Rule] = &[
    ("type", OneOf(&["AverageValue", "Utilization", "Value"])),
    ("averageUtilization", AtLeast(1)),
    ("value averageValue", Unless(|at, _| at.positive())),
];

const SCALING: &[Rule] = &[
    ("stabilizationWindowSeconds", Between(0, 3600)),
    ("selectPolicy", OneOf(&["Disabled", "Max", "Min"])),
    (
        "",
        Unless(|at, _| {
            at.value["policies"]
                .items()
                .is_empty()
                .then(|| at.get("policies").required("must specify at least one Policy"))
        }),
    ),
    ("policies.type", OneOf(&["Percent", "Pods"])),
    ("policies.value", AtLeast(1)),
    ("policies.periodSeconds", Between(1, 1800)),
];
