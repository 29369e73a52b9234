//! What the scheduler stores, in types of its own, so that a working type can change and break no crawl.
//!
//! postcard stores fields and variants by position. A layout that a release has written never changes, and a test
//! pins its bytes. To store more, add variants at the end, or a tail under a new version, and keep reading the old.
//! An old record is upgraded when it is next written.

mod codec;
mod host;
mod job;
pub(crate) mod learner;
pub(crate) mod memos;
#[cfg(test)]
mod tests;

pub(crate) use codec::Stored;
