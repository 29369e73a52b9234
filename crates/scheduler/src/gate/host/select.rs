//! What a host sends next, and when.

use frontier_judge::Watch;
use url::Url;

use super::settle::entry;
use super::{Activity, HostQueue, Loaded, Ownership};
use crate::gate::context::Context;
use crate::gate::phase::Phase;
use crate::gate::protocol::QueuedJob;
use crate::gate::robots::{Lookup, OriginIndex, RobotsState, Rules};
use crate::model::candidate::Candidate;
use crate::model::host::Host;
use crate::model::job::{Job, Task};
use crate::model::policy::{HostLimits, Policy};
use crate::model::refusal::Refusal;
use crate::model::report::Outcome;
use crate::store::State;

/// A request that the rules allow.
#[derive(Debug, Clone, Copy)]
pub(in crate::gate) enum Choice {
    /// The job at this index of the window, and its origin unless it is a hop on the way to a robots.txt.
    Queued(usize, Option<OriginIndex>),
    /// The robots.txt of this origin.
    Rules(OriginIndex),
    /// The URL of the host's first waiter, on this origin.
    Waiter(OriginIndex),
    /// The page, on this origin, that tells whether the host is blocked.
    Check(OriginIndex),
}

impl Choice {
    /// The origin whose rules allow it, unless it is for a robots.txt.
    pub(super) fn allowed_by(self) -> Option<OriginIndex> {
        match self {
            Self::Queued(_, origin) => origin,
            Self::Waiter(origin) | Self::Check(origin) => Some(origin),
            Self::Rules(_) => None,
        }
    }
}

/// What its origin's robots.txt makes of a URL.
enum Verdict<'a> {
    Allowed(&'a Rules),
    /// The rules forbid it, or they cannot be read.
    Refused(Outcome),
    /// There are no rules yet, and this is what the host does about that.
    Unknown(Result<Choice, Phase>),
}

impl<'a> Verdict<'a> {
    /// By robots.txt, and then by tdmrep.json if that is needed.
    fn of(robots: &'a RobotsState, origin: OriginIndex, url: &Url, cx: &Context) -> Self {
        match (Self::of_file(robots, origin, url, cx), robots.tdmrep_of(origin)) {
            (Self::Allowed(rules), Some(tdmrep)) => match Self::of_file(robots, tdmrep, url, cx) {
                Self::Allowed(_) => Self::Allowed(rules),
                other => other,
            },
            (verdict, _) => verdict,
        }
    }

    fn of_file(robots: &'a RobotsState, origin: OriginIndex, url: &Url, cx: &Context) -> Self {
        match robots.lookup(origin, cx.now) {
            Lookup::Usable(rules) => rules.ban(url, cx.policy).map_or(Self::Allowed(rules), Self::Refused),
            Lookup::Abandoned(outcome) => Self::Refused(outcome.clone()),
            Lookup::Needed => Self::Unknown(Ok(Choice::Rules(origin))),
            Lookup::Awaited => Self::Unknown(Err(Phase::AwaitingRules)),
        }
    }
}

impl HostQueue {
    /// Settles the jobs at the head of the queue that need no request. Gives the request that the host may send now,
    /// or else the phase that it is in.
    pub(in crate::gate) fn advance(&mut self, cx: &mut Context) -> Result<Choice, Phase> {
        self.choose(cx).map_err(|phase| match phase {
            Phase::Waiting(due) if self.is_expendable(cx) => Phase::Unreachable(due),
            Phase::Waiting(due) if self.stats.has_review && self.queued == 1 => Phase::Holding(due),
            other => other,
        })
    }

    fn choose(&mut self, cx: &mut Context) -> Result<Choice, Phase> {
        match (cx.phase, self.ownership, self.activity) {
            (Phase::Loading | Phase::Elsewhere, ..) => return Err(cx.phase),
            _ if self.blocks.is_probing() => return Err(Phase::Busy),
            (_, Ownership::Leaving, _) if self.is_clear() => return Err(Phase::Elsewhere),
            (_, Ownership::Leaving, _) | (.., Activity::FetchingRules | Activity::ReadingRules) => {
                return Err(Phase::Busy);
            }
            _ if self.cookie_job.is_some() => return Err(Phase::Busy),
            _ if cx.limits.paused => {
                self.robots.use_up_rules();
                return Err(if self.has_queued() { Phase::Paused } else { Phase::Idle });
            }
            (.., Activity::Pages(count @ 1..)) if !self.may_overlap(count + 1, cx.limits) => {
                return Err(Phase::Busy);
            }
            _ => {}
        }
        let mut choice = self.select(cx)?;
        if let Some(origin) = choice.allowed_by()
            && self.robots.use_up_if_old(origin, self.pause(cx.limits), cx.now)
        {
            choice = self.select(cx)?;
        }
        let origin = match choice {
            // A probe goes alone.
            _ if self.in_flight() > 0 && !self.blocks.allows_any() => return Err(Phase::Busy),
            Choice::Queued(_, Some(origin)) | Choice::Waiter(origin) | Choice::Check(origin) => Some(origin),
            _ if self.in_flight() > 0 => return Err(Phase::Busy),
            // Rules that expire while the site is closed are read again when it opens.
            Choice::Rules(origin)
                if self.robots.closed_until() > cx.now.steady && !self.robots.is_wanted(origin) =>
            {
                Some(origin)
            }
            _ => None,
        };
        let origin = self.robots_over_tdmrep(choice).or(origin);
        self.apply_pace(origin, cx).map(|()| choice)
    }

    /// Holds a request to the host's pace and, unless it is for a robots.txt, to its origin's Visit-time.
    pub(super) fn apply_pace(&mut self, origin: Option<OriginIndex>, cx: &Context) -> Result<(), Phase> {
        self.update_asked_pause(cx.now);
        let pause = self.pause(cx.limits);
        let opens = origin.and_then(|origin| self.robots.close_outside_visit_time(origin, pause, cx.now));
        let due = self.next_turn(cx.limits).max(opens.unwrap_or_default());
        if due > cx.now.steady { Err(Phase::Waiting(due)) } else { Ok(()) }
    }

    /// Requests overlap only while the host has no pause at all.
    pub(super) fn may_overlap(&self, requests: u32, limits: HostLimits) -> bool {
        requests <= limits.per_host && self.pause(limits).is_zero()
    }

    /// Works through the head of the queue until it finds something to send.
    fn select(&mut self, cx: &mut Context) -> Result<Choice, Phase> {
        loop {
            // A delivery from an earlier run must not pass for the answer to a new fetch.
            let first = self.window.jobs().front().map(|queued| &queued.job.task);
            if let Some(wanted) = self.robots.first_wanted(cx.now)
                && !matches!(first, Some(Task::Deliver(_)))
            {
                return Ok(Choice::Rules(wanted));
            }
            let index = match self.next_index() {
                Some(index) => index,
                None if self.may_load_more(cx.limits) => return Err(Phase::Cold),
                None => 0,
            };
            let Some(QueuedJob { job, .. }) = self.window.jobs().get(index) else {
                if self.must_load() {
                    return Err(self.phase_without_window(cx));
                }
                return self.select_waiter(cx).unwrap_or_else(|| Err(self.go_idle()));
            };
            let spent = self.pages_in_pass(cx.sync.census().pass) + u64::from(self.reserved_pages);
            match &job.task {
                _ if job.is_for_tdmrep() => {
                    if let Some(next) = self.select_tdmrep_hop(index, cx) {
                        return next;
                    }
                }
                Task::Robots { .. } => return Ok(Choice::Queued(index, None)),
                // The job that this one waits for may be one that is out.
                Task::Forward { .. } if !job.urgent && self.in_flight() + self.reserved_pages > 0 => {
                    return Err(Phase::Busy);
                }
                Task::Forward { .. } if self.pace.held_until() > cx.now.steady => {
                    return Err(Phase::Holding(self.pace.held_until()));
                }
                // The links of a page that is not yet committed may fill the queue again.
                Task::Review if !self.is_clear() || self.reserved_pages > 0 => return Err(Phase::Busy),
                Task::Review => match self.review(cx) {
                    Some(next) => return next,
                    None => self.take_message(index, cx),
                },
                Task::Deliver(_) | Task::Reread | Task::Forward { .. } => self.take_message(index, cx),
                _ if cx.limits.max_pages.is_some_and(|max| spent >= max) => return Err(Phase::OverBudget),
                _ if job.is_seed() && !self.stats.seeded => {
                    self.stats.seeded = true;
                    self.offer_sitemaps(cx);
                }
                _ => match self.clear_or_dismiss(index, cx) {
                    Some(Ok(Choice::Queued(..))) if let Some(outcome) = self.blocks.given_up(cx.now) => {
                        self.dismiss(index, outcome, None, cx);
                    }
                    Some(next @ Ok(Choice::Queued(..))) => return self.select_check(cx).unwrap_or(next),
                    Some(next) => return next,
                    None => {}
                },
            }
        }
    }

    /// Judges a job by the scope and the rules. `None` if that has settled it.
    fn clear_or_dismiss(&mut self, index: usize, cx: &mut Context) -> Option<Result<Choice, Phase>> {
        let QueuedJob { job, cleared_by, .. } = &self.window.jobs()[index];
        let origin = self.robots.find_or_add(&job.url);
        let lookup = self.robots.lookup(origin, cx.now);
        let usable = if let Lookup::Usable(rules) = lookup { Some(rules) } else { None };
        let digest = self.robots.digest(origin, cx.now);
        if digest.is_some() && *cleared_by == digest {
            return Some(Ok(Choice::Queued(index, Some(origin))));
        }
        let (outcome, instead) = if let Some(reason) = cx.policy.refusal(job) {
            (Outcome::LeftOut { reason }, None)
        } else if let Some(moved) = usable.and_then(|rules| on_main_site(job, rules, cx.policy)) {
            (Outcome::Moved { to: moved.job.url.to_string() }, Some(moved))
        } else {
            match Verdict::of(&self.robots, origin, &job.url, cx) {
                Verdict::Unknown(next) => return Some(next),
                Verdict::Refused(outcome) => (outcome, None),
                Verdict::Allowed(rules) => match as_cleaned(job, rules, cx.policy) {
                    Some((into, cleaned)) => (Outcome::Folded { into }, Some(cleaned)),
                    None if let Some(why) = self.learning.judge(job, cx) => {
                        (Outcome::SetAside(Box::new(why)), None)
                    }
                    None => {
                        self.window.clear(index, digest.unwrap_or_default());
                        return Some(Ok(Choice::Queued(index, Some(origin))));
                    }
                },
            }
        };
        self.dismiss(index, outcome, instead, cx);
        None
    }

    /// Settles a job with no request. `instead` is the job that goes in its place.
    fn dismiss(&mut self, index: usize, outcome: Outcome, instead: Option<Candidate>, cx: &mut Context) {
        let Some(QueuedJob { slot, job, .. }) = self.window.take(index) else { return };
        self.parked.exist |=
            matches!(outcome, Outcome::Postponed { .. } | Outcome::Forbidden { .. } | Outcome::SetAside(_));
        self.stats.has_postponed |= matches!(outcome, Outcome::Postponed { .. });
        if matches!(outcome, Outcome::Failed { .. }) {
            cx.outage.on_given_up(&job);
        }
        cx.sync.offer(instead);
        self.finish(Some(slot), entry(job, outcome, cx), cx);
    }

    /// Acts on a job that is a message to the host, not a request.
    fn take_message(&mut self, index: usize, cx: &mut Context) {
        let Some(QueuedJob { slot, job, .. }) = self.window.take(index) else { return };
        cx.sync.remove(cx.id, &self.host, slot);
        match job.task {
            Task::Deliver(result) => self.on_robots_result(&job.url, *result, cx),
            Task::Forward { job, replaces } => {
                cx.sync
                    .offer([Candidate { was_forwarded: true, ..Candidate::over(replaces, *job, cx.policy) }]);
            }
            Task::Review => self.stats.has_review = false,
            _ => {
                debug_assert_eq!(job.task, Task::Reread);
                self.stats.reread = true;
                self.robots.want_all_again(Some(&job.url));
            }
        }
    }

    /// What the check needs, if one is due. A page that may no longer be asked for gives way to another.
    pub(super) fn select_check(&mut self, cx: &mut Context) -> Option<Result<Choice, Phase>> {
        loop {
            let job = self.blocks.check_job(cx.policy)?;
            let origin = self.robots.find_or_add(&job.url);
            match Verdict::of(&self.robots, origin, &job.url, cx) {
                _ if cx.policy.refusal(&job).is_some() => {}
                Verdict::Allowed(_) => return Some(Ok(Choice::Check(origin))),
                Verdict::Unknown(next) => return Some(next),
                Verdict::Refused(_) => {}
            }
            self.judge(Watch::on_check_refused, cx);
        }
    }

    /// Refuses waiters until one is left who is not, and gives what that one needs.
    fn select_waiter(&mut self, cx: &Context) -> Option<Result<Choice, Phase>> {
        loop {
            let job = self.waiters.skip_to_first()?;
            if self.loaded != Loaded::PaceAndRules {
                return Some(Err(Phase::Cold));
            }
            let origin = self.robots.find_or_add(&job.url);
            let refusal = match Verdict::of(&self.robots, origin, &job.url, cx) {
                Verdict::Allowed(_) => return Some(Ok(Choice::Waiter(origin))),
                Verdict::Unknown(next) => return Some(next),
                Verdict::Refused(Outcome::Forbidden { line, rule }) => Refusal::Forbidden { line, rule },
                Verdict::Refused(Outcome::Failed { cause, .. } | Outcome::Postponed { cause }) => {
                    Refusal::RulesUnknown { cause }
                }
                Verdict::Refused(other) => Refusal::LeftOut { reason: other.to_string() },
            };
            self.waiters.pop()?.1.refuse(refusal);
        }
    }

    /// After a failure another URL goes first, so that one bad URL or origin does not drive a healthy host's back-off up.
    fn next_index(&self) -> Option<usize> {
        let is_untried = |job: &Job| match job.is_listed() {
            true => job.tries == 0 && !self.robots.is_failing(&job.url),
            // Other jobs may be waiting for a robots.txt hop, so it is never passed.
            false => !job.waits_for_whole_queue(),
        };
        let jobs = self.window.jobs();
        // One URL that fails for good must not keep its host blocked.
        if let Some(turn) =
            self.blocks.trial_turn().filter(|_| jobs.front().is_some_and(|it| it.job.is_listed()))
        {
            return Some(turn % jobs.iter().take_while(|queued| queued.job.is_listed()).count());
        }
        let needs_success = self.pace.just_failed() || self.pace.has_backed_far_off();
        jobs.iter().position(|queued| !needs_success || is_untried(&queued.job))
    }

    /// Whether the store may have another URL for a window that has some, and room for more.
    fn may_load_more(&self, limits: HostLimits) -> bool {
        let loaded = self.window.jobs().len();
        (1..self.window_size(limits)).contains(&loaded)
            && self.window.horizon().is_some()
            && self.queued > (self.window.held() + loaded) as u64
    }

    fn must_load(&self) -> bool {
        let has_unread = self.window.horizon().is_some() && self.queued > self.window.held() as u64;
        // What is parked may be due for another look.
        has_unread || (self.parked.exist && self.loaded == Loaded::Nothing)
    }

    /// A host that was evicted to wait does not load its window again before its time.
    fn phase_without_window(&self, cx: &Context) -> Phase {
        match cx.phase {
            Phase::Waiting(due) | Phase::Unreachable(due)
                if due > cx.now.steady && due == self.next_turn(cx.limits) =>
            {
                Phase::Waiting(due)
            }
            Phase::Holding(due) if due > cx.now.steady && due == self.pace.held_until() => cx.phase,
            _ => Phase::Cold,
        }
    }

    /// With nothing to send, unused rules lose their grace, unless a grant or a job that was parked may need them.
    fn go_idle(&mut self) -> Phase {
        if self.in_flight() > 0 {
            return Phase::Busy;
        }
        if !self.parked.are_returning {
            self.robots.use_up_rules();
        }
        Phase::Idle
    }
}

/// The job on the host that the `Host` line names, if it is to go there.
fn on_main_site(job: &Job, rules: &Rules, policy: &Policy) -> Option<Candidate> {
    // A redirect has said where the page is, so its target stays.
    let may_move = policy.follow_host_line && !job.moved && job.hops == 0 && job.spends_budget();
    let main = rules.robots.host().filter(|_| may_move)?;
    let mut url: Url = job.url.clone();
    url.set_host(Some(main)).ok()?;
    if url == job.url || Host::domain_name_of(&url) != Host::domain_name_of(&job.url) {
        return None;
    }
    let moved = Job { moved: true, ..job.continued_at(url, policy.url_key) };
    // The scope is asked as for a link, since a seed would pass any.
    let in_scope = policy.refusal(&Job { from_seed: false, ..moved.clone() }).is_none();
    in_scope.then(|| Candidate::over(State::Moved, moved, policy))
}

/// If Clean-param or a session parameter makes the job another spelling of a page: that page's identity, and the job
/// under it.
fn as_cleaned(job: &Job, rules: &Rules, policy: &Policy) -> Option<(String, Candidate)> {
    let (identity, fingerprint) =
        rules.cleaned(&job.url, policy.url_key).filter(|(_, cleaned)| *cleaned != job.fingerprint)?;
    // The first spelling to claim the identity is the one that is sent, unless redirects have led back to it.
    let replaces = if job.visits_to(fingerprint) > 0 { State::Failed } else { State::Folded };
    Some((identity, Candidate::over(replaces, Job { fingerprint, urgent: true, ..job.clone() }, policy)))
}
