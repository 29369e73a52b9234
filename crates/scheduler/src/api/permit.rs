//! From a permit to its exchange.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tracing::Instrument;
use url::Url;

use super::exchange::Exchange;
use super::guard::GrantGuard;
use super::in_flight::InFlight;
use super::linked_urls::LinkedUrls;
use super::page::Page;
use crate::error::Error;
use crate::gate::Grant;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Kind};
use crate::model::status::Reason;
use crate::runtime::core::Core;
use crate::wire::message::{Request, Response};

/// The right to send one request. Only [`Scheduler::next`](crate::Scheduler::next) makes one, and its one fetch spends it.
///
/// Dropping it puts the job back. While it is held, its host gets no other.
#[derive(Debug)]
#[must_use = "a dropped permit is handed out again"]
pub struct Permit(GrantGuard);

impl Permit {
    pub(crate) fn new(core: Arc<Core>, grant: Box<Grant>) -> Self {
        Self(GrantGuard { core, grant: Some(grant), shared_turn: None })
    }

    /// The URL to fetch.
    pub fn url(&self) -> &Url {
        self.job().url()
    }

    /// The job.
    pub fn job(&self) -> &Job {
        &self.0.grant().job
    }

    /// The `Content-Signal` and `Content-Usage` pairs that robots.txt has for this URL.
    pub fn signals(&self) -> Vec<(&str, &str)> {
        self.0.grant().robots.as_ref().map(|robots| robots.signals(self.url().as_str())).unwrap_or_default()
    }

    /// A cheap test for links that were queued lately at no greater depth, which [`Page::finish`] would ignore. It lets a parser drop most
    /// of a page's links before it spends anything on them. It may say `false` of a URL that is known.
    pub fn known_links(&self) -> impl Fn(&Url) -> bool + Send + use<> {
        self.0.known_links()
    }

    /// A list for all of the page's links, which also answers as [`known_links`](Self::known_links) does.
    pub fn linked_urls(&self) -> LinkedUrls {
        let core = &self.0.core;
        let depth = self.job().depth.saturating_add(1);
        LinkedUrls { seen_cache: core.seen_cache.clone(), key: core.policy.url_key, depth, links: Vec::new() }
    }

    /// Says which address the request will go to. `None` if that address has no room: the job is handed out
    /// again when it has.
    pub fn at(mut self, address: IpAddr) -> Option<Self> {
        let grant = self.0.grant.take()?;
        self.0.grant = Some(self.0.core.driver.tell(|gate, now| gate.acquire_address(grant, address, now))?);
        Some(self)
    }

    /// Puts the job back with nothing sent, and has its host wait so long. It is for a client that is not ready for
    /// this host, as while a name is being looked up, and must not keep a permit from the others meanwhile.
    pub fn defer(self, wait: Duration) {
        let token = self.0.grant().token();
        self.0.core.driver.tell(|gate, now| gate.hold(token, wait, Reason::BackOff, now));
    }

    /// Sends the request with your client, and yields the page if there is one.
    ///
    /// robots.txt, sitemaps, redirects and failures are absorbed, and yield `None`. So does a permit that is no
    /// longer good, without calling `client`.
    pub async fn fetch<F>(self, client: impl FnOnce(Request) -> F) -> Result<Option<Page>, Error>
    where
        F: Future<Output = Result<Response, Failure>>,
    {
        match self.send(client).await {
            Some(exchange) => exchange.settle().await,
            None => Ok(None),
        }
    }

    /// The first half of [`fetch`](Self::fetch), for spiders that archive what the scheduler absorbs too.
    /// The host's pause starts as soon as `client` is done.
    pub async fn send<F>(self, client: impl FnOnce(Request) -> F) -> Option<Exchange>
    where
        F: Future<Output = Result<Response, Failure>>,
    {
        let body_limit = match self.job().kind() {
            Kind::Robots => Some(frontier_robots::MAX_BYTES as u64 + 1),
            Kind::Sitemap => Some(frontier_sitemap::MAX_BYTES as u64 + 1),
            _ if self.job().is_check() => Some(crate::wire::evidence::MAX_JUDGED_BYTES),
            Kind::Page | Kind::Asset => None,
        };
        let core = self.0.core.clone();
        let span = tracing::debug_span!("fetch", url = self.url().as_str(), kind = ?self.job().kind(), tries = self.job().tries);
        let mut in_flight = self.begin()?;
        let url = &in_flight.guard.grant().job.url;
        let request = Request {
            url: url.clone(),
            user_agent: core.policy.user_agent.clone(),
            body_limit,
            seed: core.seed_origins.contains(url),
            site: in_flight.guard.grant().job.site().cloned(),
            header_hook: in_flight.header_hook(),
        };
        // The client is called inside `watch`, so that a panic there counts too.
        let answer = pin!(async { client(request).await });
        let answer = in_flight.watch(pin!(timeout(core.policy.timeout, answer.instrument(span)))).await?;
        let too_slow =
            |_| Err(Failure::new(FailureKind::Exchange, format!("no end after {:?}", core.policy.timeout)));
        Some(in_flight.end(answer.unwrap_or_else(too_slow)))
    }

    /// `None` if the permit is no longer good.
    pub(crate) fn begin(mut self) -> Option<InFlight> {
        self.take_shared_turn()?;
        let grant = self.0.grant.as_deref_mut()?;
        let good = self.0.core.driver.read(|gate, now| gate.begin(grant, now));
        good.then(|| InFlight::new(self.0.pass_on()))
    }

    /// `None` if the host must wait for another crawl on this machine. It reads a file, so the gate is not locked.
    fn take_shared_turn(&mut self) -> Option<()> {
        let core = &self.0.core;
        let Some(shared) = &core.shared_pace else { return Some(()) };
        let grant = self.0.grant.take()?;
        let token = grant.token();
        let ask = core.driver.read(|gate, now| gate.turn_request(&grant, now));
        match ask.map(|ask| shared.take_turn(&ask)).transpose() {
            Ok(turn) => {
                self.0.shared_turn = turn.flatten().map(|turn| (turn, token));
                self.0.grant = Some(grant);
                Some(())
            }
            Err((wait, reason)) => {
                core.driver.tell(|gate, now| {
                    gate.hold(token, wait, reason, now);
                    gate.give_back(grant, now);
                });
                None
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(grant) = self.0.grant.take() {
            self.0.core.driver.tell(|gate, now| gate.give_back(grant, now));
        }
    }
}
