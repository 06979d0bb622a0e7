//! Patterns: documents that describe what an object must look like.

mod matcher;
mod scalar;

pub use self::matcher::Mismatch;
pub use self::scalar::Scalar;
use crate::template::Prepare;
use crate::val::{Map, Val};

#[derive(Debug)]
pub enum Pattern {
    Scalar(Scalar),
    List(Vec<Pattern>),
    /// In the order in which Kyverno checks them, which decides the path that a failure names.
    Map(Vec<Entry>),
}

#[derive(Debug)]
pub struct Entry {
    anchor: Option<Anchor>,
    key: String,
    /// The key is a label's or an annotation's, and holds wildcards.
    wild: bool,
    value: Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `(key)`: if this holds, so must its siblings.
    Condition,
    /// `<(key)`: if this does not hold, the rule is skipped.
    Global,
    /// `=(key)`: this must hold if the key is there.
    Equality,
    /// `^(key)`: this must hold for one item of the list.
    Existence,
    /// `X(key)`: the key must not be there.
    Negation,
    /// `+(key)`: a mutation adds this unless the key is there.
    Add,
}

impl Anchor {
    /// A key's anchor, and the key without it.
    pub fn split(key: &str) -> (Option<Self>, &str) {
        let inner = key.trim().strip_suffix(')').and_then(|rest| rest.split_once('('));
        let Some((sign, name)) = inner.filter(|(_, name)| !name.is_empty()) else { return (None, key) };
        let anchor = match sign {
            "" => Self::Condition,
            "<" => Self::Global,
            "=" => Self::Equality,
            "^" => Self::Existence,
            "X" => Self::Negation,
            "+" => Self::Add,
            _ => return (None, key),
        };
        (Some(anchor), name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Other,
    Metadata,
    Labels,
}

impl Entry {
    /// Whether it is checked with the anchors of its map, ahead of the other keys.
    fn is_guard(&self) -> bool {
        self.anchor.is_some_and(|anchor| anchor != Anchor::Global)
    }

    fn has_anchors(&self) -> bool {
        self.anchor.is_some() || self.value.has_anchors()
    }
}

impl Pattern {
    pub fn new(document: &Val<'_>) -> Self {
        Self::compile(document, Within::Other)
    }

    fn compile(document: &Val<'_>, within: Within) -> Self {
        match document {
            Val::List(items) => Self::List(items.iter().map(|item| Self::new(&item)).collect()),
            Val::Map(map) => Self::Map(Self::entries(map, within)),
            scalar => Self::Scalar(Scalar::new(scalar)),
        }
    }

    fn entries(map: &Map<'_>, within: Within) -> Vec<Entry> {
        let entries = map.iter().map(|(written, value)| {
            let (anchor, key) = match Anchor::split(&written) {
                (Some(Anchor::Add), _) => (None, &*written),
                split => split,
            };
            let inner = match (within, key) {
                (_, "metadata") => Within::Metadata,
                (Within::Metadata, "labels" | "annotations") => Within::Labels,
                _ => Within::Other,
            };
            let wild = within == Within::Labels && key.contains(['*', '?']);
            Entry { anchor, key: key.into(), wild, value: Self::compile(&value, inner) }
        });
        let (mut ordered, rest): (Vec<_>, Vec<_>) = entries.partition(Entry::is_guard);
        let (anchored, plain): (Vec<_>, Vec<_>) = rest.into_iter().partition(Entry::has_anchors);
        ordered.extend(anchored.into_iter().rev().chain(plain));
        ordered
    }

    fn has_anchors(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::List(items) => items.iter().any(Self::has_anchors),
            Self::Map(entries) => entries.iter().any(Entry::has_anchors),
        }
    }
}

impl Prepare for Pattern {
    fn prepare(document: &Val<'_>) -> Result<Self, String> {
        Ok(Self::new(document))
    }
}

/// `anyPattern`.
impl Prepare for Vec<Pattern> {
    fn prepare(document: &Val<'_>) -> Result<Self, String> {
        if let Pattern::List(patterns) = Pattern::new(document) { Ok(patterns) } else { Err("must be a list".into()) }
    }
}
