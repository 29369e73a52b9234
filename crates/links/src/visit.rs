//! What the walk over a document tells finding and rewriting.

use std::borrow::Cow;
use std::hash::BuildHasher;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::text::TextReader;
use crate::{Destination, LinkKind, ReferrerPolicy, Renditions};

/// Longer URLs are no links. Common servers refuse half as much.
const MAX_URL_BYTES: usize = 16 * 1024;

/// Why a document names a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Follow(LinkKind),
    /// Never requested, like a form's action, but it must still lead somewhere from a copy.
    Mention,
    /// An asset, or for [`Destination::Download`] a link, whose use is known.
    As(Destination),
    /// The start of other URLs, as in an import map.
    Folder,
}

impl Role {
    pub(crate) const ASSET: Self = Self::Follow(LinkKind::Asset);

    /// How it is followed, if it is.
    pub(crate) fn followed(self) -> Option<(LinkKind, Destination)> {
        match self {
            Self::Follow(kind) => Some((kind, Destination::Any)),
            Self::As(Destination::Download) => Some((LinkKind::Page, Destination::Download)),
            Self::As(destination) => Some((LinkKind::Asset, destination)),
            Self::Mention | Self::Folder => None,
        }
    }
}

/// Why URLs that a document names are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// It is, or has, a manifest, an import map or a playlist that cannot be read.
    Malformed,
    /// It is the playlist of a live stream.
    Live,
    /// It is a film that passes [`Options::max_film_bytes`](crate::Options::max_film_bytes).
    TooLarge,
    /// It is a film of more than 30,000 segments.
    TooManySegments,
}

pub(crate) trait Visitor {
    /// Whether [`Visitor::url`] ever returns a replacement.
    const REWRITES: bool;

    /// Sees a URL as written, unescaped and up to its fragment. Returns what to write in its place.
    fn url(&mut self, written: &str, role: Role, base: &Base) -> Option<String>;

    /// Sees a link whose fragment is a route, before [`url`](Self::url) does. Returns what to write in its place.
    fn route(&mut self, _written: &str, _base: &Base) -> Option<String> {
        None
    }

    /// Whether any URL seen since the last call now leads to a local file.
    fn take_made_local(&mut self) -> bool {
        false
    }

    /// What reads the document's visible text, if that is wanted.
    fn text_reader(&mut self) -> Option<&mut TextReader> {
        None
    }

    fn title(&mut self, _text: &str) {}

    fn meta(&mut self, _name: &str, _content: &str) {}

    /// Whether it wants what the strings of a script seem to name.
    fn guesses(&self) -> bool {
        false
    }

    /// Sets the policy of the element whose URLs come next.
    fn referrer_policy(&mut self, _policy: Option<ReferrerPolicy>) {}

    /// Sees what a page's scripts take from it.
    fn page(&mut self, _base: &Base, _imports: Vec<(String, String)>) {}

    fn max_film_bytes(&self) -> u64 {
        u64::MAX
    }

    /// Sees what the variant that was just named takes from its master playlist.
    fn renditions(&mut self, _renditions: Renditions) {}

    fn problem(&mut self, _problem: Problem) {}
}

/// Shows one URL to the visitor, unless it plainly needs no request. Returns its replacement, with its
/// fragment unless that has one of its own.
pub(crate) fn visit_url(
    written: &str,
    role: Role,
    base: &Base,
    visitor: &mut impl Visitor,
) -> Option<String> {
    let written = written.trim_matches(|c| c <= ' ');
    let (target, fragment) =
        written.split_at(memchr::memchr(b'#', written.as_bytes()).unwrap_or(written.len()));
    if matches!(fragment.as_bytes(), [b'#', b'/' | b'!', ..])
        && role == Role::Follow(LinkKind::Page)
        && let Some(local) = visitor.route(written, base)
    {
        return Some(local);
    }
    // Under a `<base>`, even `#top` leads to another page.
    let stays_here = target.is_empty() && !(base.is_elsewhere && role == Role::Follow(LinkKind::Page));
    if stays_here || target.len() > MAX_URL_BYTES || is_placeholder(target) {
        return None;
    }
    visitor
        .url(target, role, base)
        .map(|target| if target.contains('#') { target } else { target + fragment })
}

/// Whether this is a pattern for a script to fill in.
fn is_placeholder(written: &str) -> bool {
    written.contains('{') && (written.contains("{{") || written.contains("${"))
}

/// What relative URLs are resolved against.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    url: Url,
    query_encoding: &'static Encoding,
    /// Whether this is not the document's own URL.
    is_elsewhere: bool,
    /// Equal for bases against which texts resolve alike.
    pub(crate) fingerprint: u64,
}

impl Base {
    pub(crate) fn new(mut url: Url, query_encoding: &'static Encoding) -> Base {
        url.set_fragment(None);
        let fingerprint = foldhash::quality::FixedState::default().hash_one(url.as_str());
        Base { url, query_encoding, is_elsewhere: false, fingerprint }
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// The base that `<base href>` sets. Browsers ignore one that nothing can be relative to.
    pub(crate) fn moved_to(&self, href: &str) -> Option<Base> {
        let url = self.join(href).filter(|url| !url.cannot_be_a_base())?;
        let base = Base::new(url, self.query_encoding);
        Some(Base { is_elsewhere: self.is_elsewhere || base.url != self.url, ..base })
    }

    /// The HTTP or HTTPS URL that `written` leads to.
    pub(crate) fn resolve(&self, written: &str) -> Option<Url> {
        self.join(written).filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    /// Fills `key` with bytes that are equal only for texts that resolve alike, so that repeats need no parsing.
    pub(crate) fn key(&self, written: &str, key: &mut Vec<u8>) {
        key.clear();
        key.extend_from_slice(&self.fingerprint.to_le_bytes());
        key.extend_from_slice(written.as_bytes());
    }

    fn join(&self, written: &str) -> Option<Url> {
        let encode: &dyn Fn(&str) -> Cow<[u8]> = &|query| encode_query(query, self.query_encoding);
        let options = Url::options().base_url(Some(&self.url));
        let url = options.encoding_override((self.query_encoding != UTF_8).then_some(encode)).parse(written);
        url.ok().filter(|url| url.as_str().len() <= MAX_URL_BYTES)
    }
}

/// What the charset lacks becomes a character reference, escaped so that its `&` parts no parameters.
fn encode_query<'a>(query: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    let one = |character: char| match encoding.encode(character.encode_utf8(&mut [0; 4])) {
        (bytes, _, false) => bytes.into_owned(),
        _ => format!("%26%23{}%3B", u32::from(character)).into_bytes(),
    };
    match encoding.encode(query) {
        (bytes, _, false) => bytes,
        _ => query.chars().flat_map(one).collect(),
    }
}
