//! Resolves a syntax tree's names, and makes the checks of the server's type checker that need no type parameters.

mod calls;
mod literals;
mod macros;

use cel::IdedExpr;
use cel::common::ast::{Expr, SelectExpr};
use gatehouse_model::suggest;

use crate::tree::{Node, Selection};
use crate::{CompileError, Env, Type};

type Compiled<T = (Node, Type)> = Result<T, CompileError>;

/// cel-go's limit. It also keeps evaluation within a thread's stack.
const MAX_DEPTH: usize = 250;

const TYPE_NAMES: [&str; 13] = [
    "bool",
    "bytes",
    "double",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

pub struct Compiler<'e> {
    env: &'e Env,
    locals: Vec<(&'e str, Type)>,
    depth: usize,
    pub deepest: usize,
    /// The arguments of `format` may mix types.
    in_format: bool,
    pub reads: Vec<String>,
}

impl<'e> Compiler<'e> {
    pub fn new(env: &'e Env) -> Self {
        Self { env, locals: Vec::new(), depth: 0, deepest: 0, in_format: false, reads: Vec::new() }
    }

    pub fn compile(&mut self, syntax: &'e IdedExpr) -> Compiled {
        if self.depth == MAX_DEPTH {
            return Err(CompileError(format!("the expression is nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let compiled = match &syntax.expr {
            Expr::Literal(literal) => Ok(literals::scalar(literal)),
            Expr::Ident(name) => self.name(name).ok_or_else(|| self.undeclared(name)),
            Expr::Select(select) => self.select(syntax, select),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(expansion) => self.standard_macro(expansion),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map("", &map.entries),
            Expr::Struct(object) => self.object(object),
            Expr::Unspecified => Err(CompileError("the expression is empty".into())),
        };
        self.depth -= 1;
        compiled
    }

    fn boxed(&mut self, syntax: &'e IdedExpr) -> Compiled<Box<Node>> {
        Ok(Box::new(self.compile(syntax)?.0))
    }

    fn condition(&mut self, syntax: &'e IdedExpr) -> Compiled<Node> {
        let (node, found) = self.compile(syntax)?;
        if Type::Bool.accepts(found) { Ok(node) } else { Err(wrong_type(Type::Bool, found)) }
    }

    fn name(&mut self, name: &str) -> Option<(Node, Type)> {
        if let Some(depth) = self.locals.iter().rposition(|(local, _)| *local == name) {
            return Some((Node::Local(depth), self.locals[depth].1));
        }
        let name = name.trim_start_matches('.');
        if let Some((_, declared)) = self.env.names.iter().rfind(|(declared, _)| declared == name) {
            self.reads.push(name.to_owned());
            return Some((Node::Input(name.to_owned()), *declared));
        }
        if let Some(fields) = self.env.lazy.as_ref().filter(|_| name == "variables") {
            return Some((Node::AllLazy(fields.len()), Type::Any));
        }
        TYPE_NAMES.into_iter().find(|known| *known == name).map(|name| (Node::Type(name), Type::Named("type")))
    }

    fn undeclared(&self, name: &str) -> CompileError {
        let declared = self.env.names.iter().map(|(name, _)| name.as_str());
        let known = declared.chain(self.locals.iter().map(|(name, _)| *name));
        let known = known.chain(self.env.lazy.iter().map(|_| "variables"));
        CompileError(format!("undeclared reference to '{name}'{}", suggest::hint(name, known)))
    }

    /// `a.b.c`, where that may be one declared name. None has more than three parts.
    fn qualified(&self, syntax: &IdedExpr, parts: usize) -> Option<String> {
        match &syntax.expr {
            Expr::Ident(name) if self.locals.iter().all(|(local, _)| local != name) => Some(name.clone()),
            Expr::Select(select) if !select.test && parts > 1 => {
                Some(self.qualified(&select.operand, parts - 1)? + "." + &select.field)
            }
            _ => None,
        }
    }

    fn select(&mut self, whole: &IdedExpr, select: &'e SelectExpr) -> Compiled {
        if let Some(declared) = self.qualified(whole, 3).and_then(|name| self.name(&name)) {
            return Ok(declared);
        }
        self.field(&select.operand, &select.field, if select.test { Selection::Has } else { Selection::Plain })
    }

    fn field(&mut self, of: &'e IdedExpr, field: &str, mode: Selection) -> Compiled {
        let (of, from) = self.compile(of)?;
        if let Node::AllLazy(_) = of {
            return self.lazy(field, mode);
        }
        if !from.is_open() && !matches!(from, Type::Map | Type::Optional | Type::Named(_)) {
            return Err(CompileError(format!("type '{}' does not support field selection", from.name())));
        }
        let returns = match (mode, from) {
            (Selection::Has, _) => Type::Bool,
            (Selection::Optional, _) | (_, Type::Optional) => Type::Optional,
            (_, Type::Dyn) => Type::Dyn,
            _ => Type::Any,
        };
        let field = if self.env.escaped_fields { unescape(field) } else { field.to_owned() };
        Ok((Node::Select { of: Box::new(of), field, mode }, returns))
    }

    fn lazy(&self, field: &str, mode: Selection) -> Compiled {
        let fields = self.env.lazy.as_deref().unwrap_or_default();
        let Some(index) = fields.iter().rposition(|(name, _)| name == field) else {
            let hint = suggest::hint(field, fields.iter().map(|(name, _)| name.as_str()));
            return Err(CompileError(format!("undefined field '{field}' in variables{hint}")));
        };
        if mode == Selection::Plain {
            return Ok((Node::Lazy(index), fields[index].1));
        }
        let only = crate::tree::Element { value: Node::Lazy(index), optional: false };
        let of = Box::new(Node::Map { type_name: String::new(), entries: vec![(Node::Json(field.into()), only)] });
        let returns = if mode == Selection::Has { Type::Bool } else { Type::Optional };
        Ok((Node::Select { of, field: field.to_owned(), mode }, returns))
    }
}

fn wrong_type(wanted: Type, found: Type) -> CompileError {
    CompileError(format!("expected type '{}' but found '{}'", wanted.name(), found.name()))
}

fn unescape(field: &str) -> String {
    let (mut plain, mut rest) = (String::new(), field);
    while let Some((before, after)) = rest.split_once("__")
        && let Some((word, after)) = after.split_once("__")
    {
        plain += before;
        plain += match word {
            "underscores" => "__",
            "dot" => ".",
            "dash" => "-",
            "slash" => "/",
            keyword => keyword,
        };
        rest = after;
    }
    plain + rest
}
