//! Storing what widens the scope, and bringing a crawl of format 1 up to date.

use frontier_scheduler::Job;
use url::Url;

use super::ports::blocked_port;
use crate::office::Office;
use crate::{Error, memos};

/// How many seeds share a commit.
const SLICE: usize = 50_000;

impl Office {
    /// Stores a block of [`Homes`](super::Homes) and puts it in force. Says whether it held anything.
    pub(crate) async fn widen(&self, block: &[u8]) -> Result<bool, Error> {
        if block.is_empty() {
            return Ok(false);
        }
        let name = xxhash_rust::xxh3::xxh3_64(block);
        self.scheduler.set_memo(&format!("{}{name:016x}", memos::HOMES), block).await?;
        if self.shared.is_some() {
            memos::set(&self.scheduler, memos::HOMES_VERSION, &name).await?;
        }
        self.fence.widen(block);
        Ok(true)
    }

    /// Format 1 kept only hashes of the seeds' origins. This finds their text, once, in the seeds' own jobs.
    pub(crate) async fn recover_origins(&self) -> Result<(), Error> {
        if !self.fence.homes().has_format_1() || memos::get(&self.scheduler, memos::ORIGINS_RECOVERED).await?
        {
            return Ok(());
        }
        let (mut reports, mut seeds) = (self.scheduler.reports(), Vec::new());
        while let Some(report) = reports.next().await? {
            self.gather(&report.job, &mut seeds).await?;
        }
        for status in self.scheduler.hosts().await?.into_iter().filter(|status| status.queued > 0) {
            let mut queue = self.scheduler.queue(status.host);
            while let Some(job) = queue.next().await? {
                self.gather(&job, &mut seeds).await?;
            }
        }
        self.store_origins(&mut seeds).await?;
        memos::set(&self.scheduler, memos::ORIGINS_RECOVERED, &true).await
    }

    /// A redirect that leads back to a seed takes the place of the seed's job, so redirects on its host count too.
    async fn gather(&self, job: &Job, seeds: &mut Vec<Url>) -> Result<(), Error> {
        let url = job.url();
        let counts = job.is_seed()
            || job.stands_for_seed() && {
                let homes = self.fence.homes();
                homes.has_host(url) && (blocked_port(url).is_none() || homes.trusted_in_format_1(url))
            };
        seeds.extend(counts.then(|| url.clone()));
        if seeds.len() < SLICE { Ok(()) } else { self.store_origins(seeds).await }
    }

    async fn store_origins(&self, seeds: &mut Vec<Url>) -> Result<(), Error> {
        let block = {
            let homes = self.fence.homes();
            homes.block_of_origins(seeds.iter().map(|seed| (seed, homes.trusted_in_format_1(seed))))
        };
        seeds.clear();
        self.widen(&block).await.map(drop)
    }
}
