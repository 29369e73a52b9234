//! The progress of a running crawl.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frontier_crawler::{Handle, Host};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::logging::{PROGRESS, Screen};
use crate::output::text;

/// How often progress is sampled and redrawn.
const TICK: Duration = Duration::from_secs(1);
/// How many ticks the rate is taken over: enough to span the pauses of a slow host.
const RATE_TICKS: usize = 30;
/// Without a terminal, the ticks until the first line, so that a short crawl logs none.
const FIRST_LINE_TICKS: u64 = 5;
/// Without a terminal, the ticks between lines, so that a long crawl does not flood its log.
const LINE_TICKS: u64 = 30;

/// Shows progress until the future is dropped.
pub(crate) async fn show(handle: Handle, screen: &Screen) -> std::convert::Infallible {
    if screen.quiet {
        return std::future::pending().await;
    }
    let lines = screen.live.as_ref().map(|display| {
        let style =
            ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            || ProgressBar::no_length().with_style(style.clone()).with_finish(ProgressFinish::AndClear);
        [display.add(line()), display.add(line())]
    });
    let mut samples = VecDeque::new();
    let mut tick = 0;
    loop {
        let progress = handle.progress();
        let now = Instant::now();
        let done = progress.totals.fetched;
        samples.push_back((now, done));
        let (then, before) =
            if samples.len() > RATE_TICKS { samples.pop_front() } else { samples.front().copied() }
                .unwrap_or((now, done));
        let rate = done.saturating_sub(before) as f64 / (now - then).max(TICK).as_secs_f64();
        let totals =
            format!("{}, {rate:.1$} URLs/s", text::totals(&progress.totals), if rate < 10.0 { 2 } else { 0 });
        let time_left =
            progress.slowest.as_ref().map(|slowest| time_left(slowest, progress.totals.queued, rate));
        match (&lines, time_left) {
            (Some([first, second]), time_left) => {
                first.set_message(totals);
                second.set_message(time_left.unwrap_or_default());
            }
            _ if tick % LINE_TICKS != FIRST_LINE_TICKS => {}
            (None, Some(time_left)) => tracing::info!(target: PROGRESS, "{totals}; {time_left}"),
            (None, None) => tracing::info!(target: PROGRESS, "{totals}"),
        }
        tokio::time::sleep(TICK).await;
        tick += 1;
    }
}

/// The time left: that of the slowest host, or that of all URLs at this rate.
///
/// In a broad crawl the hosts wait for each other, and the slowest alone would promise far too little time.
fn time_left(slowest: &Host, queued: u64, rate: f64) -> String {
    let alone = slowest.remaining_seconds.unwrap_or_default();
    let together = queued as f64 / rate;
    if together.is_finite() && queued > slowest.queued * 2 && together > alone * 2.0 {
        format!("{} left at this rate: {}", text::counted(queued, "URL"), text::duration(together))
    } else {
        text::time_left(slowest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_is_the_slowest_hosts_unless_all_together_take_longer() {
        let host = serde_json::from_value(serde_json::json!({
            "host": "a.test", "state": "active", "queued": 10, "parked": 0, "requests": 1,
            "pace_seconds": 2, "pace_source": "Crawl-delay", "asked_seconds": 2,
            "wait_seconds": 0, "wait_source": "Crawl-delay", "remaining_seconds": 20,
        }));
        let host: Host = host.unwrap();
        assert_eq!(time_left(&host, 360_000, 100.0), "360,000 URLs left at this rate: 1 h");
        for (queued, rate) in [(1000, 100.0), (10, 0.1), (360_000, 0.0)] {
            assert_eq!(time_left(&host, queued, rate), "a.test: 10 URLs left at Crawl-delay 2: 20 s");
        }
    }
}
