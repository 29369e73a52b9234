//! A grant, from its hand-out to the end of its exchange.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use frontier_robots::Robots;

use super::choose::Choice;
use super::origin::Inquiry;
use super::site::{Phase, Site};
use super::{Gate, SiteId, Ticket};
use crate::door::Reply;
use crate::job::{Job, Task};
use crate::message::FailureKind;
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
    /// Whether those rules name sitemaps that are wanted.
    pub(crate) site_has_sitemaps: bool,
    /// Who waits for it at a door.
    pub(crate) reply: Option<Reply>,
    pub(super) site: SiteId,
    pub(super) era: u32,
    /// `None` for a caller's URL, and for the first request for a robots.txt, which the gate makes up.
    pub(super) slot: Option<Slot>,
    began: Tick,
    address: Option<IpAddr>,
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
                (None, Job::new(url.clone(), Task::Robots { of: Box::new(url) }), None)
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
        let site_has_sitemaps = site.wants_sitemaps(&self.policy)
            && robots.as_ref().is_some_and(|robots| robots.sitemaps().next().is_some());
        let reserves = u32::from(job.spends_budget());
        (site.out, site.reserved) = (site.out + 1, site.reserved + reserves);
        (self.out, self.unsettled) = (self.out + 1, self.unsettled + 1);
        self.reserved += u64::from(reserves);
        let in_doubt = site.pace.is_doubtful();
        self.out_in_doubt += usize::from(in_doubt);
        Some(Box::new(Grant {
            job,
            robots,
            site_has_sitemaps,
            reply,
            site: id,
            era: self.era,
            slot,
            began: Tick::default(),
            address: None,
            in_doubt,
        }))
    }

    /// Counts the grant against its address, or gives it back until the address has room.
    pub(crate) fn seat(&mut self, mut grant: Box<Grant>, address: IpAddr, now: Now) -> Option<Box<Grant>> {
        self.unseat(&mut grant, now);
        let (requests, line) = self.addresses.entry(address).or_default();
        if *requests < self.policy.per_address {
            (*requests, grant.address) = (*requests + 1, Some(address));
            return Some(grant);
        }
        let (id, current) = (grant.site, grant.era == self.era);
        line.extend(current.then_some(id));
        self.give_back(grant, now);
        if current && self.site(id).phase == Phase::Ready {
            self.enter(id, Phase::AwaitingAddress, now);
        }
        None
    }

    fn unseat(&mut self, grant: &mut Grant, now: Now) {
        let Some(address) = grant.address.take() else { return };
        let Some((mut requests, mut line)) = self.addresses.remove(&address) else { return };
        requests -= 1;
        // A host that is woken may not take the seat, so the last to leave wakes them all.
        while let Some(id) = line.pop_front() {
            if self.site(id).phase == Phase::AwaitingAddress {
                self.place(id, now);
                if requests > 0 {
                    break;
                }
            }
        }
        if requests > 0 {
            self.addresses.insert(address, (requests, line));
        }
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

    /// Obeys a `Retry-After` whose answer has not ended yet.
    pub(crate) fn hold(&mut self, Tenure { site, era }: Tenure, wait: Duration, now: Now) {
        if era == self.era {
            self.sites[site as usize].pace.demand(now.steady + wait, Reason::RetryAfter);
            self.footing.hurry();
            self.touch(site);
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
