use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::identity::Fingerprint;
use crate::job::Kind;
use crate::work::Offer;

const SLOTS: usize = 1 << 17;

/// Offers that were committed lately. Most links of a page are on the pages before it, and need not go to the
/// store again. It may forget, which only costs time.
#[derive(Clone)]
pub(crate) struct Recent(Arc<[AtomicU64]>);

impl Recent {
    pub(crate) fn new() -> Self {
        Self((0..SLOTS).map(|_| AtomicU64::new(0)).collect())
    }

    /// A URL that was left out may yet be admitted, so that is remembered under another key.
    pub(crate) fn key_of(offer: &Offer) -> Option<u64> {
        let salt = match (&offer.refusal, offer.job.kind()) {
            (_, Kind::Robots) => return None,
            (None, _) => 0,
            (Some(_), Kind::Asset) => 0x9e37_79b9_7f4a_7c15,
            (Some(_), _) => 0xc2b2_ae3d_27d4_eb4f,
        };
        Some(offer.job.fingerprint.0 ^ salt)
    }

    pub(crate) fn was_admitted(&self, fingerprint: Fingerprint) -> bool {
        self.contains(fingerprint.0)
    }

    pub(crate) fn contains(&self, key: u64) -> bool {
        key != 0 && self.0[key as usize % SLOTS].load(Ordering::Relaxed) == key
    }

    pub(crate) fn insert(&self, key: u64) {
        self.0[key as usize % SLOTS].store(key, Ordering::Relaxed);
    }
}
