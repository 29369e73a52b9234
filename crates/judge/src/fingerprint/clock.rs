//! Finds where a page prints the time at which it was served, or how long that took.

use std::ops::Range;
use std::time::SystemTime;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// How many seconds a printed time may be from ours: a slow answer, a clock that is off, a time without its seconds.
const TOLERANCE: i64 = 120;
/// Time zones are this many seconds apart.
const ZONE_STEP: i64 = 30 * 60;
/// A clock of twelve hours shows the same after this many seconds.
const HALF_DAY: i64 = 12 * 3600;
/// The words to each side of its year that a date may take, as in `Tue Dec 29 20:54:18 UTC 2026`.
const DATE_REACH: usize = 8;
/// The digits of a count of seconds since 1970.
const UNIX_DIGITS: usize = 10;
/// The words before a number in which one of [`SERVING`] is looked for.
const CUE_REACH: usize = 6;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SUFFIXES: [&str; 6] = ["st", "nd", "rd", "th", "am", "pm"];
/// What stands for the colons of a time in Chinese, Japanese and Korean.
const COLONS: [&str; 8] = ["時", "时", "点", "點", "分", "시", "분", "："];
/// How the words begin with which a page speaks of its own making.
const SERVING: [&str; 11] =
    ["generat", "render", "serve", "execut", "load", "creat", "process", "request", "took", "current", "now"];

/// The time of a request.
#[derive(Debug)]
pub(super) struct Clock {
    unix_seconds: i64,
    /// The dates that it is in some time zone.
    dates: [Date; 3],
}

/// A run of digits or of ASCII letters.
struct Piece<'a> {
    text: &'a [u8],
    span: Range<usize>,
    number: Option<i64>,
    /// The sign that alone parts it from the last piece.
    joint: Option<u8>,
}

impl Piece<'_> {
    fn begins(&self, start: &str) -> bool {
        self.text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
    }

    fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word.as_bytes())
    }

    fn number_after(&self, joint: u8) -> Option<i64> {
        self.number.filter(|_| self.joint == Some(joint))
    }
}

/// The value of up to [`UNIX_DIGITS`] leading digits.
fn value(digits: &[u8]) -> i64 {
    digits.iter().take(UNIX_DIGITS).fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
}

fn pieces(text: &[u8]) -> Vec<Piece<'_>> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let mut pieces: Vec<Piece> = Vec::new();
    let mut at = 0;
    for run in text.chunk_by(|a, b| class(a) == class(b)) {
        if run[0].is_ascii_alphanumeric() {
            let joint = pieces.last().and_then(|last| match &text[last.span.end..at] {
                [sign] => Some(*sign),
                gap => COLONS.iter().any(|it| it.as_bytes() == gap.trim_ascii()).then_some(b':'),
            });
            let number = run[0].is_ascii_digit().then(|| value(run));
            pieces.push(Piece { text: run, span: at..at + run.len(), number, joint });
        }
        at += run.len();
    }
    pieces
}

impl Clock {
    pub(super) fn at(time: SystemTime) -> Option<Self> {
        let now = Timestamp::try_from(time).ok()?;
        let date = |hours| {
            Some(
                now.checked_add(SignedDuration::from_hours(hours))
                    .ok()?
                    .to_zoned_datetime(TimeZone::UTC)
                    .date(),
            )
        };
        Some(Self { unix_seconds: now.as_second(), dates: [date(0)?, date(-12)?, date(14)?] })
    }

    /// The text with blanks in place of this time, if it has it.
    pub(super) fn blank_out(&self, text: &[u8]) -> Option<Vec<u8>> {
        if !self.may_be_in(text) {
            return None;
        }
        let pieces = pieces(text);
        let mut is_found = vec![false; pieces.len()];
        (0..pieces.len()).for_each(|at| self.mark_date(&pieces, at, &mut is_found));
        let is_dated = is_found.contains(&true);
        for at in 0..pieces.len() {
            let has_cue = || {
                pieces[at.saturating_sub(CUE_REACH)..at]
                    .iter()
                    .any(|it| SERVING.iter().any(|cue| it.begins(cue)))
            };
            let rest = &pieces[at..];
            let count = self
                .time_of_day(rest, || is_dated || has_cue())
                .or_else(|| self.unix_time(rest))
                .or_else(|| duration(rest).filter(|_| has_cue()));
            is_found[at..at + count.unwrap_or(0)].fill(true);
        }
        let mut blanked = is_found.contains(&true).then(|| text.to_vec())?;
        for (at, piece) in pieces.iter().enumerate() {
            let is_suffix = at > 0 && is_found[at - 1] && SUFFIXES.iter().any(|suffix| piece.is(suffix));
            if is_found[at] || is_suffix {
                // A fraction may be left out when it is zero, and its point with it.
                let start = piece.span.start - usize::from(piece.joint == Some(b'.'));
                blanked[start..piece.span.end].fill(b' ');
            }
        }
        Some(blanked)
    }

    /// Spares nearly all text the closer look.
    fn may_be_in(&self, mut text: &[u8]) -> bool {
        while let Some(start) = text.iter().position(u8::is_ascii_digit) {
            let count = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let (digits, rest) = text[start..].split_at(count);
            let has_unit = matches!(
                rest.trim_ascii_start(),
                [b's', b' ' | b'.' | b')' | b'e', ..] | [b'm', b's' | b'i', ..]
            );
            if has_unit
                || count >= UNIX_DIGITS
                || matches!(rest, [b':', b'0'..=b'5', ..])
                || COLONS.iter().any(|colon| rest.starts_with(colon.as_bytes()))
                || (count == 4 && self.dates.iter().any(|date| value(digits) == i64::from(date.year())))
            {
                return true;
            }
            text = rest;
        }
        false
    }

    /// Marks the parts of today's date, if the piece at `at` is its year.
    fn mark_date(&self, pieces: &[Piece], at: usize, is_found: &mut [bool]) {
        for date in self.dates.iter().filter(|date| pieces[at].number == Some(date.year().into())) {
            let near = at.saturating_sub(DATE_REACH)..pieces.len().min(at + DATE_REACH);
            let nearest = |is_part: &dyn Fn(usize) -> bool| {
                near.clone().filter(|other| is_part(*other)).min_by_key(|other| other.abs_diff(at))
            };
            let is_in_time =
                |other: usize| pieces[other..].iter().take(2).any(|it| it.number_after(b':').is_some());
            let has_value =
                |other: usize, number: i8| pieces[other].number == Some(number.into()) && !is_in_time(other);
            let month = nearest(&|other| pieces[other].begins(MONTHS[date.month() as usize - 1]))
                .or_else(|| nearest(&|other| other.abs_diff(at) <= 2 && has_value(other, date.month())));
            let Some(month) = month else { continue };
            let Some(day) =
                nearest(&|other| (1..=2).contains(&other.abs_diff(month)) && has_value(other, date.day()))
            else {
                continue;
            };
            let weekday = WEEKDAYS[date.weekday().to_monday_zero_offset() as usize];
            for part in [at, month, day].into_iter().chain(nearest(&|other| pieces[other].begins(weekday))) {
                is_found[part] = true;
            }
        }
    }

    /// How many pieces tell this time of day. Many fixed times would be it in some zone, so that needs more evidence.
    fn time_of_day(&self, pieces: &[Piece], in_any_zone: impl Fn() -> bool) -> Option<usize> {
        let hours = pieces[0].number.filter(|hours| *hours < 24)?;
        let minutes = pieces.get(1)?.number_after(b':')?;
        let seconds = pieces.get(2).and_then(|it| it.number_after(b':'));
        let off = self.unix_seconds - (hours * 3600 + minutes * 60 + seconds.unwrap_or(0));
        let fits = |period| (off + TOLERANCE).rem_euclid(period) <= 2 * TOLERANCE;
        (fits(HALF_DAY) || (fits(ZONE_STEP) && in_any_zone()))
            .then(|| seconds.map_or(2, |_| with_fraction(pieces, 3)))
    }

    /// How many pieces tell this time in seconds since 1970, or in smaller units.
    fn unix_time(&self, pieces: &[Piece]) -> Option<usize> {
        ((pieces[0].number? - self.unix_seconds).abs() <= TOLERANCE).then(|| with_fraction(pieces, 1))
    }
}

/// How many pieces tell the number of a duration such as `0.023 seconds` or `17 ms`. Whole seconds are no server's.
fn duration(pieces: &[Piece]) -> Option<usize> {
    let count = pieces[0].number.map(|_| with_fraction(pieces, 1))?;
    let unit = pieces.get(count)?;
    (unit.is("ms") || unit.begins("millisec") || (count > 1 && (unit.is("s") || unit.begins("sec"))))
        .then_some(count)
}

fn with_fraction(pieces: &[Piece], count: usize) -> usize {
    count + usize::from(pieces.get(count).is_some_and(|it| it.number_after(b'.').is_some()))
}

#[cfg(test)]
mod tests {
    use crate::{Content, Fingerprinter};

    fn content(text: &str, time: &str) -> Content {
        let mut page = Fingerprinter::new(&"https://example.org/".parse().unwrap());
        page.served_at(time.parse::<jiff::Timestamp>().unwrap().try_into().unwrap());
        page.text(text.as_bytes());
        page.finish().content()
    }

    fn is_same(first: &str, second: &str) -> bool {
        content(first, "2030-12-12T12:30:12Z").is_same(&content(second, "2031-03-01T09:00:07Z"))
    }

    #[test]
    fn the_time_of_the_request_is_no_change() {
        for (first, second) in [
            ("At 2030-12-12T12:30:12.5Z", "At 2031-03-01T09:00:07Z"),
            ("Thu Dec 12 12:30:12 UTC 2030", "Sat Mar  1 09:00:08 UTC 2031"),
            ("Thu, 12 Dec 2030 12:30:11 GMT", "Sat, 01 Mar 2031 09:00:07 GMT"),
            ("It is December 12th, 2030, 7:30 am", "It is February 28th, 2031, 11:00 pm"),
            ("12.12.2030 13:30", "01.03.2031 10:00"),
            ("12:30:12", "09:00:07"),
            ("2030年12月12日 21時30分12秒", "2031年3月1日 18時00分07秒"),
            ("12시 30분 12초", "9시 0분 7초"),
            ("Generated at 18:00:12", "Generated at 14:30:07"),
            ("1923309012.25", "1930122007.125"),
            ("Page generated in 0.023 seconds", "Page generated in 0.5 seconds"),
            ("It took 17ms.", "It took 170ms."),
            ("Published 2030-12-12 12:30", "Published 2030-12-12 12:30"),
        ] {
            assert!(is_same(first, second), "{first}");
        }
    }

    #[test]
    fn other_times_and_numbers_are_a_change() {
        for (first, second) in [
            ("Opens at 10:30", "Opens at 11:00"),
            ("Due on 2030-12-24", "Due on 2031-03-24"),
            ("12:30:12, and 5 left", "09:00:07, and 4 left"),
            ("Won in 9.58 seconds", "Won in 9.57 seconds"),
            ("Served in 30 seconds", "Served in 40 seconds"),
            ("Call 2025550100", "Call 2025550101"),
        ] {
            assert!(!is_same(first, second), "{first}");
        }
    }
}
