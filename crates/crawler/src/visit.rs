//! One URL, from its permit to its commit.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use frontier_fetch::Exchange;
use frontier_scheduler::{Failure, FailureKind, Kind, Link, Permit, Url};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;

use crate::Error;
use crate::capturing::{Answer, may_ask_if_changed};
use crate::error::Context;
use crate::fetcher::Fetcher;
use crate::journal::Attachment;
use crate::pages::{Delivery, Page};
use crate::reading::{Reading, is_content};
use crate::trail::Trail;

/// Kibibytes of records that may wait for the journal. One that lies in a file counts as [`LARGE`].
const BACKLOG: u32 = 32 << 10;
const LARGE: u64 = 4 << 10;
/// Handing a smaller body to another thread costs more than reading it.
const SMALL_BODY: u64 = 1024;
/// Judging more links than this would hold up an async thread.
const MANY_LINKS: usize = 2000;

pub(crate) struct Visitor {
    fetcher: Fetcher,
    pass: Arc<AtomicU32>,
    spool: PathBuf,
    /// Bounds the threads that parse and compress, and so their memory.
    cores: Semaphore,
    /// Answers that have a core or are next in line. While it is full, more would only wait and leave the caches.
    undigested: Semaphore,
    backlog: Arc<Semaphore>,
    pub(crate) pages: Option<mpsc::Sender<Delivery>>,
}

/// What is needed of a job once its answer is there.
struct Errand {
    trail: Trail,
    depth: u32,
    kind: Kind,
    signals: Vec<(String, String)>,
    is_known: Box<dyn Fn(&Url) -> bool + Send>,
}

impl Visitor {
    pub(crate) fn new(fetcher: Fetcher, pass: Arc<AtomicU32>, spool: PathBuf) -> Self {
        let threads = std::thread::available_parallelism().map_or(2, usize::from) + 1;
        let (cores, undigested) = (Semaphore::new(threads), Semaphore::new(threads * 4));
        Self {
            fetcher,
            pass,
            spool,
            cores,
            undigested,
            backlog: Semaphore::new(BACKLOG as usize).into(),
            pages: None,
        }
    }

    /// An error ends the crawl, so nothing that a server does is one.
    pub(crate) async fn visit(self: Arc<Self>, permit: Permit) -> Result<(), Error> {
        let job = permit.job();
        let errand = Errand {
            trail: Trail::of(job),
            depth: job.depth(),
            kind: job.kind(),
            is_known: Box::new(permit.known_links()),
            signals: permit.signals().into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        };
        let previous =
            errand.trail.previous(job.url()).filter(|it| may_ask_if_changed(it, &self.fetcher.settings));
        drop(self.undigested.acquire().await);
        let Some((mut exchange, answer)) = self.fetcher.send(permit, previous).await? else { return Ok(()) };
        let Ok(answer) = answer else { return Ok(exchange.settle().await.map(drop)?) };

        let for_reader = self.pages.as_ref().map(|pages| (pages, answer.clone()));
        let is_small =
            answer.body.as_bytes().is_some() && answer.body.len() < SMALL_BODY && !answer.is_encoded();
        let core =
            if is_small { None } else { Some((self.undigested.acquire().await, self.cores.acquire().await)) };
        let Some((links, mut attachment)) = self.digest(answer, errand, is_small).await? else {
            exchange.fail(Failure::new(
                FailureKind::Refused,
                "the answer could not be handled; please report this",
            ));
            return Ok(());
        };
        // Many links take much memory until the store has them, so only a few such pages may wait for it.
        let _core = core.filter(|_| links.len() >= MANY_LINKS);
        if let Some(records) = &attachment.records {
            let kibibytes = records.len().div_ceil(1024).min(LARGE) as u32;
            attachment._room = self.backlog.clone().acquire_many_owned(kibibytes).await.ok();
        }
        let for_reader = for_reader.map(|(pages, answer)| (pages, answer, attachment.note.flags.clone()));
        exchange.attach(attachment);
        let Some(page) = exchange.settle().await? else { return Ok(()) };

        if let Some((pages, answer, flags)) = for_reader
            && !Page::new(page.job(), answer, flags, &self.fetcher.settings).deliver(pages).await
        {
            page.put_back();
            return Ok(());
        }
        let finished = match links.len() {
            ..MANY_LINKS => page.finish(links),
            _ => spawn_blocking(move || page.finish(links)).await?,
        };
        Ok(finished.await?)
    }

    /// Parses, hashes and compresses, off the async threads. `None` if that panicked, or the archive cannot hold the answer.
    async fn digest(
        self: &Arc<Self>,
        answer: Exchange,
        errand: Errand,
        is_small: bool,
    ) -> Result<Option<(Vec<Link>, Attachment)>, Error> {
        let this = self.clone();
        let work = move || {
            let (settings, Errand { trail, depth, kind, signals, is_known }) =
                (&*this.fetcher.settings, errand);
            let previous = trail.previous(&answer.url).cloned();
            let is_content = is_content(kind, &answer, previous.as_ref());
            let reading = if is_content {
                Reading::of(&answer, trail, depth, is_known, settings)
            } else {
                Reading::default()
            };
            let (previous, pass) = (previous.as_ref(), this.pass.load(Ordering::Relaxed));
            let answer =
                Answer { exchange: &answer, reading: &reading, previous, is_content, settings, pass };
            let (note, records) = match answer.keep(signals, &this.spool) {
                Err(cause) if cause.kind() == ErrorKind::InvalidInput => return Ok(None),
                kept => kept.cannot("write to", &this.spool)?,
            };
            Ok(Some((reading.links, Attachment { note, records, _room: None })))
        };
        if is_small {
            return std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Ok(None));
        }

        spawn_blocking(work).await.unwrap_or(Ok(None))
    }
}
