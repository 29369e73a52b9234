//! The wiring of a run: permits in, visits out, and a clean end.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use frontier_scheduler as scheduler;
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinSet, spawn_blocking};

use crate::backend::SetupLock;
use crate::builder::Opened;
use crate::directory::{Directory, Lock};
use crate::inspect::control::Server;
use crate::office::{Office, WATCH_INTERVAL};
use crate::policy::Room;
use crate::record::words;
use crate::visit::Visitor;
use crate::{Builder, Error, Host, HostState, Inspector, Mirrored, Overview, Pages, Progress, Settings};

/// How long exchanges may go on after a stop.
const GRACE: Duration = Duration::from_secs(2);
/// How long the summary may take after a stop, and otherwise.
const SUMMARY_TIME: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));

words! {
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

/// An open crawl, ready to [`run`](Self::run).
pub struct Crawl {
    handle: Handle,
    visitor: Visitor,
    dir: Directory,
    setup: Option<SetupLock>,
    control: Option<Server>,
    /// Last, so that it outlasts the files.
    lock: Lock,
}

/// Watches and stops a crawl from any task.
#[derive(Clone)]
pub struct Handle {
    office: Arc<Office>,
    stop: watch::Sender<bool>,
}

impl Handle {
    /// Ends the run within a few seconds, with all that has been fetched stored.
    pub fn stop(&self) {
        self.stop.send_replace(true);
        self.office.scheduler.stop();
    }

    /// The totals and the time to finish. It looks at every host, so ask about once a second.
    pub fn progress(&self) -> Progress {
        self.office.progress()
    }

    /// Questions and steers the crawl while it runs.
    pub fn inspector(&self) -> Inspector {
        Inspector::of_running(self.office.clone())
    }

    async fn stopped(&self) {
        // The sender lives as long as `self`.
        let _ = self.stop.subscribe().wait_for(|stopped| *stopped).await;
    }
}

impl Crawl {
    /// Starts from the default settings and no seeds.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(Opened { office, mut fetcher, dir, lock, setup, .. }: Opened) -> Self {
        let control = Server::start(&dir, office.clone())
            .inspect_err(|error| {
                tracing::warn!("{error}; other commands cannot reach this crawl while it runs")
            })
            .ok();
        fetcher.office = Some(office.clone());
        let visitor = Visitor::new(fetcher, office.pass.clone(), dir.state(""));
        Self {
            handle: Handle { office, stop: watch::Sender::new(false) },
            visitor,
            dir,
            setup,
            control,
            lock,
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.handle.office.settings
    }

    /// A handle to watch and stop it with.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Runs it on a task of its own, and yields its pages.
    pub fn pages(mut self) -> Pages {
        let (sender, deliveries) = mpsc::channel(1);
        self.visitor.pages = Some(sender);
        Pages { deliveries, last: None, handle: self.handle(), run: tokio::spawn(self.run()) }
    }

    /// Runs it to its end, then closes the archive and writes the index and the mirror.
    pub async fn run(self) -> Result<Summary, Error> {
        let Self { handle, visitor, dir, setup, control, lock } = self;
        let (office, began) = (&handle.office, Instant::now());
        let fetched = async {
            let ending = fetch_all(&handle, visitor, setup).await?;
            // A pass is over when it is done or has spent its budget, but not when time has run out.
            if office.scheduler.counters().queued == 0 || ending_of(office) == Ending::Budget {
                office.end_refresh(&dir).await?;
            }
            Ok::<_, Error>((ending, sum_up(office, ending).await?))
        };
        let fetched = fetched.await;
        drop(control);
        let closed = office.scheduler.close().await;
        let (mut ending, (overview, waiting)) = fetched?;
        closed?;

        let mirror = if office.settings.mirror { Some(write_mirror(&handle, &dir).await?) } else { None };
        if mirror.as_ref().is_some_and(|mirror| !mirror.complete) {
            ending = Ending::Stopped;
        } else {
            // There is none unless this was a refresh.
            let _ = std::fs::remove_file(dir.refresh_mark());
        }
        drop(lock);
        let (seconds, warc) =
            (began.elapsed().as_secs_f64(), Some(dir.warc()).filter(|folder| folder.is_dir()));
        Ok(Summary { ending, seconds, overview, waiting, log: dir.log(), warc, mirror })
    }
}

async fn fetch_all(handle: &Handle, visitor: Visitor, setup: Option<SetupLock>) -> Result<Ending, Error> {
    let office = &handle.office;
    // Room for answers to be digested while the next requests go out.
    let most = Room::of(&office.settings).exchanges * if visitor.pages.is_some() { 1 } else { 2 };
    let (visitor, mut visits) = (Arc::new(visitor), JoinSet::<Result<(), Error>>::new());
    let interruption = async {
        tokio::select! {
            () = handle.stopped() => Ok(Ending::Stopped),
            () = tokio::time::sleep(office.settings.max_time.unwrap_or(Duration::MAX)) => Ok(Ending::Budget),
            error = follow_other_workers(office, setup) => Err(error),
        }
    };
    let dispatch = async {
        loop {
            tokio::select! {
                biased;
                Some(visited) = visits.join_next() => visited??,
                next = office.scheduler.next(), if visits.len() < most => match next? {
                    Some(permit) => drop(visits.spawn(visitor.clone().visit(permit))),
                    None => return Ok(ending_of(office)),
                },
            }
        }
    };
    let ending = tokio::select! {
        biased;
        ending = interruption => {
            office.stop_waiting.store(true, Ordering::Relaxed);
            ending
        }
        ending = dispatch => ending,
    };

    office.scheduler.stop();
    let _ = tokio::time::timeout(GRACE, async { while visits.join_next().await.is_some() {} }).await;
    visits.shutdown().await;
    ending
}

fn ending_of(office: &Office) -> Ending {
    match office.scheduler.ending() {
        Some(scheduler::Ending::Finished) => Ending::Finished,
        Some(scheduler::Ending::Budget) => Ending::Budget,
        Some(scheduler::Ending::Waiting) => Ending::Waiting,
        _ => Ending::Stopped,
    }
}

/// Returns only if the store fails.
async fn follow_other_workers(office: &Office, mut setup: Option<SetupLock>) -> Error {
    // The first call for a permit must come first, so that the store answers only after this worker's claim.
    tokio::task::yield_now().await;
    while office.shared.is_some() {
        if let Err(error) = office.catch_up().await {
            return error;
        }
        // The next worker to start will see that the crawl is running.
        drop(setup.take());
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
    std::future::pending().await
}

async fn sum_up(office: &Office, ending: Ending) -> Result<(Overview, Vec<Host>), Error> {
    let time = if ending == Ending::Stopped { SUMMARY_TIME.0 } else { SUMMARY_TIME.1 };
    let mut waiting = if ending == Ending::Waiting { office.hosts().await? } else { Vec::new() };
    waiting.retain(|host| host.state != HostState::Done);
    Ok((office.overview(Some(time)).await?, waiting))
}

async fn write_mirror(handle: &Handle, dir: &Directory) -> Result<Mirrored, Error> {
    let stop = Arc::new(AtomicBool::new(false));
    let (dirs, max_body, stopper) = ([dir.clone()], handle.office.settings.max_body, stop.clone());
    let mut build = spawn_blocking(move || crate::holdings::mirror(&dirs, max_body, stopper));
    let interruption = async {
        handle.stopped().await;
        tokio::time::sleep(GRACE).await;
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
