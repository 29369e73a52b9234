//! What a page shows, as hashes.

mod clock;
mod content;
mod notice;
mod numbers;
mod prose;
mod signature;
mod substance;
mod urls;
mod word_set;
mod words;

use std::time::SystemTime;

use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use self::clock::Clock;
pub use self::content::Content;
pub use self::notice::Notice;
use self::notice::Wording;
pub(crate) use self::numbers::is_date_name;
use self::prose::Prose;
pub(crate) use self::signature::Remains;
pub use self::signature::Signature;
use self::signature::{Tally, bit_of};
use self::substance::SubstanceBuilder;
pub(crate) use self::substance::{Digest, Substance, file_name};
pub(crate) use self::urls::stable_hash;
use self::word_set::WordSet;
use self::words::{Kind, Word, mix};

/// A page with a script, fewer bytes of words than this and fewer links than [`FEW_LINKS`] is a shell.
const LITTLE_TEXT: usize = 200;
const FEW_LINKS: usize = 3;
/// A page that asks for JavaScript is a shell below this many bytes of words. A longer one merely has a widget.
const SHORT_PAGE: usize = 1000;

/// What a page shows: its visible text, its assets and its links. Markup, comments and scripts are no part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    content: Content,
    signature: Signature,
    substance: Substance,
}

impl Fingerprint {
    pub(crate) fn hash_url(url: &Url) -> u64 {
        xxh3_64(url.as_str().as_bytes())
    }

    /// [The same](Content::is_same) for two answers from one URL if a reader would see no change: the same text in the same order, and the
    /// same links and assets. Spacing, random tokens, the version in an asset's query and the
    /// [time of the request](Fingerprinter::served_at) make no difference.
    pub fn content(&self) -> Content {
        self.content
    }

    /// What tells whether another page, at any URL, is nearly the same. Case, punctuation, random tokens and
    /// breadcrumbs are left out. So are the words of the page's own URL, which error pages, calendars and filters echo.
    pub fn signature(&self) -> Signature {
        self.signature
    }

    pub(crate) fn substance(&self) -> &Substance {
        &self.substance
    }

    /// Whether the page is an empty frame that scripts fill, so that its markup says little about its content.
    pub fn is_shell(&self) -> bool {
        self.signature.is_shell
    }
}

/// Makes a [`Fingerprint`] from a page's parts, given in document order.
#[derive(Debug)]
pub struct Fingerprinter {
    own_path: String,
    own_words: WordSet,
    /// The text of the block that is still open.
    text: Vec<u8>,
    word_bytes: usize,
    link_count: usize,
    content: Content,
    /// The URLs that count in the content, as a sum: one that is in the breadcrumbs too is given at an earlier place.
    urls: u64,
    in_breadcrumbs: bool,
    /// The shapes of the inline SVG that is still open.
    drawing: u64,
    clock: Option<Clock>,
    tally: Tally,
    wording: Wording,
    substance: SubstanceBuilder,
    has_script: bool,
    has_empty_mount: bool,
    asks_for_scripts: bool,
}

impl Fingerprinter {
    /// Begins the page that `url` answered with.
    pub fn new(url: &Url) -> Self {
        Self {
            own_path: url.path().to_owned(),
            own_words: WordSet::of_url(url, numbers::date_words()),
            text: Vec::new(),
            word_bytes: 0,
            link_count: 0,
            content: Content::default(),
            urls: 0,
            in_breadcrumbs: false,
            drawing: 0,
            clock: None,
            tally: Tally::default(),
            wording: Wording::default(),
            substance: SubstanceBuilder::new(url),
            has_script: false,
            has_empty_mount: false,
            asks_for_scripts: false,
        }
    }

    /// Says when the page was asked for, so that a page which prints that time does not change by it.
    pub fn served_at(&mut self, time: SystemTime) {
        self.clock = Clock::at(time);
    }

    /// Ends the open block, and says whether the text and URLs that follow are breadcrumbs. Those are no part of the
    /// content, since some sites list there the pages that this visitor has seen.
    pub fn set_in_breadcrumbs(&mut self, in_breadcrumbs: bool) {
        self.end_block();
        self.in_breadcrumbs = in_breadcrumbs;
    }

    /// Adds visible text, in UTF-8, to the open block. No word spans two calls.
    #[inline]
    pub fn text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.text.push(b' ');
    }

    /// Like [`text`](Self::text), for the text of a link.
    pub fn link_text(&mut self, text: &[u8]) {
        self.substance.link_texts.push(self.text.len()..self.text.len() + text.len());
        self.text(text);
    }

    /// Ends the open block, if it has any text.
    #[inline]
    pub fn end_block(&mut self) {
        if !self.text.is_empty() {
            self.hash_block(false);
        }
    }

    /// Ends the open block, which is the page's title or a main heading.
    pub fn end_heading(&mut self) {
        let end = self.text.len();
        let words = words::split(&mut self.text).filter(|it| matches!(it.kind, Kind::Letters | Kind::Number));
        words.for_each(|word| self.tally.add_to_headings(word.hash));
        self.text.truncate(end);
        self.hash_block(true);
    }

    fn hash_block(&mut self, is_heading: bool) {
        self.wording.add_block(&self.text, is_heading);
        let Self { text, own_words, substance, .. } = self;
        let mut tally = self.tally;
        substance.begin_block();
        let mut exact = self.content.exact;
        let mut word_bytes = 0;
        let mut has_number = false;
        let mut words = words::split(text);
        loop {
            if let Some(edge) = substance.prose_edge() {
                let prose = Prose::take(&mut words, edge, own_words.filter(), &mut exact);
                substance.add_prose(&prose);
                word_bytes += prose.bytes();
                tally.words ^= prose.bits;
                tally.length += prose.bytes();
            }
            let Some(word @ Word { kind, hash, spelling, len, .. }) = words.next() else { break };
            let is_own = own_words.contains(hash);
            substance.add(&word, is_own);
            if kind != Kind::Token {
                exact = mix(exact, spelling);
            }
            if matches!(kind, Kind::Letters | Kind::Number) {
                word_bytes += len;
                has_number |= kind == Kind::Number;
                tally.length += if is_own { 0 } else { len };
                match kind {
                    _ if is_own => {}
                    Kind::Letters => tally.words ^= bit_of(hash),
                    _ => tally.details ^= bit_of(hash),
                }
            }
        }
        self.substance.end_block();
        if !self.in_breadcrumbs {
            let mut blanked =
                self.clock.as_ref().filter(|_| has_number).and_then(|it| it.blank_out(&self.text));
            let Content { exact: before, without_clock } = self.content;
            let without_clock = if blanked.is_none() && without_clock == before {
                exact
            } else {
                let words = words::split(blanked.as_mut().unwrap_or(&mut self.text));
                words
                    .filter(|word| word.kind != Kind::Token)
                    .map(|word| word.spelling)
                    .fold(without_clock, mix)
            };
            (self.content, self.tally) = (Content { exact, without_clock }, tally);
        }
        self.text.clear();
        self.word_bytes += word_bytes;
    }

    /// Adds a URL that the page leads to. Give each URL once.
    pub fn link(&mut self, url: &Url) {
        self.link_count += 1;
        let place = stable_hash(url, None, "");
        self.substance.link(url, place);
        let hash = url.query().map_or(place, |query| stable_hash(url, Some(query), &self.own_path));
        // A document's name counts however it looks, since `Report2024Q1final.pdf` passes for a token.
        let name = file_name(url);
        let is_document = name.len() > words::MIN_TOKEN_BYTES && name.contains('.') && !name.contains(';');
        self.add_url(if is_document { mix(hash, xxh3_64(name.as_bytes())) } else { hash });
    }

    /// Adds a URL that the page loads. Give each URL once.
    pub fn asset(&mut self, url: &Url) {
        self.substance.asset(url);
        self.add_url(urls::asset_hash(url, &self.own_path));
    }

    /// Adds a measure of a shape, such as a path's points, to the open inline drawing.
    pub fn shape(&mut self, measure: &[u8]) {
        self.drawing = mix(self.drawing, xxh3_64(measure));
    }

    /// Ends the open inline drawing, which counts as a picture does in telling new content.
    pub fn end_drawing(&mut self) {
        if self.drawing != 0 {
            self.substance.drawing(std::mem::take(&mut self.drawing));
        }
    }

    fn add_url(&mut self, hash: u64) {
        if !self.in_breadcrumbs {
            self.urls = self.urls.wrapping_add(hash);
            self.tally.details ^= bit_of(hash);
        }
    }

    /// Notes that a link is marked `rel=nofollow`.
    pub fn nofollow(&mut self, url: &Url) {
        self.substance.substance.nofollow.extend(url.query().map(|_| Fingerprint::hash_url(url)));
    }

    /// Notes the `href` of the page's `<link rel=canonical>`.
    pub fn canonical(&mut self, href: &str) {
        self.substance.canonical(href);
    }

    /// Notes that the page says `noindex`.
    pub fn noindex(&mut self) {
        self.substance.substance.noindex = true;
    }

    /// Notes that the page runs a script.
    pub fn script(&mut self) {
        self.has_script = true;
    }

    /// Notes an empty element of the kind that an application fills, such as `<div id="root"></div>`.
    pub fn empty_mount(&mut self) {
        self.has_empty_mount = true;
    }

    /// Notes a `<noscript>` that asks for JavaScript.
    pub fn asks_for_scripts(&mut self) {
        self.asks_for_scripts = true;
    }

    /// Ends the page.
    pub fn finish(mut self) -> Fingerprint {
        self.end_block();
        self.content.add(self.urls);
        let is_bare = self.word_bytes < LITTLE_TEXT && self.link_count < FEW_LINKS;
        let needs_scripts = self.asks_for_scripts && self.word_bytes < SHORT_PAGE;
        let is_shell = self.has_script && (self.has_empty_mount || is_bare || needs_scripts);
        Fingerprint {
            content: self.content,
            signature: self.tally.signature(is_shell, self.wording.notice()),
            substance: self.substance.finish(),
        }
    }
}
