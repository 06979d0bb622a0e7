//! What an unquoted scalar means to kubectl.

use serde_json::{Number, Value};

#[derive(Debug, PartialEq)]
pub enum Plain {
    Text,
    Null,
    Bool(bool),
    Integer(Number),
    Float(f64),
}

pub fn resolve(text: &str) -> Plain {
    match text.as_bytes().first() {
        None => Plain::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text),
        Some(_) if text.len() > 5 => Plain::Text,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Plain::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Plain::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Plain::Bool(false),
            _ => Plain::Text,
        },
    }
}

fn number(text: &str) -> Plain {
    if matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Plain::Float(f64::NAN);
    }
    if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") {
        return Plain::Float(f64::INFINITY);
    }
    // Underscores may stand anywhere, but only between digits in a number that starts with a dot.
    let is_digit = |c: char| c.is_ascii_digit();
    let is_stray = |(at, _)| !text[..at].ends_with(is_digit) || !text[at + 1..].starts_with(is_digit);
    if text.starts_with('.') && text.match_indices('_').any(is_stray) {
        return Plain::Text;
    }
    let digits = if text.contains('_') { &text.replace('_', "") } else { text };
    if let Some(integer) = integer(digits) {
        return Plain::Integer(integer);
    }
    // Rust's grammar for floats is YAML's, but for the words that `is_finite` rules out.
    digits.parse().ok().filter(|float: &f64| float.is_finite()).map_or(Plain::Text, Plain::Float)
}

fn integer(text: &str) -> Option<Number> {
    // Only a binary number may have its sign after its prefix.
    if let Some(signed) = text.strip_prefix("0b").and_then(|digits| i64::from_str_radix(digits, 2).ok()) {
        return Some(signed.into());
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(size).map(Number::from) } else { Some(size.into()) }
}

/// Go writes `1.0` as `1`, so the server gets an integer. Infinity and NaN have no JSON form.
pub fn from_float(float: f64) -> Option<Value> {
    if float.fract() == 0.0
        && let Ok(whole) = float.to_string().parse::<i64>()
    {
        return Some(whole.into());
    }
    Number::from_f64(float).map(Value::Number)
}

/// A float used as a key is cut to 32 bits and printed with Go's `%g`.
pub fn float_key(float: f64) -> String {
    let float = float as f32;
    match format!("{float:e}").split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => float.to_string(),
    }
}
