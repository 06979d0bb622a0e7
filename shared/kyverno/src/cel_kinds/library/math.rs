//! cel-go's math extension, and Kyverno's `math.round` to a precision.

use std::cmp::Ordering;

use gatehouse_cel::{Call, Error, Function as F, NO_OVERLOAD, Result, Type as T, Value};

const A: T = T::Any;
const D: T = T::Double;

pub const FUNCTIONS: &[F] = &[
    F::global("math.greatest", &[A], A, greatest),
    F::global("math.greatest", &[A; 2], A, greatest),
    F::global("math.greatest", &[A; 3], A, greatest),
    F::global("math.greatest", &[A; 4], A, greatest),
    F::global("math.greatest", &[A; 5], A, greatest),
    F::global("math.least", &[A], A, least),
    F::global("math.least", &[A; 2], A, least),
    F::global("math.least", &[A; 3], A, least),
    F::global("math.least", &[A; 4], A, least),
    F::global("math.least", &[A; 5], A, least),
    F::global("math.ceil", &[D], D, |c| Ok(c.double(0).ceil().into())),
    F::global("math.floor", &[D], D, |c| Ok(c.double(0).floor().into())),
    F::global("math.trunc", &[D], D, |c| Ok(c.double(0).trunc().into())),
    F::global("math.round", &[D], D, |c| Ok(c.double(0).round().into())),
    F::global("math.round", &[D, T::Int], D, |c| {
        let shift = 10f64.powf(c.int(1) as f64);
        Ok(((c.double(0) * shift).round() / shift).into())
    }),
    F::global("math.sqrt", &[D], D, |c| Ok(c.double(0).sqrt().into())),
    F::global("math.sqrt", &[T::Int], D, |c| Ok((c.int(0) as f64).sqrt().into())),
    F::global("math.abs", &[D], D, |c| Ok(c.double(0).abs().into())),
    F::global("math.abs", &[T::Int], T::Int, |c| {
        c.int(0).checked_abs().map(Value::Int).ok_or_else(|| Error::failed("integer overflow"))
    }),
    F::global("math.sign", &[D], D, |c| Ok(if c.double(0) == 0.0 { 0.0 } else { c.double(0).signum() }.into())),
    F::global("math.sign", &[T::Int], T::Int, |c| Ok(c.int(0).signum().into())),
    F::global("math.isInf", &[D], T::Bool, |c| Ok(c.double(0).is_infinite().into())),
    F::global("math.isNaN", &[D], T::Bool, |c| Ok(c.double(0).is_nan().into())),
    F::global("math.isFinite", &[D], T::Bool, |c| Ok(c.double(0).is_finite().into())),
    F::global("math.bitAnd", &[T::Int; 2], T::Int, |c| Ok((c.int(0) & c.int(1)).into())),
    F::global("math.bitOr", &[T::Int; 2], T::Int, |c| Ok((c.int(0) | c.int(1)).into())),
    F::global("math.bitXor", &[T::Int; 2], T::Int, |c| Ok((c.int(0) ^ c.int(1)).into())),
    F::global("math.bitNot", &[T::Int], T::Int, |c| Ok((!c.int(0)).into())),
    F::global("math.bitShiftLeft", &[T::Int; 2], T::Int, |c| shift(c, u64::unbounded_shl)),
    F::global("math.bitShiftRight", &[T::Int; 2], T::Int, |c| shift(c, u64::unbounded_shr)),
];

fn greatest<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    extreme(call, Ordering::Greater)
}

fn least<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    extreme(call, Ordering::Less)
}

fn extreme<'a>(call: &Call<'_, 'a>, wanted: Ordering) -> Result<Value<'a>> {
    let numbers: Vec<_> =
        if let [Value::List(_)] = call.args { call.list(0)?.iter().collect() } else { call.args.into() };
    let first = numbers.first().ok_or_else(|| Error::failed(format!("{}() argument must not be empty", call.name)))?;
    if !matches!(first, Value::Int(_) | Value::Uint(_) | Value::Double(_)) {
        return Err(NO_OVERLOAD);
    }
    numbers.iter().try_fold(first, |best, next| Ok(if next.compare(best)? == wanted { next } else { best })).cloned()
}

fn shift<'a>(call: &Call<'_, 'a>, by: fn(u64, u32) -> u64) -> Result<Value<'a>> {
    let places =
        u32::try_from(call.int(1).min(64)).map_err(|_| Error::failed(format!("{}() negative offset", call.name)))?;
    Ok(by(call.int(0).cast_unsigned(), places).cast_signed().into())
}
