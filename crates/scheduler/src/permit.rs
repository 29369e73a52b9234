use std::net::IpAddr;

use tracing::Instrument;
use url::Url;

use crate::error::Error;
use crate::exchange::Exchange;
use crate::flight::{Ear, Flight};
use crate::gate::{Grant, Tenure};
use crate::job::{Job, Kind};
use crate::message::{Failure, FailureKind, Request, Response};
use crate::page::Page;
use crate::recent::RecentKey;
use crate::scheduler::Scheduler;
use crate::shared_pace::SharedTurn;

/// A grant with the scheduler that it goes back to. It is empty only while it is being dropped.
#[derive(Debug)]
pub(crate) struct Held {
    pub(crate) scheduler: Scheduler,
    pub(crate) grant: Option<Box<Grant>>,
    /// The host's turn among the crawls of this machine, once the exchange has begun.
    pub(crate) shared_turn: Option<(SharedTurn, Tenure)>,
}

impl Held {
    pub(crate) fn grant(&self) -> &Grant {
        self.grant.as_deref().expect("the grant is taken only by what consumes its holder")
    }

    pub(crate) fn pass_on(&mut self) -> Self {
        Self {
            scheduler: self.scheduler.clone(),
            grant: self.grant.take(),
            shared_turn: self.shared_turn.take(),
        }
    }

    pub(crate) fn known_links(&self) -> impl Fn(&Url) -> bool + Send + use<> {
        let core = &self.scheduler.0;
        let (recent, key) = (core.recent.clone(), core.policy.url_key);
        let depth = self.grant().job.depth.saturating_add(1);
        move |url| recent.contains(RecentKey::admitted(key.of(url), depth))
    }

    /// Tells other crawls that the exchange has ended, and what pause the host now asks for.
    pub(crate) fn end_shared_turn(&mut self) {
        if let Some((mut turn, tenure)) = self.shared_turn.take()
            && let Some(pauses) = self.scheduler.0.driver.read(|gate, _| gate.pauses(tenure))
        {
            turn.set_pauses(pauses);
        }
    }
}

/// The right to send one request. Only [`Scheduler::next`] makes one, and its one fetch spends it.
///
/// Dropping it puts the job back. While it is held, its host gets no other.
#[derive(Debug)]
#[must_use = "a dropped permit is handed out again"]
pub struct Permit(Held);

impl Permit {
    pub(crate) fn new(scheduler: Scheduler, grant: Box<Grant>) -> Self {
        Self(Held { scheduler, grant: Some(grant), shared_turn: None })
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

    /// Says which address the request will go to. `None` if that address has no room: the job is handed out
    /// again when it has.
    pub fn at(mut self, address: IpAddr) -> Option<Self> {
        let grant = self.0.grant.take()?;
        self.0.grant = Some(self.0.scheduler.0.driver.tell(|gate, now| gate.seat(grant, address, now))?);
        Some(self)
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
            Kind::Page | Kind::Asset => None,
        };
        let core = self.0.scheduler.0.clone();
        let span = tracing::debug_span!("fetch", url = self.url().as_str(), kind = ?self.job().kind(), tries = self.job().tries);
        let mut flight = self.begin()?;
        let url = &flight.held.grant().job.url;
        let request = Request {
            url: url.clone(),
            user_agent: core.policy.user_agent.clone(),
            body_limit,
            seed: core.seed_origins.contains(url),
            ear: Ear::of(&flight.held),
        };
        // The client is called inside `watch`, so that a panic there counts too.
        let answer = async { client(request).await }.instrument(span);
        let answer = flight.watch(tokio::time::timeout(core.policy.timeout, answer)).await?;
        let too_slow =
            |_| Err(Failure::new(FailureKind::Exchange, format!("no end after {:?}", core.policy.timeout)));
        Some(flight.land(answer.unwrap_or_else(too_slow)))
    }

    /// `None` if the permit is no longer good.
    pub(crate) fn begin(mut self) -> Option<Flight> {
        self.take_shared_turn()?;
        let grant = self.0.grant.as_deref_mut()?;
        let good = self.0.scheduler.0.driver.read(|gate, now| gate.begin(grant, now));
        good.then(|| Flight::new(self.0.pass_on()))
    }

    /// `None` if the host must wait for another crawl on this machine. It reads a file, so the gate is not locked.
    fn take_shared_turn(&mut self) -> Option<()> {
        let core = &self.0.scheduler.0;
        let Some(shared) = &core.shared_pace else { return Some(()) };
        let grant = self.0.grant.take()?;
        let (ask, tenure) = (core.driver.read(|gate, now| gate.turn_request(&grant, now)), grant.tenure());
        match ask.map(|ask| shared.take_turn(&ask)).transpose() {
            Ok(turn) => {
                self.0.shared_turn = turn.flatten().map(|turn| (turn, tenure));
                self.0.grant = Some(grant);
                Some(())
            }
            Err((wait, reason)) => {
                core.driver.tell(|gate, now| {
                    gate.hold(tenure, wait, reason, now);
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
            self.0.scheduler.0.driver.tell(|gate, now| gate.give_back(grant, now));
        }
    }
}
