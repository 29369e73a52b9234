//! The default store.

use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::HashMap;

use super::batch::{Batch, Committed, Row};
use super::interface::Store;
use super::types::{Census, Claim, Claims, Found, HostRow, HostState, Load, Loaded, Slot};
use crate::error::StoreError;
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::url_state::State;

/// A store that lasts as long as the process. It is the default.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore {
    hosts: BTreeMap<Host, HostRows>,
    /// Each URL's state, and the serial of its record.
    seen: HashMap<Fingerprint, (State, u64)>,
    depths: HashMap<Fingerprint, u8>,
    records: BTreeMap<u64, Vec<u8>>,
    memos: BTreeMap<String, Vec<u8>>,
    census: Census,
    serial: u64,
}

#[derive(Debug, Clone, Default)]
struct HostRows {
    queue: BTreeMap<Slot, Row>,
    parked: Vec<Row>,
    state: Option<HostState>,
    rules: BTreeMap<String, Vec<u8>>,
}

impl HostRows {
    fn claim(&self, host: &Host) -> Claim {
        Claim { host: host.clone(), queued: self.queue.len() as u64, parked: self.parked.len() as u64 }
    }
}

impl MemoryStore {
    fn rows(&mut self, host: &Host) -> &mut HostRows {
        self.hosts.entry(host.clone()).or_default()
    }

    fn state(&self, fingerprint: Fingerprint) -> Option<State> {
        self.seen.get(&fingerprint).map(|(state, _)| *state)
    }

    fn set_state(&mut self, fingerprint: Fingerprint, state: State, depth: u8) {
        self.depths.entry(fingerprint).and_modify(|least| *least = depth.min(*least)).or_insert(depth);
        let before = self.seen.insert(fingerprint, (state, self.serial));
        if let Some((_, serial)) = before {
            self.records.remove(&serial);
        }
        self.census.shift(before.map(|(state, _)| state), state);
    }

    fn enqueue(&mut self, row: Row) -> Slot {
        self.serial += 1;
        if let Some(fingerprint) = row.fingerprint {
            self.set_state(fingerprint, State::Queued, row.depth);
        }
        let slot = Slot { rank: row.rank, serial: self.serial };
        self.rows(&row.host.clone()).queue.insert(slot, row);
        slot
    }
}

impl Store for MemoryStore {
    fn claim(&mut self, _resting: bool) -> Result<Claims, StoreError> {
        let all = self.hosts.iter().map(|(host, rows)| rows.claim(host));
        Ok(Claims {
            gained: all.filter(|claim| claim.queued + claim.parked > 0).collect(),
            ..Claims::default()
        })
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError> {
        let load = |load: &Load| {
            let host = self.hosts.get(&load.host)?;
            let rows = host.queue.range((Bound::Excluded(load.after), Bound::Unbounded)).take(load.limit);
            Some(Loaded {
                rows: rows.map(|(slot, row)| (*slot, row.bytes.clone())).collect(),
                state: host.state.clone().filter(|_| load.with_host),
                rules: host.rules.values().filter(|_| load.with_host).cloned().collect(),
                unsure: false,
            })
        };
        Ok(loads.iter().map(|each| load(each).unwrap_or_default()).collect())
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError> {
        Ok(fingerprints.iter().map(|fingerprint| self.state(*fingerprint)).collect())
    }

    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        Ok(fingerprints
            .iter()
            .map(|fingerprint| self.depths.get(fingerprint).copied().unwrap_or(0))
            .collect())
    }

    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError> {
        let mut committed = Committed::default();
        self.census.spend(&batch);
        for (host, slot) in batch.removed {
            self.rows(&host).queue.remove(&slot);
        }
        for record in batch.records {
            if self.state(record.fingerprint) <= record.replaces {
                self.serial += 1;
                self.set_state(record.fingerprint, record.state, record.depth);
                self.records.insert(self.serial, record.bytes);
            }
        }
        for row in batch.offers {
            let taken = row.fingerprint.is_none_or(|fingerprint| self.state(fingerprint) <= row.replaces);
            committed.slots.push(taken.then(|| self.enqueue(row)));
        }
        for (fingerprint, depth) in batch.depths {
            self.depths.entry(fingerprint).and_modify(|least| *least = depth.min(*least));
        }
        for row in batch.parked {
            self.rows(&row.host.clone()).parked.push(Row { depth: u8::MAX, ..row });
        }
        for host in batch.unparked {
            for row in std::mem::take(&mut self.rows(&host).parked) {
                self.enqueue(row);
            }
            committed.unparked.push(self.rows(&host).claim(&host));
        }
        for (host, bytes) in batch.hosts {
            self.rows(&host).state = Some(HostState { bytes, age: None });
        }
        for (host, origin, bytes) in batch.rules {
            self.rows(&host).rules.insert(origin, bytes);
        }
        self.memos.extend(batch.memos);
        Ok(Committed { census: self.census, ..committed })
    }

    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError> {
        Ok(match self.seen.get(&fingerprint) {
            Some((State::Queued, _)) => {
                let mut rows = self.hosts.get(host).into_iter().flat_map(|rows| rows.queue.values()).zip(0..);
                let found = rows.find(|(row, _)| row.fingerprint == Some(fingerprint));
                found.map(|(row, ahead)| Found::Queued { bytes: row.bytes.clone(), ahead })
            }
            Some((_, serial)) => self.records.get(serial).cloned().map(Found::Record),
            None => None,
        })
    }

    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError> {
        let mut rest = self.records.range(from..);
        let records = rest.by_ref().take(limit).map(|(_, bytes)| bytes.clone()).collect();
        Ok((records, rest.next().map(|(serial, _)| *serial)))
    }

    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError> {
        let wanted = self.hosts.iter().filter(|(host, _)| only.is_none_or(|only| only == *host));
        Ok(wanted
            .map(|(host, rows)| HostRow { claim: rows.claim(host), state: rows.state.clone() })
            .collect())
    }

    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let memos = self.memos.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix));
        Ok(memos.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn census(&mut self) -> Result<Census, StoreError> {
        Ok(self.census)
    }
}
