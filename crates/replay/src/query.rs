//! The part of a query that chooses the answer.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

/// Parameters that scripts add only to get past a cache.
const CACHE_BUSTERS: [&str; 7] = ["_", "cachebust", "cachebuster", "nocache", "rand", "random", "rnd"];
/// How far from its request a number may be and still be the time of that request. A script's request can wait that
/// long in a crawl's queue.
const MAX_SECONDS_AWAY: u64 = 24 * 60 * 60;

/// The decoded pairs of a query that was asked for at `time`, by name, without cache busters and ignored parameters.
pub(crate) fn essentials(
    query: &str,
    time: SystemTime,
    is_ignored: impl Fn(&str) -> bool,
) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
    let now = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let mut pairs = Vec::from_iter(url::form_urlencoded::parse(query.as_bytes()));
    pairs.retain(|(name, value)| {
        let is_named_so = CACHE_BUSTERS.iter().any(|it| it.eq_ignore_ascii_case(name));
        !(is_named_so
            || is_ignored(name)
            || is_clock_or_chance(if value.is_empty() { name } else { value }, now))
    });
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs
}

/// Whether this is what `Date.now()` gives, in seconds or milliseconds, or `Math.random()`.
fn is_clock_or_chance(value: &str, now: u64) -> bool {
    match value.strip_prefix("0.") {
        Some(digits) => digits.len() >= 10 && digits.bytes().all(|byte| byte.is_ascii_digit()),
        None => value.parse::<u64>().is_ok_and(|number| {
            [number, number / 1000].iter().any(|it| it.abs_diff(now) <= MAX_SECONDS_AWAY)
        }),
    }
}
