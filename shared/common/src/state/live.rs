//! Fills a snapshot from a server, turning what cannot be read into gaps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gatehouse_model::{ApiResource, Discovery, Gap, GroupKind, Need, Object, Provenance, Snapshot, kinds};

use super::default_cluster::built_in_discovery;
use crate::cluster::{Client, Error, side_by_side};

/// More requests than this for one kind are made as one wider list.
const WIDEN_ABOVE: usize = 8;

pub(super) struct Live {
    pub client: Client,
    /// The caller's own, which may be all that the caller can see.
    namespace: String,
    /// Parts that were tried and could not be read whole. Each is tried once.
    failed: BTreeMap<Need, Error>,
    /// The cluster's namespaces, once they were needed, if they can be listed.
    namespaces: Option<Option<Vec<String>>>,
}

struct Fetched {
    need: Need,
    objects: Vec<Object>,
    outcome: Result<(), Error>,
}

impl Live {
    /// Fetches discovery and the version, and beside them those `needs` whose paths every cluster shares.
    pub fn open(client: Client, namespace: &str, needs: &[Need]) -> Result<(Self, Snapshot), Error> {
        let stable = |need: &Need| Some((need.clone(), built_in_discovery().preferred(&need.kind)?.clone()));
        let early: Vec<_> =
            outermost(needs).filter_map(stable).filter(|(_, resource)| resource.version == "v1").collect();
        let (discovery, version, fetched) = std::thread::scope(|scope| {
            let discovery = scope.spawn(|| client.discovery());
            let version = scope.spawn(|| client.get_json("/version"));
            let fetched = fetch(&client, &early);
            (joined(discovery), joined(version), fetched)
        });
        let mut snapshot = Snapshot::new(Provenance::Live, discovery?);
        snapshot.server_version = version.ok().and_then(|version| version["gitVersion"].as_str().map(Into::into));
        let mut live = Self { client, namespace: namespace.to_owned(), failed: BTreeMap::new(), namespaces: None };
        let served = |need: &Need| snapshot.discovery().preferred(&need.kind).is_some_and(|kind| kind.version == "v1");
        let fetched = fetched.into_iter().filter(|fetched| served(&fetched.need)).collect();
        live.record(&mut snapshot, fetched)?;
        Ok((live, snapshot))
    }

    pub fn load(&mut self, snapshot: &mut Snapshot, needs: &[Need]) -> Result<(), Error> {
        // The narrow parts are asked for only where the wide ones fail.
        self.try_parts(snapshot, outermost(&widened(needs)))?;
        self.try_parts(snapshot, outermost(needs))?;
        let forbidden: Vec<&Need> = needs.iter().filter(|need| self.may_work_by_namespace(snapshot, need)).collect();
        self.try_by_namespace(snapshot, &forbidden)?;
        self.try_parts(snapshot, needs.iter())?;
        // A role may grant list without get.
        let refused = needs.iter().filter(|need| self.failed.get(need).is_some_and(Error::is_forbidden));
        let lists: Vec<Need> = refused.map(|need| Need { name: None, ..need.clone() }).collect();
        self.try_parts(snapshot, outermost(&lists))?;
        for need in needs {
            if !snapshot.is_loaded(need)
                && let Some(reason) = self.reason(snapshot, need)
            {
                snapshot.add_gap(Gap { need: need.clone(), reason });
            }
        }
        Ok(())
    }

    fn try_parts<'a>(&mut self, snapshot: &mut Snapshot, parts: impl Iterator<Item = &'a Need>) -> Result<(), Error> {
        let untried = parts.filter(|part| !snapshot.is_loaded(part) && !self.failed.contains_key(part));
        let served = |part: &Need| Some((part.clone(), snapshot.discovery().preferred(&part.kind)?.clone()));
        let requests: Vec<_> = untried.filter_map(served).collect();
        let fetched = fetch(&self.client, &requests);
        self.record(snapshot, fetched)
    }

    fn record(&mut self, snapshot: &mut Snapshot, fetched: Vec<Fetched>) -> Result<(), Error> {
        for Fetched { need, objects, outcome } in fetched {
            snapshot.extend(objects);
            match outcome {
                Ok(()) => snapshot.mark_loaded(need),
                Err(error) if error.is_unauthorized() => return Err(error),
                Err(error) => drop(self.failed.insert(need, error)),
            }
        }
        Ok(())
    }

    fn may_work_by_namespace(&self, snapshot: &Snapshot, need: &Need) -> bool {
        (need.namespace.is_none() && need.name.is_none())
            && self.failed.get(need).is_some_and(Error::is_forbidden)
            && snapshot.discovery().preferred(&need.kind).is_some_and(|resource| resource.namespaced)
    }

    /// Lists these kinds in each namespace that the caller can see. If that is all of them, nothing is missing.
    fn try_by_namespace(&mut self, snapshot: &mut Snapshot, needs: &[&Need]) -> Result<(), Error> {
        if needs.is_empty() {
            return Ok(());
        }
        let all = self.namespaces.get_or_insert_with(|| list_namespaces(&self.client, snapshot.discovery())).clone();
        let namespaces = all.clone().unwrap_or_else(|| vec![self.namespace.clone()]);
        let parts = |kind: &GroupKind| namespaces.iter().map(|name| Need::new(kind, name, None)).collect::<Vec<_>>();
        let every_part: Vec<Need> = needs.iter().flat_map(|need| parts(&need.kind)).collect();
        self.try_parts(snapshot, every_part.iter())?;
        for need in needs.iter().filter(|_| all.is_some()) {
            if parts(&need.kind).iter().all(|part| snapshot.is_loaded(part)) {
                snapshot.mark_loaded((*need).clone());
            }
        }
        Ok(())
    }

    /// Why a part that is not loaded is a gap. A kind that the cluster does not serve is none.
    fn reason(&self, snapshot: &Snapshot, need: &Need) -> Option<String> {
        let Some(error) = self.failed.get(need) else {
            let group = need.kind.group.as_ref();
            let broken = snapshot.discovery().broken_groups.iter().any(|broken| broken == group);
            return broken.then(|| format!("the API group {group} is not answering"));
        };
        let error = error.as_reason();
        if need.namespace.is_some() || need.name.is_some() {
            return Some(error);
        }
        let lists = snapshot.loaded().filter(|part| part.kind == need.kind && part.name.is_none());
        let seen: Vec<&str> = lists.filter_map(|part| part.namespace.as_deref()).collect();
        Some(match seen.len() {
            0 => error,
            1..=5 => format!("{error} (read only in {})", seen.join(", ")),
            count => format!("{error} (read only in {count} namespaces)"),
        })
    }
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn list_namespaces(client: &Client, discovery: &Discovery) -> Option<Vec<String>> {
    let namespaces = client.list(discovery.preferred(&kinds::NAMESPACE)?, "").ok()?;
    Some(namespaces.iter().map(|namespace| namespace.name().to_owned()).collect())
}

fn fetch(client: &Client, requests: &[(Need, Arc<ApiResource>)]) -> Vec<Fetched> {
    side_by_side(requests, |(need, resource)| {
        let (namespace, mut objects) = (need.namespace.as_deref().unwrap_or_default(), Vec::new());
        let outcome = match &need.name {
            // Kinds such as TokenReview are never stored.
            _ if resource.verbs == ["create"] => Ok(()),
            Some(name) => client.get(resource, namespace, name).map(|object| objects.extend(object)),
            None => client.list_into(resource, namespace, &mut objects),
        };
        Fetched { need: need.clone(), objects, outcome }
    })
}

/// The needs that no other among them holds.
fn outermost(needs: &[Need]) -> impl Iterator<Item = &Need> {
    let all: BTreeSet<&Need> = needs.iter().collect();
    let held = |need: &Need| {
        let wider = [Need::all(need.kind.clone()), Need { name: None, ..need.clone() }];
        wider.iter().any(|wider| wider != need && all.contains(wider))
    };
    all.iter().copied().filter(|need| !held(need)).collect::<Vec<_>>().into_iter()
}

/// Replaces many parts of one kind with the one list that holds them.
fn widened(needs: &[Need]) -> Vec<Need> {
    let mut by_kind = BTreeMap::<&GroupKind, Vec<&Need>>::new();
    needs.iter().for_each(|need| by_kind.entry(&need.kind).or_default().push(need));
    let widen = |(kind, parts): (&GroupKind, Vec<&Need>)| {
        if parts.len() <= WIDEN_ABOVE {
            return parts.into_iter().cloned().collect();
        }
        let shared =
            parts[0].namespace.clone().filter(|_| parts.iter().all(|part| part.namespace == parts[0].namespace));
        vec![Need { kind: kind.clone(), namespace: shared, name: None }]
    };
    by_kind.into_iter().flat_map(widen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinds::{CONFIG_MAP, POD};

    #[test]
    fn many_gets_become_one_list() {
        let gets = |namespace: fn(usize) -> String| -> Vec<Need> {
            (0..20).map(|n| Need::new(&CONFIG_MAP, &namespace(n), Some(&n.to_string()))).collect()
        };
        assert_eq!(widened(&gets(|_| "shop".into())), [Need::new(&CONFIG_MAP, "shop", None)]);
        assert_eq!(widened(&gets(|n| format!("team-{n}"))), [Need::all(CONFIG_MAP)]);
        assert_eq!(widened(&gets(|_| "shop".into())[..2]).len(), 2);
    }

    #[test]
    fn a_part_of_another_need_is_not_fetched_beside_it() {
        let needs = [Need::new(&POD, "a", Some("b")), Need::new(&POD, "a", None), Need::new(&POD, "c", Some("d"))];
        assert_eq!(outermost(&needs).collect::<Vec<_>>(), [&needs[1], &needs[2]]);
    }
}
