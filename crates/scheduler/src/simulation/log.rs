//! What the servers saw, and what befell the workers. All times are true time since the start.

use std::fmt;
use std::time::{Duration, SystemTime};

use url::Url;

use crate::model::failure::FailureKind;
use crate::model::link::Link;

#[derive(Debug, Clone)]
pub(super) enum Answer {
    Page(Vec<Link>),
    /// A robots.txt. `edition` lets the checker know what it says without parsing it.
    Rules {
        text: String,
        max_age: Option<Duration>,
        edition: usize,
    },
    Redirect {
        to: Url,
        sets_cookie: bool,
        retry_after: Option<Duration>,
    },
    /// A block's page in place of the URL's own, with this status.
    Block(u16),
    /// A 403 for a robots.txt.
    Banned,
    /// A 429 or 5xx, with its Retry-After.
    Busy(Option<Duration>),
    None(FailureKind),
}

#[derive(Clone)]
pub(super) struct Exchange {
    pub(super) url: Url,
    /// Each start of a worker has a number of its own.
    pub(super) run: usize,
    /// When the spider got the permit.
    pub(super) handed: Duration,
    pub(super) start: Duration,
    pub(super) end: Duration,
    /// The worker's own wall clock at the start.
    pub(super) wall: SystemTime,
    /// `None` if the worker hung up first.
    pub(super) answer: Option<Answer>,
    /// The spider dropped the page.
    pub(super) dropped: bool,
    /// The permit said that it was a check, whose answer the spider gets no page of.
    pub(super) is_check: bool,
}

impl Exchange {
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self.answer {
            Some(Answer::Busy(retry_after) | Answer::Redirect { retry_after, .. }) => retry_after,
            _ => None,
        }
    }

    pub(super) fn met_block(&self) -> bool {
        matches!(self.answer, Some(Answer::Block(_)))
    }

    pub(super) fn failed(&self) -> bool {
        matches!(self.answer, Some(Answer::Busy(_) | Answer::None(_)))
    }
}

impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, run, handed, start, end, .. } = self;
        write!(f, "[run {run}, handed {handed:.3?}, {start:.3?} to {end:.3?}, {url} ")?;
        f.write_str(if self.is_check { "check " } else { "" })?;
        match &self.answer {
            Some(Answer::Page(_)) => write!(f, "{}]", if self.dropped { "dropped" } else { "page" }),
            Some(Answer::Rules { edition, .. }) => write!(f, "edition {edition}]"),
            Some(Answer::Redirect { to, .. }) => write!(f, "to {to}]"),
            other => write!(f, "{other:?}]"),
        }
    }
}

/// A span in which work may have been held up, and in which the run, if any, could not commit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Upset {
    pub(super) run: Option<usize>,
    pub(super) from: Duration,
    pub(super) to: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Log {
    /// Each time that a URL was offered as due.
    pub(super) revisits: Vec<Url>,
    /// In the order of their starts.
    pub(super) exchanges: Vec<Exchange>,
    pub(super) upsets: Vec<Upset>,
    /// Moments at which work or room may have appeared, for the host of a URL or for any.
    pub(super) news: Vec<(Duration, Option<Url>)>,
    /// When a wall clock was set forward, and by how much.
    pub(super) leaps: Vec<(Duration, Duration)>,
    /// How far a worker can be wrong about an age, from all skew, jumps and freezes together.
    pub(super) doubt: Duration,
}
