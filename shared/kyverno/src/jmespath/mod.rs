//! JMESPath as Kyverno runs it, where a key that is not there is an error rather than null.

mod eval;
mod functions;

use gatehouse_model::suggest::hint;
use jpx_core::ast::{Ast, Comparator};

pub use self::eval::{Host, Root};
pub use self::functions::FUNCTIONS;
use self::functions::Function;
use crate::fault::{Eval, MAX_DEPTH};
use crate::val::Val;

/// Each projection costs the parser a few stack frames, and it does not count them.
const MAX_PROJECTIONS: usize = 100;

#[derive(Debug)]
pub struct Query {
    pub text: String,
    node: Node,
}

#[derive(Debug)]
enum Node {
    Current,
    Literal(Val<'static>),
    Field(String),
    Index(i32),
    Slice(Option<i32>, Option<i32>, i32),
    /// `a.b`: a missing key on the left is an error.
    Child(Box<Node>, Box<Node>),
    /// `a | b`: a missing key on either side is null.
    Pipe(Box<Node>, Box<Node>),
    Project {
        list: Box<Node>,
        filter: Option<Box<Node>>,
        each: Box<Node>,
    },
    Flatten(Box<Node>),
    Values(Box<Node>),
    Or(Box<Node>, Box<Node>),
    And(Box<Node>, Box<Node>),
    Not(Box<Node>),
    Compare(Comparator, Box<Node>, Box<Node>),
    List(Vec<Node>),
    Map(Vec<(std::sync::Arc<str>, Node)>),
    /// `key` is the `&expression` argument, which `args` leaves out.
    Call {
        function: &'static Function,
        args: Vec<Node>,
        key: Option<Box<Node>>,
    },
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let incorrect = |why: String| format!("incorrect query {text}: {why}");
        if projections(text) > MAX_PROJECTIONS {
            return Err(incorrect(format!("it has more than {MAX_PROJECTIONS} brackets and wildcards")));
        }
        let ast = jpx_core::parse(text).map_err(|error| incorrect(error.reason.to_string()))?;
        Ok(Self { node: Node::compile(ast, text, 0).map_err(incorrect)?, text: text.into() })
    }

    /// Whether `name` appears as a word that follows no dot: Kyverno's test for loading a context entry.
    pub fn mentions(&self, name: &str) -> bool {
        self.text.match_indices(name).any(|(at, _)| {
            !self.text[..at].ends_with(|c: char| c == '.' || c.is_ascii_alphanumeric())
                && !self.text[at + name.len()..].starts_with(|c: char| c == '_' || c.is_ascii_alphanumeric())
        })
    }

    pub fn search<'a>(&self, root: Root<'_, 'a>, host: &Host<'_>) -> Eval<Val<'a>> {
        host.eval(&self.node, root)
    }
}

/// Counts `[` and `*` outside quotes.
fn projections(text: &str) -> usize {
    let (mut count, mut quote, mut chars) = (0, None, text.chars());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => _ = chars.next(),
            (Some(open), _) if open == c => quote = None,
            (None, '\'' | '"' | '`') => quote = Some(c),
            (None, '[' | '*') => count += 1,
            _ => {}
        }
    }
    count
}

impl Node {
    fn compile(ast: Ast, text: &str, depth: usize) -> Result<Self, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let plain = |ast: Ast| Self::compile(ast, text, depth + 1);
        let boxed = |ast: Box<Ast>| plain(*ast).map(Box::new);
        Ok(match ast {
            Ast::Identity { .. } => Self::Current,
            Ast::Literal { value, .. } => Self::Literal(Val::owned(&value)),
            Ast::Field { name, .. } => Self::Field(name),
            Ast::Index { idx, .. } => Self::Index(idx),
            Ast::Slice { step: 0, .. } => return Err("a slice's step cannot be 0".into()),
            Ast::Slice { start, stop, step, .. } => Self::Slice(start, stop, step),
            Ast::Subexpr { offset, lhs, rhs } => {
                // The parser gives `.` and `|` one node, and Kyverno forgives a missing key before a slice too.
                let sliced = matches!(&*rhs, Ast::Projection { lhs, .. } if matches!(**lhs, Ast::Slice { .. }));
                let piped = sliced || text.as_bytes().get(offset) == Some(&b'|');
                (if piped { Self::Pipe } else { Self::Child })(boxed(lhs)?, boxed(rhs)?)
            }
            Ast::Projection { lhs, rhs, .. } => match *rhs {
                Ast::Condition { predicate, then, .. } => {
                    Self::Project { list: boxed(lhs)?, filter: Some(boxed(predicate)?), each: boxed(then)? }
                }
                each => Self::Project { list: boxed(lhs)?, filter: None, each: plain(each)?.into() },
            },
            Ast::Flatten { node, .. } => Self::Flatten(boxed(node)?),
            Ast::ObjectValues { node, .. } => Self::Values(boxed(node)?),
            Ast::Or { lhs, rhs, .. } => Self::Or(boxed(lhs)?, boxed(rhs)?),
            Ast::And { lhs, rhs, .. } => Self::And(boxed(lhs)?, boxed(rhs)?),
            Ast::Not { node, .. } => Self::Not(boxed(node)?),
            Ast::Comparison { comparator, lhs, rhs, .. } => Self::Compare(comparator, boxed(lhs)?, boxed(rhs)?),
            Ast::MultiList { elements, .. } => Self::List(elements.into_iter().map(plain).collect::<Result<_, _>>()?),
            Ast::MultiHash { elements, .. } => {
                let entries = elements.into_iter().map(|pair| Ok((pair.key.into(), plain(pair.value)?)));
                Self::Map(entries.collect::<Result<_, String>>()?)
            }
            Ast::Function { name, args: given, .. } => {
                let function = FUNCTIONS.iter().find(|function| function.name == name).ok_or_else(|| {
                    format!("unknown function: {name}{}", hint(&name, FUNCTIONS.iter().map(|function| function.name)))
                })?;
                function.check_count(given.len())?;
                let (mut args, mut key) = (Vec::new(), None);
                for arg in given {
                    match arg {
                        Ast::Expref { ast, .. } => key = Some(boxed(ast)?),
                        value => args.push(plain(value)?),
                    }
                }
                Self::Call { function, args, key }
            }
            _ => return Err("it uses syntax that Kyverno does not have".into()),
        })
    }
}
