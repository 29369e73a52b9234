//! How the gate stands with the store: the run, the clerk's turn and the lease.

use std::time::Duration;

use super::SiteId;
use crate::store::{Slot, Spent};
use crate::time::{Now, Tick};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Run {
    /// Nobody has asked for a permit, so the store is only being fed or looked into.
    #[default]
    NotStarted,
    Starting,
    Claimed,
}

/// The turn that the clerk is on. It is empty between turns.
#[derive(Debug, Default)]
pub(super) struct Turn {
    pub(super) began: Tick,
    pub(super) commits: bool,
    pub(super) spent: Spent,
    pub(super) removed: Vec<(SiteId, Slot)>,
    /// The host of each load.
    pub(super) loading: Vec<SiteId>,
}

#[derive(Debug, Default)]
pub(super) struct Footing {
    pub(super) run: Run,
    pub(super) urgent: bool,
    pub(super) turn: Turn,
    pub(super) lease_until: Option<Tick>,
    pub(super) claimed_resting: bool,
    /// No other worker had anything to do at the last claim, and nothing has changed here since.
    pub(super) others_rest: bool,
}

impl Footing {
    pub(super) fn start(&mut self) {
        if self.run == Run::NotStarted {
            self.run = Run::Starting;
        }
    }

    pub(super) fn hurry(&mut self) {
        self.urgent = true;
    }

    pub(super) fn lease_left(&self, now: Now) -> Option<Duration> {
        self.lease_until.map(|until| until.since(now.steady))
    }

    pub(super) fn may_send(&self, now: Now) -> bool {
        self.run == Run::Claimed && self.lease_left(now) != Some(Duration::ZERO)
    }

    pub(super) fn is_committing(&self) -> bool {
        self.turn.commits
    }

    pub(super) fn spending(&self) -> Spent {
        self.turn.spent
    }

    pub(super) fn all_rest(&self) -> bool {
        self.run == Run::Claimed && (self.lease_until.is_none() || self.others_rest)
    }
}
