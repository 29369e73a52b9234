//! Walks the XML of a sitemap, an index or a feed.

use std::io::{self, BufReader, Read, Take};
use std::sync::Arc;

use quick_xml::events::{BytesStart, Event};

use crate::format::Root;
use crate::record::Record;
use crate::{Entry, Error};

/// The XML parser holds a whole tag or text, and remembers each open element. These bound its memory.
const MAX_EVENT: u64 = 8 << 20;
const MAX_OPEN: usize = 100_000;

pub(crate) struct Entries<R> {
    reader: quick_xml::Reader<Take<BufReader<R>>>,
    buffer: Vec<u8>,
    document: Document,
    /// Held back while the entry before it is handed out.
    error: Option<Error>,
}

impl<R: Read> Entries<R> {
    pub(crate) fn new(source: R) -> Self {
        let mut reader = quick_xml::Reader::from_reader(BufReader::new(source).take(MAX_EVENT));
        let config = reader.config_mut();
        config.allow_dangling_amp = true;
        config.allow_unmatched_ends = true;
        config.check_end_names = false;
        config.expand_empty_elements = true;
        Entries { reader, buffer: Vec::new(), document: Document::default(), error: None }
    }

    pub(crate) fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        loop {
            match self.error.take().map_or_else(|| self.step(), Err) {
                Ok(None) => {}
                Ok(entry) => return Ok(entry),
                // What follows a whole document is junk, however it ends.
                Err(error) if self.document.is_closed() && !matches!(error, Error::TooLarge) => {
                    return Ok(None);
                }
                Err(error) => {
                    let Some(entry) = self.document.record.take().and_then(Record::salvage) else {
                        return Err(error);
                    };
                    self.error = Some(error);
                    return Ok(Some(entry));
                }
            }
        }
    }

    /// Takes one event. The end of the input is an error here, as the document may still be open.
    fn step(&mut self) -> Result<Option<Entry>, Error> {
        self.buffer.clear();
        self.reader.get_mut().set_limit(MAX_EVENT);
        let event = self.reader.read_event_into(&mut self.buffer);
        if self.reader.get_ref().limit() == 0 {
            return Err(Error::Malformed("one tag or text is over 8 MiB".into()));
        }
        match event.map_err(|error| explain(error, self.reader.get_mut()))? {
            Event::Start(_) if self.document.open >= MAX_OPEN => {
                return Err(Error::Malformed(format!("over {MAX_OPEN} elements are never closed")));
            }
            Event::Start(tag) => return Ok(self.document.start(&tag)),
            Event::End(tag) => return Ok(self.document.end(tag.name().into_inner())),
            Event::Text(text) => self.document.text(&text),
            Event::CData(text) => self.document.text(&text),
            // As in an HTML attribute, so that `?a=1&copy=2;` stays as it is.
            Event::GeneralRef(name) => {
                self.document.text(&htmlize::unescape_attribute(format!("&{};", &*name)))
            }
            Event::Eof => return Err(Error::Cut),
            _ => {}
        }
        Ok(None)
    }
}

fn explain(error: quick_xml::Error, rest: &mut impl Read) -> Error {
    match error {
        quick_xml::Error::Io(error) => Error::from_io(
            Arc::try_unwrap(error).unwrap_or_else(|shared| io::Error::new(shared.kind(), shared)),
        ),
        _ if matches!(rest.read(&mut [0]), Ok(0)) => Error::Cut,
        error => Error::Malformed(error.to_string()),
    }
}

#[derive(Default)]
struct Document {
    /// The open root. Another may follow it, where files were joined.
    root: Option<Root>,
    had_root: bool,
    record: Option<Record>,
    open: usize,
}

impl Document {
    fn is_closed(&self) -> bool {
        self.had_root && self.root.is_none()
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Option<Entry> {
        self.open += 1;
        let name = tag.name().into_inner();
        match (self.root, &mut self.record) {
            (_, Some(record)) if !record.is_followed_by(name) => record.start(tag),
            (Some(root), record) => return std::mem::replace(record, Record::open(root, name))?.finish(),
            (None, _) => {
                self.root = Root::named(name);
                self.had_root = true;
            }
        }
        None
    }

    fn text(&mut self, piece: &str) {
        if let Some(record) = &mut self.record {
            record.text(piece);
        }
    }

    fn end(&mut self, name: &str) -> Option<Entry> {
        self.open = self.open.saturating_sub(1);
        if self.root.is_some() && Root::named(name) == self.root {
            self.root = None;
        } else if !self.record.as_mut()?.end(name) {
            return None;
        }
        self.record.take()?.finish()
    }
}
