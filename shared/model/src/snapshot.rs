//! Cluster state from any source, with a record of what was and was not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::allocations::Allocations;
use crate::{ApiResource, Discovery, GroupKind, Object, kinds};

/// The answer to a question about state. Unseen is not absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup<T> {
    Found(T),
    Absent,
    /// Holds the reason, as a sentence for the user.
    Unknown(String),
}

impl<T> Lookup<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Found(value) = self { Some(value) } else { None }
    }

    /// `Err` holds why the answer is unknown, so that `?` passes it up.
    pub fn known(self) -> Result<Option<T>, String> {
        match self {
            Self::Found(value) => Ok(Some(value)),
            Self::Absent => Ok(None),
            Self::Unknown(reason) => Err(reason),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    /// A server. What was not loaded can still be fetched.
    Live,
    /// A snapshot file. What it listed is complete; the rest is unknown.
    Saved,
    /// Plain files on the default cluster: a partial picture.
    #[default]
    Files,
}

/// A part of the cluster: a kind, in one namespace or all, by one name or all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    #[serde(flatten)]
    pub kind: GroupKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Need {
    pub fn all(kind: GroupKind) -> Self {
        Self { kind, namespace: None, name: None }
    }

    /// An empty namespace means the whole cluster.
    pub fn new(kind: &GroupKind, namespace: &str, name: Option<&str>) -> Self {
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        Self { kind: kind.clone(), namespace: namespace.map(Into::into), name: name.map(Into::into) }
    }

    /// This part, and each wider one that holds it.
    fn widenings(&self) -> [Self; 3] {
        [Self::all(self.kind.clone()), Self { name: None, ..self.clone() }, self.clone()]
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = &self.kind.kind;
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => write!(f, "{kind} {namespace}/{name}"),
            (None, Some(name)) => write!(f, "{kind} {name}"),
            (Some(namespace), None) => write!(f, "{kind} objects in namespace {namespace}"),
            (None, None) => write!(f, "{kind} objects"),
        }
    }
}

/// Something that was asked for and could not be seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    #[serde(flatten)]
    pub need: Need,
    pub reason: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not read {}: {}", self.need, self.reason)
    }
}

type ByName = BTreeMap<String, Object>;

/// Cheap to clone: a copy shares each kind and namespace until it changes them.
///
/// Engines do no I/O. A lookup of something that a live source has not loaded is unknown and is noted; the caller
/// fetches [`Snapshot::take_needs`] and runs the engine again.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    provenance: Provenance,
    discovery: Arc<Discovery>,
    objects: BTreeMap<GroupKind, Arc<BTreeMap<String, Arc<ByName>>>>,
    allocations: Arc<Allocations>,
    loaded: Arc<BTreeSet<Need>>,
    gaps: Arc<BTreeMap<Need, String>>,
    needs: Arc<Mutex<BTreeSet<Need>>>,
    /// The server's version, such as `v1.34.3`, where it is known.
    pub server_version: Option<String>,
}

impl Snapshot {
    pub fn new(provenance: Provenance, discovery: Discovery) -> Self {
        Self { provenance, discovery: Arc::new(discovery), ..Self::default() }
    }

    pub fn provenance(&self) -> Provenance {
        self.provenance
    }

    pub fn discovery(&self) -> &Discovery {
        &self.discovery
    }

    pub fn discovery_mut(&mut self) -> &mut Discovery {
        Arc::make_mut(&mut self.discovery)
    }

    /// Adds or replaces an object. A CustomResourceDefinition also adds its kind to discovery.
    pub fn insert(&mut self, object: Object) {
        if object.is(&kinds::CRD) && !matches!(object.origin(), crate::Origin::Cluster) {
            for resource in ApiResource::from_crd(object.json()) {
                // A kind that is new to the cluster has no objects there.
                if self.discovery.preferred(&resource.group_kind()).is_none() {
                    self.mark_loaded(Need::all(resource.group_kind()));
                }
                self.discovery_mut().add(resource);
            }
        }
        if object.is(&kinds::SERVICE) {
            self.release(object.namespace(), object.name());
            Arc::make_mut(&mut self.allocations).add(&object);
        }
        let namespaces = Arc::make_mut(self.objects.entry(object.group_kind()).or_default());
        Arc::make_mut(namespaces.entry(object.namespace().to_owned()).or_default())
            .insert(object.name().into(), object);
    }

    /// Removes an object, which is absent from then on.
    pub fn remove(&mut self, kind: &GroupKind, namespace: &str, name: &str) -> Option<Object> {
        self.mark_loaded(Need::new(kind, namespace, Some(name)));
        if *kind == kinds::SERVICE {
            self.release(namespace, name);
        }
        let names = Arc::make_mut(self.objects.get_mut(kind)?).get_mut(namespace)?;
        Arc::make_mut(names).remove(name)
    }

    fn release(&mut self, namespace: &str, name: &str) {
        if let Some(service) = self.held(&kinds::SERVICE, namespace, name).cloned() {
            Arc::make_mut(&mut self.allocations).release(&service);
        }
    }

    /// Of the Services that are held, which may not be all.
    pub fn allocations(&self) -> &Allocations {
        &self.allocations
    }

    /// Records that this part is complete: what it does not hold is absent.
    pub fn mark_loaded(&mut self, part: Need) {
        Arc::make_mut(&mut self.loaded).insert(part);
    }

    pub fn add_gap(&mut self, gap: Gap) {
        Arc::make_mut(&mut self.gaps).insert(gap.need, gap.reason);
    }

    pub fn gaps(&self) -> Vec<Gap> {
        self.gaps.iter().map(|(need, reason)| Gap { need: need.clone(), reason: reason.clone() }).collect()
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Need> {
        self.loaded.iter()
    }

    pub fn is_loaded(&self, part: &Need) -> bool {
        part.widenings().iter().any(|wider| self.loaded.contains(wider))
    }

    /// What lookups in this snapshot and its copies wanted and nobody has tried to fetch.
    pub fn take_needs(&self) -> Vec<Need> {
        std::mem::take(&mut *self.needs.lock().unwrap_or_else(PoisonError::into_inner)).into_iter().collect()
    }

    /// The object if it is held, with no claim about why it is not.
    pub fn held(&self, kind: &GroupKind, namespace: &str, name: &str) -> Option<&Object> {
        self.objects.get(kind)?.get(namespace)?.get(name)
    }

    /// What is held of a kind, in one namespace or (`""`) all, by namespace and name. It may be incomplete.
    pub fn seen<'a>(&'a self, kind: &GroupKind, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let namespaces = self.objects.get(kind);
        let all = namespaces.filter(|_| namespace.is_empty()).into_iter().flat_map(|all| all.values());
        let one = namespaces.filter(|_| !namespace.is_empty()).and_then(|all| all.get(namespace));
        all.chain(one).flat_map(|names| names.values())
    }

    /// The kinds of which something is held.
    pub fn kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.objects.keys()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.kinds().flat_map(|kind| self.seen(kind, ""))
    }

    /// One object. What plain files do not hold is unknown.
    pub fn get(&self, kind: &GroupKind, namespace: &str, name: &str) -> Lookup<&Object> {
        match self.held(kind, namespace, name) {
            Some(object) => Lookup::Found(object),
            None => {
                self.complete(Need::new(kind, namespace, Some(name))).map_or_else(Lookup::Unknown, |()| Lookup::Absent)
            }
        }
    }

    /// One object whose values a rule will read. Secrets' values are never fetched, and snapshots mask others.
    pub fn content(&self, kind: &GroupKind, namespace: &str, name: &str) -> Lookup<&Object> {
        match self.get(kind, namespace, name) {
            Lookup::Found(object) if *kind == kinds::SECRET && matches!(object.origin(), crate::Origin::Cluster) => {
                Lookup::Unknown(format!("the data of {} is never read", object.id()))
            }
            Lookup::Found(object) if object.is_masked() => {
                Lookup::Unknown(format!("the snapshot masks values of {}", object.id()))
            }
            other => other,
        }
    }

    /// A whole list whose content a rule reads. In plain files, a kind with no object at all is unknown.
    pub fn list(&self, kind: &GroupKind, namespace: &str) -> Result<Vec<&Object>, String> {
        if self.provenance != Provenance::Files || !self.objects.contains_key(kind) {
            self.complete(Need::new(kind, namespace, None))?;
        }
        Ok(self.seen(kind, namespace).collect())
    }

    /// A whole list of what configures a cluster: roles, policies, quotas. Plain files stand in for all of it.
    pub fn installed(&self, kind: &GroupKind, namespace: &str) -> Result<Vec<&Object>, String> {
        if self.provenance != Provenance::Files {
            self.complete(Need::new(kind, namespace, None))?;
        }
        Ok(self.seen(kind, namespace).collect())
    }

    /// `Err` says why absence from this part proves nothing.
    fn complete(&self, part: Need) -> Result<(), String> {
        if self.is_loaded(&part) {
            return Ok(());
        }
        if self.provenance == Provenance::Files {
            return Err(format!("the files do not hold {part}"));
        }
        if self.discovery.broken_groups.iter().any(|group| *group == part.kind.group) {
            return Err(format!("could not read {part}: the API group {} is not answering", part.kind.group));
        }
        if self.discovery.preferred(&part.kind).is_none() {
            return Ok(());
        }
        // A live caller who may not list a kind may still get one object of it, so only the same part is final.
        let tried = if self.provenance == Provenance::Live { &part.widenings()[2..] } else { &part.widenings()[..] };
        if let Some(reason) = tried.iter().find_map(|need| self.gaps.get(need)) {
            return Err(format!("could not read {part}: {reason}"));
        }
        let source =
            if self.provenance == Provenance::Live { "the run did not load" } else { "the snapshot does not hold" };
        let reason = format!("{source} {part}");
        self.needs.lock().unwrap_or_else(PoisonError::into_inner).insert(part);
        Err(reason)
    }
}

impl Extend<Object> for Snapshot {
    fn extend<I: IntoIterator<Item = Object>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| self.insert(object));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::CONFIG_MAP;

    fn state(provenance: Provenance) -> Snapshot {
        Snapshot::new(provenance, Discovery::from_iter([ApiResource::guess("v1", "ConfigMap", true)]))
    }

    #[test]
    fn unseen_is_not_absent() {
        let mut live = state(Provenance::Live);
        std::assert_matches!(live.get(&CONFIG_MAP, "shop", "a"), Lookup::Unknown(_));
        assert_eq!(live.take_needs(), [Need::new(&CONFIG_MAP, "shop", Some("a"))]);

        live.mark_loaded(Need::new(&CONFIG_MAP, "shop", None));
        std::assert_matches!(live.get(&CONFIG_MAP, "shop", "a"), Lookup::Absent);
        assert!(live.list(&CONFIG_MAP, "").is_err());
    }

    #[test]
    fn a_gap_is_not_asked_for_again() {
        let mut live = state(Provenance::Live);
        live.add_gap(Gap { need: Need::all(CONFIG_MAP), reason: "forbidden".into() });
        assert_eq!(
            live.installed(&CONFIG_MAP, "").err().as_deref(),
            Some("could not read ConfigMap objects: forbidden")
        );
        assert_eq!(live.take_needs(), []);
    }

    #[test]
    fn files_stand_in_for_configuration_but_not_for_content() {
        let files = state(Provenance::Files);
        assert!(files.installed(&CONFIG_MAP, "").is_ok_and(|objects| objects.is_empty()));
        assert!(files.list(&CONFIG_MAP, "").is_err());
        std::assert_matches!(files.get(&CONFIG_MAP, "shop", "a"), Lookup::Unknown(_));
    }
}
