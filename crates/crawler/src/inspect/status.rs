//! Whether a crawl is stuck, and when it will end.

use std::time::{Duration, SystemTime};

use frontier_scheduler::{self as scheduler, Counters, HostStatus, Reason};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::record::{string_enum, timestamp};
use crate::session::Session;
use crate::state::Worker;

/// How many URLs stand where.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// With a final answer, redirects and 404s included.
    pub fetched: u64,
    /// Queued, or being fetched.
    pub queued: u64,
    /// Forbidden by robots.txt.
    pub forbidden: u64,
    /// Waiting for the next run, since their robots.txt could not be read.
    pub postponed: u64,
    /// Given up.
    pub failed: u64,
    /// Out of scope, or in a trap.
    pub left_out: u64,
    /// Other spellings of a page, by a session parameter, Clean-param or Host.
    pub duplicate: u64,
    /// Bytes of bodies received, since the budgets last began afresh.
    pub bytes: u64,
}

impl Totals {
    pub(crate) fn of(counters: Counters) -> Self {
        let Counters { fetched, queued, forbidden, postponed, failed, left_out, duplicate, bytes, .. } =
            counters;
        Self { fetched, queued, forbidden, postponed, failed, left_out, duplicate, bytes }
    }
}

string_enum! {
    /// What a host is doing.
    HostState {
        /// Nothing is queued.
        Done = "done",
        /// It has work, and goes at its pace.
        Active = "active",
        /// It must wait longer than its usual pause.
        Waiting = "waiting",
        /// The operator paused it.
        Paused = "paused",
        /// It has used its budget of pages.
        OverBudget = "over-budget",
        /// Its robots.txt could not be read, so its URLs wait for the next run.
        Postponed = "postponed",
        /// It answers with something other than its content, so it is tried only now and then.
        Blocked = "blocked",
        /// It has stopped answering, so it is tried only now and then.
        Unreachable = "unreachable",
    }
}

string_enum! {
    /// Where a pause or a wait comes from. What a site asks is spelt as the site spells it.
    PaceSource {
        /// Our own least pause.
        Delay = "delay",
        /// Twice the last response time.
        ResponseTime = "response-time",
        /// Back-off after an error.
        BackOff = "back-off",
        /// The site's `Crawl-delay`.
        CrawlDelay = "Crawl-delay",
        /// The site's `Request-rate`.
        RequestRate = "Request-rate",
        /// The site's `Visit-time`.
        VisitTime = "Visit-time",
        /// The server's `Retry-After`.
        RetryAfter = "Retry-After",
        /// Another crawl on this machine has the host's turn.
        OtherCrawl = "other-crawl",
        /// The interval between two tries of a host that is blocked or unreachable.
        Block = "block",
    }
}

impl HostState {
    fn of(state: scheduler::HostState) -> Self {
        match state {
            scheduler::HostState::Done => Self::Done,
            scheduler::HostState::Waiting(_) => Self::Waiting,
            scheduler::HostState::Paused => Self::Paused,
            scheduler::HostState::OverBudget => Self::OverBudget,
            scheduler::HostState::Postponed => Self::Postponed,
            scheduler::HostState::Blocked => Self::Blocked,
            scheduler::HostState::Unreachable => Self::Unreachable,
            _ => Self::Active,
        }
    }
}

impl PaceSource {
    fn of(reason: Reason) -> Self {
        match reason {
            Reason::ResponseTime => Self::ResponseTime,
            Reason::BackOff => Self::BackOff,
            Reason::CrawlDelay => Self::CrawlDelay,
            Reason::RequestRate => Self::RequestRate,
            Reason::VisitTime => Self::VisitTime,
            Reason::RetryAfter => Self::RetryAfter,
            Reason::OtherCrawl => Self::OtherCrawl,
            Reason::Block => Self::Block,
            _ => Self::Delay,
        }
    }
}

/// One host's queue and pace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// Its name, without a leading `www.`.
    pub host: String,
    /// What it is doing.
    pub state: HostState,
    /// URLs queued.
    pub queued: u64,
    /// URLs forbidden or postponed.
    pub parked: u64,
    /// Requests sent, of every kind.
    pub requests: u64,
    /// The pause between two exchanges.
    pub pace_seconds: f64,
    /// Where that pause comes from.
    pub pace_source: PaceSource,
    /// The pause that its robots.txt asks for.
    pub asked_seconds: f64,
    /// The shortest time from the end of an exchange to the next request, since it asked for that.
    pub shortest_gap_seconds: Option<f64>,
    /// How long until its next request may go.
    pub wait_seconds: f64,
    /// Where that wait comes from.
    pub wait_source: PaceSource,
    /// When that wait ends, in UTC as RFC 3339 writes it.
    pub wait_until: Option<String>,
    /// How long its queue will take at its pace. `None` if it will not go on by itself.
    pub remaining_seconds: Option<f64>,
    /// If it is blocked, unreachable or suspected of either: what it gives in place of its content.
    pub seen: Option<String>,
}

impl Host {
    pub(crate) fn of(status: &HostStatus) -> Self {
        let state = HostState::of(status.state);
        let wait_source = match status.state {
            scheduler::HostState::Waiting(reason) => Some(reason),
            scheduler::HostState::Blocked | scheduler::HostState::Unreachable => Some(Reason::Block),
            _ => None,
        };
        let moves = matches!(state, HostState::Done | HostState::Active | HostState::Waiting);
        let until = SystemTime::now().checked_add(status.wait).filter(|_| !status.wait.is_zero());
        Self {
            host: status.host.to_string(),
            state,
            queued: status.queued,
            parked: status.parked,
            requests: status.requests,
            pace_seconds: status.pause.as_secs_f64(),
            pace_source: PaceSource::of(status.pause_reason),
            asked_seconds: status.asked.as_secs_f64(),
            shortest_gap_seconds: status.shortest_gap.as_ref().map(Duration::as_secs_f64),
            wait_seconds: status.wait.as_secs_f64(),
            wait_source: PaceSource::of(wait_source.unwrap_or(status.pause_reason)),
            wait_until: until.and_then(timestamp),
            remaining_seconds: moves.then(|| status.time_for(status.queued).as_secs_f64()),
            seen: status.seen.clone(),
        }
    }
}

/// How far a running crawl is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The totals.
    pub totals: Totals,
    /// The host of this worker whose queue will take longest.
    pub slowest: Option<Host>,
}

/// A crawl's totals and hosts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether some process is crawling.
    pub running: bool,
    /// The totals.
    pub totals: Totals,
    /// How long the URLs that are known will take.
    pub remaining_seconds: f64,
    /// Regular expressions that the operator has excluded, beside those of the settings.
    pub excluded: Vec<String>,
    /// The workers of a shared crawl.
    pub workers: Vec<Worker>,
    /// Every host: first those that will take longest, then those that are held up, then the rest.
    pub hosts: Vec<Host>,
}

impl Session {
    pub(crate) fn progress(&self) -> Progress {
        let slowest = self.scheduler.slowest_host().as_ref().map(Host::of);
        Progress { totals: Totals::of(self.scheduler.counters()), slowest }
    }

    /// The hosts whose state `keep` picks.
    pub(crate) async fn hosts(&self, keep: fn(HostState) -> bool) -> Result<Vec<Host>, Error> {
        Ok(in_order(&self.scheduler.hosts_where(move |status| keep(HostState::of(status.state))).await?))
    }

    pub(super) async fn status(&self, running: bool) -> Result<Status, Error> {
        let statuses = self.scheduler.hosts().await?;
        let workers = self.workers().await?;
        let hosts = in_order(&statuses);
        let alive = workers.iter().filter(|worker| worker.alive).count();
        let slowest = hosts.first().and_then(|host| host.remaining_seconds).unwrap_or_default();
        // Many hosts may have to share too few requests at once.
        let at_once = f64::from(self.settings.concurrency) * alive.max(1) as f64;
        Ok(Status {
            running: running || alive > 0,
            totals: Totals::of(self.scheduler.counters()),
            remaining_seconds: slowest.max(seconds_of_answering(&statuses) / at_once),
            excluded: self.steering.lock().await.excluded.clone(),
            workers,
            hosts,
        })
    }
}

/// The response times of all queued URLs together. A host that has not been asked yet counts as an average one.
fn seconds_of_answering(statuses: &[HostStatus]) -> f64 {
    let response =
        |host: &HostStatus| Some(host.turn.saturating_sub(host.pause).as_secs_f64()).filter(|it| *it > 0.0);
    let known: Vec<f64> = statuses.iter().filter_map(response).collect();
    let average = known.iter().sum::<f64>() / known.len().max(1) as f64;
    statuses.iter().map(|host| response(host).unwrap_or(average) * host.queued as f64).sum()
}

fn in_order(statuses: &[HostStatus]) -> Vec<Host> {
    let mut hosts: Vec<Host> = statuses.iter().map(Host::of).collect();
    hosts.sort_by_key(|host| {
        let left = host.remaining_seconds.unwrap_or_default() as u64;
        std::cmp::Reverse((
            left,
            host.state != HostState::Done,
            host.remaining_seconds.map(f64::to_bits),
            host.requests,
        ))
    });
    hosts
}
