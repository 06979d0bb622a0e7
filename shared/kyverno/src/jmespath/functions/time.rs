//! Functions on times. They read and write RFC 3339 unless they are given one of Go's layouts.

use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime, civil};

use super::Call;
use crate::duration;
use crate::fault::{Eval, Fault};
use crate::val::Val;

const RFC_3339: &str = "2006-01-02T15:04:05Z07:00";

/// The parts of Go's reference time, longest first, with the `strptime` directive for each.
const LAYOUT: [(&str, &str); 30] = [
    ("January", "%B"),
    ("Monday", "%A"),
    ("Z07:00", "%:z"),
    ("-07:00", "%:z"),
    ("Z0700", "%z"),
    ("-0700", "%z"),
    ("2006", "%Y"),
    (".000000000", ""),
    (".999999999", ""),
    (".000000", ""),
    (".999999", ""),
    (".000", ""),
    (".999", ""),
    ("Jan", "%b"),
    ("Mon", "%a"),
    ("MST", ""),
    ("PM", "%p"),
    ("pm", "%P"),
    ("01", "%m"),
    ("02", "%d"),
    ("_2", "%e"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S%.f"),
    ("06", "%y"),
    ("15", "%H"),
    ("1", "%m"),
    ("2", "%d"),
    ("3", "%I"),
    ("%", "%%"),
];

fn read(layout: &str, text: &str) -> Eval<ZonedDateTime> {
    let (mut format, mut rest) = (String::new(), layout);
    while let Some(first) = rest.chars().next() {
        let own = &rest[..first.len_utf8()];
        let (part, directive) = LAYOUT.into_iter().find(|(part, _)| rest.starts_with(part)).unwrap_or((own, own));
        format.push_str(directive);
        rest = &rest[part.len()..];
    }
    // Go gives a zone's abbreviation no offset, and `strptime` has no directive for it or for `Z`.
    let is_zone = |word: &str| (3..=4).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let words = text.split(' ').filter(|word| !(layout.contains("MST") && is_zone(word)));
    let mut plain = words.collect::<Vec<_>>().join(" ");
    if layout.contains("Z07") && plain.ends_with('Z') {
        plain.replace_range(plain.len() - 1.., if layout.contains("Z07:") { "+00:00" } else { "+0000" });
    }
    let zoned = || {
        let parts = strtime::parse(format.trim_end(), &plain)?;
        let date = civil::Date::new(parts.year().unwrap_or(0), parts.month().unwrap_or(1), parts.day().unwrap_or(1))?;
        let time = if parts.hour().is_some() { parts.to_time()? } else { civil::Time::midnight() };
        date.to_datetime(time).to_zoned_datetime(TimeZone::fixed(parts.offset().unwrap_or(Offset::UTC)))
    };
    zoned().map_err(|error| Fault::Error(format!("parsing time {text:?} as {layout:?}: {error}")))
}

fn write<'a>(time: &ZonedDateTime) -> Val<'a> {
    let format = if time.offset().is_zero() { "%Y-%m-%dT%H:%M:%SZ" } else { "%Y-%m-%dT%H:%M:%S%:z" };
    time.strftime(format).to_string().into()
}

fn length(call: &Call<'_, '_>, index: usize) -> Eval<i64> {
    let text = call.text(index)?;
    duration::parse(text).ok_or_else(|| Fault::Error(format!("time: invalid duration {text:?}")))
}

fn shifted<'a>(time: &ZonedDateTime, nanos: i64) -> Eval<Val<'a>> {
    Ok(write(&time.checked_add(SignedDuration::from_nanos(nanos)).map_err(Fault::error)?))
}

pub fn instant(call: &Call<'_, '_>, index: usize) -> Eval<Timestamp> {
    Ok(read(RFC_3339, call.text(index)?)?.timestamp())
}

pub fn utc<'a>(instant: Timestamp) -> Val<'a> {
    write(&instant.to_zoned_datetime(TimeZone::UTC))
}

pub fn elapsed<'a>(from: Timestamp, to: Timestamp) -> Val<'a> {
    let nanos = (to.as_nanosecond() - from.as_nanosecond()).clamp(i64::MIN.into(), i64::MAX.into());
    duration::format(nanos as i64).into()
}

pub fn add<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    shifted(&read(RFC_3339, call.text(0)?)?, length(call, 1)?)
}

pub fn between<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (time, start, end) = (instant(call, 0)?, instant(call, 1)?, instant(call, 2)?);
    Ok((start < time && time < end).into())
}

pub fn parse<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (layout, text) = (call.text(0)?, call.text(1)?);
    if layout.parse::<i64>().is_ok() {
        return Ok(utc(Timestamp::from_second(text.parse().map_err(Fault::error)?).map_err(Fault::error)?));
    }
    Ok(write(&read(layout, text)?))
}

pub fn since<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let layout = Some(call.text(0)?).filter(|layout| !layout.is_empty()).unwrap_or(RFC_3339);
    let end = match call.text(2)? {
        "" => Timestamp::now(),
        end => read(layout, end)?.timestamp(),
    };
    Ok(elapsed(read(layout, call.text(1)?)?.timestamp(), end))
}

pub fn to_cron<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(read(RFC_3339, call.text(0)?)?.strftime("%-M %-H %-d %-m %w").to_string().into())
}

pub fn truncate<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    // Go counts from the year 1, which matters for lengths that do not divide a day.
    const BEFORE_1970: i128 = 62_135_596_800 * duration::SECOND as i128;
    let time = read(RFC_3339, call.text(0)?)?;
    let over = (time.timestamp().as_nanosecond() + BEFORE_1970).rem_euclid(length(call, 1)?.max(1).into());
    shifted(&time, -(over as i64))
}
