//! Where the frontier is kept. Only those who write a store need this module.
//!
//! A store keeps, for each host, a queue of opaque rows in the order of their [`Slot`]s, its parked
//! rows, a state and cached rules. For each [`Fingerprint`](crate::Fingerprint) it keeps a [`State`], a depth and the latest record.
//! Loading removes nothing, so a crash leaves nothing "in flight" to repair.
//!
//! New abilities come as methods of [`Store`] that have a default. A store that keeps such a default may pass over
//! the fields that serve it.

mod batch;
mod interface;
mod memory;
mod memos;
mod types;
pub mod versioned;

pub use batch::{Batch, Committed, Record, Row};
pub use interface::Store;
pub(crate) use interface::memo;
pub use memory::MemoryStore;
pub(crate) use memos::MEMOS;
pub use memos::memos;
pub use types::{Census, Claim, Claims, Found, HostRow, HostState, Load, Loaded, Slot, Spent};

pub use crate::error::StoreError;
pub use crate::model::url_state::State;
