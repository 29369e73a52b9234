//! What a host does about its traps and duplicates. The verdicts are those of [`Learner`].

use std::time::Duration;

use frontier_judge::{Lead, Learner, Lesson, Shown};

use super::HostQueue;
use crate::gate::context::Context;
use crate::gate::grant::Conclusion;
use crate::model::candidate::Candidate;
use crate::model::job::{Job, Kind};
use crate::stored::Stored;
use crate::stored::learner::KEY;

/// A learner is stored whole, so it waits until that costs no more than this many bytes for each answer. What a kill
/// loses meanwhile only makes a few pages look new.
const BYTES_PER_ANSWER: usize = 256;
/// The same once [`SAVE_INTERVAL`] has passed, if the store has time. A slow host's requests are dear.
const BYTES_PER_SLOW_ANSWER: usize = 8 << 10;
const SAVE_INTERVAL: Duration = Duration::from_millis(200);

impl HostQueue {
    pub(in crate::gate) fn learn(&mut self, job: &Job, content: &Shown, cx: &mut Context) -> Lesson {
        let learner = self.learning.learner.get_or_insert_default();
        let lesson = learner.learn(job.target(), content);
        self.learning.unsaved_answers += 1;
        let is_slow =
            cx.now.steady.since(self.learning.saved_at) >= SAVE_INTERVAL && cx.sync.has_spare_time();
        let allowance = if is_slow { BYTES_PER_SLOW_ANSWER } else { BYTES_PER_ANSWER };
        if lesson.changes_rules || self.learning.unsaved_answers * allowance >= learner.size() {
            self.save_learner(cx);
        }
        if lesson.frees {
            self.unpark(cx);
        }
        lesson
    }

    /// Learns from what the spider does not see: redirects and failures, and which links are new.
    pub(super) fn learn_of_conclusion(&mut self, job: &Job, conclusion: &Conclusion, cx: &mut Context) {
        let Some(learner) = &mut self.learning.learner else { return };
        let name = |url: &url::Url| url.path().trim_end_matches('/').rsplit('/').next().map(String::from);
        match conclusion {
            Conclusion::Answered { links, .. } => {
                for Candidate { job, .. } in links.iter().filter(|link| link.host == self.host) {
                    learner.on_link(job.target());
                }
            }
            // A file that has only moved keeps its name.
            Conclusion::Redirected { to, .. } if job.lead == Lead::Guess && name(to) == name(&job.url) => {}
            Conclusion::Redirected { .. } | Conclusion::Failed { status: Some(_), .. }
                if job.lead == Lead::Guess =>
            {
                self.learn(job, &Shown::Nothing, cx);
            }
            Conclusion::Redirected { .. } if job.lead.is_weak() && job.kind() == Kind::Page => {
                self.learn(job, &Shown::Nothing, cx);
            }
            _ => {}
        }
    }

    /// Begins anew, since the pages of a block would pass for duplicates.
    pub(super) fn unlearn(&mut self, cx: &mut Context) {
        if let Some(learner) = &mut self.learning.learner {
            **learner = Learner::default();
            self.learning.unsaved_answers += 1;
            self.save_learner(cx);
            self.unpark(cx);
        }
    }

    pub(super) fn save_learner(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.learning.unsaved_answers) > 0
            && let Some(learner) = &self.learning.learner
        {
            cx.sync.save_rules(&self.host, KEY.into(), learner.encode());
            self.learning.saved_at = cx.now.steady;
        }
    }
}
