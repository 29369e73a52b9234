//! The progress of a running crawl.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frontier_crawler::Handle;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::logging::{PROGRESS, Screen};
use crate::text;

const TICK: Duration = Duration::from_secs(1);
/// How many ticks the rate is taken over.
const WINDOW: usize = 30;
/// Without a terminal, the ticks to the first line and between later ones.
const PLAIN: (u64, u64) = (5, 30);

/// Shows it until the future is dropped.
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
        let (now, done) = (Instant::now(), progress.totals.fetched);
        samples.push_back((now, done));
        let (then, before) =
            if samples.len() > WINDOW { samples.pop_front() } else { samples.front().copied() }
                .unwrap_or((now, done));
        let rate = done.saturating_sub(before) as f64 / (now - then).max(TICK).as_secs_f64();
        let totals =
            format!("{}, {rate:.1$} URLs/s", text::totals(&progress.totals), if rate < 10.0 { 2 } else { 0 });
        let outlook = progress.slowest.as_ref().map(text::outlook);
        match (&lines, outlook) {
            (Some([first, second]), outlook) => {
                first.set_message(totals);
                second.set_message(outlook.unwrap_or_default());
            }
            _ if tick % PLAIN.1 != PLAIN.0 => {}
            (None, Some(outlook)) => tracing::info!(target: PROGRESS, "{totals}; {outlook}"),
            (None, None) => tracing::info!(target: PROGRESS, "{totals}"),
        }
        tokio::time::sleep(TICK).await;
        tick += 1;
    }
}
