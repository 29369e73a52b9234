//! Moves a document's absolute URLs to other origins, for a server that keeps the site's own paths.

use memchr::memmem;
use url::Url;

use crate::splice::Splice;
use crate::tags::{Attribute, Tag, Tags, lower_case};
use crate::{Source, values};

/// No host name with its port is longer, even in UTF-8.
const MAX_AUTHORITY_BYTES: usize = 1024;

/// What a document does with an absolute URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Opens it in its own place: a link, a form's action or a refresh.
    Link,
    /// Shows it as a document inside itself.
    Frame,
    /// Loads it, or connects to its host.
    Load,
    /// Has it in a script, a style or data, where it may be anything.
    Text,
}

/// The markup with the origin of each absolute URL replaced by what `new_origin` gives, if it gives any.
///
/// `new_origin` is shown the root of the URL's origin, and returns a URL with no slash at its end. Relative URLs and
/// the text that a reader sees stay as they are. Tags lose `integrity`, and a `<meta>` security policy and speculation
/// rules are switched off. UTF-16 and ISO-2022-JP become UTF-8 with a byte order mark.
///
/// ```
/// use frontier_links::{Format, Source, relocate};
///
/// let url = "https://example.org/".parse()?;
/// let page = br#"<img src="//cdn.example/a.png"><script>fetch("https://example.org/api")</script>"#;
/// let source = Source::new(Format::Html, page, &url, Some("text/html"));
/// assert_eq!(
///     relocate(&source, |origin, _| Some(format!("http://localhost/{}", origin.host_str()?))),
///     br#"<img src="//localhost/cdn.example/a.png"><script>fetch("http://localhost/example.org/api")</script>"#
/// );
/// # Ok::<(), url::ParseError>(())
/// ```
pub fn relocate(source: &Source, mut new_origin: impl FnMut(&Url, Use) -> Option<String>) -> Vec<u8> {
    let text = &*source.text;
    let mut splice = Splice::new(text);
    let mut tags = Tags::new(text, source.syntax);
    while let Some(tag) = tags.next() {
        for attribute in tag.attributes {
            if is_obstacle(&tag, &text[attribute.name.clone()]) {
                splice.replace(attribute.name.start..attribute.name.start, b"data-original-");
            } else if tag.is("script") && text[attribute.value.clone()] == *b"speculationrules" {
                splice.replace(attribute.value.clone(), b"text/plain");
            } else if let Some(value) = relocate_attribute(source, &tag, attribute, &mut new_origin) {
                splice.replace(attribute.value.clone(), &value);
            }
        }
        if tag.is("script") || tag.is("style") {
            let content = &text[tag.content.clone()];
            let new = relocate_text(content, source.base.url(), |origin| new_origin(origin, Use::Text));
            new.into_iter().for_each(|new| splice.replace(tag.content.clone(), &new));
        }
    }
    splice.finish().unwrap_or_else(|| text.to_vec())
}

/// Like [`relocate`], for a script, a style sheet, JSON or a playlist at `base`. `None` if nothing changes.
///
/// A URL counts where it begins a string, a line or the like, also with its slashes escaped. One within another URL or
/// within a sentence does not.
pub fn relocate_text(
    text: &[u8],
    base: &Url,
    mut new_origin: impl FnMut(&Url) -> Option<String>,
) -> Option<Vec<u8>> {
    let mut splice = Splice::new(text);
    let mut done = 0;
    for slash in memchr::memchr_iter(b'/', text) {
        let Some(found) = Absolute::at(text, slash).filter(|it| it.start >= done) else { continue };
        if begins_url(&text[..found.start])
            && let Some(new) = found.moved(text, base, &mut new_origin)
        {
            splice.replace(found.start..found.end, new.as_bytes());
            done = found.end;
        }
    }
    splice.finish()
}

/// Whether the attribute makes a browser refuse what has been moved or changed.
fn is_obstacle(tag: &Tag, name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"integrity")
        || name.eq_ignore_ascii_case(b"http-equiv") && tag.has("http-equiv", "content-security-policy")
}

/// `None` for an attribute that is shown to the reader, or whose URL is only a name.
fn use_of(tag: &Tag, name: &[u8]) -> Option<Use> {
    Some(match (lower_case(name, &mut [0; _]), lower_case(tag.name, &mut [0; _])) {
        (b"href" | b"xlink:href", b"a" | b"area") | (b"action" | b"formaction", _) => Use::Link,
        (b"content", b"meta") if tag.has("http-equiv", "refresh") => Use::Link,
        (b"src" | b"data-src" | b"data-lazy-src", b"iframe" | b"frame" | b"embed") => Use::Frame,
        (b"data", b"object") => Use::Frame,
        (b"href" | b"src", _) => Use::Load,
        (b"value", b"input") | (b"title" | b"alt" | b"placeholder" | b"aria-label", _) => return None,
        _ if name.starts_with(b"xmlns") => return None,
        _ => Use::Text,
    })
}

fn relocate_attribute(
    source: &Source,
    tag: &Tag,
    attribute: &Attribute,
    new_origin: &mut impl FnMut(&Url, Use) -> Option<String>,
) -> Option<Vec<u8>> {
    let written = &source.text[attribute.value.clone()];
    memchr::memchr2(b'/', b'&', written)?;
    let name = &source.text[attribute.name.clone()];
    let usage = use_of(tag, name)?;
    let value = htmlize::unescape_attribute(source.encoding.decode_without_bom_handling(written).0);
    let base = source.base.url();
    let new = if usage == Use::Text {
        String::from_utf8(relocate_text(value.as_bytes(), base, |origin| new_origin(origin, usage))?).ok()?
    } else {
        let start = match tag.is("meta") {
            true => values::in_refresh(&value)?.start,
            false => value.len() - value.trim_ascii_start().len(),
        };
        let slash = start + value[start..].find('/')?;
        let found = Absolute::at(value.as_bytes(), slash).filter(|it| it.start == start)?;
        let moved = found.moved(value.as_bytes(), base, |origin| new_origin(origin, usage))?;
        [&value[..start], &moved, &value[found.end..]].concat()
    };
    let escaped = htmlize::escape_all_quotes(new);
    let quote = if attribute.quote.is_none() { "\"" } else { "" };
    Some(source.encoding.encode(&format!("{quote}{escaped}{quote}")).0.into_owned())
}

/// Whether a URL that follows this text stands by itself.
fn begins_url(before: &[u8]) -> bool {
    matches!(before, [] | [.., b'"' | b'\'' | b'`' | b'<' | b'\n'])
        || before.ends_with(b"BaseURL>")
        || matches!(
            before[before.len().saturating_sub(64)..].trim_ascii_end(),
            // The second is the end of a candidate in a `srcset`.
            [.., b'('] | [.., b'0'..=b'9', b'w' | b'x', b',']
        )
}

/// The scheme, if it has one, and the authority of a URL in a text.
struct Absolute {
    start: usize,
    slashes: usize,
    authority: usize,
    end: usize,
}

impl Absolute {
    /// The URL whose `//` or `\/\/` has its first slash here.
    fn at(text: &[u8], slash: usize) -> Option<Self> {
        let (slashes, authority) = match (&text[..slash], &text[slash + 1..]) {
            ([.., b'\\'], [b'\\', b'/', ..]) => (slash - 1, slash + 3),
            (_, [b'/', ..]) => (slash, slash + 2),
            _ => return None,
        };
        let scheme = ["https:", "http:"].into_iter().find(|scheme| {
            text[slashes.saturating_sub(scheme.len())..slashes].eq_ignore_ascii_case(scheme.as_bytes())
        });
        let rest = &text[authority..text.len().min(authority + MAX_AUTHORITY_BYTES)];
        let length = match rest {
            [b'[', ..] => memchr::memchr(b']', rest)? + 1,
            _ => 0,
        };
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b".-_:".contains(byte) || **byte >= 0x80;
        let end = authority + length + rest[length..].iter().take_while(is_part).count();
        // What goes on with a user's name, an escape or a placeholder is not the whole of a host.
        let is_whole = end > authority && !matches!(text[end..], [b'@' | b'%' | b'{', ..]);
        is_whole.then(|| Self { start: slashes - scheme.map_or(0, str::len), slashes, authority, end })
    }

    /// What to write in its place, in the same style.
    fn moved(
        &self,
        text: &[u8],
        base: &Url,
        new_origin: impl FnOnce(&Url) -> Option<String>,
    ) -> Option<String> {
        let [scheme, authority] = [self.start..self.slashes, self.authority..self.end].map(|it| &text[it]);
        let origin = base.join(str::from_utf8(&[scheme, b"//", authority].concat()).ok()?).ok()?;
        if names_namespace(&origin, &text[self.end..]) {
            return None;
        }
        let new = new_origin(&origin)?;
        // A script may put a scheme before one that has none.
        let new = if scheme.is_empty() { &new[memmem::find(new.as_bytes(), b"//")?..] } else { &new };
        Some(if text[self.slashes] == b'\\' { new.replace('/', "\\/") } else { new.into() })
    }
}

/// Whether this is a name such as `http://www.w3.org/2000/svg`, which scripts must spell exactly.
fn names_namespace(origin: &Url, path: &[u8]) -> bool {
    let path = path.strip_prefix(b"\\").unwrap_or(path);
    origin.as_str() == "http://www.w3.org/" && matches!(path, [b'/', b'1' | b'2' | b'X', ..])
}
