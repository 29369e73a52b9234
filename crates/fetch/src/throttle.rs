//! One limit on the bytes a second that all exchanges receive.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::{Duration, Instant};

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::sync::Mutex;

/// The bucket counts cells of several bytes, as its periods are whole nanoseconds.
const MAX_CELLS_A_SECOND: u64 = 100_000;

/// The clock that the waits run on.
struct RuntimeClock;

impl Clock for RuntimeClock {
    type Instant = Instant;

    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }
}

pub(crate) struct Throttle {
    /// The lock's queue makes exchanges take turns.
    bucket: Mutex<RateLimiter<NotKeyed, InMemoryState, RuntimeClock, NoOpMiddleware<Instant>>>,
    cell_bytes: u64,
    /// Half of the burst, so that a late timer loses nothing.
    turn_cells: u32,
}

impl Throttle {
    pub(crate) fn new(rate: NonZeroU64) -> Self {
        let cell_bytes = rate.get().div_ceil(MAX_CELLS_A_SECOND);
        let period = Duration::from_secs_f64(cell_bytes as f64 / rate.get() as f64);
        let turn_cells = (rate.get() / cell_bytes / 20).max(1) as u32;
        let quota = Quota::with_period(period).expect("the period is 10 µs to 1 s");
        let burst = NonZeroU32::MIN.saturating_add(2 * turn_cells - 1);
        let bucket = RateLimiter::direct_with_clock(quota.allow_burst(burst), RuntimeClock);
        Self { bucket: Mutex::new(bucket), cell_bytes, turn_cells }
    }

    /// Waits until `bytes` that were just received are paid for.
    pub(crate) async fn pay(&self, bytes: usize) {
        let mut owed = (bytes as u64).div_ceil(self.cell_bytes);
        while let Some(cells) = NonZeroU32::new(owed.min(self.turn_cells.into()) as u32) {
            let bucket = self.bucket.lock().await;
            while let Ok(Err(refusal)) = bucket.check_n(cells) {
                tokio::time::sleep(refusal.wait_time_from(bucket.clock().now())).await;
            }
            owed -= u64::from(cells.get());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn exchanges_share_the_rate() {
        for rate in [10, 999, 64_000, 1_234_567, 1 << 30] {
            let throttle = Throttle::new(NonZeroU64::new(rate).unwrap());
            let began = tokio::time::Instant::now();
            let receive = || async {
                for _ in 0..10 {
                    throttle.pay(rate as usize).await;
                }
            };
            tokio::join!(receive(), receive(), receive());
            let seconds = began.elapsed().as_secs_f64();
            assert!((29.7..30.3).contains(&seconds), "{seconds} s at {rate} bytes a second");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_small_page_does_not_wait_for_a_large_one() {
        let throttle = Throttle::new(NonZeroU64::new(1000).unwrap());
        let began = tokio::time::Instant::now();
        let small = async {
            throttle.pay(500).await;
            began.elapsed()
        };
        let ((), waited) = tokio::join!(throttle.pay(60_000), small);
        assert!(waited < Duration::from_millis(1200), "{waited:?}");
    }
}
