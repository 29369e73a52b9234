//! Goes through a crawl's URLs for the feed, for an export of content, and for one that follows the crawl.

use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use frontier_scheduler::{Host, HostState, Job, Report};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::filter::Filter;
use super::pages::{Candidate, Yield};
use crate::error::Error;
use crate::record::{Flag, Record};
use crate::session::Session;
use crate::state::{FetchInfo, StateLog};

/// How many reports are read at once.
const PAGE: usize = 512;
/// A running crawl moves URLs between the queues and the reports while they are read, so both are read again.
const ROUNDS: usize = 3;
/// A URL may be queued again before a follower has seen its report. So a change is offered again for this long.
const REPEAT_FOR: Duration = Duration::from_mins(10);

/// What to go through.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scan {
    pub(crate) filter: Filter,
    /// Only pages, each with what it yields.
    pub(crate) pages: bool,
    /// Another scan will go on from this one.
    pub(crate) follow: bool,
    /// Only what has been committed since this one.
    pub(crate) after: Option<Cursor>,
}

/// Where a scan ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// When the first scan began.
    began: SystemTime,
    /// The store names no place after its last report, so the last page is read again.
    last_page: u64,
    /// Hashes of the reports on that page that have been seen.
    seen: Vec<u64>,
    /// Whether more may come.
    pub(crate) is_running: bool,
    pub(crate) is_shared: bool,
}

/// A URL that a scan offers.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) record: Record,
    pub(crate) yields: Yield,
    /// When its latest state began. Two items of a URL that agree in this say the same.
    pub(crate) version: Option<SystemTime>,
    /// Whether its record's `change` is against a state that the reader knows.
    pub(crate) is_change: bool,
}

struct Scanner<'a, F> {
    session: &'a Session,
    scan: &'a Scan,
    host: Option<Host>,
    /// What has been offered, if URLs move while they are read.
    offered: Option<HashSet<(u64, Option<SystemTime>)>>,
    offer: F,
}

impl Scan {
    /// Whether it is about the states of pages, and not about every report.
    pub(crate) fn is_of_states(&self) -> bool {
        self.pages || self.filter.since.is_some()
    }
}

impl Session {
    /// Gives `offer` each URL that the scan asks for. `running` says that this process is crawling.
    pub(super) async fn scan<F: Future<Output = ()>>(
        &self,
        scan: &Scan,
        running: bool,
        offer: impl Fn(Item) -> F,
    ) -> Result<Cursor, Error> {
        let is_running = running || self.has_live_workers().await?;
        let host = scan.filter.host.as_deref().map(|name| self.host_named(name)).transpose()?;
        let is_first = scan.after.is_none();
        let offered = (is_running && is_first && scan.is_of_states()).then(HashSet::default);
        let queue_rounds = match (scan.is_of_states(), is_first, is_running) {
            (true, true, true) => ROUNDS - 1,
            (true, _, false) => 1,
            _ => 0,
        };
        let first = || Cursor {
            began: SystemTime::now(),
            last_page: 0,
            seen: Vec::new(),
            is_running,
            is_shared: self.shared.is_some(),
        };
        let mut cursor = Cursor { is_running, ..scan.after.clone().unwrap_or_else(first) };
        let mut scanner = Scanner { session: self, scan, host, offered, offer };
        scanner.reports(&mut cursor).await?;
        for _ in 0..queue_rounds {
            scanner.queues().await?;
            scanner.reports(&mut cursor).await?;
        }
        Ok(cursor)
    }
}

impl<F: Fn(Item) -> R, R: Future<Output = ()>> Scanner<'_, F> {
    async fn reports(&mut self, cursor: &mut Cursor) -> Result<(), Error> {
        let seen: HashSet<u64> = std::mem::take(&mut cursor.seen).into_iter().collect();
        loop {
            let (reports, next) = self.session.scheduler.reports_from(cursor.last_page, PAGE).await?;
            for report in &reports {
                let is_wanted = |host: &Host| *host == self.session.scheduler.host_of(report.job.url());
                if self.host.as_ref().is_none_or(is_wanted)
                    && (seen.is_empty() || !seen.contains(&hash(report)))
                {
                    self.report(report).await?;
                }
            }
            let Some(next) = next else {
                cursor.seen = reports.iter().map(hash).collect();
                return Ok(());
            };
            cursor.last_page = next;
        }
    }

    async fn report(&mut self, report: &Report) -> Result<(), Error> {
        let info = FetchInfo::of(report)?;
        let log = StateLog::of_report(report, &info);
        let answer = info.last_capture.clone();
        let record = || self.session.record(report, info);
        if !self.scan.is_of_states() {
            self.give(Item { record: record(), yields: Yield::Record, version: None, is_change: false })
                .await;
            return Ok(());
        }
        let is_news = log.last_step().is_none_or(|step| step + Duration::from_millis(1) >= report.at)
            || self.is_recent(&log, report.at);
        if self.scan.after.is_none() || is_news {
            self.consider(Candidate { job: &report.job, record: record(), answer, log }).await?;
        }
        Ok(())
    }

    async fn queues(&mut self) -> Result<(), Error> {
        for status in self.session.scheduler.hosts().await? {
            if status.queued == 0 || self.host.as_ref().is_some_and(|host| *host != status.host) {
                continue;
            }
            let is_blocked = matches!(status.state, HostState::Blocked);
            let mut queue = self.session.scheduler.queue(status.host);
            while let Some(job) = queue.next().await? {
                let log = StateLog::of_job(&job);
                if self.scan.after.is_none() || is_blocked || self.is_recent(&log, SystemTime::now()) {
                    let mut record = Record::queued(&job);
                    record.flags.extend((is_blocked && self.scan.pages).then_some(Flag::Blocked));
                    self.consider(Candidate { job: &job, record, answer: None, log }).await?;
                }
            }
        }
        Ok(())
    }

    fn is_recent(&self, log: &StateLog, now: SystemTime) -> bool {
        let step = log.last_step().zip(self.scan.after.as_ref());
        step.is_some_and(|(step, cursor)| step >= cursor.began && step + REPEAT_FOR >= now)
    }

    async fn consider(&mut self, mut candidate: Candidate<'_>) -> Result<(), Error> {
        let Scan { filter, after, pages, .. } = self.scan;
        let (job, version) = (candidate.job, candidate.log.last_step());
        let since = if after.is_some() { version } else { filter.since };
        if let Some(since) = since {
            let Some(change) = candidate.log.change_since(since, filter.until) else { return Ok(()) };
            candidate.record.change = Some(change);
        }
        let (record, yields) = match (pages, since) {
            (true, _) => match self.session.yield_of(candidate, since.is_some()).await? {
                Some(page) => page,
                None => return Ok(()),
            },
            (false, Some(_)) => (candidate.record, Yield::Record),
            (false, None) => return Ok(()),
        };
        if self.is_new(job, version) {
            self.give(Item { record, yields, version, is_change: since.is_some() }).await;
        }
        Ok(())
    }

    fn is_new(&mut self, job: &Job, version: Option<SystemTime>) -> bool {
        let key = (job.fingerprint().0, version.filter(|_| self.scan.follow));
        self.offered.as_mut().is_none_or(|offered| offered.insert(key))
    }

    async fn give(&mut self, item: Item) {
        if self.scan.filter.keeps(&item.record) {
            (self.offer)(item).await;
        }
    }
}

/// What tells a report from a later one of its URL, which a retraction or a rendering gives the same time.
fn hash(report: &Report) -> u64 {
    let at = report.at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let seed = xxh3_64_with_seed(report.job.data(), report.job.fingerprint().0 ^ at.as_nanos() as u64);
    xxh3_64_with_seed(&report.note, seed)
}
