//! Hashes a URL that a page names, without the parts that differ each time that the page is served.

use percent_encoding::percent_decode_str;
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::words::{MIN_TOKEN_BYTES, is_token, mix};

/// A longer value in a query is taken for a token or an encoded return address.
const MAX_STABLE_VALUE_BYTES: usize = 24;
/// How the names of parameters begin that hold a return address, which may be encoded in any way.
const RETURN_NAMES: [&str; 7] = ["next", "return", "redir", "continue", "dest", "goto", "back"];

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
        && !RETURN_NAMES.iter().any(begins)
        && !decoded(value).contains(&*decoded(own_path))
}
