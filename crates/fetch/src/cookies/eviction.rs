//! Which cookies to give up when a header or a site has too many.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Source;
use super::jar::Held;

/// A session is opened by a site's first cookies: this many, as far as they start within [`FIRST_BYTES`].
const FIRST_COOKIES: usize = 20;
/// Half of a header, which leaves the other half to later cookies.
const FIRST_BYTES: usize = 4096;
/// Two cookies with one stem are often the parts of one session.
const LEAST_PILE: usize = 3;
/// The length of `ASPSESSIONID`, whose random ending is all letters.
const MAX_STEM: usize = 12;

/// The indexes of `cookies`, which are oldest first, in the order in which to give them up. The user's are left out.
///
/// The largest pile of like names goes first, and the site's first cookies last. Among equals, untrusted cookies go
/// first, and then what was set longest ago.
pub(super) fn order<'a>(cookies: impl Iterator<Item = &'a Held>) -> Vec<usize> {
    let evictable =
        Vec::from_iter(cookies.enumerate().filter(|(_, held)| held.cookie.source != Source::User));
    let mut piles = HashMap::<&[u8], usize>::default();
    for (_, held) in &evictable {
        *piles.entry(stem(&held.cookie.name)).or_default() += 1;
    }

    let mut offset = 0;
    let starts_early = |(_, held): &&(usize, &Held)| {
        let start = offset;
        offset += held.cookie.header_len();
        start < FIRST_BYTES
    };
    let first_count = evictable.iter().take(FIRST_COOKIES).take_while(starts_early).count();
    let (first, later) = evictable.split_at(first_count);
    let mut later = later.to_vec();
    later.sort_by_cached_key(|(_, held)| {
        let pile = piles.get(stem(&held.cookie.name)).filter(|count| **count >= LEAST_PILE);
        (Reverse(pile), !held.cookie.untrusted, held.last_set)
    });
    later.iter().chain(first.iter().rev()).map(|(index, _)| *index).collect()
}

/// What the names of a pile share, such as `viewed` in `viewed_1041`.
fn stem(name: &[u8]) -> &[u8] {
    let first_digit = name.iter().position(u8::is_ascii_digit);
    let last_break = memchr::memrchr3(b'_', b'-', b'.', name).filter(|at| *at > 1);
    &name[..first_digit.into_iter().chain(last_break).fold(name.len().min(MAX_STEM), usize::min)]
}
