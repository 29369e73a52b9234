//! Scans markup for start tags, by the tokenizer rules of the HTML standard.
//!
//! General tokenizers copy and decode everything, and take several times as long. This one hands out ranges of
//! the input, which is also what a byte-exact rewrite needs. A test compares it with `html5gum` on random input.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

use crate::format;

/// Further attributes of a tag are passed over.
const MAX_ATTRIBUTES: usize = 256;
const ISLANDS: [&[u8]; 4] = [b"foreignobject", b"desc", b"annotation-xml", b"mtext"];

/// Which of a browser's parsers reads the markup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Html,
    Xml,
}

pub(crate) struct Attribute {
    pub(crate) name: Range<usize>,
    /// Without its quotes, and with character references still in it.
    pub(crate) value: Range<usize>,
    pub(crate) quote: Option<u8>,
}

impl Attribute {
    pub(crate) fn span(&self) -> Range<usize> {
        self.name.start..self.value.end + usize::from(self.quote.is_some())
    }
}

pub(crate) struct Tag<'a> {
    text: &'a [u8],
    /// In XML, without its prefix.
    pub(crate) name: &'a [u8],
    pub(crate) prefix: &'a [u8],
    /// Whether it has no end tag, by XML's rules.
    pub(crate) is_empty: bool,
    pub(crate) span: Range<usize>,
    pub(crate) attributes: &'a [Attribute],
    /// What the element holds, if that is text and not markup, as in `script`, `style` and `title`.
    pub(crate) content: Range<usize>,
    /// Whether XML's rules apply here: in an XML document, or in SVG or MathML inside HTML.
    pub(crate) foreign: bool,
}

impl<'a> Tag<'a> {
    pub(crate) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name.as_bytes())
    }

    /// Of repeated attributes, only the first counts.
    pub(crate) fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        self.attributes.iter().find(|each| self.text[each.name.clone()].eq_ignore_ascii_case(name.as_bytes()))
    }

    pub(crate) fn value(&self, name: &str) -> Option<&'a [u8]> {
        self.attribute(name).map(|attribute| self.text[attribute.value.clone()].trim_ascii())
    }

    pub(crate) fn has(&self, name: &str, keyword: &str) -> bool {
        self.value(name).is_some_and(|value| value.eq_ignore_ascii_case(keyword.as_bytes()))
    }

    pub(crate) fn has_word(&self, name: &str, word: &str) -> bool {
        let is_word = |it: &[u8]| it.eq_ignore_ascii_case(word.as_bytes());
        self.value(name)
            .is_some_and(|it| it.split(|byte| byte.is_ascii_whitespace() || *byte == b',').any(is_word))
    }

    /// Whether a `<script>` holds code or its settings, and not a template or metadata.
    pub(crate) fn holds_code(&self) -> bool {
        let kind = String::from_utf8_lossy(self.value("type").unwrap_or_default()).to_ascii_lowercase();
        matches!(kind.as_str(), "" | "module" | "importmap" | "application/json")
            || format::names_javascript(&kind)
    }
}

/// What stands between two start tags, other than comments and declarations.
pub(crate) enum Between<'a> {
    /// With character references still in it.
    Text(&'a [u8]),
    EndTag(&'a [u8]),
}

pub(crate) struct Tags<'a> {
    text: &'a [u8],
    at: usize,
    syntax: Syntax,
    open_foreign_roots: usize,
    /// Elements of SVG or MathML that may hold HTML.
    open_islands: usize,
    doctype_end: usize,
    attributes: Vec<Attribute>,
    skips_spans: bool,
}

impl<'a> Tags<'a> {
    pub(crate) fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Tags {
            text,
            at: 0,
            syntax,
            open_foreign_roots: 0,
            open_islands: 0,
            doctype_end: 0,
            attributes: Vec::new(),
            skips_spans: false,
        }
    }

    /// Passes over `<span class="...">` and `</span>` in HTML. They are half of the tags of many pages, and mean nothing.
    pub(crate) fn without_plain_spans(self) -> Self {
        Self { skips_spans: self.syntax == Syntax::Html, ..self }
    }

    /// Where the tag at `open` ends, if it is one of those.
    #[inline]
    fn plain_span_end(&self, open: usize) -> Option<usize> {
        const START: &[u8] = b"<span class=\"";
        let rest = self.text[open..].first_chunk::<16>()?;
        if rest.starts_with(b"</span>") {
            return Some(open + b"</span>".len());
        }
        let quote = rest.starts_with(START).then(|| find(self.text, open + START.len(), b'"'))??;
        (*self.text.get(quote + 1)? == b'>').then_some(quote + 2)
    }

    /// Where the first doctype passed so far ends, or 0.
    pub(crate) fn doctype_end(&self) -> usize {
        self.doctype_end
    }

    /// The next start tag. In XML, `<?xml-stylesheet ...?>` counts as one.
    #[inline]
    pub(crate) fn next(&mut self) -> Option<Tag<'_>> {
        self.next_after(|_| {})
    }

    /// Like [`Tags::next`], and shows `passed` what comes before that tag.
    #[inline]
    pub(crate) fn next_after(&mut self, mut passed: impl FnMut(Between<'a>)) -> Option<Tag<'_>> {
        let text = self.text;
        loop {
            let open = find(text, self.at, b'<');
            let before = &text[self.at..open.unwrap_or(text.len())];
            if !before.is_empty() {
                passed(Between::Text(before));
            }
            let open = open?;
            if self.skips_spans
                && self.open_foreign_roots == 0
                && let Some(end) = self.plain_span_end(open)
            {
                self.at = end;
                continue;
            }
            self.at = match *text.get(open + 1)? {
                b'a'..=b'z' | b'A'..=b'Z' => return self.start_tag(open),
                b'/' if text.get(open + 2)?.is_ascii_alphabetic() => self.end_tag(open, &mut passed)?,
                b'?' if self.syntax == Syntax::Xml && text[open..].starts_with(b"<?xml-stylesheet") => {
                    return self.start_tag(open);
                }
                b'/' | b'?' => find(text, open, b'>')? + 1,
                b'!' => self.declaration(open)?,
                _ => open + 1,
            };
        }
    }

    fn is_foreign(&self) -> bool {
        self.syntax == Syntax::Xml || self.open_foreign_roots > 0
    }

    #[inline]
    fn start_tag(&mut self, open: usize) -> Option<Tag<'_>> {
        let text = self.text;
        let name_end = skip_until(text, open + 2, SPACE | SLASH | CLOSE);
        let name = &text[open + 1..name_end];
        let (end, self_closing) = self.read_attributes(name_end)?;
        if self.open_foreign_roots > 0 {
            self.note_in_foreign(name, self_closing);
        }
        let foreign = self.is_foreign();
        let colon = if self.syntax == Syntax::Xml { memchr(b':', name) } else { None };
        let (prefix, local) = colon.map_or((&name[..0], name), |at| (&name[..at], &name[at + 1..]));
        let mut content_end = end;
        if name.len() >= 3 && !(foreign && self_closing) {
            match lower_case(local, &mut [0; _]) {
                b"svg" | b"math" if !self_closing => self.open_foreign_roots += 1,
                b"script" if !foreign => content_end = script_end(text, end),
                b"script" | b"style" | b"title" => content_end = text_end(text, end, name),
                b"textarea" | b"iframe" | b"xmp" | b"noembed" | b"noframes"
                    if self.syntax == Syntax::Html =>
                {
                    content_end = text_end(text, end, name);
                }
                b"plaintext" if !foreign => content_end = text.len(),
                _ => {}
            }
        }
        self.at = content_end;
        let attributes = &self.attributes;
        let is_empty = self_closing || name[0] == b'?';
        Some(Tag {
            text,
            name: local,
            prefix,
            is_empty,
            span: open..end,
            attributes,
            content: end..content_end,
            foreign,
        })
    }

    /// A browser ends an `<svg>` or `<math>` that was left open at the first tag that only HTML has.
    fn note_in_foreign(&mut self, name: &[u8], self_closing: bool) {
        let buffer = &mut [0; _];
        let name = lower_case(name, buffer);
        if ISLANDS.contains(&name) {
            self.open_islands += usize::from(!self_closing);
        } else if self.open_islands == 0 && only_html_has(name) {
            self.open_foreign_roots = 0;
        }
    }

    #[inline]
    fn end_tag(&mut self, open: usize, passed: &mut impl FnMut(Between<'a>)) -> Option<usize> {
        let name_end = skip_until(self.text, open + 3, SPACE | SLASH | CLOSE);
        passed(Between::EndTag(&self.text[open + 2..name_end]));
        if self.open_foreign_roots > 0 {
            match lower_case(&self.text[open + 2..name_end], &mut [0; _]) {
                b"svg" | b"math" => self.open_foreign_roots -= 1,
                name if ISLANDS.contains(&name) => self.open_islands = self.open_islands.saturating_sub(1),
                _ => {}
            }
        }
        match self.text.get(name_end)? {
            b'>' => Some(name_end + 1),
            _ => self.read_attributes(name_end).map(|(end, _)| end),
        }
    }

    /// Returns where the tag ends and whether it closes itself, or `None` if the input ends first.
    #[inline]
    fn read_attributes(&mut self, mut at: usize) -> Option<(usize, bool)> {
        let text = self.text;
        self.attributes.clear();
        loop {
            let start = skip_while(text, at, SPACE | SLASH);
            if *text.get(start)? == b'>' {
                return Some((start + 1, start > at && text[start - 1] == b'/'));
            }
            let name = start..skip_until(text, start + 1, SPACE | SLASH | CLOSE | EQUALS);
            let equals = skip_while(text, name.end, SPACE);
            let (value, quote) = if *text.get(equals)? == b'=' {
                let start = skip_while(text, equals + 1, SPACE);
                match *text.get(start)? {
                    quote @ (b'"' | b'\'') => (start + 1..find(text, start + 1, quote)?, Some(quote)),
                    _ => (start..skip_until(text, start, SPACE | CLOSE), None),
                }
            } else {
                (name.end..name.end, None)
            };
            let attribute = Attribute { name, value, quote };
            at = attribute.span().end;
            if self.attributes.len() < MAX_ATTRIBUTES {
                self.attributes.push(attribute);
            }
        }
    }

    /// Passes over a comment, doctype or CDATA section.
    fn declaration(&mut self, open: usize) -> Option<usize> {
        let rest = &self.text[open + 2..];
        if rest.starts_with(b"--") {
            // The opening dashes may also be the closing ones, as in `<!-->`, but not before a `!`.
            let closes = |&end: &usize| rest[..end].ends_with(b"--") || rest[2..end].ends_with(b"--!");
            return Some(open + 3 + memchr_iter(b'>', rest).find(closes)?);
        }
        if self.is_foreign() && rest.starts_with(b"[CDATA[") {
            return Some(open + 5 + memmem::find(rest, b"]]>")?);
        }
        let end = open + 3 + memchr(b'>', rest)?;
        if self.doctype_end == 0 && starts_with_word(rest, b"doctype") {
            self.doctype_end = end;
        }
        Some(end)
    }
}

#[rustfmt::skip]
fn only_html_has(name: &[u8]) -> bool {
    matches!(
        name,
        b"b" | b"big" | b"blockquote" | b"body" | b"br" | b"center" | b"code" | b"dd" | b"div" | b"dl" | b"dt" | b"em"
            | b"embed" | [b'h', b'1'..=b'6' | b'r'] | b"head" | b"i" | b"img" | b"li" | b"listing" | b"menu" | b"meta"
            | b"nobr" | b"ol" | b"p" | b"pre" | b"ruby" | b"s" | b"small" | b"span" | b"strike" | b"strong" | b"sub"
            | b"sup" | b"table" | b"tt" | b"u" | b"ul" | b"var"
    )
}

/// `name` in lower case, or nothing if it is longer than any name that matters.
#[inline]
pub(crate) fn lower_case<'a>(name: &'a [u8], buffer: &'a mut [u8; 24]) -> &'a [u8] {
    if !name.iter().any(u8::is_ascii_uppercase) {
        return name;
    }
    let Some(lower) = buffer.get_mut(..name.len()) else { return b"" };
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    lower
}

pub(crate) fn starts_with_word(text: &[u8], word: &[u8]) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

fn starts_with_name(text: &[u8], name: &[u8]) -> bool {
    starts_with_word(text, name) && text.get(name.len()).is_some_and(|&byte| is(byte, SPACE | SLASH | CLOSE))
}

/// Where the end tag of a text-only element starts.
fn text_end(text: &[u8], start: usize, name: &[u8]) -> usize {
    let closes =
        |&at: &usize| text[at + 1..].strip_prefix(b"/").is_some_and(|tag| starts_with_name(tag, name));
    memchr_iter(b'<', &text[start..]).map(|at| start + at).find(closes).unwrap_or(text.len())
}

/// Like [`text_end`], but between `<!--` and `-->` a script may hold a whole `<script>...</script>` of its own.
fn script_end(text: &[u8], start: usize) -> usize {
    enum State {
        Plain,
        InComment,
        InInnerScript,
    }
    let mut state = State::Plain;
    for at in memchr::memchr2_iter(b'<', b'>', &text[start..]).map(|at| start + at) {
        let rest = &text[at + 1..];
        state = match state {
            _ if text[at] == b'>' && text[..at].ends_with(b"--") => State::Plain,
            _ if text[at] == b'>' => state,
            State::InInnerScript if starts_with_name(rest, b"/script") => State::InComment,
            _ if starts_with_name(rest, b"/script") => return at,
            State::Plain if rest.starts_with(b"!--") => State::InComment,
            State::InComment if starts_with_name(rest, b"script") => State::InInnerScript,
            _ => state,
        };
    }
    text.len()
}

const SPACE: u8 = 1;
const SLASH: u8 = 2;
const CLOSE: u8 = 4;
const EQUALS: u8 = 8;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'/' => SLASH,
            b'>' => CLOSE,
            b'=' => EQUALS,
            _ if byte.is_ascii_whitespace() => SPACE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn is(byte: u8, classes: u8) -> bool {
    CLASSES[usize::from(byte)] & classes != 0
}

#[inline]
fn skip_while(text: &[u8], mut at: usize, classes: u8) -> usize {
    while at < text.len() && is(text[at], classes) {
        at += 1;
    }
    at
}

#[inline]
fn skip_until(text: &[u8], mut at: usize, classes: u8) -> usize {
    while at < text.len() && !is(text[at], classes) {
        at += 1;
    }
    at
}

/// The next `needle` from `at` on. It is mostly a few bytes away, where one word's arithmetic beats a call.
#[inline]
fn find(text: &[u8], at: usize, needle: u8) -> Option<usize> {
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    let rest = text.get(at..)?;
    if let Some(word) = rest.first_chunk() {
        let differences = u128::from_le_bytes(*word) ^ u128::from_le_bytes([needle; 16]);
        let matches = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if matches != 0 {
            return Some(at + matches.trailing_zeros() as usize / 8);
        }
    }
    memchr(needle, rest).map(|offset| at + offset)
}

#[cfg(test)]
mod tests;
