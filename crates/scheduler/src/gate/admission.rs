//! What is in flight: in all, to slow hosts, and to each address.

use std::net::IpAddr;
use std::time::Duration;

use super::addresses::{Addresses, SlotRequest};
use super::grant::Grant;
use super::phase::HostId;
use crate::model::policy::Policy;
use crate::time::Tick;

/// For how long after a quick answer some slots are kept for quick hosts. It outlasts their usual pauses.
const QUICK_MEMORY: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Admission {
    concurrency: usize,
    /// Grants whose exchange has not ended, and those of them that went to slow hosts.
    in_flight: usize,
    slow_in_flight: usize,
    last_quick_answer: Tick,
    /// Grants that have not been settled, and those of them that may spend the budget.
    unsettled: usize,
    reserved_pages: u64,
    addresses: Addresses,
}

impl Admission {
    pub(super) fn new(policy: &Policy) -> Self {
        Self {
            concurrency: policy.concurrency,
            in_flight: 0,
            slow_in_flight: 0,
            last_quick_answer: Tick::default(),
            unsettled: 0,
            reserved_pages: 0,
            addresses: Addresses::new(policy.per_address),
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.in_flight < self.concurrency
    }

    /// While quick hosts are about, a quarter of the slots are theirs, however many others are slow or silent.
    pub(super) fn has_room_for_slow(&self, now: Tick) -> bool {
        self.slow_in_flight < self.concurrency - self.concurrency / 4
            || now > self.last_quick_answer + QUICK_MEMORY
    }

    pub(super) fn reserved_pages(&self) -> u64 {
        self.reserved_pages
    }

    pub(super) fn is_idle(&self) -> bool {
        self.unsettled == 0
    }

    pub(super) fn admit(&mut self, grant: &Grant) {
        debug_assert!(self.has_room());
        self.in_flight += 1;
        self.slow_in_flight += usize::from(grant.is_slow);
        self.unsettled += 1;
        self.reserved_pages += u64::from(grant.job.spends_budget());
    }

    /// Gives the grant a slot at its address, or else has its host wait there. Says which.
    pub(super) fn acquire_address(
        &mut self,
        grant: &mut Grant,
        address: IpAddr,
        request: SlotRequest,
        now: Tick,
    ) -> bool {
        debug_assert!(grant.address.is_none());
        grant.address = self.addresses.acquire(address, request, now);
        grant.address.is_some()
    }

    /// Frees the grant's slot at its address, and says which address that was.
    pub(super) fn release_address(&mut self, grant: &mut Grant) -> Option<IpAddr> {
        let slot = grant.address.take()?;
        self.addresses.release(slot);
        Some(slot.address)
    }

    pub(super) fn on_exchange_end(&mut self, grant: &Grant) {
        debug_assert!(grant.address.is_none());
        self.in_flight -= 1;
        self.slow_in_flight -= usize::from(grant.is_slow);
    }

    pub(super) fn on_quick_answer(&mut self, now: Tick) {
        self.last_quick_answer = now;
    }

    pub(super) fn on_settled(&mut self, grant: &Grant) {
        self.unsettled -= 1;
        self.reserved_pages -= u64::from(grant.job.spends_budget());
        debug_assert!(self.slow_in_flight <= self.in_flight && self.in_flight <= self.unsettled);
    }

    pub(super) fn call_next_host(
        &mut self,
        address: IpAddr,
        is_waiting: impl Fn(HostId) -> bool,
        now: Tick,
    ) -> Option<HostId> {
        self.addresses.call_next(address, is_waiting, now)
    }

    pub(super) fn pop_due_address(&mut self, now: Tick) -> Option<IpAddr> {
        self.addresses.pop_due(now)
    }

    pub(super) fn next_timer(&self) -> Option<Tick> {
        self.addresses.next_timer()
    }

    /// Grants that are out still hold their slots.
    pub(super) fn forget_hosts(&mut self) {
        self.addresses.forget_hosts();
    }
}
