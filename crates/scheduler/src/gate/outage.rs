//! Whose fault a failure is.

use std::time::Duration;

use super::{Gate, SiteId};
use crate::job::Job;
use crate::message::FailureKind;
use crate::store::State;
use crate::time::{Now, Tick};
use crate::work::Offer;

const PATIENCE: Duration = Duration::from_secs(3600);
const MAX_REFUNDS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// No try is counted.
    Ours,
    Theirs,
    /// No further try would help.
    Hopeless,
}

/// What has happened since any host last answered.
#[derive(Debug, Default)]
pub(super) struct Outage {
    /// The first host that used to answer and could not be reached.
    first: Option<SiteId>,
    /// When a second one joined it.
    since: Option<Tick>,
    given_up: Vec<Job>,
    abandoned: Vec<SiteId>,
}

impl Outage {
    pub(super) fn note_answer(&mut self) {
        if self.since.take().is_some() {
            tracing::warn!("hosts can be reached again");
        }
        self.first = None;
        self.given_up.clear();
        self.abandoned.clear();
    }

    pub(super) fn note_given_up(&mut self, job: &Job) {
        if self.since.is_none() && self.given_up.len() < MAX_REFUNDS {
            self.given_up.push(Job { tries: 0, ..job.clone() });
        }
    }

    pub(super) fn note_abandoned(&mut self, id: SiteId) {
        if self.since.is_none() && self.abandoned.len() < MAX_REFUNDS {
            self.abandoned.push(id);
        }
    }
}

impl Gate {
    pub(super) fn blame(&mut self, id: SiteId, job: &Job, kind: FailureKind, now: Now) -> Blame {
        match kind {
            FailureKind::Ours => return Blame::Ours,
            FailureKind::Refused => return Blame::Hopeless,
            FailureKind::Exchange => return Blame::Theirs,
            FailureKind::Unreachable | FailureKind::NoSuchName => {}
        }
        let has_answered = self.site(id).ledger.has_answered;
        // A link to a closed port of a healthy host is no sign of an outage.
        let used_to_answer =
            self.site(id).origins.iter().any(|origin| origin.rules.is_some() && origin.covers(&job.url));
        if used_to_answer && *self.outage.first.get_or_insert(id) != id && self.outage.since.is_none() {
            tracing::warn!(
                "several hosts that used to answer cannot be reached. The fault may be in this machine's network, \
                 so no tries are counted for an hour"
            );
            self.outage.since = Some(now.steady);
            self.refund();
        }
        match self.outage.since {
            Some(since) if now.steady < since + PATIENCE => Blame::Ours,
            _ if kind == FailureKind::NoSuchName && !has_answered => Blame::Hopeless,
            _ => Blame::Theirs,
        }
    }

    /// Takes up what was given up between the start of the outage and our noticing it.
    fn refund(&mut self) {
        for id in std::mem::take(&mut self.outage.abandoned) {
            self.reopen(id);
        }
        let jobs = self.outage.given_up.drain(..);
        self.work.offers.extend(jobs.map(|job| Offer::over(State::Failed, job, &self.policy)));
    }
}
