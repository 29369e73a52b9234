//! From one HTTP exchange to its two finished records.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::IpAddr;
use std::path::Path;
use std::time::SystemTime;

use uuid::Uuid;

use crate::cdxj::Entry;
use crate::digest::RecordHasher;
use crate::fields::{self, Fields};
use crate::gzip::{self, Effort};
use crate::{Digest, http};

/// A larger payload goes through a temporary file.
const MAX_IN_MEMORY: u64 = 4 << 20;
const PIECE: usize = 128 << 10;

/// A body with its chunking removed and its content coding kept.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Payload<'a> {
    /// A body in memory.
    Bytes(&'a [u8]),
    /// A body that is read piece by piece.
    Stream {
        /// Its exact length.
        len: u64,
        /// Reads it from the start. It may be called twice, and must give the same bytes.
        open: &'a dyn Fn() -> Box<dyn Read>,
    },
}

impl Payload<'_> {
    fn len(self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Stream { len, .. } => len,
        }
    }

    pub(crate) fn for_each_piece(self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let (len, open) = match self {
            Self::Bytes(bytes) => return bytes.chunks(PIECE).try_for_each(take),
            Self::Stream { len, open } => (len, open),
        };
        let (mut stream, mut piece, mut seen) = (open(), Vec::with_capacity(PIECE), 0);
        while seen <= len && stream.by_ref().take(PIECE as u64).read_to_end(&mut piece)? > 0 {
            seen += piece.len() as u64;
            take(&piece)?;
            piece.clear();
        }
        if seen == len {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("a body is not the stated {len} bytes long")))
    }
}

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payload").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// Why a stored body is not the whole body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Truncated {
    /// It passed a size limit.
    Length,
    /// It passed a time limit.
    Time,
    /// The connection broke.
    Disconnect,
    /// Any other reason, such as a body that was withheld.
    Unspecified,
}

impl Truncated {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Length => "length",
            Self::Time => "time",
            Self::Disconnect => "disconnect",
            Self::Unspecified => "unspecified",
        }
    }

    pub(crate) fn from_word(word: &str) -> Self {
        let known = [Self::Length, Self::Time, Self::Disconnect];
        known.into_iter().find(|reason| reason.word() == word).unwrap_or(Self::Unspecified)
    }
}

/// Why a capture refers to an earlier one and holds no body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Revisit {
    /// The server answered 304. Its head is not stored, because replay tools would show an empty page.
    NotModified,
    /// The server sent the same body again. The new head is stored.
    IdenticalPayload,
}

impl Revisit {
    fn profile(self) -> &'static str {
        match self {
            Self::NotModified => "http://netpreserve.org/warc/1.1/revisit/server-not-modified",
            Self::IdenticalPayload => "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
        }
    }
}

/// The response that holds a revisit's body; never another revisit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Original {
    /// Its URL.
    pub url: String,
    /// When its exchange began. Records keep milliseconds, and replay tools compare seconds.
    pub started: SystemTime,
    /// The digest of its payload.
    pub digest: Digest,
}

impl Original {
    /// Names an earlier response.
    pub fn new(url: &str, started: SystemTime, digest: Digest) -> Self {
        Self { url: url.into(), started, digest }
    }
}

/// One HTTP exchange, without its body.
///
/// A well-formed response head is stored byte for byte, except that `Transfer-Encoding`, and a `Content-Length`
/// that is not the stored body's, get the prefix `X-Crawler-`. In a sloppy one, the status line is mended, lines are
/// unfolded and end in CRLF, and a line that is no header becomes the value of `X-Crawler-Junk-Line`.
/// The request is stored without `Authorization`, `Proxy-Authorization` and `Cookie`.
#[derive(Clone)]
pub struct Capture<'a> {
    url: &'a str,
    started: SystemTime,
    request_head: &'a [u8],
    response_head: &'a [u8],
    /// The server's address.
    pub address: Option<IpAddr>,
    /// Whether it went over HTTP/2, which `WARC-Protocol` then says. The heads are in the syntax of HTTP/1.1 even so.
    pub is_http2: bool,
    /// Why the body is cut, if it is.
    pub truncated: Option<Truncated>,
    /// The page's title. The first 1,024 bytes are kept.
    pub title: Option<&'a str>,
    /// Whether the capture belongs in lists of pages.
    pub listed: bool,
    /// Further fields for its `response` or `revisit` record. No value may hold a control character.
    pub fields: &'a [(&'a str, &'a str)],
}

impl<'a> Capture<'a> {
    /// An exchange that began at `started`, with both heads as they were on the wire.
    pub fn new(url: &'a str, started: SystemTime, request_head: &'a [u8], response_head: &'a [u8]) -> Self {
        let (address, truncated, title, listed) = (None, None, None, false);
        Self {
            url,
            started,
            request_head,
            response_head,
            address,
            is_http2: false,
            truncated,
            title,
            listed,
            fields: &[],
        }
    }

    /// Makes the `request` and `response` records.
    ///
    /// A payload over 4 MiB is compressed into an unnamed temporary file in `spool_dir`.
    pub fn response(&self, payload: Payload<'_>, spool_dir: &Path) -> io::Result<Prepared> {
        let len = payload.len();
        if len <= MAX_IN_MEMORY && matches!(payload, Payload::Stream { .. }) {
            let mut bytes = Vec::with_capacity(len as usize);
            payload.for_each_piece(|piece| io::Write::write_all(&mut bytes, piece))?;
            return self.response(Payload::Bytes(&bytes), spool_dir);
        }

        let head = http::stored_response(self.response_head, Some(len))?;
        let (mut hasher, mut dense) = (RecordHasher::new(&head), 0);
        payload.for_each_piece(|piece| {
            hasher.update(piece);
            if Effort::for_bytes(piece) == Effort::Store {
                dense += piece.len() as u64;
            }
            Ok(())
        })?;
        let (block_digest, payload_digest) = hasher.finish();
        let effort = if dense > len - len / 8 { Effort::Store } else { Effort::Compress };

        let (mut prepared, mut fields) = self.begin(false, &head, payload_digest)?;
        if let Some(reason) = self.truncated {
            fields.add("WARC-Truncated", reason.word());
        }
        let fields = fields.finish(block_digest, head.len() as u64 + len);
        match payload {
            Payload::Bytes(body) if len <= MAX_IN_MEMORY => {
                gzip::append_record(&mut prepared.bytes, &[&fields, &head, body], effort)?;
            }
            _ => {
                let spool = || {
                    let mut file = tempfile::tempfile_in(spool_dir)?;
                    gzip::stream_record(&file, &[&fields, &head], payload, effort)?;
                    let length = file.stream_position()?;
                    file.rewind()?;
                    Ok((file, length))
                };
                prepared.spooled = Some(spool().map_err(|error: io::Error| {
                    let message =
                        format!("cannot write a temporary file in {}: {error}", spool_dir.display());
                    io::Error::new(error.kind(), message)
                })?);
            }
        }
        Ok(prepared)
    }

    /// Makes the `request` and `revisit` records.
    pub fn revisit(&self, why: Revisit, original: &Original) -> io::Result<Prepared> {
        let head = match why {
            Revisit::NotModified => Vec::new(),
            Revisit::IdenticalPayload => http::stored_response(self.response_head, None)?,
        };
        let (mut prepared, mut fields) = self.begin(true, &head, original.digest)?;
        fields
            .add("WARC-Profile", why.profile())
            .add("WARC-Refers-To-Target-URI", fields::uri(&original.url))
            .add("WARC-Refers-To-Date", fields::date(original.started)?);
        if !head.is_empty() {
            // The profile asks for this on a block that is a response without its body.
            fields.add("WARC-Truncated", Truncated::Length.word());
        }
        let fields = fields.finish(Digest::of_bytes(&head), head.len() as u64);
        gzip::append_record(&mut prepared.bytes, &[&fields, &head], Effort::Compress)?;
        Ok(prepared)
    }

    /// Makes the request record, and the fields that a response and a revisit share.
    fn begin(&self, revisit: bool, head: &[u8], payload_digest: Digest) -> io::Result<(Prepared, Fields)> {
        let (url, date) = (fields::uri(self.url), fields::date(self.started)?);
        let (request_id, answer_id) = (Uuid::new_v4(), Uuid::new_v4());
        let common = |kind, id, partner| {
            let mut fields = Fields::new(kind, id, &date);
            fields.add("WARC-Target-URI", &url).add_id("WARC-Concurrent-To", partner);
            if let Some(address) = self.address {
                fields.add("WARC-IP-Address", address);
            }
            if self.is_http2 {
                fields.add("WARC-Protocol", "h2");
            }
            fields
        };

        let request = http::stored_request(self.request_head);
        let mut fields = common("request", request_id, answer_id);
        fields.add("Content-Type", "application/http; msgtype=request");
        let fields = fields.finish(Digest::of_bytes(&request), request.len() as u64);
        let mut bytes = Vec::new();
        // Setting up the compressor costs more than the 200 bytes that it would save are worth.
        gzip::append_record(&mut bytes, &[&fields, &request], Effort::Store)?;

        let mut fields = common(if revisit { "revisit" } else { "response" }, answer_id, request_id);
        if !head.is_empty() {
            fields.add("Content-Type", "application/http; msgtype=response");
        }
        let digest = payload_digest.to_string();
        fields.add("WARC-Payload-Digest", &digest);
        if let Some(title) = self.title {
            fields.add(fields::TITLE, fields::title(title));
        }
        if self.listed {
            fields.add(fields::LISTED, "yes");
        }
        for (name, value) in self.fields {
            fields.add(name, value);
        }
        let entry = Entry::new(&url, &date, revisit, head, Some(&digest));
        Ok((
            Prepared { request_len: bytes.len() as u64, bytes, spooled: None, payload_digest, entry },
            fields,
        ))
    }
}

impl fmt::Debug for Capture<'_> {
    // The heads may hold credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").field("url", &self.url).finish_non_exhaustive()
    }
}

/// The compressed records of one exchange, ready for [`Writer::append`](crate::Writer::append).
pub struct Prepared {
    /// The request record, then the answer's unless that is spooled.
    pub(crate) bytes: Vec<u8>,
    pub(crate) request_len: u64,
    /// A large response record and its length.
    pub(crate) spooled: Option<(File, u64)>,
    pub(crate) entry: Entry,
    payload_digest: Digest,
}

impl Prepared {
    /// The digest of the payload; for a revisit, the original's.
    pub fn payload_digest(&self) -> Digest {
        self.payload_digest
    }

    /// The bytes that both records take in the archive.
    #[expect(clippy::len_without_is_empty, reason = "it is never empty")]
    pub fn len(&self) -> u64 {
        self.bytes.len() as u64 + self.spooled.as_ref().map_or(0, |(_, length)| *length)
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("len", &self.len()).finish_non_exhaustive()
    }
}
