//! What a host has learned of its traps and duplicates.

use frontier_judge::{Learner, SetAside};

use crate::gate::context::Context;
use crate::model::job::Job;
use crate::time::Tick;

/// A host's [`Learner`], which is stored, loaded and evicted with its rules.
#[derive(Debug, Default)]
pub(super) struct Learning {
    /// `None` until the spider has reported what a page of the host showed.
    pub(super) learner: Option<Box<Learner>>,
    pub(super) unsaved_answers: usize,
    pub(super) saved_at: Tick,
}

impl Learning {
    pub(super) fn restore(learner: Option<Box<Learner>>) -> Self {
        Self { learner, ..Self::default() }
    }

    /// Why a job that the scope and the rules allow is not fetched for now.
    pub(super) fn judge(&mut self, job: &Job, cx: &Context) -> Option<SetAside> {
        let learner = self.learner.as_mut()?;
        let has_begun = job.tries > 0 || job.detour.is_some() || job.cookie_rounds > 0;
        if !job.spends_budget()
            || job.from_seed
            || job.is_named_outright()
            || has_begun
            || cx.policy.keeps(&job.url)
        {
            return None;
        }
        learner.judge(job.target())
    }
}
