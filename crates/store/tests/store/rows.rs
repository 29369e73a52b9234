//! Short ways to fill a store and to look into it.

use frontier_scheduler::store::{Batch, Load, Loaded, Record, Row, Slot, State, Store};
use frontier_scheduler::{Fingerprint, Host};

pub(crate) fn host(name: &str) -> Host {
    Host::stored(name)
}

pub(crate) fn fingerprint(text: &str) -> Fingerprint {
    Fingerprint(xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

pub(crate) fn row(name: &str, rank: u32, text: &str) -> Row {
    Row {
        host: host(name),
        fingerprint: Some(fingerprint(text)),
        replaces: None,
        depth: 0,
        rank,
        bytes: text.into(),
    }
}

pub(crate) fn record(text: &str, state: State) -> Record {
    Record {
        fingerprint: fingerprint(text),
        replaces: Some(State::Queued),
        state,
        depth: 0,
        bytes: text.into(),
    }
}

pub(crate) fn offer(store: &mut dyn Store, rows: impl IntoIterator<Item = Row>) -> Vec<Option<Slot>> {
    store.commit(Batch { offers: rows.into_iter().collect(), ..Batch::default() }).unwrap().slots
}

pub(crate) fn load_all(store: &mut dyn Store, host: &Host) -> Loaded {
    let load = Load { host: host.clone(), after: Slot::default(), limit: usize::MAX, with_host: true };
    store.load(&[load]).unwrap().remove(0)
}

pub(crate) fn queue(store: &mut dyn Store, name: &str) -> Vec<String> {
    load_all(store, &host(name))
        .rows
        .into_iter()
        .map(|(_, bytes)| String::from_utf8(bytes).unwrap())
        .collect()
}

pub(crate) fn records(store: &mut dyn Store, page: usize) -> Vec<Vec<u8>> {
    let (mut all, mut cursor) = (Vec::new(), Some(0));
    while let Some(from) = cursor {
        let (records, next) = store.scan(from, page).unwrap();
        assert!(records.len() <= page);
        all.extend(records);
        cursor = next;
    }
    all
}

/// Bytes that do not compress.
pub(crate) fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}
