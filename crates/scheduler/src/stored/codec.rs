//! Reading a record of any version.

use serde::Deserialize;

use crate::store::{StoreError, versioned};

/// A working type that has a stored form.
pub(crate) trait Stored: Sized {
    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Result<Self, StoreError>;
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> StoreError {
    format!("the stored crawl is damaged: {cause}").into()
}

/// The fields of version 1, and the tail that version 2 adds to them.
pub(super) fn read<'a, V1, Tail>(bytes: &'a [u8]) -> Result<(V1, Tail), StoreError>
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

pub(super) fn url(text: &str) -> Result<url::Url, StoreError> {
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
pub(super) use same_variants;
