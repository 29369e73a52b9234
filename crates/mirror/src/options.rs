//! The settings of a build.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use frontier_archive::captures;
use url::Url;

/// Settings for [`build`](crate::build).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Two URLs with one identity are one page. An identity that is itself a URL also gives the page its name.
    /// The default is the URL without its fragment.
    pub identity: fn(&Url) -> String,
    /// A body with a content coding that decodes to more bytes than this counts as cut. The default is 4 GiB.
    pub max_body: u64,
    /// Makes the copy as it was at this time, and removes the files of pages that came later.
    pub as_of: Option<SystemTime>,
    /// Set it to end the build early. The next build goes on from there.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        let captures::Options { identity, max_body, .. } = captures::Options::default();
        Self { identity, max_body, as_of: None, stop: Arc::default() }
    }
}

impl Options {
    pub(crate) fn for_reader(&self) -> captures::Options {
        let mut options = captures::Options::default();
        options.identity = self.identity;
        options.max_body = self.max_body;
        options
    }

    pub(crate) fn is_too_late(&self, unix_millis: u64) -> bool {
        let millis = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        self.as_of.is_some_and(|time| u128::from(unix_millis) > millis(time))
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
