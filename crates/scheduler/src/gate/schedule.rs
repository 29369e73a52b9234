//! Each host's phase, and the order in which hosts come up. No call scans all hosts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::phase::{HostId, Phase};
use super::ready_queue::ReadyQueue;
use crate::time::Tick;

/// A host that waits longer than this is evicted: loading it again costs little beside such a wait.
const EVICT_AFTER_WAIT: Duration = Duration::from_secs(60);
/// With more hosts waiting than this, memory matters more, and a shorter wait is enough.
const MANY_WAITING: usize = 8192;
const EVICT_AFTER_WAIT_AMONG_MANY: Duration = Duration::from_secs(5);
/// A host with more than this many ahead of it is evicted too, since its turn is seconds away at any speed.
const EVICT_BEHIND: usize = 4096;
/// Hosts that are loaded ahead for each slot, so that no slot waits for the store.
const LOADED_PER_SLOT: usize = 2;

/// How many hosts are in each phase that decides something.
#[derive(Debug, Default)]
struct Tally {
    ready: usize,
    cold: usize,
    loading: usize,
    awaiting_address: usize,
    /// Waiting for a time, for rules or for the operator.
    waiting: usize,
    holding: usize,
    unreachable: usize,
    over_budget: usize,
}

impl Tally {
    fn count_of(&mut self, phase: Phase) -> Option<&mut usize> {
        match phase {
            Phase::Ready => Some(&mut self.ready),
            Phase::Cold => Some(&mut self.cold),
            Phase::Loading => Some(&mut self.loading),
            Phase::AwaitingAddress => Some(&mut self.awaiting_address),
            Phase::Waiting(_) | Phase::AwaitingRules | Phase::Paused => Some(&mut self.waiting),
            Phase::Holding(_) => Some(&mut self.holding),
            Phase::Unreachable(_) => Some(&mut self.unreachable),
            Phase::OverBudget => Some(&mut self.over_budget),
            Phase::Idle | Phase::Busy | Phase::Elsewhere => None,
        }
    }
}

type Deadlines = BinaryHeap<Reverse<(Tick, HostId)>>;

/// `deadlines`, `tries`, `ready` and `cold` hold every host in the matching phase. They may hold others, which are skipped.
#[derive(Debug, Default)]
pub(super) struct Schedule {
    phases: Vec<Phase>,
    deadlines: Deadlines,
    /// Those of unreachable hosts, which hold up no run.
    tries: Deadlines,
    ready: ReadyQueue,
    cold: ReadyQueue,
    /// Hosts in [`Phase::Loading`] that the store has not been asked for yet.
    to_load: Vec<HostId>,
    tally: Tally,
}

impl Schedule {
    pub(super) fn add_host(&mut self) -> HostId {
        self.phases.push(Phase::Idle);
        self.phases.len() as HostId - 1
    }

    pub(super) fn phase(&self, id: HostId) -> Phase {
        self.phases[id as usize]
    }

    pub(super) fn set_phase(&mut self, id: HostId, phase: Phase) {
        let before = std::mem::replace(&mut self.phases[id as usize], phase);
        if before == phase {
            return;
        }
        if let Some(count) = self.tally.count_of(before) {
            *count -= 1;
        }
        if let Some(count) = self.tally.count_of(phase) {
            *count += 1;
        }
        match phase {
            Phase::Ready => self.ready.push(id),
            Phase::Cold => self.cold.push(id),
            Phase::Loading => self.to_load.push(id),
            Phase::Waiting(due) | Phase::Holding(due) => self.deadlines.push(Reverse((due, id))),
            Phase::Unreachable(due) => self.tries.push(Reverse((due, id))),
            _ => {}
        }
        debug_assert!(self.ready.len() >= self.tally.ready, "a ready host is in no queue");
        debug_assert!(self.cold.len() >= self.tally.cold, "a cold host is in no queue");
        debug_assert!(self.deadlines.len() >= self.tally.holding, "a holding host has no deadline");
    }

    /// Whether a host in this phase has so long to go that it should keep nothing that can be loaded again.
    pub(super) fn is_far_off(&self, phase: Phase, now: Tick) -> bool {
        match phase {
            Phase::Waiting(due) | Phase::Holding(due) if self.tally.waiting > MANY_WAITING => {
                due.since(now) > EVICT_AFTER_WAIT_AMONG_MANY
            }
            Phase::Waiting(due) | Phase::Holding(due) | Phase::Unreachable(due) => {
                due.since(now) > EVICT_AFTER_WAIT
            }
            Phase::Cold => self.cold.len() > EVICT_BEHIND,
            Phase::AwaitingAddress => self.tally.awaiting_address > EVICT_BEHIND,
            Phase::Paused | Phase::OverBudget => true,
            _ => false,
        }
    }

    /// Makes the hosts whose deadline has passed ready. Each is judged afresh at its turn, so a wrong deadline does no harm.
    pub(super) fn wake_due(&mut self, now: Tick) {
        while self.next_deadline().is_some_and(|due| due <= now)
            && let Some(Reverse((_, id))) = self.deadlines.pop()
        {
            self.set_phase(id, Phase::Ready);
        }
        while self.next_try().is_some_and(|due| due <= now)
            && let Some(Reverse((_, id))) = self.tries.pop()
        {
            self.set_phase(id, Phase::Ready);
        }
    }

    /// Drops the deadlines that no longer hold, and gives the first that does.
    pub(super) fn next_deadline(&mut self) -> Option<Tick> {
        let holds = |due, id| [Phase::Waiting(due), Phase::Holding(due)].contains(&self.phases[id as usize]);
        first_that_holds(&mut self.deadlines, holds)
    }

    /// Like [`next_deadline`](Self::next_deadline), for unreachable hosts.
    pub(super) fn next_try(&mut self) -> Option<Tick> {
        first_that_holds(&mut self.tries, |due, id| self.phases[id as usize] == Phase::Unreachable(due))
    }

    /// The hosts in [`Phase::Unreachable`].
    pub(super) fn unreachable_hosts(&self) -> Vec<HostId> {
        let is_current = |(due, id): &(Tick, HostId)| self.phase(*id) == Phase::Unreachable(*due);
        self.tries.iter().map(|entry| entry.0).filter(is_current).map(|(_, id)| id).collect()
    }

    pub(super) fn has_unreachable_hosts(&self) -> bool {
        self.tally.unreachable > 0
    }

    /// Takes the next ready host, which is then busy.
    pub(super) fn pop_ready(
        &mut self,
        admits_slow: bool,
        is_slow: impl Fn(HostId) -> bool,
    ) -> Option<HostId> {
        let id = std::iter::from_fn(|| self.ready.pop(admits_slow, &is_slow))
            .find(|id| self.phases[*id as usize] == Phase::Ready)?;
        self.set_phase(id, Phase::Busy);
        Some(id)
    }

    /// Has cold hosts loaded only as fast as this many slots can serve them, which bounds the memory of a broad crawl.
    pub(super) fn start_loads(&mut self, slots: usize, is_slow: impl Fn(HostId) -> bool) {
        let most = slots.saturating_mul(LOADED_PER_SLOT);
        while let warm = self.tally.ready + self.tally.loading
            && warm.saturating_sub(self.ready.passed()) < most
            && let Some(id) = self.cold.pop(warm < most, &is_slow)
        {
            if self.phase(id) == Phase::Cold {
                self.set_phase(id, Phase::Loading);
            }
        }
    }

    pub(super) fn take_loads(&mut self) -> Vec<HostId> {
        debug_assert!(self.to_load.iter().all(|id| self.phase(*id) == Phase::Loading));
        std::mem::take(&mut self.to_load)
    }

    pub(super) fn has_loads(&self) -> bool {
        !self.to_load.is_empty()
    }

    /// Whether any host but this one is ready.
    pub(super) fn has_other_ready(&self, id: HostId) -> bool {
        self.tally.ready > usize::from(self.phase(id) == Phase::Ready)
    }

    /// Whether any host has a job that waits for nothing but room.
    pub(super) fn has_due_hosts(&self) -> bool {
        let Tally { ready, cold, loading, awaiting_address, .. } = self.tally;
        ready + cold + loading + awaiting_address > 0
    }

    pub(super) fn has_waiting_hosts(&self) -> bool {
        self.tally.waiting + self.tally.holding > 0
    }

    pub(super) fn has_held_jobs(&self) -> bool {
        self.tally.holding > 0
    }

    pub(super) fn has_hosts_over_budget(&self) -> bool {
        self.tally.over_budget > 0
    }
}

fn first_that_holds(deadlines: &mut Deadlines, holds: impl Fn(Tick, HostId) -> bool) -> Option<Tick> {
    while let Some(&Reverse((due, id))) = deadlines.peek() {
        if holds(due, id) {
            return Some(due);
        }
        deadlines.pop();
    }
    None
}
