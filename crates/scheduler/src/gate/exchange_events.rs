//! A grant's way through the gate, from its hand-out until it is settled. One whose lease has been lost frees its slots,
//! and changes nothing else.

use std::net::IpAddr;
use std::time::Duration;

use frontier_judge::{Lesson, Shown};

use super::Gate;
use super::grant::{Conclusion, Grant, HostToken};
use super::phase::{HostId, Phase};
use crate::model::candidate::Candidate;
use crate::model::failure::Feedback;
use crate::model::journal::Attachment;
use crate::model::status::Reason;
use crate::shared_pace::{Pauses, TurnRequest};
use crate::store::{Spent, State};
use crate::time::Now;

/// A commit is not put off if a host that could send within this time needs it. It is twice the time that one gathers.
const NEEDED_SOON: Duration = Duration::from_millis(50);

impl Gate {
    /// Counts the grant against its address, or gives it back until the address has room.
    pub(crate) fn acquire_address(
        &mut self,
        mut grant: Box<Grant>,
        address: IpAddr,
        now: Now,
    ) -> Option<Box<Grant>> {
        self.release_address(&mut grant, now);
        let Some(id) = self.sync.host_of(grant.token) else {
            self.give_back(grant, now);
            return None;
        };
        let period = self.policy.address_period(self.limits(self.hosts.name(id)).delay);
        #[cfg(test)]
        let period = if crate::fault::Fault::FloodAddress.is_planted() { period / 2 } else { period };
        let request = self.hosts.get(id).slot_request(id, period);
        let admitted = if self.admission.acquire_address(&mut grant, address, request, now.steady) {
            Some(grant)
        } else {
            self.give_back(grant, now);
            if self.schedule.phase(id) == Phase::Ready {
                self.await_address(id, now);
            }
            None
        };
        self.call_next_host(address, now);
        admitted
    }

    fn await_address(&mut self, id: HostId, now: Now) {
        if self.schedule.is_far_off(Phase::AwaitingAddress, now.steady) {
            self.with_host(id, now, |host, cx| host.evict(cx));
        }
        self.schedule.set_phase(id, Phase::AwaitingAddress);
    }

    fn release_address(&mut self, grant: &mut Grant, now: Now) {
        if let Some(address) = self.admission.release_address(grant) {
            self.call_next_host(address, now);
        }
    }

    /// The pause after an exchange with the host, for other crawls.
    pub(crate) fn pauses(&self, token: HostToken) -> Option<Pauses> {
        let host = self.hosts.get(self.sync.host_of(token)?);
        Some(host.pauses(self.limits(host.name())))
    }

    /// What other crawls need to know to let the grant's request go.
    pub(crate) fn turn_request(&self, grant: &Grant, now: Now) -> Option<TurnRequest> {
        let host = self.hosts.get(self.sync.host_of(grant.token)?);
        Some(host.turn_request(&grant.job, &self.policy, self.limits(host.name()), now))
    }

    /// Begins the exchange, if the request may still go at this very moment. If not, the grant must be given back.
    #[must_use]
    pub(crate) fn begin(&mut self, grant: &mut Grant, now: Now) -> bool {
        let id = self.sync.host_of(grant.token).filter(|_| !self.stopped && self.sync.may_send(now));
        id.is_some_and(|id| self.with_host(id, now, |host, cx| host.begin(grant, cx)))
    }

    /// For how long a request of this grant may go on. `None` is for ever.
    pub(crate) fn lease_left(&self, grant: &Grant, now: Now) -> Option<Duration> {
        self.sync.host_of(grant.token).map_or(Some(Duration::ZERO), |_| self.sync.lease_left(now))
    }

    /// Takes back a grant that sent nothing.
    pub(crate) fn give_back(&mut self, mut grant: Box<Grant>, now: Now) {
        self.release_address(&mut grant, now);
        self.admission.on_exchange_end(&grant);
        self.admission.on_settled(&grant);
        if let Some(id) = self.sync.host_of(grant.token) {
            self.with_host(id, now, |host, _| host.take_back(*grant));
        }
    }

    /// Holds the host for a `Retry-After` whose answer has not ended yet, or for what another crawl has told us.
    pub(crate) fn hold(&mut self, token: HostToken, wait: Duration, reason: Reason, now: Now) {
        if let Some(id) = self.sync.host_of(token) {
            self.with_host(id, now, |host, cx| host.hold(wait, reason, cx));
        }
    }

    /// Starts the host's pause.
    pub(crate) fn on_exchange_end(&mut self, grant: &mut Grant, feedback: Feedback, now: Now) {
        self.release_address(grant, now);
        self.admission.on_exchange_end(grant);
        let Some(id) = self.sync.host_of(grant.token) else { return };
        self.with_host(id, now, |host, cx| host.on_exchange_end(grant, feedback, cx));
        if matches!(feedback, Feedback::Answer { .. }) && !self.hosts.get(id).is_slow() {
            self.admission.on_quick_answer(now.steady);
        }
    }

    /// Counts a body against the budget as soon as it has arrived, since the next request may go before it is settled.
    pub(crate) fn count_bytes(&mut self, bytes: u64) {
        self.sync.spend(Spent { pages: 0, bytes });
    }

    /// Puts what became of the job, and the jobs that come of it, into the next commit.
    pub(crate) fn settle(
        &mut self,
        grant: Box<Grant>,
        conclusion: Conclusion,
        attachment: Option<Attachment>,
        now: Now,
    ) {
        self.admission.on_settled(&grant);
        let Some(id) = self.sync.host_of(grant.token) else { return };
        let offered_before = self.sync.candidates().len();
        let is_undone = matches!(conclusion, Conclusion::Undone);
        self.with_host(id, now, |host, cx| host.settle(*grant, conclusion, attachment, cx));
        self.refund_after_outage(now);
        if !is_undone && self.needs_commit_soon(id, offered_before, now) {
            self.sync.flush_soon();
        }
    }

    /// Shows a host what a grant's URL gave, before that is settled.
    pub(crate) fn learn(&mut self, grant: &Grant, content: &Shown, now: Now) -> Lesson {
        let id = self.sync.host_of(grant.token);
        id.map(|id| self.with_host(id, now, |host, cx| host.learn(&grant.job, content, cx)))
            .unwrap_or_default()
    }

    /// Takes up what was given up between the start of an outage and our noticing it.
    fn refund_after_outage(&mut self, now: Now) {
        let Some(refund) = self.outage.take_refund() else { return };
        for id in refund.abandoned {
            self.with_host(id, now, |host, cx| {
                host.take_up_again();
                host.reopen_origins(cx);
            });
        }
        let policy = &self.policy;
        self.sync.offer(refund.given_up.into_iter().map(|job| Candidate::over(State::Failed, job, policy)));
    }

    /// A host needs the candidates from index `first` on, if it has nothing else to fetch or they go before its pages.
    fn needs_commit_soon(&self, id: HostId, first: usize, now: Now) -> bool {
        let goes_first =
            |candidate: &Candidate| candidate.refusal.is_none() && candidate.job.goes_before_pages();
        let is_needed =
            self.schedule.phase(id) == Phase::Idle || self.sync.candidates()[first..].iter().any(goes_first);
        let host = self.hosts.get(id);
        is_needed
            && !self.schedule.has_other_ready(id)
            && host.next_turn(self.limits(host.name())) < now.steady + NEEDED_SOON
    }
}
