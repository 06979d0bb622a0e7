//! Who can gain a power that they do not hold, and by which steps.
//!
//! Subjects, roles and objects form one [`graph`]. A grant leads to a door, such as "any token in this namespace", and
//! the door leads to each object behind it, so the edges grow with grants plus objects rather than their product.
//! One search outward from the target then finds everyone's shortest chain.

mod combined;
mod cut;
mod doors;
mod graph;
mod holder;
mod powers;
mod search;
mod step;

use gatehouse_model::{Need, kinds};

use self::graph::{Builder, NodeId};
use self::search::Search;
pub use self::step::{Gain, Step, StepKind};
use crate::{Binding, Inventory, Rbac, Subject};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Every verb on every resource, everywhere.
    ClusterAdmin,
    Subject(Subject),
}

/// The start of one subject's shortest chain, up to the next subject on it.
#[derive(Clone, Debug)]
pub struct Link<'a> {
    pub subject: Subject,
    pub steps: Vec<Step<'a>>,
    /// The place in [`Chains::links`] where the chain goes on, unless these steps reach the target.
    pub next: Option<usize>,
    /// The number of steps in the whole chain.
    pub length: usize,
    /// Set when the subject's every chain rests on something unseen, and says what this one rests on.
    pub unknown: Option<String>,
    node: NodeId,
}

impl Link<'_> {
    /// Whether this is the control plane as it ships. One of its identities with a grant of somebody's making is not.
    pub fn is_control_plane(&self) -> bool {
        let mut grants = self.steps.iter().flat_map(|step| &step.grants);
        self.subject.is_control_plane() && grants.all(|grant| grant.binding.is_control_plane())
    }
}

/// A binding without which some subjects have no chain at all.
#[derive(Clone, Copy, Debug)]
pub struct Cut<'a> {
    pub binding: &'a Binding,
    pub subjects: usize,
    /// False if the search was cut short, as it is on graphs both very deep and very redundant. Only then can
    /// `subjects` be 0.
    pub is_best: bool,
}

pub struct Chains<'a> {
    /// One for each subject that reaches the target, shortest first.
    pub links: Vec<Link<'a>>,
    /// Why there may be more.
    pub gaps: Vec<String>,
    search: Search<'a>,
}

impl<'a> Chains<'a> {
    pub fn needs() -> Vec<Need> {
        Rbac::needs("").into_iter().chain(object_needs()).collect()
    }

    pub fn find(rbac: &'a Rbac, target: &Target) -> Self {
        let inventory = Inventory(rbac.state());
        let workloads = inventory.workloads("");
        let mut builder = Builder::new(rbac, &workloads, target);
        builder.add_grants();
        builder.add_objects(&workloads);
        let search = Search::run(builder.finish(target));
        let mut gaps = rbac.gaps(Some(""), rbac.bindings());
        gaps.extend(inventory.gaps(&object_needs()));
        Self { links: search.links(rbac), gaps, search }
    }

    /// Every step from a link's subject to the target.
    pub fn steps<'s>(&'s self, link: &'s Link<'a>) -> impl Iterator<Item = &'s Step<'a>> {
        let links = std::iter::successors(Some(link), |link| link.next.map(|next| &self.links[next]));
        links.flat_map(|link| &link.steps)
    }

    /// The binding whose removal leaves the most of the counted subjects with no chain. Built-in ones are left out.
    pub fn best_cut(&self, counts: impl Fn(&Link<'a>) -> bool) -> Option<Cut<'a>> {
        let counted = self.links.iter().filter(|link| link.unknown.is_none() && counts(link));
        cut::best(&self.search, counted.map(|link| link.node))
    }
}

fn object_needs() -> Vec<Need> {
    Inventory::needs("").into_iter().chain([kinds::SECRET, kinds::NAMESPACE, kinds::NODE].map(Need::all)).collect()
}

#[cfg(test)]
mod tests;
