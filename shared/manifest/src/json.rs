//! Streams of JSON documents.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use crate::document::{Piece, Sink, each};
use crate::{Document, Error, limits, scalar};

pub fn split(whole: Piece<'_>) -> Result<Vec<Piece<'_>>, Error> {
    let values: Result<Vec<&RawValue>, _> = Deserializer::from_str(whole.text).into_iter().collect();
    Ok(pieces(whole, &values.map_err(|error| syntax(whole, &error))?))
}

pub fn load<S: Sink>(piece: Piece<'_>, sink: &S) -> Result<Vec<S::Item>, Error> {
    let origin = piece.origin(1, 0);
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(piece.text).unwrap_or_default();
    let items = fields.remove("items").and_then(|items| serde_json::from_str::<Vec<&RawValue>>(items.get()).ok());
    let Some(items) = items.filter(|_| S::SPLITS_LISTS) else {
        let value = tree(piece)?;
        return if value.is_null() { Ok(Vec::new()) } else { sink.document(Document { value, origin }, Vec::new()) };
    };
    let items = each(&pieces(piece, &items), |item| {
        Ok(vec![sink.item(Document { value: tree(*item)?, origin: item.origin(1, 0) })?])
    })?;
    let mut list = Map::from_iter([("items".to_owned(), Value::Array(Vec::new()))]);
    for key in ["apiVersion", "kind"] {
        if let Some(field) = fields.get(key) {
            list.insert(key.to_owned(), tree(piece.later(field.get()))?);
        }
    }
    sink.document(Document { value: list.into(), origin }, items)
}

fn pieces<'a>(mut last: Piece<'a>, values: &[&'a RawValue]) -> Vec<Piece<'a>> {
    let next = |value: &&'a RawValue| {
        last = last.later(value.get());
        last
    };
    values.iter().map(next).collect()
}

fn tree(piece: Piece<'_>) -> Result<Value, Error> {
    let mut value = serde_json::from_str(piece.text).map_err(|error| syntax(piece, &error))?;
    normalize(&mut value, 0).ok_or_else(|| piece.error(1, limits::too_deep()))?;
    Ok(value)
}

/// Makes whole floats integers, as kubectl does. `None` when the value is too deep.
fn normalize(value: &mut Value, depth: usize) -> Option<()> {
    match value {
        Value::Array(_) | Value::Object(_) if depth == limits::NESTING => return None,
        Value::Array(items) => items.iter_mut().try_for_each(|item| normalize(item, depth + 1))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| normalize(field, depth + 1))?,
        Value::Number(number) if number.is_f64() => *value = scalar::from_float(number.as_f64()?)?,
        _ => {}
    }
    Some(())
}

fn syntax(piece: Piece<'_>, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    match message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause) {
        "recursion limit exceeded" => piece.error(error.line(), limits::too_deep()),
        cause => piece.error(error.line(), format!("invalid JSON: {cause}")),
    }
}
