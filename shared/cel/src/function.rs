//! How a library declares a function, and what the function is given.

use std::sync::Arc;

use regex::Regex;

use crate::{Error, Inputs, List, Map, Opaque, Result, Scope, Type, Value};

type Body = for<'a> fn(&Call<'_, 'a>) -> Result<Value<'a>>;

/// One overload. Its body runs only on arguments of the declared types.
#[derive(Debug)]
pub struct Function {
    pub(crate) name: &'static str,
    pub(crate) is_method: bool,
    /// A method's receiver comes first.
    pub(crate) parameters: &'static [Type],
    pub(crate) returns: Type,
    pub(crate) body: Body,
}

impl Function {
    /// `name` may have a namespace, as `sets.contains` does.
    pub const fn global(name: &'static str, parameters: &'static [Type], returns: Type, body: Body) -> Self {
        Self { name, is_method: false, parameters, returns, body }
    }

    pub const fn method(name: &'static str, parameters: &'static [Type], returns: Type, body: Body) -> Self {
        Self { name, is_method: true, parameters, returns, body }
    }

    /// A global function that needs the caller's state: [`Inputs::call`] answers it.
    pub const fn host(name: &'static str, parameters: &'static [Type], returns: Type) -> Self {
        Self::global(name, parameters, returns, |call| call.inputs().call(call.name, call.args))
    }

    pub(crate) fn accepts(&self, types: impl Iterator<Item = Type>) -> bool {
        self.parameters.iter().zip(types).all(|(parameter, given)| parameter.accepts(given))
    }
}

pub struct Call<'c, 'a> {
    pub name: &'static str,
    pub args: &'c [Value<'a>],
    pub(crate) scope: &'c Scope<'a>,
    /// The second argument, compiled ahead where it is a literal pattern.
    pub(crate) pattern: Option<&'c Arc<Regex>>,
}

impl<'a> Call<'_, 'a> {
    pub fn inputs(&self) -> &'a dyn Inputs {
        self.scope.inputs
    }

    /// Counts work beyond the one unit that every call costs.
    pub fn charge(&self, cost: usize) -> Result<()> {
        self.scope.charge(cost)
    }

    /// Counts the work of visiting every part of a value.
    pub fn charge_for(&self, value: &Value<'a>) -> Result<()> {
        self.scope.charge_for(value)
    }

    pub fn str(&self, index: usize) -> &str {
        self.args.get(index).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn int(&self, index: usize) -> i64 {
        self.int_or(index, 0)
    }

    /// For an argument that only some overloads have.
    pub fn int_or(&self, index: usize, default: i64) -> i64 {
        if let Some(Value::Int(number)) = self.args.get(index) { *number } else { default }
    }

    pub fn double(&self, index: usize) -> f64 {
        if let Some(Value::Double(number)) = self.args.get(index) { *number } else { 0.0 }
    }

    pub fn bytes(&self, index: usize) -> &[u8] {
        if let Some(Value::Bytes(bytes)) = self.args.get(index) { bytes } else { &[] }
    }

    /// A list that the function will walk, which is charged for.
    pub fn list(&self, index: usize) -> Result<&List<'a>> {
        let Value::List(list) = &self.args[index] else { return Err(self.args[index].mismatch()) };
        self.charge(list.len()).map(|()| list)
    }

    pub fn map(&self, index: usize) -> Result<&Map<'a>> {
        let Value::Map(map) = &self.args[index] else { return Err(self.args[index].mismatch()) };
        self.charge(map.len()).map(|()| map)
    }

    pub fn opaque<T: Opaque>(&self, index: usize) -> Result<&T> {
        self.args[index].downcast().ok_or_else(|| self.args[index].mismatch())
    }

    /// The second argument as a pattern, charged for a search of the first.
    pub(crate) fn regex(&self) -> Result<Arc<Regex>> {
        self.charge((self.str(0).len() + 1).div_ceil(10) * self.str(1).len().div_ceil(4))?;
        match self.pattern {
            Some(compiled) => Ok(compiled.clone()),
            None => crate::regex::compile(self.str(1)).map_err(Error::failed),
        }
    }
}
