//! Tells the numbers that are a page's content from its dates, and from those that differ each time it is served.

use std::sync::LazyLock;

use super::word_set::WordSet;
use super::words::{self, Kind, Word};

/// The months and weekdays of some languages, which a calendar makes from its URL.
const DATE_WORDS: &str = "\
    january february march april may june july august september october november december \
    jan feb mar apr jun jul aug sep sept oct nov dec \
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun \
    januar februar märz mai juni juli oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag \
    janvier février mars avril juin juillet août septembre octobre novembre décembre \
    lundi mardi mercredi jeudi vendredi samedi dimanche \
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre \
    lunes martes miércoles jueves viernes sábado domingo";
/// What follows the time that a page took to make.
const UNITS_OF_TIME: &str = "s ms sec secs seconds milliseconds";
/// How many words from a month's name a number is still part of its date, as in "March 5, 2026".
const DATE_REACH: usize = 3;
/// The numbers and signs that are looked at together, which bounds their memory.
const MAX_PENDING: usize = 4096;

pub(super) fn date_words() -> &'static WordSet {
    static WORDS: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(DATE_WORDS));
    &WORDS
}

/// Whether the text is the name of a month or a weekday.
pub(crate) fn is_date_name(text: &str) -> bool {
    words::hash_of_plain(text.as_bytes()).is_some_and(|hash| date_words().contains(hash))
}

fn is_unit_of_time(word: &Word) -> bool {
    static WORDS: LazyLock<WordSet> = LazyLock::new(|| WordSet::of(UNITS_OF_TIME));
    WORDS.contains(word.hash)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Figure {
    Content,
    Date,
    /// A clock time, a timestamp, a duration or a random token.
    Volatile,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub(super) hash: u64,
    pub(super) value: Option<u16>,
    pub(super) is_own: bool,
    pub(super) in_link: bool,
    len: usize,
    is_volatile: bool,
}

#[derive(Clone, Copy, Debug)]
enum Item {
    Number(Number),
    Sign(u8),
    DateWord,
}

/// What stands between two ordinary words.
#[derive(Debug, Default)]
pub(super) struct Numbers(Vec<Item>);

impl Numbers {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(super) fn push(&mut self, word: &Word, is_own: bool, in_link: bool) {
        let Word { kind, hash, len, first, value, .. } = *word;
        let is_volatile = kind == Kind::Token || (first == b'1' && matches!(len, 10 | 13));
        match kind {
            Kind::Punctuation if self.0.is_empty() => {}
            Kind::Punctuation if self.0.len() >= MAX_PENDING => {}
            Kind::Punctuation => self.0.push(Item::Sign(first)),
            // A longer table goes on in one number, so that its end still counts.
            _ if self.0.len() > MAX_PENDING
                && let Some(Item::Number(last)) = self.0.last_mut() =>
            {
                last.hash = words::mix(last.hash, hash);
            }
            _ => self.0.push(Item::Number(Number { hash, value, is_own, in_link, len, is_volatile })),
        }
    }

    pub(super) fn push_date_word(&mut self) {
        if self.0.len() < MAX_PENDING {
            self.0.push(Item::DateWord);
        }
    }

    /// Shows each number to `visit`, and forgets it. `next` is the word after them.
    pub(super) fn drain(&mut self, next: Option<&Word>, mut visit: impl FnMut(Number, Figure)) {
        let items = &self.0;
        let ends_in_duration = next.is_some_and(is_unit_of_time);
        for (at, item) in items.iter().enumerate() {
            let Item::Number(number) = *item else { continue };
            let around = |reach: usize| &items[at.saturating_sub(reach)..items.len().min(at + reach + 1)];
            let is_date = || {
                around(DATE_REACH).iter().any(|item| matches!(item, Item::DateWord))
                    || around(4).windows(5).any(is_numeric_date)
            };
            let is_duration = ends_in_duration
                && matches!(items[at..], [_] | [_, Item::Sign(b'.' | b','), Item::Number(_)]);
            let is_clock_fraction = || matches!(&items[at.saturating_sub(4)..at], [clock @ .., Item::Sign(b'.' | b',')] if is_clock(clock));
            let figure = match () {
                _ if number.is_volatile
                    || is_duration
                    || around(2).windows(3).any(is_clock)
                    || is_clock_fraction() =>
                {
                    Figure::Volatile
                }
                _ if number.len <= 4 && is_date() => Figure::Date,
                _ => Figure::Content,
            };
            visit(number, figure);
        }
        self.0.clear();
    }
}

fn is_clock(items: &[Item]) -> bool {
    matches!(items, [Item::Number(_), Item::Sign(b':'), Item::Number(Number { len: 2 | 3, .. })])
}

fn is_numeric_date(items: &[Item]) -> bool {
    let [Item::Number(first), Item::Sign(one), Item::Number(middle), Item::Sign(other), Item::Number(last)] =
        items
    else {
        return false;
    };
    one == other && matches!(one, b'-' | b'/' | b'.') && middle.len <= 2 && (first.len == 4 || last.len == 4)
}
