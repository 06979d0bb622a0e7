//! Names, labels, annotations and selectors.

use gatehouse_model::Json;

use super::names::Form;
use super::table::{self, Check, Rule};
use crate::field::{At, Errors};

const ANNOTATION_BYTES: usize = 256 * 1024;

pub fn metadata(object: &At<'_>, built_in: bool, errors: &mut Errors) {
    let metadata = object.get("metadata");
    let form = match object.value["kind"].text() {
        _ if !built_in => Form::Subdomain,
        "Namespace" | "StatefulSet" => Form::Label,
        "Service" => Form::ServiceName,
        "Role"
        | "RoleBinding"
        | "ClusterRole"
        | "ClusterRoleBinding"
        | "PodDisruptionBudget"
        | "Event"
        | "APIService"
        | "CertificateSigningRequest"
        | "IPAddress" => Form::PathSegment,
        kind if kind.ends_with("Review") => return,
        _ => Form::Subdomain,
    };
    let name = metadata.get("name");
    if name.value.is_null() {
        errors.push(name.required("name or generateName is required"));
    }
    form.check(&name, errors);
    Form::Label.check(&metadata.get("namespace"), errors);
    for finalizer in metadata.get("finalizers").items() {
        // Other groups, custom ones among them, allow a bare name.
        match object.value["apiVersion"].text() {
            "v1" | "apps/v1" | "batch/v1" => standard_finalizer(&finalizer, errors),
            _ => Form::QualifiedName.check(&finalizer, errors),
        }
    }
    let owners = metadata.get("ownerReferences");
    owners.items().for_each(|owner| Form::ApiVersion.check(&owner.get("apiVersion"), errors));
    // The server drops exact repeats first.
    let mut controllers = owners.value.items().iter().filter(|owner| owner["controller"] == true);
    if controllers.next().is_some_and(|first| controllers.any(|other| other != first)) {
        errors.push(owners.says("Invalid value", "Only one reference can have Controller set to true"));
    }
    labels_and_annotations(&metadata, errors);
}

pub fn embedded(object: &At<'_>, errors: &mut Errors) {
    const RULES: &[Rule] = &[
        ("apiVersion kind", Check::Required),
        ("apiVersion", Check::Is(Form::ApiVersion)),
        ("kind", Check::Is(Form::Kind)),
        ("metadata.name", Check::Is(Form::PathSegment)),
        ("metadata", Check::Meets(labels_and_annotations)),
    ];
    table::check(RULES, object, errors);
}

pub fn standard_finalizer(finalizer: &At<'_>, errors: &mut Errors) {
    if !matches!(finalizer.text(), "kubernetes" | "orphan" | "foregroundDeletion") && !finalizer.text().contains('/') {
        errors.push(finalizer.invalid("name is neither a standard finalizer name nor is it fully qualified"));
    }
    Form::QualifiedName.check(finalizer, errors);
}

pub fn labels_and_annotations(metadata: &At<'_>, errors: &mut Errors) {
    labels(&metadata.get("labels"), errors);
    let Some(annotations) = metadata.find("annotations") else { return };
    let mut bytes = 0;
    for (key, value) in annotations.value.entries() {
        Form::QualifiedName.check_entry(&annotations, &key.to_lowercase(), errors);
        bytes += key.len() + value.text().len();
    }
    if bytes > ANNOTATION_BYTES {
        errors.push(annotations.says("Too long", format!("may not be more than {ANNOTATION_BYTES} bytes")));
    }
}

pub fn labels(labels: &At<'_>, errors: &mut Errors) {
    for (key, value) in labels.value.entries() {
        Form::QualifiedName.check_entry(labels, key, errors);
        Form::LabelValue.check_entry(labels, value.text(), errors);
    }
}

pub fn selector(selector: &At<'_>, errors: &mut Errors) {
    labels(&selector.get("matchLabels"), errors);
    for requirement in selector.get("matchExpressions").items() {
        self::requirement(&requirement, &[], errors);
        requirement.get("values").items().for_each(|value| Form::LabelValue.check(&value, errors));
    }
}

/// `comparing` are the further operators that take one value.
pub fn requirement(requirement: &At<'_>, comparing: &[&str], errors: &mut Errors) {
    let (operator, values) = (requirement.get("operator"), requirement.get("values"));
    match (operator.text(), values.value.items().len()) {
        ("In" | "NotIn", 0) => errors.push(values.required("must be specified when `operator` is 'In' or 'NotIn'")),
        ("Exists" | "DoesNotExist", 1..) => {
            errors.push(values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'"));
        }
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
        (other, 1) if comparing.contains(&other) => {}
        (other, _) if comparing.contains(&other) => {
            errors.push(values.required("must be specified single value when `operator` is 'Lt' or 'Gt'"));
        }
        _ => errors.push(operator.invalid("not a valid selector operator")),
    }
    Form::QualifiedName.check(&requirement.get("key"), errors);
}
