//! Resource quantities.

use std::cmp::Ordering;

use gatehouse_model::Quantity;
use gatehouse_model::quantity::Notation;

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

#[derive(Clone, Copy, Debug)]
struct Amount {
    quantity: Quantity,
    /// The server asks this of its own representation, so `1000m` and `1.5Gi` are no integers to it.
    is_integer: bool,
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.quantity == other.quantity
    }
}

opaque!(Amount, Q, "kubernetes.Quantity");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("quantity", &[T::String], Q, |c| parse(c.str(0)).map(Value::opaque)),
    F::global("isQuantity", &[T::String], T::Bool, |c| Ok(parse(c.str(0)).is_ok().into())),
    F::global("sign", &[Q], T::Int, |c| Ok(Value::Int(amount(c, 0)?.quantity.nanos.signum() as i64))),
    F::method("isGreaterThan", &[Q, Q], T::Bool, |c| Ok(order(c)?.is_gt().into())),
    F::method("isLessThan", &[Q, Q], T::Bool, |c| Ok(order(c)?.is_lt().into())),
    F::method("compareTo", &[Q, Q], T::Int, |c| Ok(Value::Int(order(c)? as i64))),
    F::method("asApproximateFloat", &[Q], T::Double, |c| Ok(amount(c, 0)?.quantity.as_f64().into())),
    F::method("isInteger", &[Q], T::Bool, |c| Ok(integer(c).is_ok().into())),
    F::method("asInteger", &[Q], T::Int, integer),
    F::method("add", &[Q, Q], Q, |c| sum(c, 1)),
    F::method("add", &[Q, T::Int], Q, |c| sum(c, 1)),
    F::method("sub", &[Q, Q], Q, |c| sum(c, -1)),
    F::method("sub", &[Q, T::Int], Q, |c| sum(c, -1)),
];

fn parse(text: &str) -> Result<Amount> {
    let quantity: Quantity = text.parse().map_err(Error::failed)?;
    let digits = text.trim_start_matches(['+', '-', '0']);
    let (number, suffix) =
        digits.split_at(digits.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(digits.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // The amount that its last digit stands for.
    let step = format!("{:0<width$}1{suffix}", ".", width = fraction.len());
    let step: Quantity = step[usize::from(fraction.is_empty())..].parse().map_err(Error::failed)?;
    let is_integer = match quantity.notation {
        Notation::Binary => fraction.is_empty() && whole.len().max(1) + step.as_f64().log10() as usize <= 14,
        _ => whole.len() + fraction.len() <= 18 && step.as_i64().is_some(),
    };
    Ok(Amount { quantity, is_integer })
}

fn amount(call: &Call<'_, '_>, index: usize) -> Result<Amount> {
    match call.args[index] {
        Value::Int(count) => Ok(Amount { quantity: Quantity::units(count), is_integer: true }),
        _ => call.opaque(index).copied(),
    }
}

fn order(call: &Call<'_, '_>) -> Result<Ordering> {
    Ok(amount(call, 0)?.quantity.cmp(&amount(call, 1)?.quantity))
}

fn integer<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let Amount { quantity, is_integer } = amount(call, 0)?;
    quantity
        .as_i64()
        .filter(|_| is_integer)
        .map(Value::Int)
        .ok_or_else(|| Error::failed("cannot convert value to integer"))
}

fn sum<'a>(call: &Call<'_, 'a>, sign: i64) -> Result<Value<'a>> {
    let (a, b) = (amount(call, 0)?, amount(call, 1)?);
    Ok(Value::opaque(Amount { quantity: a.quantity + b.quantity * sign, is_integer: a.is_integer && b.is_integer }))
}
