//! Tells when two URLs differ only by a time or a random number, which a page adds so that no cache answers.

use std::time::{SystemTime, UNIX_EPOCH};

use percent_encoding::percent_decode_str;

/// How far before the round's start, and after it, a time in a URL counts as the page's clock. Its timers run ahead.
const CLOCK_SECONDS: std::ops::RangeInclusive<i64> = -1..=600;

/// How far into a body the name of a JSONP callback is looked for.
const CALLBACK_BYTES: usize = 256;

/// How sure it is that two URLs ask for the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// They differ in values that may be random, or may be ids. One stands for the other only if the page has asked for
    /// it in an earlier round, and asks for this in its place.
    Possible,
    /// They differ in the page's clock, or in a fraction as `Math.random` gives.
    Certain,
}

fn parts(url: &str) -> impl Iterator<Item = (&str, bool)> {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    path.split('/').map(|part| (part, false)).chain(query.split(['&', '=']).map(|part| (part, true)))
}

/// `began` is when the round began in which `new` is asked for.
pub(super) fn likeness(old: &str, new: &str, began: SystemTime) -> Option<Likeness> {
    let began = began.duration_since(UNIX_EPOCH).ok()?.as_secs() as i64;
    let seconds = |part: &str| match part.len() {
        10 => part.parse::<i64>().ok(),
        13 => part.parse::<i64>().ok().map(|milliseconds| milliseconds / 1000),
        _ => percent_decode_str(part).decode_utf8().ok()?.parse().ok().map(jiff::Timestamp::as_second),
    };
    let is_clock = |part| seconds(part).is_some_and(|time| CLOCK_SECONDS.contains(&(time - began)));
    let is_fraction = |part: &str| part.len() > 10 && part.starts_with("0.") && part.parse::<f64>().is_ok();
    let may_be_random = |part: &str| {
        let has_digit = part.bytes().any(|byte| byte.is_ascii_digit());
        part.len() >= 8 || (has_digit && (part.len() >= 5 || part.contains('.')))
    };
    let (mut old, mut new, mut least) = (parts(old), parts(new), Likeness::Certain);
    loop {
        least = least.min(match (old.next(), new.next()) {
            (None, None) => return Some(least),
            (old, new) if old == new => continue,
            (Some((old, _)), Some((new, _))) if is_clock(old) && is_clock(new) => Likeness::Certain,
            (Some((old, _)), Some((new, _))) if is_fraction(old) && is_fraction(new) => Likeness::Certain,
            (Some((old, _)), Some((new, _))) if seconds(old).is_some() && is_clock(new) => Likeness::Possible,
            (Some((old, true)), Some((new, true))) if may_be_random(old) && may_be_random(new) => {
                Likeness::Possible
            }
            _ => return None,
        });
    }
}

/// Has a JSONP answer to `old` call the function that `new` names.
pub(super) fn rename_callback(body: &mut Vec<u8>, old: &str, new: &str) {
    for ((old, _), (new, _)) in parts(old).zip(parts(new)).filter(|(old, new)| old != new) {
        let start = &body[..body.len().min(CALLBACK_BYTES)];
        let places: Vec<usize> = memchr::memmem::find_iter(start, old.as_bytes()).collect();
        if old.starts_with(|first: char| !first.is_ascii_digit()) {
            places.into_iter().rev().for_each(|at| drop(body.splice(at..at + old.len(), new.bytes())));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::Likeness::*;
    use super::*;

    #[test]
    fn only_times_and_what_may_be_random_are_passed_over() {
        for (old, new, expected) in [
            ("/a?_=1700000000123", "/a?_=1700000004000", Some(Certain)),
            ("/a?t=2023-11-14T22:13:20.123Z", "/a?t=2023-11-14T22%3A13%3A25.000Z", Some(Certain)),
            ("/a?from=2023-11-13T00:00:00Z", "/a?from=2023-11-12T00:00:00Z", Some(Possible)),
            ("/1700000000/a", "/1700000009/a", Some(Certain)),
            ("/a?0.123456789012&x=1", "/a?0.9876543210987&x=1", Some(Certain)),
            ("/a?_=1699990000000", "/a?_=1700000000500", Some(Possible)),
            ("/a?before=1700000000", "/a?before=1699999000", Some(Possible)),
            ("/a?id=10000001", "/a?id=10000002", Some(Possible)),
            ("/a?t=81.5", "/a?t=102.25", Some(Possible)),
            ("/a?page=1&_=1700000000123", "/a?page=2&_=1700000000124", None),
            ("/a?lang=de", "/a?lang=fr", None),
            ("/chunk-a1b2c3d4.js", "/chunk-e5f6a7b8.js", None),
            ("/a?_=1700000000123", "/a?_=1700000000123&x=1", None),
        ] {
            assert_eq!(
                likeness(old, new, UNIX_EPOCH + Duration::from_secs(1_700_000_000)),
                expected,
                "{new}"
            );
        }
    }

    #[test]
    fn a_callback_gets_its_new_name_and_data_stays() {
        let mut body = b"typeof cb_1234 && cb_1234([99999])".to_vec();
        rename_callback(&mut body, "/a?callback=cb_1234&_=99999", "/a?callback=cb_567890&_=11111");
        assert_eq!(body, b"typeof cb_567890 && cb_567890([99999])");
    }
}
