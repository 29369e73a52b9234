//! The parts of a page by which its host's [`Learner`](crate::Learner) tells what is new, and what is a duplicate.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::numbers::{Figure, Numbers, date_words};
use super::prose::Prose;
use super::urls::{is_stable, is_timestamp, stable_hash};
use super::word_set::WordSet;
use super::words::{self, Kind, SHORT_WORD, Word, mix};

/// The pieces kept for one page, which bounds its memory.
const MAX_PIECES: usize = 10_000;
/// So many numbers with no word between them are a table, which may be new though each of its cells is known.
const MIN_RUN: u32 = 6;
/// A page with more clock times and random tokens than this is about them. Fewer differ each time that it is served.
const MAX_VOLATILE: u32 = 6;
/// Scripts that put no blanks between words have about one word in this many bytes.
const BYTES_OF_WORD: usize = 12;

/// The wording or the numbers of one block, or the wording of one link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) whole: u64,
    /// Without the words of the page's own URL. A piece is new only if both hashes are.
    pub(crate) without_echo: u64,
    pub(crate) words: u32,
    pub(crate) numbers: u32,
}

impl Piece {
    #[inline]
    fn add_word(&mut self, word: &Word, is_own: bool) {
        self.whole = self.whole.rotate_left(1) ^ word.hash;
        if !is_own {
            self.without_echo = self.without_echo.rotate_left(1) ^ word.hash;
            self.words += 1 + if word.len > SHORT_WORD { (word.len / BYTES_OF_WORD) as u32 } else { 0 };
        }
    }

    fn add_number(&mut self, hash: u64, is_own: bool) {
        self.whole = mix(self.whole, hash);
        if !is_own {
            self.without_echo = mix(self.without_echo, hash);
            self.numbers += 1;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Asset {
    pub(crate) hash: u64,
    /// A hash of its [file name](file_name).
    pub(crate) name: u64,
    /// Whether its query has a random token, as that of a picture made for one visit has.
    pub(crate) may_be_volatile: bool,
}

/// What two URLs share if they are one page. Each is a sum, so order makes no difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Digest {
    /// The words, and the runs of numbers.
    pub(crate) text: u64,
    /// The assets, and the paths of links.
    pub(crate) frame: u64,
    /// The queries of links.
    pub(crate) queries: u64,
    /// The same, without the names that the page's own query has.
    pub(crate) other_queries: u64,
    /// The words of the values in the page's own query, which its text may echo.
    pub(crate) echo: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Substance {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) assets: Vec<Asset>,
    pub(crate) digest: Digest,
    /// Links that add a parameter to the page's own query, as a shop's filters do.
    pub(crate) refinements: u32,
    pub(crate) canonical: Option<Url>,
    pub(crate) noindex: bool,
    /// The hashes of links with a query that are marked `rel=nofollow`.
    pub(crate) nofollow: Vec<u64>,
}

/// Makes a [`Substance`] from the words that a [`Fingerprinter`](super::Fingerprinter) splits.
#[derive(Debug)]
pub(super) struct SubstanceBuilder {
    pub(super) substance: Substance,
    url: Url,
    own_place: u64,
    /// Where the open block has the text of links, the last first while the block is read.
    pub(super) link_texts: Vec<Range<usize>>,
    wording: Piece,
    link_wording: Piece,
    figures: Piece,
    has_link: bool,
    /// Whether the last word was in one.
    in_link: bool,
    date_words: &'static WordSet,
    numbers: Numbers,
    run: Piece,
    last_value: Option<u16>,
    volatile: Piece,
    places: Vec<u64>,
}

impl SubstanceBuilder {
    pub(super) fn new(url: &Url) -> Self {
        let mut substance = Substance::default();
        for (_, value) in url.query_pairs() {
            words::split(&mut value.into_owned().into_bytes()).for_each(|word| {
                if matches!(word.kind, Kind::Letters | Kind::Number) {
                    substance.digest.echo = substance.digest.echo.wrapping_add(word.hash);
                }
            });
        }
        Self {
            substance,
            url: url.clone(),
            own_place: stable_hash(url, None, ""),
            link_texts: Vec::new(),
            wording: Piece::default(),
            link_wording: Piece::default(),
            figures: Piece::default(),
            has_link: false,
            in_link: false,
            date_words: date_words(),
            numbers: Numbers::default(),
            run: Piece::default(),
            last_value: None,
            volatile: Piece::default(),
            places: Vec::new(),
        }
    }

    pub(super) fn begin_block(&mut self) {
        self.link_texts.reverse();
        self.has_link = !self.link_texts.is_empty();
        self.in_link = false;
    }

    /// `is_own` says that the page's URL has the word too.
    #[inline]
    pub(super) fn add(&mut self, word: &Word, is_own: bool) {
        let in_link = self.has_link && self.is_in_link(word.at);
        self.in_link = in_link;
        let is_sentence = word.kind == Kind::Number && word.len > 2 * BYTES_OF_WORD;
        if word.kind != Kind::Letters && !is_sentence {
            return self.numbers.push(word, is_own, in_link);
        }
        self.add_text(word.hash);
        if self.date_words.contains(word.hash) {
            return self.numbers.push_date_word();
        }
        if !self.numbers.is_empty() {
            self.read_numbers(Some(word));
        }
        if self.run.whole != 0 {
            self.end_run();
        }
        if in_link { &mut self.link_wording } else { &mut self.wording }.add_word(word, is_own);
    }

    /// Where prose that comes next must stop, which is at the edge of a link. `None` while numbers are being read.
    #[inline]
    pub(super) fn prose_edge(&self) -> Option<usize> {
        (self.numbers.is_empty() && self.run.whole == 0).then(|| match self.link_texts.last() {
            Some(text) if self.in_link => text.end,
            next => next.map_or(usize::MAX, |text| text.start),
        })
    }

    /// Does what [`add`](Self::add) does for each of its words.
    #[inline]
    pub(super) fn add_prose(&mut self, prose: &Prose) {
        self.add_text(prose.sum);
        let piece = if self.in_link && !self.link_texts.is_empty() {
            &mut self.link_wording
        } else {
            &mut self.wording
        };
        piece.whole = piece.whole.rotate_left(prose.words()) ^ prose.sequence;
        piece.without_echo = piece.without_echo.rotate_left(prose.words()) ^ prose.sequence;
        piece.words += prose.words();
    }

    fn is_in_link(&mut self, at: usize) -> bool {
        while self.link_texts.pop_if(|text| text.end <= at).is_some() {
            self.end_link();
        }
        self.link_texts.last().is_some_and(|text| text.start <= at)
    }

    #[inline]
    fn add_text(&mut self, hash: u64) {
        self.substance.digest.text = self.substance.digest.text.wrapping_add(hash);
    }

    #[inline(never)]
    fn read_numbers(&mut self, next: Option<&Word>) {
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.drain(next, |number, figure| {
            if figure == Figure::Volatile {
                return self.volatile.add_number(number.hash, number.is_own);
            }
            self.add_text(number.hash);
            // The numbers in links are those of pages, years and results.
            if figure == Figure::Date || number.in_link {
                return;
            }
            self.figures.add_number(number.hash, number.is_own);
            // A row that only counts up, like the days of a month, says nothing.
            let before = std::mem::replace(&mut self.last_value, number.value);
            if before.is_none_or(|before| number.value != before.checked_add(1)) {
                self.run.add_number(number.hash, number.is_own);
            }
        });
        self.numbers = numbers;
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        if run.numbers >= MIN_RUN {
            self.add_text(run.whole);
            self.push(run);
        }
    }

    fn end_link(&mut self) {
        let piece = std::mem::take(&mut self.link_wording);
        self.push(piece);
    }

    pub(super) fn end_block(&mut self) {
        if !self.numbers.is_empty() {
            self.read_numbers(None);
        }
        self.link_texts.clear();
        self.end_link();
        let wording = std::mem::take(&mut self.wording);
        let figures = std::mem::take(&mut self.figures);
        self.push(wording);
        // A number beside a link, with no word of its own, counts what the link leads to.
        if wording.whole != 0 || !self.has_link {
            self.push(Piece {
                whole: mix(wording.whole, figures.whole),
                without_echo: mix(wording.without_echo, figures.without_echo),
                ..figures
            });
        }
    }

    fn push(&mut self, piece: Piece) {
        if piece.words + piece.numbers > 0 && self.substance.pieces.len() < MAX_PIECES {
            self.substance.pieces.push(piece);
        }
    }

    /// `place` is the [`stable_hash`] of the URL without its query.
    pub(super) fn link(&mut self, url: &Url, place: u64) {
        if place != self.own_place {
            self.places.push(place);
        }
        let Some(query) = url.query() else { return };
        let own_pairs = || self.url.query().into_iter().flat_map(|query| query.split('&'));
        let refines = place == self.own_place && (1..query.split('&').count()).contains(&own_pairs().count());
        self.substance.refinements += u32::from(refines);
        let digest = &mut self.substance.digest;
        for pair in query.split('&').filter(|pair| is_stable(pair, self.url.path())) {
            let hash = mix(place, xxh3_64(pair.as_bytes()));
            digest.queries = digest.queries.wrapping_add(hash);
            if own_pairs().all(|own| own.split('=').next() != pair.split('=').next()) {
                digest.other_queries = digest.other_queries.wrapping_add(hash);
            }
        }
    }

    pub(super) fn asset(&mut self, url: &Url) {
        let name = file_name(url);
        let mut asset = Asset { hash: 0, name: xxh3_64(name.as_bytes()), may_be_volatile: false };
        // A style sheet or a script is the same under whatever folder and version a page names it.
        if name.ends_with(".css") || name.ends_with(".js") {
            asset.hash = asset.name;
        } else {
            asset.hash = xxh3_64(url[Position::BeforeHost..Position::AfterPath].as_bytes());
            for pair in url.query().into_iter().flat_map(|query| query.split('&')) {
                let value = pair.rsplit('=').next().unwrap_or_default();
                if !is_timestamp(value.as_bytes()) {
                    let value: Vec<u8> = percent_decode_str(value).collect();
                    asset.hash = mix(asset.hash, xxh3_64(&value));
                    asset.may_be_volatile |= words::is_token(&value) || value.starts_with(b"0.");
                }
            }
        }
        self.places.push(asset.hash);
        self.substance.assets.push(asset);
    }

    pub(super) fn drawing(&mut self, hash: u64) {
        self.places.push(hash);
        self.substance.assets.push(Asset { hash, name: hash, may_be_volatile: false });
    }

    pub(super) fn canonical(&mut self, href: &str) {
        if self.substance.canonical.is_none() {
            self.substance.canonical = self.url.join(href).ok();
        }
    }

    pub(super) fn finish(mut self) -> Substance {
        self.end_run();
        if self.volatile.numbers > MAX_VOLATILE {
            self.add_text(self.volatile.whole);
            self.push(self.volatile);
        }
        self.places.sort_unstable();
        self.places.dedup();
        self.substance.digest.frame = self.places.into_iter().fold(0, u64::wrapping_add);
        self.substance
    }
}

/// The last segment of a URL's path.
pub(crate) fn file_name(url: &Url) -> &str {
    url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
