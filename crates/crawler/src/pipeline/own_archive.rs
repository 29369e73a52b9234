//! Reads an answer again from the archive, when news of its URL would otherwise cost a second request.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use frontier_archive::captures::{CaptureReader, Meaning, Options};
use frontier_fetch::Exchange;
use frontier_scheduler::{Link, Report};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderName, LINK, REFERRER_POLICY, REFRESH};
use http::{HeaderMap, StatusCode};

use super::body_filter::charset;
use super::extract::Extracted;
use super::fetcher::MAX_READ_BODY;
use super::follow::Position;
use crate::scope::ScopeFilter;
use crate::state::{FetchInfo, JobData};

/// The headers that decide what a body is, and which of its links are followed.
const READ_HEADERS: [HeaderName; 6] =
    [CONTENT_ENCODING, CONTENT_TYPE, LINK, REFERRER_POLICY, REFRESH, HeaderName::from_static("x-robots-tag")];

/// One worker's archive.
pub(crate) struct OwnArchive {
    folder: PathBuf,
    worker: String,
    /// Most runs never need one.
    reader: Option<CaptureReader>,
}

impl OwnArchive {
    pub(crate) fn new(folder: PathBuf, worker: String) -> Self {
        Self { folder, worker, reader: None }
    }

    pub(crate) fn links(&mut self, report: &Report, scope: &ScopeFilter) -> Option<Vec<Link>> {
        let info = FetchInfo::of(report).ok()?;
        let may_link = |name: &String| {
            ["html", "xml", "css", "script", "manifest", "mpegurl"].iter().any(|part| name.contains(part))
        };
        if !info.media_type.as_ref().is_none_or(may_link) {
            return Some(Vec::new());
        }
        let answer = self.answer(report, &info)?;
        Some(
            Extracted::of(&answer, &JobData::of(&report.job), Position::of(&report.job), |_| false, scope)
                .links,
        )
    }

    pub(crate) fn body(&mut self, report: &Report) -> Option<Box<dyn Read + Send>> {
        let answer = self.answer(report, &FetchInfo::of(report).ok()?)?;
        // A body alone would lose the charset that its header gives.
        let is_utf8 = charset(&answer.headers).is_none_or(|label| label.eq_ignore_ascii_case("utf-8"));
        is_utf8.then(|| Box::new(answer.decoded(MAX_READ_BODY)) as _)
    }

    /// The archived answer; `None` unless the URL's latest capture is here, and leads to its whole body.
    fn answer(&mut self, report: &Report, info: &FetchInfo) -> Option<Exchange> {
        let (_, place) = info.capture.as_ref().filter(|(worker, _)| *worker == self.worker)?;
        if self.reader.is_none() {
            self.reader =
                CaptureReader::of_folders(std::slice::from_ref(&self.folder), Options::default()).ok();
        }
        let file = frontier_archive::file_name(&self.worker, place.file);
        let mut capture = self.reader.as_mut()?.at(&file, place.offset).ok()??;
        if capture.meaning() != Meaning::Content {
            return None;
        }
        let mut headers = HeaderMap::new();
        for name in READ_HEADERS {
            let values = capture.header_values(name.as_str()).filter_map(|value| value.try_into().ok());
            headers.extend(values.map(|value: http::HeaderValue| (name.clone(), value)));
        }
        let mut body = Vec::new();
        capture.payload().take(MAX_READ_BODY).read_to_end(&mut body).ok()?;
        let started = UNIX_EPOCH + Duration::from_millis(capture.reference().unix_millis());
        Some(Exchange::archived(report.job.url().clone(), started, StatusCode::OK, headers, body.into()))
    }
}
