//! Operators and function calls.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use gatehouse_model::suggest;
use serde_json::Value as Json;

use super::{Compiled, Compiler};
use crate::library::time;
use crate::operators::Operator;
use crate::tree::{Node, Selection};
use crate::{CompileError, Function, Type};

fn no_overload(name: &str, types: &[Type]) -> CompileError {
    let types = types.iter().map(|given| given.name()).collect::<Vec<_>>().join(", ");
    CompileError(format!("found no matching overload for '{name}' applied to '({types})'"))
}

impl<'e> Compiler<'e> {
    pub(super) fn call(&mut self, call: &'e CallExpr) -> Compiled {
        let name = call.func_name.as_str();
        let Some(target) = &call.target else { return self.operator(name, &call.args) };
        if let Some(expanded) = self.extension_macro(target, call)? {
            return Ok(expanded);
        }
        if let ("or" | "orValue", [otherwise]) = (name, &call.args[..]) {
            let (first, otherwise, unwrap) = (self.boxed(target)?, self.boxed(otherwise)?, name == "orValue");
            return Ok((Node::Or { first, otherwise, unwrap }, if unwrap { Type::Any } else { Type::Optional }));
        }
        let qualified = self.qualified(target, 1).map(|namespace| format!("{namespace}.{name}"));
        match qualified.filter(|qualified| self.functions().any(|function| function.name == qualified)) {
            Some(qualified) => self.function(&qualified, None, &call.args),
            None => self.function(name, Some(target), &call.args),
        }
    }

    fn operator(&mut self, name: &str, args: &'e [IdedExpr]) -> Compiled {
        Ok(match (name, args) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, [left, right]) => {
                let (left, right) = (self.condition(left)?.into(), self.condition(right)?.into());
                (Node::Logic { decider: name == operators::LOGICAL_OR, left, right }, Type::Bool)
            }
            (operators::LOGICAL_NOT, [operand]) => (Node::Not(self.condition(operand)?.into()), Type::Bool),
            (operators::NEGATE, [operand]) => (Node::Negate(self.boxed(operand)?), Type::Any),
            (operators::CONDITIONAL, [test, then, otherwise]) => {
                let (test, (then, a), (otherwise, b)) =
                    (self.condition(test)?, self.compile(then)?, self.compile(otherwise)?);
                if !a.goes_with(b) {
                    return Err(no_overload(name, &[Type::Bool, a, b]));
                }
                (Node::Conditional(Box::new([test, then, otherwise])), if a == b { a } else { Type::Any })
            }
            (operators::OPT_SELECT, [of, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }]) => {
                self.field(of, field, Selection::Optional)?
            }
            (operators::INDEX | operators::OPT_INDEX, [of, key]) => {
                let ((of, from), key, optional) = (self.compile(of)?, self.boxed(key)?, name == operators::OPT_INDEX);
                let returns = match from {
                    _ if optional => Type::Optional,
                    Type::Dyn | Type::Optional => from,
                    _ => Type::Any,
                };
                (Node::Index { of: of.into(), key, optional }, returns)
            }
            (_, [left, right]) if let Some(operator) = Operator::named(name) => {
                let ((left, a), (right, b)) = (self.compile(left)?, self.compile(right)?);
                let returns = operator.returns(a, b).ok_or_else(|| no_overload(name, &[a, b]))?;
                (Node::Binary(operator, left.into(), right.into()), returns)
            }
            _ => self.function(name, None, args)?,
        })
    }

    fn functions(&self) -> impl Iterator<Item = &'static Function> {
        self.env.libraries.iter().copied().flatten()
    }

    fn function(&mut self, name: &str, target: Option<&'e IdedExpr>, written: &'e [IdedExpr]) -> Compiled {
        let mut overloads: Vec<_> = self.functions().filter(|function| function.name == name).collect();
        if overloads.is_empty() {
            let known = self.functions().map(|function| function.name.rsplit('.').next().unwrap_or_default());
            let known = known.chain(["all", "exists", "exists_one", "filter", "has", "map", "orValue"]);
            let hint = suggest::hint(name, known.filter(|known| *known != name));
            return Err(CompileError(format!("undeclared reference to '{name}'{hint}")));
        }
        let outer = self.in_format;
        self.in_format |= name == "format";
        let compiled = target.into_iter().chain(written).map(|arg| self.compile(arg));
        let (args, types): (Vec<_>, Vec<_>) = compiled.collect::<Compiled<_>>()?;
        self.in_format = outer;

        overloads.retain(|overload| {
            (overload.is_method, overload.parameters.len()) == (target.is_some(), args.len())
                && overload.accepts(types.iter().copied())
        });
        let first = overloads.first().ok_or_else(|| no_overload(name, &types))?.returns;
        let returns = if overloads.iter().all(|overload| overload.returns == first) { first } else { Type::Any };
        let invalid = |cause: &dyn std::fmt::Display| CompileError(format!("invalid {name} argument: {cause}"));
        let mut pattern = None;
        match (name, &args[..]) {
            ("matches" | "find" | "findAll", [_, Node::Json(Json::String(text)), ..]) => {
                pattern = Some(crate::regex::compile(text).map_err(|error| invalid(&error))?);
            }
            ("duration", [Node::Json(Json::String(text))]) if time::parse_duration(text).is_none() => {
                return Err(invalid(&format!("{text:?}")));
            }
            ("timestamp", [Node::Json(Json::String(text))]) if time::parse_timestamp(text).is_none() => {
                return Err(invalid(&format!("{text:?}")));
            }
            _ => {}
        }
        Ok((Node::Call { overloads, args, pattern }, returns))
    }
}
