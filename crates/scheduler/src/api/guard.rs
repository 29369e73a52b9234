//! Holders of a grant, which see that it goes back to the gate however they are dropped.

use std::sync::{Arc, Mutex};

use url::Url;

use crate::gate::{Conclusion, Evidence, Grant, HostToken};
use crate::model::failure::Failure;
use crate::model::history::Findings;
use crate::model::job::Job;
use crate::model::journal::Attachment;
use crate::runtime::core::Core;
use crate::runtime::seen_cache::SeenKey;
use crate::shared_pace::SharedTurn;

/// A grant with the scheduler that it goes back to. It is empty only while it is being dropped.
#[derive(Debug)]
pub(crate) struct GrantGuard {
    pub(crate) core: Arc<Core>,
    pub(crate) grant: Option<Box<Grant>>,
    /// The host's turn among the crawls of this machine, once the exchange has begun.
    pub(crate) shared_turn: Option<(SharedTurn, HostToken)>,
}

impl GrantGuard {
    pub(crate) fn grant(&self) -> &Grant {
        self.grant.as_deref().expect("the grant is taken only by what consumes its holder")
    }

    pub(crate) fn pass_on(&mut self) -> Self {
        Self { core: self.core.clone(), grant: self.grant.take(), shared_turn: self.shared_turn.take() }
    }

    pub(crate) fn known_links(&self) -> impl Fn(&Url) -> bool + Send + use<> {
        let seen_cache = self.core.seen_cache.clone();
        let key = self.core.policy.url_key;
        let depth = self.grant().job.depth.saturating_add(1);
        move |url| seen_cache.contains(SeenKey::admitted(key.of(url), depth))
    }

    /// Tells other crawls that the exchange has ended, and what pause the host now asks for.
    pub(crate) fn end_shared_turn(&mut self) {
        if let Some((mut turn, token)) = self.shared_turn.take()
            && let Some(pauses) = self.core.driver.read(|gate, _| gate.pauses(token))
        {
            turn.set_pauses(pauses);
        }
    }
}

/// A job whose exchange has ended. Dropping it settles the job with `if_dropped`.
#[derive(Debug)]
pub(crate) struct Unsettled {
    pub(crate) guard: GrantGuard,
    pub(crate) if_dropped: Option<Failure>,
    pub(crate) findings: Findings,
    /// The lock only makes a `Page` `Sync`, so that it can be borrowed across an `await`.
    attachment: Mutex<Option<Attachment>>,
}

impl Unsettled {
    pub(crate) fn new(guard: GrantGuard) -> Self {
        Self { guard, if_dropped: None, findings: Findings::default(), attachment: Mutex::new(None) }
    }

    pub(crate) fn job(&self) -> &Job {
        &self.guard.grant().job
    }

    pub(crate) fn attach(&mut self, attachment: Attachment) {
        self.attachment = Mutex::new(Some(attachment));
    }

    pub(crate) fn set_evidence(&mut self, evidence: Option<Evidence>) {
        self.guard.grant.iter_mut().for_each(|grant| grant.evidence = evidence);
    }

    pub(crate) fn conclude(&mut self, conclusion: Conclusion) {
        if let Some(mut grant) = self.guard.grant.take() {
            if let Conclusion::Answered { status, .. } | Conclusion::Redirected { status, .. } = conclusion
                && grant.job.is_listed()
            {
                let now = self.guard.core.driver.now().wall.into();
                grant.job.history_mut().learn(std::mem::take(&mut self.findings), status, now);
            }
            let attachment = self.attachment.get_mut().ok().and_then(Option::take);
            self.guard.core.driver.tell(|gate, now| gate.settle(grant, conclusion, attachment, now));
            self.guard.end_shared_turn();
        }
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        let failed = |failure| Conclusion::Failed { status: None, failure };
        let conclusion = self.if_dropped.take().map_or(Conclusion::Undone, failed);
        self.conclude(conclusion);
    }
}
