//! A [`Note`] as it is stored with a finished URL.

use std::time::{Duration, UNIX_EPOCH};

use frontier_archive::{Digest, Place};
use frontier_robots::Usage;
use frontier_scheduler::store::versioned;
use serde::{Deserialize, Serialize};

use super::{Unreadable, from_postcard};
use crate::note::{Note, Version};
use crate::record::{Change, Flag};

pub(super) type Pairs = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
struct NoteV1 {
    pass: u32,
    media_type: Option<String>,
    size: Option<u64>,
    /// The worker, and the file, offset and length.
    capture: Option<(String, u32, u64, u64)>,
    version: Option<VersionV1>,
    change: Option<ChangeV1>,
    flags: Vec<FlagV1>,
    signals: Pairs,
}

#[derive(Serialize, Deserialize)]
struct NoteV2 {
    v1: NoteV1,
    stated_size: Option<u64>,
    version_signals: Pairs,
}

#[derive(Serialize, Deserialize)]
pub(super) struct VersionV1 {
    etag: Option<Vec<u8>>,
    last_modified: Option<Vec<u8>>,
    media_type: Option<String>,
    /// Its 32 bytes.
    digest: Digest,
    /// Since 1970.
    archived: Option<Duration>,
    title: Option<String>,
    flags: Vec<FlagV1>,
    gone: bool,
}

/// Defines the stored twin of an enum. A variant is stored as its place in the list, so a new one goes at the end.
macro_rules! twin {
    ($stored:ident of $working:ident: $($variant:ident),+) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        enum $stored { $($variant),+ }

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

twin!(ChangeV1 of Change: New, Changed, Unchanged, Gone, Redirected);
twin!(FlagV1 of Flag: Noindex, Nofollow, Noarchive, Withheld, Rejected, TruncatedLength, TruncatedTime,
    TruncatedDisconnect, Undecodable, ReadInPart);

fn convert<A: Copy, B: From<A>>(flags: &[A]) -> Vec<B> {
    flags.iter().map(|flag| B::from(*flag)).collect()
}

pub(super) fn pairs(usage: &Usage) -> Pairs {
    usage.pairs().map(|(key, value)| (key.into(), value.into())).collect()
}

impl VersionV1 {
    /// All but its signals.
    pub(super) fn of(version: &Version) -> Self {
        let Version { etag, last_modified, media_type, digest, archived, title, flags, gone, signals: _ } =
            version;
        Self {
            etag: etag.clone(),
            last_modified: last_modified.clone(),
            media_type: media_type.clone(),
            digest: *digest,
            archived: archived.and_then(|time| time.duration_since(UNIX_EPOCH).ok()),
            title: title.clone(),
            flags: convert(flags),
            gone: *gone,
        }
    }

    pub(super) fn with(self, signals: Pairs) -> Version {
        let Self { etag, last_modified, media_type, digest, archived, title, flags, gone } = self;
        let archived = archived.and_then(|since| UNIX_EPOCH.checked_add(since));
        let (flags, signals) = (convert(&flags), signals.into_iter().collect());
        Version { etag, last_modified, media_type, digest, archived, title, flags, gone, signals }
    }
}

pub(crate) fn encode(note: &Note) -> Vec<u8> {
    let Note { pass, media_type, size, stated_size, capture, version, change, flags, signals } = note;
    let v1 = NoteV1 {
        pass: *pass,
        media_type: media_type.clone(),
        size: *size,
        capture: capture.as_ref().map(|(worker, at)| (worker.clone(), at.file, at.offset, at.length)),
        version: version.as_ref().map(VersionV1::of),
        change: change.map(Into::into),
        flags: convert(flags),
        signals: pairs(signals),
    };
    let version_signals = version.as_ref().map(|version| pairs(&version.signals)).unwrap_or_default();
    versioned::encode(2, &NoteV2 { v1, stated_size: *stated_size, version_signals })
}

/// A URL that was never asked for has no bytes.
pub(crate) fn decode(bytes: &[u8]) -> Result<Note, Unreadable> {
    let NoteV2 { v1, stated_size, version_signals } = match versioned::split(bytes) {
        _ if bytes.is_empty() => return Ok(Note::default()),
        (1, fields) => NoteV2 { v1: from_postcard(fields)?, stated_size: None, version_signals: Vec::new() },
        (2, fields) => from_postcard(fields)?,
        (version, _) => return Err(Unreadable::Version(version)),
    };
    Ok(Note {
        pass: v1.pass,
        media_type: v1.media_type,
        size: v1.size,
        stated_size,
        capture: v1.capture.map(|(worker, file, offset, length)| (worker, Place { file, offset, length })),
        version: v1.version.map(|version| version.with(version_signals)),
        change: v1.change.map(Into::into),
        flags: convert(&v1.flags),
        signals: v1.signals.into_iter().collect(),
    })
}
