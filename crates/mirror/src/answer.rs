//! What a stored HTTP head means for the copy.

use std::io::Read;

use frontier_archive::Record;
use frontier_links::Format;
use percent_encoding::{CONTROLS, percent_encode};
use url::Url;

const SNIFFED_BYTES: u64 = 1024;
/// Enough to tell a page from a binary file.
const SIGNATURE_BYTES: u64 = 64;

/// The parts of a head that decide how its body is saved.
pub(crate) struct Answer {
    pub(crate) url: Url,
    pub(crate) content_type: Option<String>,
    pub(crate) coding: String,
}

pub(crate) enum Meaning {
    /// The body is the whole of the page.
    Content,
    Redirect(Url),
    Nothing,
}

impl Answer {
    /// `None` unless the record is for an HTTP or HTTPS URL.
    pub(crate) fn of(record: &Record<'_>) -> Option<Self> {
        let values = |wanted: &'static str| {
            let named = record.headers().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
            named.map(|(_, value)| value)
        };
        Some(Self {
            url: web_url(record.url()?)?,
            content_type: frontier_links::content_type(values("content-type")).map(String::from),
            coding: values("content-encoding").map(String::from_utf8_lossy).collect::<Vec<_>>().join(","),
        })
    }

    pub(crate) fn meaning(&self, record: &Record<'_>) -> Meaning {
        let text = |name| record.header(name).map(String::from_utf8_lossy);
        match record.status() {
            Some(300..=303 | 305..=399) => {
                // Browsers escape raw bytes one by one, whatever their encoding.
                let location =
                    record.header("location").map(|bytes| percent_encode(bytes, CONTROLS).to_string());
                let target = location.and_then(|location| self.url.join(&location).ok());
                target.map_or(Meaning::Nothing, Meaning::Redirect)
            }
            _ if record.truncated().is_some() => Meaning::Nothing,
            Some(204 | 205) => Meaning::Nothing,
            Some(206) if text("content-range").and_then(|range| covers_all(&range)) != Some(true) => {
                Meaning::Nothing
            }
            Some(200..=299) => Meaning::Content,
            _ => Meaning::Nothing,
        }
    }

    /// The lower-case `type/subtype`, or nothing.
    pub(crate) fn essence(&self) -> String {
        let types = self.content_type.as_deref().and_then(|value| value.split(';').next());
        types
            .and_then(|types| types.rsplit(',').next()?.split_whitespace().next())
            .unwrap_or_default()
            .to_ascii_lowercase()
    }

    /// The start of the decoded body, as far as it can be read. The commonest types need little or none.
    pub(crate) fn sniff(&self, payload: impl Read + Send) -> Vec<u8> {
        let (mut start, essence) = (Vec::new(), self.essence());
        if essence.starts_with("image/") {
            return start;
        }
        // A fault shows again when the whole body is read.
        let _ = frontier_fetch::decode(&self.coding, payload, u64::MAX)
            .take(if essence == "text/html" { SIGNATURE_BYTES } else { SNIFFED_BYTES })
            .read_to_end(&mut start);
        start
    }

    /// The format in which the body's links are rewritten, if they are.
    pub(crate) fn format(&self, start: &[u8]) -> Option<Format> {
        Format::of(self.content_type.as_deref(), &self.url, start)
    }

    /// Whether the coding is the file's own: some servers label a `.tar.gz` as a tar that they compressed.
    pub(crate) fn is_gzip_file(&self, start: &[u8]) -> bool {
        [".gz", ".tgz"].iter().any(|ending| self.url.path().ends_with(ending))
            && ["gzip", "x-gzip"].iter().any(|coding| self.coding.eq_ignore_ascii_case(coding))
            && !start.starts_with(&[0x1f, 0x8b])
            && self.format(start).is_none()
    }
}

pub(crate) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether a `Content-Range` is the whole body.
fn covers_all(range: &str) -> Option<bool> {
    let (last, total) = range.strip_prefix("bytes 0-")?.split_once('/')?;
    Some(last.parse::<u64>().ok()?.checked_add(1)? == total.parse::<u64>().ok()?)
}
