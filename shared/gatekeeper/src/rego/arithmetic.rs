//! Turns arithmetic and set operators into calls of our own functions.
//!
//! In OPA `"a" + 1` is undefined, and regorus ends the evaluation there. OPA's numbers also have more digits than
//! regorus's, so that `0.1 + 0.2 == 0.3` holds.

use regorus::Value;
use regorus::unstable::{ArithOp, BinOp, Expr, Module};

use super::walk::{self, Node};
use super::{range, splice};

pub fn as_calls(text: &str, module: &Module) -> String {
    let mut edits = Vec::new();
    for node in walk::nodes(module) {
        let Node::Expr(expr @ (Expr::ArithExpr { lhs, rhs, .. } | Expr::BinExpr { lhs, rhs, .. })) = node else {
            continue;
        };
        let (function, sign) = match expr {
            Expr::ArithExpr { op: ArithOp::Add, .. } => ("gatehouse_add(", '+'),
            Expr::ArithExpr { op: ArithOp::Sub, .. } => ("gatehouse_subtract(", '-'),
            Expr::ArithExpr { op: ArithOp::Mul, .. } => ("gatehouse_multiply(", '*'),
            Expr::ArithExpr { op: ArithOp::Div, .. } => ("gatehouse_divide(", '/'),
            Expr::ArithExpr { op: ArithOp::Mod, .. } => ("gatehouse_remainder(", '%'),
            Expr::BinExpr { op: BinOp::Union, .. } => ("gatehouse_union(", '|'),
            _ => ("gatehouse_intersect(", '&'),
        };
        // Only brackets, quotes and comments share the gap with the sign.
        let (gap, mut in_comment) = (range(lhs.span()).end..range(rhs.span()).start, false);
        let found = text[gap.clone()].find(|c| {
            in_comment = c == '#' || (in_comment && c != '\n');
            c == sign && !in_comment
        });
        let Some(at) = found.map(|offset| gap.start + offset) else { continue };
        let std::ops::Range { start, end } = range(expr.span());
        edits.extend([(start..start, function.into()), (at..at + 1, ",".into()), (end..end, ")".into())]);
    }
    splice(text, edits)
}

pub fn add(args: &[Value]) -> Option<Value> {
    tidy(args[0].as_number().ok()?.add(args[1].as_number().ok()?).ok()?.into())
}

pub fn subtract(args: &[Value]) -> Option<Value> {
    match args {
        [Value::Set(all), Value::Set(some)] => Some(all.difference(some).into()),
        _ => tidy(args[0].as_number().ok()?.sub(args[1].as_number().ok()?).ok()?.into()),
    }
}

pub fn multiply(args: &[Value]) -> Option<Value> {
    tidy(args[0].as_number().ok()?.mul(args[1].as_number().ok()?).ok()?.into())
}

pub fn divide(args: &[Value]) -> Option<Value> {
    tidy(args[0].as_number().ok()?.clone().divide(args[1].as_number().ok()?).ok()?.into())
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

/// Reads numbers as Go does, which takes `.5`, `+1` and `010`, and no spaces.
pub fn to_number(args: &[Value]) -> Option<Value> {
    match &args[0] {
        Value::Null => Some(0u64.into()),
        Value::Bool(flag) => Some(u64::from(*flag).into()),
        Value::Number(_) => Some(args[0].clone()),
        Value::String(text) => {
            let fraction = || text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Into::into);
            text.parse::<i128>().ok().map(Into::into).or_else(fraction)
        }
        _ => None,
    }
}

/// Takes a fraction that is a rounding error away from a short decimal to be that decimal.
fn tidy(number: Value) -> Option<Value> {
    if number.as_number().ok()?.is_integer() {
        return Some(number);
    }
    let fraction = number.as_f64().ok()?;
    let short: f64 = format!("{fraction:.11e}").parse().ok()?;
    Some(if (short - fraction).abs() <= fraction.abs() * 1e-14 { short } else { fraction }.into())
}
