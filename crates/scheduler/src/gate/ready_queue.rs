//! Hosts in the order of their turns, in which quick hosts may pass those that could hold a slot for long.

use std::collections::VecDeque;

use super::phase::HostId;

#[derive(Debug, Default)]
pub(super) struct ReadyQueue {
    /// Slow hosts whose turn came when there was no room for them. They go first once there is.
    passed: VecDeque<HostId>,
    rest: VecDeque<HostId>,
}

impl ReadyQueue {
    pub(super) fn push(&mut self, id: HostId) {
        self.rest.push_back(id);
    }

    pub(super) fn pop(&mut self, admits_slow: bool, is_slow: impl Fn(HostId) -> bool) -> Option<HostId> {
        if admits_slow {
            return self.passed.pop_front().or_else(|| self.rest.pop_front());
        }
        while let Some(id) = self.rest.pop_front_if(|id| is_slow(*id)) {
            self.passed.push_back(id);
        }
        self.rest.pop_front()
    }

    pub(super) fn len(&self) -> usize {
        self.passed.len() + self.rest.len()
    }

    pub(super) fn passed(&self) -> usize {
        self.passed.len()
    }
}
