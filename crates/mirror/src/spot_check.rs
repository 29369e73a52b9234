//! Tells, from a few files, whether the receipts of all can be believed without a look at each.

use std::fs;

use serde::{Deserialize, Serialize};

use crate::build_cache::BuildCache;
use crate::catalogue::Page;
use crate::error::Error;
use crate::folder::Folder;

const FILE: &str = "finished";
/// The most files in a sample.
const SAMPLE: usize = 4096;
/// Files are not synced, so a power cut may have damaged any. Linux gives each start of the machine an id.
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// Left by a build that ran to its end, and taken away by the next before it changes anything.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SpotCheck {
    boot_id: Option<String>,
    /// Chooses the sample, so that every file has its turn.
    builds: usize,
}

fn boot_id() -> Option<String> {
    fs::read_to_string(BOOT_ID).ok()
}

impl SpotCheck {
    pub(crate) fn take(folder: &Folder) -> Result<Self, Error> {
        let check = folder.load(FILE).unwrap_or_default();
        folder.forget(FILE).map(|()| check)
    }

    pub(crate) fn passes(&self, pages: &[Page], cache: &BuildCache, folder: &Folder) -> bool {
        let step = pages.len().div_ceil(SAMPLE).max(1);
        let mut sample = pages.iter().zip(&cache.receipts).skip(self.builds % step).step_by(step);
        self.boot_id.is_some()
            && self.boot_id == boot_id()
            && sample.all(|(page, receipt)| receipt.as_ref().is_none_or(|it| it.holds(page, folder)))
    }

    pub(crate) fn leave(&self, folder: &Folder) -> Result<(), Error> {
        folder.save(FILE, &Self { boot_id: boot_id(), builds: self.builds.wrapping_add(1) })
    }
}
