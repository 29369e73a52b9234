//! One record as one gzip member.
//!
//! libdeflate's level 1 is both smaller and faster than zlib-rs's level 2, but it cannot stream.
//! So it takes whatever fits in memory, and zlib-rs takes the rest.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use libdeflater::{CompressionLvl, Compressor};

use crate::Payload;
use crate::fields::RECORD_END;

/// The most that a thread keeps in each of its buffers between records.
const KEPT: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Effort {
    Compress,
    Store,
}

impl Effort {
    /// Judges by a sample: in images, video and encoded bodies all byte values are about equally common.
    pub(crate) fn for_bytes(bytes: &[u8]) -> Self {
        const RUN: usize = 256;
        const RUNS: usize = 8;
        const SAMPLE: usize = RUN * RUNS;
        if bytes.len() < 2 * SAMPLE || bytes[bytes.len() / 2..][..RUN].is_ascii() {
            return Self::Compress;
        }
        let mut counts = [0_usize; 256];
        for part in bytes.chunks_exact(bytes.len() / RUNS).take(RUNS) {
            part[part.len() - RUN..].iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        }
        // Two bytes of a random sample are equal one time in 227; two of a text, one time in 10 to 40.
        let equal_pairs: usize = counts.iter().map(|count| count * count).sum();
        if equal_pairs * 180 < SAMPLE * SAMPLE { Self::Store } else { Self::Compress }
    }
}

struct Workspace {
    compress: Compressor,
    store: Compressor,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

thread_local! {
    static WORKSPACE: RefCell<Workspace> = {
        let at = |level| Compressor::new(CompressionLvl::new(level).unwrap_or_default());
        RefCell::new(Workspace { compress: at(1), store: at(0), plain: Vec::new(), packed: Vec::new() })
    };
}

/// Appends to `out` the record made of `parts`.
pub(crate) fn append_record(out: &mut Vec<u8>, parts: &[&[u8]], effort: Effort) -> io::Result<()> {
    WORKSPACE.with_borrow_mut(|Workspace { compress, store, plain, packed }| {
        let compressor = if effort == Effort::Store { store } else { compress };
        plain.clear();
        plain.reserve_exact(parts.iter().map(|part| part.len()).sum::<usize>() + RECORD_END.len());
        parts.iter().chain([&RECORD_END]).for_each(|part| plain.extend_from_slice(part));
        let bound = compressor.gzip_compress_bound(plain.len());
        if packed.len() < bound {
            // Fresh zeroed pages cost nothing until they are written.
            *packed = vec![0; bound.max(KEPT)];
        }
        let length = compressor.gzip_compress(plain, packed).map_err(io::Error::other)?;
        out.extend_from_slice(&packed[..length]);
        for buffer in [plain, packed] {
            if buffer.capacity() > KEPT {
                *buffer = Vec::new();
            }
        }
        Ok(())
    })
}

/// Writes to `out` the record made of `heads` and `payload`, in bounded memory.
pub(crate) fn stream_record(
    out: &File,
    heads: &[&[u8]],
    payload: Payload<'_>,
    effort: Effort,
) -> io::Result<()> {
    let level = if effort == Effort::Store { Compression::none() } else { Compression::new(2) };
    let mut encoder = GzEncoder::new(out, level);
    heads.iter().try_for_each(|head| encoder.write_all(head))?;
    payload.for_each_piece(|piece| encoder.write_all(piece))?;
    encoder.write_all(RECORD_END)?;
    encoder.try_finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dense_bytes_are_stored() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [4096, 4099, 50_000] {
            let noise: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            assert_eq!(Effort::for_bytes(&noise), Effort::Store);
        }
        assert_eq!(Effort::for_bytes("Съешь же ещё этих булок. ".repeat(500).as_bytes()), Effort::Compress);
        assert_eq!(Effort::for_bytes(&[0xff; 9000]), Effort::Compress);
        assert_eq!(Effort::for_bytes(b""), Effort::Compress);
    }
}
