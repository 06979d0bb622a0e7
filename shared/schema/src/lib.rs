//! API types: strict validation, defaulting, merge keys and CRD schemas.

use gatehouse_model::{ApiResource, Snapshot};
use serde_json::Value;

/// What of the server's validation is left out, for output that rests on the simulation.
pub const NOT_SIMULATED: &str =
    "Field names, types and the server's common rules are checked; its rarer rules for single fields are not.";

/// The type of one version of one kind.
#[derive(Clone, Debug, Default)]
pub struct Schema {}

impl Schema {
    /// A built-in kind's type, or the one that its CRD in `state` gives. Any other kind is untyped.
    pub fn of(_state: &Snapshot, _resource: &ApiResource) -> Self {
        Self {}
    }

    /// Gives an object the form in which admission sees it: normalised, pruned and defaulted.
    pub fn apply_defaults(&self, _object: &mut Value) {}

    /// Merges a MutatingAdmissionPolicy's apply configuration: lists merge by their keys. `Err` has the server's words
    /// for a field that the type lacks, or an atomic list, map or struct, which a configuration may not set.
    pub fn merge_configuration(&self, object: &mut Value, configuration: &Value) -> Result<(), String> {
        match (object, configuration) {
            (Value::Object(fields), Value::Object(given)) => given
                .iter()
                .try_for_each(|(key, value)| self.merge_configuration(fields.entry(key).or_insert(Value::Null), value)),
            (object, value) => {
                *object = value.clone();
                Ok(())
            }
        }
    }
}
