//! Inflates a file one gzip member at a time, and knows where each one starts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use flate2::{Decompress, FlushDecompress, Status};

const BUFFER: usize = 32 << 10;
/// Enough for the usual heads, which are all that some readers want.
const FIRST_PIECE: usize = 2 << 10;

/// Reads as the current member's content, and ends once its checksum has held.
pub(crate) struct Members {
    file: BufReader<File>,
    /// `None` between members.
    inflate: Option<Decompress>,
    plain: Box<[u8]>,
    unread: Range<usize>,
    offset: u64,
}

pub(crate) fn damage(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

impl Members {
    pub(crate) fn new(file: File) -> Self {
        let file = BufReader::with_capacity(BUFFER, file);
        Self { file, inflate: None, plain: vec![0; BUFFER].into(), unread: 0..0, offset: 0 }
    }

    /// Goes to the start of a member, keeping what is buffered if that is near.
    pub(crate) fn seek(&mut self, offset: u64) -> io::Result<()> {
        let distance =
            offset.checked_signed_diff(self.offset).ok_or_else(|| damage("no file is that long"))?;
        self.file.seek_relative(distance)?;
        (self.inflate, self.unread, self.offset) = (None, 0..0, offset);
        Ok(())
    }

    /// How far the file is read; between members, where the next one starts.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Enters the next member, unless the file ends.
    pub(crate) fn advance(&mut self) -> io::Result<bool> {
        let more = !self.file.fill_buf()?.is_empty();
        self.inflate = more.then(|| Decompress::new_gzip(15));
        Ok(more)
    }
}

impl BufRead for Members {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty()
            && let Some(inflate) = &mut self.inflate
        {
            let (read_before, made_before) = (inflate.total_in(), inflate.total_out());
            let room = if made_before == 0 { FIRST_PIECE } else { BUFFER };
            let status = inflate
                .decompress(self.file.fill_buf()?, &mut self.plain[..room], FlushDecompress::None)
                .map_err(|error| damage(&format!("it is not intact gzip data ({error})")))?;
            let (read, made) = (inflate.total_in() - read_before, inflate.total_out() - made_before);
            self.file.consume(read as usize);
            self.offset += read;
            self.unread = 0..made as usize;
            if status == Status::StreamEnd {
                self.inflate = None;
            } else if read == 0 && made == 0 {
                return Err(damage("the file is cut short"));
            }
        }
        Ok(&self.plain[self.unread.clone()])
    }

    fn consume(&mut self, amount: usize) {
        self.unread.start += amount;
    }
}

impl Read for Members {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
