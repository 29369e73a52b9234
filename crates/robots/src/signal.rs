//! Content-Signal, Content-Usage and DisallowAITraining: what a site lets its content be used for.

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
            Purpose::AiInput => &["ai-input", "ai-use"],
            Purpose::AiTrain => &["ai-train", "train-ai"],
        }
    }

    /// Whether it is the text and data mining that TDMRep reserves.
    pub fn is_mining(self) -> bool {
        self != Purpose::Search
    }

    pub(crate) fn has_key(self, key: &str) -> bool {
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
    folded: Box<[u8]>,
    value: Box<str>,
}

impl Signal {
    pub(crate) fn new(line: u32, directive: Key, value: &str) -> Signal {
        let path = if directive == Key::DisallowAiTraining { value } else { split_path(value).0 };
        let pattern = escape::pattern(path.as_bytes());
        Signal {
            line,
            directive,
            folded: escape::fold_pattern(&pattern).into(),
            pattern,
            value: value.into(),
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(if self.directive == Key::DisallowAiTraining {
            "ai-train=no"
        } else {
            split_path(&self.value).1
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    signal: &'a Signal,
    /// The length of its path, in the spelling that matched.
    length: usize,
    pub(crate) key: &'a str,
    pub(crate) value: &'a str,
}

impl Statement<'_> {
    fn refuses(&self) -> bool {
        answer(self.value) == Some(false)
    }

    /// Nothing lifts DisallowAITraining. An answer beats nonsense, then the longest path wins, then "no".
    fn precedence(&self) -> impl Ord + use<> {
        let is_final = self.signal.directive == Key::DisallowAiTraining;
        (
            is_final,
            answer(self.value).is_some(),
            self.length.max(1),
            self.refuses(),
            Reverse(self.signal.line),
        )
    }
}

/// For each key, the pair that decides for `path`, in the file's order. As with Disallow, a "no" holds if it wins
/// with the delimiters as written or folded.
pub(crate) fn in_force<'a>(signals: &'a [Signal], path: &[u8]) -> Vec<Statement<'a>> {
    if signals.is_empty() {
        return Vec::new();
    }
    let paths = escape::fold_path(path);
    let as_written = signals.iter().filter(|signal| pattern::matches(&signal.pattern, path));
    let folded =
        signals.iter().filter(|signal| paths.iter().any(|path| pattern::matches(&signal.folded, path)));
    let as_written = winners(as_written.map(|signal| (signal, signal.pattern.len())));
    let folded = winners(folded.map(|signal| (signal, signal.folded.len())));
    let both = as_written.into_iter().chain(folded.into_iter().filter(Statement::refuses));
    best_of_each_key(both, Statement::refuses)
}

fn winners<'a>(matching: impl Iterator<Item = (&'a Signal, usize)>) -> Vec<Statement<'a>> {
    let statements = matching.flat_map(|(signal, length)| {
        signal.pairs().map(move |(key, value)| Statement { signal, length, key, value })
    });
    best_of_each_key(statements, Statement::precedence)
}

fn best_of_each_key<'a, R: Ord>(
    statements: impl Iterator<Item = Statement<'a>>,
    rank: impl Fn(&Statement<'a>) -> R,
) -> Vec<Statement<'a>> {
    let mut places = BTreeMap::new();
    let mut best: Vec<Statement<'a>> = Vec::new();
    for statement in statements {
        let place = *places.entry(statement.key.to_ascii_lowercase()).or_insert(best.len());
        match best.get_mut(place) {
            Some(known) if rank(&statement) > rank(known) => *known = statement,
            Some(_) => {}
            None => best.push(statement),
        }
    }
    best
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
