//! One commit, and its answer.

use super::types::{Census, Claim, Slot, Spent};
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::url_state::State;

/// One commit. Its parts apply in the order of the fields, and each part in its own order.
#[derive(Debug, Clone, Default)]
pub struct Batch {
    /// Rows to take out of their queues.
    pub removed: Vec<(Host, Slot)>,
    /// Records, each of which sets its URL's state.
    pub records: Vec<Record>,
    /// Rows to queue, each of which sets its URL's state to [`State::Queued`].
    pub offers: Vec<Row>,
    /// Lower depths for URLs that are known. Nothing else about them changes, and a depth never rises.
    pub depths: Vec<(Fingerprint, u8)>,
    /// Rows to park under their hosts, whatever their `replaces`. Their records set their states.
    pub parked: Vec<Row>,
    /// Hosts whose parked rows all go back into the queue, as [`State::Queued`].
    pub unparked: Vec<Host>,
    /// Hosts' new states.
    pub hosts: Vec<(Host, Vec<u8>)>,
    /// New rules, by host and origin.
    pub rules: Vec<(Host, String, Vec<u8>)>,
    /// Memos to set.
    pub memos: Vec<(String, Vec<u8>)>,
    /// Starts a new pass, in which nothing has been spent.
    pub new_pass: bool,
    /// To add to what has been spent.
    pub spent: Spent,
    /// Hosts that this worker hands back.
    pub released: Vec<Host>,
}

/// A job, as the store sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// Whose queue it belongs in.
    pub host: Host,
    /// `None` for a row that skips the seen set, and is always taken.
    pub fingerprint: Option<Fingerprint>,
    /// It is taken only if its URL's state is at most this. An unknown URL's state is `None`, the least.
    pub replaces: Option<State>,
    /// If the row is taken as an offer, its URL's depth becomes the lesser of this and the one that it had.
    pub depth: u8,
    /// The lowest rank goes first.
    pub rank: u32,
    /// The job.
    pub bytes: Vec<u8>,
}

/// What became of a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// The URL.
    pub fingerprint: Fingerprint,
    /// It is taken only if the URL's state is at most this.
    pub replaces: Option<State>,
    /// The URL's new state, never [`State::Queued`].
    pub state: State,
    /// If the record is taken, the URL's depth becomes the lesser of this and the one that it had.
    pub depth: u8,
    /// The report.
    pub bytes: Vec<u8>,
}

/// The answer to a commit.
#[derive(Debug, Clone, Default)]
pub struct Committed {
    /// The worker's lease had run out: nothing was applied, and no host is this worker's any more.
    pub fenced: bool,
    /// For each offer, its slot, if it was taken and its host is this worker's.
    pub slots: Vec<Option<Slot>>,
    /// The hosts that were unparked, with their counts after the commit.
    pub unparked: Vec<Claim>,
    /// The totals after the commit.
    pub census: Census,
}

impl Census {
    /// Applies a batch's `new_pass` and `spent`.
    pub fn spend(&mut self, batch: &Batch) {
        if batch.new_pass {
            self.pass += 1;
            self.spent = Spent::default();
        }
        self.spent.pages += batch.spent.pages;
        self.spent.bytes += batch.spent.bytes;
    }
}
