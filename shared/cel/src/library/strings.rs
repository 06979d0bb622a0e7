//! Strings and regular expressions. Positions count characters.

use crate::{Call, Error, Function as F, Result, Type as T, Value};

const S: T = T::String;

pub(super) const FUNCTIONS: &[F] = &[
    F::method("contains", &[S, S], T::Bool, |c| {
        c.charge(c.str(0).len().div_ceil(10) * (c.str(1).len() / 10))?;
        Ok(c.str(0).contains(c.str(1)).into())
    }),
    F::method("startsWith", &[S, S], T::Bool, |c| Ok(c.str(0).starts_with(c.str(1)).into())),
    F::method("endsWith", &[S, S], T::Bool, |c| Ok(c.str(0).ends_with(c.str(1)).into())),
    F::method("matches", &[S, S], T::Bool, matches),
    F::global("matches", &[S, S], T::Bool, matches),
    F::method("find", &[S, S], S, |c| Ok(Value::text(finder(c)?.find(c.str(0)).map_or("", |found| found.as_str())))),
    F::method("findAll", &[S, S], T::List, find_all),
    F::method("findAll", &[S, S, T::Int], T::List, find_all),
    F::method("charAt", &[S, T::Int], S, |c| {
        Ok(c.str(0)[offset(c.str(0), c.int(1))?..].chars().take(1).collect::<String>().into())
    }),
    F::method("indexOf", &[S, S], T::Int, index_of),
    F::method("indexOf", &[S, S, T::Int], T::Int, index_of),
    F::method("lastIndexOf", &[S, S], T::Int, |c| Ok(position(c.str(0), c.str(0).rfind(c.str(1))))),
    F::method("lastIndexOf", &[S, S, T::Int], T::Int, last_index_from),
    F::method("lowerAscii", &[S], S, |c| Ok(c.str(0).to_ascii_lowercase().into())),
    F::method("upperAscii", &[S], S, |c| Ok(c.str(0).to_ascii_uppercase().into())),
    F::method("trim", &[S], S, |c| Ok(Value::text(c.str(0).trim()))),
    F::method("replace", &[S, S, S], S, replace),
    F::method("replace", &[S, S, S, T::Int], S, replace),
    F::method("split", &[S, S], T::List, split),
    F::method("split", &[S, S, T::Int], T::List, split),
    F::method("substring", &[S, T::Int], S, |c| Ok(Value::text(&c.str(0)[offset(c.str(0), c.int(1))?..]))),
    F::method("substring", &[S, T::Int, T::Int], S, substring),
    F::method("join", &[T::List], S, join),
    F::method("join", &[T::List, S], S, join),
    F::global("strings.quote", &[S], S, |c| Ok(quote(c.str(0)).into())),
];

/// A count that is negative or left out means no limit.
fn limit(call: &Call<'_, '_>, index: usize) -> usize {
    usize::try_from(call.int_or(index, -1)).unwrap_or(usize::MAX)
}

/// The byte at which a character starts. The end of the text is a position too.
fn offset(text: &str, position: i64) -> Result<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let found = usize::try_from(position).ok().and_then(|position| offsets.nth(position));
    found.ok_or_else(|| Error::failed(format!("index out of range: {position}")))
}

fn position<'a>(text: &str, offset: Option<usize>) -> Value<'a> {
    offset.map_or(Value::Int(-1), |offset| text[..offset].chars().count().into())
}

fn matches<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(call.regex()?.is_match(call.str(0)).into())
}

fn finder(call: &Call<'_, '_>) -> Result<std::sync::Arc<regex::Regex>> {
    call.regex().map_err(|error| error.reword(|cause| format!("Illegal regex: {cause}")))
}

fn find_all<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(Value::list(finder(call)?.find_iter(call.str(0)).take(limit(call, 2)).map(|found| Value::text(found.as_str()))))
}

/// Where a search starts. Past the end it finds nothing, which is no error.
fn search_start(call: &Call<'_, '_>) -> Result<Option<usize>> {
    let start = offset(call.str(0), call.int(2));
    if call.int(2) < 0 { start.map(Some) } else { Ok(start.ok()) }
}

fn index_of<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let text = call.str(0);
    Ok(position(text, search_start(call)?.and_then(|start| Some(start + text[start..].find(call.str(1))?))))
}

fn last_index_from<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (text, wanted) = (call.str(0), call.str(1));
    let start = search_start(call)?.filter(|start| *start < text.len() || wanted.is_empty());
    Ok(position(text, start.and_then(|start| text[..text.floor_char_boundary(start + wanted.len())].rfind(wanted))))
}

fn replace<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (text, old, new, most) = (call.str(0), call.str(1), call.str(2), limit(call, 3));
    call.charge((text.len() + text.matches(old).take(most).count() * new.len()) / 10)?;
    Ok(text.replacen(old, new, most).into())
}

fn split<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (text, separator, most) = (call.str(0), call.str(1), limit(call, 2));
    call.charge(text.len().div_ceil(10))?;
    if !separator.is_empty() {
        return Ok(Value::list(text.splitn(most, separator).map(Value::text)));
    }
    let starts: Vec<_> = text.char_indices().map(|(start, _)| start).take(most).chain([text.len()]).collect();
    Ok(Value::list(starts.windows(2).map(|pair| Value::text(&text[pair[0]..pair[1]]))))
}

fn substring<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (text, start, end) = (call.str(0), call.int(1), call.int(2));
    if start > end {
        return Err(Error::failed(format!("invalid substring range. start: {start}, end: {end}")));
    }
    Ok(Value::text(&text[offset(text, start)?..offset(text, end)?]))
}

fn join<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (mut joined, separator) = (String::new(), call.str(1));
    for (index, item) in call.list(0)?.iter().enumerate() {
        let text = item.as_str().ok_or_else(|| item.mismatch().reword(|_| "no such overload: join(list)".into()))?;
        call.charge((text.len() + separator.len()) / 5)?;
        joined.extend([if index == 0 { "" } else { separator }, text]);
    }
    Ok(joined.into())
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
