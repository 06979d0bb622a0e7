//! Why an evaluation gave no value, and the limits that bound it.

use std::cell::Cell;

use gatehouse_model::object::MASKED;

use crate::val::Val;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A query named a key that is not there. Most JMESPath operators read this as null.
    Missing(String),
    /// The policy's own failure, in Kyverno's words.
    Error(String),
    /// What we cannot know, or a limit of ours.
    Unknown(String),
}

pub type Eval<T> = Result<T, Fault>;

impl Fault {
    pub fn error(message: impl ToString) -> Self {
        Self::Error(message.to_string())
    }

    pub fn masked() -> Self {
        Self::Unknown("the rule reads a value that is masked or not simulated".into())
    }

    /// Says what was being done, as Go's wrapped errors do. The reason for an unknown stays as it is.
    pub fn during(self, doing: impl std::fmt::Display) -> Self {
        match self {
            Self::Missing(key) => Self::Error(format!("{doing}: Unknown key \"{key}\" in path")),
            Self::Error(message) => Self::Error(format!("{doing}: {message}")),
            unknown => unknown,
        }
    }
}

/// Turns the policy's own failure into `None`, for the places where Kyverno carries on after one.
pub fn tolerate<T>(result: Eval<T>) -> Eval<Option<T>> {
    match result {
        Err(unknown @ Fault::Unknown(_)) => Err(unknown),
        other => Ok(other.ok()),
    }
}

/// Work for one rule on one object: a step is a JMESPath node, an element visited, or 16 bytes of text.
pub const MAX_STEPS: usize = 5_000_000;
/// The longest text that a variable or function may build.
pub const MAX_TEXT: usize = 8 << 20;
/// The deepest value or query.
pub const MAX_DEPTH: usize = 200;

pub fn past_limit(what: &str, limit: usize) -> Fault {
    Fault::Unknown(format!("the rule goes past the limit of {limit} {what}"))
}

/// Refuses a text before it is built.
pub fn check_length(bytes: usize) -> Eval<()> {
    if bytes > MAX_TEXT { Err(past_limit("bytes in one text", MAX_TEXT)) } else { Ok(()) }
}

#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn reset(&self) {
        self.0.set(0);
    }

    pub fn spend(&self, steps: usize) -> Eval<()> {
        self.0.set(self.0.get().saturating_add(steps));
        if self.0.get() > MAX_STEPS { Err(past_limit("evaluation steps", MAX_STEPS)) } else { Ok(()) }
    }

    /// Pays for matching one text against another, which a `*` makes quadratic at worst.
    pub fn match_texts(&self, a: &Val<'_>, b: &Val<'_>) -> Eval<()> {
        let (Some(a), Some(b)) = (a.as_str(), b.as_str()) else { return Ok(()) };
        let steps = a.len().saturating_mul(b.len()) / 256;
        if steps > 0 && (a.contains('*') || b.contains('*')) { self.spend(steps) } else { Ok(()) }
    }

    /// Pays for reading all of a value, and says whether any text in it holds `{{`.
    pub fn read(&self, value: &Val<'_>) -> Eval<bool> {
        self.walk(value, 0, true)
    }

    /// Pays for a value that a query put together. Sharing makes it cheap to build one that is huge.
    pub fn build(&self, value: &Val<'_>) -> Eval<()> {
        self.walk(value, 0, false).map(drop)
    }

    fn walk(&self, value: &Val<'_>, depth: usize, reading: bool) -> Eval<bool> {
        self.spend(1)?;
        if depth > MAX_DEPTH {
            return Err(past_limit("levels of nesting", MAX_DEPTH));
        }
        let mut braces = false;
        match value {
            _ if !reading && value.is_borrowed() => {}
            Val::Text(text) if reading && **text == *MASKED => return Err(Fault::masked()),
            Val::Text(text) => {
                self.spend(text.len() / 16)?;
                braces = reading && text.contains("{{");
            }
            Val::List(list) => {
                for item in list.iter() {
                    braces |= self.walk(&item, depth + 1, reading)?;
                }
            }
            Val::Map(map) => {
                for (key, item) in map.iter() {
                    self.spend(key.len() / 16)?;
                    braces |= self.walk(&item, depth + 1, reading)? || key.contains("{{");
                }
            }
            _ => {}
        }
        Ok(braces)
    }
}
