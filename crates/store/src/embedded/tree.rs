//! sled, as a durable map with values of any length.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use super::fault::Fault;

/// A node of larger values could go to a blob file, which sled never syncs. Only a value's last part is shorter.
const PART: usize = 4096;
const CACHE: u64 = 16 << 20;
/// Commits flush by themselves, but sled's flusher is also what reclaims space as fast as they waste it.
const CLEAN_EVERY_MS: u64 = 250;
/// sled's threads keep its own lock for a moment after the database is dropped.
const LINGER: Duration = Duration::from_secs(10);

pub(super) enum Change {
    /// As `Set`, for a key that is known to have no value, which saves a lookup.
    Add(Vec<u8>),
    Set(Vec<u8>),
    Remove,
}

/// No key may be a prefix of another.
pub(super) type Changes = foldhash::HashMap<Vec<u8>, Change>;

#[derive(Debug)]
pub(super) struct Tree {
    db: sled::Db,
    file: File,
}

impl Tree {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        let began = Instant::now();
        let db = loop {
            match sled::Config::new()
                .path(path)
                .cache_capacity(CACHE)
                .flush_every_ms(Some(CLEAN_EVERY_MS))
                .open()
            {
                Err(error)
                    if error.to_string().contains("could not acquire lock") && began.elapsed() < LINGER =>
                {
                    std::thread::sleep(Duration::from_millis(10));
                }
                opened => break opened?,
            }
        };
        Ok(Self { db, file: File::options().write(true).open(path.join("db"))? })
    }

    pub(super) fn contains(&self, key: &[u8]) -> Result<bool, Fault> {
        Ok(self.db.contains_key(part_key(key, 0))?)
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        let mut value = Vec::new();
        while let Some(part) = self.db.get(part_key(key, value.len() / PART))? {
            value.extend_from_slice(&part);
            if part.len() < PART {
                return Ok(Some(value));
            }
        }
        if value.is_empty() { Ok(None) } else { Err(Fault::damaged("a value is cut short")) }
    }

    /// The keys that start with `prefix` and their values, in order, beginning at `from`.
    pub(super) fn scan(
        &self,
        prefix: Vec<u8>,
        from: &[u8],
    ) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), Fault>> + use<> {
        let mut parts = self.db.range(from..);
        let mut next = move || {
            let mut value = Vec::new();
            while let Some((key, part)) =
                parts.next().transpose()?.filter(|(key, _)| key.starts_with(&prefix))
            {
                value.extend_from_slice(&part);
                if part.len() < PART {
                    return Ok(Some((key[..key.len().saturating_sub(size_of::<u32>())].to_vec(), value)));
                }
            }
            if value.is_empty() { Ok(None) } else { Err(Fault::damaged("a value is cut short")) }
        };
        std::iter::from_fn(move || next().transpose())
    }

    pub(super) fn scan_all(
        &self,
        prefix: &[u8],
    ) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), Fault>> + use<> {
        self.scan(prefix.to_vec(), prefix)
    }

    /// Makes all of the changes durable, or none.
    pub(super) fn write(&self, changes: Changes) -> Result<(), Fault> {
        let mut batch = sled::Batch::default();
        for (key, change) in changes {
            let mut number = 0;
            if let Change::Add(value) | Change::Set(value) = &change {
                let end = (value.len() % PART == 0).then_some(&[][..]);
                for part in value.chunks(PART).chain(end) {
                    batch.insert(part_key(&key, number), part);
                    number += 1;
                }
            }
            while !matches!(change, Change::Add(_)) && self.db.contains_key(part_key(&key, number))? {
                batch.remove(part_key(&key, number));
                number += 1;
            }
        }
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        // On Linux, sled's flush only starts the write.
        Ok(self.file.sync_data()?)
    }
}

fn part_key(key: &[u8], number: usize) -> Vec<u8> {
    [key, &(number as u32).to_be_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_lacks_its_last_part_is_damage() {
        let dir = tempfile::tempdir().unwrap();
        let (tree, value) = (Tree::open(dir.path()).unwrap(), vec![7; PART * 2]);
        tree.write([(b"k".to_vec(), Change::Set(value.clone()))].into_iter().collect()).unwrap();
        assert_eq!(tree.get(b"k").ok(), Some(Some(value)));
        tree.db.remove(part_key(b"k", 2)).unwrap();
        assert!(tree.get(b"k").is_err() && tree.scan_all(b"k").next().unwrap().is_err());
    }
}
