//! The states of a host.

use crate::time::Tick;

/// A host's index among those that this worker has met.
pub(super) type HostId = u32;

/// What a host is waiting for. It is in exactly one phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing is queued.
    Idle,
    /// Its next job is in the store, and it waits for room to load it.
    Cold,
    Loading,
    /// It has a job that may go once this moment has come.
    Waiting(Tick),
    /// Until this moment it holds back a job that the census does not count, such as a redirect's target.
    Holding(Tick),
    /// It does not answer, and is tried at this moment. No seed is on it, so the run does not wait for that.
    Unreachable(Tick),
    /// It has a job that may go now.
    Ready,
    /// An exchange must end first.
    Busy,
    /// Its robots.txt is being followed through the queues.
    AwaitingRules,
    /// Its address has no room.
    AwaitingAddress,
    Paused,
    OverBudget,
    /// It is another worker's.
    Elsewhere,
}

impl Phase {
    pub(super) fn deadline(self) -> Option<Tick> {
        match self {
            Self::Waiting(due) | Self::Holding(due) | Self::Unreachable(due) => Some(due),
            _ => None,
        }
    }
}
