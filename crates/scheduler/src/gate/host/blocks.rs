//! What a host does about answers that are not its content. The verdicts are those of [`Watch`].

use std::time::Duration;

use frontier_judge::{Answer, Finding, Observation, Ruling, Watch};

use super::HostQueue;
use super::select::Choice;
use super::settle::entry;
use crate::gate::context::Context;
use crate::gate::grant::{Conclusion, Evidence, Grant};
use crate::gate::phase::Phase;
use crate::model::candidate::Candidate;
use crate::model::failure::FailureKind;
use crate::model::job::{Job, Kind, Task};
use crate::model::journal::{Attachment, Entry, NotContent};
use crate::model::report::Outcome;
use crate::model::status::HostState;
use crate::time::Tick;

/// The seconds before each try of a blocked host. They begin as the back-off goes on, which binds as well.
const TRY_INTERVALS: [u64; 9] = [5, 11, 25, 57, 120, 240, 600, 1800, 3600];
/// A seed's host is given up in the run that makes this many in which it did not answer.
const MAX_UNREACHABLE_RUNS: u8 = 3;
/// For how long the URLs of a host that was given up fail unasked, in a run that goes on.
const GIVEN_UP_FOR: Duration = Duration::from_secs(3600);

impl HostQueue {
    /// Shows the watch the answer to a queued job.
    pub(super) fn observe(&mut self, grant: &Grant, cx: &mut Context) {
        let Some(Evidence { answer, earlier }) = usable_evidence(grant, cx) else { return };
        #[cfg(test)]
        if crate::fault::Fault::BelieveBlocks.is_planted() {
            return;
        }
        if self.stats.cookie_rounds.explain(answer) {
            return;
        }
        let job = &grant.job;
        let seen = Observation {
            id: job.fingerprint.0,
            url: job.url.as_str(),
            answer,
            earlier,
            is_seed: job.from_seed && job.kind() == Kind::Page,
            is_asset: job.kind() != Kind::Page,
            may_overtake: self.reserved_pages > 0,
        };
        match grant.is_probe {
            true => self.judge(|watch| watch.on_trial(seen), cx),
            false => self.judge(|watch| watch.on_answer(seen), cx),
        }
        if !self.stats.has_review && self.blocks.watch.as_ref().is_some_and(|watch| watch.has_doubts()) {
            self.stats.has_review = true;
            cx.sync.offer([Candidate::again(
                Job::new(job.url.clone(), Task::Review, cx.policy.url_key),
                cx.policy,
            )]);
        }
    }

    /// Settles a check. Nothing comes of it but the verdict: no link, no redirect and no further try.
    pub(super) fn settle_check(
        &mut self,
        grant: Grant,
        conclusion: Conclusion,
        attachment: Option<Attachment>,
        cx: &mut Context,
    ) {
        let is_refused =
            matches!(&conclusion, Conclusion::Failed { failure, .. } if failure.kind == FailureKind::Refused);
        let outcome = match conclusion {
            Conclusion::Answered { status, .. } | Conclusion::Rules { status, .. } => {
                Outcome::Fetched { status }
            }
            Conclusion::Redirected { status, to, .. } => Outcome::Redirected { status, to: to.into() },
            Conclusion::Failed { status, failure } => {
                self.blame(&grant.job, failure.kind, cx);
                Outcome::Failed { status, cause: failure.cause }
            }
            Conclusion::Undone => return,
        };
        match usable_evidence(&grant, cx) {
            Some(Evidence { answer, .. }) => self.judge(|watch| watch.on_check(answer), cx),
            None if is_refused => self.judge(Watch::on_check_refused, cx),
            None => {}
        }
        let entry =
            Entry { attachment, not_content: Some(NotContent::Check), ..entry(grant.job, outcome, cx) };
        self.finish(None, entry, cx);
    }

    /// At the end of the queue, gives what the last verdicts need. `None` once they are all in.
    pub(super) fn review(&mut self, cx: &mut Context) -> Option<Result<Choice, Phase>> {
        while self.blocks.watch.as_ref()?.has_doubts() {
            self.judge(Watch::on_queue_empty, cx);
            if let Some(next) = self.blocks.state().is_none().then(|| self.select_check(cx)).flatten() {
                return Some(next);
            }
        }
        None
    }

    /// Tells the watch of an event, and acts on what it makes of that.
    pub(super) fn judge(&mut self, event: impl FnOnce(&mut Watch) -> Vec<Ruling>, cx: &mut Context) {
        let watch = self.blocks.watch.get_or_insert_default();
        let was_blocked = watch.block().is_some();
        let tries_before = watch.blocked_tries();
        let rulings = event(watch);
        let was_fooled = rulings.iter().any(|ruling| ruling.finding != Finding::NotFound);
        cx.sync.rule(&self.host, rulings);
        cx.sync.mark_dirty(cx.id);
        match watch.block().map(|block| block.answer()) {
            Some(answer) if !was_blocked || watch.blocked_tries() != tries_before => {
                let step =
                    watch.blocked_tries().saturating_sub(1) as usize + usize::from(answer.is_failure());
                self.on_found_blocked(step, was_blocked, cx);
            }
            None if was_blocked => {
                tracing::info!("{} gives its content again", self.host);
                self.pace.shorten_back_off();
                cx.sync.flush_soon();
            }
            _ => {}
        }
        if was_fooled {
            self.unlearn(cx);
        }
        self.count_unreachable_run(cx);
    }

    /// A run that ends before its check counts too, or a short `max_wait` would keep a dead host for ever.
    fn count_unreachable_run(&mut self, cx: &mut Context) {
        if !self.blocks.is_silent() {
            self.stats.unreachable_runs = 0;
            self.blocks.was_unreachable_this_run = false;
        } else if !std::mem::replace(&mut self.blocks.was_unreachable_this_run, true) {
            self.stats.unreachable_runs = self.stats.unreachable_runs.saturating_add(1);
        }
        if self.stats.unreachable_runs >= MAX_UNREACHABLE_RUNS && self.blocks.state().is_some() {
            self.give_up(cx);
        }
    }

    /// `step` is the index of the interval before the next try.
    fn on_found_blocked(&mut self, step: usize, was_blocked: bool, cx: &mut Context) {
        let interval = Duration::from_secs(TRY_INTERVALS[step.min(TRY_INTERVALS.len() - 1)]);
        self.blocks.next_try = cx.now.steady + interval;
        cx.sync.flush_soon();
        let is_unreachable = self.blocks.state() == Some(HostState::Unreachable);
        if !was_blocked {
            let state = if is_unreachable { "has stopped answering" } else { "has blocked the crawl" };
            let seen = self.blocks.seen().unwrap_or_default();
            tracing::warn!(
                "{} {state}: it gives {seen}. Its URLs wait, and it is tried now and then",
                self.host
            );
        }
    }

    /// Whether it is unreachable, and the run's end does not wait for it.
    pub(super) fn is_expendable(&self, cx: &Context) -> bool {
        !self.stats.seeded
            && self.blocks.state() == Some(HostState::Unreachable)
            && !cx.outage.excuses(cx.now.steady)
    }

    /// Has the URLs of an unreachable host fail with no request.
    pub(in crate::gate) fn give_up(&mut self, cx: &mut Context) {
        tracing::info!("{} is given up, since it does not answer", self.host);
        self.blocks.watch.iter_mut().for_each(|watch| watch.end_block());
        self.blocks.next_try = Tick::default();
        self.blocks.given_up_until = cx.now.steady + GIVEN_UP_FOR;
        self.stats.unreachable_runs = 0;
        cx.sync.mark_dirty(cx.id);
        cx.outage.on_abandoned(cx.id);
    }

    /// Undoes [`give_up`](Self::give_up), since the fault was in our own network.
    pub(in crate::gate) fn take_up_again(&mut self) {
        self.blocks.given_up_until = Tick::default();
    }
}

/// Silence says nothing of a host while our own network may be down.
fn usable_evidence(grant: &Grant, cx: &Context) -> Option<Evidence> {
    grant.evidence.filter(|evidence| evidence.answer != Answer::Silence || !cx.outage.excuses(cx.now.steady))
}
