//! Endless spaces of URLs.

use frontier_scheduler::{Job, TrapLimits};

use crate::settings::Settings;

pub(super) fn limits(settings: &Settings, job: &Job) -> TrapLimits {
    let mut limits = job.default_trap_limits();
    limits.url_length = settings.max_url_length;
    limits.repeated_segments = settings.max_repeated_segments.unwrap_or(limits.repeated_segments);
    limits.repeated_pairs = settings.max_repeated_pairs.unwrap_or(limits.repeated_pairs);
    limits.number_chain = settings.max_number_chain.unwrap_or(limits.number_chain);
    limits
}

/// What the URLs of one trap have in common, for people to read.
pub(crate) fn pattern_of(url: &str) -> String {
    /// How many path segments or query pairs are shown, so that a pattern fits on a line.
    const SHOWN_PIECES: usize = 3;
    let (site, path) = url.split_at(url.match_indices('/').nth(2).map_or(0, |(at, _)| at));
    let mut pattern = site.to_owned();
    let mut pieces = path.split_inclusive(['/', '?', '&']);
    for character in pieces.by_ref().take(SHOWN_PIECES + 1).flat_map(|piece| piece.chars().take(32)) {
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

    #[test]
    fn a_pattern_hides_numbers_and_the_tail() {
        assert_eq!(pattern_of("http://a1.org/cal/2031/12"), "http://a1.org/cal/#/#");
        assert_eq!(pattern_of("http://a.org/a/b/a/b/a/b"), "http://a.org/a/b/a/…");
    }
}
