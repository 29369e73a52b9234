//! Runs the gate for real: its lock and clock, and the thread that owns the store.

mod amendments;
pub(crate) mod core;
pub(crate) mod dedup;
pub(crate) mod driver;
mod expected_seeds;
mod rulings;
pub(crate) mod seed_origins;
pub(crate) mod seen_cache;
pub(crate) mod store_worker;
