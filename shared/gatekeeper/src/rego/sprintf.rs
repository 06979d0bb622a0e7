//! `sprintf` as Go prints it. regorus fails on a wrong verb or argument count, which would drop the violation.

use regorus::Value;

use super::{arithmetic, numbers};

/// Go refuses anything wider.
const MAX_WIDTH: usize = 1_000_000;

/// What OPA hands to Go: a whole number, a fraction, or any other value as text.
enum Operand {
    Integer(String),
    Float(f64),
    Text(String),
}

#[derive(Default)]
struct Spec<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
}

pub fn sprintf(args: &[Value]) -> Option<Value> {
    let (mut rest, operands) = (&**args[0].as_string().ok()?, args[1].as_array().ok()?);
    let (mut out, mut next, mut reordered) = (String::new(), 0, false);
    while let Some((text, after)) = rest.split_once('%') {
        out += text;
        rest = after;
        let flags = take(&mut rest, |c| "+-# 0".contains(c));
        let width = number(&mut rest);
        let precision = skip(&mut rest, '.').then(|| number(&mut rest));
        if skip(&mut rest, '[') {
            (next, reordered) = (number(&mut rest).saturating_sub(1), true);
            skip(&mut rest, ']');
        }
        let Some(verb) = rest.chars().next() else {
            out += "%!(NOVERB)";
            break;
        };
        skip(&mut rest, verb);
        out += &match operands.get(next) {
            _ if verb == '%' => "%".into(),
            Some(value) => Operand::of(value).format(verb, &Spec { flags, width, precision }),
            None => format!("%!{verb}(MISSING)"),
        };
        next += usize::from(verb != '%');
    }
    out += rest;
    let extra: Vec<_> = operands.iter().skip(next).map(|value| Operand::of(value).typed(&Spec::default())).collect();
    if !extra.is_empty() && !reordered {
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Some(out.into())
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn number(rest: &mut &str) -> usize {
    take(rest, |c| c.is_ascii_digit()).parse().ok().filter(|it| *it <= MAX_WIDTH).unwrap_or_default()
}

fn skip(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

impl Operand {
    fn of(value: &Value) -> Self {
        match value {
            Value::Number(number) if number.is_integer() => Self::Integer(number.format_decimal()),
            Value::Number(number) => Self::Float(numbers::printed(number.as_f64().unwrap_or_default())),
            Value::String(text) => Self::Text(text.to_string()),
            other => Self::Text(term(other)),
        }
    }

    fn format(&self, verb: char, spec: &Spec<'_>) -> String {
        let hex = |digits: String| if verb == 'X' { digits.to_uppercase() } else { digits };
        let mut text = match (self, verb) {
            (Self::Integer(digits), 'v' | 'd') => digits.clone(),
            (Self::Integer(digits), 'x' | 'X') => {
                hex(digits.parse().map_or_else(|_| digits.clone(), |it: u128| format!("{it:x}")))
            }
            // Rust's own precision stops at 65,535.
            (Self::Float(float), 'f' | 'F') => format!("{float:.*}", spec.precision.unwrap_or(6).min(u16::MAX.into())),
            (Self::Float(float), 'v' | 'g') => shortest(*float, if verb == 'v' { 21 } else { 6 }),
            (Self::Text(text), 'v' | 's') => text.chars().take(spec.precision.unwrap_or(usize::MAX)).collect(),
            (Self::Text(text), 'q') => quoted(text),
            (Self::Text(text), 'x' | 'X') => hex(text.bytes().map(|byte| format!("{byte:02x}")).collect()),
            _ => return format!("%!{verb}({})", self.typed(spec)),
        };
        if spec.flags.contains('+') && verb != 'v' && !matches!(self, Self::Text(_)) && !text.starts_with('-') {
            text.insert(0, '+');
        }
        let missing = spec.width.saturating_sub(text.chars().count());
        match () {
            () if spec.flags.contains('-') => text += &" ".repeat(missing),
            () if spec.flags.contains('0') => {
                text.insert_str(usize::from(text.starts_with(['+', '-'])), &"0".repeat(missing))
            }
            () => text.insert_str(0, &" ".repeat(missing)),
        }
        text
    }

    fn typed(&self, spec: &Spec<'_>) -> String {
        let name = match self {
            Self::Integer(_) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
        };
        format!("{name}={}", self.format('v', spec))
    }
}

/// Go writes an exponent, of two digits at least, below 1e-4 and from ten to the power of `limit`.
fn shortest(float: f64, limit: i32) -> String {
    let text = format!("{float:e}");
    let parts = text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    let far = parts.filter(|(_, power)| !(-4..limit).contains(power));
    far.map_or_else(|| float.to_string(), |(digits, power)| format!("{digits}e{power:+03}"))
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A value as Rego source.
fn term(value: &Value) -> String {
    let join = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", join(&mut items.iter().map(term))),
        Value::Set(items) if items.is_empty() => "set()".into(),
        Value::Set(items) => format!("{{{}}}", join(&mut arithmetic::sorted(items.iter()).into_iter().map(term))),
        Value::Object(fields) => {
            format!(
                "{{{}}}",
                join(&mut fields.iter_sorted().map(|(key, value)| format!("{}: {}", term(key), term(value))))
            )
        }
        scalar => scalar.to_string(),
    }
}
