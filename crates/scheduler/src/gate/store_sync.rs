//! How the gate stands with the store: what the next commit holds, the one that is under way, the totals and the lease.

use std::time::Duration;

use frontier_judge::Ruling;

use super::grant::HostToken;
use super::phase::HostId;
use super::protocol::StoreRequest;
use crate::model::amendment::Amending;
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::journal::Entry;
use crate::model::policy::Policy;
use crate::model::saved_host::SavedHost;
use crate::store::{Census, Claims, Load, Slot, Spent};
use crate::time::{Now, Tick};

/// A commit is not put off once this many entries, or candidates, wait for it. A larger one would save no more syncs.
const FULL_BATCH_ENTRIES: usize = 512;
const FULL_BATCH_CANDIDATES: usize = 20_000;
/// Commits of fewer entries mean a few hundred answers a second at most.
const SMALL_BATCH_ENTRIES: usize = 8;
/// No grant is handed out while this many entries wait for the journal, which bounds their memory.
const MAX_BACKLOG_ENTRIES: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Run {
    /// Nobody has asked for a permit, so the store is only being fed or looked into.
    NotStarted,
    Starting,
    Claimed,
}

/// The request that the store worker has. It is empty between two.
#[derive(Debug, Default)]
pub(super) struct Pending {
    pub(super) began: Tick,
    commits: bool,
    spent: Spent,
    pub(super) removed: Vec<(HostId, Slot)>,
    /// The host of each load.
    pub(super) loading: Vec<HostId>,
}

#[derive(Debug)]
pub(super) struct StoreSync {
    run: Run,
    next: StoreRequest,
    /// The rows of `next.batch.removed`.
    removed: Vec<(HostId, Slot)>,
    /// The hosts whose state the next commit saves, as a list and by their ids.
    dirty: Vec<HostId>,
    is_dirty: Vec<bool>,
    flush_soon: bool,
    /// Those of the last commit that had any.
    last_entries: usize,
    pending: Pending,
    census: Census,
    lease_until: Option<Tick>,
    /// Grows when the lease is lost, which voids every grant.
    lease_epoch: u32,
    claimed_resting: bool,
    /// No other worker had anything to do at the last claim, and nothing has changed here since.
    others_rest: bool,
}

/// What hosts put into the next commit.
impl StoreSync {
    pub(super) fn offer(&mut self, candidates: impl IntoIterator<Item = Candidate>) {
        self.next.candidates.extend(candidates);
    }

    pub(super) fn candidates(&self) -> &[Candidate] {
        &self.next.candidates
    }

    pub(super) fn report(&mut self, entry: Entry) {
        self.next.entries.push(entry);
    }

    pub(super) fn amend(&mut self, amending: Amending) {
        self.next.amendments.push(amending);
    }

    pub(super) fn rule(&mut self, host: &Host, rulings: Vec<Ruling>) {
        self.next.rulings.extend(rulings.into_iter().map(|ruling| (host.clone(), ruling)));
    }

    /// Takes a row that the host's window holds out of the store.
    pub(super) fn remove(&mut self, id: HostId, host: &Host, slot: Slot) {
        self.next.batch.removed.push((host.clone(), slot));
        self.removed.push((id, slot));
    }

    pub(super) fn save_rules(&mut self, host: &Host, origin: String, bytes: Vec<u8>) {
        self.next.batch.rules.push((host.clone(), origin, bytes));
    }

    pub(super) fn unpark(&mut self, host: &Host) {
        self.next.batch.unparked.push(host.clone());
    }

    pub(super) fn is_unparking(&self, host: &Host) -> bool {
        self.next.batch.unparked.contains(host)
    }

    /// Hands a host back to a shared store, with its state if that has changed.
    pub(super) fn release(&mut self, id: HostId, host: &Host, save: impl FnOnce() -> SavedHost) {
        if self.is_dirty.get_mut(id as usize).is_some_and(std::mem::take) {
            self.next.hosts.push((host.clone(), save()));
        }
        self.next.batch.released.push(host.clone());
    }

    pub(super) fn is_releasing(&self, host: &Host) -> bool {
        self.next.batch.released.contains(host)
    }

    pub(super) fn set_memo(&mut self, key: String, value: Vec<u8>) {
        self.next.batch.memos.push((key, value));
    }

    pub(super) fn spend(&mut self, spent: Spent) {
        self.next.batch.spent.pages += spent.pages;
        self.next.batch.spent.bytes += spent.bytes;
    }

    pub(super) fn renew_budgets(&mut self) {
        self.next.batch.new_pass = true;
        self.next.batch.spent = Spent::default();
    }

    pub(super) fn mark_dirty(&mut self, id: HostId) {
        let index = id as usize;
        if self.is_dirty.len() <= index {
            self.is_dirty.resize(index + 1, false);
        }
        if !std::mem::replace(&mut self.is_dirty[index], true) {
            self.dirty.push(id);
        }
    }

    /// The next commit holds a site's demand, or work that a host waits for, so it gathers no more.
    pub(super) fn flush_soon(&mut self) {
        self.flush_soon = true;
    }
}

/// The round trips to the store worker.
impl StoreSync {
    pub(super) fn new(census: Census) -> Self {
        Self {
            run: Run::NotStarted,
            next: StoreRequest::default(),
            removed: Vec::new(),
            dirty: Vec::new(),
            is_dirty: Vec::new(),
            flush_soon: false,
            last_entries: 0,
            pending: Pending::default(),
            census,
            lease_until: None,
            lease_epoch: 0,
            claimed_resting: false,
            others_rest: false,
        }
    }

    pub(super) fn start_run(&mut self) {
        if self.run == Run::NotStarted {
            self.run = Run::Starting;
        }
    }

    pub(super) fn has_claimed(&self) -> bool {
        self.run == Run::Claimed
    }

    pub(super) fn has_changes(&self) -> bool {
        self.next.has_changes() || !self.dirty.is_empty()
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.has_changes() && !self.pending.commits
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.flush_soon || self.run == Run::Starting || self.is_backlogged()
    }

    /// Whether commits are so small that one may as well hold more.
    pub(super) fn has_spare_time(&self) -> bool {
        self.last_entries < SMALL_BATCH_ENTRIES
    }

    pub(super) fn is_backlogged(&self) -> bool {
        self.next.entries.len() >= FULL_BATCH_ENTRIES || self.next.candidates.len() >= FULL_BATCH_CANDIDATES
    }

    /// `claim` asks a shared store for hosts again, and says whether this worker is resting.
    pub(super) fn take_request(
        &mut self,
        claim: Option<bool>,
        loads: Vec<(HostId, Load)>,
        save: impl Fn(HostId) -> (Host, SavedHost),
        now: Tick,
    ) -> StoreRequest {
        debug_assert!(
            !self.pending.commits && self.pending.loading.is_empty(),
            "the last request has had no reply"
        );
        debug_assert_eq!(self.removed.len(), self.next.batch.removed.len());
        self.next.claim = match self.run {
            Run::NotStarted => None,
            Run::Starting => Some(false),
            Run::Claimed => claim,
        };
        self.claimed_resting = self.next.claim == Some(true);
        let dirty = self.dirty.drain(..).filter(|id| std::mem::take(&mut self.is_dirty[*id as usize]));
        self.next.hosts.extend(dirty.map(save));
        let (loading, loads) = loads.into_iter().unzip();
        self.next.loads = loads;

        let commits = self.next.has_changes();
        self.others_rest &= !commits;
        self.flush_soon = false;
        if !self.next.entries.is_empty() {
            self.last_entries = self.next.entries.len();
        }
        let removed = std::mem::take(&mut self.removed);
        self.pending = Pending { began: now, commits, spent: self.next.batch.spent, removed, loading };
        // The next request will be much like this one, and entries are large to move.
        let entries = Vec::with_capacity(self.next.entries.len().min(FULL_BATCH_ENTRIES));
        std::mem::replace(&mut self.next, StoreRequest { entries, ..StoreRequest::default() })
    }

    pub(super) fn on_reply(&mut self, census: Option<Census>) -> Pending {
        self.census = census.unwrap_or(self.census);
        std::mem::take(&mut self.pending)
    }

    /// `asked` is when the claim was sent, which the lease counts from.
    pub(super) fn on_claims(&mut self, claims: &Claims, asked: Tick) {
        self.run = Run::Claimed;
        self.lease_until = claims.lease.map(|lease| asked + lease);
        self.others_rest = self.claimed_resting && !claims.busy_elsewhere && claims.gained.is_empty();
    }

    /// What was not committed is another worker's to do again.
    pub(super) fn on_lease_lost(&mut self) {
        self.next = StoreRequest::default();
        self.removed.clear();
        self.dirty.clear();
        self.is_dirty.clear();
        self.lease_epoch += 1;
        if self.run == Run::Claimed {
            self.run = Run::Starting;
        }
    }
}

/// The totals and the lease.
impl StoreSync {
    pub(super) fn census(&self) -> &Census {
        &self.census
    }

    /// Whether the crawl's budget is used up, if this many more pages are fetched.
    pub(super) fn is_over_budget(&self, policy: &Policy, more_pages: u64) -> bool {
        let spent = [self.census.spent, self.pending.spent, self.next.batch.spent];
        let pages = more_pages + spent.iter().map(|spent| spent.pages).sum::<u64>();
        let bytes: u64 = spent.iter().map(|spent| spent.bytes).sum();
        policy.max_pages.is_some_and(|max| pages >= max) || policy.max_bytes.is_some_and(|max| bytes >= max)
    }

    pub(super) fn lease_epoch(&self) -> u32 {
        self.lease_epoch
    }

    /// The token's host, unless the lease has been lost since.
    pub(super) fn host_of(&self, token: HostToken) -> Option<HostId> {
        (token.lease_epoch == self.lease_epoch).then_some(token.host)
    }

    pub(super) fn is_shared(&self) -> bool {
        self.lease_until.is_some()
    }

    /// `None` is for ever.
    pub(super) fn lease_left(&self, now: Now) -> Option<Duration> {
        self.lease_until.map(|until| until.since(now.steady))
    }

    pub(super) fn may_send(&self, now: Now) -> bool {
        self.has_claimed() && self.lease_left(now) != Some(Duration::ZERO)
    }

    pub(super) fn may_grant(&self, now: Now) -> bool {
        self.may_send(now) && self.next.entries.len() < MAX_BACKLOG_ENTRIES
    }

    pub(super) fn all_workers_rest(&self) -> bool {
        self.has_claimed() && (!self.is_shared() || self.others_rest)
    }
}
