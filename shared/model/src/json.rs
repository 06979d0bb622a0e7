//! Short ways to read raw JSON, where a missing field and a zero value mean the same, as they do in Go.

use serde_json::{Map, Value};

pub trait Json {
    /// The string, or `""`.
    fn text(&self) -> &str;
    /// The array's items, or none.
    fn items(&self) -> &[Value];
    /// The object's entries, or none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// The array's strings.
    fn texts(&self) -> impl Iterator<Item = &str>;
    /// The value at a path of keys, or null.
    fn at(&self, path: &[&str]) -> &Value;
    /// The value at a path of keys, made on the way. Anything in the way that is not an object is replaced.
    fn at_mut(&mut self, path: &[&str]) -> &mut Value;
    /// Appends to the array, which is made if this is not one.
    fn push(&mut self, item: Value);
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }

    fn at(&self, path: &[&str]) -> &Value {
        path.iter().fold(self, |value, key| &value[*key])
    }

    fn at_mut(&mut self, path: &[&str]) -> &mut Value {
        path.iter().fold(self, |value, key| {
            if !value.is_object() {
                *value = Value::Object(Map::new());
            }
            &mut value[*key]
        })
    }

    fn push(&mut self, item: Value) {
        match self {
            Value::Array(items) => items.push(item),
            other => *other = Value::Array(vec![item]),
        }
    }
}
