//! How many violations a case expects.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assertion {
    #[serde(default)]
    violations: Count,
    /// Only the violations whose message matches are counted.
    message: Option<Pattern>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
enum Count {
    #[default]
    Some,
    Exactly(usize),
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern {
    text: String,
    regex: std::sync::Arc<gatehouse_cel::regex::Regex>,
}

impl Assertion {
    pub fn holds(&self, messages: &[String]) -> bool {
        let counted =
            messages.iter().filter(|it| self.message.as_ref().is_none_or(|pattern| pattern.regex.is_match(it)));
        match self.violations {
            Count::Some => counted.count() > 0,
            Count::Exactly(count) => counted.count() == count,
        }
    }
}

impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.violations {
            Count::Some => f.write_str("at least one violation")?,
            Count::Exactly(count) => f.write_str(&violations(count))?,
        }
        self.message.iter().try_for_each(|pattern| write!(f, " matching \"{}\"", pattern.text))
    }
}

pub fn violations(count: usize) -> String {
    match count {
        0 => "no violations".into(),
        1 => "1 violation".into(),
        _ => format!("{count} violations"),
    }
}

/// A bare `yes` or `no` reaches us as a boolean.
impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        if value.is_null() || value == true || value == "yes" {
            return Ok(Self::Some);
        }
        let count = if value == false || value == "no" { Some(0) } else { value.as_u64() };
        count.and_then(|count| count.try_into().ok()).map(Self::Exactly).ok_or("must be yes, no or a count")
    }
}

impl TryFrom<String> for Pattern {
    type Error = gatehouse_cel::regex::RegexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { regex: gatehouse_cel::regex::compile(&text)?, text })
    }
}
