//! From media types to the extensions of file names, and back. From `file://` the extension is all that a browser has.

use std::path::Path;

use frontier_links::{Format, binary_type};

const UNKNOWN: &str = "application/octet-stream";
const PAGE: &[&str] = &["html", "htm"];
/// What a browser opens as a document that can run scripts.
const ACTIVE: [&str; 9] = ["html", "htm", "shtml", "shtm", "xhtml", "xht", "svg", "mht", "mhtml"];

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

/// The `Content-Type` to serve a file of the copy with. It names no charset, since each page declares its own.
pub fn media_type(path: &Path) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or(UNKNOWN)
}

/// The extension that a file must be given, or `None` if its `own`, in lower case, will do.
///
/// `start` is the start of the body.
pub(crate) fn needed(essence: &str, format: Option<Format>, start: &[u8], own: &str) -> Option<&'static str> {
    let allowed: &[&str] = match (format, essence) {
        (Some(Format::Html), "text/html") => PAGE,
        (Some(Format::Html), "application/xhtml+xml") => &["xhtml"],
        (Some(Format::Html), "image/svg+xml") => &["svg"],
        (Some(Format::Html), _) if is_drawing(start) => &["svg"],
        (Some(Format::Html), _) if essence.ends_with("xml") || start.starts_with(b"<?xml") => &["xhtml"],
        (Some(Format::Html), _) => PAGE,
        (Some(Format::Css), _) => &["css"],
        (Some(Format::Script), _) => &["js", "mjs"],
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

fn is_drawing(start: &[u8]) -> bool {
    let mut tags = start.split(|&byte| byte == b'<').skip(1);
    tags.find(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic))
        .is_some_and(|tag| tag.starts_with(b"svg"))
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
