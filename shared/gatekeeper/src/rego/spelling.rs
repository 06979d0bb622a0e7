//! In OPA a number keeps its spelling: `1.0` equals `1`, but is no index, and prints as `1.0` inside a collection.
//!
//! Ours have no spelling, so we note those that were written in an unusual way, and stop where it could matter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use regorus::Value;
use regorus::unstable::{AssignOp, Expr, Literal, Module, Rule, RuleHead};

use super::walk::{self, Node};
use super::{numbers, range};

/// Numbers, and how they were written.
pub type Respelled = BTreeMap<Value, String>;

fn respelled(text: &str) -> Option<(Value, String)> {
    let number = numbers::parse(&[text.into()])?;
    (number.as_number().ok()?.format_decimal() != text).then(|| (number, text.into()))
}

/// Those of a module's text, but for operands of arithmetic and comparisons, which go no further.
pub fn literals(module: &Module) -> Respelled {
    let (mut found, mut spent) = (Respelled::new(), BTreeSet::new());
    for node in walk::nodes(module) {
        match node {
            Node::Expr(expr @ (Expr::ArithExpr { .. } | Expr::BoolExpr { .. })) => {
                spent.extend(walk::operands(expr).into_iter().map(Expr::eidx));
            }
            Node::Expr(expr @ Expr::Number { span, .. }) if !spent.contains(&expr.eidx()) => {
                found.extend(respelled(span.text()));
            }
            _ => {}
        }
    }
    found
}

/// Edits that put each index through `gatehouse_index`, unless it is a variable that the reference may be there to bind.
pub fn watch_indexes(module: &Module) -> Vec<(Range<usize>, String)> {
    let (nodes, mut bound, mut edits) = (walk::nodes(module), BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let mut bind = |name: &Expr, scope| bound.entry(name.span().text().to_owned()).or_default().push(scope);
    for rule in &module.policy {
        if let Rule::Spec { span, head: RuleHead::Func { args, .. }, .. } = &**rule {
            args.iter().for_each(|name| bind(name, range(span)));
        }
    }
    for query in nodes.iter().filter_map(|node| if let Node::Query(query) = node { Some(query) } else { None }) {
        for statement in &query.stmts {
            let rest = range(&statement.span).end..range(&query.span).end;
            match &statement.literal {
                Literal::SomeIn { value, .. } => bind(value, rest),
                Literal::Expr { expr, .. } => match &**expr {
                    Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } => bind(lhs, rest),
                    _ => continue,
                },
                _ => {}
            }
        }
    }
    for node in nodes {
        let Node::Expr(Expr::RefBrack { index, .. }) = node else { continue };
        let (text, Range { start, end }) = (index.span().text(), range(index.span()));
        let is_watched = match **index {
            Expr::Var { .. } => {
                text != "_" && bound.get(text).is_some_and(|it| it.iter().any(|it| it.contains(&start)))
            }
            Expr::Number { .. } => respelled(text).is_some(),
            _ => matches!(**index, Expr::Call { .. }),
        };
        if is_watched {
            edits.extend([(start..start, "gatehouse_index(".into()), (end..end, ")".into())]);
        }
    }
    edits
}

/// Sees each call of a function of ours. `Err` says why OPA's result is unknown.
pub fn watch(function: &str, args: &[Value], numbers: &mut Respelled) -> Result<(), String> {
    let found = match (function, args) {
        ("to_number", [Value::String(text)]) => {
            numbers.extend(respelled(text));
            None
        }
        _ if numbers.is_empty() => None,
        ("gatehouse_index" | "json.marshal", [value]) => find(value, numbers),
        // A bare number is printed by its value.
        ("sprintf", [format, Value::Array(operands)]) => {
            let by_type = format.as_string().is_ok_and(|format| format.contains("%d"));
            operands.iter().filter(|it| by_type || it.as_number().is_err()).find_map(|it| find(it, numbers))
        }
        _ => None,
    };
    found.map_or(Ok(()), |text| {
        Err(format!("the result may turn on the spelling of the number {text}, which OPA keeps"))
    })
}

fn find<'a>(value: &Value, numbers: &'a Respelled) -> Option<&'a String> {
    match value {
        Value::Array(items) => items.iter().find_map(|it| find(it, numbers)),
        Value::Set(items) => items.iter().find_map(|it| find(it, numbers)),
        Value::Object(fields) => fields.iter().find_map(|(_, it)| find(it, numbers)),
        _ => numbers.get(value),
    }
}
