//! The wiring of a run: permits in, visits out, and a clean end.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use frontier_scheduler::{self as scheduler, Revisits};
use serde::Serialize;
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinSet, spawn_blocking};

use super::publish::{index_early, keep_publishing};
use super::seeding::Seeding;
use crate::archive::{Mirrored, build_mirror};
use crate::error::Error;
use crate::inspect::{Host, HostState, Inspector, Overview, Progress, Server};
use crate::pipeline::{Fetcher, Visitor};
use crate::record::string_enum;
use crate::render::{Renderer, keep_rendering};
use crate::session::{Session, WATCH_INTERVAL};
use crate::settings::Settings;
use crate::state::{Directory, Lock, SetupLock};

/// How long exchanges, or the mirror, may go on after a stop. Whoever stops a crawl is waiting for it.
const STOP_GRACE: Duration = Duration::from_secs(2);
/// How long the summary may count URLs, so that a huge crawl still ends promptly.
const SUMMARY_TIME: Duration = Duration::from_secs(30);
/// How long the summary may count URLs after a stop.
const SUMMARY_TIME_AFTER_STOP: Duration = Duration::from_millis(500);

string_enum! {
    /// Why a run ended.
    Ending {
        /// No work is left.
        Finished = "finished",
        /// A budget is used up. What is left stays queued.
        Budget = "budget",
        /// All work that is left has to wait.
        Waiting = "waiting",
        /// [`Handle::stop`] was called.
        Stopped = "stopped",
    }
}

/// What a run came to.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Why it ended.
    pub ending: Ending,
    /// How long it took.
    pub seconds: f64,
    /// The crawl as a whole, earlier runs included.
    pub overview: Overview,
    /// The hosts that have work left and cannot go on now.
    pub waiting: Vec<Host>,
    /// The crawl log.
    pub log: PathBuf,
    /// The folder of WARC files, if there is one.
    pub warc: Option<PathBuf>,
    /// The browsable copy, if it was asked for.
    pub mirror: Option<Mirrored>,
}

/// A crawl that has passed every check.
pub(crate) struct Opened {
    pub(crate) session: Arc<Session>,
    pub(crate) fetcher: Fetcher,
    pub(crate) dir: Directory,
    /// The id that starts the names of its WARC files.
    pub(crate) worker: String,
    pub(crate) lock: Lock,
    pub(crate) setup: Option<SetupLock>,
    /// The names of the secrets that this run was given, by their metadata keys.
    pub(crate) secrets: [(String, BTreeSet<String>); 2],
}

/// An open crawl, ready to [`run`](Self::run).
pub struct Crawl {
    handle: Handle,
    pub(super) visitor: Visitor,
    seeding: Option<Seeding>,
    revisits: Option<Revisits>,
    renderer: Option<Arc<Renderer>>,
    dir: Directory,
    setup: Option<SetupLock>,
    control: Option<Server>,
    /// The last field, so that the lock is dropped after the files.
    lock: Lock,
}

/// Watches and stops a crawl from any task.
#[derive(Clone)]
pub struct Handle {
    session: Arc<Session>,
    stop: watch::Sender<bool>,
}

impl Handle {
    /// Ends the run within a few seconds, with all that has been fetched stored.
    pub fn stop(&self) {
        self.stop.send_replace(true);
        self.session.scheduler.stop();
    }

    /// The totals and the time to finish. It looks at every host, so ask about once a second.
    pub fn progress(&self) -> Progress {
        self.session.progress()
    }

    /// Questions and steers the crawl while it runs.
    pub fn inspector(&self) -> Inspector {
        Inspector::of_running(self.session.clone())
    }

    async fn stopped(&self) {
        // The sender lives as long as `self`.
        let _ = self.stop.subscribe().wait_for(|stopped| *stopped).await;
    }
}

impl Crawl {
    pub(crate) fn new(
        Opened { session, mut fetcher, dir, lock, setup, .. }: Opened,
        seeding: Option<Seeding>,
        revisits: Option<Revisits>,
        renderer: Option<Renderer>,
    ) -> Self {
        let control = Server::start(&dir, session.clone())
            .inspect_err(|error| {
                tracing::warn!("{error}; other commands cannot reach this crawl while it runs")
            })
            .ok();
        fetcher.scope_sync = Some(session.scope_sync.clone());
        let visitor = Visitor::new(fetcher, session.pass.clone(), dir.state(""));
        Self {
            handle: Handle { session, stop: watch::Sender::new(false) },
            visitor,
            seeding,
            revisits,
            renderer: renderer.map(Arc::new),
            dir,
            setup,
            control,
            lock,
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.handle.session.settings
    }

    /// A handle to watch and stop it with.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Runs it to its end, then closes the archive and writes the index and the mirror.
    pub async fn run(self) -> Result<Summary, Error> {
        let Self { handle, visitor, seeding, revisits, renderer, dir, setup, control, lock } = self;
        let session = &handle.session;
        let began = Instant::now();
        let fetched = async {
            let (end, ended) = oneshot::channel();
            let stop_update = Arc::new(AtomicBool::new(false));
            let fetching = async {
                let ending = fetch_all(&handle, visitor, setup, revisits, renderer.as_ref()).await;
                if let Some(renderer) = renderer {
                    renderer.browsers.close().await;
                }
                stop_update.store(true, Ordering::Relaxed);
                drop(end);
                ending
            };
            let publishing = keep_publishing(session, &dir, ended, stop_update.clone());
            let publishing = async { publishing.await.inspect_err(|_| handle.stop()) };
            let (ending, published, seeded) = tokio::join!(fetching, publishing, add_seeds(seeding, &handle));
            let ending = ending.and_then(|ending| published.map(|()| ending))?;
            let ending = if seeded? { ending } else { Ending::Stopped };
            session.end_refresh(&dir, ending == Ending::Stopped).await?;
            let ((), summary) = tokio::join!(index_early(session, &dir), summarize(session, &dir, ending));
            Ok::<_, Error>((ending, summary?))
        };
        let fetched = fetched.await;
        drop(control);
        let closed = session.scheduler.close().await;
        let (mut ending, (overview, waiting)) = fetched?;
        closed?;

        let mirror = if session.settings.mirror { Some(write_mirror(&handle, &dir).await?) } else { None };
        if mirror.as_ref().is_some_and(|mirror| !mirror.complete) {
            ending = Ending::Stopped;
        } else {
            // There is no such file unless this was a refresh.
            let _ = std::fs::remove_file(dir.refresh_marker());
        }
        drop(lock);
        let seconds = began.elapsed().as_secs_f64();
        let warc = Some(dir.warc()).filter(|folder| folder.is_dir());
        Ok(Summary { ending, seconds, overview, waiting, log: dir.log(), warc, mirror })
    }
}

/// Says whether all seeds are queued. A budget does not cut that short, since what is left must stay queued.
async fn add_seeds(seeding: Option<Seeding>, handle: &Handle) -> Result<bool, Error> {
    let Some(seeding) = seeding else { return Ok(true) };
    tokio::select! {
        finished = seeding.finish(&handle.session) => finished.map(|()| true).inspect_err(|_| handle.stop()),
        () = handle.stopped() => Ok(false),
    }
}

async fn fetch_all(
    handle: &Handle,
    visitor: Visitor,
    setup: Option<SetupLock>,
    mut revisits: Option<Revisits>,
    renderer: Option<&Arc<Renderer>>,
) -> Result<Ending, Error> {
    let session = &handle.session;
    let visitor = Arc::new(visitor);
    let mut visits = JoinSet::<Result<(), Error>>::new();
    let rendering = async {
        match renderer {
            Some(renderer) => keep_rendering(renderer.clone()).await,
            None => std::future::pending().await,
        }
    };
    let interruption = async {
        tokio::select! {
            Err(error) = rendering => Err(error),
            () = handle.stopped() => Ok(Ending::Stopped),
            () = tokio::time::sleep(session.settings.max_time.unwrap_or(Duration::MAX)) => Ok(Ending::Budget),
            error = follow_other_workers(session, setup) => Err(error),
        }
    };
    let dispatch = async {
        loop {
            let rendered = renderer.map(|renderer| (&renderer.fetching, renderer.fetching.mark()));
            let queueing = async {
                match &mut revisits {
                    Some(revisits) => revisits.keep_queueing().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                visited = visit_all(session, &visitor, &mut visits) => visited?,
                Err(error) = queueing => return Err(error.into()),
            }
            let ending = ending_of(session);
            if ending == Ending::Stopped {
                return Ok(ending);
            }
            // A seed's redirect may have brought into scope what was left out before it.
            if ending == Ending::Finished && session.requeue_admitted().await? > 0 {
                continue;
            }
            // What the last sitemaps and samples have shown may make more URLs due.
            if let Some(revisits) = &mut revisits
                && revisits.queue_due().await? > 0
            {
                continue;
            }
            match rendered {
                Some((fetching, mark)) if fetching.rest(mark).await => {}
                _ => return Ok(ending),
            }
        }
    };
    let ending = tokio::select! {
        biased;
        ending = interruption => {
            session.stop_waiting.store(true, Ordering::Relaxed);
            ending
        }
        ending = dispatch => ending,
    };

    session.scheduler.stop();
    let _ = tokio::time::timeout(STOP_GRACE, async { while visits.join_next().await.is_some() {} }).await;
    visits.shutdown().await;
    ending
}

/// Hands each permit to a visit, until the scheduler has no more.
async fn visit_all(
    session: &Session,
    visitor: &Arc<Visitor>,
    visits: &mut JoinSet<Result<(), Error>>,
) -> Result<(), Error> {
    // Twice as many visits as exchanges, so that answers are processed while the next requests go out.
    let max_visits = session.settings.max_exchanges() * if visitor.pages.is_some() { 1 } else { 2 };
    loop {
        tokio::select! {
            biased;
            Some(visited) = visits.join_next() => visited??,
            next = session.scheduler.next(), if visits.len() < max_visits => match next? {
                Some(permit) => drop(visits.spawn(visitor.clone().visit(permit))),
                None => return Ok(()),
            },
        }
    }
}

fn ending_of(session: &Session) -> Ending {
    match session.scheduler.ending() {
        Some(scheduler::Ending::Finished) => Ending::Finished,
        Some(scheduler::Ending::Budget) => Ending::Budget,
        Some(scheduler::Ending::Waiting) => Ending::Waiting,
        _ => Ending::Stopped,
    }
}

/// Keeps putting in force what other workers store. It returns only if the store fails.
async fn follow_other_workers(session: &Session, mut setup: Option<SetupLock>) -> Error {
    // The first call for a permit must come first, so that the store answers only after this worker's claim.
    tokio::task::yield_now().await;
    while session.shared.is_some() {
        if let Err(error) = session.reload().await {
            return error;
        }
        // The next worker to start will see that the crawl is running.
        drop(setup.take());
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
    std::future::pending().await
}

async fn summarize(
    session: &Session,
    dir: &Directory,
    ending: Ending,
) -> Result<(Overview, Vec<Host>), Error> {
    let time = if ending == Ending::Stopped { SUMMARY_TIME_AFTER_STOP } else { SUMMARY_TIME };
    let has_work = |state| state != HostState::Done;
    let waiting = if ending == Ending::Waiting { session.hosts(has_work).await? } else { Vec::new() };
    Ok((session.overview(Some(time), Some(&dir.overview_cache())).await?, waiting))
}

async fn write_mirror(handle: &Handle, dir: &Directory) -> Result<Mirrored, Error> {
    let stop = Arc::new(AtomicBool::new(false));
    let dirs = [dir.clone()];
    let max_body = handle.session.settings.max_body;
    let stopper = stop.clone();
    let mut build =
        spawn_blocking(move || build_mirror(frontier_mirror::update, &dirs, max_body, None, stopper));
    let interruption = async {
        handle.stopped().await;
        tokio::time::sleep(STOP_GRACE).await;
    };
    tokio::select! {
        built = &mut build => return built?,
        () = interruption => stop.store(true, Ordering::Relaxed),
    }
    build.await?
}

impl std::fmt::Debug for Crawl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Crawl").field("dir", &self.dir.root()).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}
