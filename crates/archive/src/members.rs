//! Inflates a file one gzip member at a time, and knows where each one starts. A file that is not compressed is
//! given as it is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::ops::Range;

use flate2::bufread::GzDecoder;

const BUFFER: usize = 32 << 10;
/// Enough for the usual heads, which are all that some readers want.
const FIRST_PIECE: usize = 2 << 10;

/// Reads as the current member's content, and ends once its checksum has held.
pub(crate) struct Members {
    /// One for all members: a new one for each would fragment the heap.
    decoder: GzDecoder<Input>,
    /// How much to inflate next; nothing between members.
    room: usize,
    plain: Box<[u8]>,
    unread: Range<usize>,
    is_compressed: bool,
}

pub(crate) fn damage(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

impl Members {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(BUFFER, file);
        let is_compressed = !file.fill_buf()?.starts_with(b"WARC/");
        let mut decoder = GzDecoder::new(Input::default());
        decoder.get_mut().file = Some(file);
        Ok(Self { decoder, room: 0, plain: vec![0; BUFFER].into(), unread: 0..0, is_compressed })
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// Passes the line ends that part the records of a file that is not compressed.
    pub(crate) fn skip_separator(&mut self) -> io::Result<()> {
        while !self.is_compressed && matches!(self.fill_buf()?, [b'\r' | b'\n', ..]) {
            self.consume(1);
        }
        Ok(())
    }

    /// Goes to the start of a member, keeping what is buffered if that is near.
    pub(crate) fn seek(&mut self, offset: u64) -> io::Result<()> {
        let input = self.decoder.get_mut();
        let distance =
            offset.checked_signed_diff(input.offset).ok_or_else(|| damage("no file is that long"))?;
        input.file.iter_mut().try_for_each(|file| file.seek_relative(distance))?;
        (input.offset, self.room, self.unread) = (offset, 0, 0..0);
        Ok(())
    }

    /// How far the file is read; between members, where the next one starts.
    pub(crate) fn offset(&self) -> u64 {
        self.decoder.get_ref().offset
    }

    /// Enters the next member, unless the file ends.
    pub(crate) fn advance(&mut self) -> io::Result<bool> {
        if self.decoder.get_mut().fill_buf()?.is_empty() {
            return Ok(false);
        }
        if self.is_compressed {
            let input = mem::take(self.decoder.get_mut());
            self.decoder.reset(input);
            self.room = FIRST_PIECE;
        }
        Ok(true)
    }
}

impl BufRead for Members {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if !self.is_compressed {
            return self.decoder.get_mut().fill_buf();
        }
        if self.unread.is_empty() && self.room > 0 {
            let made =
                self.decoder.read(&mut self.plain[..self.room]).map_err(|error| match error.kind() {
                    _ if error.raw_os_error().is_some() => error,
                    io::ErrorKind::UnexpectedEof => damage("the file is cut short"),
                    _ => damage(&format!("it is not intact gzip data ({error})")),
                })?;
            self.unread = 0..made;
            self.room = if made == 0 { 0 } else { BUFFER };
        }
        Ok(&self.plain[self.unread.clone()])
    }

    fn consume(&mut self, amount: usize) {
        match self.is_compressed {
            true => self.unread.start += amount,
            false => self.decoder.get_mut().consume(amount),
        }
    }
}

impl Read for Members {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, out)
    }
}

/// The file and the place in it. The default is empty, and stands in while the decoder is reset.
#[derive(Default)]
struct Input {
    file: Option<BufReader<File>>,
    offset: u64,
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.file.as_mut().map_or(Ok(&[]), BufRead::fill_buf)
    }

    fn consume(&mut self, amount: usize) {
        self.file.iter_mut().for_each(|file| file.consume(amount));
        self.offset += amount as u64;
    }
}

impl Read for Input {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, out)
    }
}

fn read_buffered(source: &mut impl BufRead, out: &mut [u8]) -> io::Result<usize> {
    let count = source.fill_buf()?.read(out)?;
    source.consume(count);
    Ok(count)
}
