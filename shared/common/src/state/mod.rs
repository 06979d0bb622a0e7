//! Where cluster state comes from.

mod args;
mod default_cluster;
mod files;
mod live;
mod mask;
mod narrowing;
mod saved;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Context;
use gatehouse_model::{Gap, Need, Object, Provenance, Snapshot};

pub use args::StateArgs;
pub use default_cluster::default_cluster;
pub use files::{from_objects, in_scope};
pub use mask::Sensitive;
pub use saved::save;

use crate::cluster::{Client, side_by_side};
use live::Live;

/// One cluster, live or from files, with `--with` on top.
pub struct State {
    source: Source,
    /// Without `--with`.
    base: Snapshot,
    with: Vec<Object>,
    /// `base` and then `with`.
    view: Snapshot,
    tried: BTreeSet<Need>,
    namespace: String,
    all_namespaces: bool,
}

enum Source {
    Live(Live),
    /// Holds what the snapshot could not read, which matters only once it is asked for.
    Saved(Vec<Gap>),
    Files,
}

impl State {
    /// Reads the files, or connects and fetches discovery.
    pub fn open(args: &StateArgs) -> anyhow::Result<Self> {
        Self::open_loading(args, &[])
    }

    /// [`Self::open`] and [`Self::load`] in one, which is quicker: the first lists run beside discovery.
    pub fn open_loading(args: &StateArgs, needs: &[Need]) -> anyhow::Result<Self> {
        let with = gatehouse_manifest::read(&args.with)?;
        let client = args.is_live().then(|| Client::connect(&args.connection)).transpose()?;
        let of_context = client.as_ref().and_then(|client| client.target().namespace.as_deref());
        let given = args.namespace.as_deref().filter(|namespace| !namespace.is_empty());
        let namespace = given.or(of_context).unwrap_or("default").to_owned();
        let (source, base) = match client {
            Some(client) => {
                let (live, base) = Live::open(client, &namespace, needs)?;
                (Source::Live(live), base)
            }
            None => files::open(&args.from, &namespace)?,
        };
        let with = files::placed(with, base.discovery(), &namespace);
        let (view, tried, all_namespaces) = (Snapshot::default(), BTreeSet::new(), args.all_namespaces);
        let mut state = Self { source, base, with, view, tried, namespace, all_namespaces };
        state.refresh();
        state.load(needs)?;
        Ok(state)
    }

    /// Opens several live contexts side by side. One that fails does not stop the rest.
    pub fn open_contexts(args: &StateArgs, contexts: &[String]) -> Vec<anyhow::Result<Self>> {
        side_by_side(contexts, |name| Self::open(&args.for_context(name)).with_context(|| format!("context {name}")))
    }

    /// What has been loaded so far, with `--with` on top.
    pub fn snapshot(&self) -> &Snapshot {
        &self.view
    }

    /// The same without `--with`.
    pub fn base(&self) -> &Snapshot {
        &self.base
    }

    /// The objects that `--with` names, each in its namespace.
    pub fn with(&self) -> &[Object] {
        &self.with
    }

    /// `-n`, or else the context's namespace, or else `default`. Never empty.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// [`Self::namespace`], or `""` under `-A`.
    pub fn scope(&self) -> &str {
        if self.all_namespaces { "" } else { &self.namespace }
    }

    /// `None` unless the cluster is live.
    pub fn client(&self) -> Option<&Client> {
        if let Source::Live(live) = &self.source { Some(&live.client) } else { None }
    }

    /// Fetches these parts side by side, each at most once. What cannot be read becomes a gap in the snapshot; the only
    /// error is a credential that the server no longer accepts.
    pub fn load(&mut self, needs: &[Need]) -> anyhow::Result<()> {
        self.fetch(needs).map(drop)
    }

    /// Runs `work` again after fetching what its lookups lacked, until they lack nothing that can be fetched.
    pub fn resolve<T>(&mut self, mut work: impl FnMut(&Snapshot) -> T) -> anyhow::Result<T> {
        loop {
            let result = work(&self.view);
            if !self.load_needs()? {
                return Ok(result);
            }
        }
    }

    /// One round of [`Self::resolve`]: fetches what lookups lacked so far, and says whether running again could help.
    pub fn load_needs(&mut self) -> anyhow::Result<bool> {
        self.fetch(&self.view.take_needs())
    }

    fn fetch(&mut self, needs: &[Need]) -> anyhow::Result<bool> {
        let new = needs.iter().filter(|need| !self.base.is_loaded(need) && self.tried.insert((*need).clone()));
        let new: Vec<Need> = new.cloned().collect();
        if new.is_empty() || self.base.provenance() == Provenance::Files {
            return Ok(false);
        }
        // While the view shares the base's maps, a change to them would copy them.
        self.view = Snapshot::default();
        let result = match &mut self.source {
            Source::Live(live) => live.load(&mut self.base, &new),
            Source::Saved(gaps) => {
                saved::note_gaps(&mut self.base, gaps, &new);
                Ok(())
            }
            Source::Files => Ok(()),
        };
        self.refresh();
        Ok(result.map(|()| true)?)
    }

    fn refresh(&mut self) {
        self.view = self.base.clone();
        self.view.extend(self.with.iter().cloned());
    }
}
