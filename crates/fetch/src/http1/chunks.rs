//! Chunked framing with bare line feeds, or with no proper end after its zero chunk, which hyper does not accept.

use std::io;

use tokio::io::ReadBuf;

/// hyper reads padding in a size line for ever, and no limit on the body counts it.
const MAX_SIZE_LINE: usize = 1024;

/// Follows the framing just far enough to put a CR before each bare LF in it, and to end the body at its zero chunk.
/// hyper judges the rest.
#[derive(Default)]
pub(crate) struct ChunkMender {
    place: Place,
    after_cr: bool,
    line_length: usize,
}

#[derive(Clone, Copy)]
enum Place {
    Size(u64),
    Extension(u64),
    Data(u64),
    AfterData,
    /// After the zero chunk, with so many bytes of the empty line still to give in place of the trailers.
    Closing(usize),
    Trailers,
    Ended,
}

impl Default for Place {
    fn default() -> Self {
        Self::Size(0)
    }
}

impl ChunkMender {
    /// Whether it has bytes to give without more input.
    pub(crate) fn owes(&self) -> bool {
        matches!(self.place, Place::Closing(_))
    }

    /// Whether the trailers have come too, so that nothing more of this answer will.
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.place, Place::Ended)
    }

    /// Copies what fits, and returns how much of `input` was used.
    pub(crate) fn copy(&mut self, input: &[u8], output: &mut ReadBuf<'_>) -> io::Result<usize> {
        let mut used = 0;
        while used < input.len()
            && output.remaining() > 0
            && !matches!(self.place, Place::Closing(_) | Place::Trailers | Place::Ended)
        {
            if let Place::Data(left) = self.place {
                let count = left.min((input.len() - used).min(output.remaining()) as u64);
                output.put_slice(&input[used..][..count as usize]);
                used += count as usize;
                self.place = if count == left { Place::AfterData } else { Place::Data(left - count) };
                continue;
            }
            if self.line_length > MAX_SIZE_LINE {
                // What came before the damage goes out first.
                return if used > 0 { Ok(used) } else { Err(io::ErrorKind::InvalidData.into()) };
            }
            let byte = if input[used] == b'\n' && !self.after_cr { b'\r' } else { input[used] };
            used += usize::from(byte == input[used]);
            output.put_slice(&[byte]);
            self.after_cr = byte == b'\r';
            self.line_length = if byte == b'\n' { 0 } else { self.line_length + 1 };
            self.place = match (self.place, byte) {
                (Place::Size(0) | Place::Extension(0), b'\n') => Place::Closing(2),
                (Place::Size(size) | Place::Extension(size), b'\n') => Place::Data(size),
                (Place::Size(size), _) => match char::from(byte).to_digit(16) {
                    Some(digit) => Place::Size(size.saturating_mul(16).saturating_add(digit.into())),
                    None => Place::Extension(size),
                },
                (Place::AfterData, b'\n') => Place::Size(0),
                (place, _) => place,
            };
        }
        Ok(used + self.close(&input[used..], output))
    }

    /// Ends the body for hyper, and passes over the trailers that have come. Returns how much of `input` they take.
    fn close(&mut self, input: &[u8], output: &mut ReadBuf<'_>) -> usize {
        if let Place::Closing(owed) = self.place {
            let count = owed.min(output.remaining());
            output.put_slice(&b"\r\n"[2 - owed..][..count]);
            self.place = if count == owed { Place::Trailers } else { Place::Closing(owed - count) };
        }
        let mut used = 0;
        while let (Place::Trailers, Some(byte)) = (self.place, input.get(used)) {
            used += 1;
            match byte {
                b'\n' if self.line_length == 0 => self.place = Place::Ended,
                b'\n' => self.line_length = 0,
                b'\r' => {}
                _ => self.line_length += 1,
            }
        }
        used
    }
}
