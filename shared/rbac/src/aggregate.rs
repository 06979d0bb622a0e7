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
    // When a file empties or unlabels the last source of a stored role's rules, the controller takes them back.
    let from_files = roles.iter().filter(|role| is_from_file(role));
    let rules_in_files: HashSet<&Rule> = from_files.flat_map(|role| &role.rules).collect();
    let was_collected = |role: usize| {
        let had_a_source =
            || !reached[role].is_empty() || roles[role].rules.iter().any(|rule| rules_in_files.contains(rule));
        !roles[role].selectors.is_empty() && !is_from_file(&roles[role]) && had_a_source()
    };
    // The controller writes nothing when it collects nothing, and a loop of roles passes its own rules round.
    let keeps_own = |role: usize| {
        let collects = reached[role].iter().any(|&other| !roles[other].rules.is_empty());
        reached[role].contains(&role) || !collects && !was_collected(role)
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

fn is_from_file(role: &Role) -> bool {
    matches!(role.object.origin(), Origin::File { .. })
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use gatehouse_model::{Object, SourceFile};
    use serde_json::json;

    use super::*;

    /// A role labelled `into: <into>` that has one rule, for `verb`, and if it aggregates selects `into: <name>`.
    fn role(name: &str, into: &str, verb: &str, aggregates: bool, stored: bool) -> Role {
        let file = Arc::new(SourceFile { name: "roles.yaml".into(), text: String::new() });
        let origin = if stored { Origin::Cluster } else { Origin::File { file, line: 1, offset: 0 } };
        let aggregation = aggregates.then(|| json!({"clusterRoleSelectors": [{"matchLabels": {"into": name}}]}));
        let value = json!({"kind": "ClusterRole", "metadata": {"name": name, "labels": {"into": into}},
            "aggregationRule": aggregation, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]});
        Role::read(&Object::from_value(&value, origin)).unwrap()
    }

    fn verbs_of_the_first(mut roles: Vec<Role>) -> Vec<String> {
        aggregate(&mut roles);
        roles[0].rules.iter().flat_map(|rule| rule.verbs.clone()).sorted().collect()
    }

    #[test]
    fn own_rules_last_only_while_nothing_is_collected() {
        let (top, middle) = (role("top", "", "own", true, false), role("middle", "top", "get", true, false));
        assert_eq!(verbs_of_the_first(vec![top.clone()]), ["own"]);
        assert_eq!(verbs_of_the_first(vec![top.clone(), middle.clone()]), ["get"]);
        assert_eq!(verbs_of_the_first(vec![top, middle, role("leaf", "middle", "list", false, false)]), ["list"]);
    }

    #[test]
    fn a_loop_may_keep_the_rules_of_any_of_its_roles() {
        let roles = vec![role("a", "b", "get", true, false), role("b", "a", "list", true, false)];
        assert_eq!(verbs_of_the_first(roles), ["get", "list"]);
    }

    #[test]
    fn a_stored_role_loses_only_what_came_from_the_changed_one() {
        let stored = role("top", "", "get", true, true);
        assert_eq!(verbs_of_the_first(vec![stored.clone(), role("other", "", "list", false, false)]), ["get"]);
        assert_eq!(verbs_of_the_first(vec![stored, role("unlabelled", "", "get", false, false)]), [""; 0]);
    }
}
