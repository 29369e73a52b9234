//! sled, as a durable map with values of any length.

use std::io;
use std::path::{Path, PathBuf};

use sled::IVec;

use super::checksum::Checksum;
use super::fault::Fault;
use super::reader::Reader;
use super::writer::Writer;

/// Keeps sled's nodes small, since it rewrites them whole. Only a value's last part is shorter.
const PART: usize = 4096;
/// A run that has written more log than this leaves a snapshot, so that no question has to read it all again.
pub(super) const MOST_BACKLOG: u64 = 256 << 20;

pub(super) enum Change {
    /// As `Set`, for a key that is known to have no value, which saves a lookup.
    Add(Vec<u8>),
    Set(Vec<u8>),
    Remove,
}

/// No key may be a prefix of another.
pub(super) type Changes = foldhash::HashMap<Vec<u8>, Change>;

type Pairs<'a> = Box<dyn Iterator<Item = Result<(IVec, IVec), Fault>> + 'a>;

enum Access {
    Reading(Box<Reader>),
    Writing(Writer),
    /// sled is opening the files, or has failed to.
    Lost,
}

pub(super) struct Tree {
    dir: PathBuf,
    access: Access,
}

impl Tree {
    pub(super) fn create(dir: &Path) -> Result<Self, Fault> {
        Ok(Self { dir: dir.into(), access: Access::Writing(Writer::open(dir, Checksum::default())?) })
    }

    /// Nothing is written before [`begin_writing`](Self::begin_writing).
    pub(super) fn open(dir: &Path) -> Result<Self, Fault> {
        Ok(Self { dir: dir.into(), access: Access::Reading(Reader::open(dir)?.into()) })
    }

    /// Hands the files to sled if they are whole, after `prepare`.
    pub(super) fn begin_writing(&mut self, prepare: impl FnOnce() -> io::Result<()>) -> Result<(), Fault> {
        if let Access::Reading(reader) = &mut self.access {
            let checksum = reader.check()?;
            prepare()?;
            reader.mend_headers()?;
            self.access = Access::Lost;
            self.access = Access::Writing(Writer::open(&self.dir, checksum)?);
        }
        Ok(())
    }

    pub(super) fn is_writing(&self) -> bool {
        matches!(self.access, Access::Writing(_))
    }

    /// Lets go of the files.
    pub(super) fn close(&mut self) {
        self.access = Access::Lost;
    }

    /// Spares the next open a long log.
    pub(super) fn end_run(&mut self, most_backlog: u64) -> Result<(), Fault> {
        if let Access::Writing(writer) = &self.access
            && writer.backlog() > most_backlog
        {
            let checksum = writer.checksum;
            self.access = Access::Lost;
            // sled writes a snapshot only as it opens. Without one the store is as whole, and slower to read.
            drop(Writer::open(&self.dir, checksum));
            *self = Self::open(&self.dir)?;
        }
        Ok(())
    }

    fn part(&self, key: &[u8], number: usize) -> Result<Option<IVec>, Fault> {
        match &self.access {
            Access::Reading(reader) => reader.get(&part_key(key, number)),
            Access::Writing(writer) => writer.get(&part_key(key, number)),
            Access::Lost => Err(not_open()),
        }
    }

    fn parts(&self, from: &[u8]) -> Pairs<'_> {
        match &self.access {
            Access::Reading(reader) => Box::new(reader.range(from)),
            Access::Writing(writer) => Box::new(writer.range(from)),
            Access::Lost => Box::new(std::iter::once(Err(not_open()))),
        }
    }

    pub(super) fn contains(&self, key: &[u8]) -> Result<bool, Fault> {
        Ok(self.part(key, 0)?.is_some())
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        let mut value = Vec::new();
        while let Some(part) = self.part(key, value.len() / PART)? {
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
    ) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), Fault>> + use<'_> {
        let mut parts = self.parts(from);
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
    ) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), Fault>> + use<'_> {
        self.scan(prefix.to_vec(), prefix)
    }

    /// Makes all of the changes durable, or none.
    pub(super) fn write(&mut self, changes: Changes) -> Result<(), Fault> {
        let Access::Writing(writer) = &mut self.access else { return Err(not_open()) };
        let mut batch = sled::Batch::default();
        let mut checksum = writer.checksum;
        let count = changes.len();
        for (key, change) in changes {
            if !matches!(change, Change::Add(_)) {
                for key in (0..).map(|number| part_key(&key, number)) {
                    let Some(old) = writer.get(&key)? else { break };
                    checksum.toggle(&key, &old);
                    batch.remove(key);
                    if old.len() < PART {
                        break;
                    }
                }
            }
            if let Change::Add(value) | Change::Set(value) = &change {
                let end = (value.len() % PART == 0).then_some(&[][..]);
                for (number, part) in value.chunks(PART).chain(end).enumerate() {
                    let key = part_key(&key, number);
                    checksum.toggle(&key, part);
                    batch.insert(key, part);
                }
            }
        }
        writer.commit(batch, count, checksum)
    }
}

fn not_open() -> Fault {
    io::Error::other("sled is not open").into()
}

fn part_key(key: &[u8], number: usize) -> Vec<u8> {
    [key, &(number as u32).to_be_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_leaves_a_snapshot_and_the_tree_goes_on() {
        let dir = tempfile::tempdir().unwrap();
        let has_snapshot = || {
            let mut names = std::fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().file_name());
            names.any(|name| name.to_string_lossy().starts_with("snap."))
        };
        let mut tree = Tree::create(dir.path()).unwrap();
        for (round, size) in [10, 20_000, 30].into_iter().enumerate() {
            tree.begin_writing(|| Ok(())).unwrap();
            tree.write([(b"k".to_vec(), Change::Set(vec![7; size]))].into_iter().collect()).unwrap();
            tree.end_run(10_000).unwrap();
            assert_eq!(has_snapshot(), round > 0);
            assert_eq!(tree.get(b"k").unwrap(), Some(vec![7; size]));
        }
    }

    #[test]
    fn a_value_that_lacks_its_last_part_is_damage() {
        let dir = tempfile::tempdir().unwrap();
        let mut tree = Tree::create(dir.path()).unwrap();
        let value = vec![7; PART * 2];
        tree.write([(b"k".to_vec(), Change::Set(value.clone()))].into_iter().collect()).unwrap();
        assert_eq!(tree.get(b"k").ok(), Some(Some(value)));
        let (Access::Writing(writer), mut batch) = (&mut tree.access, sled::Batch::default()) else {
            panic!()
        };
        batch.remove(part_key(b"k", 2));
        writer.commit(batch, 1, writer.checksum).unwrap();
        assert!(tree.get(b"k").is_err() && tree.scan_all(b"k").next().unwrap().is_err());
    }
}
