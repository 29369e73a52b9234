//! Decides whether a response can hold links.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

/// A language in which URLs can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// HTML, XHTML or SVG.
    Html,
    /// A style sheet.
    Css,
    /// JavaScript, which yields only [guesses](crate::Options::guess_in_scripts) and is never rewritten.
    Script,
}

const SNIFFED_BYTES: usize = 1024;

/// The tags by which browsers know an untyped body for HTML, and some that only pages and SVG start with.
const OPENING_TAGS: &str =
    "!doctype html head script iframe h1 div font table a style title b body br p meta link frameset svg";

impl Format {
    /// The format of a response, from its `Content-Type`. Without a usable one, the start of the decoded body
    /// decides (1,024 bytes are enough), then the URL's ending.
    ///
    /// As in browsers, a stated type is believed, except that a `.js` file may be served as plain text, and a
    /// [`binary_type`] as HTML.
    pub fn of(content_type: Option<&str>, url: &Url, prefix: &[u8]) -> Option<Format> {
        let by_name = || match extension(url).as_str() {
            "html" | "htm" | "xhtml" | "svg" => Some(Format::Html),
            "css" => Some(Format::Css),
            "js" | "mjs" => Some(Format::Script),
            _ => None,
        };
        let Some(essence) = essence(content_type) else {
            let start = start_of(prefix);
            return match by_name() {
                Some(format) if format != Format::Html => Some(format),
                _ if opens_as_markup(&start) => Some(Format::Html),
                format => format.filter(|_| !start.contains('\0')),
            };
        };
        match essence.as_str() {
            "text/html" if binary_type(prefix).is_some() => None,
            "text/html" | "application/xhtml+xml" | "image/svg+xml" => Some(Format::Html),
            "text/css" => Some(Format::Css),
            "text/xml" | "application/xml" => has_page_root(&start_of(prefix)).then_some(Format::Html),
            "text/plain" | "application/octet-stream" => by_name().filter(|format| *format == Format::Script),
            other => names_javascript(other).then_some(Format::Script),
        }
    }
}

/// The media type of a binary file that is known by its first 64 bytes. Server scripts often send one as HTML.
pub fn binary_type(prefix: &[u8]) -> Option<&'static str> {
    let start = &prefix[..prefix.len().min(64)];
    // Some signatures are two letters, with which a page could start too.
    let is_binary =
        start.starts_with(b"%PDF-") || start.iter().any(|byte| *byte < b' ' && !byte.is_ascii_whitespace());
    let may_be_page = start.trim_ascii_start().starts_with(b"<") || Encoding::for_bom(start).is_some();
    let kind = (is_binary && !may_be_page).then(|| infer::get(start))??;
    (kind.matcher_type() != infer::MatcherType::Text).then(|| kind.mime_type())
}

pub(crate) fn names_javascript(essence: &str) -> bool {
    ["javascript", "ecmascript", "jscript"].iter().any(|name| essence.ends_with(name))
}

/// The `Content-Type` that counts among a response's: the last, which keeps the charset of an earlier one of its type.
pub fn content_type<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Option<Cow<'a, str>> {
    lines.into_iter().map(String::from_utf8_lossy).reduce(|earlier, later| {
        let adds_nothing = || !later.contains(';') && essence(Some(&later)) == essence(Some(&earlier));
        if adds_nothing() { earlier } else { later }
    })
}

/// Whether a browser reads this markup with its XML parser.
pub(crate) fn is_xml(content_type: Option<&str>, body: &[u8]) -> bool {
    match essence(content_type) {
        Some(essence) => essence.ends_with("xml"),
        None => ["<?xml", "<svg"].iter().any(|opening| start_of(body).starts_with(opening)),
    }
}

/// The lower-case `type/subtype`, unless it says nothing. Of a list, browsers take the last.
fn essence(content_type: Option<&str>) -> Option<String> {
    let essence =
        content_type?.split(';').next()?.rsplit(',').next()?.split_whitespace().next()?.to_ascii_lowercase();
    let unknown = matches!(essence.as_str(), "unknown/unknown" | "application/unknown" | "*/*");
    (essence.contains('/') && !unknown).then_some(essence)
}

fn extension(url: &Url) -> String {
    url.path().rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase()
}

fn start_of(body: &[u8]) -> String {
    UTF_8.decode(&body[..body.len().min(SNIFFED_BYTES)]).0.trim_ascii_start().to_ascii_lowercase()
}

fn opens_as_markup(start: &str) -> bool {
    let Some(rest) = start.strip_prefix('<') else { return false };
    let name = rest.split(|c: char| c.is_ascii_whitespace() || c == '>').next().unwrap_or_default();
    match name {
        "?xml" => has_page_root(start),
        _ => name.starts_with("!--") || OPENING_TAGS.split(' ').any(|tag| tag == name),
    }
}

/// Whether the first element of an XML document is `html` or `svg`.
fn has_page_root(start: &str) -> bool {
    let root = start.split('<').skip(1).find(|tag| !tag.starts_with(['?', '!']));
    root.is_some_and(|tag| tag.starts_with("html") || tag.starts_with("svg"))
}
