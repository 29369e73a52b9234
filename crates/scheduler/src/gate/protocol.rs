//! What passes between the gate and the store worker.

use frontier_judge::Ruling;

use super::robots::Origin;
use crate::model::amendment::Amending;
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::Job;
use crate::model::journal::Entry;
use crate::model::saved_host::SavedHost;
use crate::store::{Batch, Census, Claim, Claims, Load, Slot};

/// A job, and its place in its host's queue.
#[derive(Debug)]
pub(crate) struct QueuedJob {
    pub(crate) slot: Slot,
    pub(crate) job: Job,
    /// The digest of the rules that have allowed it.
    pub(super) cleared_by: Option<u64>,
}

impl QueuedJob {
    pub(crate) fn new(slot: Slot, job: Job) -> Self {
        Self { slot, job, cleared_by: None }
    }
}

/// What the store worker does in one go: a commit, then loads, then a claim.
#[derive(Debug, Default)]
pub(crate) struct StoreRequest {
    /// The store worker adds the rows, records and states of `entries`, `candidates` and `hosts`.
    pub(crate) batch: Batch,
    pub(crate) entries: Vec<Entry>,
    pub(crate) candidates: Vec<Candidate>,
    /// Answers, of this commit or an earlier one, that have proved not to be their URLs' content.
    pub(crate) rulings: Vec<(Host, Ruling)>,
    pub(crate) amendments: Vec<Amending>,
    pub(crate) hosts: Vec<(Host, SavedHost)>,
    pub(crate) loads: Vec<Load>,
    /// Asks for a claim, and says whether the gate is resting.
    pub(crate) claim: Option<bool>,
}

impl StoreRequest {
    pub(crate) fn has_changes(&self) -> bool {
        let batch = &self.batch;
        let lists = [self.entries.len(), self.candidates.len(), batch.removed.len(), batch.unparked.len()];
        let states = [self.hosts.len(), batch.rules.len(), batch.memos.len(), batch.released.len()];
        let revisions = [self.rulings.len(), self.amendments.len()];
        batch.new_pass || lists.iter().chain(&states).chain(&revisions).any(|count| *count > 0)
    }
}

/// What a [`StoreRequest`] came to.
#[derive(Debug, Default)]
pub(crate) struct StoreReply {
    /// Nothing was committed, and no host is ours any more.
    pub(crate) fenced: bool,
    pub(crate) queued: Vec<(Host, QueuedJob)>,
    /// Queued URLs that have been given a lower [depth](Job::seen_depth).
    pub(crate) lowered: Vec<(Host, Fingerprint, u8)>,
    pub(crate) unparked: Vec<Claim>,
    pub(crate) loaded_hosts: Vec<LoadedHost>,
    pub(crate) claims: Option<Claims>,
    pub(crate) census: Option<Census>,
}

/// The answer to a load, decoded.
#[derive(Debug)]
pub(crate) struct LoadedHost {
    pub(crate) load: Load,
    pub(crate) jobs: Vec<QueuedJob>,
    pub(crate) saved: Option<SavedHost>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) learner: Option<Box<frontier_judge::Learner>>,
    /// How long ago an exchange may have ended that `saved` does not know of.
    pub(crate) unsure: Option<std::time::Duration>,
}
