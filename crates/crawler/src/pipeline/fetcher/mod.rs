//! Spends a permit on one exchange. There is no other way to the network.

mod client;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use frontier_fetch::{self as fetch, Client, CookieStore, Cut, ErrorKind, Request, Route};
use frontier_scheduler::{Exchange, Failure, FailureKind, Job, Kind, Permit, Response, Url};
use http::HeaderValue;
use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, LOCATION, REFERER};

use super::body_filter::BodyFilter;
use super::credentials::Credentials;
use crate::error::{Context, Error};
use crate::scope::{PRIVATE_HINT, ScopeFilter, ScopeSync};
use crate::settings::Settings;
use crate::state::{Embedding, LastCapture};

/// How many times its size a large body may inflate to, against compression bombs.
const MAX_INFLATION_RATIO: u64 = 200;
/// How many bytes of a document are read for links, which bounds the memory for parsing.
pub(crate) const MAX_DOCUMENT: u64 = 32 << 20;
/// How many bytes of a body the scheduler may read. Its limits for robots.txt and sitemaps lie below this, and so
/// does [`MAX_DOCUMENT`].
pub(crate) const MAX_READ_BODY: u64 = 64 << 20;

/// The HTTP client, with what decides each request's credentials and addresses.
pub(crate) struct Fetcher {
    client: Client,
    credentials: Credentials,
    pub(super) scope: Arc<ScopeFilter>,
    pub(crate) settings: Arc<Settings>,
    /// Stores the ports that seeds' redirects open. A probe has none.
    pub(crate) scope_sync: Option<Arc<ScopeSync>>,
}

/// An exchange as the scheduler knows it, and what came back or why nothing did.
pub(crate) type Sent = (Exchange, Result<fetch::Exchange, String>);

impl Fetcher {
    /// Opens the HTTP client. Large bodies wait in the folder `spool`.
    pub(crate) fn new(
        settings: Arc<Settings>,
        credentials: Credentials,
        scope: Arc<ScopeFilter>,
        spool: PathBuf,
    ) -> Result<Self, Error> {
        Ok(Self {
            client: client::open(&settings, &credentials, spool)?,
            credentials,
            scope,
            settings,
            scope_sync: None,
        })
    }

    /// Refuses what [`new`](Self::new) would, before there is a crawl.
    pub(crate) fn check(settings: &Settings) -> Result<(), Error> {
        client::open(settings, &Credentials::of(settings)?, PathBuf::new()).map(drop)
    }

    /// Loads the cookies that sites set in earlier runs, and returns what saves them. `None` if they are off.
    pub(crate) fn restore_cookies(&self, path: &Path) -> Result<Option<CookieStore>, Error> {
        self.settings.site_cookies.then(|| self.client.store_cookies(path)).transpose().cannot("read", path)
    }

    /// Sends the request, a conditional one with `previous`, and with `embedding` one that has a `Referer`.
    ///
    /// `None` if the permit was no longer good.
    pub(crate) async fn send(
        &self,
        permit: Permit,
        previous: Option<&LastCapture>,
        embedding: Option<&Embedding>,
    ) -> Result<Option<Sent>, Error> {
        let kind = permit.job().kind();
        let is_seed = permit.job().stands_for_seed();
        let route = self.route(permit.url()).await;
        let admitted = match route.as_ref().ok().and_then(|route| route.address()) {
            Some(address) => permit.at(address),
            None => Some(permit),
        };
        let Some(permit) = admitted else { return Ok(None) };

        let mut result = None;
        let mut disk_error = None;
        let outcome = &mut result;
        let disk_fault = &mut disk_error;
        let exchange = permit.send(|asked| async move {
            let referer =
                embedding.and_then(|it| it.policy.referer(&it.referrer, &asked.url)?.try_into().ok());
            let mut request = self.request(asked, kind, is_seed, previous);
            request.headers.extend(referer.map(|value: HeaderValue| (REFERER, value)));
            let fetched = async {
                self.client.fetch(route?, request).await.map_err(|error| {
                    *disk_fault = (error.kind() == ErrorKind::Disk).then(|| error.to_string());
                    failure(&error)
                })
            };
            outcome.insert(fetched.await).as_ref().map(response).map_err(Failure::clone)
        });
        let exchange = exchange.await;
        if let Some(error) = disk_error {
            return Err(Error::Storage(format!("{error}; make room, then run the same command again")));
        }
        let Some(exchange) = exchange else { return Ok(None) };
        let answer =
            result.map_or(Err("it took too long".into()), |it| it.map_err(|failure| failure.to_string()));
        if let Ok(answer) = &answer {
            self.open_https_upgrade(exchange.job(), answer).await?;
        }
        Ok(Some((exchange, answer)))
    }

    /// Resolves the URL. The port is checked here too, since the redirects on the way to a robots.txt pass no filter.
    async fn route(&self, url: &Url) -> Result<Route, Failure> {
        self.scope.check_port(url).map_err(|reason| Failure::new(FailureKind::Refused, reason))?;
        self.client.route(url, self.scope.reach(url)).await.map_err(|error| failure(&error))
    }

    /// Lets a seed redirect to https on any port of its host. It has to come before the redirect is judged.
    async fn open_https_upgrade(&self, job: &Job, answer: &fetch::Exchange) -> Result<(), Error> {
        let location = answer.headers.get(LOCATION).filter(|_| answer.status.is_redirection());
        let target = location.and_then(|it| Url::parse(&String::from_utf8_lossy(it.as_bytes())).ok());
        self.widen(target.and_then(|target| self.scope.https_upgrade(job, &target))).await
    }

    /// Brings into scope the folder where a seed's redirects have ended, or that its page refreshes to. It has to come
    /// before the page's links are judged.
    pub(super) async fn follow_seed(&self, job: &Job, refresh: Option<&Url>) -> Result<(), Error> {
        self.widen(self.scope.folder_after_redirect(job.url())).await?;
        self.widen(refresh.and_then(|target| self.scope.folder_after_refresh(job.url(), target))).await
    }

    async fn widen(&self, block: Option<Vec<u8>>) -> Result<(), Error> {
        match (block, &self.scope_sync) {
            (Some(block), Some(sync)) => drop(sync.widen(&block).await?),
            (Some(block), None) => self.scope.widen(&block),
            (None, _) => {}
        }
        Ok(())
    }

    fn request(
        &self,
        asked: frontier_scheduler::Request,
        kind: Kind,
        is_seed: bool,
        previous: Option<&LastCapture>,
    ) -> Request {
        let mut request = Request::new(asked.url.clone());
        request.max_body = asked.body_limit.unwrap_or(self.settings.max_body.0);
        request.secret_headers = self.credentials.headers_for(&request.url, &self.scope.seed_index());
        request.user_cookies = self.scope.seed_index().trusts_host(&request.url);
        if let Some(last_capture) = previous {
            for (name, value) in
                [(IF_NONE_MATCH, &last_capture.etag), (IF_MODIFIED_SINCE, &last_capture.last_modified)]
            {
                request
                    .headers
                    .extend(value.as_deref().and_then(|value| Some((name, value.try_into().ok()?))));
            }
        }
        let may_reject =
            matches!(kind, Kind::Page | Kind::Asset) && BodyFilter(&self.settings).rejects_some();
        let settings = self.settings.clone();
        request.wanted = Some(Arc::new(move |status, headers| {
            asked.saw_headers(headers);
            !may_reject
                || !status.is_success()
                || BodyFilter(&settings).is_worth_reading(&asked.url, headers, is_seed)
        }));
        request
    }
}

/// How far a body may be decoded.
pub(crate) fn inflation_limit(answer: &fetch::Exchange, max_body: u64) -> u64 {
    answer.body.len().saturating_mul(MAX_INFLATION_RATIO).max(MAX_DOCUMENT).min(max_body)
}

fn response(answer: &fetch::Exchange) -> Response {
    let url = answer.url.clone();
    let headers = answer.headers.clone();
    let size = answer.body.len();
    let body = answer.clone();
    let response = Response::streamed(url, answer.status, headers, size, move || body.decoded(MAX_READ_BODY));
    match answer.cut {
        Some(Cut::Time) => response.broken("the body stalled, or took longer than the timeout"),
        Some(Cut::Length | Cut::Unwanted | Cut::Stream) | None => response,
        Some(_) => response.broken("the connection broke before the body ended"),
    }
}

fn failure(error: &fetch::Error) -> Failure {
    let kind = match error.kind() {
        ErrorKind::Guarded => {
            return Failure::new(FailureKind::Refused, format_args!("{error} {PRIVATE_HINT}"));
        }
        ErrorKind::Untrusted => {
            return Failure::new(FailureKind::Exchange, format_args!("{error} (ca-file)"));
        }
        ErrorKind::BadUrl => FailureKind::Refused,
        ErrorKind::NoSuchName => FailureKind::NoSuchName,
        ErrorKind::Unreachable => FailureKind::Unreachable,
        ErrorKind::Stale | ErrorKind::Resend | ErrorKind::Local | ErrorKind::Disk => FailureKind::Ours,
        _ => FailureKind::Exchange,
    };
    Failure::new(kind, error)
}
