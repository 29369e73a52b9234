//! Bodies in memory while they are small and there is room, else on disk.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::{Error, ErrorKind, lock};

const MAX_IN_MEMORY: usize = 4 << 20;
const BUDGET: usize = 48 << 20;
/// Only bodies up to `SMALL` may use the last of the budget, so large ones cannot push every page to disk.
const BUDGET_FOR_LARGE: usize = 36 << 20;
const SMALL: usize = 128 << 10;
/// What gathers, outside the budget, between two writes to disk.
const BATCH: usize = 64 << 10;

/// The body of an answer. Clones share it.
///
/// Up to 4 MiB stays in memory, while all of a client's live bodies together are under 48 MiB.
/// Any other is an unnamed file in the spool directory, gone when the last clone is dropped.
#[derive(Clone)]
pub struct Body(Storage);

#[derive(Clone)]
enum Storage {
    Memory(Bytes),
    Disk { file: Arc<Mutex<File>>, len: u64 },
}

impl Body {
    pub(crate) fn of(bytes: Bytes) -> Self {
        Self(Storage::Memory(bytes))
    }

    /// Its length in bytes.
    pub fn len(&self) -> u64 {
        match &self.0 {
            Storage::Memory(bytes) => bytes.len() as u64,
            Storage::Disk { len, .. } => *len,
        }
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its bytes, if it is in memory.
    pub fn as_bytes(&self) -> Option<&Bytes> {
        match &self.0 {
            Storage::Memory(bytes) => Some(bytes),
            Storage::Disk { .. } => None,
        }
    }

    /// Reads it from the start, apart from any other reader. Reads may block on the disk.
    pub fn reader(&self) -> impl Read + Send + use<> {
        Reader { storage: self.0.clone(), offset: 0 }
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self(Storage::Memory(bytes))
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({} bytes)", self.len())
    }
}

struct Reader {
    storage: Storage,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let count = match &self.storage {
            Storage::Memory(bytes) => (&bytes[self.offset as usize..]).read(output)?,
            Storage::Disk { file, .. } => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(self.offset))?;
                file.read(output)?
            }
        };
        self.offset += count as u64;
        Ok(count)
    }
}

/// Where one client's bodies go.
pub(crate) struct Spool {
    dir: PathBuf,
    used: AtomicUsize,
}

impl Spool {
    pub(crate) fn new(dir: PathBuf) -> Arc<Self> {
        Arc::new(Self { dir, used: AtomicUsize::new(0) })
    }
}

/// Bytes whose capacity counts against the budget until they are dropped.
struct Charged {
    bytes: Vec<u8>,
    charge: usize,
    spool: Arc<Spool>,
}

impl Charged {
    fn grow_to(&mut self, capacity: usize) -> bool {
        if capacity > MAX_IN_MEMORY {
            return false;
        }
        let more = capacity - self.charge;
        let budget = if capacity <= SMALL { BUDGET } else { BUDGET_FOR_LARGE };
        let fits = |used| Some(used + more).filter(|used| *used <= budget);
        let granted = self.spool.used.try_update(Relaxed, Relaxed, fits).is_ok();
        if granted {
            self.charge = capacity;
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        granted
    }

    fn refund(&mut self) {
        self.spool.used.fetch_sub(std::mem::take(&mut self.charge), Relaxed);
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Charged {
    fn drop(&mut self) {
        self.refund();
    }
}

/// A body that is still arriving.
pub(crate) struct Sink {
    buffer: Charged,
    file: Option<File>,
    len: u64,
    expected: usize,
}

impl Sink {
    /// `expected` is the length that the server announced, or 0.
    pub(crate) fn new(spool: &Arc<Spool>, expected: u64) -> Self {
        let buffer = Charged { bytes: Vec::new(), charge: 0, spool: spool.clone() };
        // A false claim must not send a few bytes to disk.
        let expected = if expected <= MAX_IN_MEMORY as u64 { expected as usize } else { 0 };
        Self { buffer, file: None, len: 0, expected }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) async fn write(&mut self, data: &[u8]) -> Result<(), Error> {
        self.len += data.len() as u64;
        let needed = self.buffer.bytes.len() + data.len();
        let fits = match self.file {
            Some(_) => needed <= BATCH,
            None if needed <= self.buffer.charge => true,
            None if needed <= self.expected => self.buffer.grow_to(self.expected),
            None => self.buffer.grow_to(needed.next_power_of_two()),
        };
        if !fits {
            self.flush().await?;
        }
        self.buffer.bytes.extend_from_slice(data);
        Ok(())
    }

    async fn flush(&mut self) -> Result<(), Error> {
        let (file, mut bytes) = (self.file.take(), std::mem::take(&mut self.buffer.bytes));
        let spool = self.buffer.spool.clone();
        let write = tokio::task::spawn_blocking(move || {
            let mut file = match file {
                Some(file) => file,
                None => {
                    std::fs::create_dir_all(&spool.dir).and_then(|()| tempfile::tempfile_in(&spool.dir))?
                }
            };
            file.write_all(&bytes)?;
            bytes.clear();
            Ok((file, if bytes.capacity() == BATCH { bytes } else { Vec::with_capacity(BATCH) }))
        });
        let (file, bytes) = write.await.map_err(io::Error::other).flatten().map_err(|cause| {
            let dir = self.buffer.spool.dir.display();
            Error::io(ErrorKind::Disk, format_args!("cannot write a large body to {dir}"), &cause)
        })?;
        self.buffer.refund();
        (self.file, self.buffer.bytes) = (Some(file), bytes);
        Ok(())
    }

    pub(crate) async fn finish(mut self) -> Result<Body, Error> {
        if self.file.is_some() {
            self.flush().await?;
        }
        Ok(Body(match self.file {
            Some(file) => Storage::Disk { file: Arc::new(Mutex::new(file)), len: self.len },
            None => Storage::Memory(Bytes::from_owner(self.buffer)),
        }))
    }
}
