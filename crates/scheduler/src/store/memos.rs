//! Small named values that are kept with a crawl.

use super::interface::Store;
use crate::error::StoreError;

/// Starts the keys of the spider's memos, which sets them apart from the scheduler's own.
pub(crate) const MEMOS: &str = "memo/";

/// What [`Scheduler::memos`](crate::Scheduler::memos) would give, for settings that are needed before a scheduler can be built.
pub fn memos(store: &mut dyn Store, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
    let memos = store.memos(&format!("{MEMOS}{prefix}"))?;
    Ok(memos.into_iter().map(|(key, value)| (key.replacen(MEMOS, "", 1), value)).collect())
}
