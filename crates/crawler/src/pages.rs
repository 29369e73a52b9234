//! The stream of pages.

use std::io::{self, Read};

use frontier_fetch::Exchange;
use frontier_scheduler::Job;
use http::{HeaderMap, StatusCode};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use url::Url;

use crate::fetcher::inflation_limit;
use crate::{Error, Flag, Handle, Settings, Summary};

/// A page, and the way to say that the reader is done with it.
pub(crate) type Delivery = (Page, oneshot::Sender<()>);

/// The final answer for a page or an asset, a 404 included.
#[derive(Debug, Clone)]
pub struct Page {
    answer: Exchange,
    referrer: Option<String>,
    depth: u32,
    flags: Vec<Flag>,
    limit: u64,
}

impl Page {
    pub(crate) fn new(job: &Job, answer: Exchange, flags: Vec<Flag>, settings: &Settings) -> Self {
        let limit = inflation_limit(&answer, settings.max_body.0);
        Self { answer, referrer: job.referrer().map(String::from), depth: job.depth(), flags, limit }
    }

    /// Says whether the reader is done with it.
    pub(crate) async fn deliver(self, pages: &mpsc::Sender<Delivery>) -> bool {
        let (done, is_done) = oneshot::channel();
        pages.send((self, done)).await.is_ok() && is_done.await.is_ok()
    }

    /// The URL that answered.
    pub fn url(&self) -> &Url {
        &self.answer.url
    }

    /// The HTTP status. In a refresh, a page that has not changed may be a 304 with no body.
    pub fn status(&self) -> StatusCode {
        self.answer.status
    }

    /// The response's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.answer.headers
    }

    /// The page, sitemap or redirect that it was first found on.
    pub fn referrer(&self) -> Option<&str> {
        self.referrer.as_deref()
    }

    /// Links from a seed.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// What the page asks of crawlers, such as [`Flag::Noindex`], and whether its body is whole.
    pub fn flags(&self) -> &[Flag] {
        &self.flags
    }

    /// Reads the body, with its content coding undone. A large one is read from disk, so this may block.
    pub fn reader(&self) -> impl Read + Send + use<> {
        self.answer.decoded(self.limit)
    }

    /// The whole of [`reader`](Self::reader), in memory.
    pub fn body(&self) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        self.reader().read_to_end(&mut body).map(|_| body)
    }
}

/// The pages of a running crawl. Fetching pauses while `concurrency` of them wait to be read.
///
/// A page is marked done when the next is asked for, so after a crash none is missed, though some may come
/// again. Dropping the stream stops the crawl.
#[derive(Debug)]
pub struct Pages {
    pub(crate) deliveries: mpsc::Receiver<Delivery>,
    pub(crate) last: Option<oneshot::Sender<()>>,
    pub(crate) run: JoinHandle<Result<Summary, Error>>,
    pub(crate) handle: Handle,
}

impl Pages {
    /// The next page, or `None` when the crawl is over; [`finish`](Self::finish) then says how it ended.
    pub async fn next(&mut self) -> Option<Page> {
        self.release_last();
        let (page, done) = self.deliveries.recv().await?;
        self.last = Some(done);
        Some(page)
    }

    /// Stops the crawl if it is still running, and closes it. Pages that were not read stay queued.
    pub async fn finish(mut self) -> Result<Summary, Error> {
        self.release_last();
        if !self.deliveries.is_closed() {
            self.handle.stop();
        }
        self.deliveries.close();
        while self.deliveries.try_recv().is_ok() {}
        (&mut self.run).await?
    }

    fn release_last(&mut self) {
        // The crawl may have stopped waiting.
        let _ = self.last.take().map(|done| done.send(()));
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.handle.stop();
    }
}
