//! One capture, with the head and the body that a revisit stands for.

use std::io::{self, Read};

use percent_encoding::{CONTROLS, percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use super::listing::web_url;
use super::warc_set::Offset;
use crate::chunks::Unchunked;
use crate::{Error, Record, http, rendered};

/// A capture that has been found, small enough to keep for every page. Only the
/// [`CaptureReader`](super::CaptureReader) that gave it, a clone of that, or one that
/// [continues](super::CaptureReader::continues) its bookmark, can open it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaptureRef {
    /// The record with the HTTP head.
    pub(super) head: Offset,
    /// The record with the body; for a revisit, its original.
    pub(super) body: Offset,
    pub(super) unix_millis: u64,
}

impl CaptureRef {
    /// When the exchange began; for a revisit, the one that confirmed the original.
    pub fn unix_millis(&self) -> u64 {
        self.unix_millis
    }
}

impl AsRef<Self> for CaptureRef {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// What a capture says about its URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A 2xx answer whose body is the whole of the page.
    Content,
    /// A redirect to this URL, without its fragment.
    Redirect(Url),
    /// An error, or a body that is cut or empty by its status. It replaces no earlier capture.
    Nothing,
}

/// What a capture takes from the record that has its HTTP head.
#[derive(Debug)]
pub(super) struct Head {
    url: Url,
    http: Vec<u8>,
    pub(super) is_truncated: bool,
}

impl Head {
    /// `None` unless the record is for an HTTP or HTTPS URL.
    pub(super) fn of(record: &Record<'_>) -> Option<Self> {
        if let Some(url) = rendered::url_in(record) {
            let http = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n".into();
            return Some(Self { url: web_url(url)?, http, is_truncated: false });
        }
        let url = web_url(record.url()?)?;
        Some(Self { url, http: record.http_head().into(), is_truncated: record.is_cut() })
    }
}

/// An archived answer, open at the start of its body. A revisit has its original's body, and for a 304 its head too.
#[derive(Debug)]
pub struct StoredCapture<'a> {
    pub(super) reference: CaptureRef,
    pub(super) head: Head,
    pub(super) body: Record<'a>,
    pub(super) is_retracted: bool,
}

impl StoredCapture<'_> {
    /// What [`CaptureReader::reopen`](super::CaptureReader::reopen) needs.
    pub fn reference(&self) -> CaptureRef {
        self.reference
    }

    /// The URL that gave this answer.
    pub fn url(&self) -> &Url {
        &self.head.url
    }

    /// The stored HTTP head, with its closing empty line.
    pub fn http_head(&self) -> &[u8] {
        &self.head.http
    }

    /// The HTTP status.
    pub fn status(&self) -> Option<u16> {
        http::status(&self.head.http)
    }

    /// The values of the HTTP headers of this name, in any letter case.
    pub fn header_values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let named = http::headers(&self.head.http).filter(move |(found, _)| found.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value)
    }

    /// All `Content-Encoding` values, as one list.
    pub fn content_encoding(&self) -> String {
        self.header_values("content-encoding").map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
    }

    /// A text that two captures share only if they have the same payload: its digest, or else its record's id.
    pub fn payload_id(&self) -> Option<&str> {
        self.body.field("WARC-Payload-Digest").or(self.body.field("WARC-Record-ID"))
    }

    /// For a [rendered page](super::CaptureReader::rendered), the [payload](Self::payload_id) that it was made from.
    pub fn rendered_from(&self) -> Option<&str> {
        self.field(rendered::RENDERED_FROM)
    }

    /// A field of the record that holds its body.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.body.field(name)
    }

    /// Whether the crawl found that it was a block page or the like. Only [`for_each`](super::CaptureReader::for_each)
    /// gives such captures, and tells of them.
    pub fn is_retracted(&self) -> bool {
        self.is_retracted
    }

    /// Whether it is content, a redirect or neither, as far as the head tells.
    pub fn meaning(&self) -> Meaning {
        match self.status() {
            Some(300..=303 | 305..=399) => self.redirect_target().map_or(Meaning::Nothing, Meaning::Redirect),
            _ if self.head.is_truncated => Meaning::Nothing,
            Some(204 | 205) => Meaning::Nothing,
            Some(206) if self.range_is_whole() != Some(true) => Meaning::Nothing,
            Some(200..=299) => Meaning::Content,
            _ => Meaning::Nothing,
        }
    }

    /// The body with its content coding removed, as [`frontier_coding::decode`] reads it.
    ///
    /// `limit` bounds what a coding may expand to, and spares a body that has none. A failed read holds an [`Error`]
    /// if the WARC file is at fault. Otherwise the server broke the body, unless [`finish`](Self::finish) fails too.
    pub fn decoded(&mut self, limit: u64) -> impl Read + Send {
        let coding = self.content_encoding();
        frontier_coding::decode(&coding, self.payload(), if coding.is_empty() { u64::MAX } else { limit })
    }

    /// The body as it was sent, without any chunking and with its content coding kept.
    pub fn payload(&mut self) -> impl Read + Send {
        let is_chunked = self.body.is_chunked();
        Unchunked::new(&mut self.body, is_chunked)
    }

    /// How many bytes [`decoded`](Self::decoded) gives before its end or an error of the server's. It reads the body
    /// only if that has a content coding.
    pub fn decoded_length(mut self, limit: u64) -> Result<u64, Error> {
        if !frontier_coding::is_encoded(&self.content_encoding()) && !self.body.is_chunked() {
            return Ok(self.body.unread_length());
        }
        let (mut length, mut piece) = (0, vec![0; 64 << 10]);
        let mut body = self.decoded(limit);
        while let Ok(count @ 1..) = body.read(&mut piece) {
            length += count as u64;
        }
        drop(body);
        self.finish().map(|()| length)
    }

    /// Skips what is unread of the body and checks its record's checksum, which a decoder stops short of.
    pub fn finish(self) -> Result<(), Error> {
        self.body.finish().map(drop)
    }

    /// Reads the body, if it has a coding, to learn whether the server broke it.
    pub(super) fn check_decodable(mut self, limit: u64) -> Result<bool, Error> {
        if self.content_encoding().is_empty() && !self.body.is_chunked() {
            return Ok(true);
        }
        let decoded = io::copy(&mut self.decoded(limit), &mut io::sink());
        match decoded.map_err(io::Error::downcast::<Error>) {
            Ok(_) => Ok(true),
            Err(Ok(damage)) => Err(damage),
            Err(Err(_)) => self.finish().map(|()| false),
        }
    }

    fn redirect_target(&self) -> Option<Url> {
        // Browsers escape a Location's raw bytes one by one, whatever their encoding.
        let location = percent_encode(self.header_values("location").next()?, CONTROLS).to_string();
        let mut target = self.head.url.join(&location).ok()?;
        target.set_fragment(None);
        Some(target)
    }

    fn range_is_whole(&self) -> Option<bool> {
        let range = String::from_utf8_lossy(self.header_values("content-range").next()?);
        let (last, total) = range.strip_prefix("bytes 0-")?.split_once('/')?;
        let stated = self.header_values("content-length").next();
        let has_all = stated.is_none_or(|length| length == total.as_bytes());
        Some(has_all && last.parse::<u64>().ok()?.checked_add(1)? == total.parse::<u64>().ok()?)
    }
}
