//! When two URLs are one page. Stored crawls depend on this file: a change needs a new format version.

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use url::{Position, Url};

/// A 64-bit hash of a URL's [`identity`], under its crawl's key. In postcard it is always 8 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "postcard::fixint::le")] pub u64);

/// Makes a crawl's fingerprints. Pages choose our URLs, so without a secret they could make one pass for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UrlKey {
    /// The hash of crawls that were begun in format 1.
    Unkeyed,
    Secret([u8; 16]),
}

impl UrlKey {
    pub(crate) fn of(self, url: &Url) -> Fingerprint {
        if is_its_own_identity(url) {
            self.of_identity(url.as_str())
        } else {
            self.of_identity(&identity(url))
        }
    }

    /// Tells apart spellings with session parameters, until the rules have been asked about each.
    pub(crate) fn of_spelling(self, url: &Url) -> Fingerprint {
        self.of_identity(&url[..Position::AfterQuery])
    }

    pub(crate) fn of_identity(self, identity: &str) -> Fingerprint {
        Fingerprint(match self {
            Self::Unkeyed => xxhash_rust::xxh3::xxh3_64(identity.as_bytes()),
            Self::Secret(key) => SipHasher13::new_with_key(&key).hash(identity.as_bytes()),
        })
    }
}

/// The text that two URLs share if they are one page. It is never sent.
///
/// It drops the fragment, credentials and well-known session parameters, and spells escapes one way.
/// Letter case and the order of the query stay.
pub fn identity(url: &Url) -> String {
    identity_without(url, |_| false)
}

pub(crate) fn identity_without(url: &Url, ignored: impl Fn(&str) -> bool) -> String {
    let mut text = String::with_capacity(url.as_str().len());
    text.push_str(url.scheme());
    text.push_str("://");
    text.push_str(url.host_str().unwrap_or_default().trim_end_matches('.'));
    text.push_str(&url[Position::AfterHost..Position::AfterPort]);

    let mut pieces = url.path().split(';');
    push_normalised(&mut text, pieces.next().unwrap_or_default());
    for piece in pieces {
        let (parameter, rest) = piece.split_at(piece.find('/').unwrap_or(piece.len()));
        if !is_session(parameter) {
            text.push(';');
            push_normalised(&mut text, parameter);
        }
        push_normalised(&mut text, rest);
    }

    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let kept = pairs.filter(|pair| !is_session(pair) && !ignored(pair.split('=').next().unwrap_or_default()));
    for (index, pair) in kept.enumerate() {
        text.push(if index == 0 { '?' } else { '&' });
        push_normalised(&mut text, pair);
    }
    text
}

/// True of most links, which then cost no allocation.
fn is_its_own_identity(url: &Url) -> bool {
    let plain = |byte: &u8| !matches!(byte, b'%' | b';' | b'?' | b'#' | b'@') && !is_escaped_by_some(*byte);
    url.as_str().as_bytes().iter().all(plain) && url.host_str().is_some_and(|host| !host.ends_with('.'))
}

pub(crate) fn has_session(url: &Url) -> bool {
    let in_path = url.path().split(';').skip(1).filter_map(|piece| piece.split('/').next());
    in_path.chain(url.query().into_iter().flat_map(|query| query.split('&'))).any(is_session)
}

/// Only names that are never content. Others, such as `sid`, also number stories, so they are learned for each site.
fn is_session(pair: &str) -> bool {
    const NAMES: [&str; 6] = ["jsessionid", "phpsessid", "aspsessionid", "cftoken", "oscsid", "zenid"];
    let Some((name, _)) = pair.split_once('=') else { return false };
    let is_asp =
        name.len() == 20 && name.get(..12).is_some_and(|start| start.eq_ignore_ascii_case("aspsessionid"));
    is_asp || NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Characters with no meaning in a URL that one page escapes and another does not.
fn is_escaped_by_some(byte: u8) -> bool {
    matches!(byte, b'|' | b'^' | b'[' | b']' | b'{' | b'}' | b'`' | b'\'')
}

fn push_normalised(text: &mut String, part: &str) {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let mut rest = part.as_bytes();
    while let Some((&first, tail)) = rest.split_first() {
        let escape = match tail {
            [high, low, ..] if first == b'%' => {
                digit(high).zip(digit(low)).map(|(high, low)| high << 4 | low)
            }
            _ => None,
        };
        rest = if escape.is_some() { &tail[2..] } else { tail };
        let byte = escape.unwrap_or(first);
        let unreserved = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~');
        if unreserved || (escape.is_none() && !is_escaped_by_some(byte)) {
            text.push(char::from(byte));
        } else {
            text.extend([b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]].map(char::from));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str) -> Fingerprint {
        let url = Url::parse("http://example.org/").unwrap().join(path).unwrap();
        let key = UrlKey::Secret([7; 16]);
        assert_eq!(key.of(&url), key.of_identity(&identity(&url)), "{url}");
        key.of(&url)
    }

    #[test]
    fn spellings_of_one_page_agree() {
        for (one, other) in [
            ("/a#top", "/a"),
            ("/%7euser/%41", "/~user/A"),
            ("/caf%c3%a9", "/café"),
            ("/a|b", "/a%7Cb"),
            ("/a;jsessionid=12/b?x=1", "/a/b?x=1"),
            ("/a?PHPSESSID=1&x=1", "/a?x=1"),
            ("http://user:word@EXAMPLE.org.:80/a", "/a"),
        ] {
            assert_eq!(of(one), of(other), "{one}");
        }
    }

    #[test]
    fn different_pages_differ() {
        for (one, other) in [
            ("/a", "/A"),
            ("/a%2Fb", "/a/b"),
            ("/?a=1&b=2", "/?b=2&a=1"),
            ("/?q=a%26b", "/?q=a&b"),
            ("/?sid=1", "/?sid=2"),
            ("/?cfid=1", "/?cfid=2"),
            ("/a?sid=0123456789abcdef0123456789abcdef", "/a"),
            ("/a;v=1", "/a"),
            ("/100%", "/100"),
            ("https://example.org/", "/"),
        ] {
            assert_ne!(of(one), of(other), "{one}");
        }
    }
}
