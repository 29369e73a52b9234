//! From the entries of a sitemap to candidates.

use std::io::Read;
use std::sync::Arc;

use frontier_sitemap::{Entry, Kind as EntryKind, Reader};
use url::Url;

use super::lastmod;
use crate::model::candidate::Candidate;
use crate::model::history::Millis;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::{Job, Naming, Task};
use crate::model::link::crawlable;
use crate::model::policy::Policy;

/// How many indexes may lie above a sitemap. The protocol allows one, and real sites nest a few.
const MAX_LEVEL: u8 = 5;

/// The candidates of a sitemap that was fetched earlier. `None` if the body is no sitemap.
pub(crate) fn read_again(job: &Job, body: impl Read, policy: Arc<Policy>) -> Option<Vec<Candidate>> {
    let mut listing = SitemapEntries::new(job, policy);
    let mut candidates = Vec::new();
    for entry in Reader::new(body) {
        match entry {
            Ok(entry) => candidates.extend(listing.candidates(&entry)),
            Err(frontier_sitemap::Error::NotASitemap) => return None,
            Err(_) => break,
        }
    }
    Some(candidates)
}

/// Judges the entries of one sitemap, and counts those that it drops.
pub(crate) struct SitemapEntries {
    url: Url,
    naming: Naming,
    referrer: Arc<str>,
    policy: Arc<Policy>,
    foreign: u64,
    too_deep: u64,
    /// The `lastmod` of each entry that has given a candidate.
    pub(crate) dates: Vec<(Fingerprint, Option<Millis>)>,
}

impl SitemapEntries {
    pub(crate) fn new(job: &Job, policy: Arc<Policy>) -> Self {
        let naming = job.naming().cloned().unwrap_or_else(|| Naming::new(job.url.clone()));
        Self {
            url: job.url.clone(),
            naming,
            referrer: job.url.as_str().into(),
            policy,
            foreign: 0,
            too_deep: 0,
            dates: Vec::new(),
        }
    }

    /// Says in one line all that was lost of this sitemap.
    pub(crate) fn warn(&self, broken: Option<String>) {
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

    pub(crate) fn candidates(&mut self, entry: &Entry) -> Vec<Candidate> {
        entry.links().filter_map(|link| self.candidate(entry, link)).collect()
    }

    fn candidate(&mut self, entry: &Entry, link: &str) -> Option<Candidate> {
        let url = self.url.join(link).ok().filter(|url| crawlable(url).is_ok())?;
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
        self.dates.push((job.fingerprint, entry.lastmod.as_deref().and_then(lastmod::parse).map(Into::into)));
        Some(Candidate::new(job, &self.policy))
    }
}
