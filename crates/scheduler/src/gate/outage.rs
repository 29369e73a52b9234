//! Whose fault a failure is.

use std::time::Duration;

use super::phase::HostId;
use crate::model::failure::FailureKind;
use crate::model::job::Job;
use crate::time::Tick;

/// For how long an outage of our own network costs no tries. After that, the hosts may really be gone.
const MAX_OUTAGE: Duration = Duration::from_secs(3600);
/// How many jobs, and hosts, are remembered for a refund, which bounds their memory.
const MAX_REFUNDS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// No try is counted.
    Ours,
    Theirs,
    /// No further try would help.
    Hopeless,
}

/// What is known of a host that has failed.
#[derive(Debug, Clone, Copy)]
pub(super) struct FailedHost {
    pub(super) id: HostId,
    pub(super) has_answered: bool,
    /// The very origin has. A link to a closed port of a healthy host is no sign of an outage.
    pub(super) origin_has_answered: bool,
}

/// What has been given up since any host last answered.
#[derive(Debug, Default)]
pub(super) struct Refund {
    pub(super) given_up: Vec<Job>,
    /// Hosts with an origin whose robots.txt could not be read.
    pub(super) abandoned: Vec<HostId>,
}

#[derive(Debug, Default)]
enum Network {
    #[default]
    Up,
    /// This host used to answer, and cannot be reached.
    OneHostDown(HostId),
    /// A second one joined it at this moment.
    DownSince(Tick),
}

/// What has happened since any host last answered.
#[derive(Debug, Default)]
pub(super) struct Outage {
    network: Network,
    refund: Refund,
}

impl Outage {
    pub(super) fn on_answer(&mut self) {
        if matches!(std::mem::take(&mut self.network), Network::DownSince(_)) {
            tracing::warn!("hosts can be reached again");
        }
        self.refund.given_up.clear();
        self.refund.abandoned.clear();
    }

    pub(super) fn on_failure(&mut self, host: FailedHost, kind: FailureKind, now: Tick) -> Blame {
        match kind {
            FailureKind::Ours => return Blame::Ours,
            FailureKind::Refused => return Blame::Hopeless,
            FailureKind::Exchange => return Blame::Theirs,
            FailureKind::Unreachable | FailureKind::NoSuchName => {}
        }
        match self.network {
            Network::Up if host.origin_has_answered => self.network = Network::OneHostDown(host.id),
            Network::OneHostDown(first) if host.origin_has_answered && first != host.id => {
                tracing::warn!(
                    "several hosts that used to answer cannot be reached. The fault may be in this machine's network, \
                     so no tries are counted for an hour"
                );
                self.network = Network::DownSince(now);
            }
            _ => {}
        }
        match kind {
            _ if self.excuses(now) => Blame::Ours,
            FailureKind::NoSuchName if !host.has_answered => Blame::Hopeless,
            _ => Blame::Theirs,
        }
    }

    pub(super) fn on_given_up(&mut self, job: &Job) {
        if !self.is_down() && self.refund.given_up.len() < MAX_REFUNDS {
            // Its detour has ended with it.
            self.refund.given_up.push(Job { tries: 0, detour: None, ..job.clone() });
        }
    }

    pub(super) fn on_abandoned(&mut self, id: HostId) {
        if !self.is_down() && self.refund.abandoned.len() < MAX_REFUNDS {
            self.refund.abandoned.push(id);
        }
    }

    /// Once an outage has been noticed, what was given up in it before that.
    pub(super) fn take_refund(&mut self) -> Option<Refund> {
        self.is_down().then(|| std::mem::take(&mut self.refund))
    }

    /// Whether a host that cannot be reached is excused, since the fault may be in our own network.
    pub(super) fn excuses(&self, now: Tick) -> bool {
        matches!(self.network, Network::DownSince(since) if now < since + MAX_OUTAGE)
    }

    fn is_down(&self) -> bool {
        matches!(self.network, Network::DownSince(_))
    }
}
