//! What passes between the gate and the clerk.

use crate::gate::{Origin, SavedSite, Ticket};
use crate::host::Host;
use crate::identity::Fingerprint;
use crate::job::{Job, Task};
use crate::journal::Entry;
use crate::policy::Policy;
use crate::store::{Batch, Census, Claim, Claims, Load, State};

/// A job on its way to the store.
#[derive(Debug)]
pub(crate) struct Offer {
    pub(crate) host: Host,
    pub(crate) job: Job,
    /// The most that may be known of the URL for the offer to be taken.
    pub(crate) replaces: Option<State>,
    /// Why it is to be recorded as left out instead of queued.
    pub(crate) refusal: Option<String>,
    /// It comes from a [`Task::Forward`], so the URL's record may lack what the seen set knows already.
    pub(crate) was_forwarded: bool,
}

impl Offer {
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

    /// Always taken: the job has just left the queue, or is not in the seen set.
    pub(crate) fn again(job: Job, policy: &Policy) -> Self {
        let host = policy.host_of(&job.url);
        Self { host, job, replaces: Some(State::Queued), refusal: None, was_forwarded: false }
    }

    /// A message that makes this offer from the queue of `via`'s host: at its head if `urgent`, or else at its end.
    pub(crate) fn forwarded(self, via: url::Url, urgent: bool, policy: &Policy) -> Self {
        let task =
            Task::Forward { job: Box::new(self.job), replaces: self.replaces.unwrap_or(State::LeftOut) };
        Self::again(Job { urgent, ..Job::new(via, task, policy.url_key) }, policy)
    }
}

/// One turn of the clerk: a commit, then loads, then a claim.
#[derive(Debug, Default)]
pub(crate) struct Work {
    /// The clerk adds the rows, records and states of `entries`, `offers` and `hosts`.
    pub(crate) batch: Batch,
    pub(crate) entries: Vec<Entry>,
    pub(crate) offers: Vec<Offer>,
    pub(crate) hosts: Vec<(Host, SavedSite)>,
    pub(crate) loads: Vec<Load>,
    /// Asks for a claim, and says whether the gate is resting.
    pub(crate) claim: Option<bool>,
}

impl Work {
    pub(crate) fn has_changes(&self) -> bool {
        let batch = &self.batch;
        let lists = [self.entries.len(), self.offers.len(), batch.removed.len(), batch.unparked.len()];
        let states = [self.hosts.len(), batch.rules.len(), batch.memos.len(), batch.released.len()];
        batch.new_pass || lists.iter().chain(&states).any(|count| *count > 0)
    }
}

/// What a turn of the clerk came to.
#[derive(Debug, Default)]
pub(crate) struct Done {
    /// Nothing was committed, and no host is ours any more.
    pub(crate) fenced: bool,
    pub(crate) queued: Vec<(Host, Ticket)>,
    /// Queued URLs that have been given a lower [depth](Job::seen_depth).
    pub(crate) lowered: Vec<(Host, Fingerprint, u8)>,
    pub(crate) unparked: Vec<Claim>,
    pub(crate) arrivals: Vec<Arrival>,
    pub(crate) claims: Option<Claims>,
    pub(crate) census: Option<Census>,
}

/// The answer to a load, decoded.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub(crate) load: Load,
    pub(crate) tickets: Vec<Ticket>,
    pub(crate) saved: Option<SavedSite>,
    pub(crate) origins: Vec<Origin>,
    /// How long ago an exchange may have ended that `saved` does not know of.
    pub(crate) unsure: Option<std::time::Duration>,
}
