//! The head of a WARC record: its version line and named fields.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::io;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use uuid::Uuid;

use crate::Digest;

/// Marks a capture that belongs in page lists.
pub(crate) const LISTED: &str = "Frontier-Listed";
/// A page's title, percent-encoded, since some readers take only ASCII in fields.
pub(crate) const TITLE: &str = "Frontier-Title";
/// What follows every block.
pub(crate) const RECORD_END: &[u8] = b"\r\n\r\n";
/// The most that a WARC head or an HTTP head may take.
pub(crate) const MAX_HEAD: usize = 16 << 20;

const MAX_TITLE: usize = 1024;

/// Builds a record's head. Values must hold no line break.
pub(crate) struct Fields(String);

impl Fields {
    pub(crate) fn new(kind: &str, id: Uuid, date: &str) -> Self {
        let mut text = String::with_capacity(768);
        text.push_str("WARC/1.1\r\n");
        let mut fields = Self(text);
        fields.add("WARC-Type", kind).add_id("WARC-Record-ID", id).add("WARC-Date", date);
        fields
    }

    pub(crate) fn add(&mut self, name: &str, value: impl Display) -> &mut Self {
        // Writing to a `String` cannot fail.
        let _ = write!(self.0, "{name}: {value}\r\n");
        self
    }

    pub(crate) fn add_id(&mut self, name: &str, id: Uuid) -> &mut Self {
        self.add(name, format_args!("<{}>", id.urn()))
    }

    pub(crate) fn finish(mut self, block: Digest, length: u64) -> Vec<u8> {
        self.add("WARC-Block-Digest", block).add("Content-Length", length);
        self.0.push_str("\r\n");
        self.0.into_bytes()
    }
}

/// The value of the first `name: value` line with this name.
pub(crate) fn find<'a>(lines: &'a str, name: &str) -> Option<&'a str> {
    lines.lines().find_map(|line| {
        let (start, rest) = line.split_at_checked(name.len())?;
        Some(rest.strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(name))?.trim())
    })
}

/// As [`find`], without the angle brackets that the grammar of WARC 1.0 puts around a URI.
pub(crate) fn find_uri<'a>(lines: &'a str, name: &str) -> Option<&'a str> {
    let value = find(lines, name)?;
    Some(value.strip_prefix('<').and_then(|it| it.strip_suffix('>')).unwrap_or(value))
}

pub(crate) fn parse_id(text: &str) -> Option<Uuid> {
    text.trim_matches(['<', '>']).parse().ok()
}

/// A time in UTC, to the millisecond.
pub(crate) fn date(time: SystemTime) -> io::Result<String> {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    Ok(PRINTER.timestamp_to_string(&Timestamp::try_from(time).map_err(io::Error::other)?))
}

/// A URL as a field holds it. One that came from a URL parser stays as it is.
pub(crate) fn uri(url: &str) -> Cow<'_, str> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ');
    utf8_percent_encode(url, ESCAPED).into()
}

pub(crate) fn title(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    let text = text.trim();
    utf8_percent_encode(&text[..text.floor_char_boundary(MAX_TITLE)], ESCAPED)
}
