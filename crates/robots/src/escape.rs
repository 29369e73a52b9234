//! One spelling for paths and patterns, so that they can be compared byte by byte.
//!
//! Unreserved characters are never escaped. Delimiters such as `/`, `?` and `&` stay as written, because their
//! escapes mean something else. Everything else is always escaped, in upper case. That includes a literal `*` or
//! `$`, which RFC 9309 has a pattern spell `%2A` or `%24`, and brackets, which delimit nothing after the host.
//!
//! Many servers take a delimiter and its escape for the same, though. [`fold`] spells text as they read it.

use std::borrow::Cow;

const fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

const STAYS: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = is_unreserved(byte)
            || matches!(byte, b':' | b'/' | b'?' | b'@' | b'!' | b'&' | b'(' | b')')
            || matches!(byte, b'+' | b',' | b';' | b'=');
        byte += 1;
    }
    table
};

fn plain_len(bytes: &[u8]) -> usize {
    let stays = |byte: &u8| STAYS[usize::from(*byte)];
    // Eight at a time, with one branch for all of them.
    let words = bytes.as_chunks::<8>().0.iter();
    let start = 8 * words.take_while(|word| word.iter().fold(true, |all, byte| all & stays(byte))).count();
    start + bytes[start..].iter().take_while(|byte| stays(byte)).count()
}

/// Whether every byte is one that stays as it is.
pub(crate) fn is_plain(path: &[u8]) -> bool {
    plain_len(path) == path.len()
}

pub(crate) fn path(path: &[u8]) -> Cow<'_, [u8]> {
    if is_plain(path) {
        return path.into();
    }
    let mut out = Vec::with_capacity(path.len() + 8);
    push(&mut out, path, false);
    out.into()
}

/// Appends a pattern, in which every `*` is then a wildcard and a `$` can only be the final anchor.
pub(crate) fn push_pattern(out: &mut Vec<u8>, pattern: &[u8]) {
    push(out, pattern, true);
}

pub(crate) fn pattern(pattern: &[u8]) -> Box<[u8]> {
    let mut out = Vec::with_capacity(pattern.len());
    push_pattern(&mut out, pattern);
    out.into()
}

fn push(out: &mut Vec<u8>, mut rest: &[u8], is_pattern: bool) {
    loop {
        let (plain, tail) = rest.split_at(plain_len(rest));
        out.extend_from_slice(plain);
        let Some((&byte, tail)) = tail.split_first() else { return };
        rest = tail;
        match byte {
            b'*' if is_pattern => out.push(byte),
            b'$' if is_pattern && rest.is_empty() => out.push(byte),
            b'%' => match hex_pair(rest) {
                Some(byte) => {
                    rest = &rest[2..];
                    if is_unreserved(byte) { out.push(byte) } else { push_escape(out, byte) }
                }
                None => out.push(byte),
            },
            _ => push_escape(out, byte),
        }
    }
}

/// An escaped slash in folded text. No other text holds this byte.
const FOLDED_SLASH: u8 = 0x80;

/// How [`fold`] spells the slashes of a query. A pattern's wildcard may hide where the query begins, so a pattern's
/// slashes cannot always be folded, and a path is tried in each spelling instead.
#[derive(Clone, Copy)]
enum QuerySlash {
    Raw,
    Escaped,
    AsWritten,
}

/// Undoes the escapes of delimiters, in text that this module has spelt. `%2F` before the query is still no slash.
fn fold(mut rest: &[u8], slash: QuerySlash) -> Vec<u8> {
    let (mut out, mut in_query) = (Vec::with_capacity(rest.len()), false);
    while let Some((&first, tail)) = rest.split_first() {
        let escaped = escaped_delimiter(rest);
        rest = if escaped.is_some() { &tail[2..] } else { tail };
        in_query |= first == b'?';
        out.push(match (escaped.unwrap_or(first), if in_query { slash } else { QuerySlash::AsWritten }) {
            (b'/', QuerySlash::Escaped) => FOLDED_SLASH,
            (b'/', QuerySlash::AsWritten) if escaped.is_some() => FOLDED_SLASH,
            (byte, _) => byte,
        });
    }
    out
}

pub(crate) fn fold_pattern(pattern: &[u8]) -> Vec<u8> {
    fold(pattern, QuerySlash::Raw)
}

/// A folded pattern covers the path if it matches any of these.
pub(crate) fn fold_path(path: &[u8]) -> Vec<Vec<u8>> {
    let mut folded =
        [QuerySlash::Raw, QuerySlash::AsWritten, QuerySlash::Escaped].map(|it| fold(path, it)).to_vec();
    folded.dedup();
    folded
}

/// The delimiter whose escape begins the text.
fn escaped_delimiter(text: &[u8]) -> Option<u8> {
    hex_pair(text.strip_prefix(b"%")?).filter(|&byte| STAYS[usize::from(byte)])
}

pub(crate) fn has_escaped_delimiter(text: &[u8]) -> bool {
    memchr::memchr_iter(b'%', text).any(|at| escaped_delimiter(&text[at..]).is_some())
}

fn hex_pair(bytes: &[u8]) -> Option<u8> {
    let digit = |at: usize| char::from(*bytes.get(at)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

fn push_escape(out: &mut Vec<u8>, byte: u8) {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    out.extend_from_slice(&[b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]);
}
