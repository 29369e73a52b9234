//! What earlier builds did, so that a build repeats none of it.
//!
//! A stamp is a hash of what a file was made from, with the size and time that it then had. So it vouches for nothing
//! once either side changes, and losing or damaging the stamps costs only time.

use std::fs::{self, Metadata};
use std::time::UNIX_EPOCH;

use crate::error::Error;
use crate::folder::Folder;
use crate::hash::fingerprint;

/// The names of the two lists in the hidden folder.
const FILES: &str = "receipts";
const UNDECODABLE: &str = "undecodable";
/// Goes into every hash, since another version may write or decode differently.
const VERSION: &[u8] = env!("CARGO_PKG_VERSION").as_bytes();

/// Both lists are sorted.
pub(crate) struct BuildCache {
    /// A stamp for each file that was up to date.
    files: Vec<u64>,
    /// The contents that could not be decoded.
    undecodable: Vec<u64>,
}

pub(crate) fn stamp(path: &str, made_from: [u64; 2], file: &Metadata) -> u64 {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let numbers = [made_from[0], made_from[1], file.len(), modified.unwrap_or_default().as_nanos() as u64];
    fingerprint(&[VERSION, path.as_bytes(), numbers.map(u64::to_le_bytes).as_flattened()])
}

fn versioned(content: u64) -> u64 {
    fingerprint(&[VERSION, &content.to_le_bytes()])
}

impl BuildCache {
    pub(crate) fn load(folder: &Folder) -> Self {
        let [files, undecodable] = [FILES, UNDECODABLE].map(|name| {
            let bytes = fs::read(folder.private(name)).unwrap_or_default();
            let mut list: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
            list.sort_unstable();
            list
        });
        Self { files, undecodable }
    }

    pub(crate) fn has(&self, stamp: u64) -> bool {
        self.files.binary_search(&stamp).is_ok()
    }

    pub(crate) fn is_undecodable(&self, content: u64) -> bool {
        self.undecodable.binary_search(&versioned(content)).is_ok()
    }

    /// If `files` is the `whole` copy, older stamps are dropped.
    pub(crate) fn add(&mut self, files: Vec<u64>, undecodable: Vec<u64>, whole: bool) {
        if whole {
            self.files.clear();
        }
        self.files.extend(files);
        self.undecodable.extend(undecodable.into_iter().map(versioned));
        for list in [&mut self.files, &mut self.undecodable] {
            list.sort_unstable();
            list.dedup();
        }
    }

    pub(crate) fn save(&self, folder: &Folder) -> Result<(), Error> {
        [(FILES, &self.files), (UNDECODABLE, &self.undecodable)].into_iter().try_for_each(|(name, list)| {
            let bytes: Vec<u8> = list.iter().flat_map(|number| number.to_le_bytes()).collect();
            folder.put(0, &folder.private(name), &bytes)
        })
    }
}
