//! Places in a document, as Kyverno and Kubernetes spell them.

use std::fmt::Write;

use serde_json::Value;

use crate::val::{Map, Val};

#[derive(Clone, Copy)]
pub enum Segment<'p> {
    Key(&'p str),
    Index(usize),
}

/// Lives on the stack, and becomes text only when something fails.
#[derive(Clone, Copy, Default)]
pub struct Path<'p>(Option<(&'p Path<'p>, Segment<'p>)>);

impl<'p> Path<'p> {
    pub fn key(&'p self, key: &'p str) -> Self {
        Self(Some((self, Segment::Key(key))))
    }

    pub fn index(&'p self, index: usize) -> Self {
        Self(Some((self, Segment::Index(index))))
    }

    pub fn segments(&self) -> Vec<Segment<'p>> {
        let links = std::iter::successors(self.0, |(parent, _)| parent.0);
        let mut segments: Vec<_> = links.map(|(_, segment)| segment).collect();
        segments.reverse();
        segments
    }

    /// `/spec/containers/0`, or nothing for the root.
    pub fn pointer(&self) -> String {
        self.segments().into_iter().fold(String::new(), |mut text, segment| {
            _ = match segment {
                Segment::Key(key) => write!(text, "/{key}"),
                Segment::Index(index) => write!(text, "/{index}"),
            };
            text
        })
    }

    /// `spec.containers[0]`.
    pub fn field(&self) -> String {
        self.segments().into_iter().fold(String::new(), |mut text, segment| {
            _ = match segment {
                Segment::Key(key) if key.contains(['.', '/']) => write!(text, "[{key}]"),
                Segment::Key(key) if text.is_empty() => write!(text, "{key}"),
                Segment::Key(key) => write!(text, ".{key}"),
                Segment::Index(index) => write!(text, "[{index}]"),
            };
            text
        })
    }

    /// The field of `within` that a query's result was borrowed from.
    pub fn find(&self, part: &Val<'_>, within: &Value) -> Option<String> {
        let Val::Map(Map::Borrowed(wanted)) = part else { return None };
        match within {
            Value::Object(map) if std::ptr::eq(map, *wanted) => Some(self.field()),
            Value::Object(map) => map.iter().find_map(|(key, value)| self.key(key).find(part, value)),
            Value::Array(items) => items.iter().enumerate().find_map(|(i, item)| self.index(i).find(part, item)),
            _ => None,
        }
    }
}

/// Resolves `.` and `..`, as Go's `path.Join` does.
pub fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            ".." if rooted => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if rooted => format!("/{joined}"),
        joined if joined.is_empty() && !path.is_empty() => ".".into(),
        joined => joined,
    }
}
