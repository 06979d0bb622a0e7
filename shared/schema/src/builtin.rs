//! The built-in types, from the table that `shared/schema/capture` writes. A line is parsed when it is first used.

use std::sync::{LazyLock, OnceLock};

use crate::node::{Dialect, Node};

const TABLE: &str = include_str!("types.txt");

struct Line {
    name: &'static str,
    schema: &'static str,
    node: OnceLock<Node>,
}

/// Sorted by name.
static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let lines = TABLE.lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, schema)| Line { name, schema, node: OnceLock::new() }).collect()
});

#[derive(Clone, Copy, Debug)]
pub struct TypeId(usize);

/// The Kubernetes version that the table describes.
pub fn version() -> &'static str {
    TABLE.lines().next().unwrap_or_default()
}

/// A type such as `core.v1.Probe`, or a kind such as `apps/v1/Deployment`.
pub fn find(name: &str) -> Option<TypeId> {
    LINES.binary_search_by_key(&name, |line| line.name).ok().map(TypeId)
}

pub fn node(id: TypeId) -> &'static Node {
    let Line { name, schema, node } = &LINES[id.0];
    let parse = || Node { name, ..Node::parse(&serde_json::from_str(schema).unwrap_or_default(), Dialect::BuiltIn) };
    node.get_or_init(parse).resolved()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::Shape;

    #[test]
    fn every_line_is_found_and_describes_a_struct() {
        assert!(LINES.len() > 400);
        for line in LINES.iter() {
            assert!(matches!(node(find(line.name).unwrap()).shape, Shape::Object { .. }), "{}", line.name);
        }
    }
}
