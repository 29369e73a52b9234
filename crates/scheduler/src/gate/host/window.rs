//! The head of a host's queue, in memory.

use std::collections::VecDeque;

use crate::gate::protocol::QueuedJob;
use crate::model::identity::Fingerprint;
use crate::store::Slot;

/// The part of a queue that is loaded. Every stored row up to `horizon` is either in `jobs`, in order, or in `held`.
#[derive(Debug)]
pub(super) struct Window {
    jobs: VecDeque<QueuedJob>,
    /// `None` when the store has no row that is not here.
    horizon: Option<Slot>,
    /// Taken from the window, and not yet removed from the store.
    held: Vec<Slot>,
}

impl Default for Window {
    fn default() -> Self {
        Self { jobs: VecDeque::new(), horizon: Some(Slot::default()), held: Vec::new() }
    }
}

impl Window {
    pub(super) fn horizon(&self) -> Option<Slot> {
        self.horizon
    }

    pub(super) fn jobs(&self) -> &VecDeque<QueuedJob> {
        &self.jobs
    }

    /// Notes that the rules with this digest allow the job.
    pub(super) fn clear(&mut self, index: usize, digest: u64) {
        self.jobs[index].cleared_by = Some(digest);
    }

    pub(super) fn held(&self) -> usize {
        self.held.len()
    }

    pub(super) fn take(&mut self, index: usize) -> Option<QueuedJob> {
        self.jobs.remove(index).inspect(|queued| self.held.push(queued.slot))
    }

    pub(super) fn put_back(&mut self, queued: QueuedJob) {
        self.release(queued.slot);
        self.merge(queued);
    }

    pub(super) fn release(&mut self, slot: Slot) {
        if let Some(index) = self.held.iter().position(|held| *held == slot) {
            self.held.swap_remove(index);
        }
    }

    /// Takes in a row of the store. One past the horizon will come with a later load.
    pub(super) fn merge(&mut self, queued: QueuedJob) {
        if self.horizon.is_none_or(|horizon| queued.slot <= horizon) {
            let index = self.jobs.partition_point(|other| other.slot < queued.slot);
            debug_assert!(
                self.jobs.get(index).is_none_or(|next| next.slot != queued.slot),
                "a row is loaded twice"
            );
            self.jobs.insert(index, queued);
        }
    }

    /// Takes in the rows that follow the horizon.
    pub(super) fn extend(&mut self, jobs: Vec<QueuedJob>, limit: usize) {
        self.horizon = jobs.last().filter(|_| jobs.len() >= limit).map(|last| last.slot);
        self.jobs.reserve_exact(jobs.len());
        self.jobs.extend(jobs.into_iter().filter(|queued| !self.held.contains(&queued.slot)));
    }

    pub(super) fn lower_depth(&mut self, fingerprint: Fingerprint, seen_depth: u8) {
        for queued in self.jobs.iter_mut().filter(|queued| queued.job.fingerprint == fingerprint) {
            queued.job.lower_depth(seen_depth);
        }
    }

    pub(super) fn trim(&mut self, limit: usize) {
        if self.jobs.len() > limit {
            self.jobs.truncate(limit);
            self.jobs.shrink_to_fit();
            self.horizon = Some(self.jobs.back().map(|last| last.slot).unwrap_or_default());
        }
    }

    /// Forgets the jobs, so that they are loaded again.
    pub(super) fn evict(&mut self) {
        self.jobs = VecDeque::new();
        self.horizon = Some(Slot::default());
        self.held.shrink_to_fit();
    }
}
