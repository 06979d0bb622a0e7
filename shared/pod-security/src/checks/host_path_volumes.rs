//! Pods may not mount the host's files.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::named;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "hostPathVolumes",
    control: "HostPath Volumes",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Replace the hostPath volume with an emptyDir or a PersistentVolumeClaim.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let volumes = || pod.spec["volumes"].items().iter().enumerate().filter(|(_, volume)| !volume["hostPath"].is_null());
    let offences = volumes().map(|(index, volume)| {
        pod.itself().offence(&format!("volumes[{index}].hostPath"), volume["hostPath"]["path"].clone())
    });
    Violation::of(offences.collect(), "hostPath volumes", |_| {
        named("volume", volumes().map(|(_, volume)| volume["name"].text()))
    })
}
