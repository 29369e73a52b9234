//! Reads sled's files without sled, which cannot open them without writing, and erases what it cannot read.

mod fields;
mod log;
mod node;
mod pages;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use sled::IVec;

use self::fields::Fields;
pub(super) use self::log::SEGMENT;
use self::log::{Log, segment_of};
use self::node::Node;
use self::pages::Pages;
use super::checksum::{self, Checksum};
use super::fault::Fault;
use super::long_commit;
use super::writer::FILLER;

/// A file up to this size is checked in full at every open.
const SMALL: u64 = 64 << 20;
/// Nodes in the cache, which is about 16 MB.
const CACHED_NODES: usize = 400;
/// More levels than any tree has, so that a loop in a damaged one ends.
const LEVELS: usize = 32;
/// The page that names the root of each tree. There is one tree.
const TREES: u64 = 0;

pub(super) struct Reader {
    log: Arc<Log>,
    pages: Pages,
    root: u64,
    /// The segment from which the log's end is looked for.
    tail: u64,
    /// Known once everything has been read.
    checksum: Option<Checksum>,
    cache: Mutex<foldhash::HashMap<u64, Arc<Node>>>,
}

impl Reader {
    /// A large store is checked in full only if its log has a flaw. Otherwise each part is checked as it is read.
    pub(super) fn open(dir: &Path) -> Result<Self, Fault> {
        let log = Arc::new(Log::open(dir)?);
        let snapshot = Pages::of_snapshot(dir)?;
        let tail = log.tail().max(segment_of(snapshot.end));
        let end = log.end(tail)?.max(snapshot.end);
        // A power cut may have torn the segment that the headers name, once it was free.
        if let Some(synced) = long_commit::end(dir)?.filter(|synced| *synced >= end)
            && let later = log.end(segment_of(synced))?
            && later > synced
            && let Ok(mut reader) = Self::up_to(&log, snapshot.clone(), segment_of(synced), later)
            && reader.check().is_ok()
        {
            return Ok(reader);
        }
        Self::up_to(&log, snapshot, tail, end)
    }

    fn up_to(log: &Arc<Log>, mut pages: Pages, tail: u64, end: u64) -> Result<Self, Fault> {
        let has_flaw = log.may_have_lost_a_segment(pages.end) || log.stable() > end;
        let is_whole = pages.replay(log, end)?;
        let trees = log.body(*pages.get(TREES)?.0)?;
        let mut fields = Fields(&trees);
        let _name = fields.string()?;
        let root = fields.number()?;
        let mut reader =
            Self { log: log.clone(), pages, root, tail, checksum: None, cache: Mutex::default() };
        if has_flaw || !is_whole || log.len <= SMALL {
            reader.check()?;
        }
        Ok(reader)
    }

    /// Reads everything, and compares it with the checksum of the last commit. Version 1 has none.
    pub(super) fn check(&mut self) -> Result<Checksum, Fault> {
        if let Some(checksum) = self.checksum {
            return Ok(checksum);
        }
        let mut checksum = Checksum::default();
        let mut stored = None;
        let mut read = foldhash::HashSet::default();
        for leaf in self.leaves(&[]) {
            let leaf = leaf?;
            read.insert(leaf.next);
            for (key, value) in &leaf.pairs {
                if key == checksum::KEY {
                    stored = Some(value.clone());
                } else if !key.starts_with(FILLER) {
                    checksum.toggle(key, value);
                }
            }
        }
        if stored.is_some_and(|stored| stored != checksum.bytes()) {
            return Err(Fault::damaged("what sled/db holds does not match its checksum"));
        }
        // The pairs came from the leaves, but sled needs the other pages too.
        for (_, places) in self.pages.places().filter(|(page, _)| !read.contains(page)) {
            places.iter().try_for_each(|place| self.log.body(*place).map(drop))?;
        }
        Ok(*self.checksum.insert(checksum))
    }

    /// Makes sure that sled will find the log's end where this reader has.
    pub(super) fn mend_headers(&self) -> Result<(), Fault> {
        Ok(self.log.mend_headers(self.tail)?)
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<IVec>, Fault> {
        Ok(self.leaf(key)?.pairs.get(key).cloned())
    }

    /// The pairs from a key on, in order.
    pub(super) fn range(&self, from: &[u8]) -> impl Iterator<Item = Result<(IVec, IVec), Fault>> + use<'_> {
        let from = IVec::from(from);
        self.leaves(&from).flat_map(move |leaf| match leaf {
            Ok(leaf) => leaf
                .pairs
                .range(from.clone()..)
                .map(|(key, value)| Ok((key.clone(), value.clone())))
                .collect(),
            Err(fault) => vec![Err(fault)],
        })
    }

    /// The leaves from that of a key on. Each is read only when it is asked for.
    fn leaves(&self, from: &[u8]) -> impl Iterator<Item = Result<Arc<Node>, Fault>> + use<'_> {
        let mut first = Some(self.leaf(from));
        let mut last = None::<Arc<Node>>;
        std::iter::from_fn(move || {
            let leaf = first.take().or_else(|| last.take().map(|last| self.right_of(&last)))?;
            last = leaf.as_ref().ok().filter(|leaf| !leaf.high.is_empty()).cloned();
            Some(leaf)
        })
    }

    fn leaf(&self, key: &[u8]) -> Result<Arc<Node>, Fault> {
        let mut node = self.node(self.root)?;
        for _ in 0..LEVELS {
            // A parent learns of a split only later.
            while node.ends_before(key) {
                node = self.right_of(&node)?;
            }
            if *key < *node.low {
                break;
            }
            match node.children[..node.children.partition_point(|(least, _)| **least <= *key)].last() {
                Some((_, child)) => node = self.node(*child)?,
                None if node.children.is_empty() => return Ok(node),
                None => break,
            }
        }
        Err(tangled())
    }

    fn right_of(&self, node: &Node) -> Result<Arc<Node>, Fault> {
        let right = self.node(node.next)?;
        if right.low == node.high && !right.ends_before(&right.low) { Ok(right) } else { Err(tangled()) }
    }

    fn node(&self, page: u64) -> Result<Arc<Node>, Fault> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(node) = cache.get(&page) {
            return Ok(node.clone());
        }
        let (base, links) = self.pages.get(page)?;
        let mut node = Node::parse(&self.log.body(*base)?)?;
        links.iter().try_for_each(|link| node.apply(&self.log.body(*link)?))?;
        if cache.len() == CACHED_NODES {
            cache.clear();
        }
        Ok(cache.entry(page).or_insert(node.into()).clone())
    }
}

fn tangled() -> Fault {
    Fault::damaged("the parts of sled/db do not fit together")
}
