//! Optional values. `or`, `orValue`, `optMap` and `optFlatMap` are lazy, so the evaluator holds them.

use crate::{Call, Error, Function as F, Result, Type as T, Value};

pub(super) const FUNCTIONS: &[F] = &[
    F::global("optional.of", &[T::Any], T::Optional, |c| Ok(Value::optional(Some(c.args[0].clone())))),
    F::global("optional.none", &[], T::Optional, |_| Ok(Value::Optional(None))),
    F::global("optional.ofNonZeroValue", &[T::Any], T::Optional, |c| {
        Ok(Value::optional(Some(c.args[0].clone()).filter(|value| !is_zero(value))))
    }),
    F::method("hasValue", &[T::Optional], T::Bool, |c| Ok(matches!(c.args[0], Value::Optional(Some(_))).into())),
    F::method("value", &[T::Optional], T::Any, |c| match &c.args[0] {
        Value::Optional(Some(value)) => Ok((**value).clone()),
        _ => Err(Error::failed("optional.none() dereference")),
    }),
    F::method("first", &[T::List], T::Optional, |c| present(c.list(0)?.iter().next())),
    F::method("last", &[T::List], T::Optional, |c| present(c.list(0)?.iter().next_back())),
    F::global("optional.unwrap", &[T::List], T::List, unwrap),
    F::method("unwrapOpt", &[T::List], T::List, unwrap),
];

fn present(value: Option<Value<'_>>) -> Result<Value<'_>> {
    value.map(Value::seen).transpose().map(Value::optional)
}

fn is_zero(value: &Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Int(0) | Value::Uint(0) | Value::Duration(0) => true,
        Value::Double(number) => *number == 0.0,
        Value::String(text) => text.is_empty(),
        Value::Bytes(bytes) => bytes.is_empty(),
        Value::List(list) => list.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => false,
    }
}

fn unwrap<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let inside = call.list(0)?.iter().filter_map(|item| match item {
        Value::Optional(value) => value.map(|value| Ok((*value).clone())),
        other => Some(Err(other.mismatch())),
    });
    Ok(Value::list(inside.collect::<Result<Vec<_>>>()?))
}
