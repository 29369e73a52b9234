//! Which records an export gives.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::record::{Outcome, Record};

/// Which records to export. The default is all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filter {
    /// Only these outcomes, unless there are none.
    pub outcomes: Vec<Outcome>,
    /// Only this host.
    pub host: Option<String>,
    /// Only [broken](Record::is_broken) links.
    pub broken: bool,
    /// Makes it the feed: only URLs whose state differs from what it was at this time, each with its
    /// [`change`](Record::change).
    pub since: Option<SystemTime>,
    /// With `since`, compares with the state at this time, and not with the latest.
    pub until: Option<SystemTime>,
}

impl Filter {
    pub(super) fn wants(&self, outcome: Outcome) -> bool {
        self.outcomes.is_empty() || self.outcomes.contains(&outcome)
    }

    /// Whether it passes the filters other than those of host and time.
    pub(super) fn keeps(&self, record: &Record) -> bool {
        self.wants(record.outcome) && (!self.broken || record.is_broken())
    }
}
