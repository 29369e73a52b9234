//! What the scheduler stores, in types of its own, so that a working type can change and break no crawl.
//!
//! postcard stores fields and variants by position. A layout that a release has written never changes, and a test
//! pins its bytes. To store more, add variants at the end, or a tail under a new version, and keep reading the old.
//! An old record is upgraded when it is next written.

mod host;
mod job;
pub(crate) mod memos;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use crate::store::{StoreError, versioned};

/// A working type that has a stored form.
pub(crate) trait Stored: Sized {
    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Result<Self, StoreError>;
}

fn damaged(cause: impl std::fmt::Display) -> StoreError {
    format!("the stored crawl is damaged: {cause}").into()
}

/// The fields of version 1, and the tail that version 2 adds to them.
fn read<'a, V1, Tail>(bytes: &'a [u8]) -> Result<(V1, Tail), StoreError>
where
    V1: Deserialize<'a>,
    Tail: Deserialize<'a> + Default,
{
    match versioned::split(bytes) {
        (1, fields) => Ok((postcard::from_bytes(fields).map_err(damaged)?, Tail::default())),
        (2, fields) => postcard::from_bytes(fields).map_err(damaged),
        (version, _) => {
            Err(format!("the crawl has a record of version {version}, from a newer frontier; upgrade").into())
        }
    }
}

fn url(text: &str) -> Result<url::Url, StoreError> {
    text.parse().map_err(damaged)
}

/// Converts both ways between a working enum with no fields and its stored form.
macro_rules! same_variants {
    ($working:ident, $stored:ident: $($variant:ident),+) => {
        impl From<$working> for $stored {
            fn from(value: $working) -> Self {
                match value { $($working::$variant => Self::$variant),+ }
            }
        }

        impl From<$stored> for $working {
            fn from(value: $stored) -> Self {
                match value { $($stored::$variant => Self::$variant),+ }
            }
        }
    };
}
use same_variants;
