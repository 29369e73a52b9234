//! What the crawler stores, in types of its own, so that a working type can change and break no crawl.
//!
//! A layout that a release has written never changes, and its test pins its bytes. To store more, add a type for the
//! next version and keep reading the old ones. An old record is upgraded when it is next written.
//!
//! A record with no version prefix is of version 1. None of those can be taken for a prefix: each begins with a
//! number in postcard, or is JSON.

pub(crate) mod checkpoint;
pub(crate) mod note;
pub(crate) mod trail;

use frontier_scheduler::store::versioned;
use serde::de::DeserializeOwned;

use crate::Error;

/// Why a stored record cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("is of version {0}, which this frontier does not know; upgrade frontier")]
    Version(u8),
    #[error("is damaged ({0}); restore the crawl from a copy, or start again in another --dir")]
    Damaged(String),
}

impl Unreadable {
    /// `what` names the record.
    pub(crate) fn of(self, what: impl std::fmt::Display) -> Error {
        Error::Directory(format!("the crawl's stored {what} {self}"))
    }
}

/// postcard cannot tell one layout from another, so bytes that are left over are damage too.
fn from_postcard<T: DeserializeOwned>(fields: &[u8]) -> Result<T, Unreadable> {
    match postcard::take_from_bytes(fields) {
        Ok((record, [])) => Ok(record),
        Ok(_) => Err(Unreadable::Damaged("it is too long".into())),
        Err(cause) => Err(Unreadable::Damaged(cause.to_string())),
    }
}

/// JSON names its fields, so a record stays at version 1 for as long as each new field has a default.
pub(crate) fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    match versioned::split(bytes) {
        (1, text) => serde_json::from_slice(text).map_err(|cause| Unreadable::Damaged(cause.to_string())),
        (version, _) => Err(Unreadable::Version(version)),
    }
}

#[cfg(test)]
mod tests;
