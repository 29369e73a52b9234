//! Jobs on their way to the store.

use super::host::Host;
use super::job::{Job, Task};
use super::policy::Policy;
use super::url_state::State;

/// A job that is offered to the store, which takes it only if its URL is new enough.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub(crate) host: Host,
    pub(crate) job: Job,
    /// The most that may be known of the URL for it to be taken.
    pub(crate) replaces: Option<State>,
    /// Why it is to be recorded as left out instead of queued.
    pub(crate) refusal: Option<String>,
    /// It comes from a [`Task::Forward`], so the URL's record may lack what the seen set knows already.
    pub(crate) was_forwarded: bool,
}

impl Candidate {
    /// Taken if the URL is new, or has only been left out so far.
    pub(crate) fn new(mut job: Job, policy: &Policy) -> Self {
        job.go_by_spelling(policy.url_key);
        Self::over(State::LeftOutAsset, job, policy)
    }

    /// Taken if the URL's state is at most `state`.
    pub(crate) fn over(state: State, job: Job, policy: &Policy) -> Self {
        let refusal = policy.refusal(&job);
        Self { refusal, replaces: Some(state), ..Self::again(job, policy) }
    }

    /// Taken unless the URL is queued or parked.
    pub(crate) fn over_finished(job: Job, policy: &Policy) -> Self {
        Self::over(State::Failed, job, policy)
    }

    /// Always taken: the job has just left the queue, or is not in the seen set.
    pub(crate) fn again(job: Job, policy: &Policy) -> Self {
        let host = policy.host_of(&job.url);
        Self { host, job, replaces: Some(State::Queued), refusal: None, was_forwarded: false }
    }

    /// A message that offers this candidate from the queue of `via`'s host: at its head if `urgent`, or else at its end.
    pub(crate) fn forwarded(self, via: url::Url, urgent: bool, policy: &Policy) -> Self {
        let task =
            Task::Forward { job: Box::new(self.job), replaces: self.replaces.unwrap_or(State::LeftOut) };
        Self::again(Job { urgent, ..Job::new(via, task, policy.url_key) }, policy)
    }
}
