//! A moment in the past, as people write it.

use std::time::SystemTime;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// Reads a date, a date and time, or how long ago. A time that names no offset is in UTC, as all that frontier prints is.
pub(crate) fn parse(text: &str) -> Result<SystemTime, String> {
    parse_at(text, Timestamp::now()).and_then(|time| time.try_into().ok()).ok_or_else(|| {
        "write a date or time in UTC, such as 2030-01-31 or '2030-01-31 12:00', or how long ago, such as 3d".into()
    })
}

fn parse_at(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.trim();
    let in_utc = || TimeZone::UTC.to_timestamp(text.trim_end_matches(" UTC").parse::<DateTime>().ok()?).ok();
    let ago = || now.to_zoned_datetime(TimeZone::UTC).checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let midnight = |days_ago| {
        let day = now.to_zoned_datetime(TimeZone::UTC).date().checked_sub(Span::new().days(days_ago)).ok()?;
        TimeZone::UTC.to_timestamp(day.into()).ok()
    };
    let otherwise = || match text.to_ascii_lowercase().as_str() {
        "now" => Some(now),
        "today" => midnight(0),
        "yesterday" => midnight(1),
        _ => match text.strip_prefix('@') {
            Some(seconds) => Timestamp::from_second(seconds.parse().ok()?).ok(),
            None => jiff::fmt::rfc2822::parse(text).ok().map(|time| time.timestamp()),
        },
    };
    text.parse().ok().or_else(in_utc).or_else(otherwise).or_else(|| Some(ago()?.timestamp()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_times_and_ages_are_read() {
        let now = "2030-02-01T00:00:00Z".parse().unwrap();
        let spellings = [
            "2030-01-31",
            "2030-01-31 00:00",
            "2030-01-31 00:00:00 UTC",
            "2030-01-31T01:00+01:00",
            "1d",
            "yesterday",
            "@1896048000",
            "Thu, 31 Jan 2030 00:00:00 GMT",
            "24 hours ago",
        ];
        for text in spellings {
            assert_eq!(parse_at(text, now), "2030-01-31T00:00:00Z".parse().ok(), "{text}");
        }
        assert_eq!(parse_at("31/1/2030", now), None);
    }
}
