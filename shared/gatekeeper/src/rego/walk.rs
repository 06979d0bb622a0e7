//! Visits every statement and expression of a module, outermost first.

use regorus::unstable::{Expr, Literal, LiteralStmt, Module, Query, Rule, RuleHead};

pub enum Node<'a> {
    Query(&'a Query),
    Expr(&'a Expr),
}

pub fn nodes(module: &Module) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    for rule in &module.policy {
        let Rule::Spec { head, bodies, .. } = &**rule else { continue };
        let (name, output) = match head {
            RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
                (refr, assign.as_ref().map(|it| &it.value))
            }
            RuleHead::Set { refr, key, .. } => (refr, key.as_ref()),
        };
        let outputs = output.into_iter().chain(bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value)));
        found.extend(outputs.chain([name]).map(|it| Node::Expr(it)));
        found.extend(bodies.iter().map(|body| Node::Query(&body.query)));
    }
    let mut next = 0;
    while let Some(node) = found.get(next) {
        let children = match node {
            Node::Query(query) => statements(query),
            Node::Expr(expr) => parts(expr),
        };
        found.extend(children);
        next += 1;
    }
    found
}

fn statements(query: &Query) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    for statement in &query.stmts {
        match &statement.literal {
            Literal::SomeVars { .. } => {}
            Literal::SomeIn { collection: expr, .. } | Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => {
                found.push(Node::Expr(expr));
            }
            Literal::Every { domain, query, .. } => found.extend([Node::Expr(domain), Node::Query(query)]),
        }
        found.extend(statement.with_mods.iter().map(|it| Node::Expr(&it.r#as)));
    }
    found
}

fn parts(expr: &Expr) -> Vec<Node<'_>> {
    match expr {
        Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
            vec![Node::Expr(term), Node::Query(query)]
        }
        Expr::ObjectCompr { key, value, query, .. } => vec![Node::Expr(key), Node::Expr(value), Node::Query(query)],
        other => operands(other).into_iter().map(Node::Expr).collect(),
    }
}

/// What an expression is made of, in the order of its text. A comprehension's parts are in a scope of their own.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().map(|it| &**it).collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [&**key, &**value]).collect(),
        Expr::UnaryExpr { expr, .. } | Expr::RefDot { refr: expr, .. } => vec![expr],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            key.iter().chain([value, collection]).map(|it| &**it).collect()
        }
        _ => Vec::new(),
    }
}

/// A reference's parts, from its first name. None stands for a part that is not a constant.
pub fn path(expr: &Expr) -> Vec<Option<&str>> {
    let (base, part) = match expr {
        Expr::Var { span, .. } => return vec![Some(span.text())],
        Expr::RefDot { refr, field, .. } => (refr, Some(field.0.text())),
        Expr::RefBrack { refr, index, .. } => {
            (refr, if let Expr::String { span, .. } = &**index { Some(span.text()) } else { None })
        }
        _ => return vec![None],
    };
    let mut parts = path(base);
    parts.push(part);
    parts
}

/// The path of a rule's head.
pub fn rule_path(rule: &Rule) -> Vec<Option<&str>> {
    match rule {
        Rule::Default { refr, .. }
        | Rule::Spec {
            head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. } | RuleHead::Func { refr, .. },
            ..
        } => path(refr),
    }
}

/// Each import's name in the module, and the path that it stands for.
pub fn imports(module: &Module) -> impl Iterator<Item = (&str, Vec<Option<&str>>)> {
    module.imports.iter().filter_map(|import| {
        let path = path(&import.refr);
        Some((import.r#as.as_ref().map(|alias| alias.text()).or(*path.last()?)?, path))
    })
}

/// What must go round a statement to make room for more: `head if statement` has no braces.
pub fn braces(query: &Query, statement: &LiteralStmt) -> (&'static str, &'static str) {
    if query.span.start == statement.span.start { ("{ ", " }") } else { ("", "") }
}
