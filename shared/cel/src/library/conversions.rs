//! `size`, `type` and the conversions between the standard types.

use super::time;
use crate::{Call, Error, Function as F, Result, Type as T, Value};

pub(super) const FUNCTIONS: &[F] = &[
    F::global("size", &[T::List], T::Int, size),
    F::method("size", &[T::List], T::Int, size),
    F::global("size", &[T::String], T::Int, size),
    F::method("size", &[T::String], T::Int, size),
    F::global("size", &[T::Map], T::Int, size),
    F::method("size", &[T::Map], T::Int, size),
    F::global("size", &[T::Bytes], T::Int, size),
    F::method("size", &[T::Bytes], T::Int, size),
    F::global("dyn", &[T::Any], T::Dyn, |c| Ok(c.args[0].clone())),
    F::global("type", &[T::Any], T::Named("type"), |c| Ok(Value::Type(c.args[0].type_of().name()))),
    F::global("int", &[T::Any], T::Int, |c| whole(c, "integer overflow").map(Value::Int)),
    F::global("uint", &[T::Any], T::Uint, |c| whole(c, "unsigned integer overflow").map(Value::Uint)),
    F::global("double", &[T::Any], T::Double, double),
    F::global("string", &[T::Any], T::String, string),
    F::global("bool", &[T::Any], T::Bool, boolean),
    F::global("bytes", &[T::Bytes], T::Bytes, |c| Ok(c.args[0].clone())),
    F::global("bytes", &[T::String], T::Bytes, |c| Ok(Value::Bytes(c.str(0).as_bytes().into()))),
];

fn size<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(match &call.args[0] {
        Value::String(text) => text.chars().count().into(),
        Value::Bytes(bytes) => bytes.len().into(),
        Value::List(list) => list.len().into(),
        Value::Map(map) => map.len().into(),
        other => return Err(other.mismatch()),
    })
}

fn refused(call: &Call<'_, '_>) -> Error {
    match &call.args[0] {
        Value::String(_) => Error::failed(format!("type conversion error from 'string' to '{}'", call.name)),
        other => Error::failed(format!("no such overload: {}({})", call.name, other.type_of().name())),
    }
}

fn whole<N: TryFrom<i128> + std::str::FromStr>(call: &Call<'_, '_>, overflow: &str) -> Result<N> {
    let exact: i128 = match &call.args[0] {
        Value::Int(number) | Value::Duration(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Double(number) if number.is_nan() => i128::MAX,
        Value::Double(number) => *number as i128,
        Value::Timestamp(instant) => instant.as_second().into(),
        Value::String(text) => return text.parse().map_err(|_| refused(call)),
        _ => return Err(refused(call)),
    };
    N::try_from(exact).map_err(|_| Error::failed(overflow))
}

fn double<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(Value::Double(match &call.args[0] {
        Value::Double(number) => *number,
        Value::Int(number) => *number as f64,
        Value::Uint(number) => *number as f64,
        Value::String(text) => text.parse().map_err(|_| refused(call))?,
        _ => return Err(refused(call)),
    }))
}

fn boolean<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    match (&call.args[0], call.str(0)) {
        (Value::Bool(flag), _) => Ok((*flag).into()),
        (_, "1" | "t" | "T" | "true" | "TRUE" | "True") => Ok(true.into()),
        (_, "0" | "f" | "F" | "false" | "FALSE" | "False") => Ok(false.into()),
        _ => Err(refused(call)),
    }
}

fn string<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    match &call.args[0] {
        text @ Value::String(_) => Ok(text.clone()),
        Value::Bytes(bytes) if str::from_utf8(bytes).is_err() => {
            Err(Error::failed("invalid UTF-8 in bytes, cannot convert to string"))
        }
        other => to_text(other).or_else(|| super::network::to_text(other)).map(Into::into).ok_or_else(|| refused(call)),
    }
}

/// What `string()` makes of a scalar.
pub fn to_text(value: &Value<'_>) -> Option<String> {
    Some(match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => double_text(*number),
        Value::String(text) => text.to_string(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Value::Duration(nanos) => time::duration_text(*nanos),
        Value::Timestamp(instant) => instant.to_string(),
        _ => return None,
    })
}

/// Go's `%g`.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>().unwrap_or_default())) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}
