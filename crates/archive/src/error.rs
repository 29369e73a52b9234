//! What can go wrong, always with the file's name.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to write, read or recover an archive.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The operating system refused an operation.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    /// The disk, or the user's quota on it, is full.
    #[error("cannot write {}: the disk is full; free some space, then run the same command again", path.display())]
    #[non_exhaustive]
    DiskFull { path: PathBuf },

    /// The writer is used after an error, when the state of its file is unknown.
    #[error("an earlier write in {} failed; run the same command again to recover", path.display())]
    #[non_exhaustive]
    Stopped { path: PathBuf },

    /// A file that holds committed records is gone.
    #[error("{} is missing; put it back, or start a new crawl in another directory", path.display())]
    #[non_exhaustive]
    Missing { path: PathBuf },

    /// A file that holds committed records was shortened, or a finished one has grown.
    #[error(
        "{} is {} than it was written ({found} bytes, not {expected}); \
         restore it from a copy, or start a new crawl in another directory",
        path.display(),
        if found < expected { "shorter" } else { "longer" }
    )]
    #[non_exhaustive]
    WrongLength { path: PathBuf, expected: u64, found: u64 },

    /// Another file stands in the place of one that holds committed records.
    #[error(
        "{} is not the file that this crawl wrote; put that one back, or start a new crawl in another directory",
        path.display()
    )]
    #[non_exhaustive]
    Foreign { path: PathBuf },

    /// The bytes at `offset` are not a whole record.
    #[error("{} is damaged in the record at byte {offset}: {reason}", path.display())]
    #[non_exhaustive]
    Damaged { path: PathBuf, offset: u64, reason: String },

    /// A file is not as it was when reading began, or as its index has it.
    #[error("{} has no capture at byte {offset}; verify the archive", path.display())]
    #[non_exhaustive]
    NoCapture { path: PathBuf, offset: u64 },

    /// The crawl id cannot be part of a file name.
    #[error("{0:?} cannot be a crawl id: use 1 to 100 ASCII letters, digits, '-' and '_'")]
    CrawlId(String),

    /// There is nothing to put in a package.
    #[error("there is no finished WARC file to pack; run the crawl first")]
    NothingToPack,

    /// Writing the output would destroy something else.
    #[error("{} is {what}; name another output file", path.display())]
    #[non_exhaustive]
    BadOutput { path: PathBuf, what: &'static str },

    /// Two files share a name, so an index cannot tell them apart.
    #[error("{} has the same name as another WARC file; give each file once", path.display())]
    #[non_exhaustive]
    SameName { path: PathBuf },
}

/// Adds the action and the file to an I/O error.
pub(crate) trait Context<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Error::DiskFull { path: path.into() }
            }
            _ => Error::Io { action, path: path.into(), cause },
        })
    }
}
