//! Crawl-delay, Request-rate and Visit-time.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const DAY_MINUTES: u16 = 24 * 60;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A hundred years: for ever, yet safe to add to any clock.
const LONGEST: Duration = Duration::from_secs(36_525 * DAY.as_secs());

fn saturating(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).map_or(LONGEST, |duration| duration.min(LONGEST))
}

/// Splits a leading number, never negative or NaN, from what follows.
fn number(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !".eE+".contains(c)).unwrap_or(text.len());
    Some((text[..end].parse().ok()?, text[end..].trim_start()))
}

fn unit_seconds(unit: &str) -> Option<f64> {
    match unit.to_ascii_lowercase().as_str() {
        "" | "s" | "sec" | "secs" | "second" | "seconds" => Some(1.0),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        "d" | "day" | "days" => Some(86_400.0),
        _ => None,
    }
}

pub(crate) fn crawl_delay(value: &str) -> Option<Duration> {
    let (seconds, unit) = number(value)?;
    (unit_seconds(unit)? == 1.0).then(|| saturating(seconds))
}

/// A span of every day in UTC, from its start up to but not including its end. It may wrap midnight, and it
/// is the whole day if both are equal. An end such as `1659` runs up to 1700. Displays as `0400-0845`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    start_minute: u16,
    end_minute: u16,
}

impl Window {
    pub(crate) fn parse(value: &str) -> Option<Window> {
        let value = value.to_ascii_uppercase();
        let times =
            ["UTC", "GMT", "UT", "Z"].iter().find_map(|zone| value.strip_suffix(zone)).unwrap_or(&value);
        let (start, end) = times.split_once(['-', '–'])?;
        Some(Window { start_minute: minute_of_day(start.trim())?, end_minute: minute_of_day(end.trim())? })
    }

    /// How long after `at` the window next opens; zero while it is open.
    fn until_open(self, at: SystemTime) -> Duration {
        let day = DAY.as_nanos() as i128;
        let minutes = |count: u16| i128::from(count) * day / i128::from(DAY_MINUTES);
        let now = match at.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        let since_start = (now - minutes(self.start_minute)).rem_euclid(day);
        // Sites tile the day as `1300-1659` and `1700-0459`. No minute may fall between the two.
        let end_minute =
            self.end_minute + u16::from(self.end_minute % 60 == 59 && self.end_minute != self.start_minute);
        let length = (minutes(end_minute) - minutes(self.start_minute)).rem_euclid(day);
        if length == 0 || since_start < length {
            return Duration::ZERO;
        }
        Duration::from_nanos((day - since_start) as u64)
    }
}

fn minute_of_day(time: &str) -> Option<u16> {
    let (hours, minutes) =
        time.split_once(':').or_else(|| time.split_at_checked(time.len().checked_sub(2)?))?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    let minute = u16::from(hours) * 60 + u16::from(minutes);
    (minutes < 60 && minute <= DAY_MINUTES).then_some(minute)
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, end) = (self.start_minute, self.end_minute);
        write!(f, "{:02}{:02}-{:02}{:02}", start / 60, start % 60, end / 60, end % 60)
    }
}

/// One Request-rate line. Displays as `100/900s 1800-1900`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequestRate {
    requests: f64,
    seconds: f64,
    window: Option<Window>,
}

impl RequestRate {
    /// The rate, and the text after it. If that text is no window, the rate holds all day.
    pub(crate) fn parse(value: &str) -> Option<(RequestRate, &str)> {
        let (requests, rest) =
            number(value).filter(|(requests, _)| *requests > 0.0 && requests.is_finite())?;
        let period = rest.strip_prefix('/')?.trim_start();
        let (count, rest) = match number(period) {
            Some(counted) => counted,
            None if period.starts_with(char::is_alphabetic) => (1.0, period),
            None => return None,
        };
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let rest = rest.trim_start();
        Some((
            RequestRate { requests, seconds: count * unit_seconds(unit)?, window: Window::parse(rest) },
            rest,
        ))
    }

    /// The pause that spaces the requests evenly.
    pub fn interval(&self) -> Duration {
        saturating(self.seconds / self.requests)
    }

    /// The time of day that the rate is for, if it names one.
    pub fn window(&self) -> Option<Window> {
        self.window
    }
}

impl fmt::Display for RequestRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}s", self.requests, self.seconds)?;
        self.window.map_or(Ok(()), |window| write!(f, " {window}"))
    }
}

pub(crate) fn request_interval(rates: &[RequestRate], at: SystemTime) -> Option<Duration> {
    let now = rates.iter().filter(|rate| rate.window.is_some_and(|window| window.until_open(at).is_zero()));
    let otherwise = rates.iter().filter(|rate| rate.window.is_none());
    now.map(RequestRate::interval).max().or_else(|| otherwise.map(RequestRate::interval).max())
}

pub(crate) fn until_visit(windows: &[Window], at: SystemTime) -> Duration {
    windows.iter().map(|window| window.until_open(at)).min().unwrap_or_default()
}
