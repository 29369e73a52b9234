//! Decides whether a response can hold links.

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::Destination;
use crate::header_values::MediaType;

/// A language in which URLs can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// HTML, XHTML or SVG.
    Html,
    /// A style sheet.
    Css,
    /// JavaScript, which has its imports and yields [guesses](crate::Options::guess_in_scripts).
    Script,
    /// A feed, XSLT, or other XML that names a style sheet or holds XHTML or SVG.
    Xml,
    /// A web app manifest.
    Manifest,
    /// An HLS playlist.
    Hls,
    /// A DASH manifest.
    Dash,
}

const SNIFFED_BYTES: usize = 1024;
const SIGNATURE_BYTES: usize = 64;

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
        // Servers send playlists under any type.
        if prefix
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(prefix)
            .trim_ascii_start()
            .starts_with(b"#EXTM3U")
        {
            return Some(Format::Hls);
        }
        let by_name = || match extension(url).as_str() {
            "html" | "htm" | "xhtml" | "svg" => Some(Format::Html),
            "css" => Some(Format::Css),
            "js" | "mjs" => Some(Format::Script),
            "mpd" => Some(Format::Dash),
            "webmanifest" => Some(Format::Manifest),
            _ => None,
        };
        let Some(essence) = essence(content_type) else {
            let start = start_of(prefix);
            return match by_name() {
                Some(format) if format != Format::Html => Some(format),
                _ if opens_as_markup(&start) => Some(Format::Html),
                None if start.starts_with("<?xml") => of_xml(&start),
                format => format.filter(|_| !start.contains('\0')),
            };
        };
        match essence.as_str() {
            "text/html" if binary_type(prefix).is_some() => None,
            "text/html" | "application/xhtml+xml" | "image/svg+xml" => Some(Format::Html),
            "text/css" => Some(Format::Css),
            "application/dash+xml" => Some(Format::Dash),
            "application/vnd.apple.mpegurl" => Some(Format::Hls),
            list if list.ends_with("mpegurl") && extension(url) == "m3u8" => Some(Format::Hls),
            "application/manifest+json" => Some(Format::Manifest),
            "text/xml" | "application/xml" if has_page_root(&start_of(prefix)) => Some(Format::Html),
            "text/plain" | "application/octet-stream" => {
                by_name().filter(|format| matches!(format, Format::Script | Format::Manifest | Format::Dash))
            }
            xml if names_xml(xml) => of_xml(&start_of(prefix)),
            other => names_javascript(other).then_some(Format::Script),
        }
    }

    /// As [`Format::of`], for a response that a page loads as `destination`. A script, a style sheet or a manifest that
    /// is sent as HTML or plain text is what its page takes it for, unless it starts as markup does.
    pub fn used_as(
        destination: Destination,
        content_type: Option<&str>,
        url: &Url,
        prefix: &[u8],
    ) -> Option<Format> {
        let stated = Self::of(content_type, url, prefix);
        let used = match destination {
            Destination::Script => Format::Script,
            Destination::Style => Format::Css,
            Destination::Manifest => Format::Manifest,
            Destination::Variant | Destination::Companion => return Some(Format::Hls),
            Destination::Segment => return stated.filter(|it| !matches!(it, Format::Hls | Format::Dash)),
            _ => return stated,
        };
        let says_little = essence(content_type).is_none_or(|essence| match essence.as_str() {
            "text/html" | "text/plain" | "application/octet-stream" => true,
            other => used == Format::Manifest && other.ends_with("json"),
        });
        // Old scripts and style sheets hide from older browsers in a comment.
        let start = start_of(&prefix[..prefix.len().min(SIGNATURE_BYTES)]);
        let is_markup = start.starts_with('<') && !start.starts_with("<!--");
        if says_little && !is_markup && binary_type(prefix).is_none() { Some(used) } else { stated }
    }
}

/// The media type of a binary file that is known by its first 64 bytes. Server scripts often send one as HTML.
pub fn binary_type(prefix: &[u8]) -> Option<&'static str> {
    let start = &prefix[..prefix.len().min(SIGNATURE_BYTES)];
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

fn names_xml(essence: &str) -> bool {
    essence.ends_with("/xml") || essence.ends_with("+xml") || essence == "text/xsl"
}

/// XML is read only if its start shows that it may load something, since much of it is large and names nothing.
fn of_xml(start: &str) -> Option<Format> {
    if root_of(start) == "mpd" {
        return Some(Format::Dash);
    }
    let marks = ["<?xml-stylesheet", "/1999/xhtml", "/2000/svg", "/1999/xsl/transform"];
    let is_feed = ["rss", "feed", "rdf"].contains(&root_of(start));
    (is_feed || marks.iter().any(|mark| start.contains(mark))).then_some(Format::Xml)
}

/// Whether a browser reads this markup with its XML parser.
pub(crate) fn is_xml(content_type: Option<&str>, body: &[u8]) -> bool {
    match essence(content_type) {
        Some(essence) => names_xml(&essence),
        None => ["<?xml", "<svg"].iter().any(|opening| start_of(body).starts_with(opening)),
    }
}

/// The lower-case `type/subtype`, unless it says nothing.
fn essence(content_type: Option<&str>) -> Option<String> {
    let essence = MediaType::of(content_type?)?.essence;
    (!matches!(essence.as_str(), "unknown/unknown" | "application/unknown")).then_some(essence)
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

fn has_page_root(start: &str) -> bool {
    ["html", "svg"].contains(&root_of(start))
}

/// The name of an XML document's first element, without its prefix.
fn root_of(start: &str) -> &str {
    let tag = start.split('<').skip(1).find(|tag| !tag.starts_with(['?', '!'])).unwrap_or_default();
    let name = tag.split(|c: char| c.is_ascii_whitespace() || "/>".contains(c)).next().unwrap_or_default();
    name.rsplit(':').next().unwrap_or(name)
}
