//! Timestamps and durations.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, fmt::temporal::DateTimeParser};

use crate::{Call, Error, Function as F, Result, Type as T, Value};

const SECOND: i64 = 1_000_000_000;
const UTC: &[T] = &[T::Timestamp];
const ZONED: &[T] = &[T::Timestamp, T::String];

pub(super) const FUNCTIONS: &[F] = &[
    F::global("duration", &[T::Duration], T::Duration, |c| Ok(c.args[0].clone())),
    F::global("duration", &[T::String], T::Duration, |c| {
        parse_duration(c.str(0)).map(Value::Duration).ok_or_else(|| unconvertible(T::Duration))
    }),
    F::global("timestamp", UTC, T::Timestamp, |c| Ok(c.args[0].clone())),
    F::global("timestamp", &[T::String], T::Timestamp, |c| {
        parse_timestamp(c.str(0)).map(Value::Timestamp).ok_or_else(|| unconvertible(T::Timestamp))
    }),
    F::global("timestamp", &[T::Int], T::Timestamp, |c| {
        Timestamp::from_second(c.int(0)).map(Value::Timestamp).map_err(|_| Error::failed("timestamp overflow"))
    }),
    F::method("getFullYear", UTC, T::Int, part),
    F::method("getFullYear", ZONED, T::Int, part),
    F::method("getMonth", UTC, T::Int, part),
    F::method("getMonth", ZONED, T::Int, part),
    F::method("getDayOfYear", UTC, T::Int, part),
    F::method("getDayOfYear", ZONED, T::Int, part),
    F::method("getDayOfMonth", UTC, T::Int, part),
    F::method("getDayOfMonth", ZONED, T::Int, part),
    F::method("getDate", UTC, T::Int, part),
    F::method("getDate", ZONED, T::Int, part),
    F::method("getDayOfWeek", UTC, T::Int, part),
    F::method("getDayOfWeek", ZONED, T::Int, part),
    F::method("getHours", UTC, T::Int, part),
    F::method("getHours", ZONED, T::Int, part),
    F::method("getMinutes", UTC, T::Int, part),
    F::method("getMinutes", ZONED, T::Int, part),
    F::method("getSeconds", UTC, T::Int, part),
    F::method("getSeconds", ZONED, T::Int, part),
    F::method("getMilliseconds", UTC, T::Int, part),
    F::method("getMilliseconds", ZONED, T::Int, part),
    F::method("getHours", &[T::Duration], T::Int, |c| length(c, 3600 * SECOND)),
    F::method("getMinutes", &[T::Duration], T::Int, |c| length(c, 60 * SECOND)),
    F::method("getSeconds", &[T::Duration], T::Int, |c| length(c, SECOND)),
    F::method("getMilliseconds", &[T::Duration], T::Int, |c| length(c, SECOND / 1000)),
];

fn unconvertible(to: T) -> Error {
    Error::failed(format!("type conversion error from 'string' to '{}'", to.name()))
}

/// Go's `time.ParseDuration`, in nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0i64;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = (format!("0.{fraction}").parse::<f64>().ok()? * unit as f64).round() as i64;
        total =
            total.checked_add(format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?)?.checked_add(fraction)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}

/// RFC 3339, without the other forms of ISO 8601 that jiff takes.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let bytes = text.as_bytes();
    let zoned = text.ends_with('Z') || bytes.iter().nth_back(2) == Some(&b':');
    let strict = zoned && bytes.get(10) == Some(&b'T') && bytes.get(16) == Some(&b':');
    DateTimeParser::new().parse_timestamp(text).ok().filter(|_| strict)
}

pub(crate) fn duration_text(nanos: i64) -> String {
    format!("{}s", nanos as f64 / SECOND as f64)
}

fn length<'a>(call: &Call<'_, 'a>, unit: i64) -> Result<Value<'a>> {
    if let Value::Duration(nanos) = call.args[0] { Ok((nanos / unit).into()) } else { Err(call.args[0].mismatch()) }
}

fn zone(name: &str) -> Result<TimeZone> {
    let Some((hours, minutes)) = name.split_once(':') else {
        // This machine's list of zones may be shorter than the server's.
        let missing = |_| Error::unknown(format!("the time zone {name:?} is not known here"));
        return if matches!(name, "" | "UTC") { Ok(TimeZone::UTC) } else { TimeZone::get(name).map_err(missing) };
    };
    let offset = hours.parse::<i8>().ok().zip(minutes.parse::<u8>().ok()).and_then(|(hours, minutes)| {
        let seconds = i32::from(hours).abs() * 3600 + i32::from(minutes) * 60;
        Offset::from_seconds(if name.starts_with('-') { -seconds } else { seconds }).ok()
    });
    offset.map(TimeZone::fixed).ok_or_else(|| Error::failed(format!("invalid time zone offset {name:?}")))
}

fn part<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let Value::Timestamp(instant) = call.args[0] else { return Err(call.args[0].mismatch()) };
    let local: DateTime = zone(call.str(1))?.to_datetime(instant);
    let part: i16 = match call.name {
        "getFullYear" => local.year(),
        "getMonth" => (local.month() - 1).into(),
        "getDayOfYear" => local.day_of_year() - 1,
        "getDayOfMonth" => (local.day() - 1).into(),
        "getDate" => local.day().into(),
        "getDayOfWeek" => local.weekday().to_sunday_zero_offset().into(),
        "getHours" => local.hour().into(),
        "getMinutes" => local.minute().into(),
        "getSeconds" => local.second().into(),
        _ => local.millisecond(),
    };
    Ok(Value::Int(part.into()))
}
