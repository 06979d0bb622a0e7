//! Webhook configurations, admission policies and their bindings. Their engines compile the expressions.

use gatehouse_model::Json;

use super::meta;
use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use crate::field::{At, Errors};

pub const WEBHOOKS: &[Rule] = &[("webhooks", Unique("name")), ("webhooks", Follows(WEBHOOK))];

const WEBHOOK: &[Rule] = &[
    ("name", Is(Form::Subdomain)),
    (
        "name",
        Unless(|at, _| {
            (at.text().split('.').count() < 3)
                .then(|| at.invalid("should be a domain with at least three segments separated by dots"))
        }),
    ),
    ("sideEffects", OneOf(&["None", "NoneOnDryRun"])),
    (
        "timeoutSeconds",
        Unless(|at, _| at.between(1, 30).map(|_| at.invalid("the timeout value must be between 1 and 30 seconds"))),
    ),
    ("admissionReviewVersions", Unique("")),
    ("admissionReviewVersions", Is(Form::ServiceName)),
    (
        "",
        Unless(|at, _| {
            let versions = at.find("admissionReviewVersions")?;
            let is_spoken = versions.value.texts().any(|version| matches!(version, "v1" | "v1beta1"));
            (!is_spoken).then(|| versions.invalid("must include at least one of v1, v1beta1"))
        }),
    ),
    ("clientConfig", Follows(CLIENT)),
    ("", Follows(MATCHING)),
    ("", Follows(CALLING)),
];

pub const CLIENT: &[Rule] = &[
    (
        "",
        Unless(|at, _| {
            (at.has("url") == at.has("service")).then(|| at.required("exactly one of url or service is required"))
        }),
    ),
    (
        "url",
        // The URL is not shown, since it may hold a password.
        Unless(|at, _| {
            let fault = match at.text().strip_prefix("https://") {
                None => "'https' is the only allowed URL scheme",
                Some(rest) if rest.is_empty() || rest.starts_with('/') => "host must be specified",
                Some(rest) if rest.contains(['?', '#']) || rest.split('/').next()?.contains('@') => {
                    "user information, query parameters and fragments are not permitted in the URL"
                }
                Some(_) => return None,
            };
            Some(at.says("Invalid value", fault))
        }),
    ),
    ("service.port", Between(1, 65535)),
    ("service.path", IsEmptyOr(Form::AbsolutePath)),
];

const CALLING: &[Rule] = &[
    ("failurePolicy", OneOf(&["Fail", "Ignore"])),
    ("reinvocationPolicy", OneOf(&["IfNeeded", "Never"])),
    ("matchConditions", AtMost(64)),
    ("matchConditions", Unique("name")),
    ("matchConditions.name", Is(Form::QualifiedName)),
];

const MATCHING: &[Rule] = &[
    ("matchPolicy", OneOf(&["Equivalent", "Exact"])),
    ("namespaceSelector objectSelector", Meets(meta::selector)),
    ("rules resourceRules excludeResourceRules", Follows(RULE)),
];

const RULE: &[Rule] = &[
    ("operations apiGroups apiVersions resources", Required),
    ("apiVersions resources", Is(Form::Any)),
    ("", Meets(wildcards_stand_alone)),
    ("", Meets(covered_resources)),
    ("resourceNames", Unique("")),
    ("resourceNames", IsEmptyOr(Form::PathSegment)),
    ("scope", OneOf(&["*", "Cluster", "Namespaced"])),
];

fn wildcards_stand_alone(rule: &At<'_>, errors: &mut Errors) {
    for (list, wildcard) in [("operations", "*"), ("apiGroups", "*"), ("apiVersions", "*"), ("resources", "*/*")] {
        let at = rule.get(list);
        if at.value.items().len() > 1 && at.value.texts().any(|item| item == wildcard) {
            errors.push(at.invalid(format!("if '{wildcard}' is present, must not specify other {list}")));
        }
    }
}

/// The server looks for a wildcard only before a subresource, and holds `*` only against the last plain resource.
fn covered_resources(rule: &At<'_>, errors: &mut Errors) {
    let list = rule.get("resources");
    let last_plain = list.value.items().iter().rposition(|it| !it.text().contains('/'));
    for (place, at) in list.items().enumerate() {
        let wildcards = match at.text().split_once('/') {
            Some((resource, part)) => vec![format!("{resource}/*"), format!("*/{part}")],
            None if at.value != "*" && last_plain == Some(place) => vec!["*".to_owned()],
            None => continue,
        };
        let before = &list.value.items()[..place];
        if let Some(wildcard) = wildcards.into_iter().find(|wildcard| before.iter().any(|it| it == wildcard)) {
            errors.push(at.invalid(format!("if '{wildcard}' is present, must not specify {}", at.text())));
        }
    }
}

const POLICY: &[Rule] = &[
    ("spec spec.matchConstraints spec.matchConstraints.resourceRules", Required),
    ("spec", Follows(CALLING)),
    ("spec.matchConstraints", Follows(MATCHING)),
    ("spec.paramKind.apiVersion spec.paramKind.kind", Required),
    ("spec.paramKind.apiVersion", Is(Form::GroupVersion)),
    ("spec.paramKind.kind", Is(Form::Kind)),
    ("spec.variables.name", Is(Form::Identifier)),
];

pub const VALIDATING_POLICY: &[Rule] = &[
    ("", Follows(POLICY)),
    ("spec", Unless(|at, _| at.needs("validations", !at.has("auditAnnotations")))),
    ("spec.validations.reason", OneOf(&["Forbidden", "Invalid", "RequestEntityTooLarge"])),
    (
        "spec.validations.message",
        Unless(|at, _| at.text().trim().contains('\n').then(|| at.invalid("message must not contain line breaks"))),
    ),
    ("spec.auditAnnotations", Unique("key")),
    ("spec.auditAnnotations.key", Is(Form::QualifiedName)),
];

pub const MUTATING_POLICY: &[Rule] = &[
    ("", Follows(POLICY)),
    ("spec.mutations spec.reinvocationPolicy", Required),
    ("spec.mutations", Either(&["applyConfiguration", "jsonPatch"])),
    ("spec.matchConstraints.resourceRules.operations", OneOf(&["*", "CONNECT", "CREATE", "UPDATE"])),
];

pub const BINDING: &[Rule] = &[
    ("spec spec.policyName spec.paramRef.parameterNotFoundAction", Required),
    ("spec.policyName", Is(Form::Subdomain)),
    ("spec.paramRef", Either(&["name", "selector"])),
    ("spec.paramRef.name", Is(Form::PathSegment)),
    ("spec.paramRef.selector", Meets(meta::selector)),
    ("spec.paramRef.parameterNotFoundAction", OneOf(&["Allow", "Deny"])),
    ("spec.matchResources", Follows(MATCHING)),
];

pub const VALIDATING_BINDING: &[Rule] = &[
    ("", Follows(BINDING)),
    ("spec.validationActions", Required),
    ("spec.validationActions", Unique("")),
    (
        "spec.validationActions",
        Unless(|at, binding| {
            (at.value == "Warn" && binding["spec"]["validationActions"].texts().any(|action| action == "Deny"))
                .then(|| at.invalid("must not contain both Deny and Warn"))
        }),
    ),
];
