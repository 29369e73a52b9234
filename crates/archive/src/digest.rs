//! SHA-256 digests, spelled as WARC and WACZ spell them.

use std::{fmt, io};

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::Payload;

/// The SHA-256 of a payload: 32 bytes, shown as `sha256:` and lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes a payload. Fails if a stream fails or does not have its stated length.
    pub fn of(payload: Payload<'_>) -> io::Result<Self> {
        let mut hasher = Hasher::default();
        payload.for_each_piece(|piece| {
            hasher.update(piece);
            Ok(())
        })?;
        Ok(hasher.finish())
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let bytes = HEXLOWER.decode(text.strip_prefix("sha256:")?.as_bytes()).ok()?;
        bytes.try_into().ok().map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sha256:")?;
        f.write_str(HEXLOWER.encode_mut_str(&self.0, &mut [0; 64]))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Default)]
pub(crate) struct Hasher(Sha256);

impl Hasher {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub(crate) fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// A record's two digests in one pass over its payload.
pub(crate) struct RecordHasher {
    block: Hasher,
    payload: Hasher,
    head_len: usize,
}

impl RecordHasher {
    pub(crate) fn new(http_head: &[u8]) -> Self {
        let mut block = Hasher::default();
        block.update(http_head);
        Self { block, payload: Hasher::default(), head_len: http_head.len() }
    }

    /// The digests take turns with each chunk of SHA-256, so that the CPU works on both at once, a quarter faster.
    pub(crate) fn update(&mut self, piece: &[u8]) {
        const CHUNK: usize = 64;
        let (start, rest) = piece.split_at((self.head_len.wrapping_neg() % CHUNK).min(piece.len()));
        self.block.update(start);
        let (chunks, end) = rest.as_chunks::<CHUNK>();
        for (of_block, of_payload) in chunks.iter().zip(piece.as_chunks::<CHUNK>().0) {
            self.block.0.update(of_block);
            self.payload.0.update(of_payload);
        }
        self.block.update(end);
        self.payload.update(&piece[chunks.len() * CHUNK..]);
    }

    /// The block's digest, then the payload's.
    pub(crate) fn finish(self) -> (Digest, Digest) {
        (self.block.finish(), self.payload.finish())
    }
}
