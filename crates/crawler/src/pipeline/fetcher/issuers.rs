//! Downloads the intermediate certificates that servers leave out.
//!
//! Such a file is no part of the crawl: it has no scope, budget or record, and every worker of a shared crawl needs
//! it. So it passes a gate of its own, in memory, which reads the robots.txt of its host, and shares that host's pace
//! with the crawl as another crawl on this machine would.

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use frontier_fetch::{Client, Request};
use frontier_scheduler::{
    Error, Failure, Host, Job, Link, Outcome, Page, Permit, Report, Scheduler, Sitemaps, Url,
};
use tokio::task::JoinSet;
use url::Origin;

use super::outcome::{failure, response, route};
use crate::scope::ScopeFilter;

const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_REDIRECTS: u8 = 5;
const MAX_DOWNLOAD_TIME: Duration = Duration::from_secs(300);
/// How many files one origin may name in a run, and all of them together.
const MAX_FILES_PER_ORIGIN: usize = 8;
const MAX_FILES: usize = 10_000;
/// How many downloads go on at once, and how many gates are kept between them. Each gate has two threads.
const MAX_GATES: usize = 16;
/// How soon a file that did not help is downloaded again.
const RETRY_INTERVAL: Duration = Duration::from_secs(600);

/// Dropping it ends the downloads.
pub(super) struct Issuers {
    shared: Arc<Shared>,
    tasks: Mutex<JoinSet<()>>,
}

struct Shared {
    client: Client,
    scope: Arc<ScopeFilter>,
    room: tokio::sync::Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    downloads: HashMap<Url, Download>,
    named_by: HashMap<Origin, Vec<Url>>,
    /// A host's downloads take turns at its gate, which keeps its robots.txt.
    gates: HashMap<Host, Arc<tokio::sync::Mutex<Option<Scheduler>>>>,
}

struct Download {
    began: Instant,
    /// When it ended, and why the file is not there, if it is not.
    ended: Option<(Instant, Option<String>)>,
    /// Only the first spares tries, or a file that never helps would keep its sites from being given up.
    is_first: bool,
}

enum Fetched {
    /// An answer's body, or why it is of no use.
    File(Result<Vec<u8>, String>),
    /// What became of the last URL on the way.
    Nothing(Option<Outcome>),
}

impl Issuers {
    pub(super) fn new(client: Client, scope: Arc<ScopeFilter>) -> Self {
        let shared =
            Shared { client, scope, room: tokio::sync::Semaphore::new(MAX_GATES), state: Mutex::default() };
        Self { shared: shared.into(), tasks: Mutex::default() }
    }

    /// For how long a download has been going on that the origin of `url` waits for.
    pub(super) fn awaited(&self, url: &Url) -> Option<Duration> {
        let state = lock(&self.shared.state);
        let named = state.named_by.get(&(!state.named_by.is_empty()).then(|| url.origin())?)?;
        let mut downloads = named.iter().filter_map(|file| state.downloads.get(file));
        downloads.find(|it| it.ended.is_none()).map(|it| it.began.elapsed())
    }

    /// A handshake for `url` that `began` then has lacked the certificate at one of `files`. `Ok` if the next may
    /// have it, and else why not.
    pub(super) fn on_missing(&self, url: &Url, files: &[Url], began: Instant) -> Result<(), String> {
        let mut state = lock(&self.shared.state);
        let State { downloads, named_by, .. } = &mut *state;
        let named = named_by.entry(url.origin()).or_default();
        let mut cause = "too many have been named".to_owned();
        for file in files {
            let is_new = !downloads.contains_key(file);
            if !named.contains(file) {
                if named.len() >= MAX_FILES_PER_ORIGIN || (is_new && downloads.len() >= MAX_FILES) {
                    continue;
                }
                named.push(file.clone());
            }
            let download = downloads.entry(file.clone()).or_insert_with(|| self.start(file, true));
            match &download.ended {
                ended if download.is_first && ended.as_ref().is_none_or(|(at, _)| *at > began) => {
                    return Ok(());
                }
                None => cause = format!("{file} is being tried again"),
                Some((at, failure)) => {
                    cause =
                        format!("{file}: {}", failure.as_deref().unwrap_or("it holds another certificate"));
                    if at.elapsed() >= RETRY_INTERVAL {
                        *download = self.start(file, false);
                    }
                }
            }
        }
        Err(cause)
    }

    fn start(&self, file: &Url, is_first: bool) -> Download {
        let (shared, file) = (self.shared.clone(), file.clone());
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            let failure = shared.download(&file).await.err();
            tracing::info!(
                "the intermediate certificate {file}: {}",
                failure.as_deref().unwrap_or("downloaded")
            );
            if let Some(download) = lock(&shared.state).downloads.get_mut(&file) {
                download.ended = Some((Instant::now(), failure));
            }
        });
        Download { began: Instant::now(), ended: None, is_first }
    }
}

impl Shared {
    async fn download(&self, file: &Url) -> Result<(), String> {
        let gate = {
            let gates = &mut lock(&self.state).gates;
            if gates.len() >= MAX_GATES {
                gates.retain(|_, gate| Arc::strong_count(gate) > 1);
            }
            gates.entry(Host::of(file)).or_default().clone()
        };
        let mut gate = gate.lock().await;
        let _room = self.room.acquire().await;
        let (scheduler, bytes) = loop {
            let is_kept = gate.is_some();
            let scheduler =
                gate.take().map_or_else(|| self.new_gate(), Ok).map_err(|cause| cause.to_string())?;
            let fetched = tokio::time::timeout(MAX_DOWNLOAD_TIME, self.fetch(&scheduler, file)).await;
            match fetched.map_err(|_| "it took too long")?.map_err(|cause| cause.to_string())? {
                Fetched::File(bytes) => break (scheduler, bytes?),
                // The way has led to a URL that this gate fetched for another file, and will not fetch again.
                Fetched::Nothing(Some(last)) if is_kept && matches!(last.status(), Some(200..400)) => {}
                Fetched::Nothing(Some(last)) => return Err(last.to_string()),
                Fetched::Nothing(None) => return Err("its host asks for too long a wait".into()),
            }
        };
        self.client.add_intermediates(file, &bytes).then_some(()).ok_or("it holds no certificate")?;
        // After a failure the gate goes, since it would not ask for the same URL again.
        *gate = Some(scheduler);
        Ok(())
    }

    fn new_gate(&self) -> Result<Scheduler, Error> {
        let (settings, scope) = (self.scope.settings(), self.scope.clone());
        settings
            .scheduler_builder()
            .filter(move |job: &Job| scope.check_exclude(job.url()))
            .purpose(None)
            .sitemaps(Sitemaps::None)
            .follow_host_line(false)
            .keep_open(false)
            .max_redirects(MAX_REDIRECTS)
            .max_wait(MAX_DOWNLOAD_TIME)
            .max_pages(None)
            .max_pages_per_host(None)
            .max_bytes(None)
            .build()
    }

    async fn fetch(&self, scheduler: &Scheduler, file: &Url) -> Result<Fetched, Error> {
        scheduler.add([Link::asset(file.clone())]).await?;
        let mut bytes = None;
        while let Some(permit) = scheduler.next().await? {
            if let Some((page, body)) = self.send(permit).await? {
                page.finish(Vec::<Link>::new()).await?;
                bytes = Some(body);
            }
        }
        if let Some(bytes) = bytes {
            return Ok(Fetched::File(bytes));
        }
        let (mut reports, mut last) = (scheduler.reports(), None::<Report>);
        while let Some(report) = reports.next().await? {
            last = last.filter(|last| last.at > report.at).or(Some(report));
        }
        Ok(Fetched::Nothing(last.map(|report| report.outcome)))
    }

    /// Spends a permit. No credential of the user's goes with the request.
    async fn send(&self, permit: Permit) -> Result<Option<(Page, Result<Vec<u8>, String>)>, Error> {
        let mut body = Err(String::new());
        let kept = &mut body;
        let page = permit.fetch(|asked| async move {
            let mut request = Request::new(asked.url.clone());
            request.max_body = asked.body_limit.unwrap_or(MAX_FILE_BYTES);
            request.user_cookies = false;
            let route = route(&self.client, &self.scope, &request.url).await?;
            let answer = self.client.fetch(route, request).await.map_err(|error| failure(&error))?;
            let mut bytes = Vec::new();
            *kept = match answer.decoded(MAX_FILE_BYTES).read_to_end(&mut bytes) {
                _ if !answer.status.is_success() => Err(format!("HTTP {}", answer.status)),
                Ok(_) if answer.cut.is_none() => Ok(bytes),
                _ => Err(format!("it is broken, or longer than {} KiB", MAX_FILE_BYTES >> 10)),
            };
            Ok::<_, Failure>(response(&answer))
        });
        let page = page.await?;
        Ok(page.map(|page| (page, body)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
