//! Content-Signal and Content-Usage: what a site lets its content be used for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::scan::Key;
use crate::{Verdict, escape, pattern};

/// What a crawl's pages will be used for. Reads and displays as `search`, `ai-input` or `ai-train`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// A search index that links to the pages.
    Search,
    /// Input to a model as it answers.
    AiInput,
    /// Training or tuning a model.
    AiTrain,
}

impl Purpose {
    /// Its key in Content-Signal, then in Content-Usage where that differs.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Purpose::Search => &["search"],
            Purpose::AiInput => &["ai-input"],
            Purpose::AiTrain => &["ai-train", "train-ai"],
        }
    }

    fn has_key(self, key: &str) -> bool {
        self.keys().iter().any(|own| own.eq_ignore_ascii_case(key))
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.keys()[0])
    }
}

/// The text names no [`Purpose`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a purpose; use search, ai-input or ai-train")]
pub struct UnknownPurpose(String);

impl FromStr for Purpose {
    type Err = UnknownPurpose;

    fn from_str(text: &str) -> Result<Self, UnknownPurpose> {
        let mut all = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain].into_iter();
        all.find(|purpose| purpose.has_key(text)).ok_or_else(|| UnknownPurpose(text.into()))
    }
}

/// Whether the value of a `Content-Usage` HTTP header leaves a purpose open. Only a "no" closes it.
///
/// ```
/// use frontier_robots::{Purpose, usage_header_permits};
///
/// assert!(!usage_header_permits("train-ai=n, search=y", Purpose::AiTrain));
/// assert!(usage_header_permits("train-ai=n", Purpose::Search));
/// ```
pub fn usage_header_permits(value: &str, purpose: Purpose) -> bool {
    !pairs(value).any(|(key, value)| purpose.has_key(key) && answer(value) == Some(false))
}

/// Each `key=value`, whether commas, semicolons or blanks part them.
pub(crate) fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split([',', ';']).flat_map(|item| {
        let sides = item.split('=').zip(item.split('=').skip(1));
        sides.filter_map(|(left, right)| {
            Some((left.split_whitespace().next_back()?, right.split_whitespace().next()?))
        })
    })
}

pub(crate) fn answer(value: &str) -> Option<bool> {
    let is = |word: &str| value.trim_matches('"').eq_ignore_ascii_case(word);
    if is("n") || is("no") { Some(false) } else { (is("y") || is("yes")).then_some(true) }
}

/// Splits a line's value into its path, which may be empty, and its pairs.
pub(crate) fn split_path(value: &str) -> (&str, &str) {
    if value.starts_with(['/', '*']) {
        value.split_once([' ', '\t']).unwrap_or((value, ""))
    } else {
        ("", value)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Signal {
    line: u32,
    directive: Key,
    pattern: Box<[u8]>,
    value: Box<str>,
}

impl Signal {
    pub(crate) fn new(line: u32, directive: Key, value: &str) -> Signal {
        Signal {
            line,
            directive,
            pattern: escape::pattern(split_path(value).0.as_bytes()),
            value: value.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    signal: &'a Signal,
    pub(crate) key: &'a str,
    pub(crate) value: &'a str,
}

impl Statement<'_> {
    /// An answer beats nonsense, then the longest path wins, then "no".
    fn precedence(&self) -> impl Ord + use<> {
        let answer = answer(self.value);
        (answer.is_some(), self.signal.pattern.len().max(1), answer == Some(false), Reverse(self.signal.line))
    }
}

/// For each key, the pair that decides for `path`, in the file's order.
pub(crate) fn in_force<'a>(signals: &'a [Signal], path: &[u8]) -> Vec<Statement<'a>> {
    let mut places = BTreeMap::new();
    let mut winners: Vec<Statement<'a>> = Vec::new();
    for signal in signals.iter().filter(|signal| pattern::matches(&signal.pattern, path)) {
        for (key, value) in pairs(split_path(&signal.value).1) {
            let statement = Statement { signal, key, value };
            let place = *places.entry(key.to_ascii_lowercase()).or_insert(winners.len());
            match winners.get_mut(place) {
                Some(winner) if statement.precedence() > winner.precedence() => *winner = statement,
                Some(_) => {}
                None => winners.push(statement),
            }
        }
    }
    winners
}

pub(crate) fn check<'a>(signals: &'a [Signal], path: &[u8], purpose: Purpose) -> Verdict<'a> {
    let answers = in_force(signals, path).into_iter().filter(|statement| purpose.has_key(statement.key));
    answers
        .filter_map(|Statement { signal, value, .. }| {
            Some(Verdict::by_line(answer(value)?, signal.line, signal.directive, signal.value.as_bytes()))
        })
        .min_by_key(Verdict::allowed)
        .unwrap_or(Verdict::NO_RULE)
}
