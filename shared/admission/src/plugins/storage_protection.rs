//! Volumes and claims get a finalizer that keeps them while they are in use.

use gatehouse_model::{Json, Operation, Request, Source};

use super::{Checked, Plugin, Report, add_once};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("StorageObjectInUseProtection"),
    handles: |request| request.operation == Operation::Create && finalizer(request).is_some(),
    mutate: Some(mutate),
    validate: None,
};

fn finalizer(request: &Request) -> Option<&'static str> {
    match (request.resource.group.as_str(), request.resource.kind.as_str()) {
        ("", "PersistentVolume") => Some("kubernetes.io/pv-protection"),
        ("", "PersistentVolumeClaim") => Some("kubernetes.io/pvc-protection"),
        ("storage.k8s.io", "VolumeAttributesClass") => Some("kubernetes.io/vac-protection"),
        _ => None,
    }
}

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    if let Some(name) = finalizer(request)
        && add_once(request.object.at_mut(&["metadata", "finalizers"]), name.into())
    {
        report.changed(format!("added the finalizer {name}"));
    }
    Ok(())
}
