//! Every URL's state, its depth and the place of its record, in memory, in thirteen bytes.

use frontier_scheduler::Fingerprint;
use frontier_scheduler::store::{State, versioned};
use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::layout::{self, Item};

/// Changes of the seen set in one value, which an open holds in memory at once.
pub(super) const PER_VALUE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SeenEntry {
    /// A state in the low four bits. Above them is the place of the record: its block, and its index there.
    bits: u64,
    depth: u8,
}

impl SeenEntry {
    pub(super) fn queued(depth: u8) -> Self {
        Self { bits: State::Queued as u64, depth }
    }

    pub(super) fn recorded(state: State, place: u64, depth: u8) -> Self {
        Self { bits: place << 4 | state as u64, depth }
    }

    pub(super) fn no_deeper_than(self, depth: u8) -> Self {
        Self { depth: self.depth.min(depth), ..self }
    }

    /// This entry in the place of an earlier one. A URL's depth never rises.
    pub(super) fn after(self, earlier: Option<Self>) -> Self {
        earlier.map_or(self, |earlier| self.no_deeper_than(earlier.depth))
    }

    pub(super) fn state(self) -> Option<State> {
        State::ALL.get((self.bits & 15) as usize).copied()
    }

    pub(super) fn place(self) -> Option<u64> {
        (self.bits != State::Queued as u64).then_some(self.bits >> 4)
    }

    fn supersedes_record_of(self, earlier: Self) -> bool {
        earlier.place().is_some_and(|place| self.place() != Some(place))
    }

    pub(super) fn depth(self) -> u8 {
        self.depth
    }
}

/// Changes of the set, as they are stored.
pub(super) fn encode(entries: &[(Fingerprint, SeenEntry)]) -> Vec<u8> {
    versioned::encode(2, &entries)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<(Fingerprint, SeenEntry)>, Fault> {
    match versioned::split(bytes) {
        (2, fields) => Ok(postcard::from_bytes(fields)?),
        _ => {
            let entries: Vec<(Fingerprint, u64)> = layout::decode(bytes)?;
            Ok(entries
                .into_iter()
                .map(|(fingerprint, bits)| (fingerprint, SeenEntry { bits, depth: 0 }))
                .collect())
        }
    }
}

const SHARD_BITS: u32 = 16;
const KEY_BITS: u32 = u64::BITS - SHARD_BITS;

/// 48 bits of fingerprint, 48 of state and place, and the depth.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u64, u32, u8);

impl Packed {
    fn new(key: u64, entry: SeenEntry) -> Self {
        Self(key << 16 | entry.bits >> 32 & 0xffff, entry.bits as u32, entry.depth)
    }

    fn key(&self) -> u64 {
        self.0 >> 16
    }

    fn unpack(&self) -> SeenEntry {
        SeenEntry { bits: (self.0 & 0xffff) << 32 | u64::from(self.1), depth: self.2 }
    }
}

/// Sorted shards, which grow a little at a time. A hash table would need twice the memory, and thrice to grow.
pub(super) struct Seen {
    shards: Vec<Vec<Packed>>,
    /// How many stored records are no longer their URLs' latest.
    pub(super) superseded: u64,
}

impl Seen {
    pub(super) fn entries(&self) -> impl Iterator<Item = (Fingerprint, SeenEntry)> {
        (0_u64..).zip(&self.shards).flat_map(|(number, shard)| {
            shard.iter().map(move |packed| (Fingerprint(number << KEY_BITS | packed.key()), packed.unpack()))
        })
    }

    /// Whether the record at this place is its URL's latest.
    pub(super) fn is_latest(&self, record: &Item, place: u64) -> bool {
        record.fingerprint.and_then(|fingerprint| self.get(fingerprint)?.place()) == Some(place)
    }

    pub(super) fn get(&self, fingerprint: Fingerprint) -> Option<SeenEntry> {
        let (shard, key) = split(fingerprint);
        search(&self.shards[shard], key).ok().map(|index| self.shards[shard][index].unpack())
    }

    pub(super) fn state(&self, fingerprint: Fingerprint) -> Option<State> {
        self.get(fingerprint)?.state()
    }

    pub(super) fn states(&self, fingerprints: &[Fingerprint]) -> Vec<Option<State>> {
        let mut states = Vec::with_capacity(fingerprints.len());
        for group in fingerprints.chunks(64) {
            // These reads do not depend on each other, so their cache misses overlap, as those of searches cannot.
            for (shard, key) in group.iter().copied().map(split) {
                std::hint::black_box(self.shards[shard].get(guess(&self.shards[shard], key)).copied());
            }
            states.extend(group.iter().map(|fingerprint| self.state(*fingerprint)));
        }
        states
    }

    /// Gives the entry that it comes [`after`](SeenEntry::after).
    pub(super) fn set(&mut self, fingerprint: Fingerprint, entry: SeenEntry) -> Option<SeenEntry> {
        let (shard, key) = split(fingerprint);
        let shard = &mut self.shards[shard];
        match search(shard, key) {
            Ok(index) => {
                let earlier = shard[index].unpack();
                shard[index] = Packed::new(key, entry.after(Some(earlier)));
                self.superseded += u64::from(entry.supersedes_record_of(earlier));
                Some(earlier)
            }
            Err(index) => {
                if shard.len() == shard.capacity() {
                    shard.reserve_exact(shard.len() / 8 + 4);
                }
                shard.insert(index, Packed::new(key, entry));
                None
            }
        }
    }
}

/// Builds the set from every change in its order, several times faster than by [`Seen::set`].
pub(super) struct Replay(Seen);

impl Replay {
    pub(super) fn new() -> Self {
        Self(Seen { shards: vec![Vec::new(); 1 << SHARD_BITS], superseded: 0 })
    }

    pub(super) fn push(&mut self, fingerprint: Fingerprint, entry: SeenEntry) {
        let (shard, key) = split(fingerprint);
        let shard = &mut self.0.shards[shard];
        if shard.len() == shard.capacity() {
            self.0.superseded += keep_latest(shard);
            shard.reserve_exact(shard.len() / 2 + 8);
        }
        shard.push(Packed::new(key, entry));
    }

    pub(super) fn finish(mut self) -> Seen {
        self.0.superseded += self.0.shards.iter_mut().map(keep_latest).sum::<u64>();
        self.0
    }
}

/// Says how many records it found superseded.
fn keep_latest(shard: &mut Vec<Packed>) -> u64 {
    if shard.len() < 2 {
        return 0;
    }
    let mut superseded = 0;
    shard.sort_by_key(Packed::key);
    shard.dedup_by(|later, kept| {
        let same = later.key() == kept.key();
        if same {
            superseded += u64::from(later.unpack().supersedes_record_of(kept.unpack()));
            *kept = *later;
        }
        same
    });
    superseded
}

fn split(fingerprint: Fingerprint) -> (usize, u64) {
    ((fingerprint.0 >> KEY_BITS) as usize, fingerprint.0 & ((1 << KEY_BITS) - 1))
}

/// Keys are uniform, so a key's value tells its index to within a few cache lines.
fn guess(shard: &[Packed], key: u64) -> usize {
    ((u128::from(key) * shard.len() as u128) >> KEY_BITS) as usize
}

fn search(shard: &[Packed], key: u64) -> Result<usize, usize> {
    let mut index = guess(shard, key);
    index -= shard[..index].iter().rev().take_while(|entry| entry.key() >= key).count();
    index += shard[index..].iter().take_while(|entry| entry.key() < key).count();
    if shard.get(index).is_some_and(|entry| entry.key() == key) { Ok(index) } else { Err(index) }
}
