//! A sitemap that is one URL a line.

use std::io::{self, BufRead, BufReader, Read};

use crate::{Entry, Error, Kind, MAX_FIELD};

/// The line without blanks and quotes around it, if that is a full http or https URL.
pub(crate) fn url(line: &str) -> Option<&str> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{FEFF}');
    let line =
        ['"', '\''].iter().find_map(|&quote| line.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(line);
    let (scheme, rest) = line.split_once("://")?;
    let is_web = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    (is_web && !rest.is_empty()).then_some(line)
}

/// A field without outer blanks or control characters. A browser too drops tabs and line breaks from a URL.
pub(crate) fn clean(field: &str) -> String {
    let mut field = field.trim_matches(|c: char| c.is_whitespace() || c.is_control()).to_owned();
    field.retain(|c| !c.is_control());
    field
}

pub(crate) struct Entries<R> {
    source: BufReader<R>,
    line: Vec<u8>,
}

impl<R: Read> Entries<R> {
    pub(crate) fn new(source: R) -> Self {
        Entries { source: BufReader::new(source), line: Vec::new() }
    }

    pub(crate) fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        while self.read_line().map_err(Error::from_io)? {
            if let Some(loc) =
                url(&String::from_utf8_lossy(&self.line)).filter(|_| self.line.len() <= MAX_FIELD)
            {
                // A spreadsheet's further columns follow a tab.
                let loc = clean(loc.split('\t').next().unwrap_or(loc));
                return Ok(Some(Entry {
                    kind: Kind::Page,
                    loc,
                    lastmod: None,
                    changefreq: None,
                    priority: None,
                    alternates: Vec::new(),
                    is_id: false,
                }));
            }
        }
        Ok(None)
    }

    /// Reads up to a CR or LF, keeping just enough of a long line to know it. False at the end.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        loop {
            let chunk = match self.source.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                chunk => chunk?,
            };
            let end = chunk.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
            let len = end.unwrap_or(chunk.len());
            self.line.extend_from_slice(&chunk[..len.min(MAX_FIELD + 1 - self.line.len())]);
            self.source.consume(len + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
