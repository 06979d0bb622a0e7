//! `data.inventory`: the objects that Gatekeeper replicates for templates to read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use gatehouse_model::{GroupKind, Json, Mode, Object, Provenance, Snapshot, kinds};
use regorus::Value;

use crate::rego::{self, InventoryUse, lock};

const DECLARATION: &str = "metadata.gatekeeper.sh/requires-sync-data";

/// One template's part of the inventory.
pub struct Inventory {
    /// The names of the kinds that it reads. None if it may read any.
    kinds: Option<BTreeSet<String>>,
    built: Mutex<Built>,
}

#[derive(Default)]
struct Built {
    /// By the address of their text, which cannot be reused while they are held here.
    objects: BTreeMap<usize, (Object, Value)>,
    tree: Option<Value>,
}

/// What Gatekeeper is told to replicate.
pub struct Replication {
    /// None where nothing says, as in files that hold no Config: a template then gets what it reads.
    pub kinds: Option<BTreeSet<GroupKind>>,
    pub excluded_namespaces: Vec<String>,
}

impl Inventory {
    pub fn new(template: &Object, usage: &InventoryUse) -> Self {
        let kinds = match usage {
            InventoryUse::Kinds(kinds) => Some(kinds.clone()),
            _ => declared_kinds(template),
        };
        Self { kinds, built: Mutex::default() }
    }

    /// The inventory in this state. `Err` says why it is unknown.
    pub fn of_state(&self, state: &Snapshot, replication: &Replication, mode: Mode) -> Result<Value, String> {
        let mut built = lock(&self.built);
        // A scan's state stays as it is. A bundle adds to it.
        if let Some(tree) = built.tree.clone().filter(|_| mode == Mode::Background) {
            return Ok(tree);
        }
        let mut objects = self.list(state, replication)?;
        objects.retain(|it| {
            !replication.excluded_namespaces.iter().any(|pattern| crate::matching::glob(pattern, it.namespace()))
        });
        built.update(&objects)
    }

    /// Exactly these objects, as a gator case lists them.
    pub fn of_objects(&self, objects: &[&Object]) -> Result<Value, String> {
        lock(&self.built).update(objects)
    }

    fn list<'a>(&self, state: &'a Snapshot, replication: &Replication) -> Result<Vec<&'a Object>, String> {
        let from_files = state.provenance() == Provenance::Files;
        let served = || state.discovery().resources().iter().map(|resource| resource.group_kind());
        let mut wanted: BTreeSet<_> = match (&replication.kinds, &self.kinds) {
            (Some(replicated), _) => replicated.clone(),
            (None, Some(_)) => served().chain(state.kinds().cloned()).collect(),
            (None, None) if from_files => state.kinds().cloned().collect(),
            (None, None) => {
                return Err(format!(
                    "the template reads data.inventory, and neither a Config nor its {DECLARATION} annotation says which kinds"
                ));
            }
        };
        wanted.retain(|kind| self.kinds.as_ref().is_none_or(|read| read.contains(&*kind.kind)));
        let lists: Vec<_> = wanted.iter().map(|kind| state.list(kind, "")).collect();
        // Files that hold some of the kinds stand in for the rest.
        let stand_in = from_files && lists.iter().any(Result::is_ok);
        let mut objects = Vec::new();
        for list in lists.into_iter().filter(|list| list.is_ok() || !stand_in) {
            objects.extend(list.map_err(|reason| format!("the template reads data.inventory, and {reason}"))?);
        }
        if let Some(unseen) = self
            .kinds
            .iter()
            .flatten()
            .next()
            .filter(|_| from_files && wanted.is_empty() && replication.kinds.is_none())
        {
            return Err(format!("the template reads data.inventory, and the files do not hold {unseen} objects"));
        }
        for object in objects.iter().filter(|it| it.is(&kinds::SECRET) || it.is(&kinds::CONFIG_MAP)) {
            state.content(&object.group_kind(), object.namespace(), object.name()).known()?;
        }
        Ok(objects)
    }
}

impl Built {
    /// Converts only the objects that are new.
    fn update(&mut self, objects: &[&Object]) -> Result<Value, String> {
        let address = |object: &Object| object.raw().as_ptr().addr();
        let same =
            objects.len() == self.objects.len() && objects.iter().all(|it| self.objects.contains_key(&address(it)));
        if let Some(tree) = self.tree.clone().filter(|_| same) {
            return Ok(tree);
        }
        let mut known = std::mem::take(self).objects;
        let mut tree = rego::object([]);
        for &object in objects {
            let value =
                known.remove(&address(object)).map_or_else(|| rego::convert(&object.to_value()), |(_, it)| Ok(it))?;
            let (api_version, kind, name) = (object.api_version(), object.kind(), object.name());
            match object.namespace() {
                "" => insert(&mut tree, &["cluster", api_version, kind, name], &value),
                namespace => insert(&mut tree, &["namespace", namespace, api_version, kind, name], &value),
            }
            self.objects.insert(address(object), (object.clone(), value));
        }
        Ok(self.tree.insert(tree).clone())
    }
}

fn insert(tree: &mut Value, path: &[&str], value: &Value) {
    let (Some((key, rest)), Ok(fields)) = (path.split_first(), tree.as_object_mut()) else {
        return *tree = value.clone();
    };
    insert(fields.get_or_insert_with((*key).into(), Value::new_object), rest, value);
}

/// The annotation holds JSON, often inside a further pair of quotes: lists of equivalent `{groups, versions, kinds}`.
fn declared_kinds(template: &Object) -> Option<BTreeSet<String>> {
    let text = template.json()["metadata"]["annotations"][DECLARATION].as_str()?;
    let declared: serde_json::Value = text.trim().trim_matches('"').parse().ok()?;
    let entries = declared.items().iter().flat_map(Json::items);
    Some(entries.flat_map(|entry| entry["kinds"].texts().map(Into::into)).collect())
}
