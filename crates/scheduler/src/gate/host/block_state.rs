//! Whether a host is suspect or blocked, and when it is tried next.

use frontier_judge::{Answer, Next, Watch};

use crate::model::job::{Job, Task};
use crate::model::policy::Policy;
use crate::model::report::Outcome;
use crate::model::saved_host::SavedHost;
use crate::model::status::HostState;
use crate::time::{Now, Tick};

/// A host's [`Watch`], and what this run has done about it.
#[derive(Debug, Default)]
pub(super) struct Blocks {
    /// `None` until the host has answered for a page.
    pub(super) watch: Option<Box<Watch>>,
    /// The one request that a suspect or blocked host may be sent has not been settled.
    pub(super) is_probing: bool,
    pub(super) was_unreachable_this_run: bool,
    pub(super) next_try: Tick,
    pub(super) given_up_until: Tick,
}

impl Blocks {
    pub(super) fn restore(saved: &SavedHost) -> Self {
        Self { watch: saved.watch.clone(), ..Self::default() }
    }

    /// Takes on the wait of the run that saved it, for a status.
    pub(super) fn show_wait(&mut self, saved: &SavedHost) {
        self.next_try = saved.saved_at + saved.blocked_for;
    }

    pub(super) fn saved_watch(&self) -> Option<Box<Watch>> {
        self.watch.clone()
    }

    pub(super) fn shrink(&mut self) {
        self.watch.iter_mut().for_each(|watch| watch.shrink());
    }

    pub(super) fn next(&self) -> Next<'_> {
        self.watch.as_ref().map_or(Next::Any, |watch| watch.next())
    }

    pub(super) fn allows_any(&self) -> bool {
        self.next() == Next::Any
    }

    /// How many trials came before, if the next request is one.
    pub(super) fn trial_turn(&self) -> Option<usize> {
        let watch = self.watch.as_ref().filter(|watch| watch.next() == Next::Trial)?;
        let takes_turns = watch.block()?.checked_url().is_some();
        Some(watch.blocked_tries().saturating_sub(1) as usize >> u32::from(takes_turns))
    }

    pub(super) fn next_try(&self) -> Tick {
        self.next_try
    }

    pub(super) fn is_probing(&self) -> bool {
        self.is_probing
    }

    /// Says whether the request that is being granted is a probe.
    pub(super) fn begin_probe(&mut self) -> bool {
        self.is_probing = !self.allows_any();
        self.is_probing
    }

    pub(super) fn end_probe(&mut self) {
        self.is_probing = false;
    }

    pub(super) fn check_job(&self, policy: &Policy) -> Option<Job> {
        let Next::Check(url) = self.next() else { return None };
        Some(Job::new(url.parse().ok()?, Task::Check, policy.url_key))
    }

    pub(super) fn given_up(&self, now: Now) -> Option<Outcome> {
        let cause = "its host has stopped answering";
        (now.steady < self.given_up_until).then(|| Outcome::Failed { status: None, cause: cause.into() })
    }

    /// The host's state, if it is in a block.
    pub(super) fn state(&self) -> Option<HostState> {
        let answer = self.watch.as_ref()?.block()?.answer();
        Some(if answer == Answer::Silence { HostState::Unreachable } else { HostState::Blocked })
    }

    /// Whether the host has stopped answering, checked or not.
    pub(super) fn is_silent(&self) -> bool {
        self.state() == Some(HostState::Unreachable)
            || self.watch.as_ref().is_some_and(|watch| watch.suspicion() == Some(Answer::Silence))
    }

    /// Whether a new run tries the host at once, whatever the back-off of the last.
    pub(super) fn is_due_a_try(&self) -> bool {
        self.state().is_some() || self.is_silent()
    }

    /// What the host gives in place of its content, in words.
    pub(super) fn seen(&self) -> Option<String> {
        let watch = self.watch.as_ref()?;
        let Some(block) = watch.block() else { return watch.suspicion().map(|answer| answer.to_string()) };
        let checked = block.checked_url().map(|url| format!(", even for {url}"));
        Some(format!("{}{}", block.answer(), checked.unwrap_or_default()))
    }
}
