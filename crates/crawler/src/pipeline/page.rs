//! A page as the library's user gets it.

use std::io::{self, Read};

use frontier_content::{Body, Content, Form, MAX_BYTES};
use frontier_fetch::Exchange;
use frontier_scheduler::Job;
use http::{HeaderMap, StatusCode};
use tokio::sync::{mpsc, oneshot};
use url::Url;

use super::body_filter::content_type;
use super::fetcher::MAX_DOCUMENT;
use crate::record::Flag;
use crate::settings::Settings;

/// How many times its size a large body may inflate to in memory, against compression bombs.
const MAX_INFLATION_RATIO: u64 = 200;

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
        let limit = settings.max_body.0;
        Self { answer, referrer: job.referrer().map(String::from), depth: job.depth(), flags, limit }
    }

    /// Hands the page to the reader and waits. Says whether the reader is done with it.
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

    /// The whole of [`reader`](Self::reader), in memory. It fails if that is over 32 MiB and 200 times the size sent.
    pub fn body(&self) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        let limit = self.answer.body.len().saturating_mul(MAX_INFLATION_RATIO).max(MAX_DOCUMENT);
        self.answer.decoded(limit.min(self.limit)).read_to_end(&mut body).map(|_| body)
    }

    /// Its content, as an [export](crate::Export::content) gives it. `None` unless it is a 2xx answer with HTML, plain
    /// text or Markdown. Whether it may be used is for its [`flags`](Self::flags) to say.
    ///
    /// It blocks, usually for milliseconds.
    pub fn content(&self, form: Form) -> io::Result<Option<Content>> {
        if !self.status().is_success() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.reader().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let content_type = content_type(self.headers());
        let language = self.headers().get(http::header::CONTENT_LANGUAGE).and_then(|it| it.to_str().ok());
        Ok(Body::new(&bytes, self.url(), content_type.as_deref()).content_language(language).content(form))
    }
}
