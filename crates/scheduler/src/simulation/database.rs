//! A store that outlives its workers, and can lease its hosts to several.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;

use crate::store::{
    Batch, Census, Claims, Committed, Found, HostRow, Load, Loaded, MemoryStore, State, Store, StoreError,
};
use crate::{Fingerprint, Host};

pub(super) const CLAIM_INTERVAL: Duration = Duration::from_secs(4);
pub(super) const LEASE: Duration = Duration::from_secs(20);
/// Between the end of a lease and the takeover. No server takes longer to answer a frozen worker.
pub(super) const GRACE: Duration = Duration::from_secs(10);

struct Member {
    lease_end: Duration,
    resting: bool,
}

#[derive(Default)]
struct Ownership {
    owner: Option<u64>,
    /// It has rows that no owner has been told of.
    unseen: bool,
    unsure: bool,
    saved_at: Duration,
}

#[derive(Default)]
pub(super) struct Database {
    pub(super) store: MemoryStore,
    pub(super) now: Duration,
    pub(super) shared: bool,
    /// How many more hosts it will want back for no reason, and the dice that choose them.
    pub(super) whims: Option<(u32, Rng)>,
    /// When hosts changed hands.
    pub(super) moves: Vec<Duration>,
    members: BTreeMap<u64, Member>,
    owners: BTreeMap<Host, Ownership>,
    last_member: u64,
}

impl Database {
    fn is_leased(&self, member: u64) -> bool {
        self.members.get(&member).is_some_and(|member| self.now < member.lease_end)
    }

    fn dismiss(&mut self, member: u64, unsure: bool) {
        self.members.remove(&member);
        for ownership in self.owners.values_mut().filter(|ownership| ownership.owner == Some(member)) {
            ownership.owner = None;
            ownership.unseen = true;
            ownership.unsure = ownership.unsure || unsure;
        }
    }

    fn claim(&mut self, me: &mut Option<u64>, resting: bool) -> Result<Claims, StoreError> {
        let mut claims = Claims { lease: Some(LEASE), ..Claims::default() };
        claims.lost = me.take_if(|me| !self.is_leased(*me)).is_some();
        while let Some((&gone, _)) = self.members.iter().find(|(_, it)| it.lease_end + GRACE <= self.now) {
            self.dismiss(gone, true);
        }
        self.last_member += 1;
        let me = *me.get_or_insert(self.last_member);
        let share = self.owners.len().div_ceil(self.members.len().max(1));
        let mut owned = self.owners.values().filter(|ownership| ownership.owner == Some(me)).count();
        for (host, ownership) in &mut self.owners {
            if ownership.owner.is_none() && ownership.unseen && owned < share {
                ownership.owner = Some(me);
                owned += 1;
                self.moves.push(self.now);
            }
            if ownership.owner != Some(me) {
                continue;
            }
            if std::mem::take(&mut ownership.unseen) {
                claims.gained.extend(self.store.hosts(Some(host))?.into_iter().map(|row| row.claim));
            }
            if let Some((left @ 1.., dice)) = &mut self.whims
                && dice.u8(..8) == 0
            {
                *left -= 1;
                claims.wanted_back.push(host.clone());
            }
        }
        let resting = resting && claims.gained.is_empty() && claims.wanted_back.is_empty();
        self.members.insert(me, Member { lease_end: self.now + LEASE, resting });
        claims.busy_elsewhere = self.owners.values().any(|ownership| ownership.unseen)
            || self.members.values().any(|member| !member.resting || member.lease_end <= self.now);
        Ok(claims)
    }

    fn commit(&mut self, me: Option<u64>, batch: Batch) -> Result<Committed, StoreError> {
        if me.is_some_and(|me| !self.is_leased(me)) {
            return Ok(Committed { fenced: true, ..Committed::default() });
        }
        let changed =
            batch.removed.iter().map(|(host, _)| host).chain(batch.hosts.iter().map(|(host, _)| host));
        for host in changed.chain(&batch.unparked).chain(&batch.released) {
            assert_eq!(self.owners[host].owner, me, "a worker changed {host}, which is not its own");
        }
        let mut committed = self.store.commit(batch.clone())?;
        for (row, slot) in batch.offers.into_iter().zip(&mut committed.slots) {
            let ownership = self.owners.entry(row.host).or_default();
            ownership.unseen |= slot.take_if(|_| me.is_none() || ownership.owner != me).is_some();
        }
        for (host, _) in batch.hosts {
            let ownership = self.owners.entry(host).or_default();
            ownership.unsure = false;
            ownership.saved_at = self.now;
        }
        for host in batch.released {
            let ownership = self.owners.entry(host).or_default();
            ownership.owner = None;
            ownership.unseen = true;
        }
        Ok(committed)
    }
}

/// One run's connection.
pub(super) struct Session {
    pub(super) database: Arc<Mutex<Database>>,
    pub(super) member: Option<u64>,
}

impl Store for Session {
    fn claim(&mut self, resting: bool) -> Result<Claims, StoreError> {
        let mut database = self.database.lock().unwrap();
        if database.shared {
            database.claim(&mut self.member, resting)
        } else {
            database.store.claim(resting)
        }
    }

    fn claim_interval(&self) -> Option<Duration> {
        self.database.lock().unwrap().shared.then_some(CLAIM_INTERVAL)
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError> {
        let mut database = self.database.lock().unwrap();
        let mut answers = database.store.load(loads)?;
        for (load, loaded) in loads.iter().zip(&mut answers) {
            let Some(ownership) = database.owners.get(&load.host) else { continue };
            loaded.unsure = ownership.unsure;
            loaded.state.iter_mut().for_each(|state| state.age = Some(database.now - ownership.saved_at));
        }
        Ok(answers)
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError> {
        self.database.lock().unwrap().store.sift(fingerprints)
    }

    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        self.database.lock().unwrap().store.depths(fingerprints)
    }

    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError> {
        let mut database = self.database.lock().unwrap();
        if database.shared { database.commit(self.member, batch) } else { database.store.commit(batch) }
    }

    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError> {
        self.database.lock().unwrap().store.find(host, fingerprint)
    }

    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError> {
        self.database.lock().unwrap().store.scan(from, limit)
    }

    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError> {
        self.database.lock().unwrap().store.hosts(only)
    }

    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.database.lock().unwrap().store.memos(prefix)
    }

    fn census(&mut self) -> Result<Census, StoreError> {
        self.database.lock().unwrap().store.census()
    }

    fn close(&mut self) -> Result<(), StoreError> {
        let mut database = self.database.lock().unwrap();
        if let Some(member) = self.member.filter(|member| database.is_leased(*member)) {
            database.dismiss(member, false);
        }
        Ok(())
    }
}
