//! A misspelt `-n` would give an empty, clean answer.

use anyhow::{bail, ensure};
use gatehouse_model::{Need, Object, Provenance, kinds, suggest};

use super::{State, StateArgs};
use crate::program::note;

impl State {
    /// Where `-n` is the scope of a question. Plain files can answer it for any namespace, so a likely slip is a note.
    pub fn check_namespace(&self, args: &StateArgs) -> anyhow::Result<()> {
        if let Some(hint) = self.unmentioned(args.narrowed()).filter(|hint| !hint.is_empty()) {
            note(unmentioned(args.narrowed(), &hint));
        }
        self.check_exists(args.narrowed())
    }

    /// Where `-n` picks what is audited, so that files which never mention it leave nothing to audit.
    pub fn check_narrowing(&self, args: &StateArgs) -> anyhow::Result<()> {
        if let Some(hint) = self.unmentioned(args.narrowed()) {
            bail!(unmentioned(args.narrowed(), &hint));
        }
        self.check_exists(args.narrowed())
    }

    /// If plain files name this namespace nowhere, a hint at the one that was meant, which may be empty.
    pub fn unmentioned(&self, name: &str) -> Option<String> {
        if name.is_empty() || self.view.provenance() != Provenance::Files {
            return None;
        }
        let mentioned = || self.view.objects().flat_map(namespaces_in);
        mentioned().all(|other| other != name).then(|| suggest::hint(name, mentioned()))
    }

    fn check_exists(&self, name: &str) -> anyhow::Result<()> {
        if name.is_empty() || self.view.held(&kinds::NAMESPACE, "", name).is_some() {
            return Ok(());
        }
        // Asked apart from the snapshot: a caller who may not read the Namespace has lost nothing of the answer.
        let absent = match (self.client(), self.view.discovery().preferred(&kinds::NAMESPACE)) {
            (Some(client), Some(resource)) => matches!(client.get(resource, "", name), Ok(None)),
            _ => self.view.provenance() == Provenance::Saved && self.view.is_loaded(&Need::all(kinds::NAMESPACE)),
        };
        ensure!(!absent, "the cluster has no namespace {name:?}");
        Ok(())
    }
}

/// The namespace that an object is or is in, and those of a binding's subjects or a constraint's violations.
fn namespaces_in(object: &Object) -> impl Iterator<Item = &str> {
    let own = if object.is(&kinds::NAMESPACE) { object.name() } else { object.namespace() };
    let named = object.raw().split(r#""namespace":""#).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0));
    [own].into_iter().chain(named)
}

fn unmentioned(name: &str, hint: &str) -> String {
    format!("the files mention no namespace {name:?}{hint}")
}
