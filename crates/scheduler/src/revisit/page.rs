//! What a plan needs of one finished URL, and its way back into the queue.

use std::time::Duration;

use crate::model::change_rate::{RevisitLimits, VisitRates};
use crate::model::history::{DateClaim, Millis, Named};
use crate::model::host::Host;
use crate::model::identity::{Fingerprint, UrlKey};
use crate::model::job::{Job, Kind};
use crate::model::report::{Outcome, Report};

/// How much longer each visit in vain makes the wait for the next.
const MISS_FACTOR: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A sitemap or a feed.
    Sitemap,
    Seed,
    Page,
    Asset,
}

impl Role {
    pub(super) fn of(job: &Job) -> Self {
        match (job.kind(), &job.history().named) {
            (_, Named::Entries(_)) | (Kind::Sitemap, Named::Unknown) => Self::Sitemap,
            _ if job.from_seed => Self::Seed,
            (Kind::Asset, _) => Self::Asset,
            _ => Self::Page,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Page {
    pub(super) url: Fingerprint,
    pub(super) role: Role,
    pub(super) visited: Millis,
    pub(super) chosen_due: Option<Millis>,
    pub(super) changes_per_second: f64,
    /// Visits in a row that found it gone or failed, the last one included.
    pub(super) misses: u8,
    pub(super) has_brought_links: bool,
    pub(super) was_unlinked: bool,
    /// What its sitemap said before its last visit, and whether that visit bore it out.
    pub(super) check: Option<(DateClaim, bool)>,
}

impl Page {
    /// `None` for a URL that has not been asked for.
    pub(super) fn of(report: &Report, limits: RevisitLimits) -> Option<Self> {
        if report.job.is_route()
            || !matches!(
                report.outcome,
                Outcome::Fetched { .. } | Outcome::Redirected { .. } | Outcome::Failed { .. }
            )
        {
            return None;
        }
        let history = report.job.history();
        let check = history.claim.zip(history.changed);
        Some(Self {
            url: report.job.fingerprint,
            role: Role::of(&report.job),
            visited: report.at.into(),
            chosen_due: history.due,
            changes_per_second: history.rate.per_second(limits),
            misses: report.misses(),
            has_brought_links: history.hurried_visits > 0,
            was_unlinked: history.was_unlinked,
            check: check.map(|(claim, changed)| (claim, changed == (claim == DateClaim::Changed))),
        })
    }

    /// The interval that its own history gives it.
    pub(super) fn interval(&self, rates: VisitRates, limits: RevisitLimits) -> Duration {
        let learned = rates.interval(self.changes_per_second).as_secs_f64();
        limits.bound(match self.misses {
            0 if self.has_brought_links => learned / 2.0,
            0 => learned,
            misses => limits.min.as_secs_f64() * MISS_FACTOR.powi(i32::from(misses) - 1),
        })
    }
}

/// A visit that a plan asks for.
#[derive(Debug, Clone)]
pub(crate) struct Due {
    pub(crate) at: Millis,
    pub(crate) host: Host,
    pub(crate) url: Fingerprint,
    /// Its answer may change the plan: it is a sitemap, or part of a sample.
    pub(crate) is_awaited: bool,
    pub(super) visited: Millis,
    pub(super) claim: Option<DateClaim>,
    pub(super) is_unlinked: bool,
}

impl Due {
    /// The job for this visit, from the URL's latest report. `None` if it has been visited since the plan was made.
    pub(crate) fn job(
        &self,
        report: Report,
        key: UrlKey,
        data: impl FnOnce(&Report) -> Vec<u8>,
    ) -> Option<Job> {
        if Millis::from(report.at) != self.visited {
            return None;
        }
        let data = data(&report);
        let mut job = report.into_next_job(data, key);
        let is_sitemap = Role::of(&job) == Role::Sitemap;
        let history = job.history_mut();
        history.claim = self.claim;
        history.was_unlinked = self.is_unlinked;
        history.goes_last = !is_sitemap;
        job.urgent = is_sitemap;
        Some(job)
    }
}
