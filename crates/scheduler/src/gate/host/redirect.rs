//! From a redirect to the job that follows it.

use frontier_judge::Answer;
use url::Url;

use super::HostQueue;
use crate::gate::context::Context;
use crate::gate::grant::Conclusion;
use crate::model::candidate::Candidate;
use crate::model::job::{Detour, Job};
use crate::model::report::Outcome;
use crate::model::saved_host::CookieRounds;
use crate::store::State;
use crate::wire::message::is_temporary_redirect;

/// Some sites set a cookie with every answer. After this many pages that were asked for again in vain, a host's
/// redirects are taken at their word.
const MAX_FUTILE_ROUNDS: u8 = 3;

/// How often one page is asked for again while that keeps helping others. A cookie may expire before its turn.
const MAX_ROUNDS: u8 = 20;

impl CookieRounds {
    /// How often one page may be asked for again.
    fn allowed(self) -> u8 {
        match (self.have_helped, self.futile < MAX_FUTILE_ROUNDS) {
            (true, true) => MAX_ROUNDS,
            (true, false) => 2,
            (false, true) => 1,
            (false, false) => 0,
        }
    }

    /// Whether the answer only sends its page for a cookie that still helps, and so is no sign of a block.
    pub(super) fn explain(self, answer: Answer) -> bool {
        self.allowed() == MAX_ROUNDS && self.setter.is_some_and(|setter| answer == Answer::Redirect(setter))
    }
}

impl HostQueue {
    /// Notes whether the answer set a cookie, and whether one that was set earlier has helped.
    pub(super) fn learn_of_cookies(&mut self, job: &mut Job, conclusion: &Conclusion) {
        job.sets_cookie |= matches!(conclusion, Conclusion::Redirected { sets_cookie: true, .. });
        let rounds = &mut self.stats.cookie_rounds;
        if let Some(Detour { page, .. }) = job.detour.as_deref().filter(|it| it.page.hops + 1 == job.hops)
            && let Answer::Redirect(target) = Answer::redirect(&page.url, &job.url)
        {
            match conclusion {
                Conclusion::Redirected { sets_cookie: true, .. } => rounds.setter = Some(target),
                // It may have turned into a wall.
                Conclusion::Answered { .. } if rounds.setter == Some(target) => rounds.setter = None,
                _ => {}
            }
        }
        match conclusion {
            _ if job.cookie_rounds == 0 => {}
            Conclusion::Answered { status: 200..400, .. } => {
                *rounds = CookieRounds { have_helped: true, futile: 0, ..*rounds }
            }
            Conclusion::Redirected { .. } => rounds.futile = rounds.futile.saturating_add(1),
            _ => {}
        }
    }

    /// Whether a page may be asked for again with a cookie that this job's answer sets.
    pub(super) fn may_use_cookie_of(&self, job: &Job) -> bool {
        job.detour.is_some() || job.cookie_rounds < self.stats.cookie_rounds.allowed()
    }

    pub(super) fn follow(&self, job: &Job, status: u16, to: Url, cx: &mut Context) -> Outcome {
        if job.hops >= cx.policy.max_redirects {
            let cause = format!("more than {} redirects (max-redirects)", cx.policy.max_redirects);
            return Outcome::Failed { status: Some(status), cause };
        }
        let key = cx.policy.url_key;
        let mut next = Job { urgent: true, hops: job.hops + 1, ..job.continued_at(to, key) };
        match self.robots.latest_rules(&next.url).filter(|rules| rules.ban(&next.url, cx.policy).is_none()) {
            Some(rules) => {
                next.fingerprint =
                    rules.cleaned(&next.url, key).map_or(next.fingerprint, |(_, cleaned)| cleaned)
            }
            None => next.go_by_spelling(key),
        }
        next.chain = Some(job.chain.iter().flatten().copied().chain([job.fingerprint]).collect());
        // A site may set a cookie and send us back, to this page or to one on the way here.
        let visits = next.visits_to(next.fingerprint);
        let cookie_rounds = job.detour.as_ref().map_or(job.cookie_rounds, |detour| detour.page.cookie_rounds);
        let repeats = if self.may_use_cookie_of(job) { usize::from(cookie_rounds) } else { 0 };
        if next.fingerprint == job.fingerprint {
            next.referrer.clone_from(&job.referrer);
        } else if visits > 1 + repeats {
            return Outcome::Failed { status: Some(status), cause: "the redirects go in a circle".into() };
        }
        self.track_detour(job, status, &mut next);

        let replaces = if visits > 0 { State::Failed } else { State::Folded };
        let to = next.url.to_string();
        self.offer_target(job, Candidate::over(replaces, next, cx.policy), cx);
        Outcome::Redirected { status, to }
    }

    /// Has `next` remember the page that was sent away, until the redirects lead back to it.
    fn track_detour(&self, job: &Job, status: u16, next: &mut Job) {
        if next.detour.is_none()
            && is_temporary_redirect(status)
            && job.cookie_rounds < self.stats.cookie_rounds.allowed()
        {
            next.detour = Some(Box::new(Detour { page: job.clone(), cookie_set: false }));
        }
        next.detour.iter_mut().for_each(|detour| detour.cookie_set |= job.sets_cookie);
        if let Some(detour) = next.detour.take_if(|detour| detour.page.fingerprint == next.fingerprint) {
            next.cookie_rounds = detour.page.cookie_rounds + u8::from(detour.cookie_set);
        }
    }

    /// A Retry-After on a redirect holds its target too. One on another host waits in this host's queue meanwhile,
    /// so that no site can hold up the rest of another.
    pub(super) fn offer_target(&self, from: &Job, target: Candidate, cx: &mut Context) {
        let must_wait =
            self.pace.held_until() > cx.now.steady && target.host != self.host && target.refusal.is_none();
        cx.sync.offer([if must_wait { target.forwarded(from.url.clone(), true, cx.policy) } else { target }]);
    }
}
