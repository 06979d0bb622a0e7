//! The one binding whose removal helps most.
//!
//! A binding can cut off only the subjects whose shortest chain uses it. Candidates are tried from the largest such
//! number down, and each trial searches again among just those subjects, since many have another way.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::Cut;
use super::graph::{Edge, Label, NodeId};
use super::search::{Groups, Search};
use crate::Binding;

/// How many times over the trials may visit the graph. It keeps the time linear.
const PASSES: usize = 64;

struct Candidate<'a> {
    binding: &'a Binding,
    /// The nodes whose chain starts with an edge that needs it.
    roots: Vec<NodeId>,
    at_most: usize,
}

pub fn best<'a>(search: &Search<'a>, counted_nodes: impl Iterator<Item = NodeId>) -> Option<Cut<'a>> {
    let graph = &search.graph;
    let mut counted = vec![false; graph.nodes];
    counted_nodes.for_each(|node| counted[node] = true);
    let sure = search.order.iter().filter(|&&node| search.surely_reaches(node));
    let tree = sure.filter_map(|&node| search.first_edge(node)).collect_vec();

    let mut below = counted.iter().map(|&counted| usize::from(counted)).collect_vec();
    let mut candidates: HashMap<usize, Candidate<'a>> = HashMap::default();
    for edge in tree.iter().rev() {
        below[edge.to] += below[edge.from];
        for &binding in edge.label.needs().iter().filter(|binding| !binding.is_built_in()) {
            let candidate = candidates.entry(binding.id).or_insert(Candidate { binding, roots: vec![], at_most: 0 });
            candidate.roots.push(edge.from);
            candidate.at_most += below[edge.from];
        }
    }

    let mut trial = Trial {
        search,
        children: Groups::new(graph.nodes, tree.iter().map(|edge| (edge.to, edge.from))),
        outgoing: Groups::new(graph.nodes, graph.edges.iter().enumerate().map(|(id, edge)| (edge.from, id))),
        lost: vec![false; graph.nodes],
        work: 0,
    };
    let mut best: Option<Cut<'a>> = None;
    for candidate in candidates.values().sorted_by_key(|candidate| (Reverse(candidate.at_most), candidate.binding.id)) {
        let to_beat = best.map_or(0, |cut| cut.subjects);
        if candidate.at_most <= to_beat {
            break;
        }
        if trial.work > PASSES * graph.edges.len().max(100_000) {
            let none = Cut { binding: candidate.binding, subjects: 0, is_best: false };
            return Some(best.map_or(none, |cut| Cut { is_best: false, ..cut }));
        }
        let subjects = trial.cut_off(candidate).into_iter().filter(|&node| counted[node]).count();
        if subjects > to_beat {
            best = Some(Cut { binding: candidate.binding, subjects, is_best: true });
        }
    }
    best
}

struct Trial<'s, 'a> {
    search: &'s Search<'a>,
    children: Groups,
    outgoing: Groups,
    /// All false between trials.
    lost: Vec<bool>,
    work: usize,
}

impl Trial<'_, '_> {
    /// The nodes that no longer reach the target without the candidate.
    fn cut_off(&mut self, candidate: &Candidate<'_>) -> Vec<NodeId> {
        let Search { graph, incoming, .. } = self.search;
        let (mut affected, mut pending) = (vec![], candidate.roots.clone());
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.lost[node], true) {
                affected.push(node);
                pending.extend(self.children.of(node));
                self.work += self.outgoing.of(node).len() + incoming.of(node).len();
            }
        }
        let remains = |edge: &&Edge<'_>| {
            !matches!(edge.label, Label::Unknown(_))
                && edge.label.needs().iter().all(|binding| binding.id != candidate.binding.id)
        };
        let has_way_out = |&node: &NodeId| {
            let mut edges = self.outgoing.of(node).iter().map(|&id| &graph.edges[id]).filter(remains);
            edges.any(|edge| !self.lost[edge.to] && self.search.surely_reaches(edge.to))
        };
        pending.extend(affected.iter().copied().filter(has_way_out));
        while let Some(node) = pending.pop() {
            if std::mem::take(&mut self.lost[node]) {
                let edges = incoming.of(node).iter().map(|&id| &graph.edges[id]);
                pending.extend(edges.filter(|edge| self.lost[edge.from]).filter(remains).map(|edge| edge.from));
            }
        }
        affected.retain(|&node| std::mem::take(&mut self.lost[node]));
        affected
    }
}
