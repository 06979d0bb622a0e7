//! Turns arithmetic, order and set operators into calls of our own functions.
//!
//! In OPA `"a" + 1` is undefined, and regorus ends the evaluation there. OPA's numbers also have more digits than
//! regorus's: see [`super::numbers`].

use std::cmp::Ordering;

use regorus::Value;
use regorus::unstable::{ArithOp, BinOp, BoolOp, Expr, Module};

use super::walk::{self, Node};
use super::{range, spelling, splice};

pub fn as_calls(text: &str, module: &Module) -> String {
    let mut edits = spelling::watch_indexes(module);
    for node in walk::nodes(module) {
        let Node::Expr(expr) = node else { continue };
        let [lhs, rhs] = walk::operands(expr)[..] else { continue };
        let (function, sign) = match expr {
            Expr::ArithExpr { op: ArithOp::Add, .. } => ("gatehouse_add(", "+"),
            Expr::ArithExpr { op: ArithOp::Sub, .. } => ("gatehouse_subtract(", "-"),
            Expr::ArithExpr { op: ArithOp::Mul, .. } => ("gatehouse_multiply(", "*"),
            Expr::ArithExpr { op: ArithOp::Div, .. } => ("gatehouse_divide(", "/"),
            Expr::ArithExpr { op: ArithOp::Mod, .. } => ("gatehouse_remainder(", "%"),
            Expr::BinExpr { op: BinOp::Union, .. } => ("gatehouse_union(", "|"),
            Expr::BinExpr { .. } => ("gatehouse_intersect(", "&"),
            Expr::BoolExpr { op: BoolOp::Lt, .. } => ("gatehouse_lt(", "<"),
            Expr::BoolExpr { op: BoolOp::Le, .. } => ("gatehouse_lte(", "<="),
            Expr::BoolExpr { op: BoolOp::Gt, .. } => ("gatehouse_gt(", ">"),
            Expr::BoolExpr { op: BoolOp::Ge, .. } => ("gatehouse_gte(", ">="),
            _ => continue,
        };
        // Only brackets, quotes and comments share the gap with the sign.
        let (gap, mut in_comment) = (range(lhs.span()).end..range(rhs.span()).start, false);
        let found = text[gap.clone()].find(|c| {
            in_comment = c == '#' || (in_comment && c != '\n');
            sign.starts_with(c) && !in_comment
        });
        let Some(at) = found.map(|offset| gap.start + offset) else { continue };
        let std::ops::Range { start, end } = range(expr.span());
        edits.extend([(start..start, function.into()), (at..at + sign.len(), ",".into()), (end..end, ")".into())]);
    }
    splice(text, edits)
}

pub fn remainder(args: &[Value]) -> Option<Value> {
    Some(args[0].as_number().ok()?.clone().modulo(args[1].as_number().ok()?).ok()?.into())
}

pub fn union(args: &[Value]) -> Option<Value> {
    Some(args[0].as_set().ok()?.union(args[1].as_set().ok()?).into())
}

pub fn intersect(args: &[Value]) -> Option<Value> {
    Some(args[0].as_set().ok()?.intersection(args[1].as_set().ok()?).into())
}

/// OPA's order of values. regorus puts sets before objects.
pub fn order(a: &Value, b: &Value) -> Ordering {
    let pairwise = |a: Vec<&Value>, b: Vec<&Value>| {
        a.iter().zip(&b).map(|(a, b)| order(a, b)).find(|it| it.is_ne()).unwrap_or(a.len().cmp(&b.len()))
    };
    match (a, b) {
        (Value::Set(_), Value::Object(_)) | (Value::Object(_), Value::Set(_)) => b.cmp(a),
        (Value::Array(a), Value::Array(b)) => pairwise(a.iter().collect(), b.iter().collect()),
        (Value::Set(a), Value::Set(b)) => pairwise(sorted(a.iter()), sorted(b.iter())),
        (Value::Object(a), Value::Object(b)) => {
            let [a, b] = [a, b].map(|fields| fields.iter_sorted().flat_map(|(key, value)| [key, value]).collect());
            pairwise(a, b)
        }
        _ => a.cmp(b),
    }
}

pub fn sorted<'a>(items: impl Iterator<Item = &'a Value>) -> Vec<&'a Value> {
    let mut items: Vec<_> = items.collect();
    items.sort_by(|a, b| order(a, b));
    items
}
