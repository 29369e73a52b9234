//! sled, held to an order of writes that survives a power cut.
//!
//! On Linux sled calls a write stable before it is on the disk. It then names that write in the next segment's header,
//! and writes over the segments that the write replaces. It looks only at whole segments for both, and takes no part of
//! a batch for stable before all of it. So it is enough to sync whenever its stable point enters a new segment, before
//! it is called again. Its flusher thread would write between our calls, so there is none.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sled::IVec;

use super::checksum::{self, Checksum};
use super::fault::Fault;
use super::folder::sync_folder;
use super::long_commit;
use super::reader::SEGMENT;

const CACHE: u64 = 16 << 20;
/// Without its flusher, sled moves one page out of a half-empty segment for every ten writes to a node. That lets the
/// file grow twice as large, so each commit also rewrites some tiny keys with this prefix, which nothing reads.
pub(super) const FILLER: &[u8] = b"W";
const FILLERS_A_CHANGE: usize = 2;
/// A large commit wastes less for each change.
const MOST_FILLERS: usize = 512;
/// sled's threads keep its own lock for a moment after the database is dropped.
const LINGER: Duration = Duration::from_secs(10);

pub(super) struct Writer {
    db: sled::Db,
    dir: PathBuf,
    file: File,
    long_commit: File,
    /// Of all that has been committed.
    pub(super) checksum: Checksum,
    /// The last LSN of the log at the open, and at the last sync.
    opened: u64,
    synced: AtomicU64,
}

impl Writer {
    /// The files must be new, or have passed a [`Reader`](super::reader::Reader)'s check, which gives `checksum`.
    pub(super) fn open(dir: &Path, checksum: Checksum) -> Result<Self, Fault> {
        let db = open_sled(dir)?;
        let file = File::options().write(true).open(dir.join("db"))?;
        let long_commit = long_commit::open(dir)?;
        // For sled's new snapshot too, without which it may not use the free segments.
        sync_folder(dir)?;
        let lsn = stable_lsn(&db);
        Ok(Self { db, dir: dir.into(), file, long_commit, checksum, opened: lsn, synced: lsn.into() })
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<IVec>, Fault> {
        // sled splits and merges nodes as it reads.
        self.keep_up()?;
        Ok(self.db.get(key)?)
    }

    /// The pairs from a key on, in order.
    pub(super) fn range(&self, from: &[u8]) -> impl Iterator<Item = Result<(IVec, IVec), Fault>> + use<'_> {
        let mut pairs = self.db.range(from..);
        let mut next = move || self.keep_up().and_then(|()| Ok(pairs.next().transpose()?));
        std::iter::from_fn(move || next().transpose())
    }

    /// Makes all of the batch durable, or none. It changes `changes` values, and `checksum` is of the result.
    pub(super) fn commit(
        &mut self,
        mut batch: sled::Batch,
        changes: usize,
        checksum: Checksum,
    ) -> Result<(), Fault> {
        // What reads have written must not become stable in the middle of the batch, where we cannot sync.
        self.keep_up()?;
        self.db.flush()?;
        self.keep_up()?;
        let first = stable_lsn(&self.db);
        for number in 0..(changes * FILLERS_A_CHANGE).min(MOST_FILLERS) {
            batch.insert([FILLER, &(number as u16).to_be_bytes()].concat(), &first.to_le_bytes());
        }
        batch.insert(checksum::KEY, &checksum.bytes());
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        self.sync()?;
        let last = stable_lsn(&self.db);
        if last / SEGMENT > first / SEGMENT + 1 {
            long_commit::record(&self.long_commit, last)?;
        }
        self.checksum = checksum;
        Ok(())
    }

    /// How many bytes of log the next open will have to read.
    pub(super) fn backlog(&self) -> u64 {
        stable_lsn(&self.db) - self.opened
    }

    fn keep_up(&self) -> Result<(), Fault> {
        if stable_lsn(&self.db) / SEGMENT > self.synced.load(Ordering::Relaxed) / SEGMENT {
            self.sync()?;
        }
        Ok(())
    }

    /// Puts on the disk what sled calls stable.
    fn sync(&self) -> io::Result<()> {
        let lsn = stable_lsn(&self.db);
        let before = self.synced.load(Ordering::Relaxed);
        let blobs = self.dir.join("blobs");
        // A very large node gets a file of its own, named by its LSN, which sled never syncs.
        for entry in fs::read_dir(&blobs)? {
            let name = entry?.file_name();
            if name.to_str().and_then(|name| name.parse().ok()) > Some(before) {
                File::options().append(true).open(blobs.join(name))?.sync_data()?;
                sync_folder(&blobs)?;
            }
        }
        self.file.sync_data()?;
        self.synced.store(lsn, Ordering::Relaxed);
        Ok(())
    }
}

fn open_sled(dir: &Path) -> Result<sled::Db, Fault> {
    // An interrupted open leaves half a snapshot, for which sled would call the database corrupt.
    for entry in fs::read_dir(dir).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    let began = Instant::now();
    loop {
        match sled::Config::new().path(dir).cache_capacity(CACHE).flush_every_ms(None).open() {
            Err(error)
                if error.to_string().contains("could not acquire lock") && began.elapsed() < LINGER =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            opened => return Ok(opened?),
        }
    }
}

fn stable_lsn(db: &sled::Db) -> u64 {
    db.context.pagecache.log.stable_offset().max(0).cast_unsigned()
}
