//! The waits that headers name.

use std::time::{Duration, SystemTime};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue};
use jiff::tz::TimeZone;

use crate::time::FOREVER;

pub(crate) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let sent = headers.get(DATE).and_then(|value| date(value.to_str().ok()?));
    let wait = |value: &HeaderValue| {
        let text = value.to_str().ok()?.trim();
        if let Some(until) = date(text) {
            // Either clock may be wrong, so the longer reading holds.
            return until.duration_since(sent.map_or(now, |sent| sent.min(now))).ok();
        }
        text.split(',').filter_map(|part| seconds(part).or_else(|| with_units(part))).max()
    };
    headers.get_all(RETRY_AFTER).iter().filter_map(wait).max().map(|wait| wait.min(FOREVER))
}

/// An HTTP date, or what servers send for one: a date as in mail, in cookies or in ISO 8601, whatever its weekday.
fn date(text: &str) -> Option<SystemTime> {
    let as_in_mail = || {
        let text = text.split_once(',').map_or(text, |(_, date)| date).trim();
        let (day, time) = text.split_once(' ').unwrap_or((text, ""));
        jiff::fmt::rfc2822::parse(&format!("{} {}", day.replace('-', " "), time.replace("UTC", "GMT")))
    };
    let in_utc = || text.parse::<jiff::civil::DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    let other = || {
        let moment = as_in_mail().map(|date| date.timestamp()).or_else(|_| text.parse());
        // Digits alone are seconds, though they could spell a day.
        let seconds =
            moment.ok().or_else(|| in_utc().ok().filter(|_| text.contains(':')))?.as_duration().as_secs_f64();
        Some(SystemTime::UNIX_EPOCH + Duration::try_from_secs_f64(seconds).ok()?)
    };
    httpdate::parse_http_date(text).ok().or_else(other)
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let number = text.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    // "inf" is a word, while a long row of digits is a long time.
    text.trim()
        .starts_with(|c: char| !c.is_alphabetic())
        .then(|| Duration::try_from_secs_f64(number).unwrap_or(FOREVER))
}

fn with_units(text: &str) -> Option<Duration> {
    humantime::parse_duration(&text.to_ascii_lowercase()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn retry_after_is_read_in_every_form() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:00:00 GMT").unwrap();
        for (value, seconds) in [
            ("120", Some(120.0)),
            (" 1.5 ", Some(1.5)),
            ("2m", Some(120.0)),
            ("10 Seconds", Some(10.0)),
            ("5, 30", Some(30.0)),
            ("Sun, 06 Nov 1994 08:01:00 GMT", Some(60.0)),
            ("Sun, 06 Nov 1994 08:01:00 -0000", Some(60.0)),
            ("Sun, 6 Nov 1994 08:01:00 UTC", Some(60.0)),
            ("1994-11-06T09:01:00+01:00", Some(60.0)),
            ("Sun, 06-Nov-1994 08:01:00 GMT", Some(60.0)),
            ("Mon, 06 Nov 1994 08:01:00 GMT", Some(60.0)),
            ("1994-11-06 08:01:00", Some(60.0)),
            ("19900101", Some(19_900_101.0)),
            ("Sun, 06 Nov 1994 07:00:00 GMT", None),
            ("99999999999999999999999999", Some(FOREVER.as_secs_f64())),
            ("-3", None),
            ("inf", None),
            ("soon", None),
        ] {
            let wait = retry_after(&headers(&[("retry-after", value)]), now);
            assert_eq!(wait.map(|wait| wait.as_secs_f64()), seconds, "{value}");
        }
        let slow_clock =
            [("retry-after", "Sun, 06 Nov 1994 07:01:00 GMT"), ("date", "Sun, 06 Nov 1994 07:00:00 GMT")];
        assert_eq!(retry_after(&headers(&slow_clock), now), Some(Duration::from_secs(60)));
    }
}
