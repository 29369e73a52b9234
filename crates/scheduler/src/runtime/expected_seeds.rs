//! Seeds that are still to be added. A link to one must not get its URL first, since a seed is more than a page.

use std::sync::{PoisonError, RwLock};

use foldhash::HashSet;
use url::Url;

use crate::model::candidate::Candidate;
use crate::model::identity::{Fingerprint, has_session};
use crate::model::link::Link;
use crate::model::policy::Policy;

#[derive(Debug, Default)]
pub(crate) struct ExpectedSeeds(RwLock<HashSet<Fingerprint>>);

impl ExpectedSeeds {
    /// Says how many there are now.
    pub(crate) fn extend(&self, seeds: &[Url], policy: &Policy) -> usize {
        let key = policy.url_key;
        let as_offered = |url| if has_session(url) { key.of_spelling(url) } else { key.of(url) };
        let mut expected = self.0.write().unwrap_or_else(PoisonError::into_inner);
        expected.extend(seeds.iter().map(as_offered));
        expected.len()
    }

    pub(crate) fn clear(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = HashSet::default();
    }

    /// The seeds whose URLs these candidates have.
    pub(crate) fn among(&self, candidates: &[Candidate], policy: &Policy) -> Vec<Candidate> {
        let expected = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let jobs = candidates.iter().map(|candidate| &candidate.job);
        jobs.filter(|job| job.is_listed() && !job.is_seed() && expected.contains(&job.fingerprint))
            .map(|job| Candidate::new(Link::new(job.url.clone()).into_job(None, policy), policy))
            .collect()
    }
}
