//! What a capture's headers and first bytes say about how its body is saved.

use std::io::Read;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::captures::StoredCapture;
use frontier_links::{Destination, Environment, Format, HeaderLinks};
use url::Url;

use crate::disposition::Suggested;

/// How much of a body is read to tell its format: as much as browsers search for a charset.
const SNIFFED_BYTES: u64 = 1024;
/// How much of a body labelled HTML is read: enough to tell a page from a binary file.
const SIGNATURE_BYTES: u64 = 64;
/// How far a server's clock may be ahead of ours for its dates to be believed.
const MAX_CLOCK_LEAD: Duration = Duration::from_secs(24 * 3600);

/// The parts of a head that decide how its body is saved.
pub(crate) struct Representation {
    pub(crate) url: Url,
    pub(crate) content_type: Option<String>,
    pub(crate) coding: String,
    pub(crate) destination: Destination,
    pub(crate) environment: Environment,
    pub(crate) header_links: HeaderLinks,
    pub(crate) suggested: Option<Suggested>,
    pub(crate) modified: Option<SystemTime>,
}

impl Representation {
    pub(crate) fn of(capture: &StoredCapture<'_>) -> Self {
        let captured = UNIX_EPOCH + Duration::from_millis(capture.reference().unix_millis());
        let date = |value| httpdate::parse_http_date(str::from_utf8(value).ok()?).ok();
        let charset = capture.field(Environment::CHARSET_FIELD).map(String::from);
        Self {
            url: capture.url().clone(),
            content_type: frontier_links::content_type(capture.header_values("content-type"))
                .map(String::from),
            coding: capture.content_encoding(),
            destination: Destination::of_resource_type(capture.field(Destination::FIELD).unwrap_or_default()),
            environment: Environment { charset, ..Environment::default() },
            header_links: HeaderLinks::new(capture.header_values("link"), capture.header_values("refresh")),
            suggested: capture.header_values("content-disposition").next().and_then(Suggested::of),
            modified: capture
                .header_values("last-modified")
                .next()
                .and_then(date)
                .filter(|it| *it <= captured + MAX_CLOCK_LEAD),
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
    pub(crate) fn sniff(&self, capture: &mut StoredCapture<'_>) -> Vec<u8> {
        let essence = self.essence();
        let mut start = Vec::new();
        if essence.starts_with("image/") {
            return start;
        }
        // A fault in the body shows again when all of it is read.
        let _ = capture
            .decoded(u64::MAX)
            .take(if essence == "text/html" { SIGNATURE_BYTES } else { SNIFFED_BYTES })
            .read_to_end(&mut start);
        start
    }

    /// The format in which the body's links are rewritten, if they are.
    pub(crate) fn format(&self, start: &[u8]) -> Option<Format> {
        Format::used_as(self.destination, self.content_type.as_deref(), &self.url, start)
    }

    /// Whether the coding is the file's own: some servers label a `.tar.gz` as a tar that they compressed.
    pub(crate) fn is_gzip_file(&self, start: &[u8]) -> bool {
        [".gz", ".tgz"].iter().any(|extension| self.url.path().ends_with(extension))
            && ["gzip", "x-gzip"].iter().any(|coding| self.coding.eq_ignore_ascii_case(coding))
            && !start.starts_with(&[0x1f, 0x8b])
            && matches!(self.format(start), None | Some(Format::Xml))
    }
}
