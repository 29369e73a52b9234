//! Fills an export's spool: by one scan, or by one after another until the crawl ends.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::spool::SpoolWriter;
use crate::error::Error;
use crate::inspect::{Inspector, Item, Scan, control};
use crate::session::WATCH_INTERVAL;
use crate::settings::Secret;
use crate::state::{Directory, LOCK_POLL_INTERVAL};

/// The pause between two scans of a crawl on this machine.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a follower waits for a crawl that was started together with it.
const START_WAIT: Duration = Duration::from_secs(2);
/// How many URLs a follower remembers at least. A verdict on a page comes within far fewer.
const REMEMBERED_URLS: usize = 50_000;

pub(super) async fn wait_for_start(dir: &Directory) {
    let began = Instant::now();
    while control::connect(dir).is_err() && began.elapsed() < START_WAIT {
        tokio::time::sleep(LOCK_POLL_INTERVAL).await;
    }
}

pub(super) struct Scans {
    pub(super) dir: PathBuf,
    pub(super) store: Option<Secret>,
    pub(super) scan: Scan,
    pub(super) spool: SpoolWriter,
}

impl Scans {
    pub(super) async fn run(mut self, mut inspector: Inspector) -> Result<(), Error> {
        loop {
            let Some(cursor) = inspector.scan(&self.scan, |item| self.spool.push(&item)).await? else {
                self.spool.roll_back();
                tokio::time::sleep(LOCK_POLL_INTERVAL).await;
                // A crawl that has ended keeps its lock until its copy is written.
                inspector = Inspector::open_within(&self.dir, self.store.clone(), Duration::MAX).await?;
                continue;
            };
            if !self.scan.follow || !cursor.is_running {
                // Whoever has read a row may start the next crawl.
                drop(inspector);
                return self.spool.commit();
            }
            self.spool.commit()?;
            tokio::time::sleep(if cursor.is_shared { WATCH_INTERVAL } else { POLL_INTERVAL }).await;
            self.scan.after = Some(cursor);
        }
    }
}

/// What a follower has last heard of each recent URL.
#[derive(Debug, Default)]
pub(super) struct Recent {
    newer: HashMap<u64, Heard>,
    older: HashMap<u64, Heard>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Heard {
    version: Option<SystemTime>,
    pub(super) has_content: bool,
}

impl Heard {
    pub(super) fn of(item: &Item) -> Self {
        Self { version: item.version, has_content: item.yields.has_content() }
    }
}

impl Recent {
    /// Notes the item, and gives what was heard of its URL before.
    pub(super) fn replace(&mut self, item: &Item) -> Option<Heard> {
        if self.newer.len() == REMEMBERED_URLS {
            self.older = std::mem::take(&mut self.newer);
        }
        let url = xxh3_64(item.record.url.as_bytes());
        self.newer.insert(url, Heard::of(item)).or_else(|| self.older.get(&url).copied())
    }
}
