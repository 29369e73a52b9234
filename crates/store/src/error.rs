use std::io;
use std::path::PathBuf;

/// Why a store cannot be opened or used. Each message says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another process, or another store in this one, has the folder open.
    #[error("{} is in use by another crawl; wait for it to end, or choose another folder", dir.display())]
    #[non_exhaustive]
    InUse {
        /// The folder.
        dir: PathBuf,
    },
    /// The folder was written by a later version.
    #[error(
        "{} was written by a newer version (format {found}; this version reads format {}); upgrade, or choose \
         another folder",
        dir.display(),
        crate::SledStore::FORMAT
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The folder.
        dir: PathBuf,
        /// Its format.
        found: u32,
    },
    /// The path holds something other than a store.
    #[error("{} holds something other than a crawl's state; choose a new or empty folder", dir.display())]
    #[non_exhaustive]
    NotOurs {
        /// The folder.
        dir: PathBuf,
    },
    /// Part of the store is missing, or does not read back as it was written.
    #[error("{} is damaged ({cause}); restore it from a copy, or start again in another folder", dir.display())]
    #[non_exhaustive]
    Damaged {
        /// The folder.
        dir: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// The folder cannot be read or written.
    #[error("cannot use {}: {cause}; {}", dir.display(), remedy(cause))]
    #[non_exhaustive]
    Io {
        /// The folder.
        dir: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "make room, then run again to continue",
        PermissionDenied | ReadOnlyFilesystem => "make it writable, or choose another folder",
        _ => "check the path, the disk and its free space, then run again to continue",
    }
}
