//! Queues the entries of a sitemap.

use std::io::Read;
use std::sync::Arc;

use frontier_sitemap::{Entry, Kind as EntryKind, Reader};
use tokio::task::spawn_blocking;
use url::Url;

use crate::error::Error;
use crate::host::Host;
use crate::job::{Job, Kind, Naming, Task};
use crate::link::crawlable;
use crate::message::Response;
use crate::policy::Policy;
use crate::scheduler::Scheduler;
use crate::store::StoreError;
use crate::work::Offer;

/// How many indexes may lie above a sitemap.
const MAX_LEVEL: u8 = 5;
const SNIFF_BYTES: u64 = 8192;
const SLICE: usize = 2000;

/// Says whether the answer was a sitemap. Its entries are committed before the job is, so none can be lost.
#[tracing::instrument(name = "sitemap", level = "debug", skip_all, fields(url = job.url.as_str()))]
pub(crate) async fn read(scheduler: &Scheduler, job: &Job, response: &Response) -> Result<bool, Error> {
    let open = response.opener();
    let lost = |error: tokio::task::JoinError| scheduler.0.driver.fail(StoreError::from(error).into());
    if job.kind() != Kind::Sitemap {
        let open = open.clone();
        let sniff = move || {
            let mut prefix = Vec::new();
            // What was read before an error is enough to go by.
            let _ = open().take(SNIFF_BYTES).read_to_end(&mut prefix);
            frontier_sitemap::sniff(&prefix)
        };
        if !spawn_blocking(sniff).await.map_err(lost)? {
            return Ok(false);
        }
    }
    let _reader = scheduler.0.sitemap_readers.acquire().await;
    let mut seeder = Seeder::new(job, scheduler.0.policy.clone());
    let mut entries = spawn_blocking(move || Reader::new(open())).await.map_err(lost)?;
    loop {
        let slice = spawn_blocking(move || {
            let read: Vec<_> = entries.by_ref().take(SLICE).collect();
            let offers: Vec<Offer> = read.iter().flatten().filter_map(|entry| seeder.offer(entry)).collect();
            (entries, seeder, offers, read.len() < SLICE, read.into_iter().find_map(Result::err))
        });
        let (offers, ended, error);
        (entries, seeder, offers, ended, error) = slice.await.map_err(lost)?;
        scheduler.0.driver.tell(|gate, _| gate.offer(offers));
        scheduler.0.driver.keep_up().await?;
        match error {
            Some(frontier_sitemap::Error::NotASitemap) => return Ok(false),
            None if !ended => continue,
            error => seeder.warn(error.map(|error| error.to_string()).or_else(|| response.broken.clone())),
        }
        return Ok(true);
    }
}

/// The offers of a sitemap that was fetched earlier. `None` if the body is no sitemap.
pub(crate) fn read_again(job: &Job, body: impl Read, policy: Arc<Policy>) -> Option<Vec<Offer>> {
    let mut seeder = Seeder::new(job, policy);
    let mut offers = Vec::new();
    for entry in Reader::new(body) {
        match entry {
            Ok(entry) => offers.extend(seeder.offer(&entry)),
            Err(frontier_sitemap::Error::NotASitemap) => return None,
            Err(_) => break,
        }
    }
    Some(offers)
}

struct Seeder {
    url: Url,
    naming: Naming,
    referrer: Arc<str>,
    policy: Arc<Policy>,
    foreign: u64,
    too_deep: u64,
}

impl Seeder {
    fn new(job: &Job, policy: Arc<Policy>) -> Self {
        let naming = job.naming().cloned().unwrap_or_else(|| Naming::new(job.url.clone()));
        Self {
            url: job.url.clone(),
            naming,
            referrer: job.url.as_str().into(),
            policy,
            foreign: 0,
            too_deep: 0,
        }
    }

    /// Says in one line all that was lost of this sitemap.
    fn warn(&self, broken: Option<String>) {
        let Self { foreign, too_deep, .. } = *self;
        let causes = [
            broken.map(|cause| format!("it was read only in part: {cause}")),
            (foreign > 0).then(|| {
                format!("entries on other hosts are not crawled, unless those name it too: {foreign}")
            }),
            (too_deep > 0)
                .then(|| format!("entries that nest more than {MAX_LEVEL} deep were left out: {too_deep}")),
        ];
        let causes: Vec<String> = causes.into_iter().flatten().collect();
        if !causes.is_empty() {
            tracing::warn!("in the sitemap {}, {}", self.url, causes.join("; "));
        }
    }

    fn offer(&mut self, entry: &Entry) -> Option<Offer> {
        let url = self.url.join(&entry.loc).ok().filter(|url| crawlable(url).is_ok())?;
        let host = Host::name_of(&url);
        // These are not recorded: a wider filter would take them up, though no filter lifts these limits.
        if host != Host::name_of(&self.url) && !self.naming.includes(host) {
            self.foreign += 1;
            return None;
        }
        let task = match entry.kind {
            EntryKind::Sitemap if self.naming.level >= MAX_LEVEL => {
                self.too_deep += 1;
                return None;
            }
            EntryKind::Sitemap => {
                Task::Sitemap(Box::new(Naming { level: self.naming.level + 1, ..self.naming.clone() }))
            }
            _ => Task::Page,
        };
        let job = Job { referrer: Some(self.referrer.clone()), ..Job::new(url, task, self.policy.url_key) };
        Some(Offer::new(job, &self.policy))
    }
}
