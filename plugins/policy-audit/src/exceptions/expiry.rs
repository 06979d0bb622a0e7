//! When an exception was meant to end.

use gatehouse_model::{Json, Object};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// Kyverno's cleanup controller deletes an object with this label: a date, a time, or an age.
const TTL: &str = "cleanup.kyverno.io/ttl";

/// The earliest end that a label or annotation states, and its key. Kyverno has no field for one.
pub fn of(exception: &Object) -> Option<(Timestamp, &str)> {
    let metadata = &exception.json()["metadata"];
    let created = metadata["creationTimestamp"].text().parse().ok();
    let stated = metadata["labels"].entries().chain(metadata["annotations"].entries());
    let ends = stated.filter(|(key, _)| {
        *key == TTL || key.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains("expir"))
    });
    ends.filter_map(|(key, value)| Some((parse(value.text(), created)?, key.as_str()))).min()
}

fn parse(text: &str, created: Option<Timestamp>) -> Option<Timestamp> {
    // A label's value cannot hold a colon, so Kyverno writes times as `2025-06-30T120000Z`.
    let compact = || DateTime::strptime("%Y-%m-%dT%H%M%SZ", text).ok();
    let civil =
        || compact().or_else(|| text.parse::<Date>().ok().map(DateTime::from))?.to_zoned_datetime(TimeZone::UTC).ok();
    let age = || created?.to_zoned_datetime(TimeZone::UTC).checked_add(text.parse::<Span>().ok()?).ok();
    text.parse().ok().or_else(|| civil().or_else(age).map(|time| time.timestamp()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_dates_times_and_ages() {
        let created = "2025-01-01T00:00:00Z".parse().ok();
        for (text, end) in [
            ("2025-06-30", "2025-06-30T00:00:00Z"),
            ("2025-06-30T120000Z", "2025-06-30T12:00:00Z"),
            ("2025-06-30T12:00:00+02:00", "2025-06-30T10:00:00Z"),
            ("30d", "2025-01-31T00:00:00Z"),
            ("1h30m", "2025-01-01T01:30:00Z"),
        ] {
            assert_eq!(parse(text, created), end.parse().ok(), "{text}");
        }
        assert_eq!(parse("soon", created), None);
    }
}
