//! AppArmor may not be turned off, by field or by the older annotation.

use gatehouse_model::Json;

use super::Check;
use crate::pod::Pod;
use crate::violation::{plural, quoted, setters, values};
use crate::{Level, Offence, Violation};

pub const CHECK: Check = Check {
    id: "appArmorProfile",
    control: "AppArmor",
    level: Level::Baseline,
    since: 0,
    replaces: None,
    fix: "Remove the AppArmor profile, or use RuntimeDefault or Localhost.",
    find,
};

fn find(pod: &Pod<'_>) -> Option<Violation> {
    let mut offences: Vec<_> = pod.parts().filter_map(|part| part.unconfined("appArmorProfile")).collect();
    let mut who: Vec<_> = (!offences.is_empty()).then(|| setters(&offences)).into_iter().collect();
    let mut profiles = Vec::from_iter(values(&offences));

    let confined = |profile: &str| matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/");
    let annotations: Vec<_> = (pod.annotations.entries())
        .filter(|(key, value)| {
            key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !confined(value.text())
        })
        .map(|(key, value)| Offence::in_annotation(key, value))
        .collect();
    if !annotations.is_empty() {
        who.push(plural("annotation", annotations.len()));
        let first = profiles.len();
        profiles.extend(annotations.iter().filter_map(Offence::annotation));
        profiles[first..].sort();
        offences.extend(annotations);
    }

    let reason = if profiles.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    Violation::of(offences, reason, |_| {
        format!("{} must not set AppArmor profile type to {}", who.join(" and "), quoted(profiles))
    })
}
