//! A checksum of all keys and values, which each commit brings up to date.
//!
//! sled passes over a part of its log that it cannot read, and then serves older pages as if they were the latest.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Its own key in sled. It covers neither that nor the writer's fillers.
pub(super) const KEY: &[u8] = b"V";

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Checksum(u64);

impl Checksum {
    /// Counts a pair in, or out again.
    pub(super) fn toggle(&mut self, key: &[u8], value: &[u8]) {
        self.0 ^= xxh3_64_with_seed(value, xxh3_64(key));
    }

    pub(super) fn bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }
}
