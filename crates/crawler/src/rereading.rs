//! Reads an answer again from the archive, when news of its URL would otherwise cost a second request.

use std::io::Read;
use std::path::Path;

use frontier_archive::{Kind, Reader};
use frontier_fetch::Exchange;
use frontier_scheduler::{Link, Report};

use crate::Settings;
use crate::note::Note;
use crate::reading::Reading;
use crate::trail::Trail;

/// No document or sitemap is read further than this, so a larger body is not taken into memory.
const MAX_BODY: u64 = 64 << 20;

/// One worker's archive.
pub(crate) struct OwnArchive<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) worker: &'a str,
}

impl OwnArchive<'_> {
    pub(crate) fn links(&self, report: &Report, settings: &Settings) -> Option<Vec<Link>> {
        let note = Note::of(report).ok()?;
        let may_link =
            |name: &String| ["html", "xml", "css", "script"].iter().any(|part| name.contains(part));
        if !note.media_type.as_ref().is_none_or(may_link) {
            return Some(Vec::new());
        }
        let answer = self.answer(report, &note)?;
        Some(Reading::of(&answer, Trail::of(&report.job), report.job.depth(), |_| false, settings).links)
    }

    pub(crate) fn body(&self, report: &Report) -> Option<Box<dyn Read + Send>> {
        Some(Box::new(self.answer(report, &Note::of(report).ok()?)?.decoded(MAX_BODY)))
    }

    /// `None` unless the URL's latest record is here, and holds its whole body.
    fn answer(&self, report: &Report, note: &Note) -> Option<Exchange> {
        let (_, place) = note.capture.as_ref().filter(|(worker, _)| worker == self.worker)?;
        note.size.filter(|size| *size <= MAX_BODY)?;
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
