//! Moves an output into the body that gives it, as OPA's compiler does, where regorus would take it otherwise.
//!
//! - In OPA, `f(x) := x.a if cond else := 0` gives 0 when `x.a` is undefined. regorus gives undefined.
//! - In OPA, `[c.ports[_] | c := …]` passes over a `c` with no ports. regorus ends the evaluation.

use std::collections::BTreeSet;
use std::ops::Range;

use regorus::unstable::{Expr, Module, Query, Rule, RuleHead};

use super::walk::{self, Node};
use super::{range, splice};

pub fn into_bodies(text: &str, module: &Module) -> String {
    let (mut edits, mut moved) = (Vec::new(), Vec::<Range<usize>>::new());
    let mut braces = BTreeSet::new();
    for (output, query) in of_rules(module).into_iter().chain(of_comprehensions(module)) {
        let place = range(output.span());
        let Some(last) = query.stmts.last().filter(|_| moved.iter().all(|outer| !outer.contains(&place.start))) else {
            continue;
        };
        let (name, end) = (format!("__output{}__", moved.len()), range(&last.span).end);
        let (open, close) = walk::braces(query, last);
        braces.extend([(query.span.start as usize, open), (end, close)]);
        edits.extend([(end..end, format!("; {name} := {}", &text[place.clone()])), (place.clone(), name)]);
        moved.push(place);
    }
    edits.extend(braces.into_iter().map(|(at, brace)| (at..at, brace.to_owned())));
    splice(text, edits)
}

fn of_rules(module: &Module) -> Vec<(&Expr, &Query)> {
    let mut found = Vec::new();
    for rule in &module.policy {
        let Rule::Spec { head, bodies, .. } = &**rule else { continue };
        let first = match head {
            RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => assign.as_ref().map(|it| &*it.value),
            RuleHead::Set { key, .. } => key.as_deref(),
        };
        if let (RuleHead::Compr { refr, .. }, [body]) = (head, &bodies[..])
            && let Expr::RefBrack { index: key, .. } = &**refr
            && may_iterate(key)
        {
            found.push((&**key, &*body.query));
        }
        for (index, body) in bodies.iter().enumerate() {
            let output = if body.is_else { body.assign.as_ref().map(|it| &*it.value) } else { first };
            let has_fallback = index + 1 < bodies.len();
            found.extend(output.filter(|it| has_fallback || may_iterate(it)).map(|it| (it, &*body.query)));
        }
    }
    found
}

fn of_comprehensions(module: &Module) -> Vec<(&Expr, &Query)> {
    let outputs = walk::nodes(module).into_iter().flat_map(|node| match node {
        Node::Expr(Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. }) => {
            vec![(&**term, &**query)]
        }
        Node::Expr(Expr::ObjectCompr { key, value, query, .. }) => vec![(&**key, &**query), (&**value, &**query)],
        _ => Vec::new(),
    });
    outputs.filter(|(output, _)| may_iterate(output)).collect()
}

fn may_iterate(expr: &Expr) -> bool {
    matches!(expr, Expr::RefBrack { index, .. } if matches!(**index, Expr::Var { .. }))
        || walk::operands(expr).into_iter().any(may_iterate)
}
