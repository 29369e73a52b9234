//! Endless spaces of URLs.

use url::Url;

use crate::Settings;
use crate::trail::Trail;

/// How many assets, frames and refresh targets may lead to each other with no link between them.
const MAX_NESTING: u8 = 20;
const PREFIX: &str = "a trap: ";

/// Why this URL is taken for a trap, if it is.
pub(super) fn trap(url: &Url, trail: &Trail, settings: &Settings) -> Option<String> {
    let pairs = || url.query().unwrap_or_default().split(['&', ';']).filter(|pair| !pair.is_empty());
    let segments = || url.path().trim_matches('/').split('/');
    let (limit, what) = if url.as_str().len() > settings.max_url_length as usize {
        (settings.max_url_length, "characters (max-url-length)")
    } else if repeats_more_than(settings.max_repeated_segments, segments()) {
        (settings.max_repeated_segments, "repeated path segments (max-repeated-segments)")
    } else if repeats_more_than(settings.max_repeated_pairs, pairs()) {
        (settings.max_repeated_pairs, "repeated name=value pairs (max-repeated-pairs)")
    } else if trail.number_chain() > settings.max_number_chain {
        (settings.max_number_chain, "links between URLs that differ only in their numbers (max-number-chain)")
    } else if trail.nesting > MAX_NESTING {
        (MAX_NESTING.into(), "assets, frames or refreshes that lead to each other")
    } else {
        return None;
    };
    Some(format!("{PREFIX}more than {limit} {what}"))
}

pub(crate) fn is_trap(reason: &str) -> bool {
    reason.starts_with(PREFIX)
}

fn repeats_more_than<'a>(limit: u32, parts: impl Iterator<Item = &'a str> + Clone) -> bool {
    let count = parts.clone().count();
    if count <= limit as usize + 1 {
        return false;
    }
    count - parts.collect::<foldhash::HashSet<_>>().len() > limit as usize
}

/// What the URLs of one trap have in common, for people to read.
pub(crate) fn pattern_of(url: &str) -> String {
    const SHOWN: usize = 3;
    let (site, path) = url.split_at(url.match_indices('/').nth(2).map_or(0, |(at, _)| at));
    let mut pattern = site.to_owned();
    let mut pieces = path.split_inclusive(['/', '?', '&']);
    for character in pieces.by_ref().take(SHOWN + 1).flat_map(|piece| piece.chars().take(32)) {
        match character {
            '0'..='9' if pattern.ends_with('#') => {}
            '0'..='9' => pattern.push('#'),
            other => pattern.push(other),
        }
    }
    pattern + pieces.next().map_or("", |_| "…")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_caught(path: &str) -> bool {
        trap(&format!("http://a.org{path}").parse().unwrap(), &Trail::default(), &Settings::default())
            .is_some()
    }

    #[test]
    fn growth_is_caught_and_ordinary_repeats_are_not() {
        for path in ["/a/b/a/b/a/b/", "/x//////y", "/?v=1&v=1&v=1&v=1", &format!("/{}", "x".repeat(5000))] {
            assert!(is_caught(path), "{path}");
        }
        for path in ["/", "/2020/01/01/01/", "/org/maven/maven/maven/", "/?id=1&id=2&id=3&id=4&id=5"] {
            assert!(!is_caught(path), "{path}");
        }
    }

    #[test]
    fn a_pattern_hides_numbers_and_the_tail() {
        assert_eq!(pattern_of("http://a1.org/cal/2031/12"), "http://a1.org/cal/#/#");
        assert_eq!(pattern_of("http://a.org/a/b/a/b/a/b"), "http://a.org/a/b/a/…");
    }
}
