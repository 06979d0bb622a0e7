//! An expression with its names and functions resolved.

use std::sync::Arc;

use regex::Regex;

use crate::Function;
use crate::operators::Operator;

#[derive(Debug)]
pub enum Node {
    /// A literal that JSON can hold, which costs nothing to evaluate.
    Json(serde_json::Value),
    Uint(u64),
    Bytes(Vec<u8>),
    Type(&'static str),
    Input(String),
    /// A comprehension's variable, by its depth.
    Local(usize),
    /// A field of `variables`.
    Lazy(usize),
    /// `variables` itself, with as many fields as were declared at this point.
    AllLazy(usize),
    Select {
        of: Box<Node>,
        field: String,
        mode: Selection,
    },
    Index {
        of: Box<Node>,
        key: Box<Node>,
        optional: bool,
    },
    Not(Box<Node>),
    Negate(Box<Node>),
    /// `&&`, which `false` decides, or `||`, which `true` does.
    Logic {
        decider: bool,
        left: Box<Node>,
        right: Box<Node>,
    },
    Conditional(Box<[Node; 3]>),
    Binary(Operator, Box<Node>, Box<Node>),
    /// `or`, and `orValue`, which unwraps.
    Or {
        first: Box<Node>,
        otherwise: Box<Node>,
        unwrap: bool,
    },
    /// `optMap`, which wraps, and `optFlatMap`.
    OptionalMap {
        of: Box<Node>,
        body: Box<Node>,
        wrap: bool,
    },
    Bind {
        value: Box<Node>,
        body: Box<Node>,
    },
    Call {
        overloads: Vec<&'static Function>,
        args: Vec<Node>,
        pattern: Option<Arc<Regex>>,
    },
    List(Vec<Element>),
    Map {
        type_name: String,
        entries: Vec<(Node, Element)>,
    },
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Plain,
    Optional,
    Has,
}

/// A value in a literal. An `optional` one is left out when it is empty.
#[derive(Debug)]
pub struct Element {
    pub value: Node,
    pub optional: bool,
}

#[derive(Debug)]
pub struct Loop {
    pub kind: Fold,
    pub range: Node,
    pub two_variables: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    SortBy,
}
