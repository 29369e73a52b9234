//! The keys and values. A change here is a new [`FORMAT`](super::SledStore::FORMAT), and a new version of its value.

use frontier_scheduler::store::{Census, Slot, versioned};
use frontier_scheduler::{Fingerprint, Host};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::fault::Fault;

/// Rows or records in one block, so that a `u64` has a bit for each.
pub(super) const BLOCK: usize = 64;
/// A longer name is cut, and followed by its hash.
const NAME: usize = 255;

pub(super) const TOTALS: &[u8] = b"T";
pub(super) const LEDGERS: &[u8] = b"H";
pub(super) const LEDGER_LOG: &[u8] = b"L";
pub(super) const RECORDS: &[u8] = b"R";
pub(super) const SEEN: &[u8] = b"S";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) census: Census,
    last_block: u64,
    last_host: u32,
}

impl Totals {
    pub(super) fn new_block(&mut self) -> u64 {
        self.last_block += 1;
        self.last_block
    }

    pub(super) fn new_host(&mut self) -> u32 {
        self.last_host += 1;
        self.last_host
    }
}

/// A row or a record.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) fingerprint: Option<Fingerprint>,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
}

/// For the values that are still in their first version, which is all but those of the seen set.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    versioned::encode(1, value)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    match versioned::split(bytes) {
        (1, fields) => Ok(postcard::from_bytes(fields)?),
        (version, _) => Err(Fault::damaged(format_args!("a value has the unknown version {version}"))),
    }
}

pub(super) fn pack<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<u8> {
    lz4_flex::compress_prepend_size(&encode(&items.collect::<Vec<_>>()))
}

pub(super) fn unpack(block: &[u8]) -> Result<Vec<Item>, Fault> {
    decode(&lz4_flex::decompress_size_prepended(block).map_err(Fault::damaged)?)
}

#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub(super) enum KeySpace {
    Queue = b'Q',
    Parked = b'P',
}

impl KeySpace {
    pub(super) fn of(self, host_id: u32) -> Vec<u8> {
        [&[self as u8][..], &host_id.to_be_bytes()].concat()
    }
}

/// A block of rows with one host and rank. It is written once, and removed with its last row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Chunk {
    pub(super) rank: u32,
    pub(super) block: u64,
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

    pub(super) fn key(self, key_space: &[u8]) -> Vec<u8> {
        [key_space, &self.rank.to_be_bytes(), &self.block.to_be_bytes()].concat()
    }

    pub(super) fn parse(key: &[u8]) -> Result<Self, Fault> {
        let rank = key.split_last_chunk::<8>().and_then(|(before, _)| before.last_chunk());
        Ok(Self { rank: u32::from_be_bytes(*rank.ok_or_else(short_key)?), block: number_of(key)? })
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
