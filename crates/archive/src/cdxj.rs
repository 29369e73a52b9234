//! Lines of a CDXJ index, spelled byte for byte as `cdxj-indexer` spells them.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::SystemTime;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::{http, surt};

/// What a revisit has in place of a media type.
const REVISIT: &str = "warc/revisit";

/// An index line up to the record's place, which only the writer knows.
pub(crate) struct Entry(String);

impl Entry {
    pub(crate) fn new(url: &str, date: &str, revisit: bool, http_head: &[u8], digest: Option<&str>) -> Self {
        let mut line = surt::key(url);
        line.reserve(url.len() + 256);
        line.push(' ');
        line.extend(date.chars().filter(char::is_ascii_digit).take(14));
        line.push_str(" {\"url\": ");
        push_string(&mut line, url);

        let mut entry = Self(line);
        if revisit {
            entry.add("mime", REVISIT);
        } else if let Some(value) = http::header(http_head, "content-type") {
            let value = String::from_utf8_lossy(value);
            entry
                .add("mime", value.split(|c: char| c == ';' || c.is_whitespace()).next().unwrap_or_default());
        }
        if let Some(status) = http::status(http_head) {
            entry.add("status", &status.to_string());
        }
        if let Some(digest) = digest {
            entry.add("digest", digest);
        }
        entry
    }

    /// The whole line, without its line end.
    pub(crate) fn line(mut self, file_name: &str, offset: u64, length: u64) -> String {
        let _ = write!(self.0, r#", "length": "{length}", "offset": "{offset}""#);
        self.add("filename", file_name);
        self.0.push('}');
        self.0
    }

    fn add(&mut self, name: &str, value: &str) {
        self.0.extend([", \"", name, "\": "]);
        push_string(&mut self.0, value);
    }
}

/// The record's offset in a line that [`Entry::line`] made.
pub(crate) fn offset_in(line: &str) -> Option<u64> {
    line.rsplit_once(r#", "offset": ""#)?.1.split_once('"')?.0.parse().ok()
}

/// The time in a line that [`Entry::line`] made.
pub(crate) fn time_in(line: &str) -> Option<SystemTime> {
    let time = DateTime::strptime("%Y%m%d%H%M%S", line.split(' ').nth(1)?).ok()?;
    TimeZone::UTC.to_timestamp(time).ok()?.try_into().ok()
}

/// What a lookup needs of an index line.
pub(crate) struct Line<'a> {
    pub(crate) url: Cow<'a, str>,
    pub(crate) offset: u64,
    /// `None` for a revisit, which holds no payload.
    pub(crate) payload_digest: Option<String>,
    /// Whether it is a response with status 200 that is labelled HTML.
    pub(crate) is_page: bool,
}

/// Reads a line that [`Entry::line`] made.
pub(crate) fn parse(line: &str) -> Option<Line<'_>> {
    #[derive(Deserialize)]
    struct Fields<'a> {
        #[serde(borrow)]
        url: Cow<'a, str>,
        mime: Option<String>,
        digest: Option<String>,
        status: Option<&'a str>,
    }
    let Fields { url, mime, digest, status } =
        serde_json::from_str(&line[line.find(" {\"url\": ")?..]).ok()?;
    let payload_digest = digest.filter(|_| mime.as_deref() != Some(REVISIT));
    let is_html =
        |mime: String| ["text/html", "application/xhtml+xml"].iter().any(|it| mime.eq_ignore_ascii_case(it));
    let is_page = status == Some("200") && mime.is_some_and(is_html);
    Some(Line { url, offset: offset_in(line)?, payload_digest, is_page })
}

/// Appends a JSON string in pure ASCII.
fn push_string(line: &mut String, text: &str) {
    for c in serde_json::Value::from(text).to_string().chars() {
        if c < '\x7f' {
            line.push(c);
        } else {
            line.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
}
