//! What a page's headings say about the page itself.

use serde::{Deserialize, Serialize};

/// A longer heading is a headline, and not a notice.
const MAX_HEADING_BYTES: usize = 80;
/// All of a page's text is read as a notice if it is no longer than this.
const MAX_NOTICE_BYTES: usize = 400;

const NOT_FOUND: [&str; 15] = [
    " 404 ",
    "page not found",
    "nothing found",
    "t be found",
    "could not find",
    "couldn t find",
    "can t find",
    "does not exist",
    "doesn t exist",
    "no longer exists",
    "no longer available",
    "nicht gefunden",
    "introuvable",
    "no encontrad",
    "| not found |",
];
const UNAVAILABLE: [&str; 8] = [
    "maintenance",
    "back soon",
    "back shortly",
    "right back",
    "temporarily",
    "under construction",
    "wartung",
    "mantenimiento",
];

/// What a page says of itself. Wording is weak evidence: it counts only for a page that did not use to say it, or
/// where a mistake costs no more than a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Notice {
    /// There is no such page.
    NotFound,
    /// The site is away for a while.
    Unavailable,
}

/// The text in which a notice is looked for.
#[derive(Debug, Default)]
pub(super) struct Wording {
    headings: Vec<u8>,
    /// The start of all text, up to a little more than [`MAX_NOTICE_BYTES`].
    start: Vec<u8>,
}

impl Wording {
    #[inline]
    pub(super) fn add_block(&mut self, text: &[u8], is_heading: bool) {
        if self.start.len() <= MAX_NOTICE_BYTES {
            self.start.extend_from_slice(&text[..text.len().min(MAX_NOTICE_BYTES)]);
            self.start.push(b'|');
        }
        if is_heading && text.len() <= MAX_HEADING_BYTES && self.headings.len() < MAX_NOTICE_BYTES {
            self.headings.extend(text.iter().chain(b"|"));
        }
    }

    pub(super) fn notice(&self) -> Option<Notice> {
        let text = if self.start.len() <= MAX_NOTICE_BYTES { &self.start } else { &self.headings };
        let mut words = String::with_capacity(2 * text.len() + 2);
        words.push_str("| ");
        for byte in text {
            match byte {
                b'|' => words.push_str("| "),
                _ if byte.is_ascii_alphanumeric() => words.push(byte.to_ascii_lowercase().into()),
                _ if !words.ends_with(' ') => words.push(' '),
                _ => {}
            }
        }
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        says(&UNAVAILABLE).then_some(Notice::Unavailable).or(says(&NOT_FOUND).then_some(Notice::NotFound))
    }
}
