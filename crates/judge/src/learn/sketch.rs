//! A set of hashes with a bounded size.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

/// Knows the last `N` to `2 * N` hashes that were added or met again. What it forgets looks new, which costs
/// requests and loses no page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sketch<const N: usize> {
    newer: HashSet<u32>,
    older: HashSet<u32>,
}

fn short(hash: u64) -> u32 {
    (hash ^ hash >> 32) as u32
}

impl<const N: usize> Sketch<N> {
    /// Says whether the hash was new.
    pub(super) fn insert(&mut self, hash: u64) -> bool {
        if !self.newer.insert(short(hash)) {
            return false;
        }
        let is_new = !self.older.contains(&short(hash));
        if self.newer.len() >= N {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        is_new
    }

    pub(super) fn contains(&self, hash: u64) -> bool {
        self.newer.contains(&short(hash)) || self.older.contains(&short(hash))
    }

    pub(super) fn len(&self) -> usize {
        self.newer.len() + self.older.len()
    }
}
