//! Lists and maps: a view of JSON, or what an expression built.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::{Text, Value};

#[derive(Clone, Debug)]
pub enum List<'a> {
    Json(&'a [Json]),
    Built(Rc<[Value<'a>]>),
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<Value<'a>> {
        (index < self.len()).then(|| self.at(index))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value<'a>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.at(index))
    }

    fn at(&self, index: usize) -> Value<'a> {
        match self {
            Self::Json(items) => (&items[index]).into(),
            Self::Built(items) => items[index].clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Bool(bool),
    /// Equal numbers are one key, whatever their type.
    Number(i128),
    String(Text<'a>),
}

impl<'a> Key<'a> {
    pub fn of(value: &Value<'a>) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Int(number) => Some(Self::Number((*number).into())),
            Value::Uint(number) => Some(Self::Number((*number).into())),
            Value::Double(number) if number.fract() == 0.0 => Some(Self::Number(*number as i128)),
            Value::String(text) => Some(Self::String(text.clone())),
            _ => None,
        }
    }

    fn value(&self) -> Value<'a> {
        match self {
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(number) => i64::try_from(*number).map_or(Value::Uint(*number as u64), Value::Int),
            Self::String(text) => Value::String(text.clone()),
        }
    }
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(Text::Borrowed(text))
    }
}

impl From<String> for Key<'_> {
    fn from(text: String) -> Self {
        Self::String(Text::Shared(text.into()))
    }
}

/// Iterates in a fixed order, where the server's is random.
#[derive(Clone, Debug)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Json>),
    Built(Rc<Built<'a>>),
}

#[derive(Debug)]
pub struct Built<'a> {
    type_name: &'a str,
    entries: BTreeMap<Key<'a>, Value<'a>>,
}

impl<'a> Map<'a> {
    pub(crate) fn build(type_name: &'a str, entries: BTreeMap<Key<'a>, Value<'a>>) -> Self {
        Self::Built(Rc::new(Built { type_name, entries }))
    }

    /// `Object.spec` for what was written `Object.spec{…}`, and empty for a plain map.
    pub fn type_name(&self) -> &str {
        if let Self::Built(built) = self { built.type_name } else { "" }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Json(entries) => entries.len(),
            Self::Built(built) => built.entries.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn field(&self, name: &'a str) -> Option<Value<'a>> {
        match self {
            Self::Json(entries) => entries.get(name).map(Into::into),
            Self::Built(built) => built.entries.get(&name.into()).cloned(),
        }
    }

    pub fn get(&self, key: &Value<'a>) -> Option<Value<'a>> {
        match self {
            Self::Json(entries) => entries.get(key.as_str()?).map(Into::into),
            Self::Built(built) => built.entries.get(&Key::of(key)?).cloned(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Value<'a>, Value<'a>)> {
        let (json, built) = match self {
            Self::Json(entries) => (Some(*entries), None),
            Self::Built(built) => (None, Some(&built.entries)),
        };
        let json = json.into_iter().flatten().map(|(key, value)| (key.as_str().into(), value.into()));
        json.chain(built.into_iter().flatten().map(|(key, value)| (key.value(), value.clone())))
    }
}
