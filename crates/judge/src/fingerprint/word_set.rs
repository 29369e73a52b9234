//! Small sets of words, which every word of a page is looked for in.

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::words::{Kind, split};

/// The words that one set holds, which bounds the work for each word of a page.
const MAX_WORDS: usize = 128;

/// A bit for each value of a hash's last 15 bits. It says "no" with one load for all but a few other words.
#[derive(Clone, Debug)]
pub(super) struct Filter(Box<[u64; 512]>);

impl Filter {
    fn insert(&mut self, hash: u64) {
        self.0[(hash >> 6) as usize % 512] |= 1 << (hash % 64);
    }

    #[inline]
    pub(super) fn may_contain(&self, hash: u64) -> bool {
        self.0[(hash >> 6) as usize % 512] >> (hash % 64) & 1 == 1
    }
}

#[derive(Debug)]
pub(super) struct WordSet {
    hashes: Vec<u64>,
    filter: Filter,
}

impl WordSet {
    pub(super) fn of(text: &str) -> Self {
        Self::with_filter(text.into(), Filter(Box::new([0; _])))
    }

    /// The words of a page's own URL. Its filter passes those of `others` too, so that one look serves both.
    pub(super) fn of_url(url: &Url, others: &Self) -> Self {
        let written = &url[Position::BeforePath..Position::AfterQuery];
        let mut text = Vec::with_capacity(256);
        text.extend(written.bytes().chain([b' ']));
        // A page may echo its URL as it was sent, decoded, or as a heading.
        if written.contains(['%', '_']) {
            let decoded = || percent_decode_str(written).chain([b' ']);
            text.extend(decoded().chain(decoded().map(|byte| if byte == b'_' { b' ' } else { byte })));
        }
        Self::with_filter(text, others.filter.clone())
    }

    fn with_filter(mut text: Vec<u8>, filter: Filter) -> Self {
        let mut set = Self { hashes: Vec::with_capacity(16), filter };
        for word in split(&mut text).filter(|word| word.kind != Kind::Punctuation) {
            if set.hashes.len() < MAX_WORDS && !set.contains(word.hash) {
                set.hashes.push(word.hash);
                set.filter.insert(word.hash);
            }
        }
        set
    }

    pub(super) fn filter(&self) -> &Filter {
        &self.filter
    }

    #[inline]
    pub(super) fn contains(&self, hash: u64) -> bool {
        self.filter.may_contain(hash) && self.hashes.contains(&hash)
    }
}
