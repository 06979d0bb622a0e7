//! Functions on lists and maps.

use std::cmp::Ordering;

use super::Call;
use crate::fault::Eval;
use crate::val::{Text, Val};

pub fn contains<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let wanted = call.whole(1)?;
    match call.whole(0)? {
        Val::Text(text) => Ok(wanted.as_str().is_some_and(|wanted| text.contains(wanted)).into()),
        Val::List(list) => Ok(list.iter().any(|item| item == *wanted).into()),
        _ => Err(call.wrong_type(0, &["array", "string"])),
    }
}

pub fn length<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    match call.any(0) {
        Val::Text(_) => Ok(call.text(0)?.chars().count().into()),
        Val::List(list) => Ok(list.len().into()),
        Val::Map(map) => Ok(map.len().into()),
        _ => Err(call.wrong_type(0, &["string", "array", "object"])),
    }
}

pub fn reverse<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    match call.any(0) {
        Val::Text(_) => Ok(call.text(0)?.chars().rev().collect::<String>().into()),
        _ => Ok(Val::list(call.list(0)?.iter().rev())),
    }
}

pub fn to_array<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let value = call.any(0).clone();
    Ok(if matches!(value, Val::List(_)) { value } else { Val::list([value]) })
}

pub fn type_name<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(Val::from(match call.any(0) {
        Val::Null => "null",
        Val::Bool(_) => "boolean",
        Val::Number(_) => "number",
        Val::Text(_) => "string",
        Val::List(_) => "array",
        Val::Map(_) => "object",
    }))
}

/// The list's items with what they are ordered by: themselves, or the `&expression`.
fn ordered<'a>(call: &Call<'_, 'a>, by_key: bool) -> Eval<Vec<(Val<'a>, Val<'a>)>> {
    let list = call.list(0)?;
    let keys = if by_key { call.keys(0)? } else { list.iter().collect() };
    if !keys.iter().all(|key| key.as_f64().is_some()) && !keys.iter().all(|key| key.as_str().is_some()) {
        return Err(call.wrong_type(0, &["array[number]", "array[string]"]));
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(list.iter()).collect();
    let by_number = |a: &Val<'_>, b: &Val<'_>| a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal);
    pairs.sort_by(|(a, _), (b, _)| by_number(a, b).then_with(|| a.as_str().cmp(&b.as_str())));
    Ok(pairs)
}

pub fn sorted<'a>(call: &Call<'_, 'a>, by_key: bool) -> Eval<Vec<Val<'a>>> {
    Ok(ordered(call, by_key)?.into_iter().map(|(_, item)| item).collect())
}

/// The first of the greatest.
pub fn max_by<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let pairs = ordered(call, true)?;
    let greatest = pairs.last().and_then(|(greatest, _)| pairs.iter().find(|(key, _)| key == greatest));
    Ok(greatest.map(|(_, item)| item.clone()).unwrap_or_default())
}

pub fn merge<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let maps = (0..call.args.len()).map(|index| call.map(index)).collect::<Eval<Vec<_>>>()?;
    Ok(Val::map(maps.into_iter().flat_map(|map| map.iter())))
}

pub fn label_match<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (wanted, labels) = (call.map(0)?, call.map(1)?);
    call.whole(0)?;
    Ok(wanted.iter().all(|(key, value)| labels.get(&key) == Some(value)).into())
}

pub fn lookup<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    match call.any(0) {
        Val::Map(map) => Ok(map.get(call.text(1)?).unwrap_or_default()),
        Val::List(list) => match call.number(1)? {
            index if index.fract() != 0.0 => Err(call.fail(format!("expected an integer number but got: {index}"))),
            index => Ok(list.get(index as usize).filter(|_| index >= 0.0).unwrap_or_default()),
        },
        _ => Err(call.wrong_type(0, &["object", "array"])),
    }
}

pub fn items<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let names: [Text<'a>; 2] = [call.text(1)?.to_owned().into(), call.text(2)?.to_owned().into()];
    let pair = |key: Val<'a>, value| Val::map(names.clone().into_iter().zip([key, value]));
    match call.any(0) {
        Val::Map(map) => Ok(Val::list(map.iter().map(|(key, value)| pair(key.into(), value)))),
        Val::List(list) => Ok(Val::list(list.iter().enumerate().map(|(index, value)| pair(index.into(), value)))),
        _ => Err(call.wrong_type(0, &["object", "array"])),
    }
}

pub fn object_from_lists<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (keys, values) = (call.list(0)?, call.list(1)?);
    if keys.iter().any(|key| matches!(key, Val::Null | Val::List(_) | Val::Map(_))) {
        return Err(call.fail("argument #1 is not of type StringArray"));
    }
    Ok(Val::map(keys.iter().enumerate().map(|(index, key)| (key.printed(), values.get(index).unwrap_or_default()))))
}
