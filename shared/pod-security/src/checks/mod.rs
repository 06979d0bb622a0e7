//! The table of checks. Each has a file of its own.

mod allow_privilege_escalation;
mod app_armor_profile;
mod capabilities_baseline;
mod capabilities_restricted;
mod host_namespaces;
mod host_path_volumes;
mod host_ports;
mod host_probes;
mod privileged;
mod proc_mount_baseline;
mod proc_mount_restricted;
mod restricted_volumes;
mod run_as_non_root;
mod run_as_user;
mod se_linux_options;
mod seccomp_baseline;
mod seccomp_restricted;
mod sysctls;
#[cfg(test)]
mod tests;
mod windows_host_process;

use serde_json::Value;

use crate::pod::Pod;
use crate::{Level, Version, Violation};

/// In the order of the server's messages: baseline first, then by id.
pub static CHECKS: &[Check] = &[
    app_armor_profile::CHECK,
    capabilities_baseline::CHECK,
    host_namespaces::CHECK,
    host_path_volumes::CHECK,
    host_ports::CHECK,
    host_probes::CHECK,
    privileged::CHECK,
    proc_mount_baseline::CHECK,
    se_linux_options::CHECK,
    seccomp_baseline::CHECK,
    sysctls::CHECK,
    windows_host_process::CHECK,
    allow_privilege_escalation::CHECK,
    capabilities_restricted::CHECK,
    proc_mount_restricted::CHECK,
    restricted_volumes::CHECK,
    run_as_non_root::CHECK,
    run_as_user::CHECK,
    seccomp_restricted::CHECK,
];

#[derive(Debug)]
pub struct Check {
    pub id: &'static str,
    /// The control's name in the Pod Security Standards.
    pub control: &'static str,
    pub level: Level,
    /// The first minor version that has it.
    pub since: u32,
    /// The baseline check that this one takes the place of.
    replaces: Option<&'static str>,
    fix: &'static str,
    find: fn(&Pod<'_>) -> Option<Violation>,
}

impl Check {
    /// Runs this check alone, as it stands at `version`. Before [`Check::since`] it has its first form.
    pub fn run(&self, version: Version, pod: &Value) -> Option<Violation> {
        let found = (self.find)(&Pod::new(pod, version))?;
        Some(Violation { id: self.id, control: self.control, fix: self.fix, ..found })
    }
}

/// The checks that the server runs for a level at a version.
pub fn checks(level: Level, version: Version) -> impl Iterator<Item = &'static Check> {
    let current = move || CHECKS.iter().filter(move |check| check.level <= level && version.since(check.since));
    current().filter(move |check| current().all(|other| other.replaces != Some(check.id)))
}

/// Every violation of a Pod or a template (anything with a Pod's `metadata` and `spec`), in the server's order.
pub fn check(level: Level, version: Version, pod: &Value) -> Vec<Violation> {
    checks(level, version).filter_map(|check| check.run(version, pod)).collect()
}
