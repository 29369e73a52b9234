//! What a host does with a robots.txt that has been read, or could not be.

use frontier_robots::MAX_REDIRECTS;
use url::Url;

use super::HostQueue;
use crate::gate::context::Context;
use crate::gate::grant::Conclusion;
use crate::gate::outage::Blame;
use crate::gate::robots::{Learned, Rules};
use crate::model::candidate::Candidate;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Task};
use crate::model::policy::Sitemaps;
use crate::model::report::Outcome;
use crate::model::robots_file::{RobotsFile, RobotsResult};
use crate::stored::Stored;
use crate::time::Now;

impl HostQueue {
    /// Settles a request on the way to the robots.txt at `of`, which may be another host's.
    pub(super) fn settle_rules(
        &mut self,
        job: &Job,
        of: &Url,
        conclusion: Conclusion,
        cx: &mut Context,
    ) -> Outcome {
        let is_own = cx.policy.host_of(of) == self.host;
        let (outcome, result) = match conclusion {
            Conclusion::Rules { status, file: None } => {
                (Outcome::Fetched { status }, RobotsResult::Withheld { at: cx.now.wall })
            }
            Conclusion::Rules { status, file: Some(file) } => {
                if !is_own && job.url.path() == "/robots.txt" {
                    self.keep_pause_of(&job.url, &file, cx);
                }
                (Outcome::Fetched { status }, RobotsResult::Read(file))
            }
            Conclusion::Redirected { status, to, .. } => {
                let outcome = Outcome::Redirected { status, to: to.to_string() };
                if job.hops < MAX_REDIRECTS {
                    let hop = Job { hops: job.hops + 1, ..job.continued_at(to, cx.policy.url_key) };
                    self.offer_target(job, Candidate::again(hop, cx.policy), cx);
                    cx.sync.flush_soon();
                    return outcome;
                }
                (outcome, RobotsResult::Withheld { at: cx.now.wall })
            }
            Conclusion::Failed { status, mut failure } => {
                let outcome = Outcome::Failed { status, cause: failure.cause.clone() };
                failure.kind = match self.blame(job, failure.kind, cx) {
                    Blame::Ours => FailureKind::Ours,
                    // A hop that leads nowhere says nothing final about the site that it came from.
                    Blame::Hopeless if job.hops == 0 => FailureKind::Refused,
                    Blame::Hopeless | Blame::Theirs => FailureKind::Exchange,
                };
                let result = if status == Some(408) { RobotsResult::TimedOut } else { RobotsResult::Failed };
                (outcome, result(failure))
            }
            Conclusion::Answered { .. } | Conclusion::Undone => {
                let failure = Failure::new(FailureKind::Exchange, "the answer was not read");
                (
                    Outcome::Failed { status: None, cause: failure.cause.clone() },
                    RobotsResult::Failed(failure),
                )
            }
        };
        self.deliver(of, result, cx);
        outcome
    }

    /// Tells the host of `of`, which may be this one, what asking for that file came to.
    pub(super) fn deliver(&mut self, of: &Url, result: RobotsResult, cx: &mut Context) {
        if cx.policy.host_of(of) == self.host {
            self.on_robots_result(of, result, cx);
        } else {
            let message = Job::new(of.clone(), Task::Deliver(Box::new(result)), cx.policy.url_key);
            cx.sync.offer([Candidate::again(message, cx.policy)]);
        }
    }

    /// Another host's hop that ends at this host's own robots.txt gives it no rules, but has heard what pause it asks.
    fn keep_pause_of(&mut self, url: &Url, file: &RobotsFile, cx: &Context) {
        let (period, reason) = Rules::compile(url, file, cx.policy, cx.now).period(cx.now.wall, cx.now.wall);
        self.pace.demand(cx.now.steady + period, reason);
    }

    pub(super) fn on_robots_result(&mut self, of: &Url, result: RobotsResult, cx: &mut Context) {
        match self.robots.on_result(of, result, &mut self.stats, cx.policy, cx.now) {
            Learned::Rules { origin, saved, may_free } => {
                cx.sync.save_rules(&self.host, origin, saved.encode());
                if may_free {
                    self.unpark(cx);
                }
                self.offer_sitemaps(cx);
            }
            Learned::Abandoned => cx.outage.on_abandoned(cx.id),
            Learned::Nothing => {}
        }
        self.update_asked_pause(cx.now);
        // The rules may hold a new demand.
        cx.sync.flush_soon();
    }

    /// Brings the pace up to date with the rules and the time of day.
    pub(super) fn update_asked_pause(&mut self, now: Now) {
        let last_end = self.pace.last_end().map_or(now.wall, |end| now.wall_at(end));
        if let Some((period, reason)) = self.robots.period(last_end, now.wall) {
            self.pace.set_asked(period, reason);
        }
    }

    /// Queues the sitemaps that the host's rules name, if they are wanted.
    pub(super) fn offer_sitemaps(&self, cx: &mut Context) {
        let are_wanted = match cx.policy.sitemaps {
            Sitemaps::None => false,
            Sitemaps::OfSeeds => self.stats.seeded,
            Sitemaps::All => true,
        };
        for (robots_url, url) in self.robots.sitemaps().take_while(|_| are_wanted) {
            let job = Job::new(url, Task::sitemap_named_by(robots_url.clone()), cx.policy.url_key);
            cx.sync.offer([Candidate::new(
                Job { referrer: Some(robots_url.as_str().into()), ..job },
                cx.policy,
            )]);
        }
    }

    /// Has everything that the host parked judged again.
    pub(super) fn unpark(&mut self, cx: &mut Context) {
        self.stats.has_postponed = false;
        if std::mem::take(&mut self.parked.exist) {
            self.parked.are_returning = true;
            cx.sync.unpark(&self.host);
        }
    }

    /// Gives origins that were abandoned their tries back.
    pub(in crate::gate) fn reopen_origins(&mut self, cx: &mut Context) {
        self.robots.reopen();
        if self.stats.has_postponed {
            self.unpark(cx);
        }
    }
}
