//! What one identity holds, and which binding each permission rests on.

use std::collections::BTreeMap;

use super::graph::NodeId;
use super::powers::Ask;
use crate::{Binding, Grant, Rule};

/// A role's rules in one scope.
#[derive(Clone, Copy)]
pub struct Held<'a, 'k> {
    pub scope: &'k str,
    pub rules: &'a [Rule],
    pub binding: Option<&'a Binding>,
}

/// The rights that one request can draw on, sorted by scope.
pub struct Holder<'a, 'k> {
    pub node: NodeId,
    pub held: Vec<Held<'a, 'k>>,
}

/// That a permission is held.
#[derive(Clone, Copy)]
pub struct Proof<'a> {
    pub grant: Option<Grant<'a>>,
    /// The binding that gives it, if no other does.
    pub only: Option<&'a Binding>,
}

impl Proof<'_> {
    /// This proof, now that it has a substitute.
    fn or(self, other: Self) -> Self {
        Self { only: self.only.filter(|_| self.rests_on_the_same(other)), ..self }
    }

    /// Whether one binding alone gives both, so that they stand and fall together.
    pub fn rests_on_the_same(self, other: Self) -> bool {
        self.only.zip(other.only).is_some_and(|(one, other)| one.id == other.id)
    }
}

impl<'a, 'k> Holder<'a, 'k> {
    pub fn exactly_in(&self, scope: &str) -> &[Held<'a, 'k>] {
        crate::index::run_of(&self.held, |held| held.scope.cmp(scope))
    }

    fn in_force(&self, scope: &str) -> impl Iterator<Item = &Held<'a, 'k>> {
        self.exactly_in("").iter().chain(if scope.is_empty() { &[] } else { self.exactly_in(scope) })
    }

    pub fn proof(&self, scope: &str, allows: impl Fn(&Rule) -> bool) -> Option<Proof<'a>> {
        let mut found =
            self.in_force(scope).filter_map(|held| Some((held, held.rules.iter().find(|rule| allows(rule))?)));
        let (held, rule) = found.next()?;
        let only = held.binding.filter(|_| found.next().is_none());
        Some(Proof { grant: held.binding.map(|binding| Grant { binding, rule }), only })
    }

    pub fn may(&self, scope: &str, asks: &[Ask], name: &str) -> Option<Proof<'a>> {
        self.proof(scope, |rule| asks.iter().any(|ask| ask.allowed(rule, name)))
    }

    pub fn may_for_some_name(&self, scope: &str, ask: Ask) -> Option<Proof<'a>> {
        self.proof(scope, |rule| ask.names(rule).next().is_some())
    }

    /// For every name at once, in one pass.
    pub fn permit(&self, scope: &str, ask: Ask) -> Permit<'a> {
        let mut proofs: BTreeMap<&'a str, Proof<'a>> = BTreeMap::new();
        for &Held { rules, binding, .. } in self.in_force(scope) {
            for rule in rules {
                let proof = Proof { grant: binding.map(|binding| Grant { binding, rule }), only: binding };
                for name in ask.names(rule) {
                    proofs.entry(name).and_modify(|first| *first = first.or(proof)).or_insert(proof);
                }
            }
        }
        Permit(proofs)
    }

    /// The names for which this is allowed, where `""` is any.
    pub fn names(&self, scope: &str, ask: Ask) -> Vec<(&'a str, Proof<'a>)> {
        let permit = self.permit(scope, ask);
        permit.0.keys().filter_map(|&name| Some((name, permit.of(name)?))).collect()
    }
}

/// The proofs of one permission by name, where `""` is any.
pub struct Permit<'a>(BTreeMap<&'a str, Proof<'a>>);

impl<'a> Permit<'a> {
    pub fn of(&self, name: &str) -> Option<Proof<'a>> {
        [name, ""].into_iter().filter_map(|name| self.0.get(name).copied()).reduce(Proof::or)
    }
}
