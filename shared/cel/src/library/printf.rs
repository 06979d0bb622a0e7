//! `'%s has %d'.format([…])`.

use super::conversions::to_text;
use super::strings::quote;
use crate::{Call, Error, Function as F, Result, Type as T, Value};

pub(super) const FUNCTIONS: &[F] = &[F::method("format", &[T::String, T::List], T::String, format)];

const MAX_PRECISION: usize = 100;

fn format<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    call.charge_for(&call.args[1])?;
    let (mut out, mut rest, args, mut used) = (String::new(), call.str(0), call.list(1)?, 0);
    while let Some((before, clause)) = rest.split_once('%') {
        out += before;
        if let Some(after) = clause.strip_prefix('%') {
            (out, rest) = (out + "%", after);
            continue;
        }
        let (precision, clause) = match clause.strip_prefix('.') {
            Some(digits) => digits.split_at(digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len())),
            None => ("6", clause),
        };
        let mut letters = clause.chars();
        let (Ok(precision @ ..=MAX_PRECISION), Some(verb)) = (precision.parse(), letters.next()) else {
            return Err(Error::failed("could not parse formatting clause"));
        };
        let value = args.get(used).ok_or_else(|| Error::failed(format!("index {used} out of range")))?.seen()?;
        out += &clause_text(verb, precision, &value)?;
        (rest, used) = (letters.as_str(), used + 1);
    }
    Ok((out + rest).into())
}

fn clause_text(verb: char, precision: usize, value: &Value<'_>) -> Result<String> {
    let (whole, real) = match value {
        Value::Int(number) => (Some(i128::from(*number)), None),
        Value::Uint(number) => (Some(i128::from(*number)), None),
        Value::Double(number) => (None, Some(*number)),
        _ => (None, None),
    };
    let sign = if whole.is_some_and(i128::is_negative) { "-" } else { "" };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(match (verb, whole.map(i128::unsigned_abs), real, value) {
        ('s', ..) => text(value, false)?,
        ('X', ..) => clause_text('x', precision, value)?.to_uppercase(),
        ('d', Some(number), ..) => format!("{sign}{number}"),
        ('b', Some(number), ..) => format!("{sign}{number:b}"),
        ('o', Some(number), ..) => format!("{sign}{number:o}"),
        ('x', Some(number), ..) => format!("{sign}{number:x}"),
        ('b', .., Value::Bool(flag)) => u8::from(*flag).to_string(),
        ('x', .., Value::String(text)) => hex(text.as_bytes()),
        ('x', .., Value::Bytes(bytes)) => hex(bytes),
        ('f', _, Some(number), _) => grouped(&format!("{number:.precision$}")),
        ('e', _, Some(_), _) => return Err(Error::unknown("format() with %e is not supported")),
        _ => {
            let given = value.type_of().name();
            let cause = if verb == 'd' {
                "decimal clause can only be used on integers"
            } else {
                "the clause does not take this type"
            };
            return Err(Error::failed(format!("error during formatting: {cause}, was given {given}")));
        }
    })
}

/// The server writes numbers for an American reader.
fn grouped(number: &str) -> String {
    let (start, end) = (usize::from(number.starts_with('-')), number.find('.').unwrap_or(number.len()));
    let mut grouped = number.to_owned();
    (start + 1..end).rev().skip(2).step_by(3).for_each(|at| grouped.insert(at, ','));
    grouped
}

fn text(value: &Value<'_>, nested: bool) -> Result<String> {
    Ok(match value {
        Value::Null => "null".into(),
        Value::Type(name) => (*name).into(),
        Value::String(text) if nested => quote(text),
        Value::Double(number) if nested => format!("{number:.6}"),
        Value::List(list) => {
            format!("[{}]", list.iter().map(|item| text(&item, true)).collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::Map(map) => {
            let entry = |(key, item)| Ok([text(&key, true)?, text(&item, true)?].join(":"));
            format!("{{{}}}", map.iter().map(entry).collect::<Result<Vec<_>>>()?.join(", "))
        }
        other => to_text(other).ok_or_else(|| other.mismatch())?,
    })
}
