//! A host's side of a grant, from its hand-out to the end of its exchange.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::select::Choice;
use super::{Activity, HostQueue};
use crate::gate::addresses::SlotRequest;
use crate::gate::context::Context;
use crate::gate::grant::{Grant, HostToken};
use crate::gate::phase::HostId;
use crate::gate::protocol::QueuedJob;
use crate::gate::robots::Lookup;
use crate::model::failure::{FailureKind, Feedback};
use crate::model::host::Host;
use crate::model::job::{Job, Task};
use crate::model::policy::{HostLimits, Policy};
use crate::model::status::Reason;
use crate::shared_pace::{Pauses, TurnRequest};
use crate::time::{Now, Tick};

/// The pause after a fault on our side, such as running out of sockets, which keeps it from spinning.
const LOCAL_FAULT_PAUSE: Duration = Duration::from_millis(50);

impl HostQueue {
    /// The grant for the host's next request, if one may go now.
    pub(in crate::gate) fn grant(&mut self, cx: &mut Context) -> Option<Box<Grant>> {
        let choice = self.advance(cx).ok()?;
        let (slot, job, waiter) = match choice {
            Choice::Queued(index, _) => {
                self.window.take(index).map(|queued| (Some(queued.slot), queued.job, None))?
            }
            Choice::Waiter(_) => self.waiters.pop().map(|(job, waiter)| (None, job, Some(waiter)))?,
            Choice::Check(_) => (None, self.blocks.check_job(cx.policy)?, None),
            Choice::Rules(origin) => {
                let url = self.robots.url(origin).clone();
                (None, Job::new(url.clone(), Task::Robots { of: Box::new(url) }, cx.policy.url_key), None)
            }
        };
        self.activity = match &job.task {
            Task::Robots { of } => {
                debug_assert_eq!(self.activity, Activity::Pages(0), "a robots.txt is fetched alone");
                self.robots.on_request(of);
                Activity::FetchingRules
            }
            _ => Activity::Pages(self.in_flight() + 1),
        };
        self.reserved_pages += u32::from(job.spends_budget());
        let robots = choice
            .allowed_by()
            .and_then(|_| self.robots.latest_rules(&job.url))
            .map(|rules| rules.robots.clone());
        debug_assert_eq!(robots.is_some(), job.is_listed(), "every URL but a robots.txt is allowed by rules");
        let is_probe = job.is_listed() && waiter.is_none() && self.blocks.begin_probe();
        Some(Box::new(Grant {
            job,
            robots,
            waiter,
            evidence: None,
            is_page_for_file: false,
            is_probe,
            token: HostToken { host: cx.id, lease_epoch: cx.sync.lease_epoch() },
            slot,
            began: Tick::default(),
            address: None,
            is_slow: self.is_slow(),
        }))
    }

    pub(in crate::gate) fn slot_request(&self, id: HostId, period: Duration) -> SlotRequest {
        SlotRequest { host: id, is_slow: self.pace.is_slow_for_address(), period }
    }

    pub(in crate::gate) fn pauses(&self, limits: HostLimits) -> Pauses {
        // The next run must be free to try a blocked host once.
        self.pace.pauses(limits.delay, self.stats.has_answered && !self.blocks.is_due_a_try())
    }

    pub(in crate::gate) fn turn_request(
        &self,
        job: &Job,
        policy: &Policy,
        limits: HostLimits,
        now: Now,
    ) -> TurnRequest {
        let own_name = if policy.pace_by_domain { Host::of(&job.url) } else { self.host.clone() };
        TurnRequest {
            hosts: [own_name, self.host.clone()],
            pauses: self.pauses(limits),
            is_for_rules: !job.is_listed(),
            last_end: self.pace.last_end().map_or(UNIX_EPOCH, |end| now.wall_at(end)),
        }
    }

    /// Begins the exchange, unless the rules, the scope or the pace no longer allow it. Says which.
    pub(in crate::gate) fn begin(&mut self, grant: &mut Grant, cx: &mut Context) -> bool {
        let origin = grant.job.is_listed().then(|| self.robots.find_or_add(&grant.job.url));
        // Rules are read only while no grant is out, but they can expire or be delivered at any time.
        let is_still_allowed = origin.is_none_or(|origin| {
            self.robots.use_up_if_old(origin, self.pause(cx.limits), cx.now);
            match (self.robots.lookup(origin, cx.now), &grant.robots) {
                (Lookup::Usable(rules), Some(granted)) => Arc::ptr_eq(&rules.robots, granted),
                _ => false,
            }
        });
        if !is_still_allowed
            || origin
                .is_some_and(|origin| self.robots.reservation(origin, &grant.job.url, cx.policy).is_some())
            || (grant.job.is_for_tdmrep() && !self.may_ask_for_tdmrep(&grant.job, cx))
            || cx.limits.paused
            || (grant.slot.is_some() && origin.is_some() && !grant.is_probe && !self.blocks.allows_any())
            || cx.policy.refusal(&grant.job).is_some()
            || self.apply_pace(origin, cx).is_err()
        {
            return false;
        }
        // Overlap is checked last, since only now is the pause that of this time of day.
        if self.in_flight() > 1 && !self.may_overlap(self.in_flight(), cx.limits) {
            return false;
        }
        if origin.is_some() {
            self.robots.on_page_begun();
        }
        self.pace.on_begin(cx.now.steady);
        self.stats.requests += 1;
        grant.began = cx.now.steady;
        true
    }

    pub(in crate::gate) fn hold(&mut self, wait: Duration, reason: Reason, cx: &mut Context) {
        self.pace.demand(cx.now.steady + wait, reason);
        if reason == Reason::RetryAfter {
            cx.sync.flush_soon();
        }
    }

    pub(in crate::gate) fn on_exchange_end(&mut self, grant: &Grant, feedback: Feedback, cx: &mut Context) {
        let now = cx.now.steady;
        self.end_activity();
        self.pace.on_end(grant.began, now);
        match feedback {
            Feedback::Answer { failed, retry_after, sets_cookie } => {
                if sets_cookie && self.may_use_cookie_of(&grant.job) {
                    self.cookie_job = grant.slot;
                }
                self.stats.has_answered = true;
                self.pace.adjust_back_off(failed, grant.began, now);
                if let Some(wait) = retry_after {
                    self.hold(wait, Reason::RetryAfter, cx);
                }
                cx.outage.on_answer();
            }
            Feedback::Failure(FailureKind::Ours) => self.hold(LOCAL_FAULT_PAUSE, Reason::BackOff, cx),
            Feedback::Failure(FailureKind::Refused) | Feedback::Nothing => {}
            Feedback::Failure(_) => self.pace.adjust_back_off(true, grant.began, now),
        }
        if self.pace.is_backing_off() {
            cx.sync.flush_soon();
        }
    }

    /// Takes back a grant that sent nothing.
    pub(in crate::gate) fn take_back(&mut self, grant: Grant) {
        self.end_activity();
        self.release(&grant);
        self.put_back(grant);
    }

    fn end_activity(&mut self) {
        debug_assert!(self.in_flight() > 0, "an exchange ends twice");
        self.activity = match self.activity {
            Activity::Pages(count) => Activity::Pages(count - 1),
            Activity::FetchingRules | Activity::ReadingRules => Activity::ReadingRules,
        };
    }

    /// Frees what a grant holds between the end of its exchange and its settling.
    pub(super) fn release(&mut self, grant: &Grant) {
        self.reserved_pages -= u32::from(grant.job.spends_budget());
        if grant.is_probe {
            self.blocks.end_probe();
        }
        if !grant.job.is_listed() {
            debug_assert_eq!(self.activity, Activity::ReadingRules);
            self.activity = Activity::Pages(0);
        }
    }

    /// Returns the job to the head of its queue, as it was.
    pub(super) fn put_back(&mut self, grant: Grant) {
        self.cookie_job.take_if(|slot| Some(*slot) == grant.slot);
        match grant.slot {
            Some(slot) => self.window.put_back(QueuedJob::new(slot, grant.job)),
            // A waiter asks again by itself, and a check is made up anew.
            None if grant.job.is_listed() => {}
            None => self.robots.want(&grant.job.url),
        }
    }
}
