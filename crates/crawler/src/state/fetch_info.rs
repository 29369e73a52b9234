//! What the crawler keeps with each finished URL, and how that is stored.

use frontier_archive::Place;
use frontier_robots::Usage;
use frontier_scheduler::Report;
use frontier_scheduler::store::versioned;
use serde::{Deserialize, Serialize};

use super::codec::{ChangeV1, FlagV1, Pairs, Unreadable, convert, from_postcard, pairs};
use super::job_data::JobData;
use super::last_capture::{LastCapture, LastCaptureTailV2, LastCaptureV1};
use crate::error::Error;
use crate::record::{Change, Flag};

/// What a fetch found, and where its WARC record is. It is stored as the `note` of the scheduler's [`Report`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct FetchInfo {
    /// How many refreshes had begun.
    pub(crate) pass: u32,
    pub(crate) media_type: Option<String>,
    pub(crate) size: Option<u64>,
    /// The Content-Length of a body that was turned down unread.
    pub(crate) stated_size: Option<u64>,
    /// The id of the worker whose archive has the record, and its place there.
    pub(crate) capture: Option<(String, Place)>,
    pub(crate) last_capture: Option<LastCapture>,
    pub(crate) change: Option<Change>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) signals: Usage,
}

impl FetchInfo {
    pub(crate) fn of(report: &Report) -> Result<Self, Error> {
        decode(&report.note).map_err(|why| why.of(format_args!("record of {}", report.job.url())))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// The [`JobData`] to queue the URL with again, which holds the last whole answer that it gave.
    pub(crate) fn into_job_data(self, report: &Report) -> Vec<u8> {
        let job_data = JobData::of(&report.job);
        let url = report.job.url();
        let gone = matches!(self.change, Some(Change::Gone | Change::Redirected));
        let earlier = || {
            job_data
                .previous(url)
                .map(|last_capture| LastCapture { gone: gone || last_capture.gone, ..last_capture.clone() })
        };
        let last_capture = self.last_capture.or_else(earlier);
        job_data.with_previous(url, last_capture).encode()
    }
}

#[derive(Serialize, Deserialize)]
struct FetchInfoV1 {
    pass: u32,
    media_type: Option<String>,
    size: Option<u64>,
    /// The worker, and the file, offset and length.
    capture: Option<(String, u32, u64, u64)>,
    last_capture: Option<LastCaptureV1>,
    change: Option<ChangeV1>,
    flags: Vec<FlagV1>,
    signals: Pairs,
}

#[derive(Serialize, Deserialize)]
struct FetchInfoV2 {
    v1: FetchInfoV1,
    stated_size: Option<u64>,
    last_capture_tail: LastCaptureTailV2,
}

fn encode(info: &FetchInfo) -> Vec<u8> {
    let FetchInfo { pass, media_type, size, stated_size, capture, last_capture, change, flags, signals } =
        info;
    let v1 = FetchInfoV1 {
        pass: *pass,
        media_type: media_type.clone(),
        size: *size,
        capture: capture.as_ref().map(|(worker, at)| (worker.clone(), at.file, at.offset, at.length)),
        last_capture: last_capture.as_ref().map(LastCaptureV1::of),
        change: change.map(Into::into),
        flags: convert(flags),
        signals: pairs(signals),
    };
    let last_capture_tail = last_capture.as_ref().map(LastCaptureTailV2::of).unwrap_or_default();
    versioned::encode(2, &FetchInfoV2 { v1, stated_size: *stated_size, last_capture_tail })
}

/// No bytes give the default, since a URL that was never asked for stores none.
pub(super) fn decode(bytes: &[u8]) -> Result<FetchInfo, Unreadable> {
    let FetchInfoV2 { v1, stated_size, last_capture_tail } = match versioned::split(bytes) {
        _ if bytes.is_empty() => return Ok(FetchInfo::default()),
        (1, fields) => FetchInfoV2 {
            v1: from_postcard(fields)?,
            stated_size: None,
            last_capture_tail: Default::default(),
        },
        (2, fields) => from_postcard(fields)?,
        (version, _) => return Err(Unreadable::Version(version)),
    };
    Ok(FetchInfo {
        pass: v1.pass,
        media_type: v1.media_type,
        size: v1.size,
        stated_size,
        capture: v1.capture.map(|(worker, file, offset, length)| (worker, Place { file, offset, length })),
        last_capture: v1.last_capture.map(|last_capture| last_capture.with(last_capture_tail)),
        change: v1.change.map(Into::into),
        flags: convert(&v1.flags),
        signals: v1.signals.into_iter().collect(),
    })
}
