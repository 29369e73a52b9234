//! Copies what is still in use into a new database, since sled's file never shrinks.
//!
//! Records keep their places, so the seen set in memory and the cursors of scans stay true.

use std::fs;
use std::path::Path;

use super::SledStore;
use super::fault::Fault;
use super::layout::{self, BLOCK, Item};
use super::seen::{self, Seen};
use super::tree::{Change, Changes, Tree};

/// The bytes of one write of the copy. sled reuses no space within a write, so large ones would bloat its file.
const WRITE_BYTES: usize = 128 << 10;
/// With fewer superseded records, a running crawl would stop to compact too often.
const LEAST_WHILE_RUNNING: u64 = 4096;
/// With fewer superseded records, there is nothing to gain at the end of a run.
const LEAST_AT_CLOSE: u64 = 32;
/// A store with more URLs is compacted only while it runs, since whoever ends a run is waiting for it.
const MOST_URLS_AT_CLOSE: u64 = 250_000;

#[derive(Clone, Copy)]
pub(super) enum Occasion {
    Commit,
    Close,
}

impl SledStore {
    /// Compacts once the superseded records are a share of all, so that each bears a bounded part of the cost.
    pub(super) fn compact_if_due(&mut self, occasion: Occasion) -> Result<(), Fault> {
        let urls: u64 = self.totals.census.urls.iter().sum();
        let least = match occasion {
            Occasion::Close if urls <= MOST_URLS_AT_CLOSE => LEAST_AT_CLOSE.max(urls / 4),
            Occasion::Close => return Ok(()),
            Occasion::Commit => LEAST_WHILE_RUNNING.max(urls + urls / 4),
        };
        if self.seen.superseded < least || !self.tree.is_writing() {
            return Ok(());
        }
        self.seen.superseded = 0;
        let copy = self.folder.new_database()?;
        if let Err(fault) = copy_live(&self.tree, &self.seen, &copy) {
            // The store is whole without the copy, which may merely have lacked room.
            tracing::warn!("the store stays larger than it need be: {}", fault.at(&self.folder.dir));
            let _ = fs::remove_dir_all(&copy);
            return Ok(());
        }
        self.tree.close();
        self.folder.replace_database()?;
        self.tree = Tree::open(&self.folder.database())?;
        Ok(())
    }
}

fn copy_live(tree: &Tree, seen: &Seen, into: &Path) -> Result<(), Fault> {
    let mut copy = Tree::create(into)?;
    let mut changes = Changes::default();
    let mut bytes = 0;
    let mut add = |key: Vec<u8>, value: Vec<u8>| {
        bytes += key.len() + value.len();
        changes.insert(key, Change::Add(value));
        if bytes < WRITE_BYTES {
            return Ok(());
        }
        bytes = 0;
        copy.write(std::mem::take(&mut changes))
    };
    for entry in tree.scan_all(&[]) {
        let (key, value) = entry?;
        if key.starts_with(layout::RECORDS) {
            if let Some(block) = live_records(seen, layout::number_of(&key)?, &value)? {
                add(key, block)?;
            }
        // The writer's own keys have no part's number, and so come out empty.
        } else if !key.is_empty() && !key.starts_with(layout::SEEN) {
            add(key, value)?;
        }
    }
    // These are no more blocks than they replace, so later ones still get higher numbers.
    let mut entries = seen.entries().peekable();
    for block in 1.. {
        if entries.peek().is_none() {
            break;
        }
        let entries: Vec<_> = entries.by_ref().take(seen::PER_VALUE).collect();
        add(layout::numbered(layout::SEEN, block), seen::encode(&entries))?;
    }
    copy.write(changes)?;
    copy.end_run(0)
}

/// The block with an empty item for each superseded record, or `None` if all are.
fn live_records(seen: &Seen, number: u64, block: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
    let mut items = layout::unpack(block)?;
    for (place, item) in (number * BLOCK as u64..).zip(&mut items) {
        if !seen.is_latest(item, place) {
            *item = Item { fingerprint: None, bytes: Vec::new() };
        }
    }
    Ok(items.iter().any(|item| item.fingerprint.is_some()).then(|| layout::pack(items.iter())))
}
