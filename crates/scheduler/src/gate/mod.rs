//! The gate that every request passes: a state machine with no I/O and no clock of its own.
//!
//! Invariants:
//! - Each host is in one [`Phase`], which only `Gate::enter` sets. Any event that touches a host ends by placing it.
//! - `deadlines`, `ready` and `cold` hold every host in the matching phase. They may hold others, which are skipped.
//! - A job leaves its queue only in the commit that records what became of it.
//! - A [`Grant`] is checked again when its exchange begins, since a permit may be kept for any length of time.

mod addresses;
mod callers;
mod choose;
mod ending;
mod exchange;
mod footing;
mod line;
mod origin;
mod outage;
mod pace;
mod reading;
mod redirect;
mod settle;
mod site;
mod sync;
mod window;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use exchange::{Grant, Heard, Tenure};
use foldhash::HashMap;
use line::Line;
pub(crate) use origin::{Origin, Reading, RobotsFile, SavedRules};
use outage::Outage;
pub(crate) use pace::{Habits, SavedPace};
pub(crate) use redirect::CookieRounds;
pub(crate) use settle::Conclusion;
pub(crate) use site::{Ledger, SavedSite};
use site::{Phase, Site, Terms};
pub(crate) use window::Ticket;

use crate::host::Host;
use crate::policy::{HostSettings, Policy};
use crate::status::{Ending, HostState, HostStatus};
use crate::store::{Census, Claim, Slot};
use crate::time::{Now, Tick};
use crate::work::Work;

/// A host that has longer than this to wait keeps nothing in memory that can be loaded again.
const LONG_WAIT: Duration = Duration::from_secs(60);
/// The same holds for a host with more than this many ahead of it.
const LONG_LINE: usize = 4096;
/// And for a host that has more than a short wait among this many others.
const CROWD: (Duration, usize) = (Duration::from_secs(5), 8192);
/// No permit is handed out while this many entries wait for the journal.
const MAX_BACKLOG: usize = 2048;

type SiteId = u32;

#[derive(Debug)]
pub(crate) enum Poll {
    Grant(Box<Grant>),
    /// Nothing changes before this moment, except by another event.
    Wait(Option<Tick>),
    End(Ending),
}

pub(crate) struct Gate {
    policy: Arc<Policy>,
    settings: HashMap<Host, HostSettings>,
    sites: Vec<Site>,
    ids: HashMap<Host, SiteId>,
    deadlines: BinaryHeap<Reverse<(Tick, SiteId)>>,
    ready: Line,
    cold: Line,
    /// Hosts in [`Phase::Loading`] whose load the clerk has not taken yet.
    to_load: Vec<SiteId>,
    unsaved: Vec<SiteId>,
    /// The rows of `work.batch.removed`.
    removed: Vec<(SiteId, Slot)>,
    tally: ending::Tally,
    addresses: addresses::Addresses,
    callers: HashMap<SiteId, VecDeque<callers::Caller>>,
    outage: Outage,
    /// Grants whose exchange has not ended.
    out: usize,
    /// Those of them that went to [doubtful](pace::Pace::is_doubtful) hosts.
    out_in_doubt: usize,
    /// When a host last answered quickly.
    last_quick: Tick,
    /// Grants that have not been settled, and those of them that may spend the budget.
    unsettled: usize,
    reserved: u64,
    work: Work,
    footing: footing::Footing,
    census: Census,
    /// Grows when the lease is lost, which voids every grant.
    era: u32,
    stopped: bool,
    /// The run does not end before this, so that an operator who paused a host can resume it.
    linger_until: Tick,
    last_poll: Option<Now>,
}

impl Gate {
    pub(crate) fn new(policy: Arc<Policy>, settings: HashMap<Host, HostSettings>, census: Census) -> Self {
        Self {
            addresses: addresses::Addresses::new(policy.per_address),
            policy,
            settings,
            sites: Vec::new(),
            ids: HashMap::default(),
            deadlines: BinaryHeap::new(),
            ready: Line::default(),
            cold: Line::default(),
            to_load: Vec::new(),
            unsaved: Vec::new(),
            removed: Vec::new(),
            tally: ending::Tally::default(),
            callers: HashMap::default(),
            outage: Outage::default(),
            out: 0,
            out_in_doubt: 0,
            last_quick: Tick::default(),
            unsettled: 0,
            reserved: 0,
            work: Work::default(),
            footing: footing::Footing::default(),
            census,
            era: 0,
            stopped: false,
            linger_until: Tick::default(),
            last_poll: None,
        }
    }

    /// Hands out the next job that may go, or says when to ask again.
    pub(crate) fn poll(&mut self, now: Now) -> Poll {
        if self.stopped {
            return Poll::End(Ending::Stopped);
        }
        self.footing.start();
        self.notice_clock_jump(now);
        while let Some((_, id)) = self.next_deadline().filter(|(due, _)| *due <= now.steady) {
            self.deadlines.pop();
            // Nothing is lost by trusting the deadline: the host is judged afresh at its turn.
            self.enter(id, Phase::Ready, now);
        }
        while let Some(address) = self.addresses.pop_due(now.steady) {
            self.call_next_host(address, now);
        }
        let mut granted = None;
        while granted.is_none()
            && self.has_room(now)
            && let Some(id) =
                self.ready.pop(self.has_room_for_doubt(now), |id| self.sites[id as usize].pace.is_doubtful())
        {
            if self.site(id).phase == Phase::Ready {
                // It has left the line, so it must not still count as standing in it.
                self.enter(id, Phase::Busy, now);
                granted = self.decide(id, now).ok().and_then(|choice| self.grant(id, choice));
                self.place(id, now);
            }
        }
        self.warm_up(now);
        match granted {
            Some(grant) => Poll::Grant(grant),
            None => self.wait_or_end(now),
        }
    }

    fn has_room(&self, now: Now) -> bool {
        self.out < self.policy.concurrency
            && self.work.entries.len() < MAX_BACKLOG
            && self.footing.may_send(now)
            && !self.is_over_budget(self.reserved)
    }

    /// While quick hosts are about, a quarter of the slots are theirs, however many others are slow or silent.
    fn has_room_for_doubt(&self, now: Now) -> bool {
        let concurrency = self.policy.concurrency;
        self.out_in_doubt < concurrency - concurrency / 4 || now.steady > self.last_quick + LONG_WAIT
    }

    /// Loads cold hosts only as fast as they can be served, which bounds the memory of a broad crawl.
    fn warm_up(&mut self, now: Now) {
        let most = self.policy.concurrency.saturating_mul(2);
        while let warm = self.tally.ready + self.tally.loading
            && warm.saturating_sub(self.ready.passed()) < most
            && let Some(id) = self.cold.pop(warm < most, |id| self.sites[id as usize].pace.is_doubtful())
        {
            if self.site(id).phase == Phase::Cold {
                self.enter(id, Phase::Loading, now);
            }
        }
    }

    fn next_deadline(&mut self) -> Option<(Tick, SiteId)> {
        while let Some(&Reverse((due, id))) = self.deadlines.peek() {
            if self.site(id).phase == Phase::Waiting(due) {
                return Some((due, id));
            }
            self.deadlines.pop();
        }
        None
    }

    /// Visit-time and stored deadlines go by the wall clock, so they are worked out again when it is set.
    fn notice_clock_jump(&mut self, now: Now) {
        let Some(before) = self.last_poll.replace(now) else { return };
        let drift =
            now.wall_at(before.steady).duration_since(before.wall).unwrap_or_else(|back| back.duration());
        if drift > Duration::from_secs(1) {
            tracing::debug!(?drift, "the wall clock jumped");
            for id in 0..self.sites.len() as SiteId {
                self.touch(id);
                self.place(id, now);
            }
        }
    }

    /// Puts a host in the phase that it should now be in.
    fn place(&mut self, id: SiteId, now: Now) {
        let phase = self.decide(id, now).map_or_else(|phase| phase, |_| Phase::Ready);
        self.enter(id, phase, now);
    }

    fn enter(&mut self, id: SiteId, phase: Phase, now: Now) {
        let site = &mut self.sites[id as usize];
        let before = std::mem::replace(&mut site.phase, phase);
        let unneeded = match phase {
            Phase::Idle => site.is_clear(),
            Phase::Waiting(due) => {
                due.since(now.steady) > if self.tally.waiting > CROWD.1 { CROWD.0 } else { LONG_WAIT }
            }
            Phase::Cold => self.cold.len() > LONG_LINE,
            Phase::AwaitingAddress => self.tally.awaiting_address > LONG_LINE,
            Phase::Paused | Phase::OverBudget => true,
            _ => false,
        };
        if unneeded {
            site.shed();
        }
        if let Phase::Waiting(due) = phase {
            self.turn_away(id, due.since(now.steady), now);
        }
        if before == phase {
            return;
        }
        self.tally.shift(before, phase);
        match phase {
            Phase::Ready => self.ready.push(id),
            Phase::Cold => self.cold.push(id),
            Phase::Loading => self.to_load.push(id),
            Phase::Waiting(due) => self.deadlines.push(Reverse((due, id))),
            Phase::Elsewhere => self.hand_back(id, now),
            _ => {}
        }
    }

    fn site(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }

    fn terms(&self, host: &Host) -> Terms {
        Terms::new(&self.policy, self.settings.get(host).copied().unwrap_or_default())
    }

    pub(crate) fn stop(&mut self) {
        self.stopped = true;
        self.callers.clear();
    }

    pub(crate) fn set_host(&mut self, host: Host, settings: HostSettings, now: Now) {
        if settings.paused {
            self.linger_until = now.steady + self.policy.max_wait.unwrap_or_default();
        }
        let id = self.ids.get(&host).copied();
        self.settings.insert(host, settings);
        if let Some(id) = id {
            self.place(id, now);
        }
    }

    pub(crate) fn census(&self) -> &Census {
        &self.census
    }

    /// The host of this worker whose queue will take longest. It looks at every host.
    pub(crate) fn slowest(&self, now: Now) -> Option<HostStatus> {
        let working = self.sites.iter().filter(|site| site.queued > 0);
        let statuses = working.map(|site| site.status(self.terms(&site.host), self.census.pass, now));
        let moving =
            statuses.filter(|status| matches!(status.state, HostState::Active | HostState::Waiting(_)));
        moving.max_by_key(|status| status.time_for(status.queued))
    }

    pub(crate) fn stored_status(&self, claim: Claim, saved: Option<&SavedSite>, now: Now) -> HostStatus {
        let terms = self.terms(&claim.host);
        Site::stored_status(claim, saved, terms, self.census.pass, now)
    }
}
