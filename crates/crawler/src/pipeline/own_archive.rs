//! Reads an answer again from the archive, when news of its URL would otherwise cost a second request.

use std::io::Read;
use std::path::Path;

use frontier_archive::{Kind, Reader};
use frontier_fetch::Exchange;
use frontier_scheduler::{Link, Report};

use super::extract::Extracted;
use super::fetcher::MAX_READ_BODY;
use crate::settings::Settings;
use crate::state::{FetchInfo, JobData};

/// One worker's archive.
pub(crate) struct OwnArchive<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) worker: &'a str,
}

impl OwnArchive<'_> {
    pub(crate) fn links(&self, report: &Report, settings: &Settings) -> Option<Vec<Link>> {
        let info = FetchInfo::of(report).ok()?;
        let may_link =
            |name: &String| ["html", "xml", "css", "script"].iter().any(|part| name.contains(part));
        if !info.media_type.as_ref().is_none_or(may_link) {
            return Some(Vec::new());
        }
        let answer = self.answer(report, &info)?;
        Some(Extracted::of(&answer, JobData::of(&report.job), report.job.depth(), |_| false, settings).links)
    }

    pub(crate) fn body(&self, report: &Report) -> Option<Box<dyn Read + Send>> {
        Some(Box::new(self.answer(report, &FetchInfo::of(report).ok()?)?.decoded(MAX_READ_BODY)))
    }

    /// The archived answer; `None` unless the URL's latest record is here, and holds its whole body.
    fn answer(&self, report: &Report, info: &FetchInfo) -> Option<Exchange> {
        let (_, place) = info.capture.as_ref().filter(|(worker, _)| worker == self.worker)?;
        info.size.filter(|size| *size <= MAX_READ_BODY)?;
        let path = frontier_archive::path_of(self.folder, self.worker, place.file);
        let mut reader = Reader::open_at(&path, place.offset).ok()?;
        let mut record = reader.next_record().ok()??;
        if record.kind() != Kind::Response || record.truncated().is_some() {
            return None;
        }
        let header = |(name, value): (&str, &[u8])| Some((name.parse().ok()?, value.try_into().ok()?));
        let headers = record.headers().filter_map(header).collect();
        let status = record.status()?.try_into().ok()?;
        let mut body = Vec::new();
        record.read_to_end(&mut body).ok()?;
        Some(Exchange::archived(report.job.url().clone(), record.date()?, status, headers, body.into()))
    }
}
