//! How often a page changes, and how often it is worth a visit. No I/O and no clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What each visit leaves of the weight of those before it, so that a page may change its habits.
const MEMORY: f32 = 0.95;
/// On a host with room, the visits that a page gets for each change that it is thought to have. With fewer, an equal
/// interval for all pages would keep them fresher.
const VISITS_PER_CHANGE: f64 = 2.0;
/// On a host with no room, the interval of a page that changes too fast to follow, in least gains.
const GAINS_PER_FAST_INTERVAL: f64 = 5.0;
/// On such a host, the most visits that a page gets for each change that it is thought to have.
const MAX_VISITS_PER_CHANGE: f64 = 3.0;

/// What the visits to one page have found. It is stored by position.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeRate {
    /// How many intervals between two visits saw a change.
    changes: f32,
    /// The total length of those intervals.
    changed_seconds: f32,
    /// The total length of the others.
    unchanged_seconds: f32,
}

impl ChangeRate {
    /// Learns from a visit that came this long after the one before.
    pub fn observe(&mut self, interval: Duration, changed: bool) {
        let seconds = interval.as_secs_f32();
        self.changes = self.changes * MEMORY + f32::from(changed);
        self.changed_seconds = self.changed_seconds * MEMORY + if changed { seconds } else { 0.0 };
        self.unchanged_seconds = self.unchanged_seconds * MEMORY + if changed { 0.0 } else { seconds };
    }

    /// The likeliest number of changes a second, though a visit cannot tell one change from several.
    ///
    /// One invented interval of each kind, of the least length, keeps a short history from giving zero or infinity.
    pub fn per_second(&self, limits: RevisitLimits) -> f64 {
        let invented = limits.min.as_secs_f64();
        let changed = f64::from(self.changed_seconds) + invented;
        let unchanged = f64::from(self.unchanged_seconds) + invented;
        (changed / unchanged).ln_1p() * (f64::from(self.changes) + 1.0) / changed
    }
}

/// The bounds of the time between two visits to a URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RevisitLimits {
    pub(crate) min: Duration,
    pub(crate) max: Duration,
}

impl Default for RevisitLimits {
    /// From 12 hours to 30 days.
    fn default() -> Self {
        Self::new(Duration::from_secs(12 * 3600), Duration::from_secs(30 * 86_400))
    }
}

impl RevisitLimits {
    /// Both are brought to between a millisecond and a century, and `max` to at least `min`.
    pub fn new(min: Duration, max: Duration) -> Self {
        let century = Duration::from_secs(36_500 * 86_400);
        let min = min.clamp(Duration::from_millis(1), century);
        Self { min, max: max.clamp(min, century) }
    }

    pub(crate) fn bound(self, seconds: f64) -> Duration {
        Duration::try_from_secs_f64(seconds).unwrap_or(self.max).clamp(self.min, self.max)
    }
}

/// Shares the requests that one host allows among its pages.
///
/// Where there is room, a page is visited twice as often as it changes. Where there is none, each page is
/// visited as often as one more visit gains the same fresh time (Cho and Garcia-Molina, 2003). That rule gives up the
/// pages that change too fast to follow, so those get a fixed interval instead.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VisitRates {
    limits: RevisitLimits,
    /// The seconds of fresh time that a visit must gain. `None` if the host has room for all.
    least_gain: Option<f64>,
}

impl VisitRates {
    /// Fits pages with these [rates of change](ChangeRate::per_second) into this many requests a second.
    pub fn fit(changes: &[f64], requests: f64, limits: RevisitLimits) -> Self {
        let with = |least_gain| Self { limits, least_gain };
        let fits = |rates: Self| {
            changes.iter().map(|change| rates.seconds(*change).recip()).sum::<f64>() <= requests
        };
        if fits(with(None)) {
            return with(None);
        }
        let (mut low, mut high) = (limits.min.as_secs_f64() / 1000.0, limits.max.as_secs_f64());
        for _ in 0..12 {
            let middle = (low * high).sqrt();
            if fits(with(Some(middle))) { high = middle } else { low = middle }
        }
        with(Some(high))
    }

    fn seconds(self, change: f64) -> f64 {
        let seconds = match self.least_gain {
            None => (VISITS_PER_CHANGE * change).recip(),
            Some(gain) if gain * change >= 1.0 => gain * GAINS_PER_FAST_INTERVAL,
            Some(gain) => {
                // The changes x in an interval solve 1 − (1 + x)e^(−x) = gain × change. This is within 8% of them.
                let log = -(-gain * change).ln_1p();
                let changes = (log + (log + (2.0 * log).sqrt()).ln_1p()).max(MAX_VISITS_PER_CHANGE.recip());
                let longest = if changes > 1.0 { gain * GAINS_PER_FAST_INTERVAL } else { f64::INFINITY };
                (changes / change).min(longest)
            }
        };
        seconds.clamp(self.limits.min.as_secs_f64(), self.limits.max.as_secs_f64())
    }

    /// The time from one visit to the next, for a page with this rate of change.
    pub fn interval(self, change: f64) -> Duration {
        self.limits.bound(self.seconds(change))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: f64 = 86_400.0;

    #[test]
    fn a_rate_is_learned_though_visits_miss_changes() {
        let mut dice = fastrand::Rng::with_seed(1);
        for truth in [0.1, 0.5, 1.5] {
            let estimate = |_| {
                let mut rate = ChangeRate::default();
                for days in (0..60).map(|visit| f64::from(1 + visit % 2)) {
                    rate.observe(Duration::from_secs_f64(days * DAY), dice.f64() > (-truth * days).exp());
                }
                rate.per_second(RevisitLimits::default()) * DAY
            };
            let mean = (0..100).map(estimate).sum::<f64>() / 100.0;
            assert!((0.7..1.6).contains(&(mean / truth)), "{mean} for {truth}");
        }
    }

    #[test]
    fn an_interval_starts_at_the_least_and_grows_to_the_most_while_nothing_changes() {
        let limits = RevisitLimits::default();
        let rates = VisitRates::fit(&[], f64::INFINITY, limits);
        let mut rate = ChangeRate::default();
        let mut intervals = Vec::new();
        for _ in 0..15 {
            intervals.push(rates.interval(rate.per_second(limits)));
            rate.observe(intervals[intervals.len() - 1], false);
        }
        assert!(intervals.is_sorted());
        assert_eq!(
            (intervals[0].as_secs_f64().round(), intervals[14].as_secs_f64().round()),
            (DAY / 2.0, DAY * 30.0)
        );
    }

    #[test]
    fn visits_fit_the_pace() {
        let changes: Vec<f64> = (1..=100).map(|page| f64::from(page) / 50.0 / DAY).collect();
        let rates = VisitRates::fit(&changes, 20.0 / DAY, RevisitLimits::default());
        let a_day: f64 = changes.iter().map(|change| DAY / rates.interval(*change).as_secs_f64()).sum();
        assert!((19.8..=20.0).contains(&a_day), "{a_day}");
    }
}
