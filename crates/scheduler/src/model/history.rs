//! What earlier visits to a URL have found, which decides when it is due.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::change_rate::ChangeRate;
use super::identity::Fingerprint;

/// For how many visits a page that has brought a new link comes back sooner.
const VISITS_AFTER_NEW_LINK: u8 = 3;

/// A time of the wall clock, in milliseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Millis(u64);

impl Millis {
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Millis {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Millis> for SystemTime {
    fn from(time: Millis) -> Self {
        UNIX_EPOCH + Duration::from_millis(time.0)
    }
}

impl std::ops::Add<Duration> for Millis {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

/// Half of a URL's fingerprint, since a page has many links. A collision only keeps a URL that nothing links to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct LinkHash([u8; 4]);

impl From<Fingerprint> for LinkHash {
    fn from(url: Fingerprint) -> Self {
        Self((url.0 as u32).to_le_bytes())
    }
}

/// An entry of a sitemap or a feed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) url: Fingerprint,
    pub(crate) lastmod: Option<Millis>,
    /// A visit before this time has missed what the entry tells of.
    pub(crate) news_at: Millis,
}

/// The URLs that a URL's last answer named, in the order of their hashes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Named {
    /// The spider did not say.
    #[default]
    Unknown,
    Links(Box<[LinkHash]>),
    Entries(Box<[Listed]>),
}

/// What a sitemap says of a page since its last visit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DateClaim {
    Changed,
    Unchanged,
}

/// It travels with its job, and is stored by position.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    pub(crate) rate: ChangeRate,
    /// When it last answered before this job. `None` on a first visit.
    pub(crate) answered: Option<Millis>,
    /// How many visits in a row before this job found it gone, or failed.
    pub(crate) misses: u8,
    /// For how many more visits it comes back sooner, since it has brought a new link.
    pub(crate) hurried_visits: u8,
    /// Nothing linked to it when this job was queued.
    pub(crate) was_unlinked: bool,
    /// What its sitemap said when this job was queued.
    pub(crate) claim: Option<DateClaim>,
    /// What this job found.
    pub(crate) changed: Option<bool>,
    /// This job goes after its host's new URLs.
    pub(crate) goes_last: bool,
    /// The due time that the spider chose.
    pub(crate) due: Option<Millis>,
    pub(crate) named: Named,
    /// What it named before this job, if the answer has dropped some of that. It may yet prove to be a block.
    pub(crate) named_before: Option<Named>,
    /// What its last amendment named. A new answer keeps that, since the page may need no new one.
    pub(crate) amended: Box<[LinkHash]>,
}

/// What the spider, or the sitemap reader, has told of one answer.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) changed: Option<bool>,
    pub(crate) named: Named,
    pub(crate) due: Option<Millis>,
}

impl History {
    pub(crate) fn learn(&mut self, findings: Findings, status: u16, now: Millis) {
        let is_same = status == 304;
        self.changed = self.answered.and(findings.changed.or(is_same.then_some(false)));
        if let Some((answered, changed)) = self.answered.zip(self.changed) {
            self.rate.observe(now.since(answered), changed);
        }
        self.due = findings.due;
        self.hurried_visits = self.hurried_visits.saturating_sub(1);
        match status {
            200..300 => {
                if let (Named::Links(old), Named::Links(new)) = (&self.named, &findings.named)
                    && self.changed != Some(false)
                    && new.iter().any(|link| old.binary_search(link).is_err())
                {
                    self.hurried_visits = VISITS_AFTER_NEW_LINK;
                }
                self.replace_named(findings.named);
            }
            300..400 | 404 | 410 if !is_same => {
                self.replace_named(Named::Unknown);
                self.amended = Box::default();
            }
            // A page that is closed for now still needs its assets.
            _ => {}
        }
    }

    fn replace_named(&mut self, named: Named) {
        let has_dropped = match (&self.named, &named) {
            (Named::Unknown, _) | (Named::Entries(_), Named::Entries(_)) => false,
            (Named::Links(old), Named::Links(new)) => old.iter().any(|link| new.binary_search(link).is_err()),
            _ => true,
        };
        self.named_before = Some(std::mem::replace(&mut self.named, named)).filter(|_| has_dropped);
    }

    /// Goes back to the links of the last true answer. A 304 after the block would not bring them back.
    pub(crate) fn forget_block(&mut self) {
        if let Some(named) = self.named_before.take() {
            self.named = named;
        }
    }

    /// The entries of a sitemap that was read at `now`, each dated by what it says beyond the last reading.
    pub(crate) fn entries(&self, mut read: Vec<(Fingerprint, Option<Millis>)>, now: Millis) -> Named {
        read.sort_unstable_by_key(|(url, lastmod)| (*url, std::cmp::Reverse(*lastmod)));
        read.dedup_by_key(|(url, _)| *url);
        let earlier = if let Named::Entries(entries) = &self.named { Some(entries) } else { None };
        let listed = |(url, lastmod): (Fingerprint, Option<Millis>)| {
            let old = earlier.and_then(|all| Some(all[all.binary_search_by_key(&url, |it| it.url).ok()?]));
            let news_at = match (old, lastmod) {
                (Some(old), _) if lastmod <= old.lastmod => old.news_at,
                (Some(Listed { lastmod: Some(_), .. }), _) => now,
                // It may only have moved here from another sitemap, or have been linked all along.
                (_, Some(lastmod)) => lastmod.min(now),
                (_, None) if earlier.is_some() => now,
                (_, None) => Millis::default(),
            };
            Listed { url, lastmod, news_at }
        };
        Named::Entries(read.into_iter().map(listed).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_links_that_a_block_hid_outlast_the_304_after_it() {
        let links = Named::Links([Fingerprint(1).into()].into());
        let mut history = History { named: links.clone(), ..History::default() };
        history.learn(Findings { named: Named::Links([].into()), ..Findings::default() }, 200, Millis(1));
        history.forget_block();
        history.learn(Findings::default(), 304, Millis(2));
        assert_eq!(history.named, links);
    }
}
