//! Resource quantities.

use std::cmp::Ordering;

use gatehouse_model::Quantity;

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

opaque!(Quantity, Q, "kubernetes.Quantity");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("quantity", &[T::String], Q, |c| c.str(0).parse::<Quantity>().map(Value::opaque).map_err(Error::failed)),
    F::global("isQuantity", &[T::String], T::Bool, |c| Ok(c.str(0).parse::<Quantity>().is_ok().into())),
    F::global("sign", &[Q], T::Int, |c| Ok(Value::Int(amount(c, 0)?.nanos.signum() as i64))),
    F::method("isGreaterThan", &[Q, Q], T::Bool, |c| Ok(order(c)?.is_gt().into())),
    F::method("isLessThan", &[Q, Q], T::Bool, |c| Ok(order(c)?.is_lt().into())),
    F::method("compareTo", &[Q, Q], T::Int, |c| Ok(Value::Int(order(c)? as i64))),
    F::method("asApproximateFloat", &[Q], T::Double, |c| Ok(amount(c, 0)?.as_f64().into())),
    F::method("isInteger", &[Q], T::Bool, |c| Ok(amount(c, 0)?.as_i64().is_some().into())),
    F::method("asInteger", &[Q], T::Int, |c| {
        amount(c, 0)?.as_i64().map(Value::Int).ok_or_else(|| Error::failed("cannot convert value to integer"))
    }),
    F::method("add", &[Q, Q], Q, |c| Ok(Value::opaque(amount(c, 0)? + amount(c, 1)?))),
    F::method("add", &[Q, T::Int], Q, |c| Ok(Value::opaque(amount(c, 0)? + Quantity::units(c.int(1))))),
    F::method("sub", &[Q, Q], Q, |c| Ok(Value::opaque(amount(c, 0)? - amount(c, 1)?))),
    F::method("sub", &[Q, T::Int], Q, |c| Ok(Value::opaque(amount(c, 0)? - Quantity::units(c.int(1))))),
];

fn amount(call: &Call<'_, '_>, index: usize) -> Result<Quantity> {
    call.opaque(index).copied()
}

fn order(call: &Call<'_, '_>) -> Result<Ordering> {
    Ok(amount(call, 0)?.cmp(&amount(call, 1)?))
}
