//! The questions that a store is asked, and its answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::host::Host;
use crate::model::status::Counters;
use crate::model::url_state::State;

/// A row's place in its host's queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Slot {
    /// The row's rank.
    pub rank: u32,
    /// Chosen by the store: above 0, never used twice, and higher for a later row of the same host and rank.
    pub serial: u64,
}

/// What the budgets count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Spent {
    /// Pages and assets answered.
    pub pages: u64,
    /// Bytes of bodies.
    pub bytes: u64,
}

/// The totals of a crawl.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Census {
    /// How many URLs are in each [`State`], by its number.
    pub urls: [u64; State::ALL.len()],
    /// What has been spent in this pass.
    pub spent: Spent,
    /// How often the budgets have been renewed.
    pub pass: u32,
}

impl Census {
    /// Counts one URL's change of state.
    pub fn shift(&mut self, from: Option<State>, to: State) {
        if let Some(from) = from {
            self.urls[from as usize] = self.urls[from as usize].saturating_sub(1);
        }
        self.urls[to as usize] += 1;
    }
}

/// A host that is now this worker's, or whose queue has changed in a way that this worker has not seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// The host.
    pub host: Host,
    /// Rows in its queue.
    pub queued: u64,
    /// Rows that it has parked.
    pub parked: u64,
}

/// The answer to [`Store::claim`](super::Store::claim). A store that is not shared fills in only `gained`.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    /// The lease had run out, so every host claimed before this call is no longer this worker's.
    pub lost: bool,
    /// Hosts to look at.
    pub gained: Vec<Claim>,
    /// Hosts to hand back through [`Batch::released`](super::Batch::released), once their exchanges are committed.
    pub wanted_back: Vec<Host>,
    /// For how long, from before this call, the worker may send. `None` is for ever.
    pub lease: Option<Duration>,
    /// Another worker is not resting, or some work has not been seen by a worker yet.
    pub busy_elsewhere: bool,
}

/// A request for the head of a host's queue.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Load {
    /// The host.
    pub host: Host,
    /// Only rows after this slot.
    pub after: Slot,
    /// At most this many rows.
    pub limit: usize,
    /// Whether the host's state and rules are wanted too.
    pub with_host: bool,
}

/// The answer to a [`Load`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Loaded {
    /// The rows, in order. Fewer than the limit means that there are no more.
    pub rows: Vec<(Slot, Vec<u8>)>,
    /// The host's state, if it was wanted and there is one.
    pub state: Option<HostState>,
    /// The rules of each of its origins, if they were wanted.
    pub rules: Vec<Vec<u8>>,
    /// A worker that lost its lease may have sent to the host since its state was stored.
    pub unsure: bool,
}

/// A host's stored state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HostState {
    /// As given in [`Batch::hosts`](super::Batch::hosts).
    pub bytes: Vec<u8>,
    /// The time since its commit, if the store has a clock of its own. Workers' clocks may disagree.
    pub age: Option<Duration>,
}

/// A host, as [`Store::hosts`](super::Store::hosts) lists it.
#[derive(Debug, Clone, PartialEq)]
pub struct HostRow {
    /// Its name and counts.
    pub claim: Claim,
    /// Its state, if it has one.
    pub state: Option<HostState>,
}

/// The answer to [`Store::find`](super::Store::find).
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    /// The URL is queued.
    Queued {
        /// Its row.
        bytes: Vec<u8>,
        /// How many rows come before it.
        ahead: u64,
    },
    /// The URL's latest record.
    Record(Vec<u8>),
}

impl From<&Census> for Counters {
    fn from(census: &Census) -> Self {
        let count = |state: State| census.urls[state as usize];
        Self {
            fetched: count(State::Fetched),
            queued: count(State::Queued),
            forbidden: count(State::Forbidden),
            postponed: count(State::Postponed),
            failed: count(State::Failed),
            left_out: count(State::LeftOut) + count(State::LeftOutAsset),
            duplicate: count(State::Folded) + count(State::Moved),
            bytes: census.spent.bytes,
        }
    }
}
