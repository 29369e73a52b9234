//! What passes between the gate and the clerk.

use crate::gate::{Origin, SavedSite, Ticket};
use crate::host::Host;
use crate::job::Job;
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
}

impl Offer {
    /// Taken if the URL is new, or has only been left out so far.
    pub(crate) fn new(mut job: Job, policy: &Policy) -> Self {
        job.go_by_spelling();
        Self::over(State::LeftOutAsset, job, policy)
    }

    /// Taken if the URL's state is at most `state`.
    pub(crate) fn over(state: State, job: Job, policy: &Policy) -> Self {
        let refusal = policy.refusal(&job);
        Self { refusal, replaces: Some(state), ..Self::again(job, policy) }
    }

    /// Always taken: the job has just left the queue, or is not in the seen set.
    pub(crate) fn again(job: Job, policy: &Policy) -> Self {
        Self { host: policy.host_of(&job.url), job, replaces: Some(State::Queued), refusal: None }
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

pub(crate) fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    // postcard fails only on sequences of unknown length, and on times before 1970.
    postcard::to_extend(value, Vec::with_capacity(256)).unwrap_or_default()
}

pub(crate) fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, crate::store::StoreError> {
    postcard::from_bytes(bytes).map_err(|cause| format!("the stored crawl is damaged: {cause}").into())
}
