//! What earlier builds did, so that a build repeats none of it.
//!
//! A receipt has hashes of what a file was made from, and of the size and time that it then had. So it vouches for
//! nothing once either side changes, and losing or damaging the receipts costs only time.

use std::fs::{self, Metadata};
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, Page};
use crate::error::Error;
use crate::folder::Folder;
use crate::hash::fingerprint;

const FILE: &str = "receipts";

/// Says that a page's file was up to date.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    made_from: u64,
    stamp: u64,
    bytes: u64,
    /// For a file whose links were rewritten, the [`short`] identities of the linked URLs that had no file.
    missing_links: Option<Vec<u32>>,
}

/// Half of an identity is enough, since a collision only has a file written again.
pub(crate) fn short(identity: u64) -> u32 {
    identity as u32
}

/// A missing link that any new page may bring, as one to a folder is.
pub(crate) const ANY_PAGE: u32 = 0;

fn stamp(file: &Metadata) -> u64 {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    fingerprint(&[&file.len().to_le_bytes(), &modified.unwrap_or_default().as_nanos().to_le_bytes()])
}

impl Receipt {
    pub(crate) fn new(page: &Page, file: &Metadata, missing_links: Option<Vec<u32>>) -> Self {
        Self { made_from: page.made_from(), stamp: stamp(file), bytes: file.len(), missing_links }
    }

    /// Whether the page's file is still as it was written.
    pub(crate) fn holds(&self, page: &Page, folder: &Folder) -> bool {
        fs::metadata(folder.join(&page.path)).is_ok_and(|file| stamp(&file) == self.stamp)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BuildCache {
    /// In the order of the catalogue's pages.
    pub(crate) receipts: Vec<Option<Receipt>>,
    /// The catalogue's [layout](Catalogue::layout) and [aliases](Catalogue::aliases), which the files' links follow.
    layout: u64,
    aliases: HashMap<u64, u64>,
    /// The contents that could not be decoded.
    pub(crate) undecodable: HashSet<u64>,
}

impl BuildCache {
    pub(crate) fn load(folder: &Folder) -> Self {
        folder.load(FILE).unwrap_or_default()
    }

    pub(crate) fn save(&self, folder: &Folder) -> Result<(), Error> {
        folder.save(FILE, self)
    }

    /// Leaves a place for each page, with a receipt only if the page's content and the targets of its links are as before.
    pub(crate) fn follow(&mut self, catalogue: &Catalogue) {
        let pages = catalogue.pages();
        let known = self.receipts.len();
        let aliases = catalogue.aliases();
        let has_only_grown = known <= pages.len() && catalogue.layout(known) == self.layout;
        if has_only_grown {
            self.receipts.resize_with(pages.len(), || None);
        } else {
            let old = self.receipts.drain(..).flatten();
            let mut old: HashMap<_, _> = old.map(|receipt| (receipt.made_from, receipt)).collect();
            self.receipts = pages.iter().map(|page| old.remove(&page.made_from())).collect();
        }

        let new_aliases = || aliases.keys().copied().filter(|alias| !self.aliases.contains_key(alias));
        // Links that already led to a file are not noted, so any page may have one that now leads elsewhere.
        let links_have_moved = !has_only_grown
            || self.aliases.iter().any(|(alias, target)| aliases.get(alias) != Some(target))
            || new_aliases().any(|alias| catalogue.has_content(alias));
        let gained: HashSet<u32> =
            pages.iter().skip(known).map(|page| page.identity).chain(new_aliases()).map(short).collect();
        let has_stale_link = |links: &Vec<u32>| {
            links_have_moved
                || links.iter().any(|link| gained.contains(link) || (*link == ANY_PAGE && !gained.is_empty()))
        };
        for (receipt, page) in self.receipts.iter_mut().zip(pages) {
            receipt.take_if(|it| {
                it.made_from != page.made_from() || it.missing_links.as_ref().is_some_and(has_stale_link)
            });
        }
        self.layout = catalogue.layout(pages.len());
        self.aliases = aliases;
    }

    /// How many files are up to date, and their size.
    pub(crate) fn totals(&self) -> (u64, u64) {
        self.receipts.iter().flatten().fold((0, 0), |(files, bytes), it| (files + 1, bytes + it.bytes))
    }
}
