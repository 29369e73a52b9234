//! Time as the gate is told it.

use std::ops::{Add, Sub};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The longest wait. governor's arithmetic wraps near 584 years, and would then grant everything.
pub(crate) const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) type WallClock = Arc<dyn Fn() -> SystemTime + Send + Sync>;

/// A moment on a clock that never jumps, in nanoseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(u64);

impl Tick {
    /// When a run starts: late enough that the moments of earlier runs have ticks too.
    pub(crate) const START: Self = Self(FOREVER.as_nanos() as u64);

    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Tick {
    type Output = Self;
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.min(FOREVER).as_nanos() as u64))
    }
}

impl Sub<Duration> for Tick {
    type Output = Self;
    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.min(FOREVER).as_nanos() as u64))
    }
}

/// Pauses run on `steady`. Only times of day and what outlives the run use `wall`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Now {
    pub(crate) steady: Tick,
    pub(crate) wall: SystemTime,
}

impl Now {
    /// Zero if the wall clock has been set back since.
    pub(crate) fn since(self, earlier: SystemTime) -> Duration {
        self.wall.duration_since(earlier).unwrap_or_default()
    }

    pub(crate) fn wall_at(self, past: Tick) -> SystemTime {
        self.wall.checked_sub(self.steady.since(past)).unwrap_or(UNIX_EPOCH)
    }
}
