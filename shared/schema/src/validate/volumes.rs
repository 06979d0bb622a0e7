//! A Pod's volumes, and where its containers mount them.

use std::collections::{HashMap, HashSet};

use gatehouse_model::Json;
use serde_json::Value;

use super::names::Form;
use super::table::Check::*;
use super::table::{self, Rule};
use super::{container, meta, storage};
use crate::field::{At, Errors, FieldError};

pub const VOLUME: &[Rule] = &[
    ("name", Is(Form::Label)),
    ("", Meets(one_source)),
    ("secret.secretName configMap.name ephemeral.volumeClaimTemplate", Required),
    ("secret configMap downwardAPI projected", Follows(FILES)),
    ("downwardAPI.items", Follows(DOWNWARD_FILE)),
    ("projected", Follows(PROJECTED)),
    ("emptyDir.sizeLimit", Unless(|at, _| at.text().starts_with('-').then(|| at.forbidden("must not be negative")))),
    ("ephemeral.volumeClaimTemplate", Follows(storage::CLAIM)),
    ("ephemeral.volumeClaimTemplate.metadata", Meets(meta::labels_and_annotations)),
    ("csi.nodePublishSecretRef", Follows(container::REFERENCE)),
    ("gitRepo.directory", Is(Form::RelativePath)),
    ("", Follows(SOURCES)),
];

/// What holds for a source in a Pod and in a PersistentVolume alike.
pub const SOURCES: &[Rule] = &[
    ("hostPath.path local.path", Is(Form::Path)),
    ("nfs.path", Is(Form::AbsolutePath)),
    ("csi.driver", Is(Form::Driver)),
    ("awsElasticBlockStore.partition gcePersistentDisk.partition iscsi.lun fc.lun", Between(0, 255)),
    ("cinder.secretRef.name", Required),
    ("fc", Either(&["targetWWNs", "wwids"])),
    ("fc", Unless(|at, _| at.needs("lun", at.has("targetWWNs")))),
    ("iscsi", Unless(|at, _| at.needs("secretRef", at.has("chapAuthDiscovery") || at.has("chapAuthSession")))),
    ("iscsi.iqn", Unless(|at, _| at.starts_with(&["iqn", "eui", "naa"]))),
    (
        "azureDisk",
        Unless(|at, _| {
            let start = if at.value["kind"] == "Managed" { "/subscriptions/" } else { "https://" };
            at.get("diskURI").starts_with(&[start])
        }),
    ),
];

const FILES: &[Rule] = &[("defaultMode items.mode", Unless(file_mode)), ("items.path", Is(Form::FilePath))];

const DOWNWARD_FILE: &[Rule] = &[
    ("", Either(&["fieldRef", "resourceFieldRef"])),
    (
        "fieldRef",
        Unless(|at, _| {
            let offered =
                ["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
            container::pod_field(at, &offered)
        }),
    ),
    ("resourceFieldRef.containerName", Required),
    ("resourceFieldRef", Unless(container::resource_field)),
];

const PROJECTED: &[Rule] = &[
    ("sources", Meets(one_source)),
    ("sources.secret.name sources.configMap.name", Required),
    ("sources.secret sources.configMap sources.downwardAPI", Follows(FILES)),
    ("sources.downwardAPI.items", Follows(DOWNWARD_FILE)),
    ("sources.serviceAccountToken.path", Is(Form::FilePath)),
    ("sources.serviceAccountToken.expirationSeconds", Unless(token_life)),
    (
        "",
        Meets(|at, errors| {
            let mut seen = HashSet::new();
            for source in ["secret", "configMap", "downwardAPI"] {
                at.each(&format!("sources.{source}.items.path"), &mut |path| {
                    errors.extend((!seen.insert(path.text())).then(|| path.invalid("conflicting duplicate paths")));
                });
            }
        }),
    ),
];

pub fn token_life(seconds: &At<'_>, _: &Value) -> Option<FieldError> {
    let short = seconds.at_least(600).map(|_| seconds.invalid("may not specify a duration less than 10 minutes"));
    short.or_else(|| seconds.between(600, 1 << 32))
}

fn file_mode(mode: &At<'_>, _: &Value) -> Option<FieldError> {
    let error =
        mode.between(0, 0o777).map(|_| mode.invalid("must be a number between 0 and 0777 (octal), both inclusive"));
    error.map(|error| error.fix("write the mode with a leading zero, as in 0644"))
}

fn one_source(volume: &At<'_>, errors: &mut Errors) {
    for (source, _) in volume.value.entries().filter(|(_, value)| value.is_object()).skip(1) {
        errors.push(volume.get(source).forbidden("may not specify more than 1 volume type"));
    }
}

const MOUNTS: &[Rule] = &[
    ("volumeMounts", Follows(MOUNT)),
    (
        "volumeMounts.mountPropagation",
        Unless(|at, container| {
            (at.value == "Bidirectional" && container["securityContext"]["privileged"] != true)
                .then(|| at.forbidden("Bidirectional mount propagation is available only to privileged containers"))
        }),
    ),
    ("volumeDevices", Unique("name")),
    ("volumeDevices.devicePath", Is(Form::Path)),
];

const MOUNT: &[Rule] = &[
    ("subPath subPathExpr", Is(Form::RelativePath)),
    (
        "subPathExpr",
        Unless(|at, mount| mount.get("subPath").map(|_| at.invalid("subPathExpr and subPath are mutually exclusive"))),
    ),
    ("recursiveReadOnly", OneOf(&["Disabled", "Enabled", "IfPossible"])),
    (
        "recursiveReadOnly",
        Unless(|at, mount| {
            let fits = mount["readOnly"] == true && matches!(mount["mountPropagation"].as_str(), None | Some("None"));
            (at.value != "Disabled" && !fits)
                .then(|| at.forbidden("may only be specified when readOnly is true and mountPropagation is None"))
        }),
    ),
];

/// `volumes` says of each name whether it is a claim's.
pub fn mounts(container: &At<'_>, volumes: &HashMap<&str, bool>, errors: &mut Errors) {
    let mut paths = HashSet::new();
    for (list, field) in [("volumeMounts", "mountPath"), ("volumeDevices", "devicePath")] {
        container.each(list, &mut |mount| {
            let (name, path) = (mount.get("name"), mount.get(field));
            match volumes.get(name.text()) {
                None if !name.text().is_empty() => {
                    errors.push(name.says("Not found", name.value).fix(format!("add a volume named {}", name.value)));
                }
                Some(false) if list == "volumeDevices" => {
                    errors.push(name.invalid(
                        "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
                    ))
                }
                _ => {}
            }
            if !path.text().is_empty() && !paths.insert(path.text()) {
                errors.push(path.invalid("must be unique"));
            }
        });
    }
    table::check(MOUNTS, container, errors);
}
