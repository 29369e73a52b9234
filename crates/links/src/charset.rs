//! Reads and writes a document's declaration of its charset.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use memchr::memmem;
use url::Url;

use crate::Format;
use crate::header_values::MediaType;
use crate::tags::{Syntax, Tag, Tags};

/// How far every browser looks for a declaration.
const PRESCAN_BYTES: usize = 1024;

/// How much of a text, past its first run of ASCII, its charset is guessed from.
const DETECTED_BYTES: usize = 64 << 10;

/// A charset's name in a document.
struct Label {
    at: Range<usize>,
    encoding: &'static Encoding,
}

impl Label {
    /// The label after `key=` in `text[within]`, quoted or not.
    fn after(key: &str, text: &[u8], within: Range<usize>) -> Option<Label> {
        let part = &text[within.clone()];
        let value = (0..part.len()).find_map(|start| {
            let (name, rest) = part[start..].split_at_checked(key.len())?;
            name.eq_ignore_ascii_case(key.as_bytes()).then(|| rest.trim_ascii_start().strip_prefix(b"="))?
        })?;
        let start = within.end - value.len() + value.iter().position(|byte| !b" \t\r\n\"'".contains(byte))?;
        let length =
            text[start..within.end].iter().take_while(|byte| !b" \t\r\n\"';,".contains(byte)).count();
        Label::at(text, start..start + length)
    }

    fn at(text: &[u8], at: Range<usize>) -> Option<Label> {
        Some(Label { encoding: Encoding::for_label_no_replacement(&text[at.clone()])?, at })
    }

    /// A label that could be read as ASCII cannot mean UTF-16.
    fn meaning(&self) -> &'static Encoding {
        if self.encoding == X_USER_DEFINED { WINDOWS_1252 } else { self.encoding.output_encoding() }
    }
}

pub(crate) fn in_content_type(value: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(MediaType::of(value)?.charset?.as_bytes())
}

pub(crate) fn declared(format: Format, syntax: Syntax, text: &[u8]) -> Option<&'static Encoding> {
    let label = match (format, syntax) {
        (Format::Html, Syntax::Html) => in_meta(text).or_else(|| in_xml_declaration(text)),
        (Format::Html | Format::Xml, _) => in_xml_declaration(text),
        (Format::Css, _) => in_at_rule(text),
        _ => None,
    };
    label.map(|label| label.meaning())
}

pub(crate) fn guess(text: &[u8], url: &Url) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    // The text is not fed as whole, since a body that was cut inside a character keeps its charset.
    detector.feed(&text[..text.len().min(Encoding::ascii_valid_up_to(text) + DETECTED_BYTES)], false);
    let top_level = url.domain().and_then(|name| name.trim_end_matches('.').rsplit('.').next());
    detector.guess(top_level.map(str::to_ascii_lowercase).as_deref().map(str::as_bytes), Utf8Detection::Allow)
}

/// Makes `text` read as `encoding` with no header to say so, changing as little as possible.
pub(crate) fn declare(format: Format, syntax: Syntax, encoding: &'static Encoding, text: &mut Vec<u8>) {
    if Encoding::for_bom(text).is_some() {
        return;
    }
    let name = encoding.name().to_ascii_lowercase();
    let label = match (format, syntax) {
        (Format::Html, Syntax::Html) => in_meta(text),
        (Format::Html | Format::Xml, _) => in_xml_declaration(text),
        (Format::Css, _) => in_at_rule(text),
        _ => return,
    };
    if let Some(label) = label {
        if label.meaning() != encoding {
            text.splice(label.at.clone(), name.bytes());
        }
        if label.at.start + name.len() + "\" />".len() <= PRESCAN_BYTES {
            return;
        }
    }
    let (at, declaration) = match (format, syntax) {
        // It needs none, and may be a script or JSON that was sent as HTML.
        (Format::Html, Syntax::Html) if !text.trim_ascii_start().starts_with(b"<") && text.is_ascii() => {
            return;
        }
        (Format::Html, Syntax::Html) => (start_of_head(text, syntax), format!("<meta charset=\"{name}\">")),
        (Format::Html | Format::Xml, _) if encoding != UTF_8 => {
            let old = xml_declaration(text).map_or(0, |declaration| declaration.end);
            text.drain(..old);
            (0, format!("<?xml version=\"1.0\" encoding=\"{name}\"?>"))
        }
        (Format::Css, _) if !text.is_ascii() => (0, format!("@charset \"{name}\";")),
        _ => return,
    };
    text.splice(at..at, declaration.bytes());
}

/// A browser that meets a declaration late reads the page again.
fn in_meta(text: &[u8]) -> Option<Label> {
    // This search is far quicker than reading the tags of a page that has none.
    memmem::find(text, b"harset")
        .or_else(|| memmem::find(text, b"HARSET"))
        .or_else(|| memmem::find(text, b"harSet"))?;
    let mut tags = Tags::new(text, Syntax::Html);
    while let Some(tag) = tags.next() {
        if tag.is("meta")
            && let Some(label) = in_meta_tag(text, &tag)
        {
            return Some(label);
        }
    }
    None
}

fn in_meta_tag(text: &[u8], tag: &Tag) -> Option<Label> {
    match tag.attribute("charset") {
        Some(charset) => Label::at(text, charset.value.clone()),
        None if tag.has("http-equiv", "content-type") => {
            Label::after("charset", text, tag.attribute("content")?.value.clone())
        }
        None => None,
    }
}

fn xml_declaration(text: &[u8]) -> Option<Range<usize>> {
    text.strip_prefix(b"<?xml")?.first().filter(|byte| byte.is_ascii_whitespace())?;
    Some(0..text.iter().take(PRESCAN_BYTES).position(|&byte| byte == b'>')? + 1)
}

fn in_xml_declaration(text: &[u8]) -> Option<Label> {
    Label::after("encoding", text, xml_declaration(text)?)
}

fn in_at_rule(text: &[u8]) -> Option<Label> {
    const OPENING: &[u8] = b"@charset \"";
    let length = text.strip_prefix(OPENING)?.iter().take(PRESCAN_BYTES).position(|&byte| byte == b'"')?;
    Label::at(text, OPENING.len()..OPENING.len() + length)
}

/// The first place where an element belongs to the head. It is after the doctype, or the page would turn quirky.
pub(crate) fn start_of_head(text: &[u8], syntax: Syntax) -> usize {
    let mut tags = Tags::new(text, syntax);
    let mut start = None;
    while let Some(tag) = tags.next() {
        if tag.is("head") {
            return tag.span.end;
        } else if tag.is("html") {
            start = Some(tag.span.end);
        } else {
            break;
        }
    }
    start.unwrap_or(tags.doctype_end().max(Encoding::for_bom(text).map_or(0, |(_, length)| length)))
}
