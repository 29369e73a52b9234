//! Every host that the gate has met. A crawl may have millions that wait for their first turn, so those are kept small.

use std::cell::OnceCell;

use indexmap::IndexMap;

use super::host::{HostQueue, Unloaded};
use super::phase::HostId;
use crate::model::host::Host;

#[derive(Debug, Default)]
struct Entry {
    /// What `queue` starts from.
    unloaded: Unloaded,
    queue: OnceCell<Box<HostQueue>>,
}

/// A host's [`HostQueue`] is made when it is first asked for.
#[derive(Debug, Default)]
pub(super) struct Hosts(IndexMap<Host, Entry, foldhash::fast::RandomState>);

impl Hosts {
    pub(super) fn ids(&self) -> std::ops::Range<HostId> {
        0..self.0.len() as HostId
    }

    pub(super) fn id_of(&self, host: &Host) -> Option<HostId> {
        self.0.get_index_of(host).map(|index| index as HostId)
    }

    pub(super) fn add(&mut self, host: Host) -> HostId {
        self.0.insert_full(host, Entry::default()).0 as HostId
    }

    /// It does nothing once there are hosts, which would have to be moved.
    pub(super) fn reserve(&mut self, count: usize) {
        if self.0.is_empty() && self.0.capacity() < count {
            self.0 = IndexMap::with_capacity_and_hasher(count, Default::default());
        }
    }

    pub(super) fn name(&self, id: HostId) -> &Host {
        self.0.get_index(id as usize).expect("ids come from `add`").0
    }

    pub(super) fn get(&self, id: HostId) -> &HostQueue {
        let Entry { unloaded, queue } = &self.0[id as usize];
        queue.get_or_init(|| Box::new(HostQueue::unloaded(self.name(id).clone(), *unloaded)))
    }

    pub(super) fn get_mut(&mut self, id: HostId) -> &mut HostQueue {
        self.get(id);
        self.0[id as usize].queue.get_mut().expect("`get` has made it")
    }

    /// Frees the host's queue if nothing of it has been loaded.
    pub(super) fn shrink(&mut self, id: HostId) {
        let entry = &mut self.0[id as usize];
        if let Some(unloaded) = entry.queue.get().and_then(|queue| queue.as_unloaded()) {
            *entry = Entry { unloaded, queue: OnceCell::new() };
        }
    }

    /// As [`HostQueue::is_slow`], which a new host is.
    pub(super) fn is_slow(&self, id: HostId) -> bool {
        self.0[id as usize].queue.get().is_none_or(|queue| queue.is_slow())
    }

    pub(super) fn drop_waiters(&mut self) {
        self.0.values_mut().filter_map(|entry| entry.queue.get_mut()).for_each(|queue| queue.drop_waiters());
    }

    /// The hosts whose queues may take longest: all that have been loaded, and of the others, which `may_go` picks from,
    /// the one with the most jobs.
    pub(super) fn longest(&self, may_go: impl Fn(HostId) -> bool) -> impl Iterator<Item = &HostQueue> {
        let entries = || self.ids().zip(self.0.values());
        let unloaded = entries().filter(|(id, entry)| entry.queue.get().is_none() && may_go(*id));
        let longest = unloaded.max_by_key(|(_, entry)| entry.unloaded.queued).map(|(id, _)| self.get(id));
        self.0.values().filter_map(|entry| entry.queue.get().map(Box::as_ref)).chain(longest)
    }
}
