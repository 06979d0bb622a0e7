//! Containers must drop every capability, and may add back only NET_BIND_SERVICE.

use gatehouse_model::Json;

use super::Check;
use super::capabilities_baseline::{added_beyond, detail};
use crate::pod::Pod;
use crate::violation::setters;
use crate::{Level, Violation};

pub const CHECK: Check = Check {
    id: "capabilities_restricted",
    control: "Capabilities",
    level: Level::Restricted,
    since: 22,
    replaces: Some("capabilities_baseline"),
    fix: "Set securityContext.capabilities.drop: [ALL] on each container, and add nothing but NET_BIND_SERVICE.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    if pod.is_excused_as_windows() {
        return None;
    }
    let keeps_some = |dropped: &serde_json::Value| dropped.texts().all(|name| name != "ALL");
    let kept: Vec<_> = pod.containers().filter_map(|it| it.forbid(&["capabilities", "drop"], keeps_some)).collect();
    let added = added_beyond(pod, &["NET_BIND_SERVICE"]);
    let details = [
        (!kept.is_empty()).then(|| format!(r#"{} must set securityContext.capabilities.drop=["ALL"]"#, setters(&kept))),
        (!added.is_empty()).then(|| detail(&added)),
    ];
    Violation::of([kept, added].concat(), "unrestricted capabilities", |_| {
        details.into_iter().flatten().collect::<Vec<_>>().join("; ")
    })
}
