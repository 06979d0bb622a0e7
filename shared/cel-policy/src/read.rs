//! Strict reading of a policy, with the path of each mistake.

use gatehouse_cel::CompileError;
use gatehouse_model::{InputError, Object, suggest};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A mistake in a policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Such as `spec.validations[0].expression`.
    pub field: String,
    pub message: String,
}

/// Every mistake found in one object. Never empty as an error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn one(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self(vec![Problem { field: field.into(), message: message.into() }])
    }

    pub fn of(self, object: &Object) -> Vec<InputError> {
        self.0.into_iter().map(|Problem { field, message }| object.error(Some(&field), message)).collect()
    }

    /// Takes the value, or keeps the mistakes so that reading can go on.
    pub fn keep<T>(&mut self, result: Result<T, Self>) -> Option<T> {
        result.map_err(|found| self.0.extend(found.0)).ok()
    }

    /// The same for an expression.
    pub fn compiled<T>(&mut self, field: String, result: Result<T, CompileError>) -> Option<T> {
        self.keep(result.map_err(|CompileError(message)| Self::one(field, message)))
    }

    pub fn require(&mut self, holds: bool, field: &str, message: &str) {
        self.keep(holds.then_some(()).ok_or_else(|| Self::one(field, message)));
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

/// Reads a part of an object as Go would, where null and absent are the same. `path` is where the part stands.
pub fn read<T: DeserializeOwned + Default>(value: &Value, path: &str) -> Result<T, Problems> {
    if value.is_null() {
        return Ok(T::default());
    }
    serde_path_to_error::deserialize(without_nulls(value)).map_err(|error| {
        let field = match error.path().to_string() {
            inner if inner == "." => path.to_owned(),
            inner if inner.starts_with('[') => format!("{path}{inner}"),
            inner => format!("{path}.{inner}"),
        };
        Problems::one(field, plainly(&error.inner().to_string()))
    })
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(entries) => {
            entries.iter().filter(|(_, v)| !v.is_null()).map(|(key, v)| (key.clone(), without_nulls(v))).collect()
        }
        scalar => scalar.clone(),
    }
}

/// Puts serde's message in a policy author's words.
fn plainly(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (typed, known) = (quoted.next().unwrap_or_default(), quoted.collect::<Vec<_>>());
    let hint = suggest::hint(typed, known.iter().copied());
    match message.split_once(", expected struct ") {
        _ if message.starts_with("unknown field") => format!("unknown field{hint}"),
        _ if message.starts_with("unknown variant") => format!("{typed:?} is not one of {}{hint}", known.join(", ")),
        _ if message.starts_with("missing field") => format!("{typed} is required"),
        Some((found, _)) => format!("{found}, expected a mapping"),
        None => message.to_owned(),
    }
}
