//! A Pod or template as the checks walk it.

use gatehouse_model::{Json, workload};
use serde_json::Value;

use crate::violation::setters;
use crate::{Container, Offence, Version, Violation};

pub(crate) struct Pod<'a> {
    pub annotations: &'a Value,
    pub spec: &'a Value,
    pub version: Version,
}

/// The Pod's spec or one container: something with a `securityContext`.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub value: &'a Value,
    /// A container's list and index.
    place: Option<(&'static str, usize)>,
}

impl<'a> Pod<'a> {
    pub fn new(pod: &'a Value, version: Version) -> Self {
        Self { annotations: &pod["metadata"]["annotations"], spec: &pod["spec"], version }
    }

    pub fn itself(&self) -> Part<'a> {
        Part { value: self.spec, place: None }
    }

    pub fn containers(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        workload::containers(self.spec).map(|(list, index, value)| Part { value, place: Some((list, index)) })
    }

    /// The Pod, then its containers.
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        std::iter::once(self.itself()).chain(self.containers())
    }

    /// A violation if containers leave a setting to a Pod that does not have it either. `wanted` words its value.
    pub fn require(&self, path: &[&str], reason: &'static str, wanted: &str) -> Option<Violation> {
        let lacks = |part: &Part<'_>| part.setting(&path[..1]).is_null();
        let containers = self.containers().filter(|container| lacks(&self.itself()) && lacks(container));
        let offences = containers.map(|container| container.setting_offence(path, Value::Null)).collect();
        let setting = || format!("securityContext.{}", path.join("."));
        let found =
            Violation::of(offences, reason, |it| format!("pod or {} must set {}{wanted}", setters(it), setting()))?;
        // On the Pod it also covers containers that a webhook adds.
        Some(Violation { field: format!("spec.{}", setting()), ..found })
    }

    /// Linux-only settings are not asked of Windows Pods.
    pub fn is_excused_as_windows(&self) -> bool {
        self.version.since(25) && self.spec["os"]["name"] == "windows"
    }

    /// Root in a user namespace is not root on the host.
    pub fn is_excused_by_user_namespace(&self) -> bool {
        self.version.since(35) && self.spec["hostUsers"] == false
    }
}

impl<'a> Part<'a> {
    pub fn offence(&self, field: &str, value: Value) -> Offence {
        let Some((list, index)) = self.place else { return Offence::in_pod(format!("spec.{field}"), value) };
        let container = Container { name: self.value["name"].text().into(), image: self.value["image"].text().into() };
        Offence { field: format!("spec.{list}[{index}].{field}"), value, container: Some(container) }
    }

    /// A value under `securityContext`.
    pub fn setting(&self, path: &[&str]) -> &'a Value {
        self.value["securityContext"].at(path)
    }

    pub fn setting_offence(&self, path: &[&str], value: Value) -> Offence {
        self.offence(&format!("securityContext.{}", path.join(".")), value)
    }

    /// An offence if the value under `securityContext` is forbidden.
    pub fn forbid(&self, path: &[&str], forbidden: impl FnOnce(&Value) -> bool) -> Option<Offence> {
        let value = self.setting(path);
        forbidden(value).then(|| self.setting_offence(path, value.clone()))
    }

    /// An offence if a seccomp or AppArmor profile is set and confines nothing.
    pub fn unconfined(&self, profile: &str) -> Option<Offence> {
        let kind = self.setting(&[profile, "type"]).text();
        let forbidden = !self.setting(&[profile]).is_null() && !matches!(kind, "RuntimeDefault" | "Localhost");
        forbidden.then(|| self.setting_offence(&[profile, "type"], kind.into()))
    }
}
