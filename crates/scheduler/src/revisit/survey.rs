//! Gathers what a plan needs from every queued job and report.

use std::time::Duration;

use foldhash::HashMap;
use url::Url;

use super::links::Linked;
use super::page::{Page, Role};
use super::plan::{HostPages, Listing, Mode, Plan, Planner};
use crate::model::change_rate::RevisitLimits;
use crate::model::history::{Millis, Named};
use crate::model::host::Host;
use crate::model::identity::Fingerprint;
use crate::model::job::Job;
use crate::model::policy::Policy;
use crate::model::report::{Outcome, Report};

/// Queues are added before reports, so that a job which ends meanwhile is not missed.
pub(crate) struct Survey<'a> {
    policy: &'a Policy,
    limits: RevisitLimits,
    hosts: HashMap<Host, HostPages>,
    linked: Linked,
    listed: HashMap<Fingerprint, Listing>,
    sites: HashMap<Host, Url>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(policy: &'a Policy) -> Self {
        Self {
            policy,
            limits: policy.revisit_limits,
            hosts: HashMap::default(),
            linked: Linked::default(),
            listed: HashMap::default(),
            sites: HashMap::default(),
        }
    }

    /// `turn` is the time from one of the host's requests to the next.
    pub(crate) fn add_host(&mut self, host: Host, turn: Duration) {
        self.hosts.entry(host).or_default().turn = turn;
    }

    pub(crate) fn add_queued(&mut self, job: &Job) {
        self.add_links(job, None);
        if job.from_seed && job.is_revisit() && self.policy.refusal(job).is_none() {
            self.add_site(job);
        }
        let history = job.history();
        let host = self.hosts.entry(self.policy.host_of(&job.url)).or_default();
        // A seed may turn out to be a sitemap.
        host.awaits_sitemap |=
            Role::of(job) == Role::Sitemap || (job.from_seed && history.answered.is_none());
        if let Some(claim) = history.claim {
            host.checks[claim as usize].queued += 1;
        }
        if history.answered.is_some() {
            host.queued_changes.push(history.rate.per_second(self.limits));
        }
    }

    pub(crate) fn add_report(&mut self, report: &Report) {
        let job = &report.job;
        self.add_links(job, Some(&report.outcome));
        let is_parked = matches!(report.outcome, Outcome::Forbidden { .. } | Outcome::Postponed { .. });
        if is_parked && self.policy.refusal(job).is_none() {
            self.add_site(job);
        }
        if let Some(page) = Page::of(report, self.limits).filter(|_| self.policy.refusal(job).is_none()) {
            if job.from_seed {
                self.add_site(job);
            }
            self.hosts.entry(self.policy.host_of(&job.url)).or_default().pages.push(page);
        }
    }

    fn add_site(&mut self, job: &Job) {
        self.sites.entry(self.policy.host_of(&job.url)).or_insert_with(|| job.url.clone());
    }

    fn add_links(&mut self, job: &Job, outcome: Option<&Outcome>) {
        self.linked.add(job, outcome, self.policy.url_key);
        let Named::Entries(entries) = &job.history().named else { return };
        for entry in entries {
            let listing = self.listed.entry(entry.url).or_default();
            listing.news_at = listing.news_at.max(entry.news_at);
            listing.is_dated |= entry.lastmod.is_some();
        }
    }

    /// A URL on each host whose robots.txt is to be read again: those with a seed, or with parked URLs.
    pub(crate) fn take_sites(&mut self) -> HashMap<Host, Url> {
        std::mem::take(&mut self.sites)
    }

    pub(crate) fn into_linked(mut self) -> Linked {
        self.linked.finish();
        self.linked
    }

    /// The visits that fall due by `until`.
    pub(crate) fn plan(mut self, mode: Mode, now: Millis, until: Millis) -> Plan {
        self.linked.finish();
        let planner =
            Planner { limits: self.limits, linked: &self.linked, listed: &self.listed, mode, now, until };
        planner.plan(self.hosts)
    }
}
