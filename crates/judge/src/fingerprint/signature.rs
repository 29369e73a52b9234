//! A page in 40 bytes, from which the size of its difference from another can be read.

use serde::{Deserialize, Serialize};

use super::Notice;

/// The words in which alike pages may differ, however long they are. It is a count and not a share, since a
/// site's menus can be most of every page.
const MAX_DIFFERENT_WORDS: u32 = 10;
/// The numbers and URLs in which alike pages may differ: enough for a date, a time and an incident's number on
/// each, and too few for a table of readings.
const MAX_DIFFERENT_DETAILS: u32 = 24;
/// The bytes of words in a page that is no more than a notice and a few menus.
const MAX_NOTICE_LENGTH: u16 = 1000;
/// The bytes of words that a longer page must have lost to be one.
const MIN_LOST_LENGTH: u16 = 100;

/// A summary of a page that tells whether another is nearly the same.
///
/// Each word flips one bit. So what two pages share cancels out, in any order, and the bits that differ count
/// the words that only one of them has (an "odd sketch": Mitzenmacher, Pagh and Pham, 2014).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    words: [u8; 16],
    /// Numbers and URLs, of which one page may well have a few others each time that it is served.
    details: [u8; 16],
    pub(crate) is_shell: bool,
    notice: Option<Notice>,
    /// A bit for each word of the title and the main headings.
    headings: u32,
    /// The bytes of its words, as far as they fit.
    length: u16,
}

/// What is left of a page that has turned into another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Remains {
    Nothing,
    /// Its own headings, over less text.
    Headings,
    /// All that was its own, as when it has only gained menus.
    All,
}

impl Signature {
    /// What is left of that which set `earlier` apart from another page, given as it is and as it was. `None` if
    /// nothing did.
    pub(crate) fn remains_of(&self, earlier: &Self, other: &Self, other_earlier: &Self) -> Option<Remains> {
        let bits = |page: &Self| u128::from_le_bytes(page.words);
        let (own_words, own_headings) =
            (bits(earlier) ^ bits(other_earlier), earlier.headings & !other_earlier.headings);
        // Menus that both have gained cancel out.
        let keeps_words = (bits(self) ^ bits(other) ^ own_words).count_ones() * 2 < own_words.count_ones();
        let keeps_headings = own_headings != 0 && self.headings & own_headings == own_headings;
        match () {
            _ if keeps_words || (keeps_headings && self.length >= earlier.length) => Some(Remains::All),
            _ if !earlier.has_headings_of(other_earlier) && self.has_headings_of(earlier) => {
                Some(Remains::Headings)
            }
            _ => (!earlier.is_like(other_earlier)).then_some(Remains::Nothing),
        }
    }

    pub(crate) fn has_headings(&self) -> bool {
        self.headings != 0
    }

    pub(crate) fn has_headings_of(&self, other: &Self) -> bool {
        self.headings == other.headings
    }

    /// Whether it may be a notice in the place of `earlier`, and not an article that has been retitled.
    pub(crate) fn may_replace(&self, earlier: &Self) -> bool {
        self.length <= MAX_NOTICE_LENGTH || self.length.saturating_add(MIN_LOST_LENGTH) < earlier.length
    }

    /// What the page's title or main heading says of it, or all of its text if that is short.
    pub fn notice(&self) -> Option<Notice> {
        self.notice
    }

    /// Whether the page is another one than it was. A new release of an application's shell is not.
    pub fn has_turned_from(&self, earlier: &Self) -> bool {
        !(self.is_like(earlier) || (self.is_shell && earlier.is_shell))
    }

    /// Whether it has no more words than a notice of a sentence or two.
    pub fn is_short(&self) -> bool {
        u128::from_le_bytes(self.words).count_ones() < 24
    }

    /// Whether it has too few words to tell its reader anything, as a placeholder has.
    pub(crate) fn is_nearly_blank(&self) -> bool {
        u128::from_le_bytes(self.words).count_ones() < 3 && !self.is_shell
    }

    /// Whether the pages differ in no more than a few words, numbers and URLs.
    pub fn is_like(&self, other: &Self) -> bool {
        let bits = u128::from_le_bytes;
        let (ours, theirs) = (bits(self.words), bits(other.words));
        let allowed = (ours.count_ones().min(theirs.count_ones()) / 2).min(MAX_DIFFERENT_WORDS);
        (ours ^ theirs).count_ones() <= allowed
            && (bits(self.details) ^ bits(other.details)).count_ones() <= MAX_DIFFERENT_DETAILS
    }
}

/// The bit that a word flips.
#[inline]
pub(super) fn bit_of(hash: u64) -> u128 {
    // Looking it up is quicker than shifting two registers.
    static BITS: [u128; 128] = {
        let mut bits = [1; _];
        let mut at = 0;
        while at < bits.len() {
            bits[at] <<= at;
            at += 1;
        }
        bits
    };
    BITS[(hash >> 57) as usize]
}

/// A [`Signature`] in the making.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) words: u128,
    pub(super) details: u128,
    pub(super) length: usize,
    headings: u32,
}

impl Tally {
    pub(super) fn add_to_headings(&mut self, hash: u64) {
        self.headings |= 1 << (hash >> 59);
    }

    pub(super) fn signature(&self, is_shell: bool, notice: Option<Notice>) -> Signature {
        let (words, details) = (self.words.to_le_bytes(), self.details.to_le_bytes());
        let length = self.length.try_into().unwrap_or(u16::MAX);
        Signature { words, details, is_shell, notice, headings: self.headings, length }
    }
}
