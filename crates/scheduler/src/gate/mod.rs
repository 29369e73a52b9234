//! The gate that every request passes: a state machine with no I/O and no clock of its own.
//!
//! This file has [`Gate`] itself, and the hand-out of grants. Its other events are in `exchange_events` and
//! `store_events`. The data is divided by its owner:
//!
//! | Part | Owns |
//! |---|---|
//! | [`Schedule`] | Each host's [`Phase`], and the order in which hosts come up |
//! | [`Admission`] | What is in flight: in all, to slow hosts, and to each address |
//! | [`Hosts`] | The hosts by name and by id |
//! | [`HostQueue`] | One host's jobs, pace, robots.txt and blocks |
//! | [`StoreSync`] | What the next commit holds, the totals, and the lease |
//! | [`Outage`] | Whether failures are the fault of our own network |

mod addresses;
mod admission;
mod context;
mod exchange_events;
mod grant;
mod host;
mod hosts;
mod outage;
mod phase;
mod protocol;
mod ready_queue;
mod robots;
mod schedule;
mod store_events;
mod store_sync;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use admission::Admission;
use context::Context;
use foldhash::HashMap;
pub(crate) use grant::{Conclusion, Evidence, Grant, HostToken, Waiter};
use host::HostQueue;
use hosts::Hosts;
use outage::Outage;
use phase::{HostId, Phase};
pub(crate) use protocol::{LoadedHost, QueuedJob, StoreReply, StoreRequest};
pub(crate) use robots::{Origin, RobotsState};
use schedule::Schedule;
use store_sync::StoreSync;

use crate::error::Error;
use crate::model::host::Host;
use crate::model::job::Job;
use crate::model::policy::{HostLimits, HostSettings, Policy};
use crate::model::refusal::Refusal;
use crate::model::saved_host::SavedHost;
use crate::model::status::{Ending, HostState, HostStatus};
use crate::store::{Census, Claim, State};
use crate::time::{Now, Tick};

/// A wall clock that moves by more than this against the steady one has been set. Slewing stays far below it.
const MAX_CLOCK_DRIFT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) enum Poll {
    Grant(Box<Grant>),
    /// Nothing changes before this moment, except by another event.
    Wait(Option<Tick>),
    End(Ending),
}

/// Decides which request may go, and when. Nothing is sent without a [`Grant`] from it.
///
/// For each request, its methods are called in this order:
///
/// 1. [`poll`](Self::poll) hands out a grant.
/// 2. [`acquire_address`](Self::acquire_address), if the spider knows the address.
/// 3. [`begin`](Self::begin) checks the grant again, since a permit may be kept for any length of time. Up to here,
///    [`give_back`](Self::give_back) undoes it.
/// 4. [`hold`](Self::hold), if the answer's head has a Retry-After.
/// 5. [`on_exchange_end`](Self::on_exchange_end) starts the host's pause.
/// 6. [`settle`](Self::settle) says what became of the job.
///
/// Beside that, [`take_request`](Self::take_request) and [`on_reply`](Self::on_reply) alternate, to commit and to
/// load. Any other method may be called at any time. Poll again after each event.
///
/// A job leaves its queue only in the commit that records what became of it.
pub(crate) struct Gate {
    policy: Arc<Policy>,
    host_settings: HashMap<Host, HostSettings>,
    /// They are changed only through [`with_host`](Self::with_host).
    hosts: Hosts,
    schedule: Schedule,
    admission: Admission,
    sync: StoreSync,
    outage: Outage,
    stopped: bool,
    /// How many lists of seeds are still being added. The run does not end before they are.
    seedings: u32,
    /// The run does not end before this, so that an operator who paused a host can resume it.
    linger_until: Tick,
    last_poll: Option<Now>,
}

impl Gate {
    pub(crate) fn new(
        policy: Arc<Policy>,
        host_settings: HashMap<Host, HostSettings>,
        census: Census,
    ) -> Self {
        Self {
            host_settings,
            hosts: Hosts::default(),
            schedule: Schedule::default(),
            admission: Admission::new(&policy),
            sync: StoreSync::new(census),
            outage: Outage::default(),
            stopped: false,
            seedings: 0,
            linger_until: Tick::default(),
            last_poll: None,
            policy,
        }
    }

    /// Hands out the next job that may go, or says when to ask again.
    pub(crate) fn poll(&mut self, now: Now) -> Poll {
        if self.stopped {
            return Poll::End(Ending::Stopped);
        }
        self.sync.start_run();
        self.notice_clock_jump(now);
        self.schedule.wake_due(now.steady);
        while let Some(address) = self.admission.pop_due_address(now.steady) {
            self.call_next_host(address, now);
        }
        let grant = self.next_grant(now);
        if grant.is_none() {
            self.give_up_unreachable_hosts(now);
        }
        self.schedule.start_loads(self.policy.concurrency, |id| self.hosts.is_slow(id));
        match grant {
            Some(grant) => Poll::Grant(grant),
            None if !self.policy.keep_open && self.poll_resting(now) && self.sync.all_workers_rest() => {
                Poll::End(self.ending())
            }
            None => {
                let linger = Some(self.linger_until).filter(|until| *until > now.steady);
                let timers = [
                    self.schedule.next_deadline(),
                    self.schedule.next_try(),
                    linger,
                    self.admission.next_timer(),
                ];
                Poll::Wait(timers.into_iter().flatten().min())
            }
        }
    }

    fn next_grant(&mut self, now: Now) -> Option<Box<Grant>> {
        while self.admission.has_room()
            && self.sync.may_grant(now)
            && !self.sync.is_over_budget(&self.policy, self.admission.reserved_pages())
        {
            let admits_slow = self.admission.has_room_for_slow(now.steady);
            let id = self.schedule.pop_ready(admits_slow, |id| self.hosts.is_slow(id))?;
            if let Some(grant) = self.with_host(id, now, HostQueue::grant) {
                self.admission.admit(&grant);
                return Some(grant);
            }
        }
        None
    }

    /// Gives up the unreachable hosts that have no seed, once nothing else is left to wait for.
    fn give_up_unreachable_hosts(&mut self, now: Now) {
        if self.schedule.has_unreachable_hosts()
            && !self.sync.is_over_budget(&self.policy, 0)
            && self.poll_resting(now)
        {
            for id in self.schedule.unreachable_hosts() {
                self.with_host(id, now, HostQueue::give_up);
            }
        }
    }

    /// The one way to change a host. Afterwards it is put in the phase that it should now be in, and is saved with the
    /// next commit if anything lasting has changed.
    fn with_host<T>(
        &mut self,
        id: HostId,
        now: Now,
        change: impl FnOnce(&mut HostQueue, &mut Context) -> T,
    ) -> T {
        let limits = self.limits(self.hosts.name(id));
        let host = self.hosts.get_mut(id);
        let phase = self.schedule.phase(id);
        let mut cx = Context {
            policy: &self.policy,
            limits,
            id,
            phase,
            now,
            sync: &mut self.sync,
            outage: &mut self.outage,
        };

        let before = host.lasting_state();
        let result = change(host, &mut cx);
        // What has only just been loaded is in the store already.
        let before = before.or_else(|| host.lasting_state());
        let phase = host.advance(&mut cx).err().unwrap_or(Phase::Ready);
        if before != host.lasting_state() {
            cx.sync.mark_dirty(id);
        }
        host.enter(phase, self.schedule.is_far_off(phase, now.steady), &mut cx);
        self.schedule.set_phase(id, phase);
        if phase == Phase::Cold {
            self.hosts.shrink(id);
        }
        result
    }

    fn reschedule(&mut self, id: HostId, now: Now) {
        self.with_host(id, now, |_, _| ());
    }

    /// Lets the next host that waits for this address have its turn, if the address has room.
    fn call_next_host(&mut self, address: IpAddr, now: Now) {
        let is_waiting = |id| self.schedule.phase(id) == Phase::AwaitingAddress;
        if let Some(id) = self.admission.call_next_host(address, is_waiting, now.steady) {
            self.reschedule(id, now);
        }
    }

    /// Visit-time and stored deadlines go by the wall clock, so they are worked out again when it is set.
    fn notice_clock_jump(&mut self, now: Now) {
        let Some(before) = self.last_poll.replace(now) else { return };
        let drift =
            now.wall_at(before.steady).duration_since(before.wall).unwrap_or_else(|back| back.duration());
        if drift > MAX_CLOCK_DRIFT {
            tracing::debug!(?drift, "the wall clock jumped");
            for id in self.hosts.ids() {
                self.with_host(id, now, HostQueue::on_clock_jump);
            }
        }
    }

    /// Whether nothing is in flight or uncommitted.
    pub(crate) fn is_quiet(&self) -> bool {
        self.admission.is_idle() && self.sync.is_idle()
    }

    /// Says whether this worker is quiet and has nothing to do soon enough to wait for.
    fn poll_resting(&mut self, now: Now) -> bool {
        if !self.is_quiet() || self.seedings > 0 {
            return false;
        }
        let none_waits = !self.schedule.has_waiting_hosts();
        let nothing_soon = match self.policy.max_wait {
            Some(max) => {
                self.schedule.next_deadline().is_none_or(|due| due > now.steady + max)
                    && (none_waits || now.steady >= self.linger_until)
            }
            None => none_waits,
        };
        self.sync.is_over_budget(&self.policy, 0) || (!self.schedule.has_due_hosts() && nothing_soon)
    }

    fn ending(&self) -> Ending {
        let [queued, postponed] =
            [State::Queued, State::Postponed].map(|state| self.census().urls[state as usize]);
        let hosts_have_budgets =
            self.schedule.has_hosts_over_budget() || self.policy.max_pages_per_host.is_some();
        if queued + postponed == 0 && !self.schedule.has_held_jobs() {
            Ending::Finished
        } else if self.sync.is_over_budget(&self.policy, 0)
            || (hosts_have_budgets && postponed == 0 && !self.schedule.has_waiting_hosts())
        {
            Ending::Budget
        } else {
            Ending::Waiting
        }
    }

    fn find_or_add_host(&mut self, host: &Host) -> HostId {
        self.hosts.id_of(host).unwrap_or_else(|| {
            let (id, scheduled) = (self.hosts.add(host.clone()), self.schedule.add_host());
            debug_assert_eq!(id, scheduled);
            id
        })
    }

    fn limits(&self, host: &Host) -> HostLimits {
        HostLimits::new(&self.policy, self.host_settings.get(host).copied().unwrap_or_default())
    }

    pub(crate) fn stop(&mut self) {
        self.stopped = true;
        self.hosts.drop_waiters();
    }

    pub(crate) fn begin_seeding(&mut self) {
        self.seedings += 1;
    }

    /// Makes room for so many, since a table takes twice its memory while it grows.
    pub(crate) fn expect_hosts(&mut self, count: usize) {
        self.hosts.reserve(count);
    }

    /// Says how many others go on.
    pub(crate) fn end_seeding(&mut self) -> u32 {
        self.seedings -= 1;
        self.seedings
    }

    pub(crate) fn set_host(&mut self, host: Host, settings: HostSettings, now: Now) {
        if settings.paused {
            self.linger_until = now.steady + self.policy.max_wait.unwrap_or_default();
        }
        let id = self.hosts.id_of(&host);
        self.host_settings.insert(host, settings);
        if let Some(id) = id {
            self.reschedule(id, now);
        }
    }

    /// The waiter gets a refusal, or travels with a grant. It is dropped if the gate stops.
    pub(crate) fn add_waiter(&mut self, job: Job, waiter: Box<dyn Waiter>, now: Now) {
        let host = self.policy.host_of(&job.url);
        if self.stopped {
            waiter.refuse(Refusal::Error(Error::Closed));
        } else if self.limits(&host).paused {
            waiter.refuse(Refusal::LeftOut { reason: "its host is paused".into() });
        } else {
            let id = self.find_or_add_host(&host);
            self.with_host(id, now, |host, _| host.add_waiter(job, waiter));
        }
    }

    pub(crate) fn census(&self) -> &Census {
        self.sync.census()
    }

    /// The host of this worker whose queue will take longest. It looks at every host.
    pub(crate) fn slowest(&self, now: Now) -> Option<HostStatus> {
        let longest = self.hosts.longest(|id| self.schedule.phase(id) == Phase::Cold);
        let working = longest.filter(|host| host.has_queued());
        let statuses = working.map(|host| host.status(self.limits(host.name()), self.census().pass, now));
        let moving =
            statuses.filter(|status| matches!(status.state, HostState::Active | HostState::Waiting(_)));
        moving.max_by_key(|status| status.time_for(status.queued))
    }

    pub(crate) fn stored_status(&self, claim: Claim, saved: Option<&SavedHost>, now: Now) -> HostStatus {
        let limits = self.limits(&claim.host);
        HostQueue::stored_status(claim, saved, limits, self.census().pass, now)
    }
}
