//! Every URL's state and the place of its record, in memory, in twelve bytes.

use frontier_scheduler::Fingerprint;
use frontier_scheduler::store::State;
use serde::{Deserialize, Serialize};

/// A state in the low four bits. Above them is the place of the record: its block, and its index there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark(u64);

impl Mark {
    pub(super) const QUEUED: Self = Self(State::Queued as u64);

    pub(super) fn recorded(state: State, place: u64) -> Self {
        Self(place << 4 | state as u64)
    }

    pub(super) fn state(self) -> Option<State> {
        State::ALL.get((self.0 & 15) as usize).copied()
    }

    pub(super) fn place(self) -> Option<u64> {
        (self != Self::QUEUED).then_some(self.0 >> 4)
    }
}

const SHARD_BITS: u32 = 16;
const KEY_BITS: u32 = u64::BITS - SHARD_BITS;

/// 48 bits of fingerprint and 48 of mark.
#[derive(Clone, Copy)]
struct Entry([u32; 3]);

impl Entry {
    fn new(key: u64, mark: Mark) -> Self {
        Self([(key >> 16) as u32, (key << 16 | mark.0 >> 32) as u32, mark.0 as u32])
    }

    fn key(&self) -> u64 {
        u64::from(self.0[0]) << 16 | u64::from(self.0[1] >> 16)
    }

    fn mark(&self) -> Mark {
        Mark(u64::from(self.0[1] & 0xffff) << 32 | u64::from(self.0[2]))
    }
}

/// Sorted shards, which grow a little at a time. A hash table would need twice the memory, and thrice to grow.
pub(super) struct Seen(Vec<Vec<Entry>>);

impl Seen {
    pub(super) fn get(&self, fingerprint: Fingerprint) -> Option<Mark> {
        let (shard, key) = split(fingerprint);
        search(&self.0[shard], key).ok().map(|index| self.0[shard][index].mark())
    }

    pub(super) fn state(&self, fingerprint: Fingerprint) -> Option<State> {
        self.get(fingerprint)?.state()
    }

    pub(super) fn states(&self, fingerprints: &[Fingerprint]) -> Vec<Option<State>> {
        let mut states = Vec::with_capacity(fingerprints.len());
        for group in fingerprints.chunks(64) {
            // These reads do not depend on each other, so their cache misses overlap, as those of searches cannot.
            for (shard, key) in group.iter().copied().map(split) {
                std::hint::black_box(self.0[shard].get(guess(&self.0[shard], key)).copied());
            }
            states.extend(group.iter().map(|fingerprint| self.state(*fingerprint)));
        }
        states
    }

    /// Gives the mark that it replaces.
    pub(super) fn set(&mut self, fingerprint: Fingerprint, mark: Mark) -> Option<Mark> {
        let (shard, key) = split(fingerprint);
        let (shard, entry) = (&mut self.0[shard], Entry::new(key, mark));
        match search(shard, key) {
            Ok(index) => Some(std::mem::replace(&mut shard[index], entry).mark()),
            Err(index) => {
                if shard.len() == shard.capacity() {
                    shard.reserve_exact(shard.len() / 8 + 4);
                }
                shard.insert(index, entry);
                None
            }
        }
    }
}

/// Builds the set from every change in its order, several times faster than by [`Seen::set`].
pub(super) struct Replay(Vec<Vec<Entry>>);

impl Replay {
    pub(super) fn new() -> Self {
        Self(vec![Vec::new(); 1 << SHARD_BITS])
    }

    pub(super) fn push(&mut self, fingerprint: Fingerprint, mark: Mark) {
        let (shard, key) = split(fingerprint);
        let shard = &mut self.0[shard];
        if shard.len() == shard.capacity() {
            keep_latest(shard);
            shard.reserve_exact(shard.len() / 2 + 8);
        }
        shard.push(Entry::new(key, mark));
    }

    pub(super) fn finish(mut self) -> Seen {
        self.0.iter_mut().for_each(keep_latest);
        Seen(self.0)
    }
}

fn keep_latest(shard: &mut Vec<Entry>) {
    shard.sort_by_key(Entry::key);
    shard.dedup_by(|later, kept| {
        let same = later.key() == kept.key();
        if same {
            *kept = *later;
        }
        same
    });
}

fn split(fingerprint: Fingerprint) -> (usize, u64) {
    ((fingerprint.0 >> KEY_BITS) as usize, fingerprint.0 & ((1 << KEY_BITS) - 1))
}

/// Keys are uniform, so a key's value tells its index to within a few cache lines.
fn guess(shard: &[Entry], key: u64) -> usize {
    ((u128::from(key) * shard.len() as u128) >> KEY_BITS) as usize
}

fn search(shard: &[Entry], key: u64) -> Result<usize, usize> {
    let mut index = guess(shard, key);
    index -= shard[..index].iter().rev().take_while(|entry| entry.key() >= key).count();
    index += shard[index..].iter().take_while(|entry| entry.key() < key).count();
    if shard.get(index).is_some_and(|entry| entry.key() == key) { Ok(index) } else { Err(index) }
}
