//! A small cache in front of the seen set.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use frontier_judge::Lead;

use crate::model::candidate::Candidate;
use crate::model::identity::Fingerprint;
use crate::model::job::Kind;

/// Room for the links that a large site repeats on its pages, in 1 MiB.
const SLOTS: usize = 1 << 17;
/// A slot's index gives these bits of a fingerprint, so a depth is kept in their place.
const DEPTH_BITS: u64 = 0xff;

/// Candidates that were committed lately. Most links of a page are on the pages before it, and need not go to the
/// store again. It may forget, which only costs time.
#[derive(Clone)]
pub(crate) struct SeenCache(Arc<[AtomicU64]>);

#[derive(Clone, Copy)]
pub(crate) struct SeenKey {
    hash: u64,
    /// An asset counts as one deeper, so that all links of a page have one depth here.
    depth: u64,
}

impl SeenKey {
    /// A URL that was left out may yet be admitted, and one that may be set aside may yet get a better lead. So those
    /// are remembered under other keys.
    pub(crate) fn of(candidate: &Candidate) -> Option<Self> {
        let salt = match (&candidate.refusal, candidate.job.kind()) {
            (_, Kind::Robots | Kind::Sitemap) => return None,
            (None, _) if candidate.job.lead == Lead::Guess => 0x1656_67b1_9e37_79f9,
            (None, Kind::Page) if candidate.job.lead.is_weak() => 0x27d4_eb2f_1656_67c5,
            (None, _) => 0,
            (Some(_), Kind::Asset) => 0x9e37_79b9_7f4a_7c15,
            (Some(_), _) => 0xc2b2_ae3d_27d4_eb4f,
        };
        let depth = candidate.job.depth.saturating_add((candidate.job.kind() == Kind::Asset).into());
        Some(Self::admitted(Fingerprint(candidate.job.fingerprint.0 ^ salt), depth))
    }

    pub(crate) fn admitted(fingerprint: Fingerprint, depth: u32) -> Self {
        Self { hash: fingerprint.0, depth: u64::from(depth).min(DEPTH_BITS) }
    }
}

impl SeenCache {
    pub(crate) fn new() -> Self {
        Self((0..SLOTS).map(|_| AtomicU64::new(0)).collect())
    }

    /// Whether the URL was offered at this depth or a lower one.
    pub(crate) fn contains(&self, key: SeenKey) -> bool {
        let slot = self.0[key.hash as usize % SLOTS].load(Ordering::Relaxed);
        slot != 0 && slot & !DEPTH_BITS == key.hash & !DEPTH_BITS && slot & DEPTH_BITS <= key.depth
    }

    pub(crate) fn insert(&self, key: SeenKey) {
        if !self.contains(key) {
            self.0[key.hash as usize % SLOTS].store(key.hash & !DEPTH_BITS | key.depth, Ordering::Relaxed);
        }
    }
}
