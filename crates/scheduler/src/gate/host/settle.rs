//! What becomes of a job once its exchange has ended.

use frontier_judge::{Answer, Lead};

use super::HostQueue;
use crate::gate::context::Context;
use crate::gate::grant::{Conclusion, Grant};
use crate::gate::outage::{Blame, FailedHost};
use crate::model::candidate::Candidate;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Task};
use crate::model::journal::{Attachment, Entry, NotContent};
use crate::model::report::{Outcome, Report};
use crate::store::{Slot, Spent};

impl HostQueue {
    pub(in crate::gate) fn settle(
        &mut self,
        mut grant: Grant,
        conclusion: Conclusion,
        attachment: Option<Attachment>,
        cx: &mut Context,
    ) {
        self.release(&grant);
        self.learn_of_cookies(&mut grant.job, &conclusion);
        if grant.job.is_check() && !matches!(conclusion, Conclusion::Undone) {
            return self.settle_check(grant, conclusion, attachment, cx);
        }
        let job = &grant.job;
        self.learn_of_conclusion(job, &conclusion, cx);
        let outcome = match (conclusion, &job.task) {
            (Conclusion::Undone, _) => return self.put_back(grant),
            (conclusion, Task::Robots { of }) => self.settle_rules(job, of, conclusion, cx),
            (Conclusion::Answered { status, links }, _) => {
                #[cfg(test)]
                let links = links.into_iter().skip(crate::fault::Fault::DropUrl.is_planted().into());
                cx.sync.offer(links);
                Outcome::Fetched { status }
            }
            (Conclusion::Rules { status, .. }, _) => Outcome::Fetched { status },
            (Conclusion::Redirected { status, to, .. }, _) => self.follow(job, status, to, cx),
            (Conclusion::Failed { status, failure }, _) => self.retry(job, status, failure, cx),
        };
        if job.spends_budget() && outcome.status().is_some() && !matches!(outcome, Outcome::Retrying { .. }) {
            let pass = cx.sync.census().pass;
            self.stats.pages = self.pages_in_pass(pass) + 1;
            self.stats.pass = pass;
            cx.sync.spend(Spent { pages: 1, bytes: 0 });
        }
        if job.detour.as_ref().is_some_and(|detour| detour.cookie_set) {
            self.cookie_job = grant.slot;
        }
        self.observe(&grant, cx);
        let is_challenge = grant.evidence.is_some_and(|evidence| evidence.answer == Answer::Challenge);
        let is_wrong_guess =
            job.lead == Lead::Guess && (grant.is_page_for_file || outcome.status() >= Some(300));
        if job.is_listed() && outcome.status().is_some() && !is_wrong_guess {
            grant.job.lead = Lead::Again;
        }
        let not_found = grant.is_page_for_file.then_some(NotContent::NotFound);
        let entry = Entry {
            attachment,
            not_content: is_challenge.then_some(NotContent::Block).or(not_found),
            ..entry(grant.job, outcome, cx)
        };
        self.finish(grant.slot, entry, cx);
    }

    /// Reports the job, and takes it out of its queue in the same commit.
    pub(super) fn finish(&self, slot: Option<Slot>, entry: Entry, cx: &mut Context) {
        tracing::debug!(url = entry.report.job.url.as_str(), "{}", entry.report.outcome);
        if let Some(slot) = slot {
            cx.sync.remove(cx.id, &self.host, slot);
        }
        cx.sync.report(entry);
    }

    pub(super) fn blame(&self, job: &Job, kind: FailureKind, cx: &mut Context) -> Blame {
        let origin_has_answered = self.robots.latest_rules(&job.url).is_some();
        let host = FailedHost { id: cx.id, has_answered: self.stats.has_answered, origin_has_answered };
        cx.outage.on_failure(host, kind, cx.now.steady)
    }

    fn retry(&self, job: &Job, status: Option<u16>, failure: Failure, cx: &mut Context) -> Outcome {
        let tries = match self.blame(job, failure.kind, cx) {
            Blame::Ours => job.tries,
            Blame::Theirs if job.tries < cx.policy.retries => job.tries + 1,
            Blame::Theirs | Blame::Hopeless => {
                if matches!(failure.kind, FailureKind::Unreachable | FailureKind::NoSuchName) {
                    cx.outage.on_given_up(job);
                }
                return Outcome::Failed { status, cause: failure.cause };
            }
        };
        // Early tries mix with healthy URLs, whose answers ease the back-off. The last waits as long as it can, and so
        // do those of a long run of failures, which would fill the window.
        let urgent = tries < cx.policy.retries && !self.pace.has_backed_far_off();
        cx.sync.offer([Candidate::again(Job { tries, urgent, ..job.clone() }, cx.policy)]);
        Outcome::Retrying { status, cause: failure.cause }
    }
}

/// The entry for a job that is settled now.
pub(super) fn entry(job: Job, outcome: Outcome, cx: &Context) -> Entry {
    Entry::new(Report { job, outcome, at: cx.now.wall, note: Vec::new() })
}
