//! The head of a host's queue, in memory.

use std::collections::VecDeque;

use crate::identity::Fingerprint;
use crate::job::Job;
use crate::store::Slot;

/// A queued job.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub(crate) slot: Slot,
    pub(crate) job: Job,
    /// The digest of the rules that have allowed it.
    pub(super) cleared_by: Option<u64>,
}

impl Ticket {
    pub(crate) fn new(slot: Slot, job: Job) -> Self {
        Self { slot, job, cleared_by: None }
    }
}

/// Every stored row up to `horizon` is either in `tickets`, in order, or in `held`.
#[derive(Debug)]
pub(super) struct Window {
    tickets: VecDeque<Ticket>,
    /// `None` when the store has no row that is not here.
    horizon: Option<Slot>,
    /// Taken from the window, and not yet removed from the store.
    held: Vec<Slot>,
}

impl Default for Window {
    fn default() -> Self {
        Self { tickets: VecDeque::new(), horizon: Some(Slot::default()), held: Vec::new() }
    }
}

impl Window {
    pub(super) fn horizon(&self) -> Option<Slot> {
        self.horizon
    }

    pub(super) fn tickets(&mut self) -> &mut VecDeque<Ticket> {
        &mut self.tickets
    }

    pub(super) fn held(&self) -> usize {
        self.held.len()
    }

    pub(super) fn take(&mut self, index: usize) -> Option<Ticket> {
        self.tickets.remove(index).inspect(|ticket| self.held.push(ticket.slot))
    }

    pub(super) fn put_back(&mut self, ticket: Ticket) {
        self.release(ticket.slot);
        self.merge(ticket);
    }

    pub(super) fn release(&mut self, slot: Slot) {
        if let Some(index) = self.held.iter().position(|held| *held == slot) {
            self.held.swap_remove(index);
        }
    }

    /// Takes in a row of the store. One past the horizon will come with a later load.
    pub(super) fn merge(&mut self, ticket: Ticket) {
        if self.horizon.is_none_or(|horizon| ticket.slot <= horizon) {
            let index = self.tickets.partition_point(|other| other.slot < ticket.slot);
            self.tickets.insert(index, ticket);
        }
    }

    /// Takes in the rows that follow the horizon.
    pub(super) fn extend(&mut self, tickets: Vec<Ticket>, limit: usize) {
        self.horizon = tickets.last().filter(|_| tickets.len() >= limit).map(|last| last.slot);
        self.tickets.reserve_exact(tickets.len());
        self.tickets.extend(tickets.into_iter().filter(|ticket| !self.held.contains(&ticket.slot)));
    }

    pub(super) fn lower_depth(&mut self, fingerprint: Fingerprint, seen_depth: u8) {
        for ticket in self.tickets.iter_mut().filter(|ticket| ticket.job.fingerprint == fingerprint) {
            ticket.job.lower_depth(seen_depth);
        }
    }

    pub(super) fn trim(&mut self, limit: usize) {
        if self.tickets.len() > limit {
            self.tickets.truncate(limit);
            self.tickets.shrink_to(limit * 2);
            self.horizon = Some(self.tickets.back().map(|last| last.slot).unwrap_or_default());
        }
    }

    /// Forgets the tickets, so that they are loaded again.
    pub(super) fn shed(&mut self) {
        (self.tickets, self.horizon) = (VecDeque::new(), Some(Slot::default()));
        self.held.shrink_to_fit();
    }
}
