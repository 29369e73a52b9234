//! Chunked framing with bare line feeds, which browsers accept and hyper does not.

use tokio::io::ReadBuf;

/// Follows the framing just far enough to put a CR before each bare LF in it. hyper judges the rest.
#[derive(Default)]
pub(crate) struct ChunkMender {
    place: Place,
    after_cr: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Size(u64),
    Extension(u64),
    Data(u64),
    AfterData,
    Trailers,
}

impl Default for Place {
    fn default() -> Self {
        Self::Size(0)
    }
}

impl ChunkMender {
    /// Copies what fits, and returns how much of `input` was used.
    pub(crate) fn copy(&mut self, input: &[u8], output: &mut ReadBuf<'_>) -> usize {
        let mut used = 0;
        while used < input.len() && output.remaining() > 0 {
            if let Place::Data(left) = self.place {
                let count = left.min((input.len() - used).min(output.remaining()) as u64);
                output.put_slice(&input[used..][..count as usize]);
                used += count as usize;
                self.place = if count == left { Place::AfterData } else { Place::Data(left - count) };
                continue;
            }
            let byte = if input[used] == b'\n' && !self.after_cr { b'\r' } else { input[used] };
            used += usize::from(byte == input[used]);
            output.put_slice(&[byte]);
            self.after_cr = byte == b'\r';
            self.place = match (self.place, byte) {
                (Place::Size(0) | Place::Extension(0), b'\n') => Place::Trailers,
                (Place::Size(size) | Place::Extension(size), b'\n') => Place::Data(size),
                (Place::Size(size), _) => match char::from(byte).to_digit(16) {
                    Some(digit) => Place::Size(size.saturating_mul(16).saturating_add(digit.into())),
                    None => Place::Extension(size),
                },
                (Place::AfterData, b'\n') => Place::Size(0),
                (place, _) => place,
            };
        }
        used
    }
}
