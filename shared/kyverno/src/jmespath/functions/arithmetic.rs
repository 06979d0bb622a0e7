//! Arithmetic on numbers, quantities and durations.

use gatehouse_model::Quantity;

use super::Call;
use crate::duration;
use crate::fault::Eval;
use crate::val::Val;

const UNIT: i128 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Copy)]
enum Operand {
    Number(f64),
    Quantity(Quantity),
    Duration(i64),
}

impl Operand {
    fn of(value: &Val<'_>) -> Result<Self, &'static str> {
        let text = value.as_str();
        let quantity = || text?.parse().ok().map(Self::Quantity);
        let duration = || duration::parse(text?).map(Self::Duration);
        value.as_f64().map(Self::Number).or_else(quantity).or_else(duration).ok_or("invalid operand")
    }

    fn is_zero(self) -> bool {
        matches!(self, Self::Number(0.0) | Self::Duration(0) | Self::Quantity(Quantity { nanos: 0, .. }))
    }
}

/// The billionths in the last decimal place that a quantity is held to: none for `3Gi`, thousandths for `500m`.
fn precision(text: &str) -> i128 {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let fraction = number.split_once('.').map_or(0, |(_, digits)| digits.len().min(9) as u32);
    let one = format!("1{suffix}").parse::<Quantity>().ok().filter(|_| !suffix.ends_with('i'));
    (one.map_or(UNIT, |one| one.nanos) / 10i128.pow(fraction)).max(1)
}

fn apply<'a>(op: Op, left: &Val<'_>, right: &Val<'_>) -> Result<Val<'a>, &'static str> {
    use Operand::{Duration, Number, Quantity as Amount};
    let (a, b) = (Operand::of(left)?, Operand::of(right)?);
    if matches!(op, Op::Divide | Op::Modulo) && b.is_zero() {
        return Err("Zero divisor passed");
    }
    let amount = |like: Quantity, nanos: i128| Val::from(Quantity { nanos, ..like }.to_string());
    let time = |nanos: i64| Val::from(duration::format(nanos));
    let nanos = |number: f64| number.to_string().parse::<Quantity>().map(|q| q.nanos).map_err(|_| "invalid operand");
    Ok(match (op, a, b) {
        (Op::Add, Number(a), Number(b)) => (a + b).into(),
        (Op::Add, Amount(a), Amount(b)) => amount(if a.is_zero() { b } else { a }, a.nanos.saturating_add(b.nanos)),
        (Op::Add, Duration(a), Duration(b)) => time(a.wrapping_add(b)),
        (Op::Subtract, Number(a), Number(b)) => (a - b).into(),
        (Op::Subtract, Amount(a), Amount(b)) => {
            amount(if a.is_zero() { b } else { a }, a.nanos.saturating_sub(b.nanos))
        }
        (Op::Subtract, Duration(a), Duration(b)) => time(a.wrapping_sub(b)),
        (Op::Multiply, Number(a), Number(b)) => (a * b).into(),
        (Op::Multiply, Amount(a), Number(b)) | (Op::Multiply, Number(b), Amount(a)) => {
            amount(a, a.nanos.saturating_mul(nanos(b)?) / UNIT)
        }
        (Op::Multiply, Duration(a), Number(b)) | (Op::Multiply, Number(b), Duration(a)) => time((a as f64 * b) as i64),
        (Op::Divide, Number(a), Number(b)) => (a / b).into(),
        (Op::Divide, Amount(a), Amount(b)) => (a.as_f64() / b.as_f64()).into(),
        (Op::Divide, Amount(a), Number(b)) => {
            // Kyverno rounds down to the finer of the two operands' last places.
            let place = precision(&left.printed()).min(precision(&right.printed()));
            amount(a, a.nanos.saturating_mul(UNIT).checked_div(nanos(b)?).ok_or("Zero divisor passed")? / place * place)
        }
        (Op::Divide, Duration(a), Duration(b)) => (a as f64 / b as f64).into(),
        (Op::Divide, Duration(a), Number(b)) => time((a as f64 / b) as i64),
        (Op::Modulo, Number(a), Number(b)) if a.fract() == 0.0 && b.fract() == 0.0 => (a % b).into(),
        (Op::Modulo, Amount(a), Amount(b)) if a.as_i64().and(b.as_i64()).is_some() => amount(a, a.nanos % b.nanos),
        (Op::Modulo, Number(_), Number(_)) | (Op::Modulo, Amount(_), Amount(_)) => {
            return Err("Non-integer argument(s) passed for modulo");
        }
        (Op::Modulo, Duration(a), Duration(b)) => time(a.wrapping_rem(b)),
        _ => return Err("Types mismatch"),
    })
}

pub fn binary<'a>(call: &Call<'_, 'a>, op: Op) -> Eval<Val<'a>> {
    apply(op, call.whole(0)?, call.whole(1)?).map_err(|why| call.fail(why))
}

pub fn sum<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let mut items = call.list(0)?.iter();
    let first = items.next().ok_or_else(|| call.fail("at least one element in the array is required"))?;
    items.try_fold(first, |total, item| apply(Op::Add, &total, &item)).map_err(|why| call.fail(why))
}

pub fn average<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let list = call.list(0)?;
    let total: Option<f64> = list.iter().map(|item| item.as_f64()).sum();
    Ok((total.ok_or_else(|| call.wrong_type(0, &["array[number]"]))? / list.len() as f64).into())
}

pub fn round<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (number, places) = (call.number(0)?, call.number(1)?);
    if places.fract() != 0.0 || places < 0.0 {
        return Err(call.fail("Non-integer argument(s) passed for round off"));
    }
    let shift = 10f64.powf(places);
    Ok(((number * shift).round() / shift).into())
}

pub fn to_number<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let value = call.any(0);
    Ok(value.as_f64().or_else(|| value.as_str()?.parse().ok()).map_or(Val::Null, Val::from))
}
