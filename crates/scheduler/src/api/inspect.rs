//! Questions about what is stored.

use url::Url;

use super::scheduler::Scheduler;
use crate::error::Error;
use crate::gate::{Origin, RobotsState};
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::identity::has_session;
use crate::model::job::Job;
use crate::model::link::url_of_host;
use crate::model::report::{Outcome, Report};
use crate::model::robots_file::SavedRules;
use crate::model::status::HostStatus;
use crate::runtime::driver::Driver;
use crate::runtime::store_worker::{StoreWorker, decode_host};
use crate::store::{Found, HostRow, Load, Slot, State, StoreError};
use crate::stored::Stored;
use crate::stored::learner::is_learner;

/// How many records the store reads between two commits, which a long scan must not hold up.
const PAGE: usize = 2000;

/// Where a URL stands.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Standing {
    /// It is queued, or being fetched.
    #[non_exhaustive]
    Queued {
        /// The job.
        job: Job,
        /// How many URLs of its host go first.
        ahead: u64,
    },
    /// It is not queued, and this is the latest on it.
    Settled(Report),
}

/// The latest report on every URL that is not queued, oldest first.
#[derive(Debug)]
pub struct Reports {
    scheduler: Scheduler,
    cursor: Option<u64>,
    page: std::vec::IntoIter<Vec<u8>>,
}

impl Reports {
    /// The next report.
    pub async fn next(&mut self) -> Result<Option<Report>, Error> {
        loop {
            if let Some(bytes) = self.page.next() {
                return Ok(Some(Report::decode(&bytes)?));
            }
            let Some(from) = self.cursor else { return Ok(None) };
            let (page, cursor) = self
                .scheduler
                .0
                .driver
                .ask(|_| (), move |store_worker| store_worker.store.scan(from, PAGE))
                .await?;
            self.page = page.into_iter();
            self.cursor = cursor;
        }
    }
}

impl Scheduler {
    /// Up to `limit` of the [`reports`](Self::reports) from a cursor on, and the cursor of the next, if there is one.
    ///
    /// The first cursor is 0. A cursor holds in later runs too, and a new report comes after all earlier ones.
    pub async fn reports_from(&self, cursor: u64, limit: usize) -> Result<(Vec<Report>, Option<u64>), Error> {
        // They are decoded on the store's thread, so that the caller can work on the last page meanwhile.
        let scan = move |store_worker: &mut StoreWorker| {
            let (page, next) = store_worker.store.scan(cursor, limit)?;
            Ok((page.iter().map(|bytes| Report::decode(bytes)).collect::<Result<_, _>>(), next))
        };
        let (page, next) = self.0.driver.ask(|_| (), scan).await?;
        Ok((page?, next))
    }
}

/// The jobs of one host's queue.
#[derive(Debug)]
pub struct Queue {
    scheduler: Scheduler,
    load: Option<Load>,
    page: std::vec::IntoIter<Job>,
}

impl Queue {
    /// The next job.
    pub async fn next(&mut self) -> Result<Option<Job>, Error> {
        loop {
            if let Some(job) = self.page.find(Job::is_listed) {
                return Ok(Some(job));
            }
            let Some(load) = self.load.clone() else { return Ok(None) };
            let loaded = self
                .scheduler
                .0
                .driver
                .ask(|_| (), move |store_worker| store_worker.store.load(&[load]))
                .await?;
            let rows: Vec<_> = loaded.into_iter().flat_map(|loaded| loaded.rows).collect();
            let after = rows.get(PAGE - 1).map(|(slot, _)| *slot);
            self.load = self.load.take().zip(after).map(|(load, after)| Load { after, ..load });
            let jobs = rows.iter().map(|(_, bytes)| Job::decode(bytes)).collect::<Result<_, _>>()?;
            self.page = self.scheduler.at_least_depth(jobs).await?.into_iter();
        }
    }
}

impl Scheduler {
    /// Where this URL stands, or `None` if it has never been seen.
    pub async fn standing(&self, url: &Url) -> Result<Option<Standing>, Error> {
        let key = self.0.policy.url_key;
        let (host, identity) = (self.0.policy.host_of(url), key.of(url));
        let spelling = has_session(url).then(|| key.of_spelling(url));
        let find =
            move |store_worker: &mut StoreWorker| match (store_worker.store.find(&host, identity)?, spelling)
            {
                (None, Some(spelling)) => store_worker.store.find(&host, spelling),
                (found, _) => Ok(found),
            };
        Ok(match self.0.driver.ask(|_| (), find).await? {
            Some(Found::Queued { bytes, ahead }) => Some(Standing::Queued {
                job: self.at_least_depth(vec![Job::decode(&bytes)?]).await?.remove(0),
                ahead,
            }),
            Some(Found::Record(bytes)) => Some(Standing::Settled(Report::decode(&bytes)?)),
            None => None,
        })
    }

    /// The [`Outcome::Forbidden`] that the stored robots.txt of this URL's origin gives it, if it does. That copy may
    /// be replaced before the URL's turn.
    pub async fn forbidden(&self, url: &Url) -> Result<Option<Outcome>, Error> {
        let (policy, driver) = (&self.0.policy, &self.0.driver);
        let load = Load { host: policy.host_of(url), after: Slot::default(), limit: 1, with_host: true };
        let loaded = driver.ask(|_| (), move |store_worker| store_worker.store.load(&[load])).await?;
        let mut origins = Vec::new();
        for bytes in loaded.iter().flat_map(|loaded| &loaded.rules).filter(|bytes| !is_learner(bytes)) {
            let saved = SavedRules::decode(bytes)?;
            origins.extend(
                (saved.url.origin() == url.origin()).then(|| Origin::restore(saved, policy, driver.now())),
            );
        }
        let mut robots = RobotsState::default();
        robots.on_loaded(origins);
        Ok(robots.latest_ban(url, policy))
    }

    async fn at_least_depth(&self, mut jobs: Vec<Job>) -> Result<Vec<Job>, Error> {
        let lower =
            move |store_worker: &mut StoreWorker| store_worker.lower_depths(jobs.iter_mut()).map(|()| jobs);
        self.0.driver.ask(|_| (), lower).await
    }

    /// Reads the stored reports, a few at a time.
    pub fn reports(&self) -> Reports {
        Reports { scheduler: self.clone(), cursor: Some(0), page: Vec::new().into_iter() }
    }

    /// Reads a host's queue in order, a few jobs at a time.
    pub fn queue(&self, host: Host) -> Queue {
        let load = Load { host, after: Slot::default(), limit: PAGE, with_host: false };
        Queue { scheduler: self.clone(), load: Some(load), page: Vec::new().into_iter() }
    }

    /// Every host's queue and pace, as of the last commit.
    pub async fn hosts(&self) -> Result<Vec<HostStatus>, Error> {
        self.hosts_where(|_| true).await
    }

    /// Those of the [`hosts`](Self::hosts) that `keep` picks. The others take no memory.
    pub async fn hosts_where(
        &self,
        keep: impl Fn(&HostStatus) -> bool + Send + 'static,
    ) -> Result<Vec<HostStatus>, Error> {
        let driver = self.0.driver.clone();
        let pick = move |store_worker: &mut StoreWorker| {
            let mut kept = Vec::new();
            store_worker.store.visit_hosts(&mut |row| {
                kept.extend(
                    status_of(row, &driver).map(|status| keep(&status).then_some(status)).transpose(),
                );
            })?;
            kept.into_iter().collect::<Result<Vec<_>, _>>()
        };
        let mut hosts = self.0.driver.ask(|_| (), pick).await?;
        hosts.sort_unstable_by(|a, b| a.host.cmp(&b.host));
        Ok(hosts)
    }

    /// The queue and pace of one host, named as `example.org` or by one of its URLs.
    pub async fn host(&self, host: &str) -> Result<Option<HostStatus>, Error> {
        let (host, driver) = (self.0.policy.host_of(&url_of_host(host)?), &self.0.driver);
        let mut rows = driver.ask(|_| (), move |store_worker| store_worker.store.hosts(Some(&host))).await?;
        Ok(rows.pop().map(|row| status_of(row, driver)).transpose()?)
    }

    /// Queues finished URLs again: to refresh them, to retry what failed, or to take up what a narrower filter
    /// left out. `choose` sees each stored report, and picks it by returning the job's new [data](Job::data).
    ///
    /// Says how many were picked and passed the filter. What robots.txt forbids stays parked.
    pub async fn requeue(&self, choose: impl FnMut(&Report) -> Option<Vec<u8>>) -> Result<u64, Error> {
        self.requeue_as(choose, |_| ()).await
    }

    /// As [`requeue`](Self::requeue), behind all that their hosts have queued.
    pub async fn requeue_last(&self, choose: impl FnMut(&Report) -> Option<Vec<u8>>) -> Result<u64, Error> {
        self.requeue_as(choose, |job| job.history_mut().goes_last = true).await
    }

    /// Makes one finished URL due now, with this [data](Job::data). Says whether it was queued, as for
    /// [`requeue`](Self::requeue).
    pub async fn requeue_one(&self, report: Report, data: Vec<u8>) -> Result<bool, Error> {
        let job = is_finished(&report).then(|| report.into_next_job(data, self.0.policy.url_key));
        let job = job.filter(|job| self.0.policy.refusal(job).is_none());
        self.commit_offers(job.as_slice(), Candidate::over_finished, &[]).await.map(|()| job.is_some())
    }

    async fn requeue_as(
        &self,
        mut choose: impl FnMut(&Report) -> Option<Vec<u8>>,
        edit: fn(&mut Job),
    ) -> Result<u64, Error> {
        let mut reports = self.reports();
        let mut slice = Vec::new();
        let mut count = 0;
        loop {
            let report = reports.next().await?;
            if report.is_none() || slice.len() == PAGE {
                self.commit_offers(&slice, Candidate::over_finished, &[]).await?;
                count += slice.drain(..).len() as u64;
            }
            let Some(report) = report else { return Ok(count) };
            if let Some(data) = is_finished(&report).then(|| choose(&report)).flatten() {
                let mut job = report.into_next_job(data, self.0.policy.url_key);
                edit(&mut job);
                slice.extend(self.0.policy.refusal(&job).is_none().then_some(job));
            }
        }
    }
}

fn status_of(row: HostRow, driver: &Driver) -> Result<HostStatus, StoreError> {
    let saved = row.state.map(|state| decode_host(&state, driver.now())).transpose()?;
    Ok(driver.read(|gate, now| gate.stored_status(row.claim, saved.as_ref(), now)))
}

fn is_finished(report: &Report) -> bool {
    !report.job.is_route() && report.filing().is_some_and(|(_, state)| state <= State::Failed)
}
