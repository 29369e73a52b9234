//! From media types to the extensions of file names, and back. From `file://` the extension is all that a browser has.

use std::path::Path;

use frontier_links::{Format, binary_type};

const UNKNOWN: &str = "application/octet-stream";
const PAGE: &[&str] = &["html", "htm"];
/// What a browser opens as a document that can run scripts.
const ACTIVE: [&str; 9] = ["html", "htm", "shtml", "shtm", "xhtml", "xht", "svg", "mht", "mhtml"];
/// What says how a server made a file, or what browsers take a file for. Neither may stay on a file of another type.
const MISLEADING: &str = "php php3 php4 php5 phtml asp aspx ashx asmx axd jsp jspx do action cgi fcgi pl py cfm dll exe \
    css js mjs json txt xml pdf png jpg jpeg gif webp avif mp3 mp4 webm";
/// What a browser shows from a folder only under its usual extension.
const SHOWN: [&str; 6] = ["pdf", "png", "jpg", "gif", "webp", "avif"];

/// The usual extension of types that have several, or that the general table spells otherwise.
const USUAL: [(&str, &str); 14] = [
    ("application/font-woff", "woff"),
    ("application/gzip", "gz"),
    ("application/x-gzip", "gz"),
    ("application/xml", "xml"),
    ("audio/mp4", "m4a"),
    ("audio/mpeg", "mp3"),
    ("font/woff", "woff"),
    ("image/jpeg", "jpg"),
    ("image/jpg", "jpg"),
    ("image/vnd.microsoft.icon", "ico"),
    ("image/x-icon", "ico"),
    ("text/markdown", "md"),
    ("text/plain", "txt"),
    ("video/quicktime", "mov"),
];

/// The `Content-Type` that a file of the copy has, by its name. It names no charset, since each page declares its own.
pub fn media_type(path: &Path) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or(UNKNOWN)
}

/// The extension that a file must be given, or `None` if its `own`, in lower case, will do. An unusual one, such as
/// `cbz` on a ZIP file, says more than the type.
///
/// `start` is the start of the body.
pub(crate) fn needed(essence: &str, format: Option<Format>, start: &[u8], own: &str) -> Option<&'static str> {
    let is_unusual = own.contains(char::is_alphabetic)
        && !ACTIVE.contains(&own)
        && !MISLEADING.split(' ').any(|it| it == own);
    match format {
        Some(Format::Html | Format::Css | Format::Script) => for_type(essence, format, start, own),
        // Players tell a film by its extension.
        Some(Format::Hls) => (!matches!(own, "m3u8" | "m3u")).then_some("m3u8"),
        Some(Format::Dash) => (own != "mpd").then_some("mpd"),
        // A browser applies a style sheet only to what it takes for XML.
        Some(Format::Xml) if !is_unusual => for_type("application/xml", None, start, own),
        _ => for_type(essence, format, start, own).filter(|usual| !is_unusual || SHOWN.contains(usual)),
    }
}

/// As [`needed`], but by the type alone. The files of format 1 were named so.
pub(crate) fn for_type(
    essence: &str,
    format: Option<Format>,
    start: &[u8],
    own: &str,
) -> Option<&'static str> {
    let allowed: &[&str] = match (format, essence) {
        (Some(Format::Html), "text/html") => PAGE,
        (Some(Format::Html), "application/xhtml+xml") => &["xhtml"],
        (Some(Format::Html), "image/svg+xml") => &["svg"],
        (Some(Format::Html), "text/xml" | "application/xml") if root_of(start).contains(&b':') => {
            return for_plain_file(essence, own);
        }
        (Some(Format::Html), _) if root_of(start).starts_with(b"svg") => &["svg"],
        (Some(Format::Html), _) if essence.ends_with("xml") || start.starts_with(b"<?xml") => &["xhtml"],
        (Some(Format::Html), _) => PAGE,
        (Some(Format::Css), _) => &["css"],
        (Some(Format::Script), _) => &["js", "mjs"],
        (Some(Format::Hls), "text/html") => PAGE,
        (None, "text/html") => {
            // Office files are ZIP files, and their own extension says more.
            let is_document =
                mime_guess::from_ext(own).first().is_some_and(|it| it.subtype().as_str().starts_with("vnd."));
            return for_plain_file(binary_type(start).filter(|_| !is_document).unwrap_or(UNKNOWN), own);
        }
        _ => return for_plain_file(essence, own),
    };
    (!allowed.contains(&own)).then(|| allowed[0])
}

/// The name of the first element.
fn root_of(start: &[u8]) -> &[u8] {
    let mut tags = start.split(|&byte| byte == b'<').skip(1);
    let tag = tags.find(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic)).unwrap_or_default();
    tag.split(|byte| byte.is_ascii_whitespace() || *byte == b'>').next().unwrap_or_default()
}

fn for_plain_file(essence: &str, own: &str) -> Option<&'static str> {
    // A wildcard would match every extension in the table.
    let is_exact = essence != UNKNOWN && !essence.contains('*');
    let known = mime_guess::get_mime_extensions_str(essence).filter(|_| is_exact).unwrap_or_default();
    let subtype = essence.rsplit(['/', '+']).next().unwrap_or_default();
    let usual = (USUAL.iter().find(|(name, _)| *name == essence).map(|(_, extension)| *extension))
        .or_else(|| known.iter().copied().find(|extension| *extension == subtype))
        .or_else(|| known.first().copied())
        .or_else(|| ["json", "xml"].into_iter().find(|extension| *extension == subtype));
    if ACTIVE.contains(&own) {
        return usual.filter(|usual| !ACTIVE.contains(usual)).or(Some("bin"));
    }
    // Servers call whatever they do not know plain text, so its own extension says more.
    let says_more = essence == "text/plain" && !mime_guess::from_ext(own).is_empty();
    let is_gzip = usual == Some("gz") && own == "tgz";
    let fits = known.contains(&own) || own == subtype || says_more || is_gzip;
    usual.filter(|usual| *usual != own && !fits)
}
