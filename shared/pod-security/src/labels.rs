//! What a Namespace's labels ask for.

use std::str::FromStr;

use gatehouse_model::Action;

use crate::{Level, Standard, Version};

pub const LABEL_PREFIX: &str = "pod-security.kubernetes.io/";
pub(crate) const LABEL_NAMES: [&str; 6] =
    ["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamespacePolicy {
    pub enforce: Standard,
    pub warn: Standard,
    pub audit: Standard,
    pub(crate) bad_labels: Vec<BadLabel>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BadLabel {
    pub name: &'static str,
    pub value: String,
    pub problem: &'static str,
}

impl NamespacePolicy {
    /// A level that cannot be read is `restricted` for enforce, and `privileged` for the others.
    pub fn from_labels<'a>(labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let ours = labels.into_iter().filter_map(|(key, value)| Some((key.strip_prefix(LABEL_PREFIX)?, value)));
        let mut reader = Reader { labels: ours.collect(), bad: Vec::new() };
        let enforce_level = reader.read("enforce");
        let enforce_version = reader.read("enforce-version").flatten().unwrap_or_default();
        let enforce = Standard {
            level: enforce_level.map_or(Level::Privileged, |level| level.unwrap_or(Level::Restricted)),
            version: enforce_version,
        };
        let audit = Standard {
            level: reader.read("audit").flatten().unwrap_or_default(),
            version: reader.read("audit-version").flatten().unwrap_or_default(),
        };
        let (warn_level, warn_version) = (reader.read::<Level>("warn"), reader.read::<Version>("warn-version"));
        // With no level of its own, warn follows enforce, so that workloads hear of it.
        let follows = warn_level.is_none() && enforce_level.flatten() > Some(Level::Privileged);
        let base = if follows { enforce } else { Standard::from(warn_level.flatten().unwrap_or_default()) };
        let warn = Standard { version: warn_version.map_or(base.version, Option::unwrap_or_default), ..base };
        Self { enforce, warn, audit, bad_labels: reader.bad }
    }

    pub fn of(namespace: &gatehouse_model::Object) -> Self {
        Self::from_labels(namespace.labels().iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }

    /// The modes that check anything, strongest first.
    pub fn modes(&self) -> impl Iterator<Item = (Action, Standard)> + use<> {
        let modes = [(Action::Deny, self.enforce), (Action::Warn, self.warn), (Action::Audit, self.audit)];
        modes.into_iter().filter(|(_, standard)| standard.level != Level::Privileged)
    }
}

struct Reader<'a> {
    labels: Vec<(&'a str, &'a str)>,
    bad: Vec<BadLabel>,
}

impl Reader<'_> {
    /// None when the label is absent, and `Some(None)` when it cannot be read.
    fn read<T: FromStr<Err = &'static str>>(&mut self, name: &'static str) -> Option<Option<T>> {
        let (_, value) = self.labels.iter().find(|(key, _)| *key == name)?;
        Some(value.parse().map_err(|problem| self.bad.push(BadLabel { name, value: (*value).into(), problem })).ok())
    }
}
