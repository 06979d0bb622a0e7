//! Go's durations, such as `1h30m`, in nanoseconds.

pub const SECOND: i64 = 1_000_000_000;

const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i64 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c)).filter(|end| *end > 0)?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let scale = UNITS.iter().find(|(name, _)| *name == unit)?.1;
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let whole: i64 = if whole.is_empty() && fraction.len() > 1 { 0 } else { whole.parse().ok()? };
        let fraction: f64 = if fraction.len() > 1 { fraction.parse().ok()? } else { 0.0 };
        total = total.checked_add(whole.checked_mul(scale)?)?.checked_add((fraction * scale as f64).round() as i64)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}

pub fn format(nanos: i64) -> String {
    let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    let decimal = |amount: u64, digits: usize| {
        let scale = 10u64.pow(digits as u32);
        let text = format!("{}.{:0digits$}", amount / scale, amount % scale);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let minute = 60 * SECOND.unsigned_abs();
    let seconds = decimal(size % minute, 9);
    match (size, size / minute) {
        (0, _) => "0s".into(),
        (..1_000, _) => format!("{sign}{size}ns"),
        (..1_000_000, _) => format!("{sign}{}µs", decimal(size, 3)),
        (..1_000_000_000, _) => format!("{sign}{}ms", decimal(size, 6)),
        (_, 0) => format!("{sign}{seconds}s"),
        (_, minutes @ ..60) => format!("{sign}{minutes}m{seconds}s"),
        (_, minutes) => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_prints_as_go_does() {
        for (text, printed) in [("90m", "1h30m0s"), ("1.5s", "1.5s"), ("-.5ms", "-500µs"), ("0", "0s"), ("61s", "1m1s")]
        {
            assert_eq!(parse(text).map(format).as_deref(), Some(printed), "{text}");
        }
        for text in ["", "5", "1d", "h", ".s", "1.2.3s", "9999999999h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
