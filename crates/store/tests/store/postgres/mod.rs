//! The store on a real PostgreSQL. Each test starts its own.

mod connecting;
mod crawls;
mod faults;
mod leases;
mod migration;
mod servers;

use std::time::{Duration, Instant};

use frontier_store::PostgresStore;
use frontier_testdb::Database;

fn connect(url: &str, parameters: &str) -> PostgresStore {
    PostgresStore::connect(&format!("{url}?{parameters}")).unwrap()
}

fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The cases share a database, so this also shows that crawls do not see each other.
#[test]
#[ignore = "needs PostgreSQL"]
fn outside_postgres_keeps_the_contract() {
    let database = Database::start();
    for (number, case) in crate::contract::CASES.iter().enumerate() {
        case(&mut connect(&database.url(), &format!("crawl=Case-{number}")));
    }
}
