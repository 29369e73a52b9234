//! Lists of servers, and standbys.

use std::net::TcpListener;
use std::thread;

use frontier_scheduler::store::{Batch, Store};
use frontier_store::{Error, PostgresStore};
use frontier_testdb::Database;

use super::connect;
use super::connecting::refusal;
use crate::rows::{offer, queue, row};

/// The URL of `last`, with other servers before it.
fn behind(others: &str, last: &Database) -> String {
    last.url().replace('@', &format!("@{others},"))
}

fn server(database: &Database) -> String {
    format!("127.0.0.1:{}", database.port())
}

/// A server whose queue `a` says its name.
fn named(name: &str) -> Database {
    let database = Database::start();
    offer(&mut connect(&database.url(), ""), [row("a", 1, name)]);
    database
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_server_that_accepts_and_hangs_is_passed_over() {
    let (database, silent) = (named("second"), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = behind(&silent.local_addr().unwrap().to_string(), &database);
    assert_eq!(queue(&mut connect(&url, "connect_timeout=2"), "a"), ["second"]);

    database.stop();
    let message = refusal(&format!("{url}?connect_timeout=1")).to_string();
    assert!(message.contains("no answer within") && message.contains("refused"), "{message}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_socket_in_the_list_does_not_turn_tls_off_for_the_rest() {
    let (database, empty) = (Database::start(), tempfile::tempdir().unwrap());
    let url = behind(&empty.path().to_str().unwrap().replace('/', "%2F"), &database);
    connect(&url, "");
    assert!(refusal(&format!("{url}?sslmode=verify-full")).to_string().contains("does not support TLS"));
    let message = refusal(&format!("{url}?sslrootcert=system")).to_string();
    assert!(message.contains("verify-full by default") && message.contains("sslmode=require"), "{message}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_target_session_attrs_chooses_as_in_libpq() {
    let [primary, locked, standby] = ["primary", "locked", "standby"].map(named);
    locked.sql("ALTER DATABASE postgres SET default_transaction_read_only = on");
    standby.demote();
    let chosen = |first: &Database, second: &Database, target: &str| {
        let store = PostgresStore::connect(&format!(
            "{}?target_session_attrs={target}",
            behind(&server(first), second)
        ));
        store.map_or("none".into(), |mut store| queue(&mut store, "a").concat())
    };
    let targets = ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"];
    for (first, second, expected) in [
        (&standby, &primary, "standby primary standby primary standby standby"),
        (&primary, &locked, "primary primary locked primary none primary"),
        (&locked, &standby, "locked none locked locked standby standby"),
    ] {
        assert_eq!(targets.map(|target| chosen(first, second, target)).join(" "), expected);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_standby_is_an_error_at_the_start_and_is_waited_out_later() {
    let database = named("one");
    let mut running = connect(&database.url(), "");
    database.demote();
    let mut late = connect(&database.url(), "");
    assert_eq!(queue(&mut late, "a"), ["one"]);
    assert!(late.commit(Batch::default()).unwrap_err().to_string().contains("read-only"));
    assert!(late.claim(false).unwrap_err().to_string().contains("read-only"));
    assert!(matches!(refusal(&format!("{}?crawl=new", database.url())), Error::ReadOnly { .. }));

    let waiting = thread::spawn(move || offer(&mut running, [row("a", 1, "two")]));
    database.promote();
    waiting.join().unwrap();
    assert_eq!(queue(&mut late, "a"), ["one", "two"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_running_worker_follows_a_failover() {
    let [old, new] = ["old", "new"].map(named);
    let mut store = connect(&behind(&server(&old), &new), "");
    old.demote();
    offer(&mut store, [row("a", 1, "after")]);
    assert_eq!(queue(&mut store, "a"), ["new", "after"]);
}
