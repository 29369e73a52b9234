//! Removes HTTP content codings as browsers do, in bounded memory. Start at [`decode`].

mod at_once;
mod trailer;

use std::io::{self, BufRead, BufReader, Cursor, Read};

use brotli_decompressor::BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW;
use flate2::{Decompress, FlushDecompress, Status};

pub use crate::at_once::decode_at_once;
pub use crate::trailer::{GzipEnd, gzip_end};

/// The most codings on one body. Each holds a window in memory, and real servers use one or two.
const MAX_LAYERS: usize = 4;
/// The largest zstd window: 8 MiB, the most that RFC 9659 allows on the web.
const ZSTD_WINDOW_LOG: u32 = 23;
const BUFFER: usize = 32 << 10;

type Source<'a> = Box<dyn Read + Send + 'a>;

/// Reads `body` with the codings in a `Content-Encoding` value removed: gzip, deflate with or
/// without its zlib wrapper, br and zstd, up to four deep.
///
/// As in a browser, a word that names no coding is ignored, and so are a missing or wrong gzip
/// checksum and junk after it. Broken or cut data yields what came before the damage, then an
/// error. After `limit` bytes, more data is an error of kind [`io::ErrorKind::FileTooLarge`].
///
/// ```
/// let text = std::io::read_to_string(frontier_coding::decode("identity", &b"plain"[..], 100))?;
/// assert_eq!(text, "plain");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn decode<'a, R: Read + Send + 'a>(
    content_encoding: &str,
    body: R,
    limit: u64,
) -> impl Read + Send + use<'a, R> {
    let mut codings: Vec<_> = codings(content_encoding).take(MAX_LAYERS + 1).collect();
    if codings.len() > MAX_LAYERS {
        codings = vec![Coding::Unsupported];
    }
    let mut source: Source<'a> = Box::new(body);
    for (inner_layers, coding) in codings.into_iter().enumerate().rev() {
        source = Box::new(Layer::Unopened(coding, source));
        if inner_layers > 0 {
            // A middle layer could expand without end into data that decodes to nothing.
            source = Box::new(Limited { source, left: limit.saturating_mul(2).saturating_add(1 << 20) });
        }
    }
    Limited { source, left: limit }
}

/// Whether a `Content-Encoding` value names a coding, so that [`decode`] has work to do.
pub fn is_encoded(content_encoding: &str) -> bool {
    codings(content_encoding).next().is_some()
}

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    Unsupported,
}

/// The codings in a `Content-Encoding` value, in the order that they were applied.
fn codings(content_encoding: &str) -> impl Iterator<Item = Coding> {
    content_encoding.split(',').filter_map(|word| match word.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" | "x-deflate" => Some(Coding::Deflate),
        "br" => Some(Coding::Brotli),
        "zstd" => Some(Coding::Zstd),
        "aes128gcm" | "bzip2" | "compress" | "dcb" | "dcz" | "exi" | "lzma" | "pack200-gzip" | "sdch"
        | "x-compress" | "xz" => Some(Coding::Unsupported),
        _ => None,
    })
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

struct Limited<'a> {
    source: Source<'a>,
    left: u64,
}

impl Read for Limited<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if output.is_empty() {
            return Ok(0);
        }
        if self.left == 0 {
            if self.source.read(&mut [0])? == 0 {
                return Ok(0);
            }
            // Later reads fail the same way.
            self.source = Box::new(io::repeat(0));
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                "the decoded body is over the size limit",
            ));
        }
        let room = self.left.min(output.len() as u64) as usize;
        let count = self.source.read(&mut output[..room])?;
        self.left -= count as u64;
        Ok(count)
    }
}

/// One coding. It opens on the first read, since the first bytes decide how.
enum Layer<'a> {
    Unopened(Coding, Source<'a>),
    Open(Source<'a>),
    Failed,
}

impl Read for Layer<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut decoder = match std::mem::replace(self, Self::Failed) {
            Self::Unopened(coding, source) => open(coding, source)?,
            Self::Open(decoder) => decoder,
            Self::Failed => return Err(invalid("the body cannot be decoded")),
        };
        let read = decoder.read(output);
        *self = Self::Open(decoder);
        read
    }
}

fn open<'a>(coding: Coding, mut source: Source<'a>) -> io::Result<Source<'a>> {
    let mut magic = Vec::with_capacity(2);
    source.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == [0x1f, 0x8b];
    let is_zlib = matches!(magic[..], [a, b] if a & 0x8f == 8 && u16::from_be_bytes([a, b]) % 31 == 0);
    if magic.is_empty() {
        return Ok(Box::new(io::empty()));
    }
    let mut input = BufReader::with_capacity(BUFFER, Cursor::new(magic).chain(source));
    let inflate = |input, members| Inflate { input, members, state: Decompress::new(false), ended: false };
    Ok(match coding {
        Coding::Gzip | Coding::Deflate if is_gzip => {
            if !skip_gzip_header(&mut input) {
                return Err(invalid("the body's gzip header is broken"));
            }
            Box::new(inflate(input, true))
        }
        Coding::Gzip | Coding::Deflate if is_zlib => {
            input.read_exact(&mut [0; 2])?;
            Box::new(inflate(input, false))
        }
        Coding::Gzip => return Err(invalid("the body is labelled gzip, but is not")),
        Coding::Deflate => Box::new(inflate(input, false)),
        Coding::Brotli => {
            let mut decoder = brotli_decompressor::Decompressor::new(input, BUFFER);
            // An extension that browsers refuse: its window may be 1 GiB, not 16 MiB.
            decoder.set_parameter(BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
            Box::new(decoder)
        }
        Coding::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
        Coding::Unsupported => return Err(invalid("the body's content encoding is not supported")),
    })
}

fn skip_gzip_header(input: &mut impl BufRead) -> bool {
    flate2::bufread::GzDecoder::new(input).header().is_some()
}

/// Raw deflate. flate2's readers insist on the checksum, which browsers do not.
struct Inflate<R> {
    input: R,
    /// Whether another gzip member may follow.
    members: bool,
    state: Decompress,
    ended: bool,
}

impl<R: BufRead> Read for Inflate<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !output.is_empty() {
            if self.ended {
                if self.members {
                    io::copy(&mut self.input.by_ref().take(8), &mut io::sink())?;
                    self.members =
                        self.input.fill_buf()?.starts_with(&[0x1f]) && skip_gzip_header(&mut self.input);
                }
                if !self.members {
                    break;
                }
                self.state.reset(false);
            }
            let input = self.input.fill_buf()?;
            let (read, written) = (self.state.total_in(), self.state.total_out());
            let status = self.state.decompress(input, output, FlushDecompress::None);
            let (read, written) = (self.state.total_in() - read, self.state.total_out() - written);
            self.input.consume(read as usize);
            self.ended = matches!(status, Ok(Status::StreamEnd));
            if written > 0 {
                return Ok(written as usize);
            } else if status.is_err() {
                return Err(invalid("the body's compressed data is broken"));
            } else if read == 0 && !self.ended {
                return Err(io::Error::new(
                    io::ErrorKind::UnexpectedEof,
                    "the body's compressed data ends early",
                ));
            }
        }
        Ok(0)
    }
}
