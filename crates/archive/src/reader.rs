//! Reads records in bounded memory.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use crate::cdxj::Entry;
use crate::error::Context;
use crate::fields::{self, MAX_HEAD};
use crate::members::{Members, damage};
use crate::{Digest, Error, Original, Truncated, http};

/// More than the line ends that any tool puts after a block.
const MAX_RECORD_END: u64 = 16;

/// A record's `WARC-Type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Describes the file that it starts.
    Warcinfo,
    /// An HTTP request.
    Request,
    /// An HTTP response with its body, or a `resource` record of a web URL, which reads as an answer with status 200.
    Response,
    /// An answer whose body is that of an earlier response.
    Revisit,
    /// A type that this crate does not write.
    Other,
}

/// Reads a `.warc.gz` file that has one gzip member for each record, or a `.warc` file, of WARC 1.0 or 1.1.
///
/// Gzip checksums and lengths are checked; digests are left to [`verify`](crate::verify()).
pub struct Reader {
    path: PathBuf,
    members: Members,
    /// Where the current record starts.
    offset: u64,
    state: State,
}

enum State {
    BetweenRecords,
    InBlock { left: u64 },
    Failed,
}

impl Reader {
    /// Reads from the first record.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_at(path, 0)
    }

    /// Reads from the record that starts at `offset`.
    pub fn open_at(path: &Path, offset: u64) -> Result<Self, Error> {
        let members = File::open(path).and_then(Members::new).cannot("read", path)?;
        let mut reader = Self { path: path.into(), members, offset, state: State::BetweenRecords };
        reader.seek(offset)?;
        Ok(reader)
    }

    /// Goes to the record that starts at `offset`. What is unread of the last one is neither inflated nor checked.
    pub fn seek(&mut self, offset: u64) -> Result<(), Error> {
        (self.offset, self.state) = (offset, State::BetweenRecords);
        self.members.seek(offset).map_err(|error| self.fail(error))
    }

    /// The next record, skipping what is unread of the last one. After an error, calls fail until a [`seek`](Self::seek).
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        let heads = self.skip_block().and_then(|()| self.read_heads()).map_err(|error| self.fail(error))?;
        Ok(heads.map(|heads| self.attach(heads)))
    }

    /// The record whose heads were read last.
    pub(crate) fn attach(&mut self, Heads { kind, fields, http_head }: Heads) -> Record<'_> {
        Record { reader: self, kind, fields, http_head }
    }

    fn read_heads(&mut self) -> io::Result<Option<Heads>> {
        self.members.skip_separator()?;
        self.offset = self.members.offset();
        if !self.members.advance()? {
            return Ok(None);
        }
        let head = read_head(&mut self.members)?;
        let fields = String::from_utf8_lossy(&head).into_owned();
        if !fields.starts_with("WARC/") {
            return Err(damage("it is not a WARC record"));
        }
        let length = fields::find(&fields, "Content-Length").and_then(|length| length.parse().ok());
        let mut block = (&mut self.members).take(length.ok_or_else(|| damage("it has no Content-Length"))?);
        let kind = match fields::find(&fields, "WARC-Type").ok_or_else(|| damage("it has no WARC-Type"))? {
            "warcinfo" => Kind::Warcinfo,
            "request" => Kind::Request,
            "response" => Kind::Response,
            "revisit" => Kind::Revisit,
            "resource" if fields::find_uri(&fields, "WARC-Target-URI").is_some_and(is_of_the_web) => {
                let media_type = fields::find(&fields, "Content-Type").unwrap_or("application/octet-stream");
                let http_head = format!("HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n").into();
                self.state = State::InBlock { left: block.limit() };
                return Ok(Some(Heads { kind: Kind::Response, fields, http_head }));
            }
            _ => Kind::Other,
        };
        let is_http = match fields::find(&fields, "Content-Type") {
            Some(media_type) => {
                media_type.get(..16).is_some_and(|it| it.eq_ignore_ascii_case("application/http"))
            }
            None => {
                kind == Kind::Response
                    && fields::find_uri(&fields, "WARC-Target-URI").is_some_and(is_of_the_web)
            }
        };
        let http_head = if is_http { read_head(&mut block)? } else { Vec::new() };
        self.state = State::InBlock { left: block.limit() };
        Ok(Some(Heads { kind, fields, http_head }))
    }

    /// The next bytes of the block. There are none only when the whole record has proved intact.
    fn fill_block(&mut self) -> io::Result<&[u8]> {
        match self.state {
            State::BetweenRecords => Ok(&[]),
            State::Failed => Err(damage("reading stopped at an earlier error")),
            State::InBlock { left: 0 } => {
                self.state = State::Failed;
                self.check_record_end()?;
                self.state = State::BetweenRecords;
                Ok(&[])
            }
            State::InBlock { left } => match self.members.fill_buf()? {
                [] => Err(damage("it is shorter than its Content-Length")),
                bytes => Ok(&bytes[..left.min(bytes.len() as u64) as usize]),
            },
        }
    }

    fn check_record_end(&mut self) -> io::Result<()> {
        if !self.members.is_compressed() {
            return match self.members.fill_buf()? {
                [b'\r' | b'\n', ..] => Ok(()),
                [] => Err(damage("the file is cut short")),
                _ => Err(damage("it is longer than its Content-Length")),
            };
        }
        let mut rest = Vec::new();
        (&mut self.members).take(MAX_RECORD_END).read_to_end(&mut rest)?;
        match rest.trim_ascii_start() {
            [] if (rest.len() as u64) < MAX_RECORD_END => Ok(()),
            next if next.starts_with(b"WARC/") => Err(damage(
                "several records share its gzip member, so none can be found by itself; unpack the file with gunzip",
            )),
            _ => Err(damage("its gzip member is not exactly one record")),
        }
    }

    fn consume_block(&mut self, amount: usize) {
        if let State::InBlock { left } = &mut self.state {
            *left -= amount as u64;
            self.members.consume(amount);
        }
    }

    fn drain_block(&mut self, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        while let piece @ [_, ..] = self.fill_block()? {
            take(piece);
            let amount = piece.len();
            self.consume_block(amount);
        }
        Ok(())
    }

    fn skip_block(&mut self) -> io::Result<()> {
        self.drain_block(|_| {})
    }

    fn fail(&mut self, cause: io::Error) -> Error {
        self.state = State::Failed;
        let path = self.path.clone();
        match cause.kind() {
            io::ErrorKind::InvalidData => {
                Error::Damaged { path, offset: self.offset, reason: cause.to_string() }
            }
            _ => Error::Io { action: "read", path, cause },
        }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("path", &self.path)
            .field("offset", &self.offset)
            .finish_non_exhaustive()
    }
}

fn is_of_the_web(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

/// Reads up to and including the first empty line, or to the end.
fn read_head(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut source, mut head) = (source.take(MAX_HEAD as u64 + 1), Vec::with_capacity(1024));
    while source.read_until(b'\n', &mut head)? > 0 && !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
    }
    if head.len() > MAX_HEAD { Err(damage("its head is larger than 16 MiB")) } else { Ok(head) }
}

/// All that is read of a record before its payload.
pub(crate) struct Heads {
    kind: Kind,
    fields: String,
    http_head: Vec<u8>,
}

/// One record. [`Read`] gives its payload: the block after any HTTP head, with the content coding kept.
#[derive(Debug)]
pub struct Record<'a> {
    reader: &'a mut Reader,
    kind: Kind,
    fields: String,
    http_head: Vec<u8>,
}

impl Record<'_> {
    /// The record's type.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where the record's gzip member starts in the file.
    pub fn offset(&self) -> u64 {
        self.reader.offset
    }

    /// Skips what is unread, and returns the length of the record's gzip member.
    pub fn finish(mut self) -> Result<u64, Error> {
        self.drain(|_| {})
    }

    /// The WARC field of this name, in any letter case.
    pub fn field(&self, name: &str) -> Option<&str> {
        fields::find(&self.fields, name)
    }

    /// The URL that was asked for.
    pub fn url(&self) -> Option<&str> {
        fields::find_uri(&self.fields, "WARC-Target-URI")
    }

    /// When the exchange began.
    pub fn date(&self) -> Option<SystemTime> {
        self.time("WARC-Date")
    }

    /// The stated SHA-256 of the payload; for a revisit, the original's.
    pub fn payload_digest(&self) -> Option<Digest> {
        Digest::parse(self.field("WARC-Payload-Digest")?)
    }

    /// Why the body is cut, if it is. A revisit has no body of its own to be cut.
    pub fn truncated(&self) -> Option<Truncated> {
        self.field("WARC-Truncated").filter(|_| self.kind != Kind::Revisit).map(Truncated::from_word)
    }

    /// For a revisit, the response that holds its body.
    pub fn original(&self) -> Option<Original> {
        let url = self.refers_to_url()?;
        Some(Original::new(url, self.time("WARC-Refers-To-Date")?, self.payload_digest()?))
    }

    /// The title that the capture was given.
    pub fn title(&self) -> Option<String> {
        Some(percent_decode_str(self.field(fields::TITLE)?).decode_utf8_lossy().into_owned())
    }

    /// Whether the capture belongs in lists of pages.
    pub fn listed(&self) -> bool {
        self.field(fields::LISTED) == Some("yes")
    }

    /// The HTTP status. A revisit for a 304 stores no HTTP head, and so has none.
    pub fn status(&self) -> Option<u16> {
        http::status(&self.http_head)
    }

    /// The first HTTP header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        http::header(&self.http_head, name)
    }

    /// All HTTP headers, in order.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        http::headers(&self.http_head)
    }

    /// The stored HTTP head with its closing empty line, or nothing if there is none.
    pub fn http_head(&self) -> &[u8] {
        &self.http_head
    }

    pub(crate) fn refers_to_url(&self) -> Option<&str> {
        fields::find_uri(&self.fields, "WARC-Refers-To-Target-URI")
    }

    /// For a revisit, its original's payload digest as it is spelled. For a 304, other tools state that of no body.
    pub(crate) fn refers_to_digest(&self) -> Option<&str> {
        let is_304 = self.field("WARC-Profile").is_some_and(|it| it.contains("server-not-modified"));
        self.field("WARC-Payload-Digest").filter(|_| !is_304 || self.original().is_some())
    }

    /// The part of the block that is an HTTP head.
    pub(crate) fn stored_http_head(&self) -> &[u8] {
        if self.field("WARC-Type") == Some("resource") { &[] } else { &self.http_head }
    }

    /// Whether the payload may still have its chunk framing, which this crate never stores.
    pub(crate) fn is_chunked(&self) -> bool {
        self.header("transfer-encoding").is_some_and(|it| it.to_ascii_lowercase().ends_with(b"chunked"))
    }

    /// Whether the body is cut, before any of it is read. Other tools do not always say so.
    pub(crate) fn is_cut(&self) -> bool {
        // Some tools store a body decoded, under its old headers.
        let is_short = || {
            let stated = self.header("content-length").and_then(http::decimal);
            stated.is_some_and(|stated| stated > self.unread_length())
                && !self.is_chunked()
                && (self.header("content-encoding").is_none() || self.unread_length() == 0)
        };
        self.truncated().is_some()
            || self.kind == Kind::Response && (is_short() || self.field("WARC-Segment-Number").is_some())
    }

    /// How much of the payload is left.
    pub(crate) fn unread_length(&self) -> u64 {
        if let State::InBlock { left } = self.reader.state { left } else { 0 }
    }

    /// Lets go of the reader, which stays at the payload until [`Reader::attach`].
    pub(crate) fn detach(self) -> Heads {
        Heads { kind: self.kind, fields: self.fields, http_head: self.http_head }
    }

    /// Gives `take` the rest of the payload, and returns the length of the gzip member.
    pub(crate) fn drain(&mut self, take: impl FnMut(&[u8])) -> Result<u64, Error> {
        self.reader.drain_block(take).map_err(|error| self.reader.fail(error))?;
        Ok(self.reader.members.offset() - self.reader.offset)
    }

    /// `None` for the records that an index leaves out.
    pub(crate) fn index_entry(&self) -> Option<Entry> {
        matches!(self.kind, Kind::Response | Kind::Revisit).then_some(())?;
        let (revisit, digest) = (self.kind == Kind::Revisit, self.field("WARC-Payload-Digest"));
        Some(Entry::new(self.url()?, self.field("WARC-Date")?, revisit, &self.http_head, digest))
    }

    fn time(&self, name: &str) -> Option<SystemTime> {
        self.field(name)?.parse::<Timestamp>().ok()?.try_into().ok()
    }
}

impl Read for Record<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.reader.fill_block().and_then(|mut bytes| bytes.read(out)) {
            Ok(count) => {
                self.reader.consume_block(count);
                Ok(count)
            }
            Err(error) => Err(io::Error::new(io::ErrorKind::InvalidData, self.reader.fail(error))),
        }
    }
}
