//! The peer: sled used in the obvious way, with a seen key and a queue key for each URL, and the same syncs.

use std::fs::File;
use std::path::Path;

use frontier_scheduler::store::{Batch, Load, Loaded, Slot, State};
use frontier_scheduler::{Fingerprint, Host};

use crate::workload::Frontier;

pub(crate) struct Plain {
    db: sled::Db,
    file: File,
    serial: u64,
}

impl Plain {
    pub(crate) fn open(dir: &Path) -> Self {
        let db = sled::Config::new().path(dir).cache_capacity(64 << 20).flush_every_ms(None).open().unwrap();
        Self { db, file: File::open(dir.join("db")).unwrap(), serial: 0 }
    }
}

fn seen_key(fingerprint: Fingerprint) -> Vec<u8> {
    [&b"s"[..], &fingerprint.0.to_be_bytes()].concat()
}

fn queue_key(host: &Host, slot: Slot) -> Vec<u8> {
    [b"q", host.as_str().as_bytes(), b" ", &slot.rank.to_be_bytes(), &slot.serial.to_be_bytes()].concat()
}

impl Frontier for Plain {
    fn load(&mut self, loads: &[Load]) -> Vec<Loaded> {
        let row = |(key, job): (sled::IVec, sled::IVec)| {
            let (key, serial) = key.split_last_chunk().unwrap();
            let rank = u32::from_be_bytes(*key.last_chunk().unwrap());
            (Slot { rank, serial: u64::from_be_bytes(*serial) }, job.to_vec())
        };
        let load = |load: &Load| {
            let last = Slot { rank: u32::MAX, serial: u64::MAX };
            let rows = self.db.range(queue_key(&load.host, load.after)..queue_key(&load.host, last));
            Loaded { rows: rows.take(load.limit).map(Result::unwrap).map(row).collect(), ..Loaded::default() }
        };
        loads.iter().map(load).collect()
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Vec<Option<State>> {
        let state = |url: &Fingerprint| {
            self.db.get(seen_key(*url)).unwrap().map(|value| State::ALL[value[0] as usize])
        };
        fingerprints.iter().map(state).collect()
    }

    fn commit(&mut self, batch: Batch) {
        let mut writes = sled::Batch::default();
        for (host, slot) in batch.removed {
            writes.remove(queue_key(&host, slot));
        }
        for record in batch.records {
            writes.insert(seen_key(record.fingerprint), [vec![record.state as u8], record.bytes].concat());
        }
        for row in batch.offers {
            self.serial += 1;
            writes.insert(seen_key(row.fingerprint.unwrap()), &[State::Queued as u8]);
            writes.insert(queue_key(&row.host, Slot { rank: row.rank, serial: self.serial }), row.bytes);
        }
        for (host, state) in batch.hosts {
            writes.insert(format!("h{host}").as_bytes(), state);
        }
        self.db.apply_batch(writes).unwrap();
        self.db.flush().unwrap();
        self.file.sync_data().unwrap();
    }
}
