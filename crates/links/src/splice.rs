//! Replaces parts of a text, front to back.

use std::ops::Range;

/// Copies nothing until the first replacement.
pub(crate) struct Splice<'a> {
    old: &'a [u8],
    copied: usize,
    new: Option<Vec<u8>>,
}

impl<'a> Splice<'a> {
    pub(crate) fn new(old: &'a [u8]) -> Self {
        Splice { old, copied: 0, new: None }
    }

    /// `range` must lie after every range replaced before.
    pub(crate) fn replace(&mut self, range: Range<usize>, with: &[u8]) {
        let new = self.new.get_or_insert_with(|| Vec::with_capacity(self.old.len() + self.old.len() / 16));
        new.extend_from_slice(&self.old[self.copied..range.start]);
        new.extend_from_slice(with);
        self.copied = range.end;
    }

    /// The new text, if anything was replaced.
    pub(crate) fn finish(self) -> Option<Vec<u8>> {
        let mut new = self.new?;
        new.extend_from_slice(&self.old[self.copied..]);
        Some(new)
    }

    /// Like [`Splice::finish`], for UTF-8 text.
    pub(crate) fn finish_text(self) -> Option<String> {
        String::from_utf8(self.finish()?).ok()
    }
}
