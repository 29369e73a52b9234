//! A sled store whose records are replaced again and again stays small, and loses nothing.

use std::fs;
use std::path::Path;

use frontier_scheduler::store::{Batch, Record, State, Store};
use frontier_store::SledStore;

use crate::rows::{host, load_all, noise, record, row};

const URLS: usize = 1500;

fn body(url: usize, round: usize) -> Vec<u8> {
    [format!("{url} {round} ").into_bytes(), noise(400 + url % 64)].concat()
}

/// Records every URL anew, but for the first, which keeps its record of round 0.
fn refresh(store: &mut SledStore, round: usize) {
    let urls: Vec<_> = (round.min(1)..URLS).collect();
    for urls in urls.chunks(100) {
        let again = |url: &usize| Record {
            replaces: Some(State::Fetched),
            bytes: body(*url, round),
            ..record(&url.to_string(), State::Fetched)
        };
        store.commit(Batch { records: urls.iter().map(again).collect(), ..Batch::default() }).unwrap();
    }
}

fn new_store(dir: &Path) -> SledStore {
    let mut store = SledStore::open(dir).unwrap();
    let memos = vec![("memo".into(), noise(10_000))];
    store.commit(Batch { offers: vec![row("a", 1, "queued")], memos, ..Batch::default() }).unwrap();
    refresh(&mut store, 0);
    store
}

fn assert_whole(store: &mut SledStore, round: usize) {
    let wanted: Vec<_> = (0..URLS).map(|url| body(url, if url == 0 { 0 } else { round })).collect();
    assert!(store.scan(0, usize::MAX).unwrap().0 == wanted);
    assert_eq!(load_all(store, &host("a")).rows.len(), 1);
    assert_eq!(store.memos("").unwrap(), [("memo".into(), noise(10_000))]);
}

fn size(dir: &Path) -> u64 {
    dir.join("sled/db").metadata().unwrap().len()
}

#[test]
fn refreshes_leave_the_store_as_large_as_it_was() {
    let dir = tempfile::tempdir().unwrap();
    new_store(dir.path()).close().unwrap();
    let first = size(dir.path());
    for round in 1..6 {
        let mut store = SledStore::open(&dir).unwrap();
        refresh(&mut store, round);
        store.close().unwrap();
        assert!(size(dir.path()) <= 2 * first, "{} after {first}", size(dir.path()));
        assert_whole(&mut store, round);
    }
}

#[test]
fn a_store_that_stays_open_is_compacted_and_its_cursors_hold() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = new_store(dir.path());
    let mut sizes = Vec::new();
    for round in 1..7 {
        let cursor = store.scan(0, 700).unwrap().1.unwrap();
        refresh(&mut store, round);
        assert_eq!(store.scan(cursor, 1).unwrap().0, [body(1, round)]);
        sizes.push(size(dir.path()));
    }
    assert!(!sizes.is_sorted(), "{sizes:?}");
    drop(store);
    assert_whole(&mut SledStore::open(&dir).unwrap(), 6);
}

#[test]
fn a_kill_at_any_step_of_the_exchange_leaves_a_whole_store() {
    for (database, leftover) in [("sled", "sled.new"), ("sled.old", "sled.new"), ("sled", "sled.old")] {
        let dir = tempfile::tempdir().unwrap();
        drop(new_store(dir.path()));
        fs::rename(dir.path().join("sled"), dir.path().join(database)).unwrap();
        fs::create_dir(dir.path().join(leftover)).unwrap();
        fs::write(dir.path().join(leftover).join("db"), "half").unwrap();

        let mut store = SledStore::open(&dir).unwrap();
        assert_whole(&mut store, 0);
        refresh(&mut store, 1);
        store.close().unwrap();
        drop(store);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 3);
        assert_whole(&mut SledStore::open(&dir).unwrap(), 1);
    }
}
