//! A scheduler whose permits are spent in the background, so that Python sees only pages.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};

use frontier_scheduler::{Error, IntoLink, Job, Outcome, Permit, Sitemaps};
use pyo3::prelude::*;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::call::Call;
use crate::client::{BuiltIn, Outbox, ToPython};
use crate::convert::count;
use crate::error::{closed, raised};
use crate::page::{GivenLink, Page};
use crate::process::{Owned, lock};
use crate::settings::Settings;

#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Scheduler {
    crawl: Owned<Arc<Crawl>>,
    #[pyo3(get)]
    outbox: Py<Outbox>,
}

impl Scheduler {
    fn crawl(&self) -> PyResult<Arc<Crawl>> {
        self.crawl.lock()?.clone().ok_or_else(closed)
    }
}

#[pymethods]
impl Scheduler {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "PyO3 names the argument that has a wrong type")]
    fn new(
        py: Python<'_>,
        settings: &Settings,
        only_hosts: Option<Vec<String>>,
        max_depth: Option<i64>,
        max_pages: Option<i64>,
        sitemaps: bool,
        allow_private: bool,
        has_client: bool,
    ) -> PyResult<Self> {
        let limit =
            |name, value: Option<i64>| value.map(|value| count(name, value, 0..=i64::MAX)).transpose();
        let (max_depth, max_pages) = (limit("max_depth", max_depth)?, limit("max_pages", max_pages)?);
        let concurrency = settings.concurrency;
        let scheduler =
            settings.open(py, |mut builder| {
                if let Some(hosts) = only_hosts {
                    builder = builder.only_hosts(hosts);
                }
                if let Some(max) = max_depth {
                    let reason = format!("deeper than {max}");
                    builder = builder.filter(move |job: &Job| {
                        if i64::from(job.depth()) > max { Err(reason.clone()) } else { Ok(()) }
                    });
                }
                let sitemaps = if sitemaps { Sitemaps::OfSeeds } else { Sitemaps::None };
                builder.sitemaps(sitemaps).max_pages(max_pages.map(|max| max as u64)).build()
            })?;
        let (to_python, outbox) = Outbox::new(py)?;
        let client = match has_client {
            true => Client::Python(to_python),
            false => Client::BuiltIn(BuiltIn::new(allow_private)),
        };
        let crawl = Crawl {
            scheduler,
            client,
            concurrency,
            run: Mutex::default(),
            line: ().into(),
            closing: watch::Sender::new(false),
        };
        Ok(Self { crawl: Owned::new(Arc::new(crawl)), outbox })
    }

    fn add(&self, seeds: &Bound<'_, PyAny>) -> PyResult<Call> {
        let crawl = self.crawl()?;
        let seeds = GivenLink::all(seeds)?;
        let seeds: Vec<_> =
            seeds.iter().map(|seed| seed.into_link(None)).collect::<Result<_, _>>().map_err(raised)?;
        Ok(Call::new(async move { crawl.scheduler.add(seeds).await.map_err(raised) }))
    }

    fn next(&self) -> PyResult<Call> {
        let crawl = self.crawl()?;
        Ok(Call::new(async move {
            let page = crawl.while_open(crawl.next()).await.and_then(Option::transpose).map_err(raised)?;
            Ok(page.and_then(|mut page| page.0.take()).map(Page::from))
        }))
    }

    fn ending(&self) -> PyResult<Option<String>> {
        Ok(self.crawl()?.scheduler.ending().map(|ending| format!("{ending:?}").to_lowercase()))
    }

    fn counters(&self) -> PyResult<BTreeMap<&'static str, u64>> {
        let counters = self.crawl()?.scheduler.counters();
        Ok(BTreeMap::from([
            ("fetched", counters.fetched),
            ("queued", counters.queued),
            ("forbidden", counters.forbidden),
            ("postponed", counters.postponed),
            ("failed", counters.failed),
            ("left_out", counters.left_out),
            ("duplicate", counters.duplicate),
            ("bytes", counters.bytes),
        ]))
    }

    /// The URLs without an answer in one slice of the reports, each with the reason, and where the next slice begins.
    fn skipped(&self, cursor: u64) -> PyResult<Call> {
        let crawl = self.crawl()?;
        Ok(Call::new(async move {
            let (mut reports, next) = crawl.scheduler.reports_from(cursor, 2000).await.map_err(raised)?;
            reports.retain(|report| {
                !matches!(report.outcome, Outcome::Fetched { .. } | Outcome::Redirected { .. })
            });
            let skipped =
                reports.iter().map(|report| (report.job.url().to_string(), report.outcome.to_string()));
            Ok((skipped.collect::<Vec<_>>(), next))
        }))
    }

    fn close(&self) -> PyResult<Call> {
        let crawl = self.crawl.take()?;
        crawl.iter().for_each(|crawl| crawl.closing.send_modify(|closing| *closing = true));
        Ok(Call::new(async move {
            let Some(crawl) = crawl else { return Ok(()) };
            let run = lock(&crawl.run).take();
            if let Some(mut run) = run {
                while run.recv().await.is_some() {}
            }
            crawl.scheduler.close().await.map_err(raised)
        }))
    }
}

#[derive(Clone)]
enum Client {
    Python(ToPython),
    BuiltIn(BuiltIn),
}

impl Client {
    async fn fetch(self, permit: Permit) -> Result<Option<Unread>, Error> {
        let page = match self {
            Self::Python(client) => permit.fetch(|request| client.get(request)).await,
            Self::BuiltIn(client) => permit.fetch(|request| client.get(request)).await,
        };
        Ok(page?.map(|mut page| {
            page.set_shown(page.shown());
            Unread(Some(page))
        }))
    }
}

/// A page that Python has not been given. If it never is, no try is counted.
struct Unread(Option<frontier_scheduler::Page>);

impl Drop for Unread {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(frontier_scheduler::Page::put_back);
    }
}

struct Crawl {
    scheduler: frontier_scheduler::Scheduler,
    client: Client,
    concurrency: usize,
    /// The pages of the run that is going on. No caller keeps it locked, since Python may never poll that one again.
    run: Mutex<Option<mpsc::Receiver<Result<Unread, Error>>>>,
    /// The channel wakes one caller, so the others wait here.
    line: tokio::sync::Mutex<()>,
    closing: watch::Sender<bool>,
}

impl Crawl {
    /// Does the work, unless the scheduler is closed first.
    async fn while_open<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut closing = self.closing.subscribe();
        tokio::select! {
            biased;
            _ = closing.wait_for(|closing| *closing) => Err(Error::Closed),
            done = work => Ok(done),
        }
    }

    async fn next(self: &Arc<Self>) -> Option<Result<Unread, Error>> {
        let _first = self.line.lock().await;
        loop {
            let is_new = lock(&self.run).is_none();
            let page =
                poll_fn(|context| lock(&self.run).get_or_insert_with(|| self.start_run()).poll_recv(context));
            if let Some(page) = page.await {
                return Some(page);
            }
            *lock(&self.run) = None;
            // A run that ended before this call has not seen the seeds that were added since.
            if is_new {
                return None;
            }
        }
    }

    fn start_run(self: &Arc<Self>) -> mpsc::Receiver<Result<Unread, Error>> {
        let (pages, receiver) = mpsc::channel(self.concurrency);
        let crawl = self.clone();
        tokio::spawn(async move {
            let mut fetches = JoinSet::new();
            drop(crawl.while_open(crawl.spend_permits(&pages, &mut fetches)).await);
            fetches.shutdown().await;
        });
        receiver
    }

    /// Each fetch has room for its page before it begins, so no more are fetched ahead than the channel holds.
    async fn spend_permits(&self, pages: &mpsc::Sender<Result<Unread, Error>>, fetches: &mut JoinSet<()>) {
        while let Ok(room) = pages.clone().reserve_owned().await {
            let permit = match self.scheduler.next().await {
                Ok(Some(permit)) => permit,
                Ok(None) => return,
                Err(error) => return drop(room.send(Err(error))),
            };
            let fetch = self.client.clone().fetch(permit);
            fetches.spawn(async move { drop(fetch.await.transpose().map(|page| room.send(page))) });
            while fetches.try_join_next().is_some() {}
        }
    }
}
