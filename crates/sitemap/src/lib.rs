//! Streams the entries of a sitemap, a sitemap index, a list of URLs or a feed.
//!
//! ```
//! use frontier_sitemap::{Kind, Reader};
//!
//! let file = "<urlset><url><loc>https://example.org/?a=1&amp;b=2</loc></url></urlset>";
//! for entry in Reader::new(file.as_bytes()) {
//!     let entry = entry?;
//!     assert_eq!((entry.kind, entry.loc.as_str()), (Kind::Page, "https://example.org/?a=1&b=2"));
//! }
//! # Ok::<(), frontier_sitemap::Error>(())
//! ```
//!
//! Format and compression are told from the bytes, never from a name or header. The reader does not
//! validate: it takes junk before the XML, any namespace, a bare `&`, HTML entities and missing end tags.
//! Entities that a document declares are never expanded.
//!
//! Memory stays at a few MiB, whatever the file. The root element or first URL must be in the first 64 KiB, a field
//! over 16 KiB is left out, and reading stops after [`MAX_BYTES`]. There is no limit on the number of entries.
//!
//! An entry's `loc` is not checked, and indexes are not followed. Both are the caller's to do.

mod base;
mod error;
mod format;
mod input;
mod record;
mod text;
mod xml;

use std::io::Read;
use std::iter::FusedIterator;

pub use error::Error;
use format::Format;

/// How much of a sitemap is read, after gzip is undone: 50 MiB.
pub const MAX_BYTES: usize = 50 << 20;

/// The longest URL or other field. A longer one is left out.
const MAX_FIELD: usize = 16 << 10;

/// What an entry points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A page.
    Page,
    /// Another sitemap, listed by an index.
    Sitemap,
}

/// One URL of a sitemap. Fields are as written, with entities decoded and without outer blanks or control
/// characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// What `loc` points to.
    pub kind: Kind,
    /// The URL, under a feed's `xml:base`. It may be relative or malformed, and is never empty.
    pub loc: String,
    /// When it last changed. For a feed, the item's date in the feed's own format.
    pub lastmod: Option<String>,
    /// How often it changes.
    pub changefreq: Option<String>,
    /// Its weight within the site, meant to be from 0.0 to 1.0.
    pub priority: Option<String>,
    /// For a feed's item, its alternate links after the first, as to other languages.
    pub alternates: Vec<String>,
    /// Whether `loc` is only an id, by `isPermaLink="false"`, of an item that has no link.
    pub is_id: bool,
}

impl Entry {
    /// The URLs to crawl for it.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        (!self.is_id).then_some(&self.loc).into_iter().chain(&self.alternates).map(String::as_str)
    }
}

/// An iterator over a sitemap's entries. An error comes after all the entries before it, and is the last item.
pub struct Reader<R> {
    state: State<R>,
    charset: Option<&'static encoding_rs::Encoding>,
}

enum State<R> {
    Unread(R),
    Xml(Box<xml::Entries<input::Text<R>>>),
    Text(Box<text::Entries<input::Text<R>>>),
    Done,
}

impl<R: Read> Reader<R> {
    /// Reads from `source`, which needs no buffer of its own. Nothing is read until the first entry is asked for.
    pub fn new(source: R) -> Self {
        Reader { state: State::Unread(source), charset: None }
    }

    /// Takes the `charset` of the `Content-Type` header, which only a byte order mark outweighs.
    pub fn charset(self, label: Option<&str>) -> Self {
        let charset =
            label.and_then(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()));
        Reader { charset, ..self }
    }

    fn advance(&mut self) -> Result<Option<Entry>, Error> {
        // The state stays `Done` unless an entry comes out.
        let mut state = std::mem::replace(&mut self.state, State::Done);
        if let State::Unread(source) = state {
            let mut text = input::open(source, self.charset);
            state = match Format::of(&String::from_utf8_lossy(text.head())) {
                Some(Format::Xml { root_at }) => {
                    text.skip(root_at);
                    State::Xml(Box::new(xml::Entries::new(text)))
                }
                Some(Format::Text) => State::Text(Box::new(text::Entries::new(text))),
                None => return Err(text.into_error().map_or(Error::NotASitemap, Error::from_io)),
            };
        }
        let entry = match &mut state {
            State::Xml(entries) => entries.next_entry()?,
            State::Text(entries) => entries.next_entry()?,
            State::Unread(_) | State::Done => None,
        };
        if entry.is_some() {
            self.state = state;
        }
        Ok(entry)
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

impl<R: Read> FusedIterator for Reader<R> {}

impl<R> std::fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}

/// Whether the start of a file, gzipped or not, looks like a sitemap or feed. The first 8 KiB are enough.
///
/// It is stricter than [`Reader`], because the file may be anything: text must hold URLs and nothing else.
///
/// ```
/// assert!(frontier_sitemap::sniff(b"<?xml version='1.0'?><urlset><url><lo"));
/// assert!(!frontier_sitemap::sniff(b"<!doctype html><title>Sitemap</title>"));
/// ```
pub fn sniff(prefix: &[u8]) -> bool {
    format::is_surely_sitemap(&String::from_utf8_lossy(input::open(prefix, None).head()))
}
