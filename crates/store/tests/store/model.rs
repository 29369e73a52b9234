//! Gives a store and the memory store the same random batches, and compares all that can be seen.

use std::collections::BTreeSet;

use fastrand::Rng;
use frontier_scheduler::store::{Batch, HostRow, Load, MemoryStore, Record, Row, Slot, Spent, State, Store};
use frontier_scheduler::{Fingerprint, Host};

use crate::rows::{host, load_all, offer, records, row};

const HOSTS: [&str; 4] = ["a", "a.b", "ab", "b"];
const URLS: u64 = 600;

pub(crate) struct Model {
    memory: MemoryStore,
    rng: Rng,
    /// Every slot that the store has given out.
    serials: BTreeSet<u64>,
}

impl Model {
    pub(crate) fn new(seed: u64, store: &mut dyn Store) -> Self {
        let mut memory = MemoryStore::default();
        // A shared store gives slots only for hosts that it has claimed.
        for store in [store, &mut memory] {
            offer(store, HOSTS.map(|name| row(name, 1, name)));
            assert_eq!(store.claim(false).unwrap().gained.len(), HOSTS.len());
        }
        Self { memory, rng: Rng::with_seed(seed), serials: BTreeSet::new() }
    }

    pub(crate) fn step(&mut self, store: &mut dyn Store) {
        let mut ours = self.batch();
        let mut theirs = ours.clone();
        for host in HOSTS.map(host) {
            let share = self.rng.choice([0, 10, 50, 100]).unwrap();
            for (our, their) in load_all(&mut self.memory, &host).rows.iter().zip(load_all(store, &host).rows)
            {
                if self.rng.u8(..100) < share {
                    ours.removed.push((host.clone(), our.0));
                    theirs.removed.push((host.clone(), their.0));
                }
            }
        }
        let offers = ours.offers.clone();
        let (expected, committed) = (self.memory.commit(ours).unwrap(), store.commit(theirs).unwrap());
        assert_eq!((committed.census, &committed.unparked), (expected.census, &expected.unparked));
        assert!(committed.slots.iter().map(Option::is_some).eq(expected.slots.iter().map(Option::is_some)));
        let queues = HOSTS.map(|name| load_all(store, &host(name)).rows);
        for (row, slot) in
            offers.into_iter().zip(committed.slots).filter_map(|(row, slot)| Some((row, slot?)))
        {
            assert!(slot.serial > 0 && slot.rank == row.rank && self.serials.insert(slot.serial));
            let queue = &queues[HOSTS.iter().position(|name| *name == row.host.as_str()).unwrap()];
            assert!(queue.contains(&(slot, row.bytes)));
        }
        self.compare(store);
    }

    pub(crate) fn compare(&mut self, store: &mut dyn Store) {
        let seed = self.rng.u64(..);
        assert_eq!(view(store, seed), view(&mut self.memory, seed));
    }

    fn batch(&mut self) -> Batch {
        let rng = &mut self.rng;
        Batch {
            records: several(rng, 80, |rng| Record {
                depth: rng.u8(..),
                fingerprint: any_url(rng),
                replaces: any_state(rng),
                state: State::ALL[rng.usize(..State::Queued as usize)],
                bytes: any_bytes(rng),
            }),
            offers: several(rng, 500, any_row),
            depths: several(rng, 60, |rng| (any_url(rng), rng.u8(..))),
            parked: several(rng, 20, any_row),
            unparked: several(rng, 2, any_host),
            hosts: several(rng, 3, |rng| (any_host(rng), any_bytes(rng))),
            rules: several(rng, 3, |rng| (any_host(rng), rng.u8(..3).to_string(), any_bytes(rng))),
            memos: several(rng, 3, |rng| (rng.u8(..25).to_string(), any_bytes(rng))),
            new_pass: rng.u8(..10) == 0,
            spent: Spent { pages: rng.u64(..9), bytes: rng.u64(..999) },
            ..Batch::default()
        }
    }
}

/// The answers to a seeded set of questions, without what a store may choose: serials, cursors and ages.
fn view(store: &mut dyn Store, seed: u64) -> impl PartialEq + std::fmt::Debug + use<> {
    let rng = &mut Rng::with_seed(seed);
    let queues = HOSTS.map(|name| {
        let mut all = load_all(store, &host(name));
        assert!(all.rows.is_sorted_by(|a, b| a.0 < b.0));
        all.rules.sort();
        let after = all.rows.get(rng.usize(..=all.rows.len())).map_or(Slot::default(), |(slot, _)| *slot);
        let part = store.load(&[Load { host: host(name), after, limit: rng.usize(..70), with_host: false }]);
        let part = part.unwrap().remove(0);
        assert!(part.state.is_none() && part.rules.is_empty());
        let ranked =
            |rows: Vec<(Slot, _)>| Vec::from_iter(rows.into_iter().map(|(slot, job)| (slot.rank, job)));
        (ranked(all.rows), ranked(part.rows), all.state.map(|state| state.bytes), all.rules)
    });
    let ageless = |row: HostRow| (row.claim, row.state.map(|state| state.bytes));
    (
        queues,
        store.hosts(None).unwrap().into_iter().map(ageless).collect::<Vec<_>>(),
        store.sift(&(0..URLS).map(url).collect::<Vec<_>>()).unwrap(),
        store.depths(&(0..URLS).map(url).collect::<Vec<_>>()).unwrap(),
        several(rng, 20, |rng| store.find(&any_host(rng), any_url(rng)).unwrap()),
        records(store, rng.usize(20..200)),
        store.memos(rng.choice(["", "1", "2"]).unwrap()).unwrap(),
        store.census().unwrap(),
    )
}

/// Half are spread evenly, as hashes are, and half crowd together.
fn url(number: u64) -> Fingerprint {
    Fingerprint(if number.is_multiple_of(2) {
        number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    } else {
        number << 38
    })
}

fn several<T>(rng: &mut Rng, most: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let most = rng.usize(1..=most);
    (0..rng.usize(..=most)).map(|_| one(rng)).collect()
}

fn any_url(rng: &mut Rng) -> Fingerprint {
    url(rng.u64(..URLS))
}

fn any_host(rng: &mut Rng) -> Host {
    host(rng.choice(HOSTS).unwrap())
}

fn any_state(rng: &mut Rng) -> Option<State> {
    State::ALL.get(rng.usize(..12)).copied().or(rng.bool().then_some(State::Queued))
}

fn any_bytes(rng: &mut Rng) -> Vec<u8> {
    let length = if rng.u8(..50) == 0 { rng.usize(..10_000) } else { rng.usize(..20) };
    let mut bytes = vec![0; length];
    rng.fill(&mut bytes);
    bytes
}

fn any_row(rng: &mut Rng) -> Row {
    Row {
        depth: rng.u8(..),
        host: any_host(rng),
        fingerprint: (rng.u8(..10) > 0).then(|| any_url(rng)),
        replaces: any_state(rng),
        rank: rng.choice([0, 7, 7, 7, 7, 7, 7, 1 << 31]).unwrap(),
        bytes: any_bytes(rng),
    }
}
