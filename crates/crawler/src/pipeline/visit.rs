//! One URL, from its permit to its commit.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use frontier_fetch as fetch;
use frontier_judge::{Fingerprint, Shown, Signature};
use frontier_links::Format;
use frontier_scheduler::{Failure, FailureKind, Kind, Link, LinkedUrls, Permit, Url};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;

use super::body_filter::BodyFilter;
use super::capture::{CaptureBuilder, may_ask_if_changed};
use super::extract::{Extracted, is_content, is_xml_with_assets, shown_by_file};
use super::fetcher::Fetcher;
use super::follow::Position;
use super::journal::Attachment;
use super::page::{Delivery, Page};
use super::rendered::keep_rendering;
use crate::error::{Context, Error};
use crate::record::{Change, Flag};
use crate::state::JobData;

/// How many kibibytes of WARC records may wait for the journal, which bounds their memory.
const MAX_BACKLOG_KIB: u32 = 32 << 10;
/// The most that one answer's records count for in the backlog, since larger ones lie in a file.
const MAX_SHARE_KIB: u64 = 4 << 10;
/// A body of fewer bytes, with no content coding, is processed in place. That takes a few milliseconds at most, and
/// handing it to another thread would add a tenth.
const SMALL_BODY: u64 = 128 << 10;
/// From this many links on, they are judged on a blocking thread, so as not to hold up an async one.
const MANY_LINKS: usize = 2000;

/// Takes each permit through the pipeline.
pub(crate) struct Visitor {
    fetcher: Fetcher,
    pass: Arc<AtomicU32>,
    spool: PathBuf,
    /// Bounds the threads that parse and compress, and so their memory.
    cores: Semaphore,
    /// Bounds the answers that have a core or are next in line. More would only wait, and drop out of the CPU's caches.
    unprocessed: Semaphore,
    backlog: Arc<Semaphore>,
    pub(crate) pages: Option<mpsc::Sender<Delivery>>,
}

/// What is needed of a job once its answer is there.
struct JobContext {
    job_data: JobData,
    position: Position,
    kind: Kind,
    /// Whether it is in the crawl only as a linked file, and so must not prove to be a page.
    is_only_file: bool,
    signals: Vec<(String, String)>,
    linked: LinkedUrls,
}

/// What an answer comes to.
struct Processed {
    links: Vec<Link>,
    is_page: bool,
    /// Whether it is XML, which the scheduler may read as a feed.
    is_xml: bool,
    refresh: Option<Url>,
    /// All that it links to, if it is a page or an asset.
    linked: Option<LinkedUrls>,
    signature: Option<Signature>,
    shown: Option<Shown>,
    attachment: Attachment,
}

impl Visitor {
    pub(crate) fn new(fetcher: Fetcher, pass: Arc<AtomicU32>, spool: PathBuf) -> Self {
        let threads = std::thread::available_parallelism().map_or(2, usize::from) + 1;
        let cores = Semaphore::new(threads);
        let unprocessed = Semaphore::new(threads * 4);
        Self {
            fetcher,
            pass,
            spool,
            cores,
            unprocessed,
            backlog: Semaphore::new(MAX_BACKLOG_KIB as usize).into(),
            pages: None,
        }
    }

    /// Fetches, processes and commits one URL. An error ends the crawl, so nothing that a server does is one.
    pub(crate) async fn visit(self: Arc<Self>, permit: Permit) -> Result<(), Error> {
        let job = permit.job();
        let mut job_data = JobData::of(job);
        job_data.rendering.take_if(|state| state.page != job.fingerprint().0);
        let context = JobContext {
            is_only_file: job.kind() == Kind::Page && self.fetcher.scope.admits_only_as_file(job, &job_data),
            job_data,
            position: Position::of(job),
            kind: job.kind(),
            linked: permit.linked_urls(),
            signals: permit.signals().into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        };
        let may_be_feed = context.job_data.linked_from_seed && self.fetcher.settings.reads_sitemaps();
        let earlier = context.job_data.previous(job.url()).and_then(|previous| previous.signature);
        let previous =
            context.job_data.previous(job.url()).filter(|it| may_ask_if_changed(it, &self.fetcher.settings));
        drop(self.unprocessed.acquire().await);
        let Some((mut exchange, answer)) = self.fetcher.send(permit, previous, &context.job_data).await?
        else {
            return Ok(());
        };
        let Ok(answer) = answer else { return Ok(exchange.settle().await.map(drop)?) };

        let for_reader = self.pages.as_ref().map(|pages| (pages, answer.clone()));
        let is_small =
            answer.body.as_bytes().is_some() && answer.body.len() < SMALL_BODY && !answer.is_encoded();
        let core = if is_small {
            None
        } else {
            Some((self.unprocessed.acquire().await, self.cores.acquire().await))
        };
        let Some(Processed { links, is_page, is_xml, refresh, linked, signature, shown, mut attachment }) =
            self.process(answer, context, is_small).await?
        else {
            exchange.fail(Failure::new(
                FailureKind::Refused,
                "the answer could not be handled; please report this",
            ));
            return Ok(());
        };
        // Many links take much memory until the store has them, so only a few such pages may wait for it.
        let _core = core.filter(|_| links.len() >= MANY_LINKS);
        if let Some(records) = &attachment.records {
            let kibibytes = records.len().div_ceil(1024).min(MAX_SHARE_KIB) as u32;
            attachment._backlog_share = self.backlog.clone().acquire_many_owned(kibibytes).await.ok();
        }
        let for_reader = for_reader.map(|(pages, answer)| (pages, answer, attachment.info.flags.clone()));
        exchange.set_changed(attachment.info.change.is_some_and(|change| change != Change::Unchanged));
        linked.into_iter().for_each(|linked| exchange.set_links(linked));
        if exchange.job().stands_for_seed() && is_page {
            self.fetcher.follow_seed(exchange.job(), refresh.as_ref()).await?;
        }
        if is_xml {
            exchange.set_enclosures(links.clone());
        }
        if is_xml && may_be_feed {
            exchange.read_if_feed();
        }
        exchange.attach(attachment);
        exchange.set_signatures(signature, earlier);
        let Some(mut page) = exchange.settle().await? else { return Ok(()) };
        // Each link carries its page's `nofollow` to the scope filter.
        page.ignore_nofollow();
        if let Some(shown) = shown {
            page.set_shown(shown);
        }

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

    /// Parses, hashes and compresses, off the async threads unless it `is_small`. `None` if that panicked, or the archive cannot hold
    /// the answer.
    async fn process(
        self: &Arc<Self>,
        answer: fetch::Exchange,
        context: JobContext,
        is_small: bool,
    ) -> Result<Option<Processed>, Error> {
        let this = self.clone();
        let work = move || {
            let settings = &*this.fetcher.settings;
            let JobContext { job_data, position, kind, is_only_file, signals, linked } = context;
            let linked = RefCell::new(linked);
            let is_known = |url: &Url| linked.borrow_mut().insert(url);
            let previous = job_data.previous(&answer.url).cloned();
            let is_content = is_content(kind, &answer, previous.as_ref());
            let extract = || Extracted::of(&answer, &job_data, position, is_known, &this.fetcher.scope);
            let mut extracted = match kind {
                _ if is_content => extract(),
                Kind::Sitemap if settings.mirror && is_xml_with_assets(&answer) => {
                    let Extracted { links, format, .. } = extract();
                    Extracted { links, format, ..Extracted::default() }
                }
                Kind::Robots if BodyFilter(settings).withholds_stray_page(&answer) => {
                    Extracted { flags: vec![Flag::Withheld], ..Extracted::default() }
                }
                _ => Extracted::default(),
            };
            if is_only_file && extracted.is_page {
                extracted.reject();
            } else if is_only_file {
                extracted.links.retain(Link::is_asset);
            }
            // Some links, such as those of headers, were not asked about.
            extracted.links.iter().for_each(|link| _ = is_known(link.url()));
            let linked = is_content.then(|| linked.into_inner());
            let previous = previous.as_ref();
            let pass = this.pass.load(Ordering::Relaxed);
            let builder = CaptureBuilder {
                answer: &answer,
                extracted: &extracted,
                previous,
                is_content,
                embedding: job_data.embedding.as_deref(),
                settings,
                pass,
            };
            let (mut info, records) = match builder.build(signals, &this.spool) {
                Err(cause) if cause.kind() == ErrorKind::InvalidInput => return Ok(None),
                kept => kept.cannot("write to", &this.spool)?,
            };
            job_data.rendering.iter().for_each(|state| keep_rendering(state, &mut info));
            let signature = extracted.fingerprint.as_ref().map(Fingerprint::signature);
            let shown = extracted.fingerprint.map(Shown::from).or_else(|| shown_by_file(&answer));
            let attachment = Attachment { info, records, _backlog_share: None };
            let Extracted { links, is_page, format, refresh, .. } = extracted;
            let is_xml = format == Some(Format::Xml);
            Ok(Some(Processed { links, is_page, is_xml, refresh, linked, signature, shown, attachment }))
        };
        if is_small {
            return std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Ok(None));
        }

        spawn_blocking(work).await.unwrap_or(Ok(None))
    }
}
