//! What a host does with a robots.txt that has been read, or could not be.

use url::Url;

use super::origin::{Inquiry, RETRY_INTERVAL, Reading, RobotsFile, Rules, SavedRules};
use super::site::Site;
use super::{Gate, SiteId};
use crate::job::{Job, Task};
use crate::link::crawlable;
use crate::message::{Failure, FailureKind};

use crate::report::Outcome;
use crate::stored::Stored;
use crate::time::{FOREVER, Now};
use crate::work::Offer;

/// A seed's host is given up in the run that makes this many in which its robots.txt could not be read.
const MAX_FAILED_RUNS: u8 = 3;

impl Gate {
    /// Acts on a ticket that is a message to the host, not a request.
    pub(super) fn take_message(&mut self, id: SiteId, index: usize, now: Now) {
        let Some(ticket) = self.sites[id as usize].window.take(index) else { return };
        self.remove(id, ticket.slot);
        match ticket.job.task {
            Task::Deliver(reading) => return self.learn(id, &ticket.job.url, *reading, now),
            Task::Forward { job, replaces } => {
                self.sites[id as usize].holds_job = false;
                return self
                    .work
                    .offers
                    .push(Offer { was_forwarded: true, ..Offer::over(replaces, *job, &self.policy) });
            }
            _ => {}
        }
        let site = &mut self.sites[id as usize];
        if site.origins.is_empty() {
            Site::origin_of(&mut site.origins, &ticket.job.url);
        }
        site.want_rules_again();
        self.touch(id);
    }

    pub(super) fn learn(&mut self, id: SiteId, of: &Url, reading: Reading, now: Now) {
        let origin = Site::origin_of(&mut self.sites[id as usize].origins, of);
        match reading {
            Reading::Read(file) => self.adopt(id, origin, file, now),
            Reading::Withheld if self.has_real_copy(id, origin, now) => {
                let failure =
                    Failure::new(FailureKind::Exchange, "the answer is a refusal, or no robots.txt");
                self.do_without(id, origin, failure, now);
            }
            Reading::Withheld => self.adopt(id, origin, RobotsFile::empty(now), now),
            Reading::TimedOut(_) if self.is_last_try_without_rules(id, origin, now) => {
                self.adopt(id, origin, RobotsFile::empty(now), now);
            }
            Reading::Failed(failure) | Reading::TimedOut(failure) => {
                self.do_without(id, origin, failure, now)
            }
        }
        let site = &mut self.sites[id as usize];
        site.heed_rules(now);
        site.ledger.reread &= site
            .origins
            .iter()
            .any(|origin| matches!(origin.inquiry, Inquiry::Wanted | Inquiry::Open) || origin.failures > 0);
        self.touch(id);
        // The rules may hold a new demand.
        self.footing.hurry();
    }

    fn has_real_copy(&self, id: SiteId, origin: usize, now: Now) -> bool {
        #[cfg(test)]
        if crate::simulation::Fault::ForgetRulesWhenBanned.is_planted() {
            return false;
        }
        let rules = self.site(id).origins[origin].rules.as_ref();
        rules.is_some_and(|rules| rules.are_real && !rules.are_too_old_to_stand_in(now))
    }

    fn is_last_try_without_rules(&self, id: SiteId, origin: usize, now: Now) -> bool {
        let origin = &self.site(id).origins[origin];
        origin.inquiry == Inquiry::Open
            && origin.failures >= self.policy.retries
            && origin.rules.as_ref().is_none_or(|rules| rules.are_too_old_to_stand_in(now))
    }

    fn adopt(&mut self, id: SiteId, origin: usize, mut file: RobotsFile, now: Now) {
        // The worker that read it may have a clock that is ahead.
        file.fetched = file.fetched.min(now.wall);
        let site = &mut self.sites[id as usize];
        let origin = &mut site.origins[origin];
        let mut rules = Rules::compile(&file, &self.policy, now);
        // A delivery that was asked for in an earlier run may be of any age.
        rules.unused = std::mem::take(&mut origin.inquiry) == Inquiry::Open;
        origin.failures = 0;

        let changed = origin.rules.as_ref().is_none_or(|before| before.digest != rules.digest);
        // An origin that was readable all along says nothing about one that is not.
        let was_missing = origin.rules.as_ref().is_none_or(|before| before.are_too_old_to_stand_in(now));
        // An origin's first rules change nothing for what was forbidden on the others.
        let may_free = (changed && origin.rules.is_some()) || (was_missing && site.ledger.has_postponed);
        origin.rules = Some(rules);
        let saved = SavedRules { url: origin.url.clone(), file }.encode();
        self.work.batch.rules.push((site.host.clone(), origin.name().to_owned(), saved));
        if was_missing && !site.failed_this_run && site.origins.iter().all(|origin| origin.failures == 0) {
            site.ledger.failed_runs = 0;
        }
        if may_free {
            self.unpark(id);
        }
        self.offer_sitemaps(id);
    }

    /// A hop that ends at another host's own robots.txt gives that host no rules, but has heard what pause it asks.
    pub(super) fn heed_in_passing(&mut self, id: SiteId, hop: &Job, of: &Url, file: &RobotsFile, now: Now) {
        if hop.url.path() == "/robots.txt" && self.policy.host_of(of) != self.site(id).host {
            let (period, reason) = Rules::compile(file, &self.policy, now).period(now.wall, now.wall);
            self.sites[id as usize].pace.demand(now.steady + period, reason);
            self.touch(id);
        }
    }

    /// Queues the sitemaps that the host's rules name, if they are wanted.
    pub(super) fn offer_sitemaps(&mut self, id: SiteId) {
        let site = &self.sites[id as usize];
        for origin in site.origins.iter().filter(|_| site.wants_sitemaps(&self.policy)) {
            let named = origin.rules.iter().flat_map(|rules| rules.robots.sitemaps());
            for url in
                named.filter_map(|text| origin.url.join(text).ok()).filter(|url| crawlable(url).is_ok())
            {
                let job = Job::new(url, Task::sitemap_named_by(origin.url.clone()), self.policy.url_key);
                let job = Job { referrer: Some(origin.url.as_str().into()), ..job };
                self.work.offers.push(Offer::new(job, &self.policy));
            }
        }
    }

    fn do_without(&mut self, id: SiteId, origin: usize, failure: Failure, now: Now) {
        let site = &mut self.sites[id as usize];
        let origin = &mut site.origins[origin];
        // A failure that nobody waits for comes from an earlier run, or from another worker's inquiry.
        if origin.inquiry != Inquiry::Open {
            return;
        }
        origin.inquiry = Inquiry::None;
        if failure.kind == FailureKind::Ours {
            origin.inquiry = Inquiry::Wanted;
            return;
        }
        if origin.rules.as_mut().is_some_and(|rules| rules.stand_in(now)) {
            return tracing::info!("{} cannot be read ({failure}); its last good copy stands in", origin.url);
        }
        let hopeless = failure.kind == FailureKind::Refused;
        if !hopeless && origin.failures < self.policy.retries {
            origin.failures += 1;
            return;
        }
        if !std::mem::replace(&mut site.failed_this_run, true) {
            site.ledger.failed_runs = site.ledger.failed_runs.saturating_add(1);
        }
        let cause = format!("robots.txt could not be read: {failure}");
        tracing::info!(origin = origin.name(), "{cause}");
        let outcome = if site.ledger.seeded && !hopeless && site.ledger.failed_runs < MAX_FAILED_RUNS {
            Outcome::Postponed { cause }
        } else {
            site.ledger.failed_runs = 0;
            Outcome::Failed { status: None, cause }
        };
        origin.failures = 0;
        let waits_for_next_run = matches!(outcome, Outcome::Postponed { .. }) && !self.policy.keep_open;
        let until = now.steady + if waits_for_next_run { FOREVER } else { RETRY_INTERVAL };
        origin.inquiry = Inquiry::Abandoned { outcome: Box::new(outcome), until };
        self.outage.note_abandoned(id);
    }

    /// Has everything that the host parked judged again.
    pub(super) fn unpark(&mut self, id: SiteId) {
        let site = &mut self.sites[id as usize];
        site.ledger.has_postponed = false;
        if std::mem::take(&mut site.has_parked) {
            site.unparking = true;
            self.work.batch.unparked.push(site.host.clone());
            self.touch(id);
        }
    }

    /// Gives origins that were abandoned their tries back.
    pub(super) fn reopen(&mut self, id: SiteId) {
        for origin in &mut self.sites[id as usize].origins {
            if matches!(origin.inquiry, Inquiry::Abandoned { .. }) {
                origin.inquiry = Inquiry::None;
            }
        }
        if self.site(id).ledger.has_postponed {
            self.unpark(id);
        }
    }
}
