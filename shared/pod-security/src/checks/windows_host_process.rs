//! Windows containers may not run as processes of the host.

use super::Check;
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "windowsHostProcess",
    control: "HostProcess",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove securityContext.windowsOptions.hostProcess.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let offences =
        pod.parts().filter_map(|part| part.forbid(&["windowsOptions", "hostProcess"], |value| *value == true));
    Violation::of(offences.collect(), "hostProcess", |found| {
        format!("{} must not set securityContext.windowsOptions.hostProcess=true", setters(found))
    })
}
