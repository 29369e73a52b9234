//! The scheduler's errors.

use std::sync::Arc;

/// Why the scheduler refused a call, or cannot go on.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is no `http` or `https` URL.
    #[error("{url:?} cannot be crawled: {cause}")]
    #[non_exhaustive]
    BadUrl {
        /// What was given.
        url: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The user agent cannot be sent, or no robots.txt could name it.
    #[error(
        "{0:?} is no usable user agent: use printable ASCII, and start with a name of letters, digits, _ or -, as in acmebot/1.0"
    )]
    BadUserAgent(String),
    /// The store holds a crawl that was begun with a setting that cannot change.
    #[error(
        "this crawl was begun with another value of {0}, which cannot change; keep it, or begin a new crawl"
    )]
    Conflict(&'static str),
    /// A [`Door`](crate::Door) was given a store that it cannot use.
    #[error("a door needs a store of its own, not one that holds a crawl or is shared between workers")]
    StoreNotForDoor,
    /// The HTTP client followed a redirect that the scheduler never saw. The scheduler has stopped.
    #[error("{answered} answered a request for {asked}; turn redirects off in the HTTP client")]
    #[non_exhaustive]
    FollowedRedirect {
        /// The URL of the permit.
        asked: String,
        /// The URL of the response.
        answered: String,
    },
    /// The store or the journal failed. The scheduler has stopped; what it committed is safe.
    #[error("{0}")]
    Store(Arc<dyn std::error::Error + Send + Sync>),
    /// The scheduler was closed.
    #[error("the scheduler is closed")]
    Closed,
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error.into())
    }
}

/// Any failure of a store. It stops the scheduler, so a store waits out what is passing by itself.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;
