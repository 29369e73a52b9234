//! Counts the finished URLs in parts, and keeps each part's counts, so that a run counts only what it has changed.
//!
//! A URL's new report comes after all others in the store, and its old one drops out. So the reports after the last
//! part tell which parts are out of date. The file is only a cache: without it, all is counted again.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use frontier_scheduler::{Counters, Outcome, Report};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::overview::{Overview, Tally};
use crate::error::Error;
use crate::session::Session;
use crate::settings::SOFTWARE;

/// The reports in a new part. One URL that is fetched again has so many counted again.
const PART: usize = 512;
/// How many points of progress a part keeps.
const MOMENTS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    parts: Vec<Part>,
    /// The cursor of the first report that is in no part.
    end: u64,
}

#[derive(Serialize, Deserialize)]
struct Part {
    /// The cursor of its first report, and the fingerprints of its URLs.
    start: u64,
    urls: Vec<u64>,
    /// The [`Overview`] as JSON, which is the only form that its records can be read back from. Empty if out of date.
    counts: String,
    /// The scope that gave its left-out URLs their reasons, if it has any.
    scope: Option<u64>,
    /// The refresh whose changes it counts.
    pass: u32,
    /// Which of its lists were dropped, since earlier parts had filled them.
    dropped: [bool; 3],
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(bytes, xxh3_64(SOFTWARE.as_bytes())).to_le_bytes()
}

impl Cache {
    fn load(path: &Path) -> Option<Self> {
        let file = fs::read(path).ok()?;
        let (bytes, _) = file.split_last_chunk().filter(|(bytes, sum)| checksum(bytes) == **sum)?;
        postcard::from_bytes(bytes).ok()
    }

    fn save(&self, path: &Path) {
        if let Ok(mut bytes) = postcard::to_extend(self, Vec::new()) {
            bytes.extend(checksum(&bytes));
            // A write that fails or is cut costs only time.
            let _ = fs::write(path, bytes);
        }
    }

    /// Takes the URLs that have newer reports out of their parts. `None` if it is no cheaper than counting anew.
    async fn without_superseded(mut self, session: &Session) -> Result<Option<Self>, Error> {
        let count = |parts: &[Part]| parts.iter().map(|part| part.urls.len()).sum::<usize>();
        let known = count(&self.parts);
        let mut newer = HashSet::default();
        let mut cursor = Some(self.end);
        while let Some(from) = cursor {
            if newer.len() > PART + known / 8 || self.parts.len() * PART > 2 * known {
                return Ok(None);
            }
            let (reports, next) = session.scheduler.reports_from(from, PART).await?;
            newer.extend(reports.iter().map(|report| report.job.fingerprint().0));
            cursor = next;
        }
        for part in self.parts.iter_mut().filter(|part| part.urls.iter().any(|url| newer.contains(url))) {
            part.urls.retain(|url| !newer.contains(url));
            part.counts.clear();
        }
        self.parts.retain(|part| !part.urls.is_empty());
        // A URL that is queued again has lost its report and has no newer one, which only the totals show.
        let Counters { fetched, forbidden, postponed, failed, left_out, duplicate, .. } =
            session.scheduler.counters();
        let finished = fetched + forbidden + postponed + failed + left_out + duplicate;
        Ok(((count(&self.parts) + newer.len()) as u64 == finished).then_some(self))
    }
}

/// One count of the crawl, from its first report to its last.
struct Counting<'a> {
    session: &'a Session,
    scope: u64,
    pass: u32,
    tally: Tally,
}

impl Counting<'_> {
    /// Adds a part's kept counts, if they still hold.
    fn reuse(&mut self, part: &Part) -> Option<()> {
        let lacks_records =
            part.dropped.iter().zip(self.tally.full_lists()).any(|(dropped, full)| *dropped && !full);
        if lacks_records || part.scope.is_some_and(|scope| scope != self.scope) {
            return None;
        }
        let mut counts: Overview = serde_json::from_str(&part.counts).ok()?;
        if part.pass != self.pass {
            counts.changes.clear();
            counts.gone.clear();
        }
        self.tally.merge(counts);
        Some(())
    }

    /// Adds the reports from the cursor `start`, and gives the part to keep for them.
    fn count(&mut self, start: u64, reports: &[Report]) -> Result<Part, Error> {
        let mut counts = Tally::part(reports, self.session)?;
        let mut dropped = self.tally.full_lists();
        self.tally.merge(counts.clone());
        for (list, dropped) in counts.lists().into_iter().zip(&mut dropped) {
            *dropped = *dropped && !std::mem::take(list).is_empty();
        }
        let step = counts.progress.len().div_ceil(MOMENTS).max(1);
        counts.progress = counts.progress.iter().rev().step_by(step).rev().copied().collect();
        let has_left_out = reports.iter().any(|report| matches!(report.outcome, Outcome::LeftOut { .. }));
        Ok(Part {
            start,
            urls: reports.iter().map(|report| report.job.fingerprint().0).collect(),
            counts: serde_json::to_string(&counts).unwrap_or_default(),
            scope: has_left_out.then_some(self.scope),
            pass: self.pass,
            dropped,
        })
    }

    /// Adds every part, and all reports after them. `None` if `is_late` came first.
    async fn run(
        &mut self,
        mut cache: Cache,
        is_kept: bool,
        is_late: impl Fn() -> bool,
    ) -> Result<Option<Cache>, Error> {
        let scheduler = &self.session.scheduler;
        for part in &mut cache.parts {
            if is_late() {
                return Ok(None);
            }
            if self.reuse(part).is_none() {
                *part =
                    self.count(part.start, &scheduler.reports_from(part.start, part.urls.len()).await?.0)?;
            }
        }
        let mut page = scheduler.reports_from(cache.end, PART).await?;
        while let (reports, Some(next)) = page {
            let (read, part) = tokio::join!(biased; scheduler.reports_from(next, PART), async { self.count(cache.end, &reports) });
            cache.parts.extend(is_kept.then_some(part?));
            (cache.end, page) = (next, read?);
            if is_late() {
                return Ok(None);
            }
        }
        self.count(cache.end, &page.0).map(|_| Some(cache))
    }
}

impl Session {
    /// Counts the finished URLs, for at most `time`. With `cache_file`, nothing may be fetched here meanwhile.
    pub(crate) async fn overview(
        &self,
        time: Option<Duration>,
        mut cache_file: Option<&Path>,
    ) -> Result<Overview, Error> {
        let began = Instant::now();
        // Another worker's commit may come to lie before reports that have been counted.
        if cache_file.is_some() && self.workers().await?.iter().filter(|worker| worker.alive).count() > 1 {
            cache_file = None;
        }
        let cache = match cache_file.and_then(Cache::load) {
            Some(cache) => cache.without_superseded(self).await?.unwrap_or_default(),
            None => Cache::default(),
        };
        let pass = self.pass.load(Ordering::Relaxed);
        let mut counting =
            Counting { session: self, scope: self.scope.fingerprint(), pass, tally: Tally::default() };
        let cache = counting
            .run(cache, cache_file.is_some(), || time.is_some_and(|time| began.elapsed() > time))
            .await?;
        if let Some((cache, path)) = cache.as_ref().zip(cache_file) {
            cache.save(path);
        }
        counting.tally.of_crawl(cache.is_some(), self).await
    }
}
