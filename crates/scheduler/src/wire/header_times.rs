//! The waits that headers name.

use std::time::{Duration, SystemTime};

use http::header::{AGE, CACHE_CONTROL, DATE, EXPIRES, RETRY_AFTER};
use http::{HeaderMap, HeaderValue};
use jiff::tz::TimeZone;

use crate::time::FOREVER;

/// RFC 9309, section 2.4, allows a copy of a robots.txt no greater age.
pub(crate) const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let sent = headers.get(DATE).and_then(|value| date(value.to_str().ok()?));
    let wait = |value: &HeaderValue| {
        let text = value.to_str().ok()?.trim();
        // Either clock may be wrong, so the longer reading holds.
        let from = sent.map_or(now, |sent| sent.min(now));
        if let Some(until) = date(text).or_else(|| unix_time(text, from)) {
            return until.duration_since(from).ok();
        }
        text.split(',').filter_map(|part| seconds(part).or_else(|| with_units(part))).max()
    };
    headers.get_all(RETRY_AFTER).iter().filter_map(wait).max().map(|wait| wait.min(FOREVER))
}

/// A count of seconds or milliseconds since 1970, if it names a time from a year before `now` on. Another long
/// number, such as 999999999, is a wait.
fn unix_time(text: &str, now: SystemTime) -> Option<SystemTime> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let since_1970 = match text.parse::<f64>().ok()? {
        seconds @ 1e9..1e10 => Duration::from_secs_f64(seconds),
        millis @ 1e12..1e13 => Duration::from_secs_f64(millis / 1000.0),
        _ => return None,
    };
    Some(SystemTime::UNIX_EPOCH + since_1970).filter(|time| *time + YEAR >= now)
}

/// For how much longer a robots.txt with these headers is fresh, by RFC 9111. `None` if they say nothing.
pub(crate) fn freshness(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let values = headers.get_all(CACHE_CONTROL).iter().filter_map(|value| value.to_str().ok());
    let lifetime = |directive: &str| match directive.trim().to_ascii_lowercase().as_str() {
        "no-cache" | "no-store" => Some(Duration::ZERO),
        other => {
            let (_, value) = other.split_once('=').filter(|(name, _)| name.trim() == "max-age")?;
            seconds(value.trim().trim_matches('"'))
        }
    };
    let until_expiry = || {
        // What is no date, such as 0, means that it has expired.
        let expiry = date(text(EXPIRES)?).unwrap_or(SystemTime::UNIX_EPOCH);
        Some(expiry.duration_since(text(DATE).and_then(date).unwrap_or(now)).unwrap_or_default())
    };
    let stated = values.flat_map(|value| value.split(',')).filter_map(lifetime).min().or_else(until_expiry);
    match text(AGE).and_then(seconds) {
        Some(age) => Some(stated.unwrap_or(MAX_LIFETIME).saturating_sub(age)),
        None => stated,
    }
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

fn seconds(text: &str) -> Option<Duration> {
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
    fn a_unix_time_is_that_time_and_another_long_number_is_a_wait() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        for (value, seconds) in [
            ("1800000090", Some(90)),
            ("1800000090000", Some(90)),
            ("1799999999", None),
            ("999999999", Some(999_999_999)),
            ("1000000000", Some(1_000_000_000)),
        ] {
            let wait = retry_after(&headers(&[("retry-after", value)]), now);
            assert_eq!(wait.map(|wait| wait.as_secs()), seconds, "{value}");
        }
    }

    #[test]
    fn freshness_is_the_stated_lifetime_less_the_age() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:00:00 GMT").unwrap();
        let at_ten = ("expires", "Sun, 06 Nov 1994 10:00:00 GMT");
        for (pairs, seconds) in [
            (&[][..], None),
            (&[("cache-control", "s-maxage=5, Max-Age=\"60\"")], Some(60)),
            (&[("cache-control", "max-age=3600"), ("age", "600"), at_ten], Some(3000)),
            (&[("cache-control", "no-store")], Some(0)),
            (&[at_ten], Some(7200)),
            (&[at_ten, ("date", "Sun, 06 Nov 1994 09:00:00 GMT"), ("age", "100")], Some(3500)),
            (&[("expires", "0")], Some(0)),
            (&[("age", "3600")], Some(23 * 3600)),
        ] {
            assert_eq!(freshness(&headers(pairs), now).map(|left| left.as_secs()), seconds, "{pairs:?}");
        }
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
