//! A temporary PostgreSQL server on loopback, and a relay in front of it that can be cut.
//!
//! ```no_run
//! let database = frontier_testdb::Database::start();
//! let relay = database.relay();
//! println!("one worker uses {}, and another {}", database.url(), relay.url());
//! relay.cut();
//! database.restart();
//! ```
//!
//! It is for tests on Unix, so whatever goes wrong is a panic.
#![cfg(unix)]

mod database;
mod programs;
mod relay;

pub use database::Database;
pub use relay::Relay;

/// The password in every URL, for tests that look for it where it must not be.
pub const PASSWORD: &str = "0pen-5esame";
const USER: &str = "frontier";

fn url_at(port: u16) -> String {
    format!("postgres://{USER}:{PASSWORD}@127.0.0.1:{port}/postgres")
}
