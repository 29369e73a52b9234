//! Loading the scope, storing what widens it, and bringing a crawl of format 1 up to date.

use std::sync::Arc;

use frontier_scheduler::store::Store;
use frontier_scheduler::{Job, Scheduler};
use tokio::sync::Mutex;
use url::Url;

use super::ScopeFilter;
use super::ports::blocked_port;
use crate::error::Error;
use crate::seeds::SEEDS_PER_COMMIT;
use crate::settings::Settings;
use crate::state::meta;

/// The scope that the seeds stored so far give, read before there is a scheduler.
pub(crate) struct LoadedScope {
    pub(crate) filter: Arc<ScopeFilter>,
    version: u64,
}

impl LoadedScope {
    pub(crate) fn read(store: &mut dyn Store, settings: &Arc<Settings>) -> Result<Self, Error> {
        let filter = ScopeFilter::new(settings.clone())?;
        let version = meta::peek(store, meta::SEED_INDEX_VERSION)?;
        for (_, block) in frontier_scheduler::store::memos(store, meta::SEED_INDEX)? {
            filter.widen(&block);
        }
        Ok(Self { filter: Arc::new(filter), version })
    }
}

/// Keeps a [`ScopeFilter`] and the store in step: what widens the scope is stored before it takes effect.
pub(crate) struct ScopeSync {
    scheduler: Scheduler,
    filter: Arc<ScopeFilter>,
    /// Whether other workers use the store too.
    is_shared: bool,
    /// The version of the stored seed index that was last read.
    version: Mutex<u64>,
}

impl ScopeSync {
    pub(crate) fn new(loaded: LoadedScope, scheduler: Scheduler, is_shared: bool) -> Self {
        Self { scheduler, filter: loaded.filter, is_shared, version: loaded.version.into() }
    }

    /// Puts in force what other workers have added.
    pub(crate) async fn reload(&self) -> Result<(), Error> {
        let mut known = self.version.lock().await;
        let version = meta::get(&self.scheduler, meta::SEED_INDEX_VERSION).await?;
        if std::mem::replace(&mut *known, version) != version {
            self.scheduler
                .memos(meta::SEED_INDEX)
                .await?
                .iter()
                .for_each(|(_, block)| self.filter.widen(block));
        }
        Ok(())
    }

    /// Widens the scope to these seeds, and says whether that changed it. Only `trusted` ones get the credentials.
    pub(crate) async fn admit(&self, seeds: &[Url], trusted: bool) -> Result<bool, Error> {
        let block = self.filter.seed_index().block_for(seeds, trusted);
        self.widen(&block).await
    }

    /// Stores a block of the seed index and puts it in force. Says whether it held anything.
    pub(crate) async fn widen(&self, block: &[u8]) -> Result<bool, Error> {
        if block.is_empty() {
            return Ok(false);
        }
        let name = xxhash_rust::xxh3::xxh3_64(block);
        self.scheduler.set_memo(&format!("{}{name:016x}", meta::SEED_INDEX), block).await?;
        if self.is_shared {
            meta::set(&self.scheduler, meta::SEED_INDEX_VERSION, &name).await?;
        }
        self.filter.widen(block);
        Ok(true)
    }

    /// Finds the text of the seeds' origins, once, in the seeds' own jobs. Format 1 kept only their hashes.
    pub(crate) async fn recover_origins(&self) -> Result<(), Error> {
        if !self.filter.seed_index().has_format_1()
            || meta::get(&self.scheduler, meta::ORIGINS_RECOVERED).await?
        {
            return Ok(());
        }
        let mut reports = self.scheduler.reports();
        let mut seeds = Vec::new();
        while let Some(report) = reports.next().await? {
            self.collect_seed(&report.job, &mut seeds).await?;
        }
        for status in self.scheduler.hosts().await?.into_iter().filter(|status| status.queued > 0) {
            let mut queue = self.scheduler.queue(status.host);
            while let Some(job) = queue.next().await? {
                self.collect_seed(&job, &mut seeds).await?;
            }
        }
        self.store_origins(&mut seeds).await?;
        meta::set(&self.scheduler, meta::ORIGINS_RECOVERED, &true).await
    }

    /// Adds the job's URL to `seeds` if it is a seed. Redirects on a seed's host count too, since one that leads back
    /// to a seed takes the place of the seed's job.
    async fn collect_seed(&self, job: &Job, seeds: &mut Vec<Url>) -> Result<(), Error> {
        let url = job.url();
        let counts = job.is_seed()
            || job.stands_for_seed() && {
                let seed_index = self.filter.seed_index();
                seed_index.has_host(url)
                    && (blocked_port(url).is_none() || seed_index.trusted_in_format_1(url))
            };
        seeds.extend(counts.then(|| url.clone()));
        if seeds.len() < SEEDS_PER_COMMIT { Ok(()) } else { self.store_origins(seeds).await }
    }

    async fn store_origins(&self, seeds: &mut Vec<Url>) -> Result<(), Error> {
        let block = {
            let seed_index = self.filter.seed_index();
            seed_index.block_of_origins(seeds.iter().map(|seed| (seed, seed_index.trusted_in_format_1(seed))))
        };
        seeds.clear();
        self.widen(&block).await.map(drop)
    }
}
