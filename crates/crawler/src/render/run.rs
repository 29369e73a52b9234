//! Keeps rendering beside the fetches: follows the reports, and takes each page that is due through its rounds.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use frontier_browser::Failure;
use frontier_scheduler::{Report, Scheduler};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep, timeout};

use super::answers::Availability;
use super::due::pages_due;
use super::page::{Interruption, MAX_ROUNDS, Page};
use super::renderer::Renderer;
use super::result::conclude;
use super::round::Round;
use crate::error::Error;

/// How many pages may wait for a browser or for answers, which bounds their memory. The others wait in the store.
const MAX_PAGES: usize = 1024;

const REPORTS_AT_ONCE: usize = 256;

/// How often the store is asked for new reports, or about what a page waits for, at first and at last.
const POLL_INTERVALS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];

/// All reports are read again after at least this long, and this many times what that took, since one may have changed
/// what an earlier page used.
const MIN_REST: Duration = Duration::from_secs(2);
const REST_FACTOR: u32 = 20;

/// Reads the stored reports, and then each new one.
#[derive(Default)]
struct Follower {
    cursor: u64,
    /// The report at the cursor, if it has been given already. The store names no cursor past its last report.
    last: Option<Report>,
}

impl Follower {
    /// Also says whether they are the last for now.
    async fn next(&mut self, scheduler: &Scheduler) -> Result<(Vec<Report>, bool), Error> {
        let (mut reports, next) = scheduler.reports_from(self.cursor, REPORTS_AT_ONCE).await?;
        if next.is_none() && reports.len() > 1 {
            self.cursor =
                scheduler.reports_from(self.cursor, reports.len() - 1).await?.1.unwrap_or(self.cursor);
        }
        self.cursor = next.unwrap_or(self.cursor);
        let given = std::mem::replace(&mut self.last, reports.last().cloned());
        reports.retain(|report| Some(report) != given.as_ref());
        Ok((reports, next.is_none()))
    }
}

/// One reading of all reports, and of those that come after.
struct Sweep {
    follower: Follower,
    /// When it first came to the last report, and how long reading had taken until then.
    caught_up: Option<Instant>,
    cost: Duration,
    has_news: bool,
}

impl Sweep {
    fn new() -> Self {
        Self { follower: Follower::default(), caught_up: None, cost: Duration::ZERO, has_news: false }
    }

    fn is_due_again(&self) -> bool {
        self.has_news && self.caught_up.is_some_and(|at| at.elapsed() > MIN_REST.max(self.cost * REST_FACTOR))
    }
}

/// Runs beside the calls for permits, and returns only if the store fails or no browser starts.
pub(crate) async fn keep_rendering(renderer: Arc<Renderer>) -> Result<Infallible, Error> {
    let mut tasks = JoinSet::new();
    let (mut active, mut retried) = (HashSet::default(), HashSet::default());
    let (mut sweep, mut swept_at) = (Sweep::new(), None);
    let mut interval = POLL_INTERVALS[0];
    loop {
        let resting_at = renderer.fetching.resting_at();
        if tasks.len() < MAX_PAGES {
            let began = Instant::now();
            let (mut reports, is_last) = sweep.follower.next(&renderer.session.scheduler).await?;
            interval =
                if reports.is_empty() { (interval * 2).min(POLL_INTERVALS[1]) } else { POLL_INTERVALS[0] };
            sweep.has_news |= sweep.caught_up.is_some() && !reports.is_empty();
            reports.retain(|report| !active.contains(&report.job.fingerprint()));
            for page in pages_due(&renderer, reports, &mut retried).await? {
                let (renderer, fingerprint) = (renderer.clone(), page.report.job.fingerprint());
                active.insert(fingerprint);
                tasks.spawn(async move { (fingerprint, render(renderer, page).await) });
            }
            if sweep.caught_up.is_none() {
                sweep.cost += began.elapsed();
                sweep.caught_up = is_last.then(Instant::now);
            }
            // The run ends only after a whole sweep, begun while fetching rested, has found nothing to do.
            match resting_at.filter(|_| is_last && tasks.is_empty()) {
                Some(mark) if swept_at == Some(mark) => renderer.fetching.on_all_rendered(mark),
                Some(mark) => (sweep, swept_at) = (Sweep::new(), Some(mark)),
                None if is_last && sweep.is_due_again() => sweep = Sweep::new(),
                None => {}
            }
            if !is_last || sweep.caught_up.is_none() {
                continue;
            }
        }
        let mut ended = tokio::select! {
            Some(ended) = tasks.join_next() => Some(ended),
            () = renderer.fetching.passes(renderer.fetching.mark()), if resting_at.is_none() && tasks.is_empty() => None,
            () = sleep(interval) => None,
        };
        while let Some(task) = ended.take().or_else(|| tasks.try_join_next()) {
            let (fingerprint, result) = task?;
            active.remove(&fingerprint);
            if let Err(Interruption::Failed(error)) = result {
                return Err(error);
            }
        }
    }
}

async fn render(renderer: Arc<Renderer>, mut page: Page) -> Result<(), Interruption> {
    let mut has_crashed = false;
    loop {
        wait_for_answers(&renderer, &mut page).await?;
        let mut lease = renderer.browsers.take().await?;
        page.state.problem = None;
        let ended = Round::run(&renderer, &mut page, &mut lease.browser).await;
        renderer.browsers.give_back(lease, matches!(ended, Ok(Some((Err(_), _))))).await;
        page.state.rounds = page.state.rounds.saturating_add(1);
        let (snapshot, requests) = match ended? {
            None => continue,
            // Something else may have ended the browser.
            Some((Err(Failure::Crashed), _))
                if page.state.rounds < MAX_ROUNDS && !std::mem::replace(&mut has_crashed, true) =>
            {
                continue;
            }
            Some(ended) => ended,
        };
        let shared = renderer.clone();
        let conclusion =
            move || conclude(&shared, &mut page, snapshot, requests).map(|stored| (page, stored));
        let (mut page, (amendment, attachment)) = spawn_blocking(conclusion).await??;
        return page.amend(&renderer, amendment, attachment).await;
    }
}

/// Waits until nothing that the page has asked for is queued. It abandons what this run will not fetch, and what has
/// not come after `max-wait` with nothing else coming either.
async fn wait_for_answers(renderer: &Renderer, page: &mut Page) -> Result<(), Error> {
    let mut pending: Vec<_> = page.pending().collect();
    let (mut interval, mut last_progress) = (POLL_INTERVALS[0], Instant::now());
    while !pending.is_empty() {
        let has_passed = renderer.fetching.has_passed(page.mark);
        let urls: Vec<_> = pending.iter().map(|(_, url)| url.clone()).collect();
        let mut found = renderer.answers.look_up(&urls).await?.into_iter();
        pending.retain(|_| matches!(found.next(), Some(Availability::Queued)));
        if pending.len() < urls.len() {
            last_progress = Instant::now();
        }
        if pending.is_empty() || has_passed || last_progress.elapsed() > renderer.session.settings.max_wait {
            break;
        }
        let _ = timeout(interval, renderer.fetching.passes(page.mark)).await;
        interval = (interval * 2).min(POLL_INTERVALS[1]);
    }
    page.abandoned.extend(pending.into_iter().map(|(place, _)| place));
    Ok(())
}
