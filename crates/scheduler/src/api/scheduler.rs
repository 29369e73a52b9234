//! The handle that a spider holds.

use std::sync::Arc;

use tokio::sync::mpsc;
use url::Url;

use super::permit::Permit;
use crate::error::Error;
use crate::gate::Gate;
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::job::{Job, Task};
use crate::model::link::{IntoLink, Link, url_of_host};
use crate::model::policy::{HostSettings, Policy};
use crate::model::report::Skipped;
use crate::model::status::{Counters, Ending, HostStatus};
use crate::runtime::core::Core;
use crate::runtime::store_worker::StoreWorker;
use crate::store::{MEMOS, memos};

/// How many URLs of a long list go into one commit, which bounds its memory.
const SLICE: usize = 4096;

/// A crawl frontier. Clones share it, and any number of tasks may call it.
///
/// Dropping the last clone, permit and page commits what is left and closes the store.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Core>);

impl Scheduler {
    /// Queues seeds, at any time, and returns once they are stored. Those that are known already are not fetched again.
    ///
    /// A bad URL is an error. The seeds before it have been queued, and those after it have not.
    pub async fn add(&self, seeds: impl IntoIterator<Item: IntoLink>) -> Result<(), Error> {
        let job = |link: Link| link.into_job(None, &self.0.policy);
        let mut jobs = seeds.into_iter().map(|seed| seed.into_link(None).map(job));
        loop {
            let mut slice = Vec::new();
            let read = jobs.by_ref().take(SLICE).try_for_each(|job| job.map(|job| slice.push(job)));
            let memos = self.0.seed_origins.add(slice.iter().map(Job::url));
            self.commit_offers(&slice, Candidate::new, &memos).await?;
            if read.is_err() || slice.len() < SLICE {
                return read;
            }
        }
    }

    pub(crate) async fn commit_offers(
        &self,
        jobs: &[Job],
        candidate: fn(Job, &Policy) -> Candidate,
        memos: &[(String, Vec<u8>)],
    ) -> Result<(), Error> {
        // The filter runs here, outside the gate's lock.
        let prepare = || {
            let candidates = jobs.iter().map(|job| candidate(job.clone(), &self.0.policy)).collect();
            |gate: &mut Gate| {
                gate.offer(candidates);
                memos.iter().cloned().for_each(|(key, value)| gate.set_memo(key, value));
            }
        };
        if jobs.is_empty() { Ok(()) } else { self.0.driver.commit(prepare).await }
    }

    /// Waits for the next request that may go. `None` means that the run is over; see [`ending`](Self::ending).
    ///
    /// It is cancel-safe. It does not end while a permit or a page is out, since they may yield more URLs.
    pub async fn next(&self) -> Result<Option<Permit>, Error> {
        Ok(self.0.driver.next().await?.map(|grant| Permit::new(self.0.clone(), grant)))
    }

    /// Why the last call of [`next`](Self::next) gave `None`, if it did.
    pub fn ending(&self) -> Option<Ending> {
        self.0.driver.ending()
    }

    /// Hands out no more permits. Exchanges that have begun may finish, and are stored.
    pub fn stop(&self) {
        self.0.driver.tell(|gate, _| gate.stop());
    }

    /// Stops, commits what has been finished and closes the store. Finish or drop permits and pages first: any
    /// that are still out are fetched in the next run, after one full pause for every host.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.driver.begin_closing();
        self.0.driver.closed().await;
        self.0.driver.check()
    }

    /// The name that this URL is paced by: its host, or its domain with [`Builder::pace_by_domain`](crate::Builder::pace_by_domain).
    pub fn host_of(&self, url: &Url) -> Host {
        self.0.policy.host_of(url)
    }

    /// What the calls of [`Builder::host`](crate::Builder::host) add up to for this host.
    pub fn configured_host(&self, host: &Host) -> HostSettings {
        self.0.configured_hosts.get(host).copied().unwrap_or_default()
    }

    /// Replaces the settings of one host, named as `example.org` or by one of its URLs, for this run.
    pub fn set_host(&self, host: &str, settings: HostSettings) -> Result<(), Error> {
        let host = self.0.policy.host_of(&url_of_host(host)?);
        self.0.driver.tell(|gate, now| gate.set_host(host, settings, now));
        Ok(())
    }

    /// Has a host's robots.txt read again before anything else is sent to it, in this run or the next.
    pub async fn reread_robots(&self, host: &str) -> Result<(), Error> {
        let order = Job::new(url_of_host(host)?, Task::Reread, self.0.policy.url_key);
        self.commit_offers(&[order], Candidate::again, &[]).await
    }

    /// Counts the budgets from zero again.
    pub async fn renew_budgets(&self) -> Result<(), Error> {
        self.0.driver.commit(|| Gate::renew_budgets).await
    }

    /// Calls [`Journal::publish`](crate::Journal::publish) between two commits.
    pub async fn publish(&self) -> Result<bool, Error> {
        let publish =
            |worker: &mut StoreWorker| worker.journal.as_mut().map_or(Ok(false), |journal| journal.publish());
        self.0.driver.ask(|_| (), publish).await
    }

    /// The stream of URLs that are skipped or given up from now on, each once it is committed.
    pub async fn skipped(&self) -> Result<Skipped, Error> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let listen = move |store_worker: &mut StoreWorker| {
            store_worker.listeners.push(sender);
            Ok(Skipped(receiver))
        };
        self.0.driver.ask(|_| (), listen).await
    }

    /// The totals, as of the last commit.
    pub fn counters(&self) -> Counters {
        self.0.driver.read(|gate, _| gate.census().into())
    }

    /// The host whose queue will take longest at its pace. It looks at every host, so ask about once a second.
    pub fn slowest_host(&self) -> Option<HostStatus> {
        self.0.driver.read(|gate, now| gate.slowest(now))
    }

    /// Stores bytes of the spider's own with the crawl, and returns once they are durable.
    pub async fn set_memo(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.0.driver.commit(|| |gate: &mut Gate| gate.set_memo(format!("{MEMOS}{key}"), value.into())).await
    }

    /// The memos whose keys start with `prefix`, in the order of their keys.
    pub async fn memos(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let prefix = prefix.to_owned();
        self.0.driver.ask(|_| (), move |store_worker| memos(&mut *store_worker.store, &prefix)).await
    }
}

impl std::fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scheduler").field("user_agent", &self.0.policy.user_agent).finish_non_exhaustive()
    }
}
