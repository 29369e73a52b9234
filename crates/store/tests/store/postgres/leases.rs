use std::time::{Duration, Instant};

use frontier_scheduler::store::{Batch, Claim, Claims, Store};
use frontier_store::PostgresStore;
use frontier_testdb::Database;

use super::{connect, eventually};
use crate::rows::{host, load_all, offer, queue, row};

/// Claims and hands back, as a scheduler with nothing in flight would.
fn turn(store: &mut PostgresStore, resting: bool) -> Claims {
    let claims = store.claim(resting).unwrap();
    if !claims.wanted_back.is_empty() {
        store.commit(Batch { released: claims.wanted_back.clone(), ..Batch::default() }).unwrap();
    }
    claims
}

fn shares(store: &mut PostgresStore) -> Vec<u64> {
    store.workers().unwrap().iter().map(|worker| worker.hosts).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_hosts_spread_evenly_and_come_back_at_once() {
    let database = Database::start();
    let [mut a, mut b, mut c] =
        ["a", "b", "c"].map(|name| connect(&database.url(), &format!("worker={name}")));
    offer(&mut a, (0..30).map(|n| row(&n.to_string(), 1, &n.to_string())));
    assert_eq!(turn(&mut a, false).gained.len(), 30);
    assert_eq!((turn(&mut b, false).gained, turn(&mut c, false).gained), (vec![], vec![]));

    assert_eq!(a.claim(false).unwrap().wanted_back, turn(&mut a, false).wanted_back);
    let (to_b, to_c) = (turn(&mut b, false).gained, turn(&mut c, false).gained);
    assert!(to_b.iter().all(|claim| !to_c.contains(claim) && !load_all(&mut b, &claim.host).unsure));
    assert_eq!(shares(&mut a), [10, 10, 10]);

    c.close().unwrap();
    assert_eq!([&mut a, &mut b].map(|store| turn(store, false).gained.len()), [5, 5]);
    let workers = a.workers().unwrap();
    let seen: Vec<_> = workers.iter().map(|worker| (&*worker.name, worker.hosts, worker.alive)).collect();
    assert_eq!(seen, [("a", 15, true), ("b", 15, true)]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_an_owner_hears_of_rows_from_others() {
    let database = Database::start();
    let [mut owner, mut other] = [(); 2].map(|()| connect(&database.url(), ""));
    assert_eq!(offer(&mut owner, [row("a", 1, "one")]), [None]);
    turn(&mut owner, false);
    turn(&mut other, false);

    assert!(offer(&mut owner, [row("a", 1, "two")])[0].is_some());
    assert_eq!(turn(&mut owner, false).gained, []);
    assert_eq!(offer(&mut other, [row("a", 1, "three")]), [None]);
    assert_eq!(turn(&mut other, false).gained, []);
    assert_eq!(turn(&mut owner, false).gained, [Claim { host: host("a"), queued: 3, parked: 0 }]);
    assert_eq!(turn(&mut owner, false).gained, []);

    let last = Batch { offers: vec![row("a", 1, "four")], released: vec![host("a")], ..Batch::default() };
    assert_eq!(owner.commit(last).unwrap().slots, [None]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_silent_worker_is_replaced_and_fenced() {
    let database = Database::start();
    let [mut frozen, mut dozing, mut heir] = [(); 3].map(|()| connect(&database.url(), "lease=2s"));
    let hosts = vec![(host("a"), b"pace".into())];
    frozen
        .commit(Batch { offers: vec![row("a", 1, "one")], hosts: hosts.clone(), ..Batch::default() })
        .unwrap();
    let began = Instant::now();
    let lease = turn(&mut frozen, false).lease.unwrap();
    turn(&mut dozing, false);

    eventually(|| turn(&mut heir, true).gained.pop());
    assert!(began.elapsed() > lease + lease / 4);
    let loaded = load_all(&mut heir, &host("a"));
    assert!(loaded.unsure && loaded.state.unwrap().age.unwrap() > lease);

    let stale = Batch { removed: vec![(host("a"), loaded.rows[0].0)], ..Batch::default() };
    assert!(frozen.commit(Batch { offers: vec![row("a", 1, "two")], ..stale }).unwrap().fenced);
    assert_eq!(queue(&mut heir, "a"), ["one"]);
    eventually(|| (turn(&mut heir, false).gained.is_empty() && shares(&mut heir) == [1]).then_some(()));
    assert!(turn(&mut dozing, false).lost && !turn(&mut dozing, false).lost);
    assert_eq!(turn(&mut frozen, false).gained, []);

    heir.commit(Batch { hosts, ..Batch::default() }).unwrap();
    assert!(!load_all(&mut heir, &host("a")).unsure);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_an_outage_costs_nobody_their_hosts() {
    let database = Database::start();
    let [mut a, mut b] = [(); 2].map(|()| connect(&database.url(), "lease=2s"));
    offer(&mut a, [row("a", 1, "one")]);
    turn(&mut a, false);
    turn(&mut b, false);
    database.stop();
    std::thread::sleep(Duration::from_secs(3));
    database.resume();
    assert_eq!((turn(&mut b, false).gained, turn(&mut b, false).gained), (vec![], vec![]));
    assert!(!turn(&mut a, false).lost);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_nobody_ends_before_everybody_has_seen_everything() {
    let database = Database::start();
    let [mut a, mut b, mut feeder] = [(); 3].map(|()| connect(&database.url(), ""));
    offer(&mut a, [row("a", 1, "waits for a day")]);
    turn(&mut a, false);
    turn(&mut b, false);
    assert!(turn(&mut b, true).busy_elsewhere);
    assert!(!turn(&mut a, true).busy_elsewhere);

    offer(&mut feeder, [row("a", 1, "late")]);
    assert!(turn(&mut b, true).busy_elsewhere);
    assert_eq!(turn(&mut a, true).gained.len(), 1);
    assert!(turn(&mut b, true).busy_elsewhere);
    assert!(!turn(&mut a, true).busy_elsewhere);

    a.close().unwrap();
    let last = turn(&mut b, true);
    assert!(!last.busy_elsewhere && last.gained.is_empty());

    // To a newcomer, the one that rests may as well be dead.
    assert_eq!(turn(&mut feeder, false).gained.len(), 1);
    assert!(turn(&mut feeder, true).busy_elsewhere);
}
