//! A place in an object, and the server's ways of saying what is wrong there.

use std::fmt::Display;

use gatehouse_model::{Json, Quantity, suggest};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    /// A field or a value that the type does not list, and that is not a slip for one that it does.
    Unlisted,
    /// A rule that we could not evaluate.
    Undecided,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub field: String,
    /// In the server's words, the field included.
    pub message: String,
    pub fix: Option<String>,
    pub fault: Fault,
}

impl FieldError {
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

pub type Errors = Vec<FieldError>;

/// A value with its path. A missing value is null.
#[derive(Clone, Debug)]
pub struct At<'a> {
    pub value: &'a Value,
    pub path: String,
}

impl<'a> At<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, name: &str) -> Self {
        let path = if self.path.is_empty() { name.to_owned() } else { [&self.path, ".", name].concat() };
        Self { value: &self.value[name], path }
    }

    /// The field, if it is set.
    pub fn find(&self, name: &str) -> Option<Self> {
        self.has(name).then(|| self.get(name))
    }

    pub fn has(&self, name: &str) -> bool {
        !self.value[name].is_null()
    }

    /// A map's entry, whose key may hold dots.
    pub fn key(&self, key: &str) -> Self {
        Self { value: &self.value[key], path: format!("{}[{key}]", self.path) }
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let path = self.path.clone();
        self.value.items().iter().enumerate().map(move |(i, value)| Self { value, path: format!("{path}[{i}]") })
    }

    /// Visits the values that are set at a dotted path, going into each item of the lists on the way.
    pub fn each(&self, path: &str, visit: &mut dyn FnMut(&Self)) {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        match self.value {
            Value::Array(_) => self.items().for_each(|item| item.each(path, visit)),
            _ if path.is_empty() => visit(self),
            _ => self.find(name).into_iter().for_each(|field| field.each(rest, visit)),
        }
    }

    pub fn text(&self) -> &'a str {
        self.value.text()
    }

    pub fn error(&self, message: impl Into<String>) -> FieldError {
        FieldError { field: self.path.clone(), message: message.into(), fix: None, fault: Fault::Invalid }
    }

    pub fn says(&self, what: &str, detail: impl Display) -> FieldError {
        let (path, detail) = (if self.path.is_empty() { "<nil>" } else { &self.path }, detail.to_string());
        self.error(if detail.is_empty() { format!("{path}: {what}") } else { format!("{path}: {what}: {detail}") })
    }

    pub fn required(&self, detail: &str) -> FieldError {
        self.says("Required value", detail).fix(format!("set {}", self.path))
    }

    pub fn invalid(&self, detail: impl Display) -> FieldError {
        self.invalid_as(self.value, detail)
    }

    /// For a fault in a key, or in a value that must not be shown.
    pub fn invalid_as(&self, shown: &Value, detail: impl Display) -> FieldError {
        self.says(&format!("Invalid value: {shown}"), detail)
    }

    pub fn forbidden(&self, detail: impl Display) -> FieldError {
        self.says("Forbidden", detail)
    }

    pub fn duplicate(&self) -> FieldError {
        self.says("Duplicate value", self.value).fix("give each entry a value of its own")
    }

    pub fn unsupported(&self, allowed: &[Value]) -> FieldError {
        let listed: Vec<String> = allowed.iter().filter(|value| *value != "").map(Value::to_string).collect();
        let what = format!("Unsupported value: {}", self.value);
        let error = self.says(&what, format!("supported values: {}", listed.join(", ")));
        match suggest::nearest(self.text(), allowed.iter().filter_map(Value::as_str)) {
            Some(meant) if self.value.is_string() => error.fix(format!("write {meant:?}")),
            _ => FieldError { fault: Fault::Unlisted, ..error.fix("use one of the supported values") },
        }
    }

    /// The error for text that is set and is none of these.
    pub fn one_of(&self, allowed: &[&str]) -> Option<FieldError> {
        let wrong = self.value.as_str().is_some_and(|text| !allowed.contains(&text));
        wrong.then(|| self.unsupported(&allowed.iter().map(|text| Value::from(*text)).collect::<Vec<_>>()))
    }

    /// The error for a number that is set and is below `least`.
    pub fn at_least(&self, least: i64) -> Option<FieldError> {
        (self.value.as_i64()? < least).then(|| self.invalid(format!("must be greater than or equal to {least}")))
    }

    pub fn positive(&self) -> Option<FieldError> {
        (Quantity::from_json(self.value)?.nanos <= 0).then(|| self.invalid("must be greater than zero"))
    }

    /// The error for a field that is needed here and is not set.
    pub fn needs(&self, name: &str, is_needed: bool) -> Option<FieldError> {
        (is_needed && !self.has(name)).then(|| self.get(name).required(""))
    }

    /// The error for text that is not empty and starts with none of these.
    pub fn starts_with(&self, starts: &[&str]) -> Option<FieldError> {
        let fits = self.text().is_empty() || starts.iter().any(|start| self.text().starts_with(start));
        (!fits).then(|| self.invalid(format!("must start with '{}'", starts.join("' or '"))))
    }

    pub fn between(&self, least: i64, most: i64) -> Option<FieldError> {
        let outside = !(least..=most).contains(&self.value.as_i64()?);
        outside.then(|| self.invalid(format!("must be between {least} and {most}, inclusive")))
    }
}
