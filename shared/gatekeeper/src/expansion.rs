//! ExpansionTemplates, which make Gatekeeper judge a workload by the objects that it will create.

use gatehouse_model::{Action, GroupKind, InputError, Json, Object};
use serde_json::{Value, json};

use crate::matching::ApplyTo;
use crate::review::{Provenance, Review};
use crate::{field, status};

pub const EXPANSION_TEMPLATE: GroupKind = GroupKind::known("expansion.gatekeeper.sh", "ExpansionTemplate");

pub struct Expansion {
    pub object: Object,
    pub apply_to: Vec<ApplyTo>,
    /// Takes the place of each constraint's own.
    pub action: Option<Action>,
    pub generates: GroupKind,
    api_version: String,
    source: String,
}

/// An object that another implies.
pub struct Implied<'a> {
    pub by: &'a Expansion,
    pub object: Value,
}

impl Expansion {
    pub fn compile(object: &Object) -> Result<Self, InputError> {
        let spec = &object.json()["spec"];
        for required in ["applyTo", "generatedGVK", "templateSource"] {
            if spec[required].is_null() {
                return Err(object.error(Some("spec"), format!("must have the field {required}")));
            }
        }
        let (group, version) = (spec["generatedGVK"]["group"].text(), spec["generatedGVK"]["version"].text());
        Ok(Self {
            object: object.clone(),
            apply_to: field(object, &["spec", "applyTo"])?,
            action: status::action(spec["enforcementAction"].text()),
            generates: GroupKind::new(group, spec["generatedGVK"]["kind"].text()),
            api_version: if group.is_empty() { version.into() } else { format!("{group}/{version}") },
            source: spec["templateSource"].text().into(),
        })
    }

    fn expand(&self, parent: &Value, namespace: &str) -> Option<Value> {
        let mut object = parent.at(&self.source.split('.').collect::<Vec<_>>()).clone();
        if !object.is_object() || !self.apply_to.iter().any(|types| types.covers(parent)) {
            return None;
        }
        let name = parent["metadata"]["name"].text();
        object["apiVersion"] = self.api_version.as_str().into();
        object["kind"] = self.generates.kind.as_ref().into();
        *object.at_mut(&["metadata", "name"]) = format!("{name}-{}", self.generates.kind).to_lowercase().into();
        if !namespace.is_empty() {
            object["metadata"]["namespace"] = namespace.into();
        }
        let owner = json!({"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": name, "uid": ""});
        object.at_mut(&["metadata", "ownerReferences"]).push(owner);
        Some(object)
    }
}

/// What the reviewed object implies, and what those imply in turn. Each is a part of the last, so this ends.
pub fn expand<'a>(expansions: &'a [Expansion], review: &Review<'_>) -> Vec<Implied<'a>> {
    /// Templates that overlap could multiply their results at each level.
    const MOST: usize = 1000;
    let children = |parent: &Value| {
        Vec::from_iter(
            expansions.iter().filter_map(|by| Some(Implied { by, object: by.expand(parent, review.namespace())? })),
        )
    };
    let (mut implied, mut next) = (children(review.subject()), 0);
    while let Some(parent) = implied.get(next).filter(|_| next < MOST) {
        implied.extend(children(&parent.object));
        next += 1;
    }
    implied
}

impl Implied<'_> {
    pub fn review<'a>(&'a self, parent: &Review<'a>) -> Review<'a> {
        let mut review = Review::of_object(&self.object, parent.state);
        review.request["operation"] = parent.request["operation"].clone();
        review.provenance = Provenance::Generated;
        review
    }

    pub fn label(&self, message: &str) -> String {
        format!("[Implied by {}] {message}", self.by.object.name())
    }
}
