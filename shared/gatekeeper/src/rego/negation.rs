//! Moves a negation's operands out in front of it, as OPA's compiler does.
//!
//! In OPA, `not f(a.b)` means `x := a.b; not f(x)`, so the rule fails when `a.b` is undefined. regorus evaluates the
//! operand inside the negation, where undefined turns into success, and reports violations that OPA does not.

use std::collections::BTreeSet;
use std::ops::Range;

use regorus::unstable::{BoolOp, Expr, Literal, LiteralStmt, Module, Query};

use super::walk::{self, Node};
use super::{range, splice};

/// The rewritten text and its tree. Each round leaves the negations inside one that it moved to the next.
pub fn hoist(mut text: String, parse: impl Fn(&str) -> anyhow::Result<Module>) -> anyhow::Result<(String, Module)> {
    let mut count = 0;
    loop {
        let module = parse(&text)?;
        let rules = module.policy.iter().filter_map(|rule| walk::rule_path(rule)[0]);
        let globals: BTreeSet<_> = rules.chain(walk::imports(&module).map(|(name, _)| name)).collect();
        let mut edits = Vec::<(Range<usize>, String)>::new();
        for node in walk::nodes(&module) {
            let Node::Query(query) = node else { continue };
            for statement in &query.stmts {
                let place = range(&statement.span);
                if edits.iter().all(|(moved, _)| !moved.contains(&place.start)) {
                    edits.extend(rewrite(&text, query, statement, &globals, &mut count).map(|it| (place, it)));
                }
            }
        }
        if edits.is_empty() {
            return Ok((text, module));
        }
        text = splice(&text, edits);
    }
}

fn rewrite(
    text: &str,
    query: &Query,
    statement: &LiteralStmt,
    globals: &BTreeSet<&str>,
    count: &mut usize,
) -> Option<String> {
    let Literal::NotExpr { expr, span } = &statement.literal else { return None };
    let mut moved = Vec::new();
    match &**expr {
        // Equality is unification, whose two sides stay where they are.
        Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
            [lhs, rhs].into_iter().for_each(|side| inside_term(side, globals, &mut moved));
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => inside_term(expr, globals, &mut moved),
        other => walk::operands(other).into_iter().for_each(|it| operand(it, globals, &mut moved)),
    }
    let whole = range(&statement.span);
    let modifiers = &text[range(span).end..whole.end];
    let (mut ahead, mut edits) = (String::new(), Vec::new());
    for place in moved {
        *count += 1;
        let name = format!("__operand{count}__");
        ahead += &format!("{name} := {}{modifiers}; ", &text[place.clone()]);
        edits.push((place.start - whole.start..place.end - whole.start, name));
    }
    let (open, close) = walk::braces(query, statement);
    (!edits.is_empty()).then(|| format!("{open}{ahead}{}{close}", splice(&text[whole], edits)))
}

/// A term that may itself be undefined under the negation. Only its indexes, items and calls move.
fn inside_term(term: &Expr, globals: &BTreeSet<&str>, moved: &mut Vec<Range<usize>>) {
    match term {
        Expr::Var { .. } => {}
        Expr::RefDot { refr, .. } => inside_term(refr, globals, moved),
        Expr::RefBrack { refr, index, .. } => {
            inside_term(refr, globals, moved);
            operand(index, globals, moved);
        }
        other => operand(other, globals, moved),
    }
}

/// A term that moves whole if it can be undefined.
fn operand(term: &Expr, globals: &BTreeSet<&str>, moved: &mut Vec<Range<usize>>) {
    let operands = walk::operands(term);
    match term {
        Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } => {
            operands.into_iter().for_each(|it| operand(it, globals, moved))
        }
        Expr::Var { span, .. } if !globals.contains(span.text()) => {}
        Expr::Var { .. } | Expr::Call { .. } => moved.push(range(term.span())),
        _ if operands.is_empty() => {}
        _ => moved.push(range(term.span())),
    }
}
