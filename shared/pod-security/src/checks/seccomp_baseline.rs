//! Seccomp may not be turned off. Before 1.19 it was set by annotation.

use std::collections::BTreeSet;

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{plural, quoted, setters, values};
use crate::{Level, Offence, Violation};

pub const CHECK: Check = Check {
    id: "seccompProfile_baseline",
    control: "Seccomp",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove the seccomp profile, or use RuntimeDefault or Localhost.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.version.since(19) { unconfined(pod) } else { unconfined_by_annotation(pod) }
}

pub fn unconfined(pod: &Pod<'_>) -> Option<Violation> {
    Violation::of(
        pod.parts().filter_map(|part| part.unconfined("seccompProfile")).collect(),
        "seccompProfile",
        |found| {
            format!("{} must not set securityContext.seccompProfile.type to {}", setters(found), quoted(values(found)))
        },
    )
}

fn unconfined_by_annotation(pod: &Pod<'_>) -> Option<Violation> {
    let of_containers = pod
        .containers()
        .map(|it| format!("container.seccomp.security.alpha.kubernetes.io/{}", it.value["name"].text()));
    let keys = std::iter::once("seccomp.security.alpha.kubernetes.io/pod".to_owned()).chain(of_containers);
    let confined =
        |profile: &str| matches!(profile, "runtime/default" | "docker/default") || profile.starts_with("localhost/");
    let offences = keys.filter_map(|key| {
        let profile = pod.annotations.get(&key).filter(|profile| !confined(profile.text()))?;
        Some(Offence::in_annotation(&key, profile))
    });
    Violation::of(offences.collect(), "seccompProfile", |found| {
        let annotations = Vec::from_iter(found.iter().filter_map(Offence::annotation).collect::<BTreeSet<_>>());
        format!("forbidden {} {}", plural("annotation", annotations.len()), annotations.join(", "))
    })
}
