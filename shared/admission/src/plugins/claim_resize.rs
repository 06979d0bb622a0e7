//! A claim grows only if its StorageClass allows it.

use gatehouse_model::{Operation, Quantity, Request, Source, kinds};
use serde_json::Value;

use super::default_storage_class::class_of;
use super::{Checked, Plugin, Report, writes};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("PersistentVolumeClaimResize"),
    handles: |request| request.operation == Operation::Update && writes(request, &kinds::PERSISTENT_VOLUME_CLAIM),
    mutate: None,
    validate: Some(validate),
};

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let size = |claim: &Value| Quantity::from_json(&claim["spec"]["resources"]["requests"]["storage"]);
    if size(&request.object) <= size(&request.old_object) {
        return Ok(());
    }
    let class = match class_of(&request.old_object).filter(|name| !name.is_empty()) {
        Some(name) => report.state.get(&kinds::STORAGE_CLASS, "", name).known()?,
        None => None,
    };
    if class.is_none_or(|class| class.json()["allowVolumeExpansion"] != true) {
        report.deny(
            "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
            "spec.resources.requests.storage",
            "set allowVolumeExpansion on the claim's StorageClass, or keep the size",
        );
    }
    Ok(())
}
