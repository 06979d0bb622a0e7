//! The rights that subjects have on one side and not on the other.

use foldhash::HashSet;
use gatehouse_model::Access;
use gatehouse_rbac::{Binding, MASTERS, Rbac, Rule, Subject};
use itertools::Itertools;
use serde::Serialize;

use crate::report::Name;
use crate::scope::Scopes;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change<'a> {
    pub subject: Name<'a>,
    /// Empty for the whole cluster.
    pub namespace: &'a str,
    pub rule: Rule,
    pub binding: Name<'a>,
    role_ref: Name<'a>,
    /// False when the other side may hold the right in a part that could not be read.
    pub certain: bool,
}

/// Each right is given for the subject that its binding names, and counts as held if any of its groups holds it.
pub fn only_in<'a>(side: &'a Rbac, other: &Rbac, narrowed: &str) -> Vec<Change<'a>> {
    let scopes = Scopes::new(side.state().discovery());
    let masters = Subject::group(MASTERS);
    let mut changes = vec![];
    for subject in side.subjects().filter(|&subject| *subject != masters).sorted() {
        let in_view = |binding: &&Binding| narrowed.is_empty() || [narrowed, ""].contains(&binding.namespace());
        for (namespace, bindings) in &side.bindings_of(subject).filter(in_view).chunk_by(|binding| binding.namespace())
        {
            let others = other.bindings_for_in(&subject.identity(), namespace);
            let held: HashSet<&Rule> = others.iter().flat_map(|binding| other.rules_of(binding)).collect();
            let scope = Some(namespace).filter(|namespace| !namespace.is_empty());
            let certain = other.gaps(scope, others).is_empty();
            let mut reported = HashSet::default();
            for binding in bindings {
                let changed = side.rules_of(binding).iter().filter(|rule| !held.contains(rule));
                let missing = changed.flat_map(Rule::permissions).filter(|permission| {
                    let Access { verb, group, resource, subresource, name, path, .. } = *permission;
                    scopes.is_in_force(binding, permission)
                        && !held.iter().any(|rule| rule.covers(permission))
                        && reported.insert([verb, group, resource, subresource, name, path])
                });
                let rules = Rule::joined(missing);
                let (subject, role_ref, binding) =
                    (subject.into(), (&binding.role_ref).into(), (&binding.object).into());
                changes.extend(rules.into_iter().map(|rule| Change {
                    subject,
                    namespace,
                    rule,
                    binding,
                    role_ref,
                    certain,
                }));
            }
        }
    }
    changes
}

/// Whether the change gives somebody a role that is defined outside the files, and so could hold anything.
pub fn adds_unseen_role(binding: &Binding, new: &Rbac, old: &Rbac, narrowed: &str) -> bool {
    let had_it = |subject: &Subject| {
        let held = old.bindings_for_in(&subject.identity(), binding.namespace());
        held.iter().any(|before| before.role_ref == binding.role_ref)
    };
    (narrowed.is_empty() || [narrowed, ""].contains(&binding.namespace()))
        && crate::load::lacks_role(new, binding)
        && !binding.subjects.iter().all(had_it)
}
