//! The leaves of a pattern: `"?*"`, `">=2Gi & <8Gi"`, `"a | b"`, `1-10`.

use std::cmp::Ordering;

use gatehouse_model::Quantity;
use gatehouse_model::selector::wildcard;

use crate::duration;
use crate::val::Val;

#[derive(Debug)]
pub struct Scalar {
    pub written: Val<'static>,
    /// For a text: alternatives, each with terms that must all hold.
    alternatives: Vec<Vec<Term>>,
}

type Accepts = fn(Ordering) -> bool;

#[derive(Debug)]
enum Term {
    Equal(Operand),
    NotEqual(Operand),
    Order(Accepts, Operand),
    Between(Operand, Operand),
    Outside(Operand, Operand),
}

#[derive(Debug)]
struct Operand {
    text: String,
    duration: Option<i64>,
    quantity: Option<Quantity>,
}

impl Operand {
    fn new(text: &str) -> Self {
        let text = text.trim();
        let quantity = text.parse().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
        Self { text: text.into(), duration: duration::parse(text), quantity }
    }

    /// How a value compares with this as a duration or a quantity. One that is absent counts as zero.
    fn order(&self, value: &Val<'_>) -> Option<Ordering> {
        if self.duration.is_none() && self.quantity.is_none() {
            return None;
        }
        let text = match value {
            Val::Null => "0".into(),
            Val::Text(_) | Val::Number(_) => value.printed(),
            _ => return None,
        };
        let as_duration = || Some(duration::parse(&text)?.cmp(&self.duration?));
        as_duration().or_else(|| Some(text.parse::<Quantity>().ok()?.nanos.cmp(&self.quantity?.nanos)))
    }

    fn equals(&self, value: &Val<'_>) -> Option<bool> {
        self.order(value).map(Ordering::is_eq).or_else(|| match value {
            Val::Bool(flag) => Some(wildcard(&self.text, if *flag { "true" } else { "false" })),
            Val::Text(_) | Val::Number(_) => Some(wildcard(&self.text, &value.printed())),
            _ => None,
        })
    }
}

/// The bounds of `1-10` or `100Mi!-1Gi`.
fn range<'t>(text: &'t str, sign: &str) -> Option<(&'t str, &'t str)> {
    let is_bound = |bound: &str| {
        let number =
            bound.strip_prefix(['-', '+']).unwrap_or(bound).trim_end_matches(|c: char| c.is_ascii_alphabetic());
        number.splitn(2, '.').all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let splits = text.match_indices(sign).take(2).map(|(at, _)| (&text[..at], &text[at + sign.len()..]));
    splits.into_iter().find(|(low, high)| is_bound(low) && is_bound(high))
}

impl Term {
    fn parse(text: &str) -> Self {
        let orders: [(&str, Accepts); 4] =
            [(">=", Ordering::is_ge), ("<=", Ordering::is_le), (">", Ordering::is_gt), ("<", Ordering::is_lt)];
        let after = |sign: &str| text.strip_prefix(sign).filter(|_| text.len() > 1).map(Operand::new);
        let bounds = |sign| range(text, sign).map(|(low, high)| (Operand::new(low), Operand::new(high)));
        (orders.into_iter().find_map(|(sign, accepts)| Some(Self::Order(accepts, after(sign)?))))
            .or_else(|| after("!").map(Self::NotEqual))
            .or_else(|| bounds("!-").map(|(low, high)| Self::Outside(low, high)))
            .or_else(|| bounds("-").map(|(low, high)| Self::Between(low, high)))
            .unwrap_or_else(|| Self::Equal(Operand::new(text)))
    }

    fn holds(&self, value: &Val<'_>) -> bool {
        let is = |operand: &Operand, accepts: Accepts| operand.order(value).is_some_and(accepts);
        match self {
            Self::Equal(operand) => operand.equals(value) == Some(true),
            Self::NotEqual(operand) => operand.equals(value) == Some(false),
            Self::Order(accepts, operand) => is(operand, *accepts),
            Self::Between(low, high) => is(low, Ordering::is_ge) && is(high, Ordering::is_le),
            Self::Outside(low, high) => is(low, Ordering::is_lt) || is(high, Ordering::is_gt),
        }
    }
}

impl Scalar {
    pub fn new(pattern: &Val<'_>) -> Self {
        let terms =
            |alternative: &str| alternative.split('&').map(|term| Term::parse(term.trim_matches(' '))).collect();
        let alternatives = pattern.as_str().into_iter().flat_map(|text| text.split('|')).map(terms).collect();
        Self { written: Val::owned(&pattern.to_json()), alternatives }
    }

    pub fn is_range(text: &str) -> bool {
        range(text, "-").is_some()
    }

    pub fn matches(&self, value: &Val<'_>) -> bool {
        match (&self.written, value) {
            (Val::Null, Val::List(_) | Val::Map(_)) => false,
            (Val::Null, _) => !value.is_truthy() || value.as_f64() == Some(0.0),
            (Val::Number(number), Val::Text(text)) => number.as_f64() == text.parse().ok(),
            (written, _) => {
                written == value || self.alternatives.iter().any(|all| all.iter().all(|term| term.holds(value)))
            }
        }
    }
}
