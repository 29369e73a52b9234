//! Locates the URLs inside attribute values that hold more than a URL.

use std::ops::Range;

fn is_space(c: char) -> bool {
    c.is_ascii_whitespace()
}

/// The URL of each candidate in a `srcset`. Commas inside a URL belong to it.
pub(crate) fn in_srcset(value: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = value;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| is_space(c) || c == ',');
        let start = value.len() - rest.len();
        let url = rest.split(is_space).next()?.trim_end_matches(',');
        let mut in_parentheses = false;
        rest = rest[url.len()..].trim_start_matches(|c| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            in_parentheses || c != ','
        });
        (!url.is_empty()).then_some(start..start + url.len())
    })
}

/// The URL in a refresh such as `5; url='next.html'`.
pub(crate) fn in_refresh(value: &str) -> Option<Range<usize>> {
    let timed = value.trim_ascii_start();
    let rest = timed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if rest.len() == timed.len() || !rest.starts_with(|c| is_space(c) || c == ';' || c == ',') {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_ascii_start();
    let named = rest.split_at_checked(3).filter(|(name, _)| name.eq_ignore_ascii_case("url"));
    let rest = named.and_then(|(_, rest)| rest.trim_ascii_start().strip_prefix('=')).unwrap_or(rest);
    let rest = rest.trim_ascii_start();
    let start = value.len() - rest.len();
    let url = match rest.chars().next()? {
        quote @ ('"' | '\'') => start + 1..start + 1 + rest[1..].find(quote).unwrap_or(rest.len() - 1),
        _ => start..value.len(),
    };
    (!url.is_empty()).then_some(url)
}

/// Whether a value that could be anything is likely a URL, and not a flag, number, colour, selector or JSON.
pub(crate) fn looks_like_url(value: &str) -> bool {
    let value = value.trim_ascii();
    let path = value.split(['?', '#']).next().unwrap_or_default();
    let has_ending = path.rsplit_once('.').is_some_and(|(stem, ending)| {
        !stem.is_empty() && (2..=5).contains(&ending.len()) && ending.starts_with(char::is_alphabetic)
    });
    (path.contains('/') || has_ending) && !value.contains(|c| is_space(c) || "<>{}\"".contains(c))
}
