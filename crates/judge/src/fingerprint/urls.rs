//! Hashes a URL that a page names, without the parts that differ each time that the page is served.

use percent_encoding::percent_decode_str;
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::words::{MIN_TOKEN_BYTES, is_token, mix};

/// A longer value in a query is taken for a token or an encoded return address.
const MAX_STABLE_VALUE_BYTES: usize = 24;
/// How the names of parameters begin that hold a return address, which may be encoded in any way.
const RETURN_NAMES: [&str; 7] = ["next", "return", "redir", "continue", "dest", "goto", "back"];
/// How the names of parameters end that hold a token, however short.
const TOKEN_NAMES: [&str; 6] = ["token", "nonce", "csrf", "xsrf", "sessid", "sessionid"];
/// How the names of parameters end that say which file a script is to send.
const FILE_NAMES: [&str; 9] = ["id", "file", "name", "path", "src", "url", "img", "image", "media"];
/// A value in base64 is this long at least. Shorter ones, such as a video's, name something as often.
const MIN_BASE64_BYTES: usize = 12;

/// The hash of `url` with `query`, without random tokens, timestamps and echoes of the page at `own_path`.
pub(crate) fn stable_hash(url: &Url, query: Option<&str>, own_path: &str) -> u64 {
    let place = &url[Position::BeforeHost..Position::AfterPath];
    let add = |hash, part: &str| mix(hash, xxh3_64(part.as_bytes()));
    let hash = match pieces(url.path()).any(is_token) {
        true => pieces(place).filter(|piece| !is_token(piece)).map(xxh3_64).fold(0, mix),
        false => add(0, place),
    };
    query
        .into_iter()
        .flat_map(|query| query.split('&'))
        .filter(|pair| is_stable(pair, own_path))
        .fold(hash, add)
}

/// The hash of an asset's URL. Its query is mostly a version, so only what names a file counts, as in `image.php?id=7`.
pub(super) fn asset_hash(url: &Url, own_path: &str) -> u64 {
    let names_file = |pair: &&str| pair.split_once('=').is_some_and(|(name, _)| ends_in(name, &FILE_NAMES));
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let pairs = pairs.filter(names_file).filter(|pair| is_stable(pair, own_path));
    pairs.map(|pair| xxh3_64(pair.as_bytes())).fold(stable_hash(url, None, own_path), mix)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let end = |len| name.as_bytes().get(name.len().checked_sub(len)?..);
    endings
        .iter()
        .any(|ending| end(ending.len()).is_some_and(|it| it.eq_ignore_ascii_case(ending.as_bytes())))
}

/// Whether it leaves lower case more often than words do, in the letters of base64 for URLs.
fn is_base64(value: &[u8]) -> bool {
    let is_turn =
        |two: &[u8]| two[0].is_ascii_lowercase() && (two[1].is_ascii_uppercase() || two[1].is_ascii_digit());
    let count = |is_so: fn(&u8) -> bool| value.iter().filter(|byte| is_so(byte)).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    value.len() >= MIN_BASE64_BYTES
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        && lower > 0
        && upper > 0
        && (upper * 2 > lower || value.windows(2).filter(|two| is_turn(two)).count() * 5 >= value.len())
        && value.windows(2).any(is_turn)
}

fn pieces(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric())
}

/// Whether the text is a Unix time, in seconds or finer.
pub(super) fn is_timestamp(text: &[u8]) -> bool {
    matches!(text.len(), 10 | 13 | 16 | 19) && text[0] == b'1' && text.iter().all(u8::is_ascii_digit)
}

pub(super) fn is_stable(pair: &str, own_path: &str) -> bool {
    let (name, value) = pair.split_once('=').unwrap_or(("", pair));
    let is_long_number = |piece: &[u8]| piece.len() > MIN_TOKEN_BYTES && piece.iter().all(u8::is_ascii_digit);
    let begins = |start: &&str| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    value.len() <= MAX_STABLE_VALUE_BYTES
        && !pieces(value).any(|piece| is_token(piece) || is_long_number(piece))
        && !is_base64(value.as_bytes())
        && !ends_in(name, &TOKEN_NAMES)
        && !RETURN_NAMES.iter().any(begins)
        && !decoded(value).contains(&*decoded(own_path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_in_a_query_are_told_from_names() {
        for pair in ["k=Ab3_dE-9hIjKlM_pQ", "k=x-Yq_TzRwPnB", "csrf_token=abc", "_wpnonce=7"] {
            assert!(!is_stable(pair, "/a"), "{pair}");
        }
        for pair in [
            "v=dQw4w9WgXcQ",
            "t=Main_Page_of_Wiki",
            "q=getElementsByName",
            "p=iPhone-15-Pro-Max",
            "n=ISO_8601_2019",
        ] {
            assert!(is_stable(pair, "/a"), "{pair}");
        }
    }

    #[test]
    fn an_assets_query_counts_where_it_names_the_file() {
        let hash = |target: &str| asset_hash(&format!("http://a.test/{target}").parse().unwrap(), "/a");
        assert_ne!(hash("image.php?id=1"), hash("image.php?id=2"));
        assert_ne!(hash("thumb?w=9&src=b.jpg"), hash("thumb?w=9&src=c.jpg"));
        assert_eq!(hash("image.php?id=1&v=3"), hash("image.php?id=1&v=4"));
        assert_eq!(hash("app.css?id=0a1b2c3d4e5f"), hash("app.css?id=f5e4d3c2b1a0"));
    }
}
