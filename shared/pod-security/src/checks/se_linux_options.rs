//! SELinux types are limited to those for containers, and users and roles may not be chosen.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{named, setters, values};
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "seLinuxOptions",
    control: "SELinux",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove user and role from securityContext.seLinuxOptions, and leave type unset or container_t.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let allowed = |option: &str, value: &str| match (option, value) {
        (_, "") | ("type", "container_t" | "container_init_t" | "container_kvm_t") => true,
        ("type", "container_engine_t") => pod.version.since(31),
        _ => false,
    };
    let offences = pod.parts().flat_map(|part| {
        ["type", "user", "role"]
            .map(|option| part.forbid(&["seLinuxOptions", option], |it| !allowed(option, it.text())))
    });
    Violation::of(offences.flatten().collect(), "seLinuxOptions", |found| {
        let of = |option: &'static str| found.iter().filter(move |offence| offence.field.ends_with(option));
        let types = of("type").next().map(|_| named("type", values(of("type"))));
        let others = ["user", "role"].map(|option| of(option).next().map(|_| format!("{option} may not be set")));
        let faults: Vec<_> = types.into_iter().chain(others.into_iter().flatten()).collect();
        format!("{} set forbidden securityContext.seLinuxOptions: {}", setters(found), faults.join("; "))
    })
}
