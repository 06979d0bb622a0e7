//! Pods may use only the volume types that reach no storage directly.

use std::collections::BTreeSet;

use gatehouse_model::Json;
use serde_json::Value;

use super::Check;
use crate::pod::Pod;
use crate::violation::{named, users};
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "restrictedVolumes",
    control: "Volume Types",
    level: Level::Restricted,
    since: 0,
    replaces: Some("hostPathVolumes"),
    fix: "Use a configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected or secret volume.",
    find,
};

const ALLOWED: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// A volume with no source is an `emptyDir` once it is defaulted.
fn restricted_type(volume: &Value) -> Option<&str> {
    let sources =
        || volume.entries().filter(|(key, source)| *key != "name" && !source.is_null()).map(|(key, _)| key.as_str());
    sources().next().filter(|_| sources().all(|source| !ALLOWED.contains(&source)))
}

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let (mut offences, mut names, mut types) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (index, volume) in pod.spec["volumes"].items().iter().enumerate() {
        if let Some(source) = restricted_type(volume) {
            offences.push(pod.itself().offence(&format!("volumes[{index}].{source}"), Value::Null));
            names.push(volume["name"].text());
            types.insert(source);
        }
    }
    Violation::of(offences, "restricted volume types", |_| {
        format!("{} {}", users("volume", &names), named("restricted volume type", types))
    })
}
