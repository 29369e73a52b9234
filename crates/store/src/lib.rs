//! Stores that let a [`Scheduler`](frontier_scheduler::Scheduler) continue where it stopped.
//!
//! ```
//! use frontier_scheduler::Scheduler;
//! use frontier_store::SledStore;
//!
//! # let dir = tempfile::tempdir()?;
//! let scheduler = Scheduler::builder("acmebot/1.0").store(SledStore::open(&dir)?).build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`SledStore`] serves one process. With the feature `postgres`, `PostgresStore` shares one crawl between any
//! number of them. Both keep a commit whole or not at all, and return only once it is durable.

mod embedded;
mod error;
#[cfg(feature = "postgres")]
mod postgres;

pub use embedded::SledStore;
pub use error::Error;
#[cfg(feature = "postgres")]
pub use postgres::{PostgresStore, SetupLock, Worker};
