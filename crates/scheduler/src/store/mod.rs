//! Where the frontier is kept. Only those who write a store need this module.
//!
//! A store keeps, for each host, a queue of opaque rows in the order of their [`Slot`]s, a shelf of parked
//! rows, a state and cached rules. For each [`Fingerprint`] it keeps a [`State`], a depth and the latest record.
//! Loading removes nothing, so a crash leaves nothing "in flight" to repair.
//!
//! New abilities come as methods of [`Store`] that have a default. A store that keeps such a default may pass over
//! the fields that serve it.

mod batch;
mod memory;
pub mod versioned;

use std::time::Duration;

pub use batch::{Batch, Committed, Record, Row};
pub use memory::MemoryStore;
use serde::{Deserialize, Serialize};

pub use crate::scheduler::memos;
use crate::{Fingerprint, Host};

/// Any failure of a store. It stops the scheduler, so a store waits out what is passing by itself.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// A place for a frontier. The scheduler calls it from one thread of its own.
pub trait Store: Send + 'static {
    /// Takes on hosts that have queued or parked rows. The first call starts the run.
    ///
    /// `resting` says that this worker has committed all its work and has nothing to do soon.
    fn claim(&mut self, resting: bool) -> Result<Claims, StoreError>;

    /// How often to call [`claim`](Self::claim) again. `None` for a store that no other worker shares.
    fn claim_interval(&self) -> Option<Duration> {
        None
    }

    /// Reads the heads of these queues, and answers in the same order.
    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError>;

    /// The state of each URL, in the same order.
    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError>;

    /// The least depth that each URL was given by a [`Row`], a [`Record`] or [`Batch::depths`], in the same order.
    ///
    /// It is 0 for a URL that is unknown, or whose depth is. With the default, a URL keeps the depth of its first link.
    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        Ok(vec![0; fingerprints.len()])
    }

    /// Applies all of the batch durably, or none of it.
    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError>;

    /// The queued row of a URL, or else its latest record.
    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError>;

    /// Up to `limit` latest records of URLs that are not queued, oldest first, from a cursor that starts at 0.
    /// Also the cursor to go on from, or `None` at the end.
    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError>;

    /// One host, or every host that has ever had a row or a state.
    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError>;

    /// The memos whose keys start with `prefix`, in the order of their keys.
    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError>;

    /// Sets a memo durably unless it is set, and gives the value that it then has. It is for a shared store, whose workers
    /// must all get the same even if they call this at once.
    fn set_memo_once(&mut self, key: &str, value: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        if let Some(stored) = crate::stored::memos::get(self, key)? {
            return Ok(stored);
        }
        self.commit(Batch { memos: vec![(key.into(), value.clone())], ..Batch::default() })?;
        Ok(value)
    }

    /// The totals.
    fn census(&mut self) -> Result<Census, StoreError>;

    /// Ends the run, when nothing is in flight and everything is committed. A shared store hands its hosts back.
    fn close(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// What is known of a URL. The order says what may replace what; the numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    /// Left out, as a page.
    LeftOut,
    /// Left out, even as an asset.
    LeftOutAsset,
    /// Queued on another host, by a `Host` line.
    Moved,
    /// Another spelling of a page, by `Clean-param` or a session parameter.
    Folded,
    /// Answered.
    Fetched,
    /// Given up.
    Failed,
    /// Parked, since robots.txt forbids it.
    Forbidden,
    /// Parked, since robots.txt could not be read.
    Postponed,
    /// In its host's queue.
    Queued,
}

impl State {
    /// Every state, at the index of its number.
    pub const ALL: [Self; 9] = [
        Self::LeftOut,
        Self::LeftOutAsset,
        Self::Moved,
        Self::Folded,
        Self::Fetched,
        Self::Failed,
        Self::Forbidden,
        Self::Postponed,
        Self::Queued,
    ];
}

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

    /// Applies a batch's `new_pass` and `spent`.
    pub fn spend(&mut self, batch: &Batch) {
        if batch.new_pass {
            (self.pass, self.spent) = (self.pass + 1, Spent::default());
        }
        self.spent.pages += batch.spent.pages;
        self.spent.bytes += batch.spent.bytes;
    }
}

/// A host that is now this worker's, or whose queue has changed in a way that this worker has not seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// The host.
    pub host: Host,
    /// Rows in its queue.
    pub queued: u64,
    /// Rows on its shelf.
    pub parked: u64,
}

/// The answer to [`Store::claim`]. A store that is not shared fills in only `gained`.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    /// The lease had run out, so every host claimed before this call is no longer this worker's.
    pub lost: bool,
    /// Hosts to look at.
    pub gained: Vec<Claim>,
    /// Hosts to hand back through [`Batch::released`], once their exchanges are committed.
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
    /// As given in [`Batch::hosts`].
    pub bytes: Vec<u8>,
    /// The time since its commit, if the store has a clock of its own. Workers' clocks may disagree.
    pub age: Option<Duration>,
}

/// A host, as [`Store::hosts`] lists it.
#[derive(Debug, Clone, PartialEq)]
pub struct HostRow {
    /// Its name and counts.
    pub claim: Claim,
    /// Its state, if it has one.
    pub state: Option<HostState>,
}

/// The answer to [`Store::find`].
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
