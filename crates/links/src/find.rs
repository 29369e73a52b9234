//! Lists what a document links to and loads.

use std::hash::BuildHasher;

use encoding_rs::UTF_8;
use foldhash::quality::RandomState;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use frontier_judge::{Fingerprint, Fingerprinter};
use url::Url;

use crate::html::Markup;
use crate::text::TextReader;
use crate::visit::{Base, Problem, Role, Visitor};
use crate::{Destination, Environment, Format, HeaderLinks, ReferrerPolicy, Renditions, Source, values};

/// All of one document's URLs together. A long `<base>` could otherwise turn a small page into gigabytes.
const MAX_TOTAL_URL_BYTES: usize = 16 << 20;
const MAX_REMEMBERED_TEXTS: usize = 100_000;
const USUAL_LINKS: usize = 100;
const MAX_GUESSES: usize = 500;
const MAX_TEXTS_OF_LINK: usize = 8;
const MAX_METAS: usize = 64;
const MAX_TEXT_CHARS: usize = 1024;

/// Settings for [`find`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Also report assets that scripts name in plain string literals, up to 500 a document. Off by default.
    pub guess_in_scripts: bool,
    /// The most links to report for one document; 100,000 by default.
    pub max_links: usize,
    /// Also make the [fingerprint](Found::fingerprint) of an HTML or SVG document. Off by default.
    pub fingerprint: bool,
    /// When the document was asked for, which its fingerprint [leaves out](Fingerprinter::served_at).
    pub served_at: Option<std::time::SystemTime>,
    /// Also report the [texts](Link::texts) of links. Off by default.
    pub link_texts: bool,
    /// Of a film in HLS or DASH, the best rendition of at most this size is reported. No limit by default.
    pub max_film_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            guess_in_scripts: false,
            max_links: 100_000,
            fingerprint: false,
            served_at: None,
            link_texts: false,
            max_film_bytes: u64::MAX,
        }
    }
}

/// What [`find`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// In document order, guesses last. A URL appears once for each kind of link to it, and as a guess only if
    /// nothing else names it.
    pub links: Vec<Link>,
    /// The title, with its blanks collapsed, cut at 1,024 characters.
    pub title: Option<String>,
    /// The lower-case name and the content of each `<meta>` that could hold robots rules, up to 64.
    pub metas: Vec<(String, String)>,
    /// Whether links were left out, past [`Options::max_links`] or 16 MiB of URLs.
    pub overflowed: bool,
    /// What the document shows, with [`Options::fingerprint`].
    pub fingerprint: Option<Fingerprint>,
    /// What to [read its scripts and style sheets](Source::loaded_in) with.
    pub environment: Environment,
    /// Why some of its URLs are left out, if they are.
    pub problem: Option<Problem>,
}

/// A URL that a document names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Link {
    /// An HTTP or HTTPS URL of at most 16 KiB, with no fragment.
    pub url: Url,
    /// What a browser does with it.
    pub kind: LinkKind,
    /// With [`Options::link_texts`], what each `<a>` to this URL shows, and its `aria-label`, `title` and `alt`.
    /// Up to 8 different texts of 200 bytes.
    pub texts: Vec<String>,
    /// What it is loaded as.
    pub destination: Destination,
    /// The policy that its element, or a `<meta>` above that, sets.
    pub referrer_policy: Option<ReferrerPolicy>,
}

/// What a browser does with a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkKind {
    /// Opens it when the reader asks.
    Page,
    /// Goes there by itself, after `<meta http-equiv="refresh">`.
    Refresh,
    /// Shows it as a document inside this one.
    Frame,
    /// Loads it to show this document: an image, style sheet, script, font or media file.
    Asset,
    /// May load it, if a string in a script means what it seems to. It need not exist.
    Guess,
}

/// Lists everything that a browser would follow or load without running scripts. Forms are left out.
pub fn find(source: &Source, options: &Options) -> Found {
    let mut page =
        (options.fingerprint && source.format == Format::Html).then(|| Fingerprinter::new(source.base.url()));
    if let Some((page, time)) = page.as_mut().zip(options.served_at) {
        page.served_at(time);
    }
    let reader = (page.is_some() || options.link_texts).then(|| TextReader::new(page, options.link_texts));
    let mut finder = Finder::new(options, reader);
    finder.found.environment = source.environment.clone();
    if source.format != Format::Script {
        finder.found.environment.charset = (source.encoding != UTF_8).then(|| source.encoding.name().into());
    }
    source.walk(&mut finder);
    if let Some(reader) = finder.reader.take() {
        let (urls, hasher) = (&finder.only_in_breadcrumbs, &finder.hasher);
        finder
            .found
            .add_text(reader, |url| !urls.is_empty() && urls.contains(&hasher.hash_one(url.as_str())));
    }
    for url in std::mem::take(&mut finder.guesses) {
        if !finder.seen_urls.contains_key(&finder.hasher.hash_one(url.as_str()))
            && finder.found.links.len() < options.max_links
        {
            finder.add(url, LinkKind::Guess, Destination::Any);
        }
    }
    finder.found
}

impl Found {
    fn add_text(&mut self, mut reader: TextReader, is_breadcrumb: impl Fn(&Url) -> bool) {
        for (index, text) in reader.take_link_texts() {
            let texts = &mut self.links[index].texts;
            if texts.len() < MAX_TEXTS_OF_LINK && !texts.contains(&text) {
                texts.push(text);
            }
        }
        self.fingerprint = reader.page.map(|mut page| {
            for link in &self.links {
                page.set_in_breadcrumbs(is_breadcrumb(&link.url));
                match link.kind {
                    // No visitor sees it, and many sites draw one for each URL.
                    _ if link.destination == Destination::Preview => {}
                    LinkKind::Page | LinkKind::Refresh => page.link(&link.url),
                    LinkKind::Frame | LinkKind::Asset => page.asset(&link.url),
                    LinkKind::Guess => {}
                }
            }
            page.finish()
        });
    }
}

/// Lists what the headers of the answer from `url` link to and load.
pub fn find_in_headers(headers: &HeaderLinks, url: &Url) -> Vec<Link> {
    if headers.markup().is_empty() {
        return Vec::new();
    }
    let options = Options::default();
    let mut finder = Finder::new(&options, None);
    Markup::inner(headers.markup(), &Base::new(url.clone(), UTF_8)).walk(&mut finder);
    finder.found.links
}

/// Where a `Refresh` header such as `5; url=/next` leads, if to an HTTP or HTTPS URL. The fragment is dropped.
pub fn refresh_target(header_value: &str, base: &Url) -> Option<Url> {
    let mut url = Base::new(base.clone(), UTF_8).resolve(&header_value[values::in_refresh(header_value)?])?;
    url.set_fragment(None);
    Some(url)
}

struct Finder<'a> {
    options: &'a Options,
    found: Found,
    reader: Option<TextReader>,
    /// The place in the list of each URL that an `<a>` names, by its hash, while link texts are read.
    anchors: HashMap<u64, usize>,
    guesses: Vec<Url>,
    /// What has been seen is kept as its hash, which spares a copy of each link.
    hasher: RandomState,
    seen_texts: HashSet<u64>,
    /// One bit for each kind that the URL was reported as.
    seen_urls: HashMap<u64, u8>,
    only_in_breadcrumbs: HashSet<u64>,
    url_bytes: usize,
    element_policy: Option<ReferrerPolicy>,
    meta_policy: Option<ReferrerPolicy>,
}

impl<'a> Finder<'a> {
    fn new(options: &'a Options, reader: Option<TextReader>) -> Self {
        Finder {
            options,
            reader,
            anchors: HashMap::new(),
            found: Found::default(),
            guesses: Vec::new(),
            hasher: RandomState::default(),
            seen_texts: HashSet::with_capacity(USUAL_LINKS),
            seen_urls: HashMap::with_capacity(USUAL_LINKS),
            only_in_breadcrumbs: HashSet::new(),
            url_bytes: 0,
            element_policy: None,
            meta_policy: None,
        }
    }

    fn add(&mut self, url: Url, kind: LinkKind, destination: Destination) {
        let key = self.hasher.hash_one(url.as_str());
        let in_breadcrumbs = self.is_in_breadcrumbs();
        let kinds = self.seen_urls.entry(key).or_default();
        if !in_breadcrumbs {
            self.only_in_breadcrumbs.remove(&key);
        } else if *kinds == 0 {
            self.only_in_breadcrumbs.insert(key);
        }
        // An image that is a preview may be shown too.
        let bit = if destination == Destination::Preview { 1 << 7 } else { 1 << kind as u8 };
        if *kinds & bit != 0 {
            return;
        }
        *kinds |= bit;
        self.url_bytes += url.as_str().len();
        if self.found.links.len() >= self.options.max_links || self.url_bytes > MAX_TOTAL_URL_BYTES {
            self.found.overflowed = true;
        } else {
            self.reader.iter_mut().for_each(|reader| reader.add_link(&url));
            let referrer_policy = self.element_policy.or(self.meta_policy);
            self.found.links.push(Link { url, kind, texts: Vec::new(), destination, referrer_policy });
        }
    }

    fn is_in_breadcrumbs(&self) -> bool {
        self.reader.as_ref().is_some_and(TextReader::is_in_breadcrumbs)
    }

    /// Adds the link of the open `<a>`. A repeat is looked up too, since its text may be another.
    fn add_anchor(&mut self, url: Url, destination: Destination) -> Option<()> {
        let key = self.hasher.hash_one(url.as_str());
        let next = self.found.links.len();
        self.add(url, LinkKind::Page, destination);
        if self.found.links.len() > next {
            self.anchors.insert(key, next);
        }
        self.reader.as_mut()?.set_link(*self.anchors.get(&key)?);
        Some(())
    }
}

impl Visitor for Finder<'_> {
    const REWRITES: bool = false;

    fn url(&mut self, written: &str, role: Role, base: &Base) -> Option<String> {
        let (kind, destination) = role.followed().filter(|_| !self.found.overflowed)?;
        if kind == LinkKind::Page && self.options.link_texts {
            self.add_anchor(base.resolve(written)?, destination);
            return None;
        }
        let key =
            self.hasher.hash_one((base.fingerprint, written, kind, destination, self.is_in_breadcrumbs()));
        if self.seen_texts.contains(&key) {
            return None;
        }
        if self.seen_texts.len() < MAX_REMEMBERED_TEXTS {
            self.seen_texts.insert(key);
        }
        match (base.resolve(written)?, kind) {
            (url, LinkKind::Guess) => {
                self.guesses.extend(Some(url).filter(|_| self.guesses.len() < MAX_GUESSES))
            }
            (url, _) => self.add(url, kind, destination),
        }
        None
    }

    fn text_reader(&mut self) -> Option<&mut TextReader> {
        self.reader.as_mut()
    }

    fn title(&mut self, text: &str) {
        if self.found.title.is_none() {
            let words = text.split_ascii_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
            self.found.title =
                Some(words.skip(1).take(MAX_TEXT_CHARS).collect()).filter(|t: &String| !t.is_empty());
        }
    }

    fn meta(&mut self, name: &str, content: &str) {
        // Any crawler's name may stand there, so the content has to tell.
        const RULES: [&str; 7] =
            ["noindex", "nofollow", "noarchive", "none", "nosnippet", "noimageindex", "unavailable_after"];
        let name = name.trim().to_ascii_lowercase();
        if name == "referrer" {
            self.meta_policy = ReferrerPolicy::of_meta(content).or(self.meta_policy);
        }
        let lower = content.to_ascii_lowercase();
        if name.contains("bot") || name.starts_with("tdm-") || RULES.iter().any(|rule| lower.contains(rule)) {
            let meta = (name, content.chars().take(MAX_TEXT_CHARS).collect());
            if self.found.metas.len() < MAX_METAS && !self.found.metas.contains(&meta) {
                self.found.metas.push(meta);
            }
        }
    }

    fn guesses(&self) -> bool {
        self.options.guess_in_scripts && self.guesses.len() < MAX_GUESSES
    }

    fn referrer_policy(&mut self, policy: Option<ReferrerPolicy>) {
        self.element_policy = policy;
    }

    fn page(&mut self, base: &Base, imports: Vec<(String, String)>) {
        self.found.environment.base = Some(base.url().clone());
        self.found.environment.imports = imports;
    }

    fn max_film_bytes(&self) -> u64 {
        self.options.max_film_bytes
    }

    fn renditions(&mut self, renditions: Renditions) {
        self.found.environment.renditions = Some(renditions);
    }

    fn problem(&mut self, problem: Problem) {
        self.found.problem = Some(problem);
    }
}
