//! Reads the visible text of markup, for the page's fingerprint and for the text of its links.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use frontier_judge::Fingerprinter;
use memchr::{memchr, memmem};

use crate::tags::{Between, Tag, lower_case};

/// The text kept for one link. An action's name is short, and a headline is known by its start.
const MAX_LINK_TEXT_BYTES: usize = 200;
/// What names a link that shows only an icon, on the `<a>` or on an element inside it.
const LABELS: [&str; 3] = ["aria-label", "title", "alt"];
/// The classes of an element that lists where a page lies, or where its visitor has been.
const BREADCRUMBS: [&[u8]; 3] = [b"breadcrumb", b"breadcrumbs", b"recently-viewed"];
/// Breadcrumbs end after so much text, since their element may never be closed.
const MAX_BREADCRUMB_BYTES: usize = 1000;
/// The attributes that give an SVG shape its form. Others, such as ids, may differ each time that it is served.
const MEASURES: [&str; 13] =
    ["d", "points", "x", "y", "width", "height", "cx", "cy", "r", "x1", "y1", "x2", "y2"];

/// An element of [`BREADCRUMBS`] that is still open.
struct Breadcrumbs {
    name: Vec<u8>,
    /// How many elements of that name are open, itself included.
    depth: usize,
    bytes: usize,
}

pub(crate) struct TextReader {
    pub(crate) page: Option<Fingerprinter>,
    /// The texts of each `<a>` that has ended, with its link's place in the list. `None` if they are not wanted.
    link_texts: Option<Vec<(usize, String)>>,
    anchor: Option<Anchor>,
    /// Whether the last start tag was one that an application fills, and nothing has come since.
    in_empty_mount: bool,
    in_noscript: bool,
    breadcrumbs: Option<Breadcrumbs>,
    in_link: Option<Relation>,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Plain,
    Nofollow,
}

/// An `<a>` that is still open.
#[derive(Default)]
struct Anchor {
    link: Option<usize>,
    shown: Vec<u8>,
    labels: Vec<Vec<u8>>,
}

impl TextReader {
    pub(crate) fn new(page: Option<Fingerprinter>, wants_link_texts: bool) -> Self {
        let link_texts = wants_link_texts.then(Vec::new);
        Self {
            page,
            link_texts,
            anchor: None,
            in_empty_mount: false,
            in_noscript: false,
            breadcrumbs: None,
            in_link: None,
        }
    }

    /// `content` is what the element holds, if that is not markup.
    pub(crate) fn start_tag(&mut self, tag: &Tag, content: &[u8], encoding: &'static Encoding) {
        let buffer = &mut [0; _];
        let name = lower_case(tag.name, buffer);
        if self.link_texts.is_some() {
            self.read_labels(tag, encoding);
        }
        self.in_empty_mount = is_mount(name, tag);
        if name == b"a" {
            let relation = if tag.has_word("rel", "nofollow") { Relation::Nofollow } else { Relation::Plain };
            self.in_link = tag.value("href").map(|_| relation);
        }
        if is_inline(name) {
            return;
        }
        self.end_block();
        match &mut self.breadcrumbs {
            Some(open) => open.depth += usize::from(open.name == name),
            None if holds_breadcrumbs(name, tag) => {
                self.set_breadcrumbs(Some(Breadcrumbs { name: name.into(), depth: 1, bytes: 0 }))
            }
            None => {}
        }
        match (name, &mut self.page) {
            (b"title" | b"textarea" | b"xmp" | b"plaintext", _) => self.text(content, encoding),
            (b"script", Some(page)) if tag.holds_code() => page.script(),
            (b"link", Some(page)) if tag.has_word("rel", "canonical") => {
                page.canonical(&String::from_utf8_lossy(&decode(
                    tag.value("href").unwrap_or_default(),
                    encoding,
                )));
            }
            (b"meta", Some(page)) if tag.has_word("content", "noindex") => page.noindex(),
            (b"path" | b"polyline" | b"polygon" | b"line" | b"rect" | b"circle" | b"ellipse", Some(page)) => {
                MEASURES.iter().filter_map(|name| tag.value(name)).for_each(|value| page.shape(value));
            }
            (b"noscript", _) => self.in_noscript = true,
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn between(&mut self, between: Between, encoding: &'static Encoding) {
        match between {
            Between::Text(text) => self.text(text, encoding),
            Between::EndTag(name) => self.end_tag(lower_case(name, &mut [0; _])),
        }
    }

    #[inline]
    fn end_tag(&mut self, name: &[u8]) {
        if let (true, Some(page)) = (self.in_empty_mount, &mut self.page) {
            page.empty_mount();
        }
        if let Some(open) = self.breadcrumbs.as_mut().filter(|open| open.name == name) {
            open.depth -= 1;
            if open.depth == 0 {
                self.set_breadcrumbs(None);
            }
        }
        match name {
            b"a" => {
                self.in_link = None;
                self.end_anchor();
            }
            b"noscript" => self.in_noscript = false,
            b"svg" => self.page.iter_mut().for_each(Fingerprinter::end_drawing),
            _ => {}
        }
        match (name, &mut self.page) {
            (b"title" | b"h1", Some(page)) => page.end_heading(),
            _ if !is_inline(name) => self.end_block(),
            _ => {}
        }
    }

    fn set_breadcrumbs(&mut self, breadcrumbs: Option<Breadcrumbs>) {
        if let Some(page) = &mut self.page {
            page.set_in_breadcrumbs(breadcrumbs.is_some());
        }
        self.breadcrumbs = breadcrumbs;
    }

    pub(crate) fn is_in_breadcrumbs(&self) -> bool {
        self.breadcrumbs.is_some()
    }

    fn end_block(&mut self) {
        if let Some(page) = &mut self.page {
            page.end_block();
        }
    }

    #[inline]
    fn text(&mut self, written: &[u8], encoding: &'static Encoding) {
        let written = written.trim_ascii();
        if written.is_empty() {
            return;
        }
        self.in_empty_mount = false;
        if let Some(open) = &mut self.breadcrumbs {
            open.bytes += written.len();
            if open.bytes > MAX_BREADCRUMB_BYTES {
                self.set_breadcrumbs(None);
            }
        }
        let text = decode(written, encoding);
        if let Some(anchor) = self.anchor.as_mut().filter(|it| it.shown.len() < MAX_LINK_TEXT_BYTES) {
            anchor.shown.extend(text.iter().take(MAX_LINK_TEXT_BYTES).chain(b" "));
        }
        if let Some(page) = &mut self.page {
            if self.in_link.is_some() {
                page.link_text(&text)
            } else {
                page.text(&text)
            }
            if self.in_noscript && memmem::find(&text.to_ascii_lowercase(), b"javascript").is_some() {
                page.asks_for_scripts();
            }
        }
    }

    fn read_labels(&mut self, tag: &Tag, encoding: &'static Encoding) {
        if tag.is("a") || tag.is("area") {
            self.end_anchor();
            self.anchor = Some(Anchor::default());
        }
        if let Some(anchor) = self.anchor.as_mut().filter(|it| it.labels.len() < LABELS.len()) {
            let labels = LABELS.iter().filter_map(|name| tag.value(name));
            anchor.labels.extend(labels.map(|label| decode(label, encoding).into_owned()));
        }
    }

    /// Notes the URL of the open `<a>`.
    pub(crate) fn add_link(&mut self, url: &url::Url) {
        if let (Some(Relation::Nofollow), Some(page)) = (self.in_link, &mut self.page) {
            page.nofollow(url);
        }
    }

    /// Gives the open `<a>` the place of its link in the list.
    pub(crate) fn set_link(&mut self, index: usize) {
        if let Some(anchor) = &mut self.anchor {
            anchor.link.get_or_insert(index);
        }
    }

    fn end_anchor(&mut self) {
        let (Some(Anchor { link: Some(link), shown, labels }), Some(texts)) =
            (self.anchor.take(), &mut self.link_texts)
        else {
            return;
        };
        for text in [shown].iter().chain(&labels) {
            let text = String::from_utf8_lossy(&text[..text.len().min(MAX_LINK_TEXT_BYTES)]);
            let words: Vec<_> = text.split_whitespace().collect();
            if !words.is_empty() {
                texts.push((link, words.join(" ")));
            }
        }
    }

    pub(crate) fn take_link_texts(&mut self) -> Vec<(usize, String)> {
        self.end_anchor();
        self.link_texts.take().unwrap_or_default()
    }
}

/// The text in UTF-8, without character references.
#[inline]
fn decode<'a>(written: &'a [u8], encoding: &'static Encoding) -> Cow<'a, [u8]> {
    // Most texts are too short to be worth a call.
    let has_reference = match written.len() {
        ..16 => written.contains(&b'&'),
        _ => memchr(b'&', written).is_some(),
    };
    if !has_reference && (encoding == UTF_8 || written.is_ascii()) {
        return Cow::Borrowed(written);
    }
    Cow::Owned(unescape(written, encoding))
}

fn unescape(written: &[u8], encoding: &'static Encoding) -> Vec<u8> {
    let text = htmlize::unescape(encoding.decode_without_bom_handling(written).0);
    if text.is_ascii() { text.into_owned() } else { text.replace('\u{a0}', " ") }.into_bytes()
}

/// Whether the element leaves its text in the block around it.
#[rustfmt::skip]
#[inline(always)]
pub(crate) fn is_inline(name: &[u8]) -> bool {
    matches!(
        name,
        b"a" | b"abbr" | b"b" | b"bdi" | b"big" | b"cite" | b"code" | b"del" | b"em" | b"font" | b"i" | b"img" | b"ins"
            | b"kbd" | b"mark" | b"q" | b"s" | b"samp" | b"small" | b"span" | b"strong" | b"sub" | b"sup" | b"time"
            | b"tt" | b"u" | b"var" | b"wbr"
    )
}

#[inline]
fn holds_breadcrumbs(name: &[u8], tag: &Tag) -> bool {
    let is_named_so =
        |classes: &[u8]| classes.split(u8::is_ascii_whitespace).any(|it| BREADCRUMBS.contains(&it));
    matches!(name, b"div" | b"nav" | b"ol" | b"ul" | b"section" | b"aside")
        && tag.value("class").is_some_and(is_named_so)
}

/// Whether the common frameworks put an application into this element.
#[inline]
fn is_mount(name: &[u8], tag: &Tag) -> bool {
    match name {
        b"div" | b"main" => {
            matches!(
                tag.value("id"),
                Some(b"root" | b"app" | b"__next" | b"__nuxt" | b"___gatsby" | b"svelte")
            )
        }
        _ => name == b"app-root",
    }
}
