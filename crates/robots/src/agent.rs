//! Which lines of a file bind which crawler.

use crate::scan::{Key, starts_with};

pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub(crate) fn names_everyone(value: &[u8]) -> bool {
    value.starts_with(b"*") && value.get(1).is_none_or(u8::is_ascii_whitespace)
}

fn names(value: &[u8], token: &str) -> bool {
    !token.is_empty()
        && starts_with(value, token)
        && !value.get(token.len()).is_some_and(|&b| is_name_byte(b))
}

/// How well a User-agent line fits: a token's place in the list, then `*`, then `NOBODY`. Lower is better.
type Rank = usize;
const EVERYONE: Rank = usize::MAX - 1;
const NOBODY: Rank = usize::MAX;

/// The agents named since the previous directive of one kind.
#[derive(Clone, Copy)]
struct Above {
    rank: Rank,
    spent: bool,
}

/// Follows the groups of a file for one crawler.
pub(crate) struct Audience<'a> {
    tokens: &'a [&'a str],
    best: Rank,
    group: Rank,
    /// A rule has ended the run of User-agent lines.
    run_ended: bool,
    started: bool,
    above: [Above; 4],
}

impl<'a> Audience<'a> {
    pub(crate) fn new(tokens: &'a [&'a str]) -> Self {
        let above = [Above { rank: NOBODY, spent: true }; 4];
        Audience { tokens, best: NOBODY, group: NOBODY, run_ended: true, started: false, above }
    }

    /// Takes a User-agent line. True if it outranks what bound us so far, which is then void.
    pub(crate) fn name(&mut self, value: &[u8]) -> bool {
        let otherwise = if names_everyone(value) { EVERYONE } else { NOBODY };
        let rank = self.tokens.iter().position(|token| names(value, token)).unwrap_or(otherwise);
        let fresh = std::mem::take(&mut self.run_ended);
        self.started = true;
        self.group = if fresh { rank } else { self.group.min(rank) };
        for above in &mut self.above {
            *above =
                Above { rank: if fresh || above.spent { rank } else { above.rank.min(rank) }, spent: false };
        }
        let outranks = rank < self.best.min(EVERYONE);
        self.best = self.best.min(rank);
        outranks
    }

    /// Takes any other line, and says whether it binds us.
    pub(crate) fn is_bound_by(&mut self, key: Key) -> bool {
        self.run_ended |= key.is_rule();
        let kind = match key {
            Key::UserAgent | Key::Sitemap | Key::CleanParam | Key::Host => return true,
            Key::Allow | Key::Disallow | Key::LikeAllow => return self.is_ours(self.group),
            Key::ContentUsage | Key::DisallowAiTraining => return !self.started || self.is_ours(self.group),
            Key::CrawlDelay => 0,
            Key::RequestRate => 1,
            Key::VisitTime => 2,
            Key::ContentSignal => 3,
        };
        self.above[kind].spent = true;
        // A pace or signal at the top of a file counts as part of `*`.
        !self.started || self.is_ours(if self.run_ended { self.group } else { self.above[kind].rank })
    }

    fn is_ours(&self, rank: Rank) -> bool {
        rank == self.best && rank != NOBODY
    }

    /// The token or `*` whose groups bind us.
    pub(crate) fn group(&self) -> Option<&'a str> {
        if self.best == EVERYONE { Some("*") } else { self.tokens.get(self.best).copied() }
    }
}
