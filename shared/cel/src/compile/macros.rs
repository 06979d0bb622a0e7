//! Comprehensions and the other calls that bind a variable.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, operators};

use super::{Compiled, Compiler};
use crate::tree::{Fold, Loop, Node};
use crate::{CompileError, Type};

struct Written<'e> {
    kind: Fold,
    range: &'e IdedExpr,
    variables: Vec<&'e str>,
    filter: Option<&'e IdedExpr>,
    body: &'e IdedExpr,
}

fn as_call(syntax: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let Expr::Call(call) = &syntax.expr { Some((&call.func_name, &call.args)) } else { None }
}

/// `x` of the step `result + [x]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match as_call(step)? {
        (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
        _ => None,
    }
}

fn variable_name(syntax: &IdedExpr) -> Compiled<&str> {
    match &syntax.expr {
        Expr::Ident(name) => Ok(name),
        _ => Err(CompileError("argument must be a simple name".into())),
    }
}

impl<'e> Compiler<'e> {
    /// The parser expands one-variable macros to folds. We read the macro back, since a fold that appends is quadratic.
    pub(super) fn standard_macro(&mut self, fold: &'e ComprehensionExpr) -> Compiled {
        let unreadable = || CompileError("unsupported macro".into());
        let (kind, filter, body) = match as_call(&fold.loop_step).ok_or_else(unreadable)? {
            (operators::LOGICAL_AND, [_, test]) => (Fold::All, None, test),
            (operators::LOGICAL_OR, [_, test]) => (Fold::Exists, None, test),
            (operators::CONDITIONAL, [test, step, _]) => match appended(step) {
                Some(item) => (Fold::List, Some(test), item),
                None => (Fold::ExistsOne, None, test),
            },
            _ => (Fold::List, None, appended(&fold.loop_step).ok_or_else(unreadable)?),
        };
        self.comprehension(Written { kind, range: &fold.iter_range, variables: vec![&fold.iter_var], filter, body })
    }

    /// The macros that the parser leaves as calls.
    pub(super) fn extension_macro(
        &mut self,
        target: &'e IdedExpr,
        call: &'e CallExpr,
    ) -> Compiled<Option<(Node, Type)>> {
        let (kind, count) = match (call.func_name.as_str(), &call.args[..]) {
            ("all", [_, _, _]) => (Fold::All, 2),
            ("exists", [_, _, _]) => (Fold::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (Fold::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (Fold::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (Fold::Map, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (Fold::MapEntries, 2),
            ("sortBy", [_, _]) => (Fold::SortBy, 1),
            (name @ ("optMap" | "optFlatMap"), [variable, body]) => {
                let (of, body) = (self.boxed(target)?, self.with_local(variable, Type::Any, body)?.0);
                return Ok(Some((Node::OptionalMap { of, body: body.into(), wrap: name == "optMap" }, Type::Optional)));
            }
            ("bind", [variable, value, body])
                if self.env.bind_macro && self.qualified(target, 1).as_deref() == Some("cel") =>
            {
                let (value, bound) = self.compile(value)?;
                let (body, returns) = self.with_local(variable, bound, body)?;
                return Ok(Some((Node::Bind { value: value.into(), body: body.into() }, returns)));
            }
            _ => return Ok(None),
        };
        let variables = call.args[..count].iter().map(variable_name).collect::<Compiled<Vec<_>>>()?;
        if count == 2 && variables[0] == variables[1] {
            return Err(CompileError(format!("duplicate variable name: {}", variables[0])));
        }
        let filter = call.args.get(2).filter(|_| call.args.len() == 4);
        let body = &call.args[call.args.len() - 1];
        self.comprehension(Written { kind, range: target, variables, filter, body }).map(Some)
    }

    fn with_local(&mut self, variable: &'e IdedExpr, bound: Type, body: &'e IdedExpr) -> Compiled {
        self.locals.push((variable_name(variable)?, bound));
        let compiled = self.compile(body);
        self.locals.pop();
        compiled
    }

    fn comprehension(&mut self, Written { kind, range, variables, filter, body }: Written<'e>) -> Compiled {
        let (range, over) = self.compile(range)?;
        if !over.is_open() && !matches!(over, Type::List | Type::Map) {
            let name = over.name();
            return Err(CompileError(format!("expression of type '{name}' cannot be the range of a comprehension")));
        }
        let (outer, element) = (self.locals.len(), if over == Type::Dyn { Type::Dyn } else { Type::Any });
        self.locals.extend(variables.iter().map(|name| (*name, element)));
        let filter = filter.map(|filter| self.condition(filter)).transpose()?;
        let (body, returns) = match kind {
            Fold::All | Fold::Exists | Fold::ExistsOne => (self.condition(body)?, Type::Bool),
            Fold::List | Fold::SortBy => (self.compile(body)?.0, Type::List),
            Fold::Map | Fold::MapEntries => (self.compile(body)?.0, Type::Map),
        };
        self.locals.truncate(outer);
        Ok((Node::Loop(Box::new(Loop { kind, range, two_variables: variables.len() == 2, filter, body })), returns))
    }
}
