//! What outlasts a run of one host.

use std::time::{Duration, SystemTime};

use frontier_judge::Watch;

use super::status::Reason;
use crate::time::Tick;

/// The lasting facts of a host, apart from its pace.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct HostStats {
    pub(crate) seeded: bool,
    pub(crate) has_answered: bool,
    pub(crate) has_postponed: bool,
    /// The operator wants its rules read again, and that has not happened yet.
    pub(crate) reread: bool,
    /// Runs in a row that could not read a robots.txt.
    pub(crate) failed_runs: u8,
    /// The `Policy::reader_stamp` under which its URLs were parked.
    pub(crate) reader: u64,
    pub(crate) requests: u64,
    /// Pages fetched in `pass`.
    pub(crate) pages: u64,
    pub(crate) pass: u32,
    pub(crate) cookie_rounds: CookieRounds,
    /// Runs in a row that found it unreachable.
    pub(crate) unreachable_runs: u8,
    /// A `Task::Review` is in its queue.
    pub(crate) has_review: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SavedHost {
    pub(crate) at: SystemTime,
    /// `at` on the steady clock, worked out when it is loaded, since the wall clock may be set at any moment.
    pub(crate) saved_at: Tick,
    pub(crate) stats: HostStats,
    pub(crate) pace: SavedPace,
    pub(crate) closed_for: Duration,
    /// The origins whose rules were unused, by `Origin::key`.
    pub(crate) unused_rules: Vec<u64>,
    /// `None` until it has answered for a page.
    pub(crate) watch: Option<Box<Watch>>,
    /// The wait for the next try, if it is blocked. It is only shown: a new run tries at once.
    pub(crate) blocked_for: Duration,
}

/// What of a pace is stored. Moments are relative to the time of saving.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SavedPace {
    pub(crate) idle_for: Option<Duration>,
    pub(crate) demand: (Duration, Reason),
    pub(crate) stats: PaceStats,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct PaceStats {
    pub(crate) asked_ns: u64,
    pub(crate) asked_by: Reason,
    pub(crate) took_ns: u64,
    pub(crate) typical_ns: u64,
    pub(crate) shortest_gap_ns: Option<u64>,
    pub(crate) back_off: u8,
}

/// What has come of asking a host for pages again, with the cookie that a redirect set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct CookieRounds {
    pub(crate) have_helped: bool,
    /// Rounds in a row that brought no page.
    pub(crate) futile: u8,
    /// The target, as `Answer::Redirect` hashes it, to which pages were last sent for a cookie.
    pub(crate) setter: Option<u64>,
}
