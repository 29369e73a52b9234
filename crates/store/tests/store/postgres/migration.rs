//! From the schema of version 1, as the release left it.

use std::thread;

use frontier_scheduler::store::{Row, Store};
use frontier_store::PostgresStore;
use frontier_testdb::Database;

use super::{connect, eventually};
use crate::rows::{fingerprint, host, load_all, offer, records, row};

/// The release's calls that begin a renewal and a commit, in a session that names no version.
const OLD_CALLS: [&str; 2] = ["SELECT claim(1, 1, NULL, 'old', 30, false)", "SELECT take_turn()"];

fn released() -> Database {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/tests/stored/0.1.0/postgres.sql");
    Database::restore(&std::fs::read_to_string(path).unwrap())
}

fn view(store: &mut PostgresStore) -> impl PartialEq + std::fmt::Debug + use<> {
    let rows = load_all(store, &host("pinned.test")).rows;
    assert!(!rows.is_empty());
    (rows, records(store, 3), store.memos("").unwrap())
}

fn version(database: &Database) -> String {
    database.sql("SELECT version FROM frontier_default.format")
}

/// `done`, or the error.
fn answer_to(database: &Database, call: &str) -> String {
    database.sql(&format!(
        "SET search_path = frontier_default;
        CREATE FUNCTION pg_temp.try() RETURNS text LANGUAGE plpgsql AS $f$ BEGIN
            EXECUTE $c${call}$c$; RETURN 'done';
        EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $f$;
        SELECT pg_temp.try()"
    ))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_version_1_is_read_as_it_is_and_migrated_by_the_first_commit() {
    let database = released();
    let before = database.dump();
    let (mut store, mut other) = (connect(&database.url(), ""), connect(&database.url(), ""));
    let stored = view(&mut store);
    assert_eq!(store.depths(&[fingerprint("new")]).unwrap(), [0]);
    assert!(database.dump() == before, "a question changed the schema");
    assert_eq!(OLD_CALLS.map(|call| answer_to(&database, call)), ["done"; 2]);

    offer(&mut store, [Row { depth: 3, ..row("a", 1, "new") }]);
    assert_eq!(version(&database), "2");
    assert_eq!(view(&mut other), stored);
    other.claim(false).unwrap();
    assert_eq!(other.depths(&[fingerprint("new")]).unwrap(), [3]);
    for call in OLD_CALLS {
        assert!(answer_to(&database, call).contains("upgrade this worker"));
    }

    let fresh = Database::start();
    connect(&fresh.url(), "");
    let definitions = |database: &Database| {
        let dump = database.dump();
        let is_definition = |part: &&str| part.contains("\nCREATE ") || part.contains("\nALTER ");
        dump.split("\n-- Name: ")
            .map(|part| part.split("\n-- Data for").next().unwrap())
            .filter(is_definition)
            .collect::<String>()
    };
    assert_eq!(definitions(&database), definitions(&fresh));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_migration_that_is_cut_off_loses_nothing() {
    let database = released();
    let relay = database.relay();
    let mut store = connect(&relay.url(), "");
    let stored = view(&mut store);
    // Holds the migration up at its last statement.
    database.sql(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(60); RETURN NEW; END $$;
        CREATE TRIGGER hold BEFORE INSERT ON frontier_default.format FOR EACH ROW EXECUTE FUNCTION hold()",
    );
    let stop = store.stop_flag();
    let migrating = thread::spawn(move || store.claim(false).is_err());
    let held = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually(|| (database.sql(held) == "1").then_some(()));
    drop(relay);
    database.restart();
    stop.store(true, std::sync::atomic::Ordering::Relaxed);
    assert!(migrating.join().unwrap());
    assert_eq!(version(&database), "1");
    assert_eq!(answer_to(&database, OLD_CALLS[1]), "done");

    database.sql("DROP FUNCTION hold CASCADE");
    let mut store = connect(&database.url(), "");
    store.claim(false).unwrap();
    assert_eq!(view(&mut store), stored);
    assert_eq!(version(&database), "2");
}
