//! Whether a host's sitemap dates are believed. Sites that stamp every entry with the time of the request, and sites
//! that never update a date, are both common, so each kind of claim is tried on a sample first.

use crate::model::history::DateClaim;

/// How many pages are visited to check one kind of claim.
const SAMPLE: usize = 10;
/// Dates are not believed while more than one in this many pages changed behind them, at their last visit.
const PAGES_PER_HIDDEN_CHANGE: usize = 20;

/// What visits have shown of one kind of claim on one host.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Checks {
    pub(super) queued: usize,
    recent: Tally,
    all: Tally,
}

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    visits: usize,
    wrong: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Belief {
    Believed,
    Doubted,
    /// The sample is not over, and needs this many more pages.
    Sampling(usize),
}

impl Checks {
    pub(super) fn add(&mut self, was_right: bool, is_recent: bool) {
        for tally in [&mut self.all].into_iter().chain(is_recent.then_some(&mut self.recent)) {
            tally.visits += 1;
            tally.wrong += usize::from(!was_right);
        }
    }

    /// A watch reads sitemaps so often that it does not keep sampling what its other visits show to be wrong.
    pub(super) fn belief(&self, claim: DateClaim, is_watching: bool) -> Belief {
        let Self { queued, recent, all } = *self;
        match claim {
            DateClaim::Unchanged if recent.wrong > 0 || all.wrong * PAGES_PER_HIDDEN_CHANGE > all.visits => {
                Belief::Doubted
            }
            DateClaim::Changed if is_watching && all.visits >= SAMPLE && all.wrong * 2 > all.visits => {
                Belief::Doubted
            }
            _ if recent.visits < SAMPLE => Belief::Sampling(SAMPLE.saturating_sub(recent.visits + queued)),
            DateClaim::Changed if recent.wrong * 2 > recent.visits => Belief::Doubted,
            _ => Belief::Believed,
        }
    }
}
