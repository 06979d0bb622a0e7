//! Values that many rows share, stored once.

use std::hash::Hash;
use std::ops::Index;

use indexmap::IndexSet;

pub type Id = u32;

#[derive(Debug)]
pub struct Pool<T>(IndexSet<T, foldhash::fast::RandomState>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Hash + Eq> Pool<T> {
    pub fn add(&mut self, value: T) -> Id {
        self.0.insert_full(value).0 as Id
    }

    /// Takes over another pool's values. Gives the new id of each.
    pub fn absorb(&mut self, other: Self) -> Vec<Id> {
        other.0.into_iter().map(|value| self.add(value)).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl Pool<String> {
    pub fn add_text(&mut self, text: &str) -> Id {
        self.0.get_index_of(text).map_or_else(|| self.add(text.to_owned()), |id| id as Id)
    }
}

impl<T> Index<Id> for Pool<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.0[id as usize]
    }
}
