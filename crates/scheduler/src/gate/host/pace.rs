//! When a host may next be asked.

use std::cell::Cell;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

use crate::model::saved_host::{PaceStats, SavedPace};
use crate::model::status::Reason;
use crate::shared_pace::Pauses;
use crate::time::{FOREVER, Tick};

/// The pause at each level of back-off. Steps more than double, so that they still do as a server measures them.
const BACK_OFF_MS: [u64; 8] = [0, 1_000, 2_250, 5_000, 11_000, 25_000, 57_000, 120_000];
/// A host that takes this long counts as slow. Few healthy answers do.
const SLOW_RESPONSE: Duration = Duration::from_secs(5);
/// At the default limits, answers that take longer than this fill an address before its rate does.
const SLOW_FOR_ADDRESS: Duration = Duration::from_millis(300);
/// The longest pause for a slow answer, since one large download says little of a host.
const MAX_RESPONSE_PAUSE: Duration = Duration::from_secs(30);

/// The gate's time, as governor reads it.
#[derive(Debug, Default)]
struct GateClock(Cell<Tick>);

impl Clock for GateClock {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.get().since(Tick::default())
    }
}

/// Holds one token, which the end of each exchange takes and the site's period gives back.
#[derive(Debug)]
struct Bucket(RateLimiter<NotKeyed, InMemoryState, GateClock, NoOpMiddleware<Duration>>);

impl Bucket {
    fn new(period: Duration, at: Tick) -> Option<Self> {
        Some(Self(RateLimiter::direct_with_clock(Quota::with_period(period)?, GateClock(Cell::new(at)))))
    }

    /// Takes the token and says when it is back; `None` if it was not there to take.
    fn charge(&self, at: Tick) -> Option<Tick> {
        self.0.clock().0.set(at);
        self.0.check().ok()?;
        let refusal = self.0.check().err()?;
        Some(at + refusal.wait_time_from(self.0.clock().now()))
    }
}

fn nanos(span: Duration) -> u64 {
    span.min(FOREVER).as_nanos() as u64
}

/// When a host may next be asked. Every pause runs from the end of the last exchange.
#[derive(Debug, Default)]
pub(super) struct Pace {
    last_end: Option<Tick>,
    bucket: Option<Bucket>,
    token_back: Tick,
    /// Retry-After or back-off.
    demand: (Tick, Reason),
    last_failure: Tick,
    stats: PaceStats,
}

impl Pace {
    /// What robots.txt asks for, or last did.
    pub(super) fn asked(&self) -> Duration {
        Duration::from_nanos(self.stats.asked_ns)
    }

    pub(super) fn last_end(&self) -> Option<Tick> {
        self.last_end
    }

    pub(super) fn shortest_gap(&self) -> Option<Duration> {
        self.stats.shortest_gap_ns.map(Duration::from_nanos)
    }

    pub(super) fn typical_response(&self) -> Duration {
        Duration::from_nanos(self.stats.typical_ns)
    }

    /// Sets the site's period, which also binds the pause that is running.
    pub(super) fn set_asked(&mut self, period: Duration, reason: Reason) {
        self.stats.asked_by = reason;
        if nanos(period) != self.stats.asked_ns {
            self.stats.asked_ns = nanos(period);
            self.stats.shortest_gap_ns = None;
            self.bucket = None;
            self.charge();
        }
    }

    fn charge(&mut self) {
        let Some(end) = self.last_end else { return };
        let charged = self.bucket.as_ref().and_then(|bucket| bucket.charge(end)).or_else(|| {
            // A quota is fixed, so a new period needs a new bucket.
            self.bucket = Bucket::new(self.asked(), end);
            self.bucket.as_ref()?.charge(end)
        });
        self.token_back = charged.unwrap_or(end + self.asked());
        #[cfg(test)]
        if crate::fault::Fault::ShortenPause.is_planted() {
            self.token_back = self.token_back - self.asked() / 100;
        } else if crate::fault::Fault::Oversleep.is_planted() {
            self.token_back = self.token_back + self.asked();
        }
    }

    fn own_pause(&self, delay: Duration) -> (Duration, Reason) {
        let for_response = (Duration::from_nanos(self.stats.took_ns) * 2).min(MAX_RESPONSE_PAUSE);
        if for_response > delay && !delay.is_zero() {
            (for_response, Reason::ResponseTime)
        } else {
            (delay, Reason::Delay)
        }
    }

    fn back_off(&self) -> Duration {
        Duration::from_millis(BACK_OFF_MS[usize::from(self.stats.back_off).min(BACK_OFF_MS.len() - 1)])
    }

    /// The pause after an exchange like the last one.
    pub(super) fn pause(&self, delay: Duration) -> (Duration, Reason) {
        let others = [(self.back_off(), Reason::BackOff), (self.asked(), self.stats.asked_by)];
        let longer = |one: (Duration, Reason), other: (Duration, Reason)| {
            if other.0 >= one.0 && !other.0.is_zero() { other } else { one }
        };
        others.into_iter().fold(self.own_pause(delay), longer)
    }

    /// The pause, split for other crawls. Back-off from a host that never answered may be for a mistyped port.
    pub(super) fn pauses(&self, delay: Duration, has_answered: bool) -> Pauses {
        let for_response = Some(self.own_pause(delay).0).filter(|pause| *pause > delay);
        let others = for_response.into_iter().chain(has_answered.then(|| self.back_off()));
        Pauses { own: delay, asked: others.fold(self.asked(), Duration::max) }
    }

    /// Until when a Retry-After, or a like demand, holds the host.
    pub(super) fn held_until(&self) -> Tick {
        self.demand.0
    }

    /// The earliest start of the next request.
    pub(super) fn deadline(&self, delay: Duration) -> (Tick, Reason) {
        let Some(end) = self.last_end else { return self.demand };
        let (pause, reason) = self.pause(delay);
        let usual = self.token_back.max(end + self.own_pause(delay).0).max(end + pause.min(self.back_off()));
        if self.demand.0 > usual { self.demand } else { (usual, reason) }
    }

    pub(super) fn demand(&mut self, until: Tick, reason: Reason) {
        if until > self.demand.0 {
            self.demand = (until, reason);
        }
    }

    pub(super) fn on_begin(&mut self, now: Tick) {
        if let Some(gap) = self.last_end.map(|end| nanos(now.since(end))) {
            self.stats.shortest_gap_ns = Some(self.stats.shortest_gap_ns.map_or(gap, |least| least.min(gap)));
        }
    }

    pub(super) fn on_end(&mut self, began: Tick, now: Tick) {
        let PaceStats { took_ns, typical_ns, .. } = &mut self.stats;
        *took_ns = nanos(now.since(began));
        *typical_ns = if *typical_ns == 0 { *took_ns } else { *typical_ns / 8 * 7 + *took_ns / 8 };
        self.restart_pause(now);
    }

    /// Starts a full pause from a moment at which an unrecorded exchange may have ended.
    pub(super) fn restart_pause(&mut self, at: Tick) {
        if self.last_end < Some(at) {
            self.last_end = Some(at);
            self.charge();
        }
    }

    /// Raises or eases the back-off. Requests that were already out when the host last failed say nothing new about it.
    pub(super) fn adjust_back_off(&mut self, failed: bool, began: Tick, now: Tick) {
        let level = &mut self.stats.back_off;
        match (failed, began >= self.last_failure) {
            (true, true) => {
                *level = (*level + 1).min(BACK_OFF_MS.len() as u8 - 1);
                self.last_failure = now;
            }
            (true, false) => *level = (*level).max(1),
            (false, true) => *level = level.saturating_sub(1),
            (false, false) => {}
        }
    }

    /// Drops the back-off to its first step, for a host whose failures were those of a block.
    pub(super) fn shorten_back_off(&mut self) {
        self.stats.back_off = self.stats.back_off.min(1);
    }

    pub(super) fn is_backing_off(&self) -> bool {
        self.stats.back_off > 0
    }

    pub(super) fn has_backed_far_off(&self) -> bool {
        self.stats.back_off > 3
    }

    /// Whether the next exchange may well hold its slot for long: the host is new, slow or failing.
    pub(super) fn is_slow(&self) -> bool {
        self.last_end.is_none() || self.stats.took_ns >= nanos(SLOW_RESPONSE) || self.is_backing_off()
    }

    /// Whether the next exchange may well hold a slot at its address for long.
    pub(super) fn is_slow_for_address(&self) -> bool {
        self.is_slow() || self.stats.took_ns >= nanos(SLOW_FOR_ADDRESS)
    }

    pub(super) fn just_failed(&self) -> bool {
        self.last_end == Some(self.last_failure)
    }

    /// Changes whenever what is saved must. The shortest gap changes as a request begins, and waits for its end.
    pub(super) fn lasting_state(&self) -> (Option<Tick>, Tick, PaceStats) {
        (self.last_end, self.demand.0, PaceStats { shortest_gap_ns: None, ..self.stats })
    }

    pub(super) fn save(&self, now: Tick) -> SavedPace {
        SavedPace {
            idle_for: self.last_end.map(|end| now.since(end)),
            demand: (self.demand.0.since(now), self.demand.1),
            stats: self.stats,
        }
    }

    pub(super) fn restore(saved: &SavedPace, saved_at: Tick) -> Self {
        let demand = (saved_at + saved.demand.0, saved.demand.1);
        let mut pace = Self { demand, stats: saved.stats, ..Self::default() };
        if let Some(idle) = saved.idle_for {
            pace.restart_pause(saved_at - idle);
        }
        pace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn after_exchange(took: Duration) -> (Pace, Tick) {
        let mut pace = Pace::default();
        pace.on_end(Tick::START, Tick::START + took);
        (pace, Tick::START + took)
    }

    #[test]
    fn a_period_learned_late_binds_the_running_pause() {
        let (mut pace, end) = after_exchange(SECOND / 10);
        pace.set_asked(SECOND * 10, Reason::CrawlDelay);
        assert_eq!(pace.deadline(SECOND), (end + SECOND * 10, Reason::CrawlDelay));
        pace.set_asked(Duration::MAX, Reason::CrawlDelay);
        assert_eq!(pace.deadline(SECOND).0, end + FOREVER);
    }

    #[test]
    fn a_slow_answer_doubles_into_the_pause_unless_the_delay_is_zero() {
        let (pace, end) = after_exchange(SECOND * 4);
        assert_eq!(pace.deadline(SECOND), (end + SECOND * 8, Reason::ResponseTime));
        assert_eq!(pace.deadline(Duration::ZERO).0, end);
        assert_eq!(after_exchange(SECOND * 100).0.pause(SECOND).0, MAX_RESPONSE_PAUSE);
    }

    #[test]
    fn back_off_doubles_to_two_minutes_and_eases() {
        let (mut pace, now) = after_exchange(Duration::ZERO);
        let mut before = SECOND / 2;
        for _ in 0..10 {
            pace.adjust_back_off(true, now, now);
            let pause = pace.deadline(Duration::ZERO).0.since(now);
            assert!(pause >= (before * 2).min(SECOND * 120) && pause <= SECOND * 120);
            before = pause;
        }
        pace.adjust_back_off(false, now, now);
        assert_eq!(pace.pause(Duration::ZERO), (SECOND * 57, Reason::BackOff));
    }

    #[test]
    fn deadlines_survive_saving() {
        let (mut pace, end) = after_exchange(SECOND);
        pace.set_asked(SECOND * 60, Reason::RequestRate);
        let saved = pace.save(end + SECOND * 10);
        assert_eq!(Pace::restore(&saved, Tick::START).deadline(SECOND).0, Tick::START + SECOND * 50);
        pace.demand(end + SECOND * 100, Reason::RetryAfter);
        let restored = Pace::restore(&pace.save(end), Tick::START);
        assert_eq!(restored.deadline(SECOND), (Tick::START + SECOND * 100, Reason::RetryAfter));
    }
}
