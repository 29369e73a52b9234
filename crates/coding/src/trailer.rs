//! What gzip's own trailer says about whether a body is whole.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

/// How a body in gzip ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GzipEnd {
    /// It is one member, whose checksum and length are right, and nothing follows.
    Whole,
    /// It stops within a member.
    Cut,
    /// It is no gzip, is broken, passes the limit, or has several members, of which more may be missing.
    Unknown,
}

/// Inflates up to `limit` bytes of `body` to see how it ends.
pub fn gzip_end(body: impl Read, limit: u64) -> GzipEnd {
    let mut input = BufReader::with_capacity(crate::BUFFER, body);
    let (mut left, mut members) = (limit.saturating_add(1), 0_u64);
    while input.fill_buf().is_ok_and(|start| start.starts_with(&[0x1f, 0x8b, 8])) {
        match io::copy(&mut GzDecoder::new(&mut input).take(left), &mut io::sink()) {
            Ok(length) if length < left => (left, members) = (left - length, members + 1),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return GzipEnd::Cut,
            _ => return GzipEnd::Unknown,
        }
    }
    if members == 1 && input.fill_buf().is_ok_and(<[u8]>::is_empty) {
        GzipEnd::Whole
    } else {
        GzipEnd::Unknown
    }
}
