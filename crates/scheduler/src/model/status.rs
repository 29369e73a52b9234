//! What the scheduler tells about its progress.

use std::fmt;
use std::time::Duration;

use super::host::Host;

/// Where a pause or a wait comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Reason {
    /// Our own least pause.
    #[default]
    Delay,
    /// Twice the last response time.
    ResponseTime,
    /// The site's `Crawl-delay`.
    CrawlDelay,
    /// The site's `Request-rate`.
    RequestRate,
    /// The site's `Visit-time`.
    VisitTime,
    /// Back-off after an error.
    BackOff,
    /// The server's `Retry-After`.
    RetryAfter,
    /// Another crawl on this machine has the host's turn.
    OtherCrawl,
    /// The interval between two tries of a host that is blocked or unreachable.
    Block,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Delay => "delay",
            Self::ResponseTime => "response time",
            Self::CrawlDelay => "Crawl-delay",
            Self::RequestRate => "Request-rate",
            Self::VisitTime => "Visit-time",
            Self::BackOff => "back-off",
            Self::RetryAfter => "Retry-After",
            Self::Block => "a block",
            Self::OtherCrawl => "another crawl on this machine",
        })
    }
}

/// What a host is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostState {
    /// Nothing is queued.
    Done,
    /// It has work, and goes at its pace.
    Active,
    /// It must wait longer than its usual pause.
    Waiting(Reason),
    /// The operator paused it.
    Paused,
    /// It has used its budget of pages.
    OverBudget,
    /// Its robots.txt could not be read, so its URLs wait for the next run.
    Postponed,
    /// It answers with something other than its content. It is tried at growing intervals, and goes on by itself.
    Blocked,
    /// It has stopped answering. It is tried in the same way, until it is given up.
    Unreachable,
}

/// One host's queue and pace.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HostStatus {
    /// The host.
    pub host: Host,
    /// What it is doing.
    pub state: HostState,
    /// URLs queued.
    pub queued: u64,
    /// URLs forbidden or postponed.
    pub parked: u64,
    /// Requests sent, of every kind.
    pub requests: u64,
    /// The pause between two exchanges.
    pub pause: Duration,
    /// Where that pause comes from.
    pub pause_reason: Reason,
    /// The pause that its robots.txt asks for.
    pub asked: Duration,
    /// The shortest time from the end of an exchange to the next request, since it asked for that.
    pub shortest_gap: Option<Duration>,
    /// How long until the next request may go.
    pub wait: Duration,
    /// The time from one request to the next at its pace, answer included.
    pub turn: Duration,
    /// If it is blocked, unreachable or suspected of either: what it gives in place of its content.
    pub seen: Option<String>,
}

impl HostStatus {
    /// How long this many of its URLs will take.
    pub fn time_for(&self, urls: u64) -> Duration {
        let turns = u32::try_from(urls.saturating_sub(1)).unwrap_or(u32::MAX);
        if urls == 0 { Duration::ZERO } else { self.wait.saturating_add(self.turn.saturating_mul(turns)) }
    }
}

/// Totals for the whole crawl, as of the last commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Counters {
    /// URLs with a final answer, redirects included.
    pub fetched: u64,
    /// URLs queued or being fetched.
    pub queued: u64,
    /// URLs that robots.txt forbids.
    pub forbidden: u64,
    /// URLs that wait for the next run, since their robots.txt could not be read.
    pub postponed: u64,
    /// URLs given up.
    pub failed: u64,
    /// URLs that the filter or a limit left out.
    pub left_out: u64,
    /// URLs that are other spellings of a page, by a session parameter, `Clean-param` or `Host`.
    pub duplicate: u64,
    /// Bytes of bodies received since the budgets were last renewed.
    pub bytes: u64,
}

/// Why [`Scheduler::next`](crate::Scheduler::next) has nothing more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// No work is left.
    Finished,
    /// A budget is used up. What is left stays queued.
    Budget,
    /// All work that is left has to wait too long, or for the next run.
    Waiting,
    /// [`Scheduler::stop`](crate::Scheduler::stop) was called.
    Stopped,
}
