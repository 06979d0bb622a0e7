//! Lists, and lists as sets.

use std::cmp::Ordering;

use crate::operators::{Operator, all_hold};
use crate::{Call, Error, Function as F, List, Result, Type as T, Value};

const L: T = T::List;
const MAX_FLATTEN_DEPTH: i64 = 250;

pub(super) const FUNCTIONS: &[F] = &[
    F::method("isSorted", &[L], T::Bool, is_sorted),
    F::method("sum", &[L], T::Any, sum),
    F::method("min", &[L], T::Any, |c| extreme(c, Ordering::Less)),
    F::method("max", &[L], T::Any, |c| extreme(c, Ordering::Greater)),
    F::method("indexOf", &[L, T::Any], T::Int, |c| Ok(index(walked(c)?.position(&c.args[1])?))),
    F::method("lastIndexOf", &[L, T::Any], T::Int, |c| {
        let reversed = List::Built(walked(c)?.iter().rev().collect());
        Ok(index(reversed.position(&c.args[1])?.map(|from_end| reversed.len() - 1 - from_end)))
    }),
    F::method("slice", &[L, T::Int, T::Int], L, slice),
    F::method("flatten", &[L], L, flatten),
    F::method("flatten", &[L, T::Int], L, flatten),
    F::method("reverse", &[L], L, |c| Ok(Value::list(c.list(0)?.iter().rev()))),
    F::method("sort", &[L], L, |c| sorted_by(c.list(0)?.iter().map(|item| (item.clone(), item)).collect())),
    F::method("distinct", &[L], L, distinct),
    F::global("lists.range", &[T::Int], L, |c| {
        c.charge(c.int(0).try_into().unwrap_or(0))?;
        Ok(Value::list((0..c.int(0)).map(Value::Int)))
    }),
    F::global("sets.contains", &[L, L], T::Bool, |c| contains(c, 0, 1).map(Value::Bool)),
    F::global("sets.equivalent", &[L, L], T::Bool, |c| Ok((contains(c, 0, 1)? && contains(c, 1, 0)?).into())),
    F::global("sets.intersects", &[L, L], T::Bool, |c| {
        let disjoint = all_hold(memberships(c, 0, 1)?.map(|member| member.map(|member| !member)))?;
        Ok((!disjoint).into())
    }),
];

/// The receiver, charged for the size of each item, as the server charges its own list functions.
fn walked<'c, 'a>(call: &'c Call<'_, 'a>) -> Result<&'c List<'a>> {
    let list = call.list(0)?;
    list.iter().try_for_each(|item| call.charge_for(&item)).map(|()| list)
}

fn index<'a>(position: Option<usize>) -> Value<'a> {
    position.map_or(Value::Int(-1), Into::into)
}

fn is_sorted<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let list = walked(call)?;
    all_hold(list.iter().zip(list.iter().skip(1)).map(|(a, b)| Ok(a.compare(&b)?.is_le()))).map(Value::Bool)
}

fn sum<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let mut items = call.list(0)?.iter();
    match items.next().unwrap_or(Value::Int(0)) {
        first @ (Value::Int(_) | Value::Uint(_) | Value::Double(_) | Value::Duration(_)) => {
            items.try_fold(first, |sum, item| Operator::Add.calculate(sum, item, call.scope))
        }
        other => Err(other.mismatch()),
    }
}

fn extreme<'a>(call: &Call<'_, 'a>, wanted: Ordering) -> Result<Value<'a>> {
    let mut items = walked(call)?.iter();
    let first = items.next().ok_or_else(|| Error::failed(format!("{} called on empty list", call.name)))?;
    items.try_fold(first.seen()?, |best, item| Ok(if item.compare(&best)? == wanted { item } else { best }))
}

fn slice<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (list, start, end) = (call.list(0)?, call.int(1), call.int(2));
    let problem = if start < 0 || end < 0 {
        "negative indexes not supported".into()
    } else if start > end {
        "start index must be less than or equal to end index".into()
    } else if end > list.len() as i64 {
        format!("list is length {}", list.len())
    } else {
        return Ok(Value::list(list.iter().take(end as usize).skip(start as usize)));
    };
    Err(Error::failed(format!("cannot slice({start}, {end}), {problem}")))
}

fn flatten<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let depth = call.int_or(1, 1);
    if depth < 0 {
        return Err(Error::failed("level must be non-negative"));
    }
    let mut items: Vec<_> = call.list(0)?.iter().collect();
    for _ in 0..depth.min(MAX_FLATTEN_DEPTH) {
        for item in std::mem::take(&mut items) {
            match item {
                Value::List(inner) => {
                    call.charge(inner.len())?;
                    items.extend(inner.iter());
                }
                other => items.push(other),
            }
        }
    }
    Ok(Value::list(items))
}

/// The items of `(key, item)` pairs, in the order of the keys.
pub(crate) fn sorted_by<'a>(mut pairs: Vec<(Value<'a>, Value<'a>)>) -> Result<Value<'a>> {
    // Checking first leaves a total order for the sort.
    for (key, _) in &pairs {
        key.compare(key)?;
        if key.type_of() != pairs[0].0.type_of() {
            return Err(Error::failed("list elements must have the same type"));
        }
    }
    pairs.sort_by(|a, b| a.0.compare(&b.0).unwrap_or(Ordering::Equal));
    Ok(Value::list(pairs.into_iter().map(|(_, item)| item)))
}

fn distinct<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (list, mut firsts) = (call.list(0)?, Vec::new());
    call.charge_for(&call.args[0])?;
    call.charge(list.len().saturating_pow(2).saturating_mul(2))?;
    for (index, item) in list.iter().enumerate() {
        if list.position(&item)?.is_none_or(|first| first == index) {
            firsts.push(item);
        }
    }
    Ok(Value::list(firsts))
}

/// For each item of one argument, whether the other holds it.
fn memberships<'c>(call: &'c Call<'c, '_>, set: usize, items: usize) -> Result<impl Iterator<Item = Result<bool>>> {
    call.charge_for(&call.args[items])?;
    let (set, items) = (call.list(set)?, call.list(items)?);
    call.charge(set.len().saturating_mul(items.len()))?;
    Ok(items.iter().map(|item| Ok(set.position(&item)?.is_some())))
}

fn contains(call: &Call<'_, '_>, set: usize, items: usize) -> Result<bool> {
    all_hold(memberships(call, set, items)?)
}
