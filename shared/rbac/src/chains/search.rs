//! Shortest chains, by one search outward from the target.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::graph::{Edge, Graph, Label, NodeId};
use super::{Gain, Link, Step, StepKind};
use crate::{Grant, Rbac};

/// A sure chain beats an unsure one of any length.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    unsure: bool,
    steps: u32,
    effort: u32,
}

impl Cost {
    fn after(self, label: &Label<'_>) -> Self {
        // Being in a group takes no action.
        let step = |kind: StepKind| Self {
            steps: self.steps + u32::from(kind != StepKind::Member),
            effort: self.effort + kind as u32,
            ..self
        };
        match label {
            Label::Use(kind, _) | Label::Free(kind, _) => step(*kind),
            Label::Combined(combined, _) => step(combined.kind),
            Label::Privileged(_) => Self { effort: self.effort + StepKind::PrivilegedPod as u32, ..self },
            Label::Unknown(_) => Self { unsure: true, ..self },
            Label::Pass | Label::Bound(_) | Label::Through(_) => self,
        }
    }
}

/// The numbers from 0 that have each key, in two flat lists.
pub struct Groups {
    starts: Vec<usize>,
    members: Vec<usize>,
}

impl Groups {
    pub fn new(keys: usize, members: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; keys + 1];
        members.clone().for_each(|(key, _)| starts[key + 1] += 1);
        (0..keys).for_each(|key| starts[key + 1] += starts[key]);
        let (mut free, mut sorted) = (starts.clone(), vec![0; starts[keys]]);
        for (key, member) in members {
            sorted[free[key]] = member;
            free[key] += 1;
        }
        Self { starts, members: sorted }
    }

    pub fn of(&self, key: usize) -> &[usize] {
        &self.members[self.starts[key]..self.starts[key + 1]]
    }
}

pub struct Search<'a> {
    pub graph: Graph<'a>,
    /// The edges into each node.
    pub incoming: Groups,
    /// The nodes that reach the target, each after the next on its chain.
    pub order: Vec<NodeId>,
    /// The first edge of each node's chain.
    first: Vec<Option<usize>>,
    costs: Vec<Option<Cost>>,
}

impl<'a> Search<'a> {
    pub fn run(graph: Graph<'a>) -> Self {
        let incoming = Groups::new(graph.nodes, graph.edges.iter().enumerate().map(|(id, edge)| (edge.to, id)));
        let (mut first, mut costs, mut order) = (vec![None; graph.nodes], vec![None; graph.nodes], vec![]);
        costs[graph.target] = Some(Cost::default());
        let mut pending = BinaryHeap::from([Reverse((Cost::default(), graph.target))]);
        while let Some(Reverse((cost, node))) = pending.pop() {
            if costs[node] != Some(cost) {
                continue;
            }
            order.push(node);
            for &id in incoming.of(node) {
                let Edge { from, label, .. } = &graph.edges[id];
                let cost = cost.after(label);
                if costs[*from].is_none_or(|best| cost < best) {
                    (costs[*from], first[*from]) = (Some(cost), Some(id));
                    pending.push(Reverse((cost, *from)));
                }
            }
        }
        Self { graph, incoming, order, first, costs }
    }

    pub fn first_edge(&self, node: NodeId) -> Option<&Edge<'a>> {
        self.first[node].map(|id| &self.graph.edges[id])
    }

    pub fn surely_reaches(&self, node: NodeId) -> bool {
        self.costs[node].is_some_and(|cost| !cost.unsure)
    }

    pub fn links(&self, rbac: &'a Rbac) -> Vec<Link<'a>> {
        let mut links: Vec<Link<'a>> = vec![];
        let mut places: Vec<Option<usize>> = vec![None; self.graph.subjects.len()];
        for &node in self.order.iter().filter(|&&node| node < self.graph.subjects.len() && node != self.graph.target) {
            let mut link = self.link(rbac, node);
            if let Some(next) = link.next.and_then(|next| places[next]).map(|place| &links[place]) {
                link.length += next.length;
                link.unknown = link.unknown.or_else(|| next.unknown.clone());
            }
            places[node] = Some(links.len());
            links.push(link);
        }
        links.sort_by_cached_key(|link| (link.length, link.node));
        links.iter().enumerate().for_each(|(place, link)| places[link.node] = Some(place));
        links.into_iter().update(|link| link.next = link.next.and_then(|node| places[node])).collect()
    }

    /// A subject's steps up to the next subject, whose node is left in `next`.
    fn link(&self, rbac: &'a Rbac, node: NodeId) -> Link<'a> {
        let (mut steps, mut next, mut unknown, mut bound) = (Vec::with_capacity(1), None, None, None);
        for Edge { to, label, .. } in std::iter::successors(self.first_edge(node), |edge| self.first_edge(edge.to)) {
            match (label, steps.last_mut()) {
                (Label::Bound(binding), _) => bound = Some(*binding),
                (Label::Use(kind, rule), _) => {
                    let grant = bound.take().map(|binding| Grant { binding, rule: &rbac.rules_of(binding)[*rule] });
                    steps.push(Step { grants: grant.into_iter().collect(), ..Step::new(*kind) });
                }
                (Label::Free(kind, object), _) => steps.push(Step { object: object.clone(), ..Step::new(*kind) }),
                (Label::Combined(step, _), _) => steps.push(Step::clone(step)),
                (Label::Through(object), Some(step)) => step.object = Some(object.clone()),
                (Label::Privileged(namespace), Some(step)) => {
                    (step.kind, step.object) = (StepKind::PrivilegedPod, Some(namespace.clone()));
                }
                (Label::Unknown(reason), _) => unknown = unknown.or_else(|| Some(reason.clone())),
                _ => {}
            }
            let subject = self.graph.subjects.get(*to);
            let gain = subject.cloned().map(Gain::Subject).or_else(|| self.graph.gains.get(to).cloned());
            if let (Some(gain), Some(step)) = (gain, steps.last_mut()) {
                step.gain = gain;
            }
            if subject.is_some() {
                next = Some(*to);
                break;
            }
        }
        Link { subject: self.graph.subjects[node].clone(), length: steps.len(), steps, next, unknown, node }
    }
}
