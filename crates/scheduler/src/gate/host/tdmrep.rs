//! Requests for a tdmrep.json. They travel as those for a robots.txt do, but each hop needs its origin's rules.

use super::HostQueue;
use super::select::Choice;
use crate::gate::context::Context;
use crate::gate::phase::Phase;
use crate::gate::protocol::QueuedJob;
use crate::gate::robots::{Lookup, OriginIndex, Rules};
use crate::model::candidate::Candidate;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::Job;
use crate::model::robots_file::RobotsResult;

impl HostQueue {
    /// If the choice is on the way to a tdmrep.json, the origin whose Visit-time holds for it.
    pub(super) fn robots_over_tdmrep(&mut self, choice: Choice) -> Option<OriginIndex> {
        match choice {
            Choice::Rules(file) => self.robots.robots_over(file),
            Choice::Queued(index, None) => {
                let job = &self.window.jobs()[index].job;
                job.is_for_tdmrep().then(|| self.robots.find_or_add(&job.url))
            }
            _ => None,
        }
    }

    /// What the hop at this index of the window needs. `None` if it has left the window with no request.
    pub(super) fn select_tdmrep_hop(
        &mut self,
        index: usize,
        cx: &mut Context,
    ) -> Option<Result<Choice, Phase>> {
        let job = &self.window.jobs()[index].job;
        let origin = self.robots.find_or_add(&job.url);
        let result = match self.robots.lookup(origin, cx.now) {
            // It is left over from a run with another purpose.
            _ if !cx.policy.reads_tdmrep() => None,
            Lookup::Usable(rules) if allows(rules, job, cx) => return Some(Ok(Choice::Queued(index, None))),
            Lookup::Usable(_) => Some(RobotsResult::Withheld { at: cx.now.wall }),
            Lookup::Abandoned(outcome) => {
                Some(RobotsResult::Failed(Failure::new(FailureKind::Exchange, outcome)))
            }
            Lookup::Needed => return Some(Ok(Choice::Rules(origin))),
            Lookup::Awaited if job.tries > 0 => return Some(Err(Phase::AwaitingRules)),
            // What it waits for may stand behind it in this queue, so it takes a lower rank.
            Lookup::Awaited => {
                cx.sync.offer([Candidate::again(Job { tries: 1, ..job.clone() }, cx.policy)]);
                None
            }
        };
        let QueuedJob { slot, job, .. } = self.window.take(index)?;
        cx.sync.remove(cx.id, &self.host, slot);
        cx.sync.flush_soon();
        if let Some((of, result)) = job.site().zip(result) {
            self.deliver(of, result, cx);
        }
        None
    }

    /// Whether the rules of its origin allow this request at this moment.
    pub(super) fn may_ask_for_tdmrep(&mut self, job: &Job, cx: &Context) -> bool {
        let origin = self.robots.find_or_add(&job.url);
        matches!(self.robots.lookup(origin, cx.now), Lookup::Usable(rules) if allows(rules, job, cx))
            && self.apply_pace(Some(origin), cx).is_ok()
    }
}

/// A Content-Signal does not speak of the file itself, but a redirect may lead to a page.
fn allows(rules: &Rules, job: &Job, cx: &Context) -> bool {
    if job.url.path() == frontier_robots::TdmRep::PATH {
        rules.robots.check(&job.url).allowed()
    } else {
        rules.ban(&job.url, cx.policy).is_none()
    }
}
