//! A claim that names no StorageClass gets the default one.

use gatehouse_model::{Json, Request, Source, kinds};

use super::{Checked, Plugin, Report, creates, default_class};

const MARKS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("DefaultStorageClass"),
    handles: |request| creates(request, &kinds::PERSISTENT_VOLUME_CLAIM),
    mutate: Some(mutate),
    validate: None,
};

/// The class that a claim names, by the old annotation or the field.
pub fn class_of(claim: &serde_json::Value) -> Option<&str> {
    let annotated = claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"].as_str();
    annotated.or(claim["spec"]["storageClassName"].as_str())
}

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    if class_of(&request.object).is_none()
        && let Some(name) = default_class(report.state, &kinds::STORAGE_CLASS, &MARKS)?
    {
        *request.object.at_mut(&["spec", "storageClassName"]) = name.into();
        report.changed(format!("gave the claim the default StorageClass {name}"));
    }
    Ok(())
}
