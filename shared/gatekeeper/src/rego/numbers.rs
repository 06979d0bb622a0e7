//! OPA's arithmetic: operands and results are rounded to 64 binary digits, where ours have 53.
//!
//! So `0.1 + 0.2` is `0.3`, and `0.501 * 1000` is a little over `501`. We work out OPA's result exactly, and keep the
//! float that stands on the same side of every short decimal.

use std::cmp::Ordering;

use num_rational::BigRational as Exact;
use num_traits::{Signed, ToPrimitive, Zero};
use regorus::Value;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operator {
    /// `Ok(None)` is undefined, and `Err` says why OPA's result is unknown.
    pub fn apply(self, a: &Value, b: &Value) -> Result<Option<Value>, String> {
        if let (Self::Subtract, Value::Set(all), Value::Set(some)) = (self, a, b) {
            return Ok(Some(all.difference(some).into()));
        }
        let (Some(x), Some(y)) = (exact(a).map(round), exact(b).map(round)) else { return Ok(None) };
        let (unrounded, sign) = match self {
            Self::Add => (x + y, '+'),
            Self::Subtract => (x - y, '-'),
            Self::Multiply => (x * y, '*'),
            Self::Divide if y.is_zero() => return Ok(None),
            Self::Divide => (x / y, '/'),
        };
        let result = round(unrounded.clone());
        let float = result.to_f64().unwrap_or_default();
        let doubt = || Err(format!("the result of {a} {sign} {b} turns on OPA's rounding"));
        // A long fraction is an earlier result, whose last digits we have lost.
        let is_long = |it: &Value| it.as_i128().is_err() && it.as_f64().is_ok_and(|it| shorten(it) != it);
        let is_near_short = (shorten(float) - float).abs() <= float.abs() * 1e-14;
        if (is_near_short && [a, b].into_iter().any(is_long)) || !float.is_finite() {
            return doubt();
        }
        if result.is_integer() {
            let is_rounded = result.numer().bits() > 64 && (result != unrounded || exact(a).map(round) != exact(a));
            return if is_rounded { doubt() } else { Ok(Value::from_numeric_string(&result.to_string()).ok()) };
        }
        let side = exact(&float.into()).filter(|_| shorten(float) == float).map(|short| result.cmp(&round(short)));
        Ok(Some(Value::from(match side {
            Some(Ordering::Greater) => float.next_up(),
            Some(Ordering::Less) => float.next_down(),
            _ => float,
        })))
    }
}

/// The float that OPA hands to Go for printing: the short decimal itself, where ours stands next to it.
pub fn printed(float: f64) -> f64 {
    Some(shorten(float)).filter(|short| [short.next_up(), short.next_down()].contains(&float)).unwrap_or(float)
}

/// `to_number`. It reads numbers as Go does, which takes `.5`, `+1` and `010`, and no spaces.
pub fn parse(args: &[Value]) -> Option<Value> {
    match &args[0] {
        Value::Null => Some(0u64.into()),
        Value::Bool(flag) => Some(u64::from(*flag).into()),
        Value::Number(_) => Some(args[0].clone()),
        Value::String(text) => {
            let fraction = || text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Into::into);
            text.parse::<i128>().ok().map(Into::into).or_else(fraction)
        }
        _ => None,
    }
}

/// The decimal that a number is written as.
fn exact(number: &Value) -> Option<Exact> {
    let text = number.as_number().ok()?.format_decimal();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().ok()
}

/// To 64 binary digits, a tie going to the even one.
fn round(number: Exact) -> Exact {
    if number.is_integer() && number.numer().bits() <= 64 {
        return number;
    }
    let two = Exact::from_integer(2.into());
    let mut scale = two.pow(64 + number.denom().bits() as i32 - number.numer().bits() as i32);
    if (&number * &scale).to_integer().bits() > 64 {
        scale /= &two;
    }
    let scaled = number * &scale;
    let is_tie = scaled.fract().abs() == two.recip();
    (if is_tie { (scaled / &two).round() * two } else { scaled.round() }) / scale
}

/// To 12 decimal digits.
fn shorten(float: f64) -> f64 {
    format!("{float:.11e}").parse().unwrap_or(float)
}
