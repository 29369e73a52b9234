//! Reads a run of ordinary words at once. Most of a page is such runs, and their hashes fit the registers.

use super::signature::bit_of;
use super::word_set::Filter;
use super::words::{Kind, Words, mix};

/// What a run of short words of letters, and of signs, adds to a fingerprint.
#[derive(Debug, Default)]
pub(super) struct Prose {
    /// Its bytes in the upper half, and its words in the lower.
    counts: u64,
    pub(super) sum: u64,
    /// Each hash, turned by a bit for each later word, so that two runs can be joined.
    pub(super) sequence: u64,
    /// The bits that it flips in a signature.
    pub(super) bits: u128,
}

impl Prose {
    pub(super) fn words(&self) -> u32 {
        self.counts as u32
    }

    pub(super) fn bytes(&self) -> usize {
        (self.counts >> 32) as usize
    }

    /// Takes words up to `edge`, a number, or one that may be in `special`.
    #[inline]
    pub(super) fn take(words: &mut Words<'_>, edge: usize, special: &Filter, content: &mut u64) -> Self {
        let (mut prose, mut shown) = (Self::default(), *content);
        words.take_plain_while(edge, |word| {
            if special.may_contain(word.hash) {
                return false;
            }
            shown = mix(shown, word.spelling);
            if word.kind == Kind::Letters {
                prose.counts = prose.counts.wrapping_add((word.len as u64) << 32 | 1);
                prose.sum = prose.sum.wrapping_add(word.hash);
                prose.sequence = prose.sequence.rotate_left(1) ^ word.hash;
                prose.bits ^= bit_of(word.hash);
            }
            true
        });
        *content = shown;
        prose
    }
}
