//! The shared file: a hash table of a fixed size, whose first block holds the key that host names are hashed under.
//!
//! It is never synced. After a power cut, each crawl's own store still holds its deadlines.

use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use siphasher::sip::SipHasher13;

use super::entry::Entry;
use crate::model::host::Host;

/// A bucket fills one block, which is one read.
const BLOCK: usize = 1024;
/// With 12 entries in each, this is room for 24,000 hosts in 2 MB.
const BUCKETS: u64 = 2000;
/// The lock is held for microseconds. One that is held for this long belongs to a suspended process.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

pub(super) struct Table {
    file: File,
    hasher: SipHasher13,
    /// The lock has timed out, and has not been had since.
    lock_is_stuck: bool,
}

impl Table {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
        let mut table = Self { file, hasher: SipHasher13::new(), lock_is_stuck: false };
        let key = table.locked(|table| {
            let mut key = [0; 16];
            table.read_at(0, &mut key)?;
            if key == [0; 16] {
                getrandom::fill(&mut key).map_err(|cause| io::Error::other(cause.to_string()))?;
                table.write_at(0, &key)?;
            }
            Ok(key)
        })?;
        table.hasher = SipHasher13::new_with_key(&key);
        Ok(table)
    }

    pub(super) fn key_of(&self, host: &Host) -> u64 {
        self.hasher.hash(host.as_str().as_bytes())
    }

    /// A host's entry, without the lock.
    pub(super) fn read(&mut self, key: u64, now: u64) -> io::Result<Entry> {
        self.find(key, now).map(|(_, entry)| entry)
    }

    /// Changes these hosts' entries under the lock. The clock is read once the lock is had.
    pub(super) fn update<T>(
        &mut self,
        keys: &[u64],
        clock: impl Fn() -> u64,
        change: impl FnOnce(&mut [Entry], u64) -> T,
    ) -> io::Result<T> {
        self.locked(|table| {
            let now = clock();
            let found = keys.iter().map(|key| table.find(*key, now));
            let (offsets, mut entries): (Vec<u64>, Vec<Entry>) = found.collect::<io::Result<_>>()?;
            let result = change(&mut entries, now);
            for (offset, entry) in offsets.into_iter().zip(entries) {
                table.write_at(offset, &entry.encode())?;
            }
            Ok(result)
        })
    }

    /// A host's entry and its offset. A new one takes the place of the entry in its bucket that expires first.
    fn find(&mut self, key: u64, now: u64) -> io::Result<(u64, Entry)> {
        let start = (1 + key % BUCKETS) * BLOCK as u64;
        let mut block = [0; BLOCK];
        self.read_at(start, &mut block)?;
        let entries = block.as_chunks().0.iter().map(|bytes| Entry::decode(bytes, now));
        let placed = (start..).step_by(Entry::BYTES).zip(entries);
        let best = placed.min_by_key(|(_, entry)| (entry.key != key, entry.expiry()));
        let (offset, entry) = best.unwrap_or((start, Entry::default()));
        Ok((offset, if entry.key == key { entry } else { Entry::new(key, now) }))
    }

    /// What lies past the file's end stays zero.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        #[cfg(windows)]
        return self.file.seek_read(buffer, offset).map(drop);
        #[cfg(unix)]
        self.file.read_at(buffer, offset).map(drop)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        #[cfg(windows)]
        return self.file.seek_write(bytes, offset).map(drop);
        #[cfg(unix)]
        self.file.write_all_at(bytes, offset)
    }

    fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        let began = Instant::now();
        self.lock_is_stuck = loop {
            match self.file.try_lock() {
                Ok(()) => break false,
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if self.lock_is_stuck || began.elapsed() > LOCK_TIMEOUT => {
                    break true;
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(50)),
            }
        };
        let result = work(self);
        self.file.unlock().and(result)
    }
}
