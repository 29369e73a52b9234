//! Which of the URLs that a rule covers are fetched all the same.

use serde::{Deserialize, Serialize};

use super::{Target, hash};

/// How many links of samples are followed at once, since a tree or a list may have its content further down.
const MAX_DIVES: u8 = 12;

/// Lets through ever fewer URLs, so that an endless site ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sampler {
    /// The URLs that went by before the last sample, and those since.
    gap: u32,
    skipped: u32,
    last: u64,
    dives: u8,
}

impl Sampler {
    /// Whether the URL is a sample. Each gap is `percent` of the last one, and two more.
    pub(super) fn takes(&mut self, target: Target<'_>, percent: u32) -> bool {
        let url = hash(target.url.as_str());
        let gap = self.gap.saturating_mul(percent) / 100 + 2;
        if url == self.last {
            // A URL is asked about again each time that its queue is loaded.
        } else if self.dives < MAX_DIVES && target.referrer.map(hash) == Some(self.last) {
            self.dives += 1;
        } else if self.skipped >= gap {
            self.gap = gap;
            self.skipped = 0;
        } else {
            self.skipped += 1;
            return false;
        }
        self.last = url;
        true
    }
}
