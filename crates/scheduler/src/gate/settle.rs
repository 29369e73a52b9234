//! What becomes of a job once its exchange has ended.

use url::Url;

use super::origin::{Reading, RobotsFile};
use super::outage::Blame;
use super::site::Phase;
use super::{Gate, Grant, SiteId};
use crate::job::{Job, Task};
use crate::journal::{Attachment, Entry};
use crate::message::{Failure, FailureKind};
use crate::report::{Outcome, Report};
use crate::store::Slot;
use crate::time::Now;
use crate::work::Offer;

/// RFC 9309 asks for five.
const MAX_ROBOTS_REDIRECTS: u8 = 5;

#[derive(Debug)]
pub(crate) enum Conclusion {
    /// A final answer, and what was found in it.
    Answered {
        status: u16,
        links: Vec<Offer>,
    },
    /// A final answer to a request for a robots.txt.
    Rules {
        status: u16,
        /// `None` for a refusal, or for what is no robots.txt.
        file: Option<RobotsFile>,
    },
    Redirected {
        status: u16,
        to: Url,
        sets_cookie: bool,
    },
    Failed {
        status: Option<u16>,
        failure: Failure,
    },
    /// The job goes back as it was, and no try is counted.
    Undone,
}

impl Gate {
    /// Counts a body against the budget as soon as it has arrived, since the next request may go before it is settled.
    pub(crate) fn count_bytes(&mut self, size: u64) {
        self.work.batch.spent.bytes += size;
    }

    pub(crate) fn settle(
        &mut self,
        mut grant: Box<Grant>,
        conclusion: Conclusion,
        attachment: Option<Attachment>,
        now: Now,
    ) {
        if !self.close(&grant) {
            return;
        }
        self.learn_of_cookies(&mut grant, &conclusion);
        let (id, job, offered) = (grant.site, &grant.job, self.work.offers.len());
        let outcome = match (conclusion, &job.task) {
            (Conclusion::Undone, _) => {
                self.put_back(*grant);
                return self.place(id, now);
            }
            (conclusion, Task::Robots { of }) => self.settle_rules(id, job, of, conclusion, now),
            (Conclusion::Answered { status, links }, _) => {
                #[cfg(test)]
                let links = links.into_iter().skip(crate::simulation::Fault::DropUrl.is_planted().into());
                self.work.offers.extend(links);
                Outcome::Fetched { status }
            }
            (Conclusion::Rules { status, .. }, _) => Outcome::Fetched { status },
            (Conclusion::Redirected { status, to, .. }, _) => self.follow(id, job, status, to, now),
            (Conclusion::Failed { status, failure }, _) => self.retry(id, job, status, failure, now),
        };
        if job.spends_budget() && outcome.status().is_some() && !matches!(outcome, Outcome::Retrying { .. }) {
            let ledger = &mut self.sites[id as usize].ledger;
            (ledger.pages, ledger.pass) = (ledger.pages_in(self.census.pass) + 1, self.census.pass);
            self.work.batch.spent.pages += 1;
            self.touch(id);
        }
        // The end of the exchange has set the host waiting for its next job, and only new rules can change that.
        let is_placed = job.is_listed() && matches!(self.site(id).phase, Phase::Waiting(_));
        self.finish(id, grant.slot, grant.job, outcome, attachment, now);
        if !is_placed {
            self.place(id, now);
        }
        self.hurry_if_needed_soon(id, offered, now);
    }

    /// Reports the job, and takes it out of its queue in the same commit.
    pub(super) fn finish(
        &mut self,
        id: SiteId,
        slot: Option<Slot>,
        job: Job,
        outcome: Outcome,
        attachment: Option<Attachment>,
        now: Now,
    ) {
        tracing::debug!(url = job.url.as_str(), "{outcome}");
        slot.into_iter().for_each(|slot| self.remove(id, slot));
        self.work
            .entries
            .push(Entry { report: Report { job, outcome, at: now.wall, note: Vec::new() }, attachment });
    }

    fn retry(&mut self, id: SiteId, job: &Job, status: Option<u16>, failure: Failure, now: Now) -> Outcome {
        let tries = match self.blame(id, job, failure.kind, now) {
            Blame::Ours => job.tries,
            Blame::Theirs if job.tries < self.policy.retries => job.tries + 1,
            Blame::Theirs | Blame::Hopeless => {
                if matches!(failure.kind, FailureKind::Unreachable | FailureKind::NoSuchName) {
                    self.outage.note_given_up(job);
                }
                return Outcome::Failed { status, cause: failure.cause };
            }
        };
        // Early tries mix with healthy URLs, whose answers ease the back-off. The last waits as long as it can, and so
        // do those of a long run of failures, which would fill the window.
        let urgent = tries < self.policy.retries && !self.site(id).pace.has_backed_far_off();
        self.work.offers.push(Offer::again(Job { tries, urgent, ..job.clone() }, &self.policy));
        Outcome::Retrying { status, cause: failure.cause }
    }

    fn settle_rules(&mut self, id: SiteId, job: &Job, of: &Url, conclusion: Conclusion, now: Now) -> Outcome {
        let (outcome, reading) = match conclusion {
            Conclusion::Rules { status, file: None } => (Outcome::Fetched { status }, Reading::Withheld),
            Conclusion::Rules { status, file: Some(file) } => {
                self.heed_in_passing(id, job, of, &file, now);
                (Outcome::Fetched { status }, Reading::Read(file))
            }
            Conclusion::Redirected { status, to, .. } => {
                let outcome = Outcome::Redirected { status, to: to.to_string() };
                if job.hops < MAX_ROBOTS_REDIRECTS {
                    let hop = Job { hops: job.hops + 1, ..job.continued_at(to, self.policy.url_key) };
                    self.offer_target(id, job, Offer::again(hop, &self.policy), now);
                    self.footing.hurry();
                    return outcome;
                }
                (outcome, Reading::Withheld)
            }
            Conclusion::Failed { status, mut failure } => {
                let outcome = Outcome::Failed { status, cause: failure.cause.clone() };
                failure.kind = match self.blame(id, job, failure.kind, now) {
                    Blame::Ours => FailureKind::Ours,
                    // A hop that leads nowhere says nothing final about the site that it came from.
                    Blame::Hopeless if job.hops == 0 => FailureKind::Refused,
                    Blame::Hopeless | Blame::Theirs => FailureKind::Exchange,
                };
                (
                    outcome,
                    if status == Some(408) { Reading::TimedOut(failure) } else { Reading::Failed(failure) },
                )
            }
            Conclusion::Answered { .. } | Conclusion::Undone => {
                let failure = Failure::new(FailureKind::Exchange, "the answer was not read");
                (Outcome::Failed { status: None, cause: failure.cause.clone() }, Reading::Failed(failure))
            }
        };
        if self.policy.host_of(of) == self.site(id).host {
            self.learn(id, of, reading, now);
        } else {
            let message = Job::new(of.clone(), Task::Deliver(Box::new(reading)), self.policy.url_key);
            self.work.offers.push(Offer::again(message, &self.policy));
        }
        outcome
    }
}
