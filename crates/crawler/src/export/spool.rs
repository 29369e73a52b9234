//! A queue of items in a temporary file, so that however slowly an export is read, it holds neither the crawl's lock
//! nor more memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use tokio::sync::watch;

use crate::error::Error;
use crate::inspect::Item;

const BUFFER_BYTES: usize = 64 << 10;

/// Adds items as lines of JSON. The reader gets them once they are committed.
pub(super) struct SpoolWriter {
    file: Arc<File>,
    buffer: Vec<u8>,
    written: u64,
    committed: watch::Sender<u64>,
}

#[derive(Debug)]
pub(super) struct SpoolReader {
    file: Arc<File>,
    buffer: Vec<u8>,
    /// How much of the buffer has been given out.
    taken: usize,
    read: u64,
    committed: watch::Receiver<u64>,
}

fn failed(cause: impl Into<io::Error>) -> Error {
    let folder = std::env::temp_dir();
    Error::Storage(format!(
        "cannot use a file in {}: {}; make room, or set TMPDIR",
        folder.display(),
        cause.into()
    ))
}

pub(super) fn spool() -> Result<(SpoolWriter, SpoolReader), Error> {
    let file = Arc::new(tempfile::tempfile().map_err(failed)?);
    let (sender, committed) = watch::channel(0);
    let writer = SpoolWriter { file: file.clone(), buffer: Vec::new(), written: 0, committed: sender };
    Ok((writer, SpoolReader { file, buffer: Vec::new(), taken: 0, read: 0, committed }))
}

impl SpoolWriter {
    pub(super) fn push(&mut self, item: &Item) -> Result<(), Error> {
        serde_json::to_writer(&mut self.buffer, item).map_err(failed)?;
        self.buffer.push(b'\n');
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub(super) fn commit(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.committed.send_replace(self.written);
        Ok(())
    }

    /// Forgets what has been pushed since the last commit.
    pub(super) fn roll_back(&mut self) {
        self.buffer.clear();
        self.written = *self.committed.borrow();
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.file.write_all_at(&self.buffer, self.written).map_err(failed)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

impl SpoolReader {
    /// The next item that is committed, without waiting for one.
    pub(super) fn pop(&mut self) -> Result<Option<Item>, Error> {
        loop {
            let rest = &self.buffer[self.taken..];
            if let Some(end) = memchr::memchr(b'\n', rest) {
                self.taken += end + 1;
                return serde_json::from_slice(&rest[..end]).map(Some).map_err(failed);
            }
            let more = (*self.committed.borrow_and_update() - self.read).min(BUFFER_BYTES as u64);
            if more == 0 {
                return Ok(None);
            }
            self.buffer.drain(..std::mem::take(&mut self.taken));
            let kept = self.buffer.len();
            self.buffer.resize(kept + more as usize, 0);
            self.file.read_exact_at(&mut self.buffer[kept..], self.read).map_err(failed)?;
            self.read += more;
        }
    }

    /// Waits for another commit. `false` if the writer has gone, and none will come.
    pub(super) async fn wait(&mut self) -> bool {
        self.committed.changed().await.is_ok()
    }
}
