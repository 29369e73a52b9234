//! The dates of sitemaps and feeds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

/// The latest moment that a date may stand for: a day's end, if it has no time. Without a zone it is read as UTC.
pub(crate) fn parse(text: &str) -> Option<SystemTime> {
    let text = text.trim();
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let moment = match text.parse::<Timestamp>() {
        Ok(moment) => moment,
        Err(_) if !text.contains(':') => in_utc(text.parse::<Date>().ok()?.at(23, 59, 59, 0))?,
        Err(_) => text.parse().ok().and_then(in_utc).or_else(|| {
            // Feeds often get the day of the week wrong.
            jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text).ok()
        })?,
    };
    Some(UNIX_EPOCH + Duration::from_secs(moment.as_second().try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_sitemaps_and_feeds_write_them() {
        let wanted = parse("2024-03-05T23:59:59Z").unwrap();
        for text in [
            "2024-03-05",
            "2024-03-06T01:59:59+02:00",
            "2024-03-05 23:59:59",
            "Fri, 05 Mar 2024 23:59:59 GMT",
        ] {
            assert_eq!(parse(text), Some(wanted), "{text}");
        }
        assert_eq!([parse("yesterday"), parse("2024-13-45"), parse("")], [None; 3]);
    }
}
