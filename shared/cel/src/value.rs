//! CEL values, which borrow from the JSON that they are read from.

use std::any::Any;
use std::fmt::Debug;
use std::rc::Rc;

use base64::Engine;
pub use gatehouse_model::Text;
use gatehouse_model::object::MASKED;
use serde_json::Value as Json;

use crate::library::time;
use crate::{Error, Key, List, Map, NO_OVERLOAD, Result};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Rc<[u8]>),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Value<'a>>>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(jiff::Timestamp),
    Type(&'static str),
    Opaque(Rc<dyn Opaque>),
    /// A part of an input that we cannot see, with the reason. An expression that reads it is unknown.
    Unseen(Text<'a>),
}

/// A library's own type, such as a quantity.
pub trait Opaque: Any + Debug {
    fn type_name(&self) -> &'static str;

    fn equals(&self, _other: &dyn Any) -> bool {
        false
    }
}

/// Makes a type with `PartialEq` an [`Opaque`] of the given name.
#[macro_export]
macro_rules! opaque {
    ($rust:ty, $constant:ident, $name:literal) => {
        const $constant: $crate::Type = $crate::Type::Named($name);

        impl $crate::Opaque for $rust {
            fn type_name(&self) -> &'static str {
                $name
            }

            fn equals(&self, other: &dyn std::any::Any) -> bool {
                other.downcast_ref() == Some(self)
            }
        }
    };
}

/// A type without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Whatever the server's type checker makes of it: we do not track this one.
    Any,
    /// Known to be `dyn` to the server's type checker.
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    List,
    Map,
    Optional,
    Duration,
    Timestamp,
    Named(&'static str),
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Any | Self::Dyn => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::List => "list",
            Self::Map => "map",
            Self::Optional => "optional_type",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Named(name) => name,
        }
    }

    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Any | Self::Dyn)
    }

    /// Whether the two can be compared for equality, or be the branches of one condition.
    pub(crate) fn goes_with(self, other: Self) -> bool {
        let nullable = |given| !matches!(given, Self::Bool | Self::Int | Self::Uint | Self::Double | Self::String);
        self.accepts(other) || self == Self::Null && nullable(other) || other == Self::Null && nullable(self)
    }

    pub(crate) fn accepts(self, other: Self) -> bool {
        self == other || self.is_open() || other.is_open()
    }
}

impl<'a> Value<'a> {
    /// A string that is copied.
    pub fn text(text: &str) -> Self {
        Self::String(Text::Shared(text.into()))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(List::Built(items.into_iter().collect()))
    }

    pub fn map(entries: impl IntoIterator<Item = (impl Into<Key<'a>>, Self)>) -> Self {
        Self::Map(Map::build("", entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn opaque(value: impl Opaque) -> Self {
        Self::Opaque(Rc::new(value))
    }

    pub fn unseen(reason: &str) -> Self {
        Self::Unseen(Text::Shared(reason.into()))
    }

    /// Copies JSON that does not live long enough to be borrowed.
    pub fn copied(json: &Json) -> Self {
        match json {
            Json::String(text) if text != MASKED => Self::text(text),
            Json::Array(items) => Self::list(items.iter().map(Self::copied)),
            Json::Object(entries) => Self::map(entries.iter().map(|(key, value)| (key.clone(), Self::copied(value)))),
            scalar => Self::scalar(scalar),
        }
    }

    fn scalar(json: &Json) -> Self {
        match json {
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(n) => n.as_i64().map_or_else(|| Self::Double(n.as_f64().unwrap_or(f64::NAN)), Self::Int),
            Json::String(_) => Self::Unseen(Text::Borrowed("the snapshot masks a value that the expression reads")),
            _ => Self::Null,
        }
    }

    pub fn type_of(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Uint(_) => Type::Uint,
            Self::Double(_) => Type::Double,
            Self::String(_) => Type::String,
            Self::Bytes(_) => Type::Bytes,
            Self::List(_) => Type::List,
            Self::Map(_) => Type::Map,
            Self::Optional(_) => Type::Optional,
            Self::Duration(_) => Type::Duration,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Type(_) => Type::Named("type"),
            Self::Opaque(value) => Type::Named(value.type_name()),
            Self::Unseen(_) => Type::Named("unknown"),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn downcast<T: Opaque>(&self) -> Option<&T> {
        if let Self::Opaque(value) = self { (&**value as &dyn Any).downcast_ref() } else { None }
    }

    /// The value, unless it stands for something that we cannot see.
    pub fn seen(self) -> Result<Self> {
        if let Self::Unseen(reason) = &self { Err(Error::unknown(&**reason)) } else { Ok(self) }
    }

    /// The error for a value of the wrong type.
    pub fn mismatch(&self) -> Error {
        self.clone().seen().err().unwrap_or(NO_OVERLOAD)
    }

    pub fn to_json(&self) -> Result<Json> {
        Ok(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Uint(number) => (*number).into(),
            // Go writes a whole float with no fraction, so it reads back as an integer.
            Self::Double(number) if number.fract() == 0.0 && number.abs() < 9e15 => (*number as i64).into(),
            Self::Double(number) => (*number).into(),
            Self::String(text) => (**text).into(),
            Self::Bytes(bytes) => base64::engine::general_purpose::STANDARD.encode(bytes).into(),
            Self::List(List::Json(items)) => items.to_vec().into(),
            Self::List(list) => list.iter().map(|item| item.to_json()).collect::<Result<_>>()?,
            Self::Map(Map::Json(entries)) => (*entries).clone().into(),
            Self::Map(map) => {
                let entry = |(key, value): (Self, Self)| match key {
                    Self::String(key) => Ok((key.to_string(), value.to_json()?)),
                    _ => Err(Error::failed("only a map with string keys converts to JSON")),
                };
                Json::Object(map.iter().map(entry).collect::<Result<_>>()?)
            }
            Self::Optional(Some(value)) => value.to_json()?,
            Self::Duration(nanos) => time::duration_text(*nanos).into(),
            Self::Timestamp(instant) => instant.to_string().into(),
            Self::Unseen(_) => return Err(self.mismatch()),
            other => return Err(Error::failed(format!("{} does not convert to JSON", other.type_of().name()))),
        })
    }
}

impl<'a> From<&'a Json> for Value<'a> {
    fn from(json: &'a Json) -> Self {
        match json {
            Json::String(text) if text != MASKED => Self::String(Text::Borrowed(text)),
            Json::Array(items) => Self::List(List::Json(items)),
            Json::Object(entries) => Self::Map(Map::Json(entries)),
            scalar => Self::scalar(scalar),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(Text::Borrowed(text))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::text(&text)
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Double(number)
    }
}
