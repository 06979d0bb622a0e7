//! The fields that an expression read on its way to a result, so that a violation can point at one.

use std::cell::RefCell;
use std::fmt::Write;

use serde_json::Value as Json;

use crate::Map;

type Entries = serde_json::Map<String, Json>;

/// Earlier reads than these are seldom the cause.
const RECENT: usize = 12;

/// A comprehension takes back the reads of each element that did not decide it.
#[derive(Default)]
pub struct Trail<'a>(RefCell<Vec<(&'a Entries, &'a str)>>);

impl<'a> Trail<'a> {
    pub fn push(&self, map: &Map<'a>, field: &'a str) {
        if let Map::Json(entries) = map {
            self.0.borrow_mut().push((entries, field));
        }
    }

    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn truncate(&self, length: usize) {
        self.0.borrow_mut().truncate(length);
    }

    /// Values borrow from the object, so a map's address says where in it the read was.
    pub fn last_in(&self, object: &Json) -> Option<String> {
        self.0.borrow().iter().rev().take(RECENT).find_map(|(entries, field)| {
            let mut steps = vec![Step::Field(field)];
            find(object, entries, &mut steps).then(|| path(&steps))
        })
    }
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
}

/// Adds the steps to `wanted`, innermost first.
fn find<'a>(at: &'a Json, wanted: &Entries, steps: &mut Vec<Step<'a>>) -> bool {
    let step = match at {
        Json::Object(entries) if std::ptr::eq(entries, wanted) => return true,
        Json::Object(entries) => entries.iter().find(|(_, v)| find(v, wanted, steps)).map(|(key, _)| Step::Field(key)),
        Json::Array(items) => items.iter().position(|item| find(item, wanted, steps)).map(Step::Index),
        _ => None,
    };
    step.map(|step| steps.push(step)).is_some()
}

fn path(steps: &[Step<'_>]) -> String {
    let mut path = String::new();
    for step in steps.iter().rev() {
        let _ = match step {
            Step::Index(index) => write!(path, "[{index}]"),
            Step::Field(key) if key.contains('.') => write!(path, "[{key}]"),
            Step::Field(key) => write!(path, "{}{key}", if path.is_empty() { "" } else { "." }),
        };
    }
    path
}
