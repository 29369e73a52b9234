//! Parameters and path tokens that make no difference, learned from pairs of pages.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use url::Url;

use super::sampler::Sampler;
use super::sketch::Sketch;
use super::spelling::{self, ABSENT, Difference, IN_PATH, ORDER, Spelling};
use super::{Novelty, Rule, SetAside, Target, example, hash, salted, shape};
use crate::fingerprint::Digest;

/// The points that prove a parameter useless, and what one pair of alike pages is worth.
const PROOF: u16 = 60;
const HINTED_PAIR: u16 = 12;
const PLAIN_PAIR: u16 = 3;
/// Two ids or page numbers may just both be empty.
const ORDINAL_PAIR: u16 = 1;
/// Until so many values have made no difference, a rule covers only those: `page=1` says nothing of `page=2`.
const MANY_VALUES: usize = 8;
/// The fewest words of a page whose echo of a parameter is ignored. A shorter one may be about that value.
const MIN_WORDS_BESIDE_ECHO: u32 = 8;
/// The new words that a page may have and still be the one that it names as canonical, such as "Reply to Ann".
const FEW_WORDS: u32 = 6;
/// The new words that may be a variant's own boilerplate, and so end no rule before it is proven.
const SOME_WORDS: u32 = 20;
/// How often a page may echo a parameter's value: in its title, its heading and its text.
const MAX_ECHOES: u64 = 3;
const THINNING: u32 = 150;

const MAX_RULES: usize = 256;
/// The memory for the last pages that had parameters.
const MAX_RECENT_BYTES: usize = 96 << 10;
/// Three hashes are kept of each page.
const PAGE_HASHES: usize = 7000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RecentPage {
    url: String,
    spelling: Spelling,
    digest: Digest,
}

impl RecentPage {
    fn size(&self) -> usize {
        size_of::<Self>() + self.url.len() + self.spelling.size()
    }
}

/// What is known of one parameter under one shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Evidence {
    /// A pair has shown that it makes a difference, which is final.
    matters: bool,
    points: u16,
    values: Vec<u32>,
    /// The points of each path's first pair. With a proof's worth, further paths need no pair of their own.
    sibling_points: u16,
    sampler: Sampler,
    /// The pair that completed the proof.
    pair: Vec<String>,
    has_set_aside: bool,
}

impl Evidence {
    fn covers(&self, difference: &Difference<'_>) -> bool {
        let is_known =
            |value| self.values.contains(value) || (self.values.len() >= MANY_VALUES && *value != ABSENT);
        !self.matters && self.points >= PROOF && difference.values.iter().all(is_known)
    }
}

/// What a page and its link say of it.
#[derive(Clone, Copy)]
pub(super) struct Hints<'a> {
    pub(super) canonical: Option<&'a Url>,
    /// It says `noindex`, or its link `nofollow`.
    pub(super) is_unlisted: bool,
}

/// In what two pages agree.
#[derive(Clone, Copy)]
struct Agreement {
    text: bool,
    text_but_echo: bool,
    frame: bool,
    queries: bool,
    other_queries: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Alike {
        points: u16,
    },
    /// It shows neither, unless it was a sample.
    Doubtful,
    Unlike,
}

/// The shapes under which a parameter is judged: that of the URL's path, and that of its siblings.
struct Shapes([String; 2]);

impl Shapes {
    fn of(url: &Url) -> Self {
        Self([shape::of_path(url), shape::of_siblings(url)])
    }

    fn keys(&self, name: &str) -> [u64; 2] {
        [0, 1].map(|level| salted(hash(&self.0[level]), hash(name).wrapping_add(level as u64)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Duplicates {
    rules: BTreeMap<u64, Evidence>,
    recent: VecDeque<RecentPage>,
    recent_bytes: usize,
    pages: Sketch<PAGE_HASHES>,
}

/// What a page has changed.
#[derive(Default)]
pub(super) struct Change {
    pub(super) rules: bool,
    pub(super) frees: bool,
}

impl Duplicates {
    /// About how many bytes it takes when it is stored.
    pub(super) fn size(&self) -> usize {
        self.recent_bytes + self.pages.len() * 5 + self.rules.len() * 50
    }

    /// Whether this URL is known to have given a page.
    pub(super) fn has_page(&self, url: &Url) -> bool {
        self.pages.contains(hash(url.as_str()))
    }

    /// The level of `shapes` whose rule says that the difference is none.
    fn covering(&self, shapes: &Shapes, difference: &Difference<'_>) -> Option<usize> {
        let [own, siblings] = shapes.keys(difference.name).map(|key| self.rules.get(&key));
        let speaks_for_all =
            |all: &Evidence| all.sibling_points >= PROOF && difference.values.contains(&ABSENT);
        match (own, siblings) {
            (Some(own), _) if own.matters => None,
            (Some(own), _) if own.covers(difference) => Some(0),
            (_, Some(all)) if all.covers(difference) && (own.is_some() || speaks_for_all(all)) => Some(1),
            _ => None,
        }
    }

    fn is_proven(&self, shapes: &Shapes, name: &str) -> bool {
        let mut rules = shapes.keys(name).into_iter().filter_map(|key| self.rules.get(&key));
        rules.any(|it| !it.matters && it.points >= PROOF)
    }

    /// The shorter URLs that have given a page: without each parameter, without those that are proven, and without all.
    fn shorter_pages(&self, url: &Url, spelling: &Spelling, shapes: &Shapes) -> Vec<(Url, Spelling)> {
        let mut urls = vec![spelling::without(url, |_| true)];
        if shape::pairs(url).count() > 1 {
            urls.push(spelling::without(url, |name| self.is_proven(shapes, name)));
            urls.extend(spelling.names().map(|name| spelling::without(url, |other| other == name)));
        }
        let known = urls.into_iter().filter(|shorter| shorter != url && self.has_page(shorter));
        known.map(|shorter| (shorter.clone(), Spelling::parse(&shorter))).collect()
    }

    /// Sets a URL aside if it differs from a page that was fetched only in what is proven to make no difference.
    pub(super) fn judge(&mut self, target: Target<'_>) -> Option<SetAside> {
        if self.rules.values().all(|it| it.matters || it.points < PROOF) {
            return None;
        }
        let url = target.url;
        let spelling = Spelling::of(url)?;
        let shapes = Shapes::of(url);
        let is_unproven = |name: &&str| !self.is_proven(&shapes, name);
        let unproven: Vec<&str> = spelling.names().filter(is_unproven).collect();
        let proof = |other: &Spelling| {
            let differences = spelling.differences(other);
            let levels: Option<Vec<_>> = differences.iter().map(|it| self.covering(&shapes, it)).collect();
            Some((differences.first()?.name.to_owned(), levels?[0]))
        };
        let shorter = self.shorter_pages(url, &spelling, &shapes);
        let shorter = shorter.iter().find_map(|(url, other)| Some((proof(other)?, url.to_string(), None)));
        let ((name, level), same_as, index) = shorter.or_else(|| {
            let mut pages =
                self.recent.iter().enumerate().filter(|(_, it)| spelling.agrees_in(&it.spelling, &unproven));
            pages.find_map(|(index, page)| Some((proof(&page.spelling)?, page.url.clone(), Some(index))))
        })?;
        // A page that is often linked to is remembered longest.
        if let Some(page) = index.and_then(|index| self.recent.remove(index)) {
            self.recent.push_back(page);
        }
        let evidence = self.rules.get_mut(&shapes.keys(&name)[level])?;
        if evidence.sampler.takes(target, THINNING) {
            return None;
        }
        evidence.has_set_aside = true;
        let in_path = name.starts_with(IN_PATH);
        let shape = format!("{}{}", shapes.0[level], if in_path { "" } else { "?*" });
        let rule = match name.as_str() {
            ORDER => Rule::Order,
            _ if in_path => Rule::PathToken,
            _ => Rule::Parameter(example(&name)),
        };
        Some(SetAside { rule, shape, evidence: evidence.pair.clone(), same_as: Some(same_as) })
    }

    /// Compares a page with those whose URLs differ only in parameters.
    pub(super) fn compare(
        &mut self,
        url: &Url,
        digest: Digest,
        novelty: Novelty,
        hints: Hints<'_>,
    ) -> Change {
        let mut change = Change::default();
        let Some(spelling) = Spelling::of(url) else { return change };
        let shapes = Shapes::of(url);
        let canonical = hints.canonical.map(Spelling::parse).filter(|it| it.place == spelling.place);
        let not_canonical = canonical.as_ref().map(|it| spelling.differences(it)).unwrap_or_default();

        let shorter = self.shorter_pages(url, &spelling, &shapes);
        // Pages that differ in what is known to matter show nothing more, and most do.
        let matters = |name: &&str| self.rules.get(&shapes.keys(name)[0]).is_some_and(|it| it.matters);
        let mattering: Vec<&str> = spelling.names().filter(matters).collect();
        if mattering.len() == 1 && spelling.names().count() == 1 {
            return change;
        }
        let recent = std::mem::take(&mut self.recent);
        let others = recent.iter().filter(|page| spelling.agrees_in(&page.spelling, &mattering));
        let others =
            others.map(|page| (page.url.as_str(), &page.spelling, agreement(digest, page.digest), false));
        let shorter =
            shorter.iter().map(|(url, other)| (url.as_str(), other, self.agreement(digest, url), true));
        let judged = |(other_url, other, agreement, is_shorter)| {
            let differences = spelling.differences(other);
            let is_disowned = |it: &Difference<'_>| not_canonical.iter().any(|other| other.name == it.name);
            let pair = Pair {
                agreement,
                is_shorter,
                is_ordinal: differences.iter().any(|it| it.is_ordinal),
                is_disowned: differences.iter().all(is_disowned),
                is_unlisted: hints.is_unlisted,
            };
            (pair.likeness(novelty), differences, other_url)
        };
        let pairs: Vec<_> = shorter.chain(others).map(judged).filter(|(_, it, _)| !it.is_empty()).collect();

        let alike = pairs.iter().filter_map(|(likeness, differences, other)| match likeness {
            Likeness::Alike { points } => Some((*points, differences, *other)),
            _ => None,
        });
        let is_duplicate = alike.clone().next().is_some();
        if let Some((points, differences, other)) =
            alike.min_by_key(|(points, it, _)| (it.len(), PROOF - points))
        {
            for difference in differences {
                change.rules |= self.support(&shapes, difference, points, [other, url.as_str()]);
            }
        }
        for (likeness, differences, _) in &pairs {
            let is_covered = || differences.iter().all(|it| self.covering(&shapes, it).is_some());
            let is_failed_sample = *likeness == Likeness::Doubtful && !is_duplicate && is_covered();
            if *likeness == Likeness::Unlike || is_failed_sample {
                self.blame(&shapes, differences, &mut change);
            }
        }
        drop(pairs);
        self.recent = recent;
        self.add_recent(RecentPage { url: url.to_string(), spelling, digest });
        change
    }

    fn agreement(&self, digest: Digest, shorter: &Url) -> Agreement {
        let has = |part| self.pages.contains(salted(hash(shorter.as_str()), part));
        let has_frame = has(digest.frame ^ digest.queries) || has(digest.frame ^ digest.other_queries);
        let echoes = |times: u64| has(digest.text.wrapping_sub(digest.echo.wrapping_mul(times)));
        Agreement {
            text: has(digest.text),
            text_but_echo: (1..=MAX_ECHOES).any(echoes),
            frame: has_frame,
            queries: has_frame,
            other_queries: has_frame,
        }
    }

    /// Notes that the URL gave this page.
    pub(super) fn add_page(&mut self, url: &Url, digest: Digest) {
        let url = hash(url.as_str());
        for key in [url, salted(url, digest.text), salted(url, digest.frame ^ digest.queries)] {
            self.pages.insert(key);
        }
    }

    fn add_recent(&mut self, page: RecentPage) {
        self.recent_bytes += page.size();
        self.recent.push_back(page);
        while self.recent_bytes > MAX_RECENT_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes = self.recent_bytes.saturating_sub(oldest.size());
        }
    }

    fn evidence(&mut self, key: u64) -> &mut Evidence {
        if self.rules.len() >= MAX_RULES && !self.rules.contains_key(&key) {
            let worth = |it: &Evidence| {
                (it.has_set_aside && !it.matters, if it.matters { PROOF / 2 } else { it.points })
            };
            let least = self.rules.iter().min_by_key(|(_, it)| worth(it)).map(|(key, _)| *key);
            self.rules.remove(&least.unwrap_or_default());
        }
        self.rules.entry(key).or_default()
    }

    /// Counts an alike pair. Says whether that completed a proof.
    fn support(
        &mut self,
        shapes: &Shapes,
        difference: &Difference<'_>,
        points: u16,
        pair: [&str; 2],
    ) -> bool {
        let [own, siblings] = shapes.keys(difference.name);
        let sibling_points = if self.rules.contains_key(&own) { 0 } else { points };
        let mut completed = false;
        for key in [siblings, own] {
            let evidence = self.evidence(key);
            evidence.sibling_points = evidence.sibling_points.saturating_add(sibling_points);
            for value in difference.values {
                if !evidence.values.contains(&value)
                    && (evidence.values.len() < MANY_VALUES || value == ABSENT)
                {
                    evidence.values.push(value);
                }
            }
            let before = evidence.points;
            evidence.points = before.saturating_add(points);
            if before < PROOF && evidence.points >= PROOF && !evidence.matters {
                evidence.pair = pair.map(example).into();
                completed = true;
            }
        }
        completed
    }

    /// Takes an unlike pair as the counter-example of the one parameter that can account for it, or of the least proven
    /// if by the rules none can.
    fn blame(&mut self, shapes: &Shapes, differences: &[Difference<'_>], change: &mut Change) {
        let unproven: Vec<_> = differences.iter().filter(|it| self.covering(shapes, it).is_none()).collect();
        let points = |it: &Difference<'_>| self.rules.get(&shapes.keys(it.name)[1]).map_or(0, |it| it.points);
        let least = differences.iter().map(points).min();
        let culprits = match unproven.len() {
            0 => differences.iter().filter(|it| Some(points(it)) == least).collect(),
            1 => unproven,
            _ => return,
        };
        for culprit in culprits {
            let keys = shapes.keys(culprit.name);
            // The URLs that it covered may have been set aside in the name of another parameter.
            change.frees |= self.is_proven(shapes, culprit.name);
            for key in keys {
                let evidence = self.evidence(key);
                change.rules |= !evidence.matters && evidence.points > 0;
                *evidence = Evidence { matters: true, ..Evidence::default() };
            }
        }
    }
}

fn agreement(ours: Digest, theirs: Digest) -> Agreement {
    let but_echo = |it: Digest, times: u64| it.text.wrapping_sub(it.echo.wrapping_mul(times));
    Agreement {
        text: ours.text == theirs.text,
        text_but_echo: (1..=MAX_ECHOES).any(|times| but_echo(ours, times) == but_echo(theirs, times)),
        frame: ours.frame == theirs.frame,
        queries: ours.queries == theirs.queries,
        other_queries: ours.other_queries == theirs.other_queries,
    }
}

/// A page beside an earlier one at the same place.
struct Pair {
    agreement: Agreement,
    /// The earlier one lacks the parameters altogether.
    is_shorter: bool,
    is_ordinal: bool,
    /// The page's canonical URL lacks the parameters in which they differ.
    is_disowned: bool,
    is_unlisted: bool,
}

impl Pair {
    fn likeness(&self, novelty: Novelty) -> Likeness {
        let Agreement { text, text_but_echo, frame, queries, other_queries } = self.agreement;
        let text_but_echo = text_but_echo && novelty.all_words >= MIN_WORDS_BESIDE_ECHO;
        let is_hinted = self.is_disowned || self.is_unlisted;
        let has_few = |words| novelty.words <= words && novelty.numbers <= 1 && novelty.assets == 0;
        // Pages that echo a number and link to the next may be a calendar, whose events come later.
        let is_near = match self.is_ordinal {
            true => self.is_disowned && queries && has_few(FEW_WORDS.min(novelty.all_words / 5)),
            false if self.is_disowned => has_few(FEW_WORDS.min(novelty.all_words / 5)) || text_but_echo,
            false => text_but_echo || (self.is_unlisted && has_few(0) && novelty.numbers == 0),
        };
        match () {
            _ if frame && (queries || other_queries) && (text || is_near) => Likeness::Alike {
                points: match () {
                    _ if is_hinted && (self.is_disowned || self.is_shorter || !self.is_ordinal) => {
                        HINTED_PAIR
                    }
                    _ if self.is_ordinal && !self.is_shorter => ORDINAL_PAIR,
                    _ => PLAIN_PAIR,
                },
            },
            _ if frame && text => Likeness::Doubtful,
            _ if (is_hinted || self.is_shorter) && has_few(SOME_WORDS) => Likeness::Doubtful,
            _ => Likeness::Unlike,
        }
    }
}
