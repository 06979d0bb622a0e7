//! What a server's dry-runs have shown, for the simulation to go on from.

use std::collections::{BTreeMap, HashMap};

use gatehouse_model::{Json, ObjectRef};
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// By place in the bundle, where the server's verdict is not the simulation's.
    pub is_stored: BTreeMap<usize, bool>,
    /// Objects as the simulation's mutations leave them, and as the server's do, by the id of the first.
    changes: HashMap<ObjectRef, Vec<(Value, Value)>>,
}

impl Observed {
    /// The server makes `stored` where the simulation makes `foreseen`, as it does when a webhook adds a sidecar.
    pub fn change(&mut self, foreseen: Value, mut stored: Value) {
        // The name may be random, and a dry-run's record of who wrote what is no part of the object.
        *stored.at_mut(&["metadata", "name"]) = foreseen["metadata"]["name"].clone();
        stored["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        self.changes.entry(ObjectRef::of(&foreseen)).or_default().push((foreseen, stored));
    }

    fn of(&self, object: &Value) -> impl Iterator<Item = &(Value, Value)> + use<'_> {
        let changes = if self.changes.is_empty() { None } else { self.changes.get(&ObjectRef::of(object)) };
        changes.into_iter().flatten()
    }

    pub(crate) fn apply(&self, object: &mut Value) {
        if let Some((_, stored)) = self.of(object).find(|(foreseen, _)| foreseen == object) {
            object.clone_from(stored);
        }
    }

    /// Gives a workload's old Pod the containers that the server added to its new one.
    pub(crate) fn add_sidecars(&self, new: &Value, old: &mut Value) {
        let Some((foreseen, _)) = self.of(new).find(|(_, stored)| stored == new) else { return };
        for list in ["initContainers", "containers"] {
            let mut containers = old["spec"][list].items().to_vec();
            for container in new["spec"][list].items() {
                if foreseen["spec"][list].items().iter().chain(&containers).all(|it| it["name"] != container["name"]) {
                    containers.push(container.clone());
                }
            }
            *old.at_mut(&["spec", list]) = containers.into();
        }
    }
}
