//! API types: strict validation, defaulting, merge keys and CRD schemas.

mod builtin;
mod constraints;
mod decode;
mod defaults;
mod field;
mod formats;
mod merge;
mod node;
mod normalise;
mod prepare;
pub mod resources;
mod rules;
mod validate;

use std::sync::Arc;

use gatehouse_model::{ApiResource, Json, Lookup, Object, Snapshot, kinds};
use serde_json::Value;

use crate::field::At;
pub use crate::field::{Fault, FieldError};
use crate::node::Node;
pub use crate::prepare::{PLACEHOLDER_UID, TEMPLATE_GENERATION, generate_name};

/// What of the server's validation is left out, for output that rests on the simulation.
pub const NOT_SIMULATED: &str =
    "Fields are checked by the rules of Kubernetes 1.34. The types and cost of CEL rules are not.";

/// The type of one version of one kind.
#[derive(Clone, Debug)]
pub struct Schema {
    root: Root,
    /// A custom resource's `status` is written through its subresource alone.
    status_apart: bool,
}

#[derive(Clone, Debug)]
enum Root {
    BuiltIn(&'static Node),
    Custom(Arc<Node>),
    /// Only `metadata` is known.
    Untyped,
}

impl Schema {
    /// A built-in kind's type, or the one that its CRD in `state` gives. Any other kind is untyped.
    pub fn of(state: &Snapshot, resource: &ApiResource) -> Self {
        let custom = || Self::definition(state, resource).found().map(|crd| Self::custom(crd, &resource.version));
        Self::built_in(resource).or_else(custom).unwrap_or_else(Self::untyped)
    }

    pub fn built_in(resource: &ApiResource) -> Option<Self> {
        let node = builtin::find(&format!("{}/{}", resource.api_version(), resource.kind))?;
        Some(Self { root: Root::BuiltIn(builtin::node(node)), status_apart: false })
    }

    /// The CustomResourceDefinition of a kind that is not built in.
    pub fn definition<'a>(state: &'a Snapshot, resource: &ApiResource) -> Lookup<&'a Object> {
        state.get(&kinds::CRD, "", &resource.qualified())
    }

    pub fn custom(crd: &Object, version: &str) -> Self {
        let versions = crd.json()["spec"]["versions"].items();
        match versions.iter().find(|served| served["name"] == version) {
            Some(served) if served["schema"]["openAPIV3Schema"].is_object() => Self {
                root: Root::Custom(Arc::new(Node::resource(&served["schema"]["openAPIV3Schema"]))),
                status_apart: served["subresources"]["status"].is_object(),
            },
            _ => Self::untyped(),
        }
    }

    pub fn untyped() -> Self {
        Self { root: Root::Untyped, status_apart: false }
    }

    /// Whether a server such as `v1.35.2` may know built-in fields and values that this table lacks.
    pub fn is_older_than(&self, server_version: &str) -> bool {
        let minor = |version: &str| version.split(['.', '+', '-']).nth(1)?.parse::<u32>().ok();
        matches!(self.root, Root::BuiltIn(_)) && minor(server_version) > minor(builtin::version())
    }

    /// Whether the rules that the server has in code for this built-in kind are simulated, besides its type.
    pub fn has_rules(kind: &str) -> bool {
        validate::rules_of(kind).is_some()
    }

    fn node(&self) -> &Node {
        match &self.root {
            Root::BuiltIn(node) => node,
            Root::Custom(node) => node,
            Root::Untyped => Node::untyped(),
        }
    }

    /// What kubectl's strict validation refuses: unknown fields, and values that do not decode.
    pub fn decode(&self, object: &Value) -> Vec<FieldError> {
        decode::check(self.node(), object)
    }

    /// Gives an object the form in which admission sees it: normalised and defaulted. Unknown fields stay.
    pub fn apply_defaults(&self, object: &mut Value) {
        normalise::normalise(self.node(), object);
        if let Root::BuiltIn(_) = self.root
            && defaults::apply(object)
        {
            normalise::normalise(self.node(), object);
        }
    }

    /// Drops the fields that the type lacks, as the server does with those that a mutation adds.
    pub fn prune(&self, object: &mut Value) {
        normalise::prune(self.node(), object);
    }

    /// What the server does between the mutating and the validating gates. `old` is null on create.
    pub fn prepare(&self, object: &mut Value, old: &Value) {
        prepare::identity(object);
        match self.root {
            Root::BuiltIn(node) => prepare::built_in(node, object, old),
            _ => prepare::custom(self.status_apart, object, old),
        }
    }

    /// The server's validation of a prepared object. `old` is null on create.
    pub fn validate(&self, object: &Value, old: &Value) -> Vec<FieldError> {
        let mut errors = Vec::new();
        let at = At::root(object);
        let built_in = matches!(self.root, Root::BuiltIn(_));
        validate::metadata(&at, built_in, &mut errors);
        if built_in {
            validate::built_in(&at, old, &mut errors);
        }
        let mut declared = Vec::new();
        constraints::check(self.node(), &at, Some(old).filter(|old| !old.is_null()), &mut declared);
        // A kind's own rule words the same fault better than its type does.
        let told: std::collections::HashSet<String> = errors.iter().map(|error| error.field.clone()).collect();
        errors.extend(declared.into_iter().filter(|error| !told.contains(&error.field)));
        errors
    }

    /// The object that `kubectl apply` would make of `current`. What `last_applied` set and `applied` leaves out goes.
    pub fn apply(&self, current: &mut Value, applied: &Value, last_applied: &Value) {
        merge::apply(self.node(), current, applied, last_applied);
    }

    /// Merges a MutatingAdmissionPolicy's apply configuration: lists merge by their keys. `Err` has the server's words
    /// for a field that the type lacks, or an atomic list, map or struct, which a configuration may not set.
    pub fn merge_configuration(&self, object: &mut Value, configuration: &Value) -> Result<(), String> {
        merge::configuration(self.node(), object, configuration)
    }
}

#[cfg(test)]
mod tests;
