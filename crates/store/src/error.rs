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
    /// A PostgreSQL URL, a `PG*` variable or a file that they name cannot be used.
    #[error(
        "bad PostgreSQL URL or PG* variable: {cause} (a URL reads postgres://USER@HOST/DATABASE?crawl=NAME)"
    )]
    #[non_exhaustive]
    BadUrl {
        /// What went wrong.
        cause: String,
    },
    /// The database cannot be reached.
    #[error(
        "cannot reach {store}: {cause}; check the host, port and TLS settings, and that the server is running"
    )]
    #[non_exhaustive]
    Unreachable {
        /// The URL, without its password.
        store: String,
        /// What went wrong.
        cause: String,
    },
    /// The server does not accept the user, the password or the database's name.
    #[error(
        "cannot log in to {store}: {cause}; check the user, the database and the password (in the URL or PGPASSWORD)"
    )]
    #[non_exhaustive]
    Login {
        /// The URL, without its password.
        store: String,
        /// What went wrong.
        cause: String,
    },
    /// The user lacks a right.
    #[error(
        "a right is missing in {store}: {cause}; the user must own the crawl's schema, or have CREATE on the \
         database to make it (GRANT CREATE ON DATABASE ... TO ...)"
    )]
    #[non_exhaustive]
    MissingRight {
        /// The URL, without its password.
        store: String,
        /// What went wrong.
        cause: String,
    },
    /// The server takes no writes, and none has since the store was opened.
    #[error(
        "{store} is read-only, as a standby is; name the primary, or list all servers and add \
         target_session_attrs=read-write"
    )]
    #[non_exhaustive]
    ReadOnly {
        /// The URL, without its password.
        store: String,
    },
    /// The crawl's schema was made by a later version.
    #[error(
        "{store} was made by a newer version (schema version {found}); upgrade, or choose another crawl name"
    )]
    #[non_exhaustive]
    NewerSchema {
        /// The URL, without its password.
        store: String,
        /// Its version.
        found: u32,
    },
    /// The stop flag was set while the store was waiting for the database.
    #[error("stopped waiting for {store}; what was not committed is fetched again in the next run")]
    #[non_exhaustive]
    GaveUp {
        /// The URL, without its password.
        store: String,
    },
    /// The database refused something, and would do so again.
    #[error("cannot use {store}: {cause}")]
    #[non_exhaustive]
    Database {
        /// The URL, without its password.
        store: String,
        /// What went wrong.
        cause: String,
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
