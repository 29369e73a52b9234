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

mod embedded;
mod error;

pub use embedded::SledStore;
pub use error::Error;
