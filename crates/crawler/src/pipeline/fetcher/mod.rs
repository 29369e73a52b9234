//! Spends a permit on one exchange. There is no other way to the network.

mod client;
mod issuers;
mod outcome;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use frontier_fetch::{self as fetch, Client, CookieStore, ErrorKind, Request};
use frontier_scheduler::{Exchange, Failure, FailureKind, Job, Kind, Permit, Url};
use http::HeaderValue;
use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, LOCATION, REFERER};

use self::issuers::Issuers;
pub(crate) use self::outcome::MAX_READ_BODY;
use self::outcome::{failure, response, route};
use super::body_filter::BodyFilter;
use super::credentials::Credentials;
use crate::error::{Context, Error};
use crate::scope::{ScopeFilter, ScopeSync};
use crate::settings::Settings;
use crate::state::{JobData, LastCapture};

/// How many bytes of a document are read for links, which bounds the memory for parsing.
pub(crate) const MAX_DOCUMENT: u64 = 32 << 20;
/// For how long a permit is kept for the lookup of a name. Most take less.
const LOOKUP_PATIENCE: Duration = Duration::from_millis(400);
/// The least and the most time that a host is put off while its name or its certificate is awaited.
const MIN_DEFERRAL: Duration = Duration::from_millis(100);
const MAX_DEFERRAL: Duration = Duration::from_secs(4);

/// The HTTP client, with what decides each request's credentials and addresses.
pub(crate) struct Fetcher {
    client: Client,
    issuers: Issuers,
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
        if settings.signing_key.is_some() && settings.signature_agent.is_none() {
            let message = "signing-key needs signature-agent, the URL of the site that publishes the key";
            return Err(Error::Setting(message.into()));
        }
        let client = client::open(&settings, &credentials, spool)?;
        Ok(Self {
            issuers: Issuers::new(client.clone(), scope.clone()),
            client,
            credentials,
            scope,
            settings,
            scope_sync: None,
        })
    }

    /// Refuses what [`new`](Self::new) would, before there is a crawl.
    pub(crate) fn check(settings: &Settings) -> Result<(), Error> {
        if settings.signature_agent.is_some() && settings.signing_key.is_none() && !settings.forget_secrets {
            return Err(Error::Setting(
                "signature-agent needs signing-key; `frontier keygen` makes one".into(),
            ));
        }
        client::open(settings, &Credentials::of(settings)?, PathBuf::new()).map(drop)
    }

    /// Loads the cookies that sites set in earlier runs, and returns what saves them. `None` if they are off.
    pub(crate) fn restore_cookies(&self, path: &Path) -> Result<Option<CookieStore>, Error> {
        self.settings.site_cookies.then(|| self.client.store_cookies(path)).transpose().cannot("read", path)
    }

    /// Sends the request, a conditional one with `previous`, with the `Referer` and the headers that `job_data` has for it.
    ///
    /// `None` if the permit was no longer good.
    pub(crate) async fn send(
        &self,
        permit: Permit,
        previous: Option<&LastCapture>,
        job_data: &JobData,
    ) -> Result<Option<Sent>, Error> {
        let Some(permit) = self.defer_unless_ready(permit).await else { return Ok(None) };
        let kind = permit.job().kind();
        let is_seed = permit.job().stands_for_seed();
        let route = route(&self.client, &self.scope, permit.url()).await;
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
            let (url, began) = (asked.url.clone(), Instant::now());
            let embedding = job_data.embedding.as_deref();
            let referer =
                embedding.and_then(|it| it.policy.referer(&it.referrer, &asked.url)?.try_into().ok());
            let mut request = self.request(asked, kind, is_seed, previous);
            if embedding.is_some_and(|it| it.is_list(&request.url)) {
                request.max_body = request.max_body.min(MAX_DOCUMENT);
                request.is_short = true;
            }
            request.headers.extend(referer.map(|value: HeaderValue| (REFERER, value)));
            let parse = |(name, value): &(String, String)| {
                Some((name.parse::<http::HeaderName>().ok()?, value.parse().ok()?))
            };
            request.headers.extend(job_data.headers.iter().filter_map(parse));
            let fetched = async {
                self.client.fetch(route?, request).await.map_err(|error| {
                    *disk_fault = (error.kind() == ErrorKind::Disk).then(|| error.to_string());
                    self.blame(&error, &url, began)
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

    /// Gives the permit back while its host's name or certificate is awaited, so that other hosts go meanwhile.
    async fn defer_unless_ready(&self, permit: Permit) -> Option<Permit> {
        let waited = match self.issuers.awaited(permit.url()) {
            None => self.client.prefetch(permit.url(), LOOKUP_PATIENCE).await,
            waited => waited,
        };
        let Some(waited) = waited else { return Some(permit) };
        let wait = (waited / 4).clamp(MIN_DEFERRAL, MAX_DEFERRAL);
        // A longer wait in the gate would end the run.
        permit.defer(wait.min(self.settings.longest_wait()));
        None
    }

    /// A server that has left out its intermediate certificate is asked again, at no cost, once that is downloaded.
    fn blame(&self, error: &fetch::Error, url: &Url, began: Instant) -> Failure {
        let Some(file) = error.issuer_urls().first() else { return failure(error) };
        let lack = "the server has left out an intermediate certificate";
        match self.issuers.on_missing(url, error.issuer_urls(), began) {
            Ok(()) => {
                Failure::new(FailureKind::Ours, format_args!("{lack}, which is being downloaded from {file}"))
            }
            Err(cause) => Failure::new(
                FailureKind::Exchange,
                format_args!("{}; {lack}, which cannot be had ({cause})", failure(error)),
            ),
        }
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
