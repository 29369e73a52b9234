//! Taking seeds and hosts out of a crawl, and putting them back.

use std::collections::BTreeSet;

use frontier_scheduler::{Host, Job, identity};
use url::Url;

use super::Session;
use crate::error::Error;
use crate::seeds::url_of_host;
use crate::state::{Steering, meta};

impl Session {
    /// Notes in `steering` that a seed, named by its URL, or a host, by its name, is out of the crawl.
    pub(super) async fn remove(&self, name: &str, steering: &mut Steering) -> Result<(), Error> {
        let url = url_of_host(name).map_err(Error::Setting)?;
        let host = self.known_host(name).await?;
        let seeds = self.seeds_on(&url, host).await?;
        let is_host = !name.contains("://") && url.path() == "/";
        let named = |seed: &&String| is_host || without_scheme(seed) == without_scheme(&identity(&url));
        let removed: Vec<String> = seeds.iter().filter(named).cloned().collect();
        if removed.is_empty() && !is_host {
            return Err(Error::Seeds(format!(
                "{name} is no seed. `frontier remove {}` takes out its host, and `frontier exclude` any URLs",
                Host::name_of(&url)
            )));
        }
        let removal = steering.removed.entry(Host::name_of(&url).into()).or_default();
        removal.seeds.extend(removed);
        removal.kept = seeds.difference(&removal.seeds).cloned().collect();
        Ok(())
    }

    /// The identities of the seeds on the host of `url`, which is paced as `queue`.
    async fn seeds_on(&self, url: &Url, queue: Host) -> Result<BTreeSet<String>, Error> {
        let mut seeds = BTreeSet::new();
        let mut note = |job: &Job| {
            if job.is_seed() && Host::name_of(job.url()) == Host::name_of(url) {
                seeds.insert(identity(job.url()));
            }
        };
        let mut queue = self.scheduler.queue(queue);
        while let Some(job) = queue.next().await? {
            note(&job);
        }
        let mut reports = self.scheduler.reports();
        while let Some(report) = reports.next().await? {
            note(&report.job);
        }
        Ok(seeds)
    }

    /// Takes back what a removal did to these seeds.
    pub(crate) async fn restore(&self, seeds: &[Url]) -> Result<(), Error> {
        let mut in_force = self.steering.lock().await;
        let mut next: Steering = meta::get(&self.scheduler, meta::STEERING).await?;
        for seed in seeds {
            if let Some(removal) = next.removed.get_mut(Host::name_of(seed)) {
                let seed = identity(seed);
                removal.seeds.remove(&seed);
                removal.kept.insert(seed);
            }
        }
        next.removed.retain(|_, removal| !removal.seeds.is_empty() || removal.kept.is_empty());
        meta::set(&self.scheduler, meta::STEERING, &next).await?;
        self.apply_steering(&mut in_force, next)
    }
}

fn without_scheme(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest)
}
