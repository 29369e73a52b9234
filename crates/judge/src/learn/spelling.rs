//! A URL as a place and the parameters that may or may not matter there.

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::{hash, shape};
use crate::fingerprint::is_date_name;

/// A URL with more parameters is not compared, which bounds the work.
const MAX_PARAMETERS: usize = 24;
/// Stands for the order of a query, as no parameter's name can.
pub(super) const ORDER: &str = "&";
/// Begins the name of a token in a path, which its position ends.
pub(super) const IN_PATH: char = '#';
/// The value of a parameter that a URL lacks.
pub(super) const ABSENT: u32 = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parameter {
    name: String,
    /// A hash of all its values.
    value: u32,
    /// Whether it looks like a position in a sequence: a page's number, an id or a date.
    is_ordinal: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Spelling {
    /// A hash of the origin and the path, without its tokens.
    pub(super) place: u64,
    parameters: Vec<Parameter>,
}

/// A parameter in which two URLs differ.
#[derive(Clone, Debug)]
pub(super) struct Difference<'a> {
    pub(super) name: &'a str,
    pub(super) values: [u32; 2],
    pub(super) is_ordinal: bool,
}

impl Spelling {
    /// `None` for a URL that has no parameters, or too many.
    pub(super) fn of(url: &Url) -> Option<Self> {
        let mut spelling = Self::parse(url);
        spelling.parameters.shrink_to_fit();
        Some(spelling).filter(|it| (1..=MAX_PARAMETERS).contains(&it.parameters.len()))
    }

    pub(super) fn parse(url: &Url) -> Self {
        let mut spelling = Self { place: hash(&url[..Position::BeforePath]), parameters: Vec::new() };
        for (index, segment) in url.path().split('/').enumerate() {
            let (kept, token) = match segment.split_once(';') {
                Some((start, parameters)) => (start, Some(parameters)),
                None if shape::has_token(segment) => ("*", Some(segment)),
                None => (segment, None),
            };
            spelling.place = spelling.place.rotate_left(7) ^ hash(kept);
            if let Some(token) = token {
                spelling.add(&format!("{IN_PATH}{index}"), token);
            }
        }
        for pair in shape::pairs(url) {
            let (name, value) = split(pair);
            spelling.add(name, value);
        }
        spelling
    }

    fn add(&mut self, name: &str, value: &str) {
        let is_number = shape::has_digit(value) && value.bytes().all(|it| it.is_ascii_digit() || it == b'-');
        let is_ordinal = (is_number && value.split('-').all(|part| part.len() <= 8)) || is_date_name(value);
        let value = hash(value) as u32 | 1;
        if let Some(earlier) = self.parameters.iter_mut().find(|it| it.name == name) {
            earlier.value = (earlier.value.wrapping_mul(31) ^ value) | 1;
        } else if self.parameters.len() <= MAX_PARAMETERS {
            self.parameters.push(Parameter { name: name.into(), value, is_ordinal });
        }
    }

    fn get(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|it| it.name == name)
    }

    /// About how many bytes it takes in memory.
    pub(super) fn size(&self) -> usize {
        self.parameters.iter().map(|it| size_of::<Parameter>() + it.name.len()).sum()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|it| it.name.as_str())
    }

    /// Whether both are at one place, and have the same values for these names.
    pub(super) fn agrees_in(&self, other: &Self, names: &[&str]) -> bool {
        let value = |it: &Self, name| it.get(name).map(|it| it.value);
        self.place == other.place && names.iter().all(|name| value(self, name) == value(other, name))
    }

    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> Vec<Difference<'a>> {
        let names = self.names().chain(other.names().filter(|name| self.get(name).is_none()));
        let difference = |name| {
            let both = [self.get(name), other.get(name)];
            let values = both.map(|it| it.map_or(ABSENT, |it| it.value));
            let is_ordinal = both.into_iter().flatten().any(|it| it.is_ordinal);
            (values[0] != values[1]).then_some(Difference { name, values, is_ordinal })
        };
        let mut differences: Vec<_> = names.filter_map(difference).collect();
        let ours = self.names().filter(|name| other.get(name).is_some());
        if !ours.eq(other.names().filter(|name| self.get(name).is_some())) {
            differences.push(Difference { name: ORDER, values: [ABSENT; 2], is_ordinal: false });
        }
        differences
    }
}

/// A pair's name and value. A bare number or token is a value, and a bare word a name.
fn split(pair: &str) -> (&str, &str) {
    pair.split_once('=').unwrap_or(if shape::has_digit(pair) { ("", pair) } else { (pair, "") })
}

/// The URL without the parameters of its query that `is_dropped` names.
pub(super) fn without(url: &Url, is_dropped: impl Fn(&str) -> bool) -> Url {
    let kept: Vec<&str> = shape::pairs(url).filter(|pair| !is_dropped(split(pair).0)).collect();
    let mut shorter = url.clone();
    shorter.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
    shorter
}
