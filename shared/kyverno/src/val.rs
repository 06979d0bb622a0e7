//! A JSON value whose parts may be borrowed, so that a query never copies the object that it reads.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use gatehouse_model::Text;
use itertools::{Either, Itertools};
use serde_json::{Number, Value};

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub enum Val<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text<'a>),
    List(List<'a>),
    Map(Map<'a>),
}

#[derive(Clone, Debug)]
pub enum List<'a> {
    Borrowed(&'a [Value]),
    Shared(Arc<Vec<Val<'a>>>),
}

#[derive(Clone, Debug)]
pub enum Map<'a> {
    Borrowed(&'a serde_json::Map<String, Value>),
    Shared(Arc<BTreeMap<Text<'a>, Val<'a>>>),
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Borrowed(items) => items.len(),
            Self::Shared(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Val<'a>> {
        match self {
            Self::Borrowed(items) => items.get(index).map(Val::from),
            Self::Shared(items) => items.get(index).cloned(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Val<'a>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index).unwrap_or_default())
    }
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Borrowed(entries) => entries.len(),
            Self::Shared(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Val<'a>> {
        match self {
            Self::Borrowed(entries) => entries.get(key).map(Val::from),
            Self::Shared(entries) => entries.get(key).cloned(),
        }
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (Text<'a>, Val<'a>)> {
        match self {
            Self::Borrowed(entries) => Either::Left(entries.iter().map(|(key, v)| (key.as_str().into(), v.into()))),
            Self::Shared(entries) => Either::Right(entries.iter().map(|(key, v)| (key.clone(), v.clone()))),
        }
    }
}

impl<'a> Val<'a> {
    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(List::Shared(Arc::new(items.into_iter().map(Into::into).collect())))
    }

    /// Of two entries with one key, the later wins.
    pub fn map(entries: impl IntoIterator<Item = (impl Into<Text<'a>>, Self)>) -> Self {
        Self::Map(Map::Shared(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())))
    }

    /// A copy that borrows nothing.
    pub fn owned(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.clone()),
            Value::String(text) => Self::Text(Text::Shared(text.as_str().into())),
            Value::Array(items) => Self::list(items.iter().map(Self::owned)),
            Value::Object(entries) => Self::map(entries.iter().map(|(key, value)| (key.clone(), Self::owned(value)))),
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(number) => Value::Number(number.clone()),
            Self::Text(text) => Value::from(&**text),
            Self::List(list) => list.iter().map(|item| item.to_json()).collect(),
            Self::Map(map) => map.iter().map(|(key, value)| (String::from(&*key), value.to_json())).collect(),
        }
    }

    /// A text as it is, and anything else as Go's JSON, which escapes what is special in HTML.
    pub fn to_text(&self) -> Text<'a> {
        match self {
            Self::Text(text) => text.clone(),
            other => other
                .to_json()
                .to_string()
                .replace('<', "\\u003c")
                .replace('>', "\\u003e")
                .replace('&', "\\u0026")
                .into(),
        }
    }

    /// As Go's `%v` prints it.
    pub fn printed(&self) -> Text<'a> {
        if let Self::Text(text) = self { text.clone() } else { self.to_string().into() }
    }

    /// As Go's `%T` prints it.
    pub fn go_type(&self) -> &'static str {
        match self {
            Self::Null => "<nil>",
            Self::Bool(_) => "bool",
            Self::Number(_) => "int64",
            Self::Text(_) => "string",
            Self::List(_) => "[]interface {}",
            Self::Map(_) => "map[string]interface {}",
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(self, Self::Text(Text::Borrowed(_)) | Self::List(List::Borrowed(_)) | Self::Map(Map::Borrowed(_)))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Number(_) => true,
            Self::Text(text) => !text.is_empty(),
            Self::List(list) => list.len() > 0,
            Self::Map(map) => map.len() > 0,
        }
    }

    /// Lays `over` on this: maps merge, and anything else is replaced.
    pub fn merged(&self, over: Self) -> Self {
        let (Self::Map(under), Self::Map(top)) = (self, &over) else { return over };
        let merge = |(key, value): (Text<'a>, Self)| (key.clone(), under.get(&key).unwrap_or_default().merged(value));
        Self::map(under.iter().chain(top.iter().map(merge)))
    }
}

impl PartialEq for Val<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a.as_f64() == b.as_f64(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a.len() == b.len() && a.iter().eq(b.iter()),
            (Self::Map(a), Self::Map(b)) => a.len() == b.len() && a.iter().all(|(key, v)| b.get(&key) == Some(v)),
            _ => false,
        }
    }
}

impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("<nil>"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::List(list) => write!(f, "[{}]", list.iter().format(" ")),
            Self::Map(map) => write!(f, "map[{}]", map.iter().map(|(key, v)| format!("{}:{v}", &*key)).format(" ")),
        }
    }
}

impl<'a> From<&'a Value> for Val<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => Self::List(List::Borrowed(items)),
            Value::Object(entries) => Self::Map(Map::Borrowed(entries)),
            scalar => Self::owned(scalar),
        }
    }
}

impl<'a> From<&'a str> for Val<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<Text<'a>> for Val<'a> {
    fn from(text: Text<'a>) -> Self {
        Self::Text(text)
    }
}

impl From<String> for Val<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Val<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for Val<'_> {
    fn from(count: usize) -> Self {
        Self::Number(count.into())
    }
}

/// A whole number stays one, so that it is written without a fraction.
impl From<f64> for Val<'_> {
    fn from(number: f64) -> Self {
        let whole = number.fract() == 0.0 && number.abs() < 9e18;
        if whole {
            Self::Number((number as i64).into())
        } else {
            Number::from_f64(number).map_or(Self::Null, Self::Number)
        }
    }
}
