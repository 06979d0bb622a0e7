//! Where a Pod may run: tolerations, affinity and spread, and the classes that bear on them.

use std::collections::HashSet;

use gatehouse_model::Json;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use super::{container, meta};
use crate::field::{At, Errors};

pub const POD_SPEC: &[Rule] = &[
    ("nodeSelector", Meets(meta::labels)),
    ("tolerations", Meets(toleration)),
    ("schedulingGates", Unique("name")),
    ("schedulingGates.name", Is(Form::QualifiedName)),
    ("affinity.nodeAffinity", Follows(NODE_AFFINITY)),
    ("affinity.podAffinity affinity.podAntiAffinity", Follows(POD_AFFINITY)),
    ("topologySpreadConstraints", Follows(SPREAD)),
    ("", Meets(spreads_differ)),
];

const WEIGHT: Rule = (
    "preferredDuringSchedulingIgnoredDuringExecution.weight",
    Unless(|at, _| at.between(1, 100).map(|_| at.invalid("must be in the range 1-100"))),
);

const NODE_AFFINITY: &[Rule] = &[
    ("requiredDuringSchedulingIgnoredDuringExecution", Follows(NODE_SELECTOR)),
    ("preferredDuringSchedulingIgnoredDuringExecution.preference", Follows(NODE_TERM)),
    WEIGHT,
];

pub const NODE_SELECTOR: &[Rule] = &[
    ("nodeSelectorTerms", Follows(NODE_TERM)),
    ("nodeSelectorTerms.matchExpressions.values", IsEmptyOr(Form::LabelValue)),
];

const NODE_TERM: &[Rule] = &[
    ("matchExpressions", Meets(|at, errors| meta::requirement(at, &["Gt", "Lt"], errors))),
    ("matchFields", Follows(NODE_FIELD)),
];

const NODE_FIELD: &[Rule] = &[
    ("key", OneOf(&["metadata.name"])),
    ("operator", OneOf(&["In", "NotIn"])),
    ("values", Required),
    ("values", AtMost(1)),
    ("values", Is(Form::Subdomain)),
];

const POD_AFFINITY: &[Rule] = &[
    ("requiredDuringSchedulingIgnoredDuringExecution", Follows(POD_TERM)),
    ("preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm", Follows(POD_TERM)),
    WEIGHT,
];

const POD_TERM: &[Rule] = &[
    ("", Follows(OTHER_PODS)),
    ("namespaceSelector", Meets(meta::selector)),
    ("namespaces", Is(Form::Label)),
    ("topologyKey", Is(Form::QualifiedName)),
    (
        "matchLabelKeys",
        Unless(|at, term| {
            let is_in_both = term["mismatchLabelKeys"].items().contains(at.value);
            is_in_both.then(|| at.invalid("exists in both matchLabelKeys and mismatchLabelKeys"))
        }),
    ),
];

const OTHER_PODS: &[Rule] = &[
    ("labelSelector", Meets(meta::selector)),
    ("matchLabelKeys mismatchLabelKeys", Is(Form::QualifiedName)),
    (
        "matchLabelKeys mismatchLabelKeys",
        Unless(|at, term| {
            term["labelSelector"].is_null().then(|| at.forbidden("must not be specified when labelSelector is not set"))
        }),
    ),
];

const SPREAD: &[Rule] = &[
    ("", Follows(OTHER_PODS)),
    ("maxSkew minDomains", Unless(|at, _| at.at_least(1).map(|_| at.invalid("must be greater than zero")))),
    (
        "minDomains",
        Unless(|at, spread| {
            (spread["whenUnsatisfiable"] == "ScheduleAnyway")
                .then(|| at.invalid("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not ScheduleAnyway"))
        }),
    ),
];

fn spreads_differ(spec: &At<'_>, errors: &mut Errors) {
    let mut seen = HashSet::new();
    spec.each("topologySpreadConstraints", &mut |at| {
        let pair = format!("\"{{{}, {}}}\"", at.value["topologyKey"].text(), at.value["whenUnsatisfiable"].text());
        errors.extend(seen.replace(pair).map(|pair| at.says("Duplicate value", pair)));
    });
}

fn toleration(toleration: &At<'_>, errors: &mut Errors) {
    let operator = toleration.get("operator");
    Form::QualifiedName.check(&toleration.get("key"), errors);
    if !toleration.has("key") && operator.text() != "Exists" {
        let detail = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
        errors.push(operator.invalid_as(&operator.text().into(), detail));
    }
    if toleration.has("tolerationSeconds") && toleration.value["effect"] != "NoExecute" {
        let effect = toleration.get("effect");
        errors.push(
            effect.invalid_as(&effect.text().into(), "effect must be 'NoExecute' when `tolerationSeconds` is set"),
        );
    }
    Form::LabelValue.check(&toleration.get("value"), errors);
    if operator.text() == "Exists" && toleration.has("value") {
        errors.push(operator.invalid_as(&toleration.value["value"], "value must be empty when `operator` is 'Exists'"));
    }
}

pub const RUNTIME_CLASS: &[Rule] = &[
    ("handler", Is(Form::Label)),
    ("overhead.podFixed", Meets(container::amounts)),
    ("scheduling", Follows(POD_SPEC)),
    ("scheduling.tolerations", Unique("")),
];

pub const PRIORITY_CLASS: &[Rule] = &[("", Meets(priority_class))];

fn priority_class(class: &At<'_>, errors: &mut Errors) {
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
