//! Queues the entries of a sitemap.

use std::io::Read;
use std::sync::Arc;

use frontier_sitemap::{Entry, Kind as EntryKind, Reader};
use http::header::CONTENT_TYPE;
use tokio::task::spawn_blocking;
use url::Url;

use crate::error::Error;
use crate::gate::Grant;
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

/// Whether a page may be one of its site's sitemaps. A link can queue one before an index or a redirect names it.
pub(crate) fn may_be_named(grant: &Grant, response: &Response, policy: &Policy) -> bool {
    let stated = response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let passes_filter = |rules: Url| {
        let task = Task::Sitemap { level: 0, named_by: Box::new(rules) };
        policy.refusal(&Job::new(grant.job.url.clone(), task)).is_none()
    };
    grant.site_has_sitemaps
        && grant.job.kind() == Kind::Page
        // A sitemap's own entries are pages, or sitemaps could list each other without end.
&& grant.job.depth > 0
&& !stated.to_ascii_lowercase().contains("html")
        && grant.job.url.join("/robots.txt").is_ok_and(passes_filter)
}

/// Says whether the answer was a sitemap. Its entries are committed before the job is, so none can be lost.
#[tracing::instrument(name = "sitemap", level = "debug", skip_all, fields(url = job.url.as_str()))]
pub(crate) async fn read(scheduler: &Scheduler, job: &Job, response: &Response) -> Result<bool, Error> {
    let open = response.opener();
    let lost = |error: tokio::task::JoinError| scheduler.0.driver.fail(StoreError::from(error).into());
    if job.kind() != Kind::Sitemap {
        let (open, from_seed) = (open.clone(), job.from_seed);
        let sniff = move || {
            let mut prefix = Vec::new();
            // What was read before an error is enough to go by.
            let _ = open().take(SNIFF_BYTES).read_to_end(&mut prefix);
            if from_seed {
                frontier_sitemap::sniff(&prefix)
            } else {
                frontier_sitemap::sniff_strictly(&prefix)
            }
        };
        if !spawn_blocking(sniff).await.map_err(lost)? {
            return Ok(false);
        }
    }
    let _reader = scheduler.0.sitemap_readers.acquire().await;
    let mut seeder = Seeder {
        job: job.clone(),
        referrer: job.url.as_str().into(),
        policy: scheduler.0.policy.clone(),
        foreign: 0,
        too_deep: 0,
    };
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

struct Seeder {
    job: Job,
    referrer: Arc<str>,
    policy: Arc<Policy>,
    foreign: u64,
    too_deep: u64,
}

impl Seeder {
    /// Says in one line all that was lost of this sitemap.
    fn warn(&self, broken: Option<String>) {
        let Self { foreign, too_deep, .. } = *self;
        let causes = [
            broken.map(|cause| format!("it was read only in part: {cause}")),
            (foreign > 0).then(|| format!("entries on other hosts are not crawled: {foreign}")),
            (too_deep > 0)
                .then(|| format!("entries that nest more than {MAX_LEVEL} deep were left out: {too_deep}")),
        ];
        let causes: Vec<String> = causes.into_iter().flatten().collect();
        if !causes.is_empty() {
            tracing::warn!("in the sitemap {}, {}", self.job.url, causes.join("; "));
        }
    }

    fn offer(&mut self, entry: &Entry) -> Option<Offer> {
        let url = self.job.url.join(&entry.loc).ok().filter(|url| crawlable(url).is_ok())?;
        let (level, named_by) = match &self.job.task {
            Task::Sitemap { level, named_by } => (*level, &**named_by),
            _ => (0, &self.job.url),
        };
        let is_home = |home: &Url| Host::name_of(home) == Host::name_of(&url);
        // These are not recorded: a wider filter would take them up, though no filter lifts these limits.
        if !is_home(&self.job.url) && !is_home(named_by) {
            self.foreign += 1;
            return None;
        }
        if entry.kind == EntryKind::Sitemap && level >= MAX_LEVEL {
            self.too_deep += 1;
            return None;
        }
        let task = match entry.kind {
            EntryKind::Sitemap => Task::Sitemap { level: level + 1, named_by: Box::new(named_by.clone()) },
            _ => Task::Page,
        };
        Some(Offer::new(Job { referrer: Some(self.referrer.clone()), ..Job::new(url, task) }, &self.policy))
    }
}
