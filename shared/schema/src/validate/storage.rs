//! Claims, volumes and their classes.

use gatehouse_model::Json;

use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use super::{meta, scheduling, volumes};
use crate::field::{At, Errors};

/// Also for the templates of claims.
pub const CLAIM: &[Rule] = &[("spec", Required), ("spec", Follows(CLAIM_SPEC))];

const CLAIM_SPEC: &[Rule] = &[
    ("", Follows(SPEC)),
    ("", Meets(|spec, errors| size(&spec.get("resources").get("requests"), errors))),
    ("selector", Meets(meta::selector)),
    ("dataSourceRef", Follows(SOURCE)),
    (
        "dataSourceRef",
        Unless(|at, spec| {
            let other = spec.get("dataSource")?;
            let differ = ["apiGroup", "kind", "name"].iter().any(|name| at.value[name] != other[name]);
            differ.then(|| at.invalid("must match dataSource"))
        }),
    ),
];

const SOURCE: &[Rule] = &[
    ("apiGroup", IsEmptyOr(Form::Subdomain)),
    (
        "kind",
        Unless(|at, source| {
            (source["apiGroup"].text().is_empty() && at.value != "PersistentVolumeClaim")
                .then(|| at.invalid("must be 'PersistentVolumeClaim' when referencing the default apiGroup"))
        }),
    ),
];

/// What a claim's spec shares with a volume's.
const SPEC: &[Rule] = &[
    (
        "",
        Unless(|at, _| {
            (!at.has("accessModes")).then(|| at.get("accessModes").required("at least 1 access mode is required"))
        }),
    ),
    (
        "accessModes",
        Unless(|at, spec| {
            let shared = at.text() == "ReadWriteOncePod" && spec["accessModes"].texts().any(|mode| mode != at.text());
            shared.then(|| at.forbidden("may not use ReadWriteOncePod with other access modes"))
        }),
    ),
    ("storageClassName volumeAttributesClassName", IsEmptyOr(Form::Subdomain)),
];

fn size(amounts: &At<'_>, errors: &mut Errors) {
    let storage = amounts.key("storage");
    errors.extend(if storage.value.is_null() { Some(storage.required("")) } else { storage.positive() });
}

pub const VOLUME: &[Rule] = &[("spec", Required), ("spec", Follows(VOLUME_SPEC))];

const VOLUME_SPEC: &[Rule] = &[
    ("", Follows(SPEC)),
    ("", Follows(volumes::SOURCES)),
    ("", Meets(|spec, errors| size(&spec.get("capacity"), errors))),
    ("capacity", Unless(|at, _| (at.value.entries().count() > 1).then(|| at.invalid("may hold only storage")))),
    (
        "",
        Unless(|at, _| {
            let others = ["capacity", "claimRef", "nodeAffinity"];
            match at.value.entries().filter(|(name, it)| it.is_object() && !others.contains(&name.as_str())).count() {
                0 => Some(at.required("must specify a volume type")),
                1 => None,
                _ => Some(at.forbidden("may not specify more than 1 volume type")),
            }
        }),
    ),
    ("", Unless(|at, _| at.needs("nodeAffinity", at.has("local")))),
    ("nodeAffinity.required", Required),
    ("nodeAffinity.required", Follows(scheduling::NODE_SELECTOR)),
    ("", Unless(|at, _| at.needs("csi", at.has("volumeAttributesClassName")))),
    ("volumeAttributesClassName", Is(Form::Any)),
    ("csi.controllerExpandSecretRef csi.controllerPublishSecretRef", Follows(SECRET)),
    ("csi.nodeExpandSecretRef csi.nodePublishSecretRef", Follows(SECRET)),
];

const SECRET: &[Rule] = &[("name namespace", Required), ("name", Is(Form::Subdomain)), ("namespace", Is(Form::Label))];

pub const CLASS: &[Rule] = &[
    ("provisioner", Is(Form::Provisioner)),
    ("reclaimPolicy", OneOf(&["", "Delete", "Retain"])),
    ("allowedTopologies", Unique("")),
    ("allowedTopologies.matchLabelExpressions", Required),
    ("allowedTopologies.matchLabelExpressions", Unique("key")),
    ("allowedTopologies.matchLabelExpressions.key", Is(Form::QualifiedName)),
    ("allowedTopologies.matchLabelExpressions.values", Unique("")),
];

pub const ATTRIBUTES_CLASS: &[Rule] = &[("driverName", Is(Form::Provisioner)), ("parameters", Required)];

pub const DRIVER: &[Rule] = &[
    ("spec.fsGroupPolicy", OneOf(&["File", "None", "ReadWriteOnceWithFSType"])),
    ("spec.volumeLifecycleModes", OneOf(&["Ephemeral", "Persistent"])),
    ("spec.tokenRequests", Unique("audience")),
    ("spec.tokenRequests.expirationSeconds", Unless(volumes::token_life)),
];
