//! Shapes of URL that keep bringing nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::sampler::Sampler;
use super::{Gain, Rule, SetAside, Target, example, hash, shape};

/// The streaks of one host that are kept. The shortest gives way.
const MAX_STREAKS: usize = 128;
/// A page that brings a word or a few numbers counts for this fraction of one that brings nothing. It may be a
/// visitors' counter, or a day's one reading.
const SLIGHT_PAGES: u32 = 20;
/// A page with content clears the shapes of this many pages on the way to it.
const CREDITED_REFERRERS: usize = 3;
/// How much further apart each sample is than the last, in percent.
const THINNING: u32 = 150;
const THINNING_OF_GUESSES: u32 = 300;

/// URLs that are judged together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Group {
    Site,
    Section,
    /// Links that add a parameter to a barren page's own URL.
    Refinements,
    /// Links below a barren page's own URL.
    Descendants,
    /// The same in all sections, for a page that answers under every path of the site.
    DescendantsOfSite,
    Shape,
    GuessesOfSite,
    GuessesOfFolder,
}

impl Group {
    /// The barren pages or wrong guesses in a row after which the rest is set aside.
    fn limit(self) -> u32 {
        match self {
            Self::Site => 1000,
            Self::Section => 300,
            Self::Shape => 100,
            Self::Refinements => 60,
            Self::Descendants | Self::DescendantsOfSite => 40,
            Self::GuessesOfSite => 16,
            Self::GuessesOfFolder => 5,
        }
    }

    fn is_of_guesses(self) -> bool {
        matches!(self, Self::GuessesOfSite | Self::GuessesOfFolder)
    }

    fn shape(self, url: &Url) -> String {
        match self {
            Self::Site | Self::GuessesOfSite => format!("{}/*", shape::site(url)),
            Self::DescendantsOfSite => format!("{}/*/*", shape::site(url)),
            Self::Section | Self::Descendants => shape::of_section(url),
            Self::Refinements | Self::Shape => shape::of_url(url),
            Self::GuessesOfFolder => shape::of_folder(url),
        }
    }

    pub(super) fn key(self, url: &Url) -> u64 {
        let query = if self == Self::Shape { shape::of_query(url) } else { 0 };
        (hash(&self.shape(url)) ^ query).wrapping_add(self as u64)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Streak {
    /// In fractions of a page; see [`SLIGHT_PAGES`].
    length: u32,
    /// The shapes, other than this one, of the last pages that led here.
    referrers: [u64; 2],
    sampler: Sampler,
    /// The two pages that completed it.
    evidence: Vec<String>,
    has_set_aside: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Streaks(BTreeMap<u64, Streak>);

impl Streaks {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Judges a URL by the first of its `groups` whose streak is complete.
    pub(super) fn judge(&mut self, target: Target<'_>, groups: &[Group]) -> Option<SetAside> {
        let is_complete = |group: &&Group| {
            self.0.get(&group.key(target.url)).is_some_and(|it| it.length >= group.limit() * SLIGHT_PAGES)
        };
        let group = *groups.iter().find(is_complete)?;
        let streak = self.0.get_mut(&group.key(target.url))?;
        let (rule, thinning) = match group.is_of_guesses() {
            true => (Rule::WrongGuesses(group.limit()), THINNING_OF_GUESSES),
            false => (Rule::Barren(group.limit()), THINNING),
        };
        if streak.sampler.takes(target, thinning) {
            return None;
        }
        streak.has_set_aside = true;
        Some(SetAside {
            rule,
            shape: group.shape(target.url),
            evidence: streak.evidence.clone(),
            same_as: None,
        })
    }

    /// Counts a page that has brought little or nothing. Says whether that completed a streak.
    pub(super) fn extend(&mut self, target: Target<'_>, groups: &[Group], gain: Gain) -> bool {
        let mut completed = false;
        for &group in groups {
            let key = group.key(target.url);
            if self.0.len() >= MAX_STREAKS && !self.0.contains_key(&key) {
                let shortest = self.0.iter().min_by_key(|(_, it)| (it.has_set_aside, it.length));
                let shortest = shortest.map(|(key, _)| *key).unwrap_or_default();
                self.0.remove(&shortest);
            }
            let streak = self.0.entry(key).or_default();
            let limit = group.limit() * SLIGHT_PAGES;
            let before = streak.length;
            streak.length = before.saturating_add(if gain == Gain::Slight { 1 } else { SLIGHT_PAGES });
            if before < limit && streak.length + SLIGHT_PAGES >= limit {
                streak.evidence.insert(0, example(target.url.as_str()));
                streak.evidence.truncate(2);
                completed |= streak.length >= limit;
            }
            let referrer = target.referrer.filter(|_| group == Group::Shape).and_then(|url| url.parse().ok());
            let referrer = referrer.map(|url| Group::Shape.key(&url));
            if let Some(referrer) = referrer.filter(|it| *it != key && *it != streak.referrers[0]) {
                streak.referrers = [referrer, streak.referrers[0]];
            }
        }
        completed
    }

    /// Ends these streaks of a URL. Says whether any had set a URL aside.
    pub(super) fn end(&mut self, url: &Url, groups: &[Group]) -> bool {
        groups.iter().filter(|group| self.reset(group.key(url))).count() > 0
    }

    /// Ends the streaks of the pages that led to one with content, as a list does to its items.
    pub(super) fn credit(&mut self, referrer: &Url) -> bool {
        let mut frees = self.end(referrer, &[Group::Section]);
        let mut keys = vec![Group::Shape.key(referrer)];
        for _ in 0..CREDITED_REFERRERS {
            frees |= keys.iter().filter(|key| self.reset(**key)).count() > 0;
            keys = keys.iter().filter_map(|key| self.0.get(key)).flat_map(|it| it.referrers).collect();
        }
        frees
    }

    fn reset(&mut self, key: u64) -> bool {
        let Some(streak) = self.0.get_mut(&key) else { return false };
        std::mem::replace(streak, Streak { referrers: streak.referrers, ..Streak::default() }).has_set_aside
    }
}
