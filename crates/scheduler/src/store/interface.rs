//! What the scheduler asks of a store.

use std::time::Duration;

use super::batch::{Batch, Committed};
use super::types::{Census, Claims, Found, HostRow, Load, Loaded};
use crate::error::StoreError;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::url_state::State;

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

    /// The least depth that each URL was given by a [`Row`](super::Row), a [`Record`](super::Record) or [`Batch::depths`], in the same order.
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

    /// Shows `visit` each of the [`hosts`](Self::hosts), in any order. A store can do that without holding them all.
    fn visit_hosts(&mut self, visit: &mut dyn FnMut(HostRow)) -> Result<(), StoreError> {
        self.hosts(None).map(|rows| rows.into_iter().for_each(visit))
    }

    /// The memos whose keys start with `prefix`, in the order of their keys.
    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError>;

    /// Sets a memo durably unless it is set, and gives the value that it then has. It is for a shared store, whose workers
    /// must all get the same even if they call this at once.
    fn set_memo_once(&mut self, key: &str, value: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        if let Some(stored) = memo(self, key)? {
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

pub(crate) fn memo(store: &mut (impl Store + ?Sized), key: &str) -> Result<Option<Vec<u8>>, StoreError> {
    Ok(store.memos(key)?.into_iter().find(|(found, _)| found == key).map(|(_, value)| value))
}
