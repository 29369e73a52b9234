//! The settings of a build.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// Set it to end the build early. The next build goes on from there.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        let captures::Options { identity, max_body, .. } = captures::Options::default();
        Self { identity, max_body, stop: Arc::default() }
    }
}

impl Options {
    pub(crate) fn for_reader(&self) -> captures::Options {
        let mut options = captures::Options::default();
        options.identity = self.identity;
        options.max_body = self.max_body;
        options
    }

    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
