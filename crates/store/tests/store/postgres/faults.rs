use std::sync::atomic::Ordering;
use std::thread;

use frontier_scheduler::store::{Batch, Row, Spent, Store};
use frontier_store::Error;
use frontier_testdb::Database;

use super::{connect, eventually};
use crate::rows::{host, load_all, offer, queue, row};

/// A batch that would show if it were applied twice.
fn unrepeatable(text: &str) -> Batch {
    let offers = vec![Row { fingerprint: None, ..row("a", 1, text) }];
    Batch { offers, spent: Spent { pages: 1, bytes: 0 }, ..Batch::default() }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_lost_answer_loses_and_repeats_nothing() {
    let database = Database::start();
    let relay = database.relay();
    let mut store = connect(&relay.url(), "worker=unlucky");
    offer(&mut store, [row("a", 1, "one")]);
    relay.lose_answer_to(b"unlucky");
    assert_eq!((store.claim(false).unwrap().gained.len(), store.workers().unwrap().len()), (1, 1));
    assert!(!relay.is_armed());

    relay.lose_answer_to(b"only once");
    let committed = store.commit(unrepeatable("only once")).unwrap();
    assert!(!relay.is_armed());
    assert_eq!(queue(&mut store, "a"), ["one", "only once"]);
    assert_eq!(committed.slots, [Some(load_all(&mut store, &host("a")).rows[1].0)]);
    assert_eq!(committed.census.spent.pages, 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_worker_cut_off_inside_a_commit_stops_nobody() {
    let database = Database::start();
    let relay = database.relay();
    let (mut unlucky, mut other) = (connect(&relay.url(), "lease=2s"), connect(&database.url(), "lease=2s"));
    relay.cut_inside(b"stalled");
    let stalled = thread::spawn(move || unlucky.commit(unrepeatable("stalled")).unwrap());
    eventually(|| {
        (database.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "1").then_some(())
    });

    other.commit(unrepeatable("other")).unwrap();
    assert_eq!(queue(&mut other, "a"), ["other"]);
    relay.heal();
    assert_eq!(stalled.join().unwrap().census.spent.pages, 2);
    assert_eq!(queue(&mut other, "a"), ["other", "stalled"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_store_waits_for_the_database_until_it_is_told_not_to() {
    let database = Database::start();
    let relay = database.relay();
    let mut store = connect(&relay.url(), "");
    database.stop();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| offer(&mut store, [row("a", 1, "waited")]));
        database.resume();
        waiting.join().unwrap();
    });

    store.stop_flag().store(true, Ordering::Relaxed);
    assert_eq!(queue(&mut store, "a"), ["waited"]);
    relay.cut();
    assert!(matches!(store.workers(), Err(Error::GaveUp { .. })));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_crawl_that_was_dropped_is_an_error_not_a_wait() {
    let database = Database::start();
    let mut store = connect(&database.url(), "");
    database.sql("DROP SCHEMA frontier_default CASCADE");
    assert!(matches!(store.workers(), Err(Error::Database { .. })));
}
