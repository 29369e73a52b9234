//! A grant, from its hand-out to the end of its exchange.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use frontier_robots::Robots;

use super::addresses::{Applicant, Seat};
use super::choose::Choice;
use super::origin::Inquiry;
use super::site::{Phase, Site};
use super::{Gate, SiteId, Ticket};
use crate::door::Reply;
use crate::host::Host;
use crate::job::{Job, Task};
use crate::message::FailureKind;
use crate::shared_pace::{Pauses, TurnRequest};
use crate::status::Reason;
use crate::store::Slot;
use crate::time::{Now, Tick};

/// Keeps a fault on our side, such as running out of sockets, from spinning.
const BREATH: Duration = Duration::from_millis(50);

/// The right to one exchange. It goes back to the gate through `give_back`, or through `ended` and `settle`.
#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) job: Job,
    /// The rules that allowed it.
    pub(crate) robots: Option<Arc<Robots>>,
    /// Who waits for it at a door.
    pub(crate) reply: Option<Reply>,
    pub(super) site: SiteId,
    pub(super) era: u32,
    /// `None` for a caller's URL, and for the first request for a robots.txt, which the gate makes up.
    pub(super) slot: Option<Slot>,
    began: Tick,
    seat: Option<Seat>,
    in_doubt: bool,
}

/// A grant's host, for as long as the lease holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tenure {
    site: SiteId,
    era: u32,
}

impl Grant {
    pub(crate) fn tenure(&self) -> Tenure {
        Tenure { site: self.site, era: self.era }
    }
}

/// What an exchange says about its host.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Heard {
    Answer {
        failed: bool,
        retry_after: Option<Duration>,
    },
    Failure(FailureKind),
    /// It was cancelled, perhaps after the request had gone.
    Nothing,
}

impl Gate {
    pub(super) fn grant(&mut self, id: SiteId, choice: Choice) -> Option<Box<Grant>> {
        let (slot, job, reply) = match choice {
            Choice::Ticket(index, _) => {
                self.sites[id as usize].window.take(index).map(|it| (Some(it.slot), it.job, None))?
            }
            Choice::Caller(_) => self.take_caller(id).map(|it| (None, it.job, Some(it.reply)))?,
            Choice::Rules(origin) => {
                let url = self.site(id).origins[origin].url.clone();
                (None, Job::new(url.clone(), Task::Robots { of: Box::new(url) }, self.policy.url_key), None)
            }
        };
        let (site, origin) = (&mut self.sites[id as usize], choice.allowed_by());
        if let Task::Robots { of } = &job.task {
            site.reading_rules = true;
            if let Some(origin) = site.origins.iter_mut().find(|origin| origin.covers(of)) {
                origin.inquiry = Inquiry::Open;
            }
        }
        let robots = origin.and_then(|origin| Some(site.origins[origin].rules.as_ref()?.robots.clone()));
        let reserves = u32::from(job.spends_budget());
        (site.out, site.reserved) = (site.out + 1, site.reserved + reserves);
        (self.out, self.unsettled) = (self.out + 1, self.unsettled + 1);
        self.reserved += u64::from(reserves);
        let in_doubt = site.pace.is_doubtful();
        self.out_in_doubt += usize::from(in_doubt);
        Some(Box::new(Grant {
            job,
            robots,
            reply,
            site: id,
            era: self.era,
            slot,
            began: Tick::default(),
            seat: None,
            in_doubt,
        }))
    }

    /// Counts the grant against its address, or gives it back until the address has room.
    pub(crate) fn seat(&mut self, mut grant: Box<Grant>, address: IpAddr, now: Now) -> Option<Box<Grant>> {
        self.unseat(&mut grant, now);
        if grant.era != self.era {
            self.give_back(grant, now);
            return None;
        }
        let (id, site) = (grant.site, self.site(grant.site));
        let period = self.policy.address_period(self.terms(&site.host).delay);
        #[cfg(test)]
        let period = if crate::simulation::Fault::FloodAddress.is_planted() { period / 2 } else { period };
        let applicant = Applicant { host: id, is_slow: site.pace.is_slow_for_address(), period };
        grant.seat = self.addresses.acquire(address, applicant, now.steady);
        let seated = if grant.seat.is_some() {
            Some(grant)
        } else {
            self.give_back(grant, now);
            if self.site(id).phase == Phase::Ready {
                self.enter(id, Phase::AwaitingAddress, now);
            }
            None
        };
        self.call_next_host(address, now);
        seated
    }

    fn unseat(&mut self, grant: &mut Grant, now: Now) {
        if let Some(seat) = grant.seat.take() {
            self.addresses.release(seat);
            self.call_next_host(seat.address, now);
        }
    }

    pub(super) fn call_next_host(&mut self, address: IpAddr, now: Now) {
        let is_waiting = |id: SiteId| self.sites[id as usize].phase == Phase::AwaitingAddress;
        if let Some(id) = self.addresses.call_next(address, is_waiting, now.steady) {
            self.place(id, now);
        }
    }

    /// The pause after an exchange with the host, for other crawls. `None` if the host is no longer ours.
    pub(crate) fn pauses(&self, Tenure { site, era }: Tenure) -> Option<Pauses> {
        let site = (era == self.era).then(|| self.site(site))?;
        Some(site.pace.pauses(self.terms(&site.host).delay, site.ledger.has_answered))
    }

    /// What other crawls need to know to let the grant's request go. `None` if the host is no longer ours.
    pub(crate) fn turn_request(&self, grant: &Grant, now: Now) -> Option<TurnRequest> {
        let pauses = self.pauses(grant.tenure())?;
        let site = self.site(grant.site);
        let own_name = if self.policy.pace_by_domain { Host::of(&grant.job.url) } else { site.host.clone() };
        Some(TurnRequest {
            hosts: [own_name, site.host.clone()],
            pauses,
            is_for_rules: !grant.job.is_listed(),
            last_end: site.pace.last_end().map_or(std::time::UNIX_EPOCH, |end| now.wall_at(end)),
        })
    }

    /// Whether the request may still go, at this very moment. If not, the grant must be given back.
    pub(crate) fn begin(&mut self, grant: &mut Grant, now: Now) -> bool {
        if grant.era != self.era || self.stopped || !self.footing.may_send(now) {
            return false;
        }
        let terms = self.terms(&self.site(grant.site).host);
        let site = &mut self.sites[grant.site as usize];
        let origin = grant.job.is_listed().then(|| Site::origin_of(&mut site.origins, &grant.job.url));
        // Rules are read only while no permit is out, but they can expire or be delivered at any time.
        let still_allowed = origin.is_none_or(|origin| {
            site.use_up_if_old(origin, terms.delay, now);
            let rules = site.origins[origin].usable_rules(now).zip(grant.robots.as_ref());
            rules.is_some_and(|(rules, granted)| Arc::ptr_eq(&rules.robots, granted))
        });
        if !still_allowed
            || terms.paused
            || self.policy.refusal(&grant.job).is_some()
            || self.check_time(grant.site, origin, terms, now).is_err()
        {
            return false;
        }
        let site = &mut self.sites[grant.site as usize];
        // Only now is the pause that of this time of day.
        if site.out > 1 && !site.may_overlap(site.out, terms) {
            return false;
        }
        if origin.is_some() {
            site.use_up_rules();
            site.closures = 0;
        }
        site.pace.began(now.steady);
        site.ledger.requests += 1;
        grant.began = now.steady;
        true
    }

    /// For how long a request of this grant may go on. `None` is for ever.
    pub(crate) fn lease_left(&self, grant: &Grant, now: Now) -> Option<Duration> {
        if grant.era == self.era { self.footing.lease_left(now) } else { Some(Duration::ZERO) }
    }

    /// Takes back a grant that sent nothing.
    pub(crate) fn give_back(&mut self, mut grant: Box<Grant>, now: Now) {
        self.leave(&mut grant, now);
        if self.close(&grant) {
            let id = grant.site;
            self.put_back(*grant);
            self.place(id, now);
        }
    }

    /// Returns the job to the head of its queue, as it was.
    pub(super) fn put_back(&mut self, grant: Grant) {
        let site = &mut self.sites[grant.site as usize];
        match grant.slot {
            Some(slot) => site.window.put_back(Ticket::new(slot, grant.job)),
            // A caller asks again by itself.
            None if grant.job.is_listed() => {}
            None => {
                let origin = Site::origin_of(&mut site.origins, &grant.job.url);
                site.origins[origin].inquiry = Inquiry::Wanted;
            }
        }
    }

    /// Holds the host for a `Retry-After` whose answer has not ended yet, or for what another crawl has told us.
    pub(crate) fn hold(&mut self, Tenure { site, era }: Tenure, wait: Duration, reason: Reason, now: Now) {
        if era == self.era {
            self.sites[site as usize].pace.demand(now.steady + wait, reason);
            self.touch(site);
            if reason == Reason::RetryAfter {
                self.footing.hurry();
            }
            self.place(site, now);
        }
    }

    /// Starts the host's pause.
    pub(crate) fn ended(&mut self, grant: &mut Grant, heard: Heard, now: Now) {
        if !self.leave(grant, now) {
            return;
        }
        let site = &mut self.sites[grant.site as usize];
        site.pace.ended(grant.began, now.steady);
        match heard {
            Heard::Answer { failed, retry_after } => {
                site.ledger.has_answered = true;
                site.pace.judge(failed, grant.began, now.steady);
                if let Some(wait) = retry_after {
                    site.pace.demand(now.steady + wait, Reason::RetryAfter);
                    self.footing.hurry();
                }
                if !site.pace.is_doubtful() {
                    self.last_quick = now.steady;
                }
                self.outage.note_answer();
            }
            Heard::Failure(FailureKind::Ours) => site.pace.demand(now.steady + BREATH, Reason::BackOff),
            Heard::Failure(FailureKind::Refused) | Heard::Nothing => {}
            Heard::Failure(_) => site.pace.judge(true, grant.began, now.steady),
        }
        if site.pace.is_backing_off() {
            self.footing.hurry();
        }
        self.touch(grant.site);
        self.place(grant.site, now);
    }

    /// Frees the grant's room. Says whether its host is still ours.
    fn leave(&mut self, grant: &mut Grant, now: Now) -> bool {
        self.out -= 1;
        self.out_in_doubt -= usize::from(grant.in_doubt);
        self.unseat(grant, now);
        let current = grant.era == self.era;
        if current {
            self.sites[grant.site as usize].out -= 1;
        }
        current
    }

    /// Frees the grant's share of the budget. Says whether its host is still ours.
    pub(super) fn close(&mut self, grant: &Grant) -> bool {
        let reserved = u32::from(grant.job.spends_budget());
        self.unsettled -= 1;
        self.reserved -= u64::from(reserved);
        let current = grant.era == self.era;
        if current {
            let site = &mut self.sites[grant.site as usize];
            site.reserved -= reserved;
            site.reading_rules &= grant.job.is_listed();
        }
        current
    }
}
