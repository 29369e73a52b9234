//! What a host does next, and when.

use std::time::Duration;

use url::Url;

use super::origin::{Inquiry, Rules};
use super::site::{Known, Phase, Site, Terms};
use super::{Gate, SiteId, Ticket};
use crate::host::Host;
use crate::job::{Job, Task};
use crate::policy::Policy;
use crate::report::Outcome;
use crate::store::State;
use crate::time::Now;
use crate::work::Offer;

/// A request that the rules allow.
#[derive(Debug, Clone, Copy)]
pub(super) enum Choice {
    /// The ticket at this index of the window, and the index of its origin unless it is a robots.txt hop.
    Ticket(usize, Option<usize>),
    /// The robots.txt of the origin at this index.
    Rules(usize),
    /// The URL of the host's first caller, on the origin at this index.
    Caller(usize),
}

impl Choice {
    /// The origin whose rules allow it, unless it is for a robots.txt.
    pub(super) fn allowed_by(self) -> Option<usize> {
        match self {
            Self::Ticket(_, origin) => origin,
            Self::Caller(origin) => Some(origin),
            Self::Rules(_) => None,
        }
    }
}

/// Why a job is not fetched, and the job that goes in its place.
type Dismissal = (Outcome, Option<Offer>);

impl Gate {
    /// The request that the host may send now, or the phase that it is in instead.
    pub(super) fn decide(&mut self, id: SiteId, now: Now) -> Result<Choice, Phase> {
        let terms = self.terms(&self.site(id).host);
        let site = &mut self.sites[id as usize];
        match site.phase {
            Phase::Loading | Phase::Elsewhere => return Err(site.phase),
            _ if site.leaving && site.is_clear() => return Err(Phase::Elsewhere),
            _ if site.leaving || site.reading_rules => return Err(Phase::Busy),
            _ if terms.paused => {
                site.use_up_rules();
                return Err(if site.queued > 0 { Phase::Paused } else { Phase::Idle });
            }
            _ if site.out > 0 && !site.may_overlap(site.out + 1, terms) => return Err(Phase::Busy),
            _ => {}
        }
        let mut choice = self.choose(id, terms, now)?;
        if let Some(origin) = choice.allowed_by()
            && self.sites[id as usize].use_up_if_old(origin, terms.delay, now)
        {
            choice = self.choose(id, terms, now)?;
        }
        let site = self.site(id);
        let origin = match choice {
            Choice::Ticket(_, Some(origin)) | Choice::Caller(origin) => Some(origin),
            _ if site.out > 0 => return Err(Phase::Busy),
            // Rules that expire while the site is closed are read again when it opens.
            Choice::Rules(origin)
                if site.closed_until > now.steady && site.origins[origin].inquiry != Inquiry::Wanted =>
            {
                Some(origin)
            }
            _ => None,
        };
        self.check_time(id, origin, terms, now).map(|()| choice)
    }

    /// Holds a request to the host's pace and, unless it is for a robots.txt, to its origin's Visit-time.
    pub(super) fn check_time(
        &mut self,
        id: SiteId,
        origin: Option<usize>,
        terms: Terms,
        now: Now,
    ) -> Result<(), Phase> {
        let site = &mut self.sites[id as usize];
        let mut changed = site.heed_rules(now);
        let mut due = site.pace.deadline(terms.delay).0;
        if let Some(rules) = origin.and_then(|origin| site.origins[origin].rules.as_mut()) {
            let closed_for = rules.robots.until_visit(now.wall);
            if !closed_for.is_zero() {
                if site.closed_until <= now.steady {
                    (site.closures, changed) = (site.closures.saturating_add(1), true);
                }
                // Rules that expire meanwhile are read again, unless that may leave no time for a page.
                rules.unused &= site.closures > 1 || site.pace.pause(terms.delay).0 > Duration::from_secs(20);
                site.closed_until = now.steady + closed_for;
                due = due.max(site.closed_until);
            }
        }
        if changed {
            self.touch(id);
        }
        if due > now.steady { Err(Phase::Waiting(due)) } else { Ok(()) }
    }

    /// Works through the head of the queue until it finds something to send.
    fn choose(&mut self, id: SiteId, terms: Terms, now: Now) -> Result<Choice, Phase> {
        loop {
            let site = &mut self.sites[id as usize];
            // A delivery from an earlier run must not pass for the answer to a new inquiry.
            let first = site.window.tickets().front().map(|ticket| &ticket.job.task);
            if let Some(wanted) = site.origins.iter().position(|origin| origin.inquiry == Inquiry::Wanted)
                && !matches!(first, Some(Task::Deliver(_)))
            {
                return Ok(Choice::Rules(wanted));
            }
            let index = match site.next_index() {
                Some(index) => index,
                None if site.may_load_more(terms) => return Err(Phase::Cold),
                None => 0,
            };
            let spent = site.ledger.pages_in(self.census.pass) + u64::from(site.reserved);
            let Some(ticket) = site.window.tickets().get_mut(index) else {
                if site.must_load() {
                    return Err(site.phase_without_window(terms, now));
                }
                let caller = self.choose_caller(id, now);
                return caller.unwrap_or_else(|| Err(self.sites[id as usize].phase_without_work()));
            };
            match &ticket.job.task {
                Task::Robots { .. } => return Ok(Choice::Ticket(index, None)),
                // The job that it waits for may be the one that is out.
                Task::Forward { .. } if !ticket.job.urgent && site.out + site.reserved > 0 => {
                    return Err(Phase::Busy);
                }
                Task::Forward { .. } if site.pace.held_until() > now.steady => {
                    site.holds_job = true;
                    return Err(Phase::Waiting(site.pace.held_until()));
                }
                Task::Deliver(_) | Task::Reread | Task::Forward { .. } => {
                    self.take_message(id, index, now);
                    continue;
                }
                _ if terms.max_pages.is_some_and(|max| spent >= max) => return Err(Phase::OverBudget),
                _ => {}
            }
            if ticket.job.is_seed() && !std::mem::replace(&mut site.ledger.seeded, true) {
                self.offer_sitemaps(id);
                self.touch(id);
                continue;
            }
            let at = Site::origin_of(&mut site.origins, &ticket.job.url);
            let origin = &site.origins[at];
            let rules = origin.usable_rules(now);
            if rules.is_some_and(|rules| ticket.cleared_by == Some(rules.digest)) {
                return Ok(Choice::Ticket(index, Some(at)));
            }
            let dismissal = match (self.policy.refusal(&ticket.job), rules, &origin.inquiry) {
                (Some(reason), ..) => (Outcome::LeftOut { reason }, None),
                (None, Some(rules), _) => match judge(ticket, rules, &self.policy) {
                    Some(dismissal) => dismissal,
                    None => return Ok(Choice::Ticket(index, Some(at))),
                },
                (None, None, Inquiry::Open) => return Err(Phase::AwaitingRules),
                (None, None, Inquiry::Abandoned { outcome, until }) if now.steady < *until => {
                    ((**outcome).clone(), None)
                }
                (None, None, _) => return Ok(Choice::Rules(at)),
            };
            self.dismiss(id, index, dismissal, now);
        }
    }

    fn dismiss(&mut self, id: SiteId, index: usize, (outcome, instead): Dismissal, now: Now) {
        let site = &mut self.sites[id as usize];
        let Some(Ticket { slot, job, .. }) = site.window.take(index) else { return };
        let postponed = matches!(outcome, Outcome::Postponed { .. });
        if postponed || matches!(outcome, Outcome::Forbidden { .. }) {
            site.has_parked = true;
            site.ledger.has_postponed |= postponed;
            self.touch(id);
        }
        if matches!(outcome, Outcome::Failed { .. }) {
            self.outage.note_given_up(&job);
        }
        self.work.offers.extend(instead);
        self.finish(id, Some(slot), job, outcome, None, now);
    }
}

/// Clears the ticket, or says why it is not fetched.
fn judge(ticket: &mut Ticket, rules: &Rules, policy: &Policy) -> Option<Dismissal> {
    let job = &ticket.job;
    if let Some(offer) = on_main_site(job, rules, policy) {
        return Some((Outcome::Moved { to: offer.job.url.to_string() }, Some(offer)));
    }
    if let Some(ban) = rules.ban(&job.url, policy) {
        return Some((ban, None));
    }
    if let Some((into, fingerprint)) =
        rules.cleaned(&job.url, policy.url_key).filter(|(_, cleaned)| *cleaned != job.fingerprint)
    {
        // The first spelling to claim the identity is the one that is sent, unless redirects have led back to it.
        let replaces = if job.visits_to(fingerprint) > 0 { State::Failed } else { State::Folded };
        let offer = Offer::over(replaces, Job { fingerprint, urgent: true, ..job.clone() }, policy);
        return Some((Outcome::Folded { into }, Some(offer)));
    }
    ticket.cleared_by = Some(rules.digest);
    None
}

/// The job on the host that the `Host` line names, if it is to go there.
fn on_main_site(job: &Job, rules: &Rules, policy: &Policy) -> Option<Offer> {
    // A redirect has said where the page is.
    let may_move = policy.follow_host_line && !job.moved && job.hops == 0 && job.spends_budget();
    let main = rules.robots.host().filter(|_| may_move)?;
    let mut url: Url = job.url.clone();
    url.set_host(Some(main)).ok()?;
    if url == job.url || Host::domain_name_of(&url) != Host::domain_name_of(&job.url) {
        return None;
    }
    let moved = Job { moved: true, ..job.continued_at(url, policy.url_key) };
    // As a seed it would pass any scope.
    let in_scope = policy.refusal(&Job { from_seed: false, ..moved.clone() }).is_none();
    in_scope.then(|| Offer::over(State::Moved, moved, policy))
}

impl Site {
    /// Requests overlap only while the host has no pause at all.
    pub(super) fn may_overlap(&self, requests: u32, terms: Terms) -> bool {
        requests <= terms.per_host && self.pace.pause(terms.delay).0.is_zero()
    }

    /// After a failure another URL goes first, so that one bad URL or origin does not drive a healthy host's back-off up.
    fn next_index(&mut self) -> Option<usize> {
        let failing = || self.origins.iter().filter(|origin| origin.failures > 0);
        let untried = |ticket: &Ticket| {
            // Other tickets may be waiting for a robots.txt hop, so it is never passed.
            match ticket.job.is_listed() {
                true => ticket.job.tries == 0 && !failing().any(|origin| origin.covers(&ticket.job.url)),
                false => !ticket.job.waits_for_whole_queue(),
            }
        };
        let needs_success = self.pace.just_failed() || self.pace.has_backed_far_off();
        self.window.tickets().iter().position(|ticket| !needs_success || untried(ticket))
    }

    /// Whether the store may have another URL for a window that has some, and room for more.
    fn may_load_more(&mut self, terms: Terms) -> bool {
        let (len, room) = (self.window.tickets().len(), self.window_size(terms.delay));
        (1..room).contains(&len)
            && self.window.horizon().is_some()
            && self.queued > (self.window.held() + len) as u64
    }

    fn must_load(&self) -> bool {
        let unread = self.window.horizon().is_some() && self.queued > self.window.held() as u64;
        // What is parked may be due for another look.
        unread || (self.has_parked && self.known == Known::Nothing)
    }

    /// A host that shed its window to wait does not load it again before its time.
    fn phase_without_window(&self, terms: Terms, now: Now) -> Phase {
        match self.phase {
            Phase::Waiting(due) if due > now.steady && due == self.pace.deadline(terms.delay).0 => self.phase,
            _ => Phase::Cold,
        }
    }

    fn phase_without_work(&mut self) -> Phase {
        // A permit that is out may need them, and so do jobs on their way back from the shelf.
        if self.out == 0 && !self.unparking {
            self.use_up_rules();
        }
        if self.out > 0 { Phase::Busy } else { Phase::Idle }
    }
}
