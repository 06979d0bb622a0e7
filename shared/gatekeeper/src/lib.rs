//! OPA Gatekeeper: templates and constraints in CEL or Rego, as its webhook, its audit and gator apply them.

mod cel;
mod constraint;
mod expansion;
mod install;
mod inventory;
mod matching;
mod mutator;
mod parameters;
mod rego;
mod review;
mod stage;
pub mod status;
mod template;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::BTreeSet;

use gatehouse_model::{Discovery, GroupKind, InputError, Json, Object, Origin, Snapshot};
pub use install::VALIDATION as VALIDATION_WEBHOOK;
pub use stage::Gatekeeper;
pub use trial::{Trial, TrialError};

pub const CONSTRAINT_TEMPLATE: GroupKind = GroupKind::known("templates.gatekeeper.sh", "ConstraintTemplate");
/// Each template makes a kind of its own in this group.
pub const CONSTRAINT_GROUP: &str = "constraints.gatekeeper.sh";

/// The kinds of constraint that a cluster serves.
pub fn constraint_kinds(discovery: &Discovery) -> Vec<GroupKind> {
    let served = discovery.resources().iter().filter(|resource| resource.group == CONSTRAINT_GROUP);
    Vec::from_iter(served.map(|resource| resource.group_kind()).collect::<BTreeSet<_>>())
}

/// What went wrong while compiling.
#[derive(Default)]
struct Problems {
    /// In files, which the user can mend.
    errors: Vec<InputError>,
    /// In the cluster: why a part of its configuration is unknown.
    gaps: Vec<String>,
}

impl Problems {
    fn note<T>(&mut self, result: Result<T, InputError>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if matches!(error.origin, Origin::File { .. }) => self.errors.push(error),
            Err(error) => self.gaps.push(error.to_string()),
        }
        None
    }

    /// What is installed of a kind, or what was seen of it.
    fn list<'a>(&mut self, state: &'a Snapshot, kind: &GroupKind) -> Vec<&'a Object> {
        self.gaps.extend(state.installed(kind, "").err());
        state.seen(kind, "").collect()
    }

    fn compile_all<T>(
        &mut self,
        state: &Snapshot,
        kind: &GroupKind,
        compile: fn(&Object) -> Result<T, InputError>,
    ) -> Vec<T> {
        self.list(state, kind).into_iter().filter_map(|object| self.note(compile(object))).collect()
    }
}

/// A typed view of one field. Null is the default.
fn field<T: Default + serde::de::DeserializeOwned>(object: &Object, path: &[&str]) -> Result<T, InputError> {
    gatehouse_cel_policy::read(object.json().at(path), &path.join(".")).map_err(|found| first_of(found, object))
}

fn first_of(problems: gatehouse_cel_policy::Problems, object: &Object) -> InputError {
    problems.of(object).into_iter().next().unwrap_or_else(|| object.error(None, "it cannot be read"))
}
