//! Strict reading of a policy: each value knows its path, so that an error names its line.

use gatehouse_cel_policy::Problems;
use gatehouse_model::suggest::hint;
use gatehouse_model::{InputError, Json, Object};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::template::Template;
use crate::val::Val;

pub type Read<T> = Result<T, InputError>;

/// A part of an object. An absent part is null, and reads as Go's zero value.
#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    pub object: &'a Object,
    pub path: String,
}

impl<'a> Field<'a> {
    pub fn spec(object: &'a Object) -> Self {
        Self { value: &object.json()["spec"], object, path: "spec".into() }
    }

    pub fn get(&self, key: &str) -> Self {
        Self { value: &self.value[key], object: self.object, path: format!("{}.{key}", self.path) }
    }

    /// The child, unless it is absent or null.
    pub fn given(&self, key: &str) -> Option<Self> {
        (!self.value[key].is_null()).then(|| self.get(key))
    }

    pub fn error(&self, message: impl Into<String>) -> InputError {
        self.object.error(Some(&self.path), message)
    }

    /// Checks that this is a mapping with no keys but these.
    pub fn only(&self, known: &[&str]) -> Read<&Self> {
        if !self.value.is_object() && !self.value.is_null() {
            return Err(self.error("must be a mapping"));
        }
        match self.value.entries().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, _)) => Err(self.get(key).error(format!("unknown field{}", hint(key, known.iter().copied())))),
            None => Ok(self),
        }
    }

    pub fn text(&self) -> Read<&'a str> {
        match self.value {
            Value::String(_) | Value::Null => Ok(self.value.text()),
            _ => Err(self.error("must be a string")),
        }
    }

    pub fn required_text(&self) -> Read<&'a str> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| self.error("is required"))
    }

    pub fn flag(&self) -> Read<Option<bool>> {
        match self.value {
            Value::Bool(_) | Value::Null => Ok(self.value.as_bool()),
            _ => Err(self.error("must be true or false")),
        }
    }

    /// Reads each item of a list.
    pub fn each<T>(&self, mut read: impl FnMut(&Field<'a>) -> Read<T>) -> Read<Vec<T>> {
        if !self.value.is_array() && !self.value.is_null() {
            return Err(self.error("must be a list"));
        }
        let item = |(index, value)| read(&Self { value, object: self.object, path: format!("{}[{index}]", self.path) });
        self.value.items().iter().enumerate().map(item).collect()
    }

    pub fn texts(&self) -> Read<Vec<String>> {
        self.each(|item| item.text().map(Into::into))
    }

    /// One of a fixed set of words, or nothing when absent.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<Option<T>> {
        let text = self.text()?;
        let found = choices.iter().find(|(word, _)| *word == text).map(|(_, meaning)| *meaning);
        if found.is_some() || text.is_empty() {
            return Ok(found);
        }
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        Err(self.error(format!("{text:?} is not one of {}{}", words.join(", "), hint(text, words.iter().copied()))))
    }

    /// The first of these keys that holds something.
    pub fn first_given(&self, keys: &[&'static str]) -> Read<&'static str> {
        let found = keys.iter().copied().find(|key| self.holds(key));
        found.ok_or_else(|| self.error(format!("needs one of {}", keys.join(", "))))
    }

    /// The only one of these keys that holds something.
    pub fn one_of(&self, keys: &[&'static str]) -> Read<&'static str> {
        let first = self.first_given(keys)?;
        match keys.iter().find(|key| **key != first && self.holds(key)) {
            Some(second) => Err(self.get(second).error(format!("cannot stand beside {first}"))),
            None => Ok(first),
        }
    }

    /// Old servers and typed clients write what is unset as `{}` or `[]`. An empty `deny` or `pattern` is meant.
    fn holds(&self, key: &str) -> bool {
        let value = Val::from(&self.value[key]);
        value.is_truthy() || matches!(key, "deny" | "pattern") && !value.is_null()
    }

    /// A template of just these keys.
    pub fn template_of(&self, keys: &[&str]) -> Read<Template> {
        let kept = self.value.entries().filter(|(key, _)| keys.contains(&key.as_str()));
        let part: Value = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        Template::read(&Field { value: &part, ..self.clone() })
    }

    pub fn first_of(&self, problems: Problems) -> InputError {
        problems.of(self.object).into_iter().next().unwrap_or_else(|| self.error("does not compile"))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self) -> Read<T> {
        let parsed: Result<Option<T>, _> = serde::Deserialize::deserialize(self.value);
        parsed.map(Option::unwrap_or_default).map_err(|error| self.error(error.to_string()))
    }
}
