//! What became of a job.

use std::collections::BTreeSet;
use std::fmt;
use std::time::SystemTime;

use frontier_judge::SetAside;
use tokio::sync::mpsc;

use super::history::Named;
use super::identity::{Fingerprint, UrlKey};
use super::job::Job;
use super::url_state::State;

/// What became of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The server gave a final answer, which may be a 404.
    #[non_exhaustive]
    Fetched {
        /// The HTTP status.
        status: u16,
    },
    /// The server pointed elsewhere, and that URL became a job of its own.
    #[non_exhaustive]
    Redirected {
        /// The HTTP status.
        status: u16,
        /// The target.
        to: String,
    },
    /// This try failed, and the job is queued again.
    #[non_exhaustive]
    Retrying {
        /// The HTTP status, if there was an answer.
        status: Option<u16>,
        /// What went wrong.
        cause: String,
    },
    /// Given up, until it is [queued again](crate::Scheduler::requeue).
    #[non_exhaustive]
    Failed {
        /// The HTTP status, if there was an answer.
        status: Option<u16>,
        /// What went wrong.
        cause: String,
    },
    /// robots.txt forbids it. It is judged again when the rules change.
    #[non_exhaustive]
    Forbidden {
        /// The deciding line of robots.txt, or 0 if it is tdmrep.json that reserves the URL.
        line: u32,
        /// The rule on that line.
        rule: String,
    },
    /// robots.txt could not be read, so it waits for the next run.
    #[non_exhaustive]
    Postponed {
        /// What went wrong.
        cause: String,
    },
    /// The filter or a limit left it out.
    #[non_exhaustive]
    LeftOut {
        /// The filter's words.
        reason: String,
    },
    /// `Clean-param` or a session parameter makes it another spelling of a page.
    #[non_exhaustive]
    Folded {
        /// The identity of that page.
        into: String,
    },
    /// A `Host` line calls its site a mirror, so it is queued on the main site.
    #[non_exhaustive]
    Moved {
        /// The URL there.
        to: String,
    },
    /// Its host's pages have shown it to be a duplicate, or part of a trap. It is judged again when a rule ends.
    SetAside(Box<SetAside>),
}

impl Outcome {
    /// The HTTP status, if there was an answer.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Fetched { status } | Self::Redirected { status, .. } => Some(*status),
            Self::Retrying { status, .. } | Self::Failed { status, .. } => *status,
            _ => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetched { status } => write!(f, "fetched, with status {status}"),
            Self::Redirected { status, to } => write!(f, "redirected, with status {status}, to {to}"),
            Self::Retrying { cause, .. } => write!(f, "to be tried again: {cause}"),
            Self::Failed { cause, .. } => write!(f, "failed: {cause}"),
            Self::Forbidden { line: 0, rule } => write!(f, "forbidden by {rule}"),
            Self::Forbidden { line, rule } => write!(f, "forbidden by line {line} of robots.txt, {rule}"),
            Self::Postponed { cause } => write!(f, "waiting for the next run: {cause}"),
            Self::LeftOut { reason } => write!(f, "left out: {reason}"),
            Self::SetAside(why) => write!(f, "set aside, since under {} {}", why.shape, why.rule),
            Self::Folded { into } => write!(f, "the same page as {into}"),
            Self::Moved { to } => write!(f, "queued as {to}, by the Host line of robots.txt"),
        }
    }
}

/// A job and what became of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The job.
    pub job: Job,
    /// What became of it.
    pub outcome: Outcome,
    /// When.
    pub at: SystemTime,
    /// What the [`Journal`](crate::Journal) noted, such as a place in an archive.
    pub note: Vec<u8>,
}

impl Report {
    /// The fingerprint and state to store it under, if it ends the job.
    pub(crate) fn filing(&self) -> Option<(Fingerprint, State)> {
        let state = match self.outcome {
            _ if !self.job.is_listed() || self.job.is_check() => return None,
            Outcome::Retrying { .. } => return None,
            Outcome::Fetched { .. } | Outcome::Redirected { .. } => State::Fetched,
            Outcome::Failed { .. } => State::Failed,
            Outcome::Forbidden { .. } => State::Forbidden,
            Outcome::Postponed { .. } => State::Postponed,
            Outcome::SetAside(ref why) if why.same_as.is_some() => State::Folded,
            Outcome::LeftOut { .. } | Outcome::SetAside(_) => self.job.state_if_left_out(),
            Outcome::Folded { .. } => State::Folded,
            Outcome::Moved { .. } => State::Moved,
        };
        Some((self.job.fingerprint, state))
    }

    /// How many visits in a row have found the URL gone or failed, this one included.
    pub(crate) fn misses(&self) -> u8 {
        match self.outcome {
            Outcome::Fetched { status: 400.. } | Outcome::Failed { .. } => {
                self.job.history().misses.saturating_add(1)
            }
            _ => 0,
        }
    }

    /// The job for the URL's next visit.
    pub(crate) fn into_next_job(self, data: Vec<u8>, key: UrlKey) -> Job {
        let misses = self.misses();
        let Self { mut job, outcome, at, .. } = self;
        if job.history.is_some() || outcome.status().is_some() || misses > 0 {
            let history = job.history_mut();
            match &outcome {
                Outcome::Fetched { .. } => history.answered = Some(at.into()),
                Outcome::Redirected { to, .. } => {
                    history.answered = Some(at.into());
                    history.named = Named::Links(to.parse().iter().map(|to| key.of(to).into()).collect());
                }
                _ => {}
            }
            history.misses = misses;
            history.claim = None;
            history.changed = None;
            history.due = None;
            history.named_before = None;
            history.goes_last = false;
        }
        // A circle of redirects that failed may go round once more.
        let failed = matches!(outcome, Outcome::Failed { .. });
        let passed = job.chain.iter().filter(|_| failed).flatten().copied().collect::<BTreeSet<_>>();
        let chain = (!passed.is_empty()).then(|| passed.into_iter().collect());
        // A redirect's target stays one, so that it is not taken for the seed that led to it.
        let hops = job.hops.min(1);
        Job { data: data.into(), tries: 0, hops, chain, urgent: false, cookie_rounds: 0, ..job }
    }

    pub(crate) fn is_skip(&self) -> bool {
        self.filing().is_some_and(|(_, state)| state != State::Fetched)
    }
}

/// The stream of what was skipped or given up. Reports wait in memory until they are read, so read it or drop it.
#[derive(Debug)]
pub struct Skipped(pub(crate) mpsc::UnboundedReceiver<Report>);

impl Skipped {
    /// The next report, or `None` once the scheduler is closed.
    pub async fn next(&mut self) -> Option<Report> {
        self.0.recv().await
    }
}
