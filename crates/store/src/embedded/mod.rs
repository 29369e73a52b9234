//! The store on sled: one tree, one writer, and one atomic batch for each commit.

mod checksum;
mod commit;
mod compaction;
mod fault;
mod folder;
mod layout;
mod ledgers;
mod long_commit;
mod read;
mod reader;
mod seen;
mod tree;
mod writer;

use std::fmt;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use frontier_scheduler::store::{
    Batch, Census, Claims, Committed, Found, HostRow, Load, Loaded, State, Store, StoreError,
};
use frontier_scheduler::{Fingerprint, Host};

use self::commit::Commit;
use self::compaction::Occasion;
use self::fault::Fault;
use self::folder::Folder;
use self::layout::Totals;
use self::ledgers::{Ledger, Ledgers};
use self::seen::{Seen, SeenEntry};
use self::tree::Tree;
use crate::Error;

/// A frontier in a folder, for one process at a time. Each commit is on the disk before it returns.
///
/// Queues and records stay on the disk. Memory grows only with the seen set, by about 15 bytes a URL.
pub struct SledStore {
    tree: Tree,
    seen: Seen,
    totals: Totals,
    ledgers: Ledgers,
    /// A commit has failed, so memory may be ahead of the disk.
    broken: bool,
    /// Last, so that it is unlocked after the tree is closed.
    folder: Folder,
}

impl SledStore {
    /// The version of the stored format that this crate writes. It reads every earlier one too.
    pub(crate) const FORMAT: u32 = 2;

    /// Opens the store in `dir`, or makes one if `dir` is missing or empty.
    ///
    /// A folder that is in use, is damaged, is from a newer version or is not a store is refused and left as it was.
    ///
    /// Nothing is written to a store before its first commit, which checks all of it, and migrates one of an older
    /// version. Until then, damage deep in a large store is an error of the call that meets it.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = dir.as_ref();
        Self::start(Folder::open(dir)?).map_err(|fault| fault.at(dir))
    }

    /// Whether a store has been made in `dir`, by any version. It changes nothing, and works while the store is open.
    pub fn exists(dir: impl AsRef<Path>) -> bool {
        Folder::has_store(dir.as_ref())
    }

    fn start(mut folder: Folder) -> Result<Self, Fault> {
        let is_new = folder.format.is_none();
        let mut tree =
            if is_new { Tree::create(&folder.database()) } else { Tree::open(&folder.database()) }?;
        let mut seen = tree.seen()?;
        let mut ledgers = Ledgers::open(&tree)?;
        if is_new {
            let (_, changes) =
                Commit::new(&tree, &mut seen, &mut Totals::default(), &mut ledgers).plan(Batch::default())?;
            tree.write(changes)?;
            folder.seal()?;
        }
        Ok(Self { totals: tree.totals()?, tree, seen, ledgers, broken: false, folder })
    }

    fn apply(&mut self, batch: Batch) -> Result<Committed, Fault> {
        let (committed, changes) =
            Commit::new(&self.tree, &mut self.seen, &mut self.totals, &mut self.ledgers).plan(batch)?;
        self.tree.write(changes).map(|()| committed)
    }

    /// A host that is not known has an id with no rows.
    fn ledger(&self, host: &Host) -> Result<Ledger, Fault> {
        Ok(self.ledgers.get(&self.tree, host)?.unwrap_or_default())
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, StoreError> {
        let result =
            if self.broken { Err(io::Error::other("an earlier write failed").into()) } else { work(self) };
        Ok(result.map_err(|fault| fault.at(&self.folder.dir))?)
    }
}

impl Store for SledStore {
    fn claim(&mut self, _resting: bool) -> Result<Claims, StoreError> {
        self.with(|store| {
            let mut gained = Vec::new();
            store.ledgers.for_each(&store.tree, |ledger| {
                gained.extend((ledger.queued + ledger.parked > 0).then(|| ledger.claim()));
            })?;
            gained.sort_unstable_by(|a, b| a.host.cmp(&b.host));
            Ok(Claims { gained, ..Claims::default() })
        })
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError> {
        self.with(|store| {
            loads.iter().map(|load| store.tree.load(&store.ledger(&load.host)?, load)).collect()
        })
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError> {
        self.with(|store| Ok(store.seen.states(fingerprints)))
    }

    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        self.with(|store| {
            Ok(fingerprints.iter().map(|url| store.seen.get(*url).map_or(0, SeenEntry::depth)).collect())
        })
    }

    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError> {
        self.with(|store| {
            store.compact_if_due(Occasion::Commit)?;
            store.tree.begin_writing(|| store.folder.prepare())?;
            let committed = store.apply(batch);
            store.broken = committed.is_err();
            committed
        })
    }

    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError> {
        self.with(|store| match store.seen.get(fingerprint).map(SeenEntry::place) {
            None => Ok(None),
            Some(None) => store.tree.queued(&store.ledger(host)?, fingerprint),
            Some(Some(place)) => {
                let mut found = None;
                store.tree.records(place, |_, item| {
                    found = Some(Found::Record(item.bytes));
                    ControlFlow::Break(())
                })?;
                Ok(found)
            }
        })
    }

    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError> {
        self.with(|store| {
            let mut records = Vec::new();
            let mut next = None;
            store.tree.records(from, |place, item| {
                if store.seen.is_latest(&item, place) {
                    if records.len() == limit {
                        next = Some(place);
                        return ControlFlow::Break(());
                    }
                    records.push(item.bytes);
                }
                ControlFlow::Continue(())
            })?;
            Ok((records, next))
        })
    }

    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError> {
        self.with(|store| {
            let mut rows = Vec::new();
            match only {
                Some(host) => rows.extend(store.ledgers.get(&store.tree, host)?.map(|ledger| ledger.row())),
                None => store.ledgers.for_each(&store.tree, |ledger| rows.push(ledger.row()))?,
            }
            rows.sort_unstable_by(|a, b| a.claim.host.cmp(&b.claim.host));
            Ok(rows)
        })
    }

    fn visit_hosts(&mut self, visit: &mut dyn FnMut(HostRow)) -> Result<(), StoreError> {
        self.with(|store| store.ledgers.for_each(&store.tree, |ledger| visit(ledger.row())))
    }

    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.with(|store| store.tree.memos(prefix))
    }

    fn census(&mut self) -> Result<Census, StoreError> {
        self.with(|store| Ok(store.totals.census))
    }

    fn close(&mut self) -> Result<(), StoreError> {
        self.with(|store| {
            store.compact_if_due(Occasion::Close)?;
            store.tree.end_run(tree::MOST_BACKLOG)
        })
    }
}

impl fmt::Debug for SledStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SledStore").field("dir", &self.folder.dir).finish_non_exhaustive()
    }
}
