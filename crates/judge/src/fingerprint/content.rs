//! What tells whether a URL's content has changed.

use serde::{Deserialize, Serialize};

use super::words::mix;

/// Hashes of what a reader sees.
///
/// A time that a page prints may be that of the request, or a fixed one that happens to be near it. So there is
/// one hash with such times and one without, and either shows that nothing has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub(super) exact: u64,
    pub(super) without_clock: u64,
}

impl Content {
    /// The content of what is not a page, by a hash of its bytes.
    pub fn of_hash(hash: u64) -> Self {
        Self { exact: hash, without_clock: hash }
    }

    /// Whether a reader of two answers from one URL would see no change.
    pub fn is_same(&self, other: &Self) -> bool {
        self.exact == other.exact || self.without_clock == other.without_clock
    }

    pub(super) fn add(&mut self, hash: u64) {
        self.exact = mix(self.exact, hash);
        self.without_clock = mix(self.without_clock, hash);
    }
}
