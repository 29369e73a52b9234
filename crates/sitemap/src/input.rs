//! Turns a source's bytes into UTF-8: undoes gzip, enforces the size limit, decodes.

use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::read::MultiGzDecoder;
use quick_xml::events::Event;

use crate::MAX_BYTES;

/// How far into the text its root element or first URL may be.
const FORMAT_HEAD: usize = 64 << 10;
/// How far into the bytes the XML declaration may be.
const DECLARATION_HEAD: usize = 1 << 10;

pub(crate) type Text<R> = Peeked<DecodeReaderBytes<Peeked<Unpacked<R>>, Vec<u8>>>;

pub(crate) fn open<R: Read>(source: R, charset: Option<&'static Encoding>) -> Text<R> {
    let source = Peeked::new(source, 2);
    let packing = match source.head() {
        [0x1F, 0x8B] => Packing::Gzip(Box::new(MultiGzDecoder::new(source))),
        _ => Packing::Plain(source),
    };
    let bytes = Peeked::new(Unpacked { packing, left: MAX_BYTES }, DECLARATION_HEAD);
    let encoding = match Encoding::for_bom(bytes.head()) {
        Some((encoding, _)) => encoding,
        None => charset.or_else(|| declared_encoding(bytes.head())).unwrap_or(UTF_8),
    };
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(bytes);
    Peeked::new(text, FORMAT_HEAD)
}

fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(head);
    let mut reader = quick_xml::Reader::from_str(&head[head.find("<?xml ")?..]);
    let Event::Decl(declaration) = reader.read_event().ok()? else { return None };
    // A declaration that reads as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

/// A reader whose start can be looked at first. An error met on the way comes after that start.
pub(crate) struct Peeked<R> {
    head: Cursor<Vec<u8>>,
    error: Option<io::Error>,
    rest: R,
}

impl<R: Read> Peeked<R> {
    fn new(mut rest: R, len: usize) -> Self {
        let mut head = Vec::new();
        let error = rest.by_ref().take(len as u64).read_to_end(&mut head).err();
        Peeked { head: Cursor::new(head), error, rest }
    }

    pub(crate) fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// Starts reading at this offset of the head.
    pub(crate) fn skip(&mut self, offset: usize) {
        self.head.set_position(offset as u64);
    }

    pub(crate) fn into_error(self) -> Option<io::Error> {
        self.error
    }
}

impl<R: Read> Read for Peeked<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buf)? {
            0 if !buf.is_empty() => self.error.take().map_or_else(|| self.rest.read(buf), Err),
            read => Ok(read),
        }
    }
}

enum Packing<R> {
    Plain(Peeked<R>),
    Gzip(Box<MultiGzDecoder<Peeked<R>>>),
}

/// The bytes after gzip, failing with `FileTooLarge` once they pass the limit.
pub(crate) struct Unpacked<R> {
    packing: Packing<R>,
    left: usize,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        // One byte more tells a file that ends at the limit from one that goes on.
        let len = buf.len().min(self.left.max(1));
        let read = match &mut self.packing {
            Packing::Plain(source) => source.read(&mut buf[..len])?,
            Packing::Gzip(source) => source.read(&mut buf[..len])?,
        };
        self.left = self.left.checked_sub(read).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(read)
    }
}
