//! What a refresh needs to know of a URL's earlier answer, and how that is stored.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::Digest;
use frontier_judge::{Content, Signature};
use frontier_robots::Usage;
use serde::{Deserialize, Serialize};

use super::codec::{FlagV1, Pairs, convert, pairs};
use crate::record::Flag;

/// A URL's last whole 2xx answer, for a conditional request and a revisit record.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct LastCapture {
    pub(crate) etag: Option<Vec<u8>>,
    pub(crate) last_modified: Option<Vec<u8>>,
    pub(crate) media_type: Option<String>,
    pub(crate) digest: Digest,
    /// When the exchange began whose record holds the body, if one does.
    pub(crate) archived: Option<SystemTime>,
    pub(crate) title: Option<String>,
    pub(crate) flags: Vec<Flag>,
    /// The last answer was no longer this page.
    pub(crate) gone: bool,
    /// The usage signals of its headers, which a 304 need not repeat.
    pub(crate) signals: Usage,
    /// What it showed, if it was a page.
    pub(crate) signature: Option<Signature>,
    /// The default for a capture of version 1, whose digest alone can show that nothing has changed.
    pub(crate) content: Content,
}

impl LastCapture {
    pub(crate) fn is_html(&self) -> bool {
        self.media_type.as_ref().is_some_and(|name| name.contains("html"))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct LastCaptureV1 {
    etag: Option<Vec<u8>>,
    last_modified: Option<Vec<u8>>,
    media_type: Option<String>,
    /// Stored as its 32 bytes.
    digest: Digest,
    /// Since 1970.
    archived: Option<Duration>,
    title: Option<String>,
    flags: Vec<FlagV1>,
    gone: bool,
}

/// What version 2 stores beside a [`LastCaptureV1`].
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LastCaptureTailV2 {
    signals: Pairs,
    signature: Option<Signature>,
    content: Content,
}

impl LastCaptureTailV2 {
    pub(super) fn of(last_capture: &LastCapture) -> Self {
        Self {
            signals: pairs(&last_capture.signals),
            signature: last_capture.signature,
            content: last_capture.content,
        }
    }
}

impl LastCaptureV1 {
    pub(super) fn of(last_capture: &LastCapture) -> Self {
        let LastCapture { etag, last_modified, media_type, digest, archived, title, flags, gone, .. } =
            last_capture;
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

    pub(super) fn with(
        self,
        LastCaptureTailV2 { signals, signature, content }: LastCaptureTailV2,
    ) -> LastCapture {
        let Self { etag, last_modified, media_type, digest, archived, title, flags, gone } = self;
        let archived = archived.and_then(|since| UNIX_EPOCH.checked_add(since));
        let flags = convert(&flags);
        let signals = signals.into_iter().collect();
        LastCapture {
            etag,
            last_modified,
            media_type,
            digest,
            archived,
            title,
            flags,
            gone,
            signals,
            signature,
            content,
        }
    }
}
