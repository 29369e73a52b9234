//! Walks the XML of a sitemap, an index or a feed.

use std::collections::VecDeque;
use std::io::{self, BufReader, Chain, Cursor, Read, Take};
use std::sync::Arc;

use quick_xml::events::{BytesStart, Event};

use crate::format::Root;
use crate::record::{Record, base_inside};
use crate::{Entry, Error};

/// The XML parser holds a whole tag, text or comment, and the name of each open element. Once it may hold this
/// many bytes of either, a new parser takes over.
const MAX_HELD: usize = 1 << 20;

/// What the previous parser left unfinished, then the rest of the file.
type Input<R> = Take<Chain<Cursor<Vec<u8>>, BufReader<R>>>;

fn parser<R: Read>(unfinished: Vec<u8>, rest: BufReader<R>) -> quick_xml::Reader<Input<R>> {
    let mut parser = quick_xml::Reader::from_reader(Cursor::new(unfinished).chain(rest).take(0));
    let config = parser.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    parser
}

pub(crate) struct Entries<R> {
    /// `None` only while it is being replaced.
    parser: Option<quick_xml::Reader<Input<R>>>,
    /// At most what the parser keeps of open elements.
    held: usize,
    buffer: Vec<u8>,
    document: Document,
    /// Held back while the entries before it are handed out.
    error: Option<Error>,
}

impl<R: Read> Entries<R> {
    pub(crate) fn new(source: R) -> Self {
        let parser = Some(parser(Vec::new(), BufReader::new(source)));
        Entries { parser, held: 0, buffer: Vec::new(), document: Document::default(), error: None }
    }

    pub(crate) fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        loop {
            if let Some(entry) = self.document.ready.pop_front() {
                return Ok(Some(entry));
            }
            match self.error.take().map_or_else(|| self.step(), Err) {
                Ok(()) => {}
                // What follows a whole document is junk, however it ends.
                Err(error) if self.document.closed && !matches!(error, Error::TooLarge) => {
                    return Ok(None);
                }
                Err(error) => {
                    let Some(record) = self.document.record.take() else { return Err(error) };
                    self.document.ready.extend(record.salvage());
                    self.error = Some(error);
                }
            }
        }
    }

    /// Takes one event. The end of the input is an error here, as the document may still be open.
    fn step(&mut self) -> Result<(), Error> {
        if self.held > MAX_HELD {
            self.replace_parser(Vec::new());
        }
        let parser = self.parser.as_mut().ok_or(Error::Cut)?;
        parser.get_mut().set_limit(MAX_HELD as u64);
        self.buffer.clear();
        let event = parser.read_event_into(&mut self.buffer);
        if parser.get_ref().limit() == 0 {
            self.document.record.iter_mut().for_each(Record::overflow);
            self.replace_parser(unfinished(&self.buffer));
            return Ok(());
        }
        match event.map_err(|error| explain(error, parser.get_mut()))? {
            Event::Start(tag) => {
                self.held += size_of::<usize>() + tag.name().into_inner().len();
                self.document.start(&tag);
            }
            Event::Empty(tag) => {
                self.document.start(&tag);
                self.document.end(tag.name().into_inner());
            }
            Event::End(tag) => self.document.end(tag.name().into_inner()),
            Event::Text(text) => self.document.text(&text),
            Event::CData(text) => self.document.text(&text),
            // As in an HTML attribute, so that `?a=1&copy=2;` stays as it is.
            Event::GeneralRef(name) => {
                self.document.text(&htmlize::unescape_attribute(format!("&{};", &*name)))
            }
            Event::Eof => return Err(Error::Cut),
            _ => {}
        }
        Ok(())
    }

    fn replace_parser(&mut self, unfinished: Vec<u8>) {
        let rest = self.parser.take().map(|old| old.into_inner().into_inner().into_inner().1);
        (self.parser, self.held) = (rest.map(|rest| parser(unfinished, rest)), 0);
    }
}

/// What a new parser needs of an event that was too long: how it began, and the last bytes, which may be part of
/// a character or of the closing mark. The rest of a long tag passes for text.
fn unfinished(event: &[u8]) -> Vec<u8> {
    let opening = [&b"<!--"[..], b"<![CDATA["].into_iter().find(|opening| event.starts_with(opening));
    let last = event[..event.len().saturating_sub(2)].iter().rposition(|byte| byte & 0xC0 != 0x80);
    [opening.unwrap_or_default(), &event[last.unwrap_or_default()..]].concat()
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
    root: Option<Root>,
    /// The root has ended. Entries or another root may still follow, where files were appended to or joined.
    closed: bool,
    /// The `xml:base` of a feed's root or channel.
    base: String,
    record: Option<Record>,
    ready: VecDeque<Entry>,
}

impl Document {
    fn start(&mut self, tag: &BytesStart<'_>) {
        let name = tag.name().into_inner();
        match (self.root, &mut self.record) {
            (_, Some(record)) if !record.is_followed_by(name) => record.start(tag),
            (Some(root @ Root::Rss), _) if name == "channel" => {
                self.base = base_inside(root, &self.base, tag)
            }
            (Some(root), record) if !self.closed || Root::named(name).is_none() => {
                if let Some(previous) = std::mem::replace(record, Record::open(root, tag, &self.base)) {
                    self.ready.extend(previous.finish());
                }
            }
            _ => {
                (self.root, self.closed) = (Root::named(name), false);
                self.base = self.root.map(|root| base_inside(root, "", tag)).unwrap_or_default();
            }
        }
    }

    fn text(&mut self, piece: &str) {
        if let Some(record) = &mut self.record {
            record.text(piece);
        }
    }

    fn end(&mut self, name: &str) {
        let ends_root = self.root.is_some() && Root::named(name) == self.root;
        self.closed |= ends_root;
        if let Some(record) = self.record.take_if(|record| ends_root || record.end(name)) {
            self.ready.extend(record.finish());
        }
    }
}
