//! What the crawler keeps with each finished URL. [`state::note`] stores it.

use std::time::SystemTime;

use frontier_archive::{Digest, Place};
use frontier_robots::Usage;
use frontier_scheduler::Report;

use crate::record::{Change, Flag};
use crate::trail::Trail;
use crate::{Error, state};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Note {
    /// How many refreshes had begun.
    pub(crate) pass: u32,
    pub(crate) media_type: Option<String>,
    pub(crate) size: Option<u64>,
    /// The Content-Length of a body that was turned down unread.
    pub(crate) stated_size: Option<u64>,
    /// The id of the worker whose archive has the record, and its place there.
    pub(crate) capture: Option<(String, Place)>,
    pub(crate) version: Option<Version>,
    pub(crate) change: Option<Change>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) signals: Usage,
}

/// A whole 2xx answer, as a later pass needs it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Version {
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
    /// Those of its headers, which a 304 need not repeat.
    pub(crate) signals: Usage,
}

impl Version {
    pub(crate) fn is_html(&self) -> bool {
        self.media_type.as_ref().is_some_and(|name| name.contains("html"))
    }
}

impl Note {
    pub(crate) fn of(report: &Report) -> Result<Self, Error> {
        state::note::decode(&report.note)
            .map_err(|why| why.of(format_args!("record of {}", report.job.url())))
    }

    /// The data to queue the URL with again: its trail, with the last whole answer that it gave.
    pub(crate) fn into_data(self, report: &Report) -> Vec<u8> {
        let (trail, url) = (Trail::of(&report.job), report.job.url());
        let gone = matches!(self.change, Some(Change::Gone | Change::Redirected));
        let earlier =
            || trail.previous(url).map(|version| Version { gone: gone || version.gone, ..version.clone() });
        let version = self.version.or_else(earlier);
        trail.with_previous(url, version).encode()
    }
}
