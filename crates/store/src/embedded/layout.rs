//! The keys and values. A change here is a new [`FORMAT`](super::SledStore::FORMAT).

use frontier_scheduler::store::{Census, Claim, HostRow, HostState, Slot};
use frontier_scheduler::{Fingerprint, Host};
use serde::{Deserialize, Serialize};

use super::fault::Fault;

/// Rows or records in one block, so that a `u64` has a bit for each.
pub(super) const BLOCK: usize = 64;
/// A longer name is cut, and followed by its hash.
const NAME: usize = 255;

pub(super) const TOTALS: &[u8] = b"T";
pub(super) const HOSTS: &[u8] = b"H";
pub(super) const RECORDS: &[u8] = b"R";
pub(super) const SEEN: &[u8] = b"S";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) census: Census,
    last_block: u64,
}

impl Totals {
    pub(super) fn new_block(&mut self) -> u64 {
        self.last_block += 1;
        self.last_block
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) name: String,
    pub(super) queued: u64,
    pub(super) parked: u64,
    #[serde(with = "serde_bytes")]
    pub(super) state: Option<Vec<u8>>,
}

impl Ledger {
    pub(super) fn claim(&self) -> Claim {
        Claim { host: Host::stored(&self.name), queued: self.queued, parked: self.parked }
    }

    pub(super) fn into_row(self) -> HostRow {
        HostRow { claim: self.claim(), state: self.state.map(|bytes| HostState { bytes, age: None }) }
    }
}

/// A row or a record.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) fingerprint: Option<Fingerprint>,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
}

pub(super) fn pack<'a>(items: impl Iterator<Item = &'a Item>) -> Result<Vec<u8>, Fault> {
    Ok(lz4_flex::compress_prepend_size(&postcard::to_stdvec(&items.collect::<Vec<_>>())?))
}

pub(super) fn unpack(block: &[u8]) -> Result<Vec<Item>, Fault> {
    Ok(postcard::from_bytes(&lz4_flex::decompress_size_prepended(block).map_err(Fault::damaged)?)?)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(super) enum Shelf {
    Queue = b'Q',
    Parked = b'P',
}

impl Shelf {
    pub(super) fn of(self, host: &Host) -> Vec<u8> {
        named(&[self as u8], host.as_str())
    }
}

/// A block of rows with one host and rank. It is written once, and removed with its last row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Chunk {
    pub(super) rank: u32,
    pub(super) block: u64,
}

/// The bitmap of a chunk's removed rows sorts just before the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Removed,
    Rows,
}

impl Chunk {
    /// The serial holds the chunk's length, so that a removal need not read the rows.
    pub(super) fn slot(self, index: usize, len: usize) -> Slot {
        Slot { rank: self.rank, serial: self.block << 12 | (index << 6 | (len - 1)) as u64 }
    }

    pub(super) fn of(slot: Slot) -> Self {
        Self { rank: slot.rank, block: slot.serial >> 12 }
    }

    /// The bit of this row, and those of all the rows in its chunk.
    pub(super) fn bits(slot: Slot) -> (u64, u64) {
        (1 << (slot.serial >> 6 & 63), u64::MAX >> (63 - (slot.serial & 63)))
    }

    pub(super) fn key(self, shelf: &[u8], side: Side) -> Vec<u8> {
        [shelf, &self.rank.to_be_bytes(), &self.block.to_be_bytes(), &[side as u8]].concat()
    }

    pub(super) fn parse(key: &[u8]) -> Result<(Self, Side), Fault> {
        let parse = || {
            let (side, key) = key.split_last()?;
            let (key, block) = key.split_last_chunk()?;
            let chunk =
                Self { rank: u32::from_be_bytes(*key.last_chunk()?), block: u64::from_be_bytes(*block) };
            Some((chunk, if *side == Side::Rows as u8 { Side::Rows } else { Side::Removed }))
        };
        parse().ok_or_else(short_key)
    }
}

pub(super) fn numbered(kind: &[u8], block: u64) -> Vec<u8> {
    [kind, &block.to_be_bytes()].concat()
}

pub(super) fn number_of(key: &[u8]) -> Result<u64, Fault> {
    key.last_chunk().copied().map(u64::from_be_bytes).ok_or_else(short_key)
}

fn short_key() -> Fault {
    Fault::damaged("a key is too short")
}

pub(super) fn rules_of(host: &Host) -> Vec<u8> {
    named(b"O", host.as_str())
}

pub(super) fn memo(key: &str) -> Vec<u8> {
    named(b"M", key)
}

pub(super) fn memos_from(prefix: &str) -> Vec<u8> {
    [b"M", cut(prefix)].concat()
}

/// The bytes that end a name do not occur in UTF-8.
pub(super) fn named(prefix: &[u8], name: &str) -> Vec<u8> {
    if name.len() <= NAME {
        [prefix, name.as_bytes(), &[0xff]].concat()
    } else {
        [prefix, cut(name), &[0xfe], &xxhash_rust::xxh3::xxh3_128(name.as_bytes()).to_be_bytes()].concat()
    }
}

fn cut(name: &str) -> &[u8] {
    &name.as_bytes()[..name.len().min(NAME)]
}
