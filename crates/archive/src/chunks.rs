//! Removes the chunking that other tools store as it was sent.

use std::io::{self, BufRead, BufReader, Cursor, Read};

/// The longest line that begins a chunk, with its extensions.
const MAX_LINE: u64 = 4096;

/// A body without its chunk framing. One that does not begin as a chunk is given as it is, since some tools remove the
/// framing and keep the header. One that ends before its last chunk is an error.
pub(crate) struct Unchunked<R> {
    source: BufReader<R>,
    state: State,
}

enum State {
    Start,
    InChunk {
        left: u64,
    },
    End,
    /// The body has no framing. This is what is left of its first line.
    Plain(Cursor<Vec<u8>>),
}

impl<R: Read> Unchunked<R> {
    /// Unless `is_chunked`, it gives `source` as it is, with no buffer.
    pub(crate) fn new(source: R, is_chunked: bool) -> Self {
        match is_chunked {
            true => Self { source: BufReader::new(source), state: State::Start },
            false => {
                Self { source: BufReader::with_capacity(0, source), state: State::Plain(Cursor::default()) }
            }
        }
    }

    fn line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        self.source.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)?;
        Ok(line)
    }
}

/// The state after this line, if it begins a chunk.
fn begun_by(line: &[u8]) -> Option<State> {
    let size = line.strip_suffix(b"\n")?.split(|&byte| byte == b';').next()?.trim_ascii();
    Some(match u64::from_str_radix(str::from_utf8(size).ok()?, 16).ok()? {
        0 => State::End,
        left => State::InChunk { left },
    })
}

fn broken() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the body ends before its last chunk")
}

impl<R: Read> Read for Unchunked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            self.state = match &mut self.state {
                _ if out.is_empty() => return Ok(0),
                State::End => return Ok(0),
                State::Plain(start) => return start.chain(&mut self.source).read(out),
                State::Start => {
                    let line = self.line()?;
                    begun_by(&line).unwrap_or(State::Plain(Cursor::new(line)))
                }
                State::InChunk { left: 0 } => {
                    let has_ended = self.line()?.trim_ascii().is_empty();
                    begun_by(&self.line()?).filter(|_| has_ended).ok_or_else(broken)?
                }
                State::InChunk { left } => {
                    let count = self.source.by_ref().take(*left).read(out)?;
                    *left -= count as u64;
                    return if count == 0 { Err(broken()) } else { Ok(count) };
                }
            };
        }
    }
}
