//! The robots.txt state of all of one host's origins.

use std::time::{Duration, SystemTime};

use url::Url;

use super::origin::{Origin, RETRY_INTERVAL, RobotsFetch, Rules, is_tdmrep};
use crate::model::failure::{Failure, FailureKind};
use crate::model::link::crawlable;
use crate::model::policy::Policy;
use crate::model::report::Outcome;
use crate::model::robots_file::{RobotsFile, RobotsResult, SavedRules};
use crate::model::saved_host::{HostStats, SavedHost};
use crate::model::status::Reason;
use crate::time::{FOREVER, Now, Tick};
use crate::wire::header_times::MAX_LIFETIME;

/// A seed's host is given up in the run that makes this many in which its robots.txt could not be read. Fewer would
/// lose a site to one bad day.
const MAX_FAILED_RUNS: u8 = 3;
/// Rules that expire while a site is closed are read again when it opens, unless its pause is longer than this. A
/// Visit-time may be open for one minute, which must hold the robots.txt, its redirects and a page.
const MAX_PAUSE_TO_REREAD: Duration = Duration::from_secs(20);

/// An origin's place among its host's. It holds until the host is evicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OriginIndex(usize);

/// Whether an origin has rules to judge a URL by.
pub(crate) enum Lookup<'a> {
    Usable(&'a Rules),
    /// Its robots.txt must be fetched first.
    Needed,
    /// That is under way.
    Awaited,
    /// That has failed, and its URLs get this outcome.
    Abandoned(&'a Outcome),
}

/// What a [`RobotsResult`] has changed.
pub(crate) enum Learned {
    /// `may_free` says that URLs which are parked may now be allowed.
    Rules {
        origin: String,
        saved: SavedRules,
        may_free: bool,
    },
    Abandoned,
    Nothing,
}

#[derive(Debug, Default)]
pub(crate) struct RobotsState {
    origins: Vec<Origin>,
    /// When the host's Visit-time opens.
    closed_until: Tick,
    /// How often it has been found closed since its last page.
    closures: u8,
    /// This run has been counted in [`HostStats::failed_runs`].
    failed_this_run: bool,
}

/// Judging URLs.
impl RobotsState {
    /// The robots.txt of this URL's origin.
    pub(crate) fn find_or_add(&mut self, url: &Url) -> OriginIndex {
        self.find_or_add_file(url, false)
    }

    fn find_or_add_file(&mut self, url: &Url, is_tdmrep: bool) -> OriginIndex {
        self.find_file(url, is_tdmrep).unwrap_or_else(|| {
            self.origins.reserve_exact(1);
            self.origins.push(Origin::of(url, is_tdmrep));
            OriginIndex(self.origins.len() - 1)
        })
    }

    fn find_file(&self, url: &Url, is_tdmrep: bool) -> Option<OriginIndex> {
        self.origins
            .iter()
            .position(|origin| origin.covers(url) && origin.is_tdmrep() == is_tdmrep)
            .map(OriginIndex)
    }

    /// The tdmrep.json that must allow a URL too, after the robots.txt at this index has.
    pub(crate) fn tdmrep_of(&self, at: OriginIndex) -> Option<OriginIndex> {
        let origin = &self.origins[at.0];
        origin
            .rules
            .as_ref()
            .filter(|rules| rules.need_tdmrep)
            .and_then(|_| self.find_file(&origin.url, true))
    }

    /// For a tdmrep.json, the robots.txt under whose rules it is fetched.
    pub(crate) fn robots_over(&self, at: OriginIndex) -> Option<OriginIndex> {
        let origin = &self.origins[at.0];
        origin.is_tdmrep().then(|| self.find_file(&origin.url, false))?
    }

    /// Changes with the files that judge this origin's URLs. `None` unless all of them are usable.
    pub(crate) fn digest(&self, at: OriginIndex, now: Now) -> Option<u64> {
        let digest = |at: OriginIndex| self.origins[at.0].usable_rules(now).map(|rules| rules.digest);
        Some(digest(at)? ^ self.tdmrep_of(at).map_or(Some(0), digest)?.rotate_left(1))
    }

    /// The [`Outcome::Forbidden`] that the origin's tdmrep.json gives this URL, however old it is.
    pub(crate) fn reservation(&self, at: OriginIndex, url: &Url, policy: &Policy) -> Option<Outcome> {
        self.origins[self.tdmrep_of(at)?.0].ban(url, policy)
    }

    /// The same by either file.
    pub(crate) fn latest_ban(&self, url: &Url, policy: &Policy) -> Option<Outcome> {
        let at = self.find_file(url, false)?;
        self.origins[at.0].ban(url, policy).or_else(|| self.reservation(at, url, policy))
    }

    pub(crate) fn lookup(&self, at: OriginIndex, now: Now) -> Lookup<'_> {
        let origin = &self.origins[at.0];
        match (origin.usable_rules(now), &origin.fetch) {
            (Some(rules), _) => Lookup::Usable(rules),
            (None, RobotsFetch::Open) => Lookup::Awaited,
            (None, RobotsFetch::Abandoned { outcome, until }) if now.steady < *until => {
                Lookup::Abandoned(outcome)
            }
            (None, _) => Lookup::Needed,
        }
    }

    /// The latest rules of this URL's origin, however old they are.
    pub(crate) fn latest_rules(&self, url: &Url) -> Option<&Rules> {
        self.origins[self.find_file(url, false)?.0].rules.as_ref()
    }

    /// Whether the last try for the robots.txt of this URL's origin has failed.
    pub(crate) fn is_failing(&self, url: &Url) -> bool {
        self.origins.iter().any(|origin| origin.failures > 0 && origin.covers(url))
    }

    /// The longest pause that any origin asks for, between an exchange that ended `then` and one that starts `now`.
    pub(crate) fn period(&self, then: SystemTime, now: SystemTime) -> Option<(Duration, Reason)> {
        let periods = self.origins.iter().filter_map(|origin| Some(origin.rules.as_ref()?.period(then, now)));
        periods.max_by_key(|(period, _)| *period)
    }

    /// Each sitemap that the rules name, after the URL of the robots.txt that does.
    pub(crate) fn sitemaps(&self) -> impl Iterator<Item = (&Url, Url)> {
        self.origins.iter().flat_map(|origin| {
            let named = origin.rules.iter().flat_map(|rules| rules.robots.sitemaps());
            let urls =
                named.filter_map(|text| origin.url.join(text).ok()).filter(|url| crawlable(url).is_ok());
            urls.map(|url| (&origin.url, url))
        })
    }

    pub(crate) fn closed_until(&self) -> Tick {
        self.closed_until
    }

    /// Closes the host if this origin's Visit-time is not open, and then says until when.
    pub(crate) fn close_outside_visit_time(
        &mut self,
        at: OriginIndex,
        pause: Duration,
        now: Now,
    ) -> Option<Tick> {
        let rules = self.origins[at.0].rules.as_mut()?;
        let closed_for = Some(rules.robots.until_visit(now.wall)).filter(|span| !span.is_zero())?;
        if self.closed_until <= now.steady {
            self.closures = self.closures.saturating_add(1);
        }
        rules.unused &= self.closures > 1 || pause > MAX_PAUSE_TO_REREAD;
        self.closed_until = now.steady + closed_for;
        Some(self.closed_until)
    }

    pub(crate) fn on_page_begun(&mut self) {
        self.use_up_rules();
        self.closures = 0;
    }

    /// Ends the grace that lets new rules allow one request after they have expired.
    pub(crate) fn use_up_rules(&mut self) {
        for rules in self.origins.iter_mut().filter_map(|origin| origin.rules.as_mut()) {
            rules.unused = false;
        }
    }

    /// Unused rules lose their grace a day after the host's pause would have let a page go. Says whether these have.
    pub(crate) fn use_up_if_old(&mut self, at: OriginIndex, pause: Duration, now: Now) -> bool {
        let is_old = |rules: &&mut Rules| {
            rules.unused && now.since(rules.renewed) >= MAX_LIFETIME.saturating_add(pause)
        };
        self.origins[at.0].rules.as_mut().filter(is_old).map(|rules| rules.unused = false).is_some()
    }
}

/// Fetching robots.txt.
impl RobotsState {
    pub(crate) fn url(&self, at: OriginIndex) -> &Url {
        &self.origins[at.0].url
    }

    /// A file that is fetched at the host's next turn, even if no job needs it.
    pub(crate) fn first_wanted(&self, now: Now) -> Option<OriginIndex> {
        let may_go = |at: &OriginIndex| {
            let rules = self.robots_over(*at).and_then(|robots| self.origins[robots.0].usable_rules(now));
            !self.origins[at.0].is_tdmrep() || rules.is_some_and(|rules| rules.need_tdmrep)
        };
        (0..self.origins.len()).map(OriginIndex).filter(|at| self.is_wanted(*at)).find(may_go)
    }

    pub(crate) fn is_wanted(&self, at: OriginIndex) -> bool {
        self.origins[at.0].fetch == RobotsFetch::Wanted
    }

    pub(crate) fn want(&mut self, of: &Url) {
        let at = self.find_or_add_file(of, is_tdmrep(of));
        self.origins[at.0].fetch = RobotsFetch::Wanted;
    }

    /// Has every origin's robots.txt fetched again. With none known, that of `fallback` is.
    pub(crate) fn want_all_again(&mut self, fallback: Option<&Url>) {
        if let Some(url) = fallback.filter(|_| self.origins.is_empty()) {
            self.find_or_add(url);
        }
        for origin in self.origins.iter_mut().filter(|origin| origin.fetch != RobotsFetch::Open) {
            origin.fetch = RobotsFetch::Wanted;
            origin.failures = 0;
            origin.rules.iter_mut().for_each(Rules::expire);
        }
    }

    /// Gives origins that were abandoned their tries back.
    pub(crate) fn reopen(&mut self) {
        for origin in
            self.origins.iter_mut().filter(|origin| matches!(origin.fetch, RobotsFetch::Abandoned { .. }))
        {
            origin.fetch = RobotsFetch::None;
        }
    }

    pub(crate) fn on_request(&mut self, of: &Url) {
        if let Some(at) = self.find_file(of, is_tdmrep(of)) {
            self.origins[at.0].fetch = RobotsFetch::Open;
        }
    }

    pub(crate) fn on_result(
        &mut self,
        of: &Url,
        result: RobotsResult,
        stats: &mut HostStats,
        policy: &Policy,
        now: Now,
    ) -> Learned {
        let at = self.find_or_add_file(of, is_tdmrep(of));
        let origin = &self.origins[at.0];
        let young_rules = origin.rules.as_ref().filter(|rules| !rules.are_too_old_to_stand_in(now));
        let has_real_copy = young_rules.is_some_and(|rules| rules.are_real);
        #[cfg(test)]
        let has_real_copy = has_real_copy && !crate::fault::Fault::ForgetRulesWhenBanned.is_planted();
        let is_last_try = origin.fetch == RobotsFetch::Open && origin.failures >= policy.retries;
        let file = match result {
            RobotsResult::Read(file) => Ok(file),
            RobotsResult::Withheld { .. } if has_real_copy => {
                Err(Failure::new(FailureKind::Exchange, "the answer is a refusal, or no such file"))
            }
            RobotsResult::Withheld { at } => Ok(RobotsFile::empty(at)),
            RobotsResult::TimedOut(_) if is_last_try && young_rules.is_none() => {
                Ok(RobotsFile::empty(now.wall))
            }
            RobotsResult::Failed(failure) | RobotsResult::TimedOut(failure) => Err(failure),
        };
        let learned = match file {
            Ok(file) => self.adopt(at, file, stats, policy, now),
            Err(failure) => self.do_without(at, failure, stats, policy, now),
        };
        let is_unread = |origin: &Origin| {
            matches!(origin.fetch, RobotsFetch::Wanted | RobotsFetch::Open) || origin.failures > 0
        };
        stats.reread &= self.origins.iter().any(is_unread);
        learned
    }

    fn adopt(
        &mut self,
        at: OriginIndex,
        mut file: RobotsFile,
        stats: &mut HostStats,
        policy: &Policy,
        now: Now,
    ) -> Learned {
        // The worker that read the file may have a clock that is ahead.
        file.fetched = file.fetched.min(now.wall);
        let origin = &mut self.origins[at.0];
        let mut rules = Rules::compile(&origin.url, &file, policy, now);
        // A delivery that was asked for in an earlier run may be of any age.
        rules.unused = std::mem::take(&mut origin.fetch) == RobotsFetch::Open;
        origin.failures = 0;

        // An origin's first rules change nothing for what was forbidden on the others.
        let has_changed = origin.rules.as_ref().is_some_and(|before| before.digest != rules.digest);
        // An origin that was readable all along says nothing about one that is not.
        let was_missing = origin.rules.as_ref().is_none_or(|before| before.are_too_old_to_stand_in(now));
        origin.rules = Some(rules);
        let learned = Learned::Rules {
            origin: origin.stored_name().to_owned(),
            saved: SavedRules { url: origin.url.clone(), file },
            may_free: has_changed || (was_missing && stats.has_postponed),
        };
        self.place_tdmrep(at);
        if was_missing && !self.failed_this_run && self.origins.iter().all(|origin| origin.failures == 0) {
            stats.failed_runs = 0;
        }
        learned
    }

    /// Gives a robots.txt that needs one a tdmrep.json beside it. Otherwise nobody waits for that any more.
    fn place_tdmrep(&mut self, at: OriginIndex) {
        let origin = &self.origins[at.0];
        if origin.rules.as_ref().is_some_and(|rules| rules.need_tdmrep) {
            self.find_or_add_file(&origin.url.clone(), true);
        } else if let Some(unneeded) = self.find_file(&origin.url, true).filter(|_| !origin.is_tdmrep()) {
            self.origins[unneeded.0].fetch = RobotsFetch::None;
            self.origins[unneeded.0].failures = 0;
        }
    }

    fn do_without(
        &mut self,
        at: OriginIndex,
        failure: Failure,
        stats: &mut HostStats,
        policy: &Policy,
        now: Now,
    ) -> Learned {
        let origin = &mut self.origins[at.0];
        // A failure that nobody waits for comes from an earlier run, or from another worker's fetch.
        if origin.fetch != RobotsFetch::Open {
            return Learned::Nothing;
        }
        if failure.kind == FailureKind::Ours {
            origin.fetch = RobotsFetch::Wanted;
            return Learned::Nothing;
        }
        origin.fetch = RobotsFetch::None;
        if origin.rules.as_mut().is_some_and(|rules| rules.stand_in(now)) {
            tracing::info!("{} cannot be read ({failure}); its last good copy stands in", origin.url);
            return Learned::Nothing;
        }
        let is_hopeless = failure.kind == FailureKind::Refused;
        if !is_hopeless && origin.failures < policy.retries {
            origin.failures += 1;
            return Learned::Nothing;
        }
        if !std::mem::replace(&mut self.failed_this_run, true) {
            stats.failed_runs = stats.failed_runs.saturating_add(1);
        }
        let name = if origin.is_tdmrep() { "tdmrep.json" } else { "robots.txt" };
        let cause = format!("{name} could not be read: {failure}");
        tracing::info!(origin = origin.name(), "{cause}");
        let outcome = if stats.seeded && !is_hopeless && stats.failed_runs < MAX_FAILED_RUNS {
            Outcome::Postponed { cause }
        } else {
            stats.failed_runs = 0;
            Outcome::Failed { status: None, cause }
        };
        origin.failures = 0;
        let waits_for_next_run = matches!(outcome, Outcome::Postponed { .. }) && !policy.keep_open;
        let until = now.steady + if waits_for_next_run { FOREVER } else { RETRY_INTERVAL };
        origin.fetch = RobotsFetch::Abandoned { outcome: Box::new(outcome), until };
        Learned::Abandoned
    }
}

/// Loading and saving.
impl RobotsState {
    pub(crate) fn on_loaded(&mut self, origins: Vec<Origin>) {
        self.origins = origins;
        (0..self.origins.len()).for_each(|at| self.place_tdmrep(OriginIndex(at)));
    }

    pub(crate) fn restore(&mut self, saved: &SavedHost) {
        self.closed_until = saved.saved_at + saved.closed_for;
    }

    /// Takes up the loaded rules in a run's first look at the host. `unused` is from [`unused_keys`](Self::unused_keys).
    pub(crate) fn resume(&mut self, unused: &[u64], pause: Duration, has_parked: bool, now: Now) {
        for origin in &mut self.origins {
            let was_unused = unused.contains(&origin.key());
            let Some(rules) = &mut origin.rules else { continue };
            // With a pause this long, each run would otherwise end on reading the rules again.
            rules.unused = was_unused && pause >= rules.lifetime;
            if has_parked && !rules.are_usable(now) {
                origin.fetch = RobotsFetch::Wanted;
            }
        }
        (0..self.origins.len()).for_each(|at| self.place_tdmrep(OriginIndex(at)));
    }

    pub(crate) fn unused_keys(&self) -> Vec<u64> {
        self.origins.iter().filter(|origin| origin.has_unused_rules()).map(Origin::key).collect()
    }

    /// Changes whenever what is saved of this state does.
    pub(crate) fn lasting_state(&self) -> (u8, usize) {
        (self.closures, self.origins.iter().filter(|origin| origin.has_unused_rules()).count())
    }

    /// Forgets the origins, if the store knows all that matters of them. Says whether it has.
    pub(crate) fn evict(&mut self) -> bool {
        let is_stored = self.origins.iter().all(Origin::is_settled);
        if is_stored {
            self.origins = Vec::new();
        }
        is_stored
    }
}
