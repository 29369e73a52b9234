//! Queues the entries of a sitemap.

use std::io::Read;
use std::sync::Arc;

use frontier_sitemap::{Entry, Kind as EntryKind, Reader};
use tokio::task::spawn_blocking;
use url::Url;

use crate::error::Error;
use crate::host::Host;
use crate::job::{Job, Kind, Task};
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
    let lost = |error: tokio::task::JoinError| Error::from(StoreError::from(error));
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
    let mut seeder =
        Seeder { job: job.clone(), referrer: job.url.as_str().into(), policy: scheduler.0.policy.clone() };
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
            Some(error) => tracing::info!("the sitemap {} was read in part: {error}", job.url),
            None if !ended => continue,
            None => {}
        }
        return Ok(true);
    }
}

struct Seeder {
    job: Job,
    referrer: Arc<str>,
    policy: Arc<Policy>,
}

impl Seeder {
    fn offer(&self, entry: &Entry) -> Option<Offer> {
        let url = self.job.url.join(&entry.loc).ok().filter(|url| crawlable(url).is_ok())?;
        let (level, named_by) = match &self.job.task {
            Task::Sitemap { level, named_by } => (*level, &**named_by),
            _ => (0, &self.job.url),
        };
        let is_home = |home: &Url| Host::name_of(home) == Host::name_of(&url);
        let refusal = if !is_home(&self.job.url) && !is_home(named_by) {
            Some("listed in the sitemap of another host".to_owned())
        } else {
            (entry.kind == EntryKind::Sitemap && level >= MAX_LEVEL)
                .then(|| format!("sitemap indexes nest more than {MAX_LEVEL} deep"))
        };
        if let Some(refusal) = refusal {
            // Not recorded: a wider filter would take it up, though no filter lifts these limits.
            tracing::debug!(url = url.as_str(), "{refusal}");
            return None;
        }
        let task = match entry.kind {
            EntryKind::Sitemap => Task::Sitemap { level: level + 1, named_by: Box::new(named_by.clone()) },
            _ => Task::Page,
        };
        Some(Offer::new(Job { referrer: Some(self.referrer.clone()), ..Job::new(url, task) }, &self.policy))
    }
}
