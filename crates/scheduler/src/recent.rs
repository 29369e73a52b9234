use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::identity::Fingerprint;
use crate::job::Kind;
use crate::work::Offer;

const SLOTS: usize = 1 << 17;
/// A slot's index gives these bits of a fingerprint, so a depth is kept in their place.
const DEPTH_BITS: u64 = 0xff;

/// Offers that were committed lately. Most links of a page are on the pages before it, and need not go to the
/// store again. It may forget, which only costs time.
#[derive(Clone)]
pub(crate) struct Recent(Arc<[AtomicU64]>);

#[derive(Clone, Copy)]
pub(crate) struct RecentKey {
    hash: u64,
    /// An asset counts as one deeper, so that all links of a page have one depth here.
    depth: u64,
}

impl RecentKey {
    /// A URL that was left out may yet be admitted, so that is remembered under another key.
    pub(crate) fn of(offer: &Offer) -> Option<Self> {
        let salt = match (&offer.refusal, offer.job.kind()) {
            (_, Kind::Robots | Kind::Sitemap) => return None,
            (None, _) => 0,
            (Some(_), Kind::Asset) => 0x9e37_79b9_7f4a_7c15,
            (Some(_), _) => 0xc2b2_ae3d_27d4_eb4f,
        };
        let depth = offer.job.depth.saturating_add((offer.job.kind() == Kind::Asset).into());
        Some(Self::admitted(Fingerprint(offer.job.fingerprint.0 ^ salt), depth))
    }

    pub(crate) fn admitted(fingerprint: Fingerprint, depth: u32) -> Self {
        Self { hash: fingerprint.0, depth: u64::from(depth).min(DEPTH_BITS) }
    }
}

impl Recent {
    pub(crate) fn new() -> Self {
        Self((0..SLOTS).map(|_| AtomicU64::new(0)).collect())
    }

    /// Whether the URL was offered at this depth or a lower one.
    pub(crate) fn contains(&self, key: RecentKey) -> bool {
        let slot = self.0[key.hash as usize % SLOTS].load(Ordering::Relaxed);
        slot != 0 && slot & !DEPTH_BITS == key.hash & !DEPTH_BITS && slot & DEPTH_BITS <= key.depth
    }

    pub(crate) fn insert(&self, key: RecentKey) {
        if !self.contains(key) {
            self.0[key.hash as usize % SLOTS].store(key.hash & !DEPTH_BITS | key.depth, Ordering::Relaxed);
        }
    }
}
