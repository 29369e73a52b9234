//! The gate, for spiders that have a queue of their own.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use crate::error::Error;
use crate::flight::{Ear, Flight};
use crate::gate::Heard;
use crate::job::Job;
use crate::link::IntoLink;
use crate::message::{Failure, FailureKind, Request, Response};
use crate::permit::Permit;
use crate::scheduler::Scheduler;
use crate::status::Reason;

pub(crate) type Reply = oneshot::Sender<Result<Permit, Refusal>>;
pub(crate) type Client =
    Arc<dyn Fn(Request) -> Pin<Box<dyn Future<Output = Result<Response, Failure>> + Send>> + Send + Sync>;

/// Why a URL gets no turn.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// robots.txt forbids it.
    #[error("forbidden by line {line} of robots.txt, {rule}")]
    #[non_exhaustive]
    Forbidden {
        /// The deciding line of robots.txt.
        line: u32,
        /// The rule on that line.
        rule: String,
    },
    /// robots.txt could not be read, so nothing may be fetched. It is tried again after an hour.
    #[error("{cause}")]
    #[non_exhaustive]
    RulesUnknown {
        /// What went wrong.
        cause: String,
    },
    /// The host must wait longer than [`Builder::max_wait`](crate::Builder::max_wait).
    #[error("its host must wait until {}, for {reason}", humantime::format_rfc3339_seconds(*until))]
    #[non_exhaustive]
    TooLong {
        /// When to ask again.
        until: SystemTime,
        /// What the host waits for.
        reason: Reason,
    },
    /// The filter refuses it, or its host is paused.
    #[error("left out: {reason}")]
    #[non_exhaustive]
    LeftOut {
        /// The filter's words.
        reason: String,
    },
    /// It is no URL, or the door cannot go on.
    #[error(transparent)]
    Error(#[from] Error),
}

/// Says when a URL may be fetched, or why it may not. [`Builder::door`](crate::Builder::door) makes one.
///
/// It reads and caches robots.txt, and keeps each host's pace. The queue, the seen set and retries are the
/// spider's, which must ask again for each retry and each redirect. Clones share the door.
#[derive(Clone)]
pub struct Door(Arc<Frame>);

struct Frame {
    scheduler: Scheduler,
    client: Client,
    /// Started by the first caller, who is sure to be inside a runtime.
    keeper: OnceLock<AbortHandle>,
}

impl Drop for Frame {
    fn drop(&mut self) {
        self.keeper.get().inspect(|keeper| keeper.abort());
    }
}

impl Door {
    pub(crate) fn new(scheduler: Scheduler, client: Client) -> Self {
        Self(Arc::new(Frame { scheduler, client, keeper: OnceLock::new() }))
    }

    /// Waits until a request for this URL may go. Send it at once, and keep the turn until the body has been read.
    ///
    /// A host's callers are served in order, and the same URL may ask any number of times. It is cancel-safe.
    pub fn turn<U: IntoLink>(&self, url: U) -> impl Future<Output = Result<Turn, Refusal>> + Send + use<U> {
        let door = self.clone();
        let job = url.into_link(None).map(|link| link.into_job(None, &self.0.scheduler.0.policy));
        async move { door.wait(job?).await }
    }

    #[tracing::instrument(name = "turn", level = "debug", skip_all, fields(url = job.url.as_str()))]
    async fn wait(&self, job: Job) -> Result<Turn, Refusal> {
        let Frame { scheduler, client, keeper } = &*self.0;
        keeper.get_or_init(|| tokio::spawn(keep(scheduler.clone(), client.clone())).abort_handle());
        // Each URL that a door is given is a seed again, so none needs storing.
        scheduler.0.seed_origins.add([&job.url].into_iter());
        loop {
            scheduler.0.driver.check()?;
            if let Some(reason) = scheduler.0.policy.refusal(&job) {
                return Err(Refusal::LeftOut { reason });
            }
            let (reply, answer) = oneshot::channel();
            scheduler.0.driver.tell(|gate, now| gate.knock(job.clone(), reply, now));
            if let Ok(permit) = answer.await
                && let Some(flight) = permit?.begin()
            {
                return Ok(Turn(flight));
            }
        }
    }

    /// The `User-Agent` header to send.
    pub fn user_agent(&self) -> &HeaderValue {
        &self.0.scheduler.0.policy.user_agent
    }

    /// Refuses all who wait, stores each host's pace and closes the store. End all turns first, or the next door
    /// on this store makes every host wait one full pause.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.scheduler.close().await
    }
}

/// Passes each permit to its caller, and spends those that are for a robots.txt.
async fn keep(scheduler: Scheduler, client: Client) {
    let mut readers = JoinSet::new();
    // An error stops the gate, and each caller then finds it.
    while let Ok(Some(mut grant)) = scheduler.0.driver.next().await {
        let (reply, permit) = (grant.reply.take(), Permit::new(scheduler.clone(), grant));
        if let Some(reply) = reply {
            drop(reply.send(Ok(permit)));
        } else {
            let client = client.clone();
            readers.spawn(permit.fetch(move |request| client(request)));
            while readers.try_join_next().is_some() {}
        }
    }
}

impl std::fmt::Debug for Door {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Door").field("user_agent", self.user_agent()).finish_non_exhaustive()
    }
}

/// The right to send one request now. The host's pause starts when the turn is dropped.
#[derive(Debug)]
#[must_use = "the host's pause starts when the turn is dropped, so keep it until the body has been read"]
pub struct Turn(Flight);

impl Turn {
    /// The URL, without its fragment and credentials.
    pub fn url(&self) -> &Url {
        &self.0.held.grant().job.url
    }

    /// Notes the answer, so that the host backs off after a 408, 429 or 5xx and its `Retry-After` is kept.
    pub fn answered(&mut self, status: StatusCode, headers: &HeaderMap) {
        Ear::of(&self.0.held).hear(headers);
        let response = Response::new(self.url().clone(), status, headers.clone(), "");
        self.0.heard = response.heard(self.0.held.scheduler.0.driver.now().wall);
    }

    /// Notes that the request or the body failed, so that the host backs off.
    pub fn failed(&mut self) {
        match &mut self.0.heard {
            Heard::Answer { failed, .. } => *failed = true,
            unanswered => *unanswered = Heard::Failure(FailureKind::Exchange),
        }
    }

    /// Ends the turn, as dropping it does.
    pub fn end(self) {}
}
