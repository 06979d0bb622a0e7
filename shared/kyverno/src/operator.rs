//! The operators of conditions. They are not each other's opposites: on operands that do not fit, both say no.

use std::cmp::Ordering;

use gatehouse_model::Quantity;
use gatehouse_model::selector::wildcard;
use semver::Version;

use crate::duration::{self, SECOND};
use crate::fault::{Budget, Eval};
use crate::pattern::Scalar;
use crate::val::{Text, Val};

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Equals,
    NotEquals,
    /// Whether all of the keys, or any, are in the value, or are not.
    Member {
        all: bool,
        inside: bool,
    },
    /// The deprecated `In` and `NotIn`.
    OldMember {
        inside: bool,
    },
    Order(fn(Ordering) -> bool),
    DurationOrder(fn(Ordering) -> bool),
}

pub const OPERATORS: [(&str, Operator); 18] = [
    ("Equals", Operator::Equals),
    ("NotEquals", Operator::NotEquals),
    ("AnyIn", Operator::Member { all: false, inside: true }),
    ("AllIn", Operator::Member { all: true, inside: true }),
    ("AnyNotIn", Operator::Member { all: false, inside: false }),
    ("AllNotIn", Operator::Member { all: true, inside: false }),
    ("GreaterThan", Operator::Order(Ordering::is_gt)),
    ("GreaterThanOrEquals", Operator::Order(Ordering::is_ge)),
    ("LessThan", Operator::Order(Ordering::is_lt)),
    ("LessThanOrEquals", Operator::Order(Ordering::is_le)),
    ("DurationGreaterThan", Operator::DurationOrder(Ordering::is_gt)),
    ("DurationGreaterThanOrEquals", Operator::DurationOrder(Ordering::is_ge)),
    ("DurationLessThan", Operator::DurationOrder(Ordering::is_lt)),
    ("DurationLessThanOrEquals", Operator::DurationOrder(Ordering::is_le)),
    ("Equal", Operator::Equals),
    ("NotEqual", Operator::NotEquals),
    ("In", Operator::OldMember { inside: true }),
    ("NotIn", Operator::OldMember { inside: false }),
];

impl Operator {
    pub fn holds(self, key: &Val<'_>, value: &Val<'_>, budget: &Budget) -> Eval<bool> {
        if let (Val::List(keys), Val::List(values)) = (key, value) {
            budget.spend(keys.len().saturating_mul(values.len()) / 16)?;
        }
        budget.match_texts(key, value)?;
        Ok(match self {
            Self::Equals => equal(key, value) == Some(true),
            Self::NotEquals => equal(key, value) == Some(false),
            Self::Member { all, inside } => match key {
                Val::Null | Val::Map(_) => false,
                Val::List(keys) => {
                    let found =
                        each_inside(&keys.iter().map(|key| key.printed()).collect::<Vec<_>>(), value, all, inside);
                    found.is_some_and(|found| if all { !found.contains(&!inside) } else { found.contains(&inside) })
                }
                _ => one_inside(&key.printed(), value, true) == Some(inside),
            },
            Self::OldMember { inside } => match key {
                Val::Null | Val::Map(_) => false,
                Val::List(keys) if keys.len() == 1 && keys.get(0).as_ref() == Some(value) => true,
                Val::List(keys) => exact_list(value).is_some_and(|values| {
                    keys.iter().all(|key| values.iter().any(|value| key.as_str() == Some(value))) == inside
                }),
                _ => one_inside(&key.printed(), value, false) == Some(inside),
            },
            Self::Order(accepts) => order(key, value).is_some_and(accepts),
            Self::DurationOrder(accepts) => nanos(key).zip(nanos(value)).is_some_and(|(a, b)| accepts(a.cmp(&b))),
        })
    }
}

/// A duration, or a number of seconds.
fn nanos(value: &Val<'_>) -> Option<i64> {
    value.as_f64().map(|seconds| (seconds as i64).saturating_mul(SECOND)).or_else(|| duration::parse(value.as_str()?))
}

/// Compares as durations, if one side is written as one and the other is too, or is a number.
fn durations(key: &Val<'_>, value: &Val<'_>) -> Option<Ordering> {
    let side = |side: &Val<'_>| nanos(side).filter(|_| side.as_str() != Some("0"));
    key.as_str().or(value.as_str())?;
    Some(side(key)?.cmp(&side(value)?))
}

/// A longer run of digits, such as a key's modulus, is past what a quantity holds, and is compared as text.
fn quantity(value: &Val<'_>) -> Option<Quantity> {
    value.as_str().filter(|text| text.len() < 29 && text.contains(|c: char| c.is_ascii_digit()))?.parse().ok()
}

fn number(value: &Val<'_>) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn equal(key: &Val<'_>, value: &Val<'_>) -> Option<bool> {
    match key {
        Val::Null => None,
        Val::Number(_) => Some(key.as_f64() == number(value)),
        Val::Text(text) => match (durations(key, value), quantity(key), value.as_str()) {
            (Some(order), ..) => Some(order.is_eq()),
            (_, Some(amount), Some(other)) if !other.is_empty() => Some(amount == quantity(value)?),
            (_, _, pattern) => Some(pattern.is_some_and(|pattern| wildcard(pattern, text))),
        },
        _ => Some(key == value),
    }
}

fn order(key: &Val<'_>, value: &Val<'_>) -> Option<Ordering> {
    let version = |side: &Val<'_>| Version::parse(side.as_str()?).ok();
    durations(key, value)
        .or_else(|| Some(quantity(key)?.nanos.cmp(&quantity(value)?.nanos)))
        .or_else(|| durations(&number(key)?.into(), value))
        .or_else(|| number(key)?.partial_cmp(&number(value)?))
        .or_else(|| Some(version(key)?.cmp_precedence(&version(value)?)))
}

fn either_way(a: &str, b: &str) -> bool {
    wildcard(a, b) || wildcard(b, a)
}

/// A text as a list: the strings of a JSON array, or the text alone if it is not JSON.
fn listed(text: &str) -> Option<Vec<String>> {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(json) => serde_json::from_value::<Option<_>>(json).ok().map(Option::unwrap_or_default),
        Err(_) => Some(vec![text.into()]),
    }
}

fn exact_list(value: &Val<'_>) -> Option<Vec<String>> {
    match value {
        Val::List(items) => items.iter().map(|item| item.as_str().map(Into::into)).collect(),
        other => serde_json::from_str(other.as_str()?).ok(),
    }
}

/// The old operators know neither ranges nor a lone text that differs.
fn one_inside(key: &str, value: &Val<'_>, modern: bool) -> Option<bool> {
    match value {
        Val::List(items) => Some(items.iter().any(|item| either_way(key, &item.printed()))),
        Val::Text(text) if wildcard(text, key) => Some(true),
        Val::Text(text) if modern && Scalar::is_range(text) => Some(Scalar::new(value).matches(&key.into())),
        Val::Text(text) => Some(if modern { listed(text) } else { exact_list(value) }?.iter().any(|item| item == key)),
        _ => None,
    }
}

fn each_inside(keys: &[Text<'_>], value: &Val<'_>, all: bool, inside: bool) -> Option<Vec<bool>> {
    let values: Vec<Text<'_>> = match value {
        Val::List(items) => items.iter().map(|item| item.printed()).collect(),
        Val::Text(text) if matches!(keys, [key] if **key == **text) => return Some(vec![true]),
        Val::Text(text) if Scalar::is_range(text) => {
            // AnyNotIn asks whether a key is outside the range, and one that is no number is not.
            let outside = !all && !inside;
            let range = Scalar::new(&if outside { text.replacen('-', "!-", 1).into() } else { value.clone() });
            return Some(keys.iter().map(|key| range.matches(&key.clone().into()) != outside).collect());
        }
        Val::Text(text) => listed(text)?.into_iter().map(Into::into).collect(),
        Val::Number(_) | Val::Bool(_) if !all => vec![value.printed()],
        _ => return None,
    };
    Some(keys.iter().map(|key| values.iter().any(|value| either_way(key, value))).collect())
}
