use std::io;
use std::path::Path;

/// Why a crawl cannot start or go on. Each message names the cause and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an argument is wrong.
    #[error("{0}")]
    Setting(String),
    /// The seeds cannot be read, or cannot be used for this crawl.
    #[error("{0}")]
    Seeds(String),
    /// The directory holds no crawl, is in use, or holds something that this version cannot continue.
    #[error("{0}")]
    Directory(String),
    /// Reading or writing failed. What was committed is safe.
    #[error("{0}")]
    Storage(String),
    /// A site could not give what was asked for.
    #[error("{0}")]
    Site(String),
}

macro_rules! storage_errors {
    ($($type:ty),+) => {$(
        #[doc(hidden)]
        impl From<$type> for Error {
            fn from(error: $type) -> Self {
                Self::Storage(error.to_string())
            }
        }
    )+};
}
storage_errors!(frontier_archive::Error, frontier_store::Error, tokio::task::JoinError);
storage_errors!(frontier_scheduler::store::StoreError);

impl From<frontier_scheduler::Error> for Error {
    fn from(error: frontier_scheduler::Error) -> Self {
        use frontier_scheduler::Error::{BadUrl, BadUserAgent, Conflict};
        match error {
            BadUrl { .. } | BadUserAgent(_) | Conflict(_) => Self::Setting(error.to_string()),
            _ => Self::Storage(error.to_string()),
        }
    }
}

#[doc(hidden)]
impl From<frontier_browser::Error> for Error {
    fn from(error: frontier_browser::Error) -> Self {
        Self::Setting(error.to_string())
    }
}

/// Adds the action and the file to an I/O error.
pub(crate) trait Context<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T, Error> {
        use io::ErrorKind::*;
        self.map_err(|cause| {
            let advice = match cause.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => "; make room, then run the same command again",
                PermissionDenied | ReadOnlyFilesystem | NotADirectory => {
                    "; use a --dir that you may write to"
                }
                _ => "",
            };
            Error::Storage(format!("cannot {action} {}: {cause}{advice}", path.display()))
        })
    }
}

/// How an [`Error`] is serialized on the control socket.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "Error")]
pub(crate) enum ErrorDef {
    Setting(String),
    Seeds(String),
    Directory(String),
    Storage(String),
    Site(String),
}
