//! One limit on the bytes a second that all exchanges receive.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::Mutex;

/// The bucket counts cells of several bytes, as its periods are whole nanoseconds.
const MAX_CELLS_A_SECOND: u64 = 100_000;

pub(crate) struct Throttle {
    /// The lock's queue makes exchanges take turns.
    bucket: Mutex<DefaultDirectRateLimiter>,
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
        Self { bucket: Mutex::new(RateLimiter::direct(quota.allow_burst(burst))), cell_bytes, turn_cells }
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
