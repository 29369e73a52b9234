//! What can go wrong, always with the file's name.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to build the copy. The files written so far are whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A WARC file is missing or damaged.
    #[error(transparent)]
    Archive(#[from] frontier_archive::Error),

    /// The operating system refused a write.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, cause: io::Error },

    /// The disk, or the user's quota on it, is full.
    #[error("cannot write {}: the disk is full; free some space, then run the same command again", path.display())]
    #[non_exhaustive]
    DiskFull { path: PathBuf },

    /// [`Options::as_of`](crate::Options::as_of) lies before every page.
    #[error(
        "the archive has no page from that time or before, so the copy is left as it is; give a later time"
    )]
    NothingYet,

    /// Another build is writing to the folder.
    #[error("another program is building the copy in {}; wait until it ends", path.display())]
    #[non_exhaustive]
    InUse { path: PathBuf },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull { path: path.into() },
            _ => Self::Write { path: path.into(), cause },
        }
    }
}
