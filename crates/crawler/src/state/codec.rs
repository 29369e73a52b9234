//! What the stored records' decoders share.

use frontier_robots::Usage;
use frontier_scheduler::store::versioned;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::record::{Change, Flag};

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
pub(super) fn from_postcard<T: DeserializeOwned>(fields: &[u8]) -> Result<T, Unreadable> {
    match postcard::take_from_bytes(fields) {
        Ok((record, [])) => Ok(record),
        Ok(_) => Err(Unreadable::Damaged("it is too long".into())),
        Err(cause) => Err(Unreadable::Damaged(cause.to_string())),
    }
}

/// JSON names its fields, so a record stays at version 1 for as long as each new field has a default.
pub(super) fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    match versioned::split(bytes) {
        (1, text) => serde_json::from_slice(text).map_err(|cause| Unreadable::Damaged(cause.to_string())),
        (version, _) => Err(Unreadable::Version(version)),
    }
}

/// Usage signals as they are stored.
pub(super) type Pairs = Vec<(String, String)>;

/// Defines the stored form of an enum. A variant is stored as its place in the list, so a new one goes at the end.
macro_rules! stored_enum {
    ($stored:ident of $working:ident: $($variant:ident),+) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub(super) enum $stored { $($variant),+ }

        impl From<$working> for $stored {
            fn from(working: $working) -> Self {
                match working { $($working::$variant => Self::$variant),+ }
            }
        }

        impl From<$stored> for $working {
            fn from(stored: $stored) -> Self {
                match stored { $($stored::$variant => Self::$variant),+ }
            }
        }
    };
}

pub(super) use stored_enum;

stored_enum!(ChangeV1 of Change: New, Changed, Unchanged, Gone, Redirected, Withdrawn);
stored_enum!(FlagV1 of Flag: Noindex, Nofollow, Noarchive, Withheld, Rejected, TruncatedLength, TruncatedTime,
    TruncatedDisconnect, Undecodable, ReadInPart, TruncatedStream, BuiltByScripts, Blocked, Soft404, Malformed,
    TooComplex, LiveStream, Rendered, RenderedInPart);

pub(super) fn convert<A: Copy, B: From<A>>(flags: &[A]) -> Vec<B> {
    flags.iter().map(|flag| B::from(*flag)).collect()
}

pub(super) fn pairs(usage: &Usage) -> Pairs {
    usage.pairs().map(|(key, value)| (key.into(), value.into())).collect()
}
