//! CustomResourceDefinitions.

use gatehouse_model::Json;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use super::{admission, structural};
use crate::field::{At, Errors};

pub const DEFINITION: &[Rule] = &[("", Meets(identity)), ("spec", Follows(SPEC))];

const SPEC: &[Rule] = &[
    ("scope", OneOf(&["Cluster", "Namespaced"])),
    ("names.plural names.singular names.shortNames names.categories", Is(Form::ServiceName)),
    ("names.kind names.listKind", Is(Form::Kind)),
    (
        "preserveUnknownFields",
        Unless(|at, _| Some(at.invalid("cannot set to true, set x-kubernetes-preserve-unknown-fields instead"))),
    ),
    ("conversion.strategy", OneOf(&["None", "Webhook"])),
    ("conversion", Unless(|at, _| at.needs("webhook", at.value["strategy"] == "Webhook"))),
    ("conversion.webhook.clientConfig", Follows(admission::CLIENT)),
    ("versions", Unique("name")),
    ("versions", Follows(VERSION)),
];

const VERSION: &[Rule] = &[
    ("name", Is(Form::ServiceName)),
    (
        "deprecationWarning",
        Unless(|at, version| {
            (version["deprecated"] != true || at.value == "")
                .then(|| at.invalid("can only be set for deprecated versions, and not be empty"))
        }),
    ),
    ("additionalPrinterColumns.type", OneOf(&["boolean", "date", "integer", "number", "string"])),
    (
        "additionalPrinterColumns.format",
        OneOf(&["byte", "date", "date-time", "double", "float", "int32", "int64", "password"]),
    ),
    ("additionalPrinterColumns.jsonPath", Unless(|at, _| at.starts_with(&["."]))),
    ("subresources.scale.specReplicasPath", Unless(|at, _| at.starts_with(&[".spec."]))),
    ("subresources.scale.statusReplicasPath", Unless(|at, _| at.starts_with(&[".status."]))),
    ("subresources.scale.labelSelectorPath", Unless(|at, _| at.starts_with(&[".spec.", ".status."]))),
    (
        "",
        Meets(|version, errors| match version.get("schema").get("openAPIV3Schema") {
            schema if schema.value.is_null() => errors.push(schema.required("schemas are required")),
            schema => structural::root(&schema, errors),
        }),
    ),
];

fn identity(crd: &At<'_>, errors: &mut Errors) {
    let (spec, metadata) = (crd.get("spec"), crd.get("metadata"));
    let (name, group) = (metadata.get("name"), spec.get("group"));
    if name.text() != format!("{}.{}", spec.value["names"]["plural"].text(), group.text()) {
        errors.push(name.invalid("must be spec.names.plural+\".\"+spec.group"));
    }
    if !group.text().contains('.') {
        errors.push(group.invalid("should be a domain with at least one dot"));
    }
    let approval = metadata.get("annotations").key("api-approved.kubernetes.io");
    let is_protected = [".k8s.io", ".kubernetes.io"].iter().any(|end| format!(".{}", group.text()).ends_with(end));
    if is_protected && approval.text().is_empty() {
        errors.push(approval.required("protected groups must have approval annotation"));
    }
    let versions = spec.get("versions");
    if versions.items().filter(|version| version.value["storage"] == true).count() != 1 {
        errors.push(versions.says("Invalid value", "must have exactly one version marked as storage version"));
    }
}
