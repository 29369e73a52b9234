//! The read-only HTTP server under `serve` and `--listen`, and what each of them serves.

pub(crate) mod address;
mod connections;
pub(crate) mod listener;
pub(crate) mod live;
pub(crate) mod messages;
mod metrics;
pub(crate) mod replay;
