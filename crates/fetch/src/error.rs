//! Why a client could not be made, or an exchange brought no answer.

use std::fmt::Display;
use std::io;

use url::Url;

/// A setting or file that cannot be used. The message says which, and never shows a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

/// An exchange that brought no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    issuer_urls: Vec<Url>,
}

/// What went wrong, sorted by what a caller would do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// DNS says that the name does not exist.
    NoSuchName,
    /// DNS trouble, a failure to connect, or a proxy that is down or refuses us.
    Unreachable,
    /// The address is not public, and the route had to be.
    Guarded,
    /// No trusted authority has signed the certificate.
    Untrusted,
    /// A certificate that is bad in another way, or no TLS in common.
    Tls,
    /// A timeout, a reset or garbage before the answer's head was complete.
    Exchange,
    /// A kept connection ended within 2 s, with no answer. The next try gets a new one.
    Stale,
    /// The server refused the request unread, or its HTTP/2 is broken. The request may go again at no cost, since it
    /// ends so only a few times before it is sent over HTTP/1.1.
    Resend,
    /// This machine is out of file descriptors, ports or buffers.
    Local,
    /// A body could not be written to the spool directory.
    Disk,
    /// The URL cannot be sent, or is not the one that the route was made for.
    BadUrl,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where an [`Untrusted`](ErrorKind::Untrusted) server says that the intermediate certificate is which it has left
    /// out. Any of them will do for [`Client::add_intermediates`](crate::Client::add_intermediates).
    pub fn issuer_urls(&self) -> &[Url] {
        &self.issuer_urls
    }

    pub(crate) fn with_issuer_urls(self, issuer_urls: Vec<Url>) -> Self {
        Self { issuer_urls, ..self }
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), issuer_urls: Vec::new() }
    }

    /// An error of `kind`, unless `cause` shows that the fault is this machine's.
    pub(crate) fn io(kind: ErrorKind, doing: impl Display, cause: &io::Error) -> Self {
        let exhausted = matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS))
            || matches!(
                cause.kind(),
                io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse | io::ErrorKind::OutOfMemory
            );
        Self::new(if exhausted { ErrorKind::Local } else { kind }, format!("{doing}: {cause}"))
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}
