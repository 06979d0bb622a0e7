//! What expressions read while they run: the caller's inputs, lazy `variables` and the budget.

use std::cell::{Cell, OnceCell};

use gatehouse_model::{Access, UserInfo};
use serde_json::Value as Json;

use crate::trail::Trail;
use crate::{CompileError, Env, Error, List, Map, Program, Result, Type, Value};

/// The values of declared names. Each is asked for only when an expression reads it.
pub trait Inputs {
    fn variable(&self, name: &str) -> Result<Value<'_>>;

    /// Answers a [`crate::Function::host`].
    fn call<'a>(&'a self, function: &str, _args: &[Value<'a>]) -> Result<Value<'a>> {
        Err(Error::unknown(format!("{function}() cannot be evaluated here")))
    }

    /// Answers `authorizer`. No `user` means the requester.
    fn allows(&self, _user: Option<&UserInfo>, _access: &Access<'_>) -> Result<bool> {
        Err(Error::unknown("the cluster's RBAC is not known"))
    }
}

fn unbound(name: &str) -> Error {
    Error::failed(format!("no such attribute(s): {name}"))
}

impl<const N: usize> Inputs for [(&str, &Json); N] {
    fn variable(&self, name: &str) -> Result<Value<'_>> {
        self.iter().find(|(known, _)| *known == name).map(|(_, json)| (*json).into()).ok_or_else(|| unbound(name))
    }
}

impl<const N: usize> Inputs for [(&str, Value<'_>); N] {
    fn variable(&self, name: &str) -> Result<Value<'_>> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone()).ok_or_else(|| unbound(name))
    }
}

/// Inputs with a few names added or replaced.
pub struct Layered<'a>(pub &'a dyn Inputs, pub &'a [(&'a str, &'a Json)]);

impl Inputs for Layered<'_> {
    fn variable(&self, name: &str) -> Result<Value<'_>> {
        let added = self.1.iter().find(|(added, _)| *added == name);
        added.map_or_else(|| self.0.variable(name), |(_, json)| Ok((*json).into()))
    }

    fn call<'a>(&'a self, function: &str, args: &[Value<'a>]) -> Result<Value<'a>> {
        self.0.call(function, args)
    }

    fn allows(&self, user: Option<&UserInfo>, access: &Access<'_>) -> Result<bool> {
        self.0.allows(user, access)
    }
}

/// A policy's `variables`. Each is evaluated when it is first read, and at most once in a [`Scope`].
#[derive(Debug, Default)]
pub struct Variables(Vec<(String, Program)>);

impl Variables {
    /// Compiles one more, and declares it in `env` for the expressions that follow, even if it does not compile.
    pub fn define(&mut self, env: &mut Env, name: &str, source: &str) -> std::result::Result<(), CompileError> {
        let compiled = env.compile(source);
        let returns = compiled.as_ref().map_or(Type::Any, Program::returns);
        // The server's `variables` keeps only plain types, and which others become `dyn` we do not track.
        let plain = matches!(returns, Type::Dyn | Type::Bool | Type::Int | Type::Double | Type::String | Type::List);
        env.lazy.get_or_insert_default().push((name.to_owned(), if plain { returns } else { Type::Any }));
        self.0.push((name.to_owned(), compiled?));
        Ok(())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}

/// One evaluation of one policy.
pub struct Scope<'a> {
    pub(crate) inputs: &'a dyn Inputs,
    pub(crate) variables: &'a Variables,
    values: Vec<OnceCell<Result<Value<'a>>>>,
    /// What the running expression may still spend.
    left: Cell<usize>,
    /// What the finished ones have spent.
    spent: Cell<usize>,
    /// The summed depth of the variables that are being evaluated, one inside another.
    depth: Cell<usize>,
    pub(crate) trail: Trail<'a>,
}

/// A policy may spend as much as this many expressions, as on the server.
const EXPRESSIONS_IN_BUDGET: usize = 10;
/// Keeps a chain of variables within a thread's stack.
const MAX_VARIABLE_DEPTH: usize = 250;

impl<'a> Scope<'a> {
    pub fn new(inputs: &'a dyn Inputs) -> Self {
        static NONE: Variables = Variables(Vec::new());
        Self::with_variables(inputs, &NONE)
    }

    pub fn with_variables(inputs: &'a dyn Inputs, variables: &'a Variables) -> Self {
        let values = variables.0.iter().map(|_| OnceCell::new()).collect();
        let (left, spent, depth, trail) = Default::default();
        Self { inputs, variables, values, left, spent, depth, trail }
    }

    /// The path of the last field of `object` that played a part in the last expression's result.
    pub fn deciding_field(&self, object: &Json) -> Option<String> {
        self.trail.last_in(object)
    }

    pub(crate) fn variable(&self, index: usize) -> Result<Value<'a>> {
        let (name, program) = self.variables.0.get(index).ok_or_else(|| unbound("variables"))?;
        if self.depth.get() + program.depth > MAX_VARIABLE_DEPTH {
            return Err(Error::unknown(format!(
                "variables that read one another nest more than {MAX_VARIABLE_DEPTH} deep"
            )));
        }
        let evaluate = || {
            self.depth.update(|depth| depth + program.depth);
            let value = program.eval(self);
            self.depth.update(|depth| depth - program.depth);
            value.map_err(|e| e.reword(|cause| format!("composited variable {name:?} fails to evaluate: {cause}")))
        };
        self.values[index].get_or_init(evaluate).clone()
    }

    /// Runs one expression on a budget of its own.
    pub(crate) fn metered<T>(&self, limit: usize, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let limit = limit.min((limit * EXPRESSIONS_IN_BUDGET).saturating_sub(self.spent.get()));
        let outer = self.left.replace(limit);
        if self.depth.get() == 0 {
            self.trail.truncate(0);
        }
        let result = run();
        let left = self.left.replace(outer);
        self.spent.update(|spent| spent + limit - left);
        // `||` and `exists` can swallow the error, but the server stops at once.
        if left == 0 { Err(over_budget()) } else { result }
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.left.get() == 0
    }

    pub(crate) fn charge(&self, cost: usize) -> Result<()> {
        self.left.update(|left| left.saturating_sub(cost));
        if self.is_exhausted() { Err(over_budget()) } else { Ok(()) }
    }

    /// Built values can share their parts, so a small one may take very long to compare or print.
    pub(crate) fn charge_for(&self, value: &Value<'a>) -> Result<()> {
        match value {
            Value::String(text) => self.charge(text.len() / 10),
            Value::List(List::Built(items)) => items.iter().try_for_each(|item| self.charge_for_part(item)),
            Value::Map(map @ Map::Built(_)) => map.iter().try_for_each(|(_, item)| self.charge_for_part(&item)),
            Value::List(list) => self.charge(list.len().div_ceil(10)),
            Value::Map(map) => self.charge(map.len().div_ceil(10)),
            Value::Optional(Some(inner)) => self.charge_for(inner),
            _ => Ok(()),
        }
    }

    fn charge_for_part(&self, part: &Value<'a>) -> Result<()> {
        self.charge(usize::from(matches!(part, Value::List(_) | Value::Map(_))))?;
        self.charge_for(part)
    }
}

/// Our count of the cost only approximates the server's, so running out is our limit and not the policy's failure.
#[cold]
fn over_budget() -> Error {
    Error::unknown("the expression ran out of its evaluation budget, and may exceed the server's cost limit too")
}
