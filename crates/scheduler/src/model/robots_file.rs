//! A robots.txt as it was served, and what asking for one came to.

use std::time::{Duration, SystemTime};

use url::Url;

use super::failure::Failure;

/// What asking for a robots.txt came to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum RobotsResult {
    Read(RobotsFile),
    Failed(Failure),
    /// A 408. It may be a passing fault, so it means "no rules" only on the last try.
    TimedOut(Failure),
    /// A refusal, or an answer that is no robots.txt. It means "no rules" only where we have no real copy.
    Withheld {
        at: SystemTime,
    },
}

/// A robots.txt as it was served. It is empty if the site has none.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RobotsFile {
    pub(crate) body: Vec<u8>,
    pub(crate) fetched: SystemTime,
    pub(crate) max_age: Option<Duration>,
}

impl RobotsFile {
    pub(crate) fn empty(fetched: SystemTime) -> Self {
        Self { body: Vec::new(), fetched, max_age: None }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct SavedRules {
    pub(crate) url: Url,
    pub(crate) file: RobotsFile,
}
