//! Where the last long commit ended, in a file beside sled's.
//!
//! The segments of a commit all name its first one as the place to look for the log's end. If it spans three or more,
//! the next commit may write over that one before any header on the disk names a later one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;

const FILE: &str = "long-commit";

/// Its last LSN.
pub(super) fn end(dir: &Path) -> io::Result<Option<u64>> {
    match fs::read(dir.join(FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(bytes?.first_chunk().copied().map(u64::from_le_bytes)),
    }
}

pub(super) fn open(dir: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(dir.join(FILE))
}

/// The commit must be on the disk. The write is within one sector, so the disk has the old number or the new.
pub(super) fn record(mut file: &File, end: u64) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&end.to_le_bytes())?;
    file.sync_data()
}
