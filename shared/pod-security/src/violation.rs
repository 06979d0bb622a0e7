//! What a check found, and the phrases that the server builds its messages from.

use std::collections::BTreeSet;
use std::fmt;

use gatehouse_model::Json;
use serde_json::Value;

/// One failed check. It prints as the server does: `reason (detail)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Violation {
    /// The check's id, such as `capabilities_restricted`.
    pub id: &'static str,
    /// The control's name in the Pod Security Standards, such as `Capabilities`.
    pub control: &'static str,
    /// Short, and free of names, so that Pods can be grouped by it.
    pub reason: &'static str,
    pub detail: String,
    pub fix: &'static str,
    /// Where to make the fix, from the Pod's root.
    pub field: String,
    /// Never empty.
    pub offences: Vec<Offence>,
}

/// One field at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offence {
    /// From the Pod's root: `spec.containers[0].securityContext.privileged`, `metadata.annotations[KEY]`.
    pub field: String,
    /// What is forbidden there: a string, boolean, number or list of strings. Null where the field must be set and is
    /// not, or is forbidden whatever it holds.
    pub value: Value,
    /// None for a field of the Pod itself.
    pub container: Option<Container>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub name: String,
    pub image: String,
}

impl Violation {
    /// None when nothing offends. The table of checks fills in the rest.
    pub(crate) fn of(
        offences: Vec<Offence>,
        reason: &'static str,
        detail: impl FnOnce(&[Offence]) -> String,
    ) -> Option<Self> {
        let field = offences.first()?.field.clone();
        Some(Self { reason, detail: detail(&offences), field, offences, ..Self::default() })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

impl Offence {
    pub(crate) fn in_pod(field: String, value: Value) -> Self {
        Self { field, value, container: None }
    }

    pub(crate) fn in_annotation(key: &str, value: &Value) -> Self {
        Self::in_pod(format!("metadata.annotations[{key}]"), value.text().into())
    }

    /// The forbidden values as text.
    pub fn values(&self) -> Vec<String> {
        match &self.value {
            Value::Null => Vec::new(),
            Value::String(text) => vec![text.clone()],
            list @ Value::Array(_) => list.texts().map(Into::into).collect(),
            other => vec![other.to_string()],
        }
    }

    /// `KEY="value"`, if the field is an annotation.
    pub(crate) fn annotation(&self) -> Option<String> {
        let key = self.field.strip_prefix("metadata.annotations[")?.strip_suffix(']')?;
        Some(format!("{key}={}", self.value))
    }
}

pub(crate) fn values<'a>(offences: impl IntoIterator<Item = &'a Offence>) -> BTreeSet<String> {
    offences.into_iter().flat_map(Offence::values).collect()
}

pub(crate) fn container_names(offences: &[Offence]) -> Vec<&str> {
    let mut names: Vec<_> = offences.iter().filter_map(|it| Some(it.container.as_ref()?.name.as_str())).collect();
    names.dedup();
    names
}

/// `"a", "b"`.
pub(crate) fn quoted(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| format!("\"{}\"", item.as_ref())).collect::<Vec<_>>().join(", ")
}

pub(crate) fn plural(noun: &str, count: usize) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}

/// `volume "a"` or `volumes "a", "b"`.
pub(crate) fn named(noun: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("{} {}", plural(noun, items.len()), quoted(items))
}

/// `volume "a" uses` or `volumes "a", "b" use`.
pub(crate) fn users(noun: &str, names: &[&str]) -> String {
    format!("{} {}", named(noun, names), if names.len() == 1 { "uses" } else { "use" })
}

/// `pod`, `containers "a", "b"`, or both.
pub(crate) fn setters(offences: &[Offence]) -> String {
    let pod = offences.iter().any(|it| it.container.is_none()).then(|| "pod".to_owned());
    let names = container_names(offences);
    let containers = (!names.is_empty()).then(|| named("container", names));
    pod.into_iter().chain(containers).collect::<Vec<_>>().join(" and ")
}
