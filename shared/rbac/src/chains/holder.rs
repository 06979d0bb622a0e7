//! What one identity holds, and which binding each permission rests on.

use itertools::Itertools;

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

    /// The names for which this is allowed, where `""` is any.
    pub fn names(&self, scope: &str, ask: Ask) -> Vec<(&'a str, Proof<'a>)> {
        let names = self.in_force(scope).flat_map(|held| held.rules).flat_map(|rule| ask.names(rule)).unique();
        names.filter_map(|name| Some((name, self.may(scope, &[ask], name)?))).collect()
    }
}
