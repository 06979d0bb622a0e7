//! What the aggregation controller would make of a set of ClusterRoles.

use foldhash::{HashMap, HashSet};
use gatehouse_model::{LabelSelector, Origin};
use itertools::{Either, Itertools};

use crate::{Role, Rule};

/// Replaces the rules of each aggregating role with those of the roles that it selects, at any depth.
pub fn aggregate(roles: &mut [Role]) {
    let selected = selections(roles);
    let reached = |start: usize| {
        let (mut seen, mut order, mut pending) = (HashSet::default(), vec![], vec![start]);
        while let Some(role) = pending.pop() {
            let new = selected[role].iter().copied().filter(|&next| seen.insert(next)).collect_vec();
            order.extend(&new);
            pending.extend(new);
        }
        order
    };
    let reached: Vec<Vec<usize>> = (0..roles.len()).map(reached).collect();
    // The controller writes nothing when it collects nothing, and a loop of roles passes its own rules round.
    let keeps_own = |role: usize| {
        let collects = reached[role].iter().any(|&other| !roles[other].rules.is_empty());
        reached[role].contains(&role) || !collects && !was_collected(&roles[role])
    };
    let keeps_own = (0..roles.len()).map(keeps_own).collect_vec();
    let collect = |role: usize| {
        let sources = reached[role].iter().chain([&role]).filter(|&&source| keeps_own[source]);
        (role, sources.flat_map(|&source| &roles[source].rules).unique().cloned().collect())
    };
    let aggregating = (0..roles.len()).filter(|&role| !roles[role].selectors.is_empty());
    for (role, rules) in aggregating.map(collect).collect::<Vec<(usize, Vec<Rule>)>>() {
        roles[role].rules = rules;
    }
}

/// Whether the role's present rules are the controller's own work, which it takes back when their source goes.
fn was_collected(role: &Role) -> bool {
    !role.selectors.is_empty() && !matches!(role.object.origin(), Origin::File { .. })
}

/// For each role, the others that its selectors match.
fn selections(roles: &[Role]) -> Vec<Vec<usize>> {
    let mut by_label: HashMap<(&String, &String), Vec<usize>> = HashMap::default();
    for (i, role) in roles.iter().enumerate() {
        role.object.labels().iter().for_each(|label| by_label.entry(label).or_default().push(i));
    }
    let matching = |selector: &LabelSelector| {
        let candidates = match selector.match_labels.iter().next() {
            Some(label) => Either::Left(by_label.get(&label).into_iter().flatten().copied()),
            None => Either::Right(0..roles.len()),
        };
        candidates.filter(|&other| selector.matches(roles[other].object.labels())).collect_vec()
    };
    let select = |(i, role): (usize, &Role)| role.selectors.iter().flat_map(matching).filter(|&j| j != i).collect();
    roles.iter().enumerate().map(select).collect()
}
