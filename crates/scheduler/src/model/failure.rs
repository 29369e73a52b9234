//! How an exchange ended, as far as that changes what happens next.

use std::fmt;
use std::time::Duration;

/// Why a request got no answer, as far as it changes what happens next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The exchange went wrong. It counts as a try, and the host backs off.
    Exchange,
    /// No connection could be made. As `Exchange`, unless it looks as if our own network is down.
    Unreachable,
    /// The name does not exist. A host that never answered is given up at once.
    NoSuchName,
    /// The client will never send this request. It is given up at once.
    Refused,
    /// Not the host's fault, such as a kept connection that had closed. It goes again in the host's next turn.
    Ours,
}

/// A request that got no answer. Any error converts into one, so `?` works in a fetch closure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) cause: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, cause: impl fmt::Display) -> Self {
        Self { kind, cause: cause.to_string() }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        let sources = std::iter::successors(error.source(), |source| source.source());
        let cause = sources.fold(error.to_string(), |text, source| format!("{text}: {source}"));
        Self { kind: FailureKind::Exchange, cause }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

/// What an exchange says about its host.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Feedback {
    Answer {
        failed: bool,
        retry_after: Option<Duration>,
        /// It is a temporary redirect that sets a cookie.
        sets_cookie: bool,
    },
    Failure(FailureKind),
    /// It was cancelled, perhaps after the request had gone.
    Nothing,
}
