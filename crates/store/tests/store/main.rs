//! One contract for every store, and what is particular to each.
#![allow(clippy::unwrap_used)]

mod compaction;
mod contract;
mod damage;
mod folder;
mod kills;
mod model;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
#[cfg(target_os = "linux")]
mod power;
mod rows;
