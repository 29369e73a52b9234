//! The right to one exchange, and what can come of it.

use std::sync::Arc;

use frontier_judge::{Answer, Signature};
use frontier_robots::Robots;
use url::Url;

use super::addresses::AddressSlot;
use super::phase::HostId;
use crate::model::candidate::Candidate;
use crate::model::failure::Failure;
use crate::model::job::Job;
use crate::model::refusal::Refusal;
use crate::model::robots_file::RobotsFile;
use crate::store::Slot;
use crate::time::Tick;

/// The right to one exchange. It goes back to the gate through `give_back`, or through `on_exchange_end` and `settle`.
#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) job: Job,
    /// The rules that allowed it.
    pub(crate) robots: Option<Arc<Robots>>,
    pub(crate) waiter: Option<Box<dyn Waiter>>,
    /// What its answer shows of the host, once that is known.
    pub(crate) evidence: Option<Evidence>,
    /// It was a guess at a file, and the answer is a page.
    pub(crate) is_page_for_file: bool,
    pub(super) token: HostToken,
    /// `None` for a waiter's URL, and for a check or the first request for a robots.txt, which the gate makes up.
    pub(super) slot: Option<Slot>,
    pub(super) began: Tick,
    pub(super) address: Option<AddressSlot>,
    /// Its host counted as slow when it was handed out.
    pub(super) is_slow: bool,
    /// It is the one request that a suspect or blocked host may be sent.
    pub(super) is_probe: bool,
}

/// What an answer shows of whether its host gives its content.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evidence {
    pub(crate) answer: Answer,
    /// The URL's last good page, if the spider knows it.
    pub(crate) earlier: Option<Signature>,
}

impl Grant {
    pub(crate) fn token(&self) -> HostToken {
        self.token
    }
}

/// Names a host for as long as the lease holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HostToken {
    pub(super) host: HostId,
    pub(super) lease_epoch: u32,
}

/// Someone who waits at a [`Door`](crate::Door). Their URL passes the same rules and pace, but is never stored.
pub(crate) trait Waiter: Send + Sync + std::fmt::Debug {
    fn is_gone(&self) -> bool;

    fn refuse(self: Box<Self>, refusal: Refusal);

    /// It may give the grant back, so it must be called outside the gate's lock.
    fn admit(self: Box<Self>, grant: Box<Grant>);
}

/// What an exchange came to.
#[derive(Debug)]
pub(crate) enum Conclusion {
    /// A final answer, and what was found in it.
    Answered {
        status: u16,
        links: Vec<Candidate>,
    },
    /// A final answer to a request for a robots.txt.
    Rules {
        status: u16,
        /// `None` for a refusal, or for what is no robots.txt.
        file: Option<RobotsFile>,
    },
    Redirected {
        status: u16,
        to: Url,
        /// It is temporary, and sets a cookie.
        sets_cookie: bool,
    },
    Failed {
        status: Option<u16>,
        failure: Failure,
    },
    /// The job goes back as it was, and no try is counted.
    Undone,
}
