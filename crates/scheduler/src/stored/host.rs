//! A host's state, as it is stored.

use std::time::{Duration, SystemTime};

use frontier_judge::Watch;
use serde::{Deserialize, Serialize};

use super::codec::{Stored, read, same_variants};
use crate::model::saved_host::{CookieRounds, HostStats, PaceStats, SavedHost, SavedPace};
use crate::model::status::Reason;
use crate::store::{StoreError, versioned};

#[derive(Serialize, Deserialize)]
struct HostV1 {
    at: SystemTime,
    seeded: bool,
    has_answered: bool,
    has_postponed: bool,
    reread: bool,
    failed_runs: u8,
    reader: u64,
    requests: u64,
    pages: u64,
    pass: u32,
    idle_for: Option<Duration>,
    demand: (Duration, ReasonV1),
    asked_ns: u64,
    asked_by: ReasonV1,
    took_ns: u64,
    typical_ns: u64,
    shortest_gap_ns: Option<u64>,
    back_off: u8,
    closed_for: Duration,
    unused_rules: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
struct HostTailV2 {
    cookie_rounds_help: bool,
    futile_cookie_rounds: u8,
    cookie_setter: Option<u64>,
    unreachable_runs: u8,
    has_review: bool,
    watch: Option<Box<Watch>>,
    blocked_for: Duration,
}

#[derive(Serialize, Deserialize)]
enum ReasonV1 {
    Delay,
    ResponseTime,
    CrawlDelay,
    RequestRate,
    VisitTime,
    BackOff,
    RetryAfter,
    // Since version 2.
    OtherCrawl,
    Block,
}

same_variants!(
    Reason, ReasonV1: Delay, ResponseTime, CrawlDelay, RequestRate, VisitTime, BackOff, RetryAfter, OtherCrawl,
    Block
);

impl Stored for SavedHost {
    fn encode(&self) -> Vec<u8> {
        let Self { stats, pace, .. } = self;
        let fields = HostV1 {
            at: self.at,
            seeded: stats.seeded,
            has_answered: stats.has_answered,
            has_postponed: stats.has_postponed,
            reread: stats.reread,
            failed_runs: stats.failed_runs,
            reader: stats.reader,
            requests: stats.requests,
            pages: stats.pages,
            pass: stats.pass,
            idle_for: pace.idle_for,
            demand: (pace.demand.0, pace.demand.1.into()),
            asked_ns: pace.stats.asked_ns,
            asked_by: pace.stats.asked_by.into(),
            took_ns: pace.stats.took_ns,
            typical_ns: pace.stats.typical_ns,
            shortest_gap_ns: pace.stats.shortest_gap_ns,
            back_off: pace.stats.back_off,
            closed_for: self.closed_for,
            unused_rules: self.unused_rules.clone(),
        };
        let CookieRounds { have_helped, futile, setter } = stats.cookie_rounds;
        let tail = HostTailV2 {
            cookie_rounds_help: have_helped,
            futile_cookie_rounds: futile,
            cookie_setter: setter,
            unreachable_runs: stats.unreachable_runs,
            has_review: stats.has_review,
            watch: self.watch.clone(),
            blocked_for: self.blocked_for,
        };
        versioned::encode(2, &(fields, tail))
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let (host, tail): (HostV1, HostTailV2) = read(bytes)?;
        let cookie_rounds = CookieRounds {
            have_helped: tail.cookie_rounds_help,
            futile: tail.futile_cookie_rounds,
            setter: tail.cookie_setter,
        };
        let stats = HostStats {
            seeded: host.seeded,
            has_answered: host.has_answered,
            has_postponed: host.has_postponed,
            reread: host.reread,
            failed_runs: host.failed_runs,
            reader: host.reader,
            requests: host.requests,
            pages: host.pages,
            pass: host.pass,
            cookie_rounds,
            unreachable_runs: tail.unreachable_runs,
            has_review: tail.has_review,
        };
        let pace_stats = PaceStats {
            asked_ns: host.asked_ns,
            asked_by: host.asked_by.into(),
            took_ns: host.took_ns,
            typical_ns: host.typical_ns,
            shortest_gap_ns: host.shortest_gap_ns,
            back_off: host.back_off,
        };
        Ok(Self {
            at: host.at,
            saved_at: Default::default(),
            stats,
            pace: SavedPace {
                idle_for: host.idle_for,
                demand: (host.demand.0, host.demand.1.into()),
                stats: pace_stats,
            },
            closed_for: host.closed_for,
            unused_rules: host.unused_rules,
            watch: tail.watch,
            blocked_for: tail.blocked_for,
        })
    }
}
