//! Matches one pattern against one path, both spelt as `escape` spells them.

use memchr::memmem;

/// The length of the literal text that a pattern begins with.
pub(crate) fn head_len(pattern: &[u8]) -> usize {
    memchr::memchr2(b'*', b'$', pattern).unwrap_or(pattern.len())
}

pub(crate) fn matches(pattern: &[u8], path: &[u8]) -> bool {
    let (head, tail) = pattern.split_at(head_len(pattern));
    path.strip_prefix(head).is_some_and(|rest| tail_matches(tail, rest))
}

/// Matches what follows the head: nothing, `$`, or text that begins with `*`.
///
/// The first place where a piece fits leaves the most room for the others, so nothing is tried twice.
pub(crate) fn tail_matches(tail: &[u8], mut path: &[u8]) -> bool {
    let (mut pieces, anchored) = match tail {
        [] => return true,
        [b'$'] => return path.is_empty(),
        [_, pieces @ .., b'$'] => (pieces, true),
        [_, pieces @ ..] => (pieces, false),
    };
    while let Some(star) = pieces.iter().position(|&byte| byte == b'*') {
        let Some(at) = find(path, &pieces[..star]) else { return false };
        path = &path[at + star..];
        pieces = &pieces[star + 1..];
    }
    if anchored { path.ends_with(pieces) } else { find(path, pieces).is_some() }
}

fn find(path: &[u8], piece: &[u8]) -> Option<usize> {
    let (Some(first), Some(last)) = (piece.first(), piece.last()) else { return Some(0) };
    // A linear-time searcher only repays its set-up on a long path.
    if path.len() > 96 {
        return memmem::find(path, piece);
    }
    path.windows(piece.len())
        .position(|at| at.first() == Some(first) && at.last() == Some(last) && at == piece)
}
