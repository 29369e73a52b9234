//! The gate, for spiders that have a queue of their own.

use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};

use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use super::in_flight::InFlight;
use super::permit::Permit;
use super::scheduler::Scheduler;
use crate::error::Error;
use crate::gate::{Grant, Waiter};
use crate::model::failure::{Failure, FailureKind, Feedback};
use crate::model::job::Job;
use crate::model::link::IntoLink;
use crate::model::refusal::Refusal;
use crate::runtime::core::Core;
use crate::wire::message::{Request, Response};

pub(crate) type Client =
    Arc<dyn Fn(Request) -> Pin<Box<dyn Future<Output = Result<Response, Failure>> + Send>> + Send + Sync>;

/// A call of [`Door::turn`] that is waiting.
#[derive(Debug)]
struct Call {
    reply: oneshot::Sender<Result<Permit, Refusal>>,
    core: Weak<Core>,
}

impl Waiter for Call {
    fn is_gone(&self) -> bool {
        self.reply.is_closed()
    }

    fn refuse(self: Box<Self>, refusal: Refusal) {
        // The caller may have stopped waiting.
        let _ = self.reply.send(Err(refusal));
    }

    fn admit(self: Box<Self>, grant: Box<Grant>) {
        if let Some(core) = self.core.upgrade() {
            drop(self.reply.send(Ok(Permit::new(core, grant))));
        }
    }
}

/// Says when a URL may be fetched, or why it may not. [`Builder::door`](crate::Builder::door) makes one.
///
/// It reads and caches robots.txt, and keeps each host's pace. The queue, the seen set and retries are the
/// spider's, which must ask again for each retry and each redirect. Clones share the door.
#[derive(Clone)]
pub struct Door(Arc<DoorInner>);

struct DoorInner {
    scheduler: Scheduler,
    client: Client,
    /// Started by the first caller, who is sure to be inside a runtime.
    dispatcher: OnceLock<AbortHandle>,
}

impl Drop for DoorInner {
    fn drop(&mut self) {
        self.dispatcher.get().inspect(|dispatcher| dispatcher.abort());
    }
}

impl Door {
    pub(crate) fn new(scheduler: Scheduler, client: Client) -> Self {
        Self(Arc::new(DoorInner { scheduler, client, dispatcher: OnceLock::new() }))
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
        let DoorInner { scheduler, client, dispatcher } = &*self.0;
        dispatcher.get_or_init(|| tokio::spawn(dispatch(scheduler.clone(), client.clone())).abort_handle());
        // Each URL that a door is given is a seed again, so none needs storing.
        scheduler.0.seed_origins.add([&job.url].into_iter());
        loop {
            scheduler.0.driver.check()?;
            if let Some(reason) = scheduler.0.policy.refusal(&job) {
                return Err(Refusal::LeftOut { reason });
            }
            let (reply, answer) = oneshot::channel();
            let call = Box::new(Call { reply, core: Arc::downgrade(&scheduler.0) });
            scheduler.0.driver.tell(|gate, now| gate.add_waiter(job.clone(), call, now));
            if let Ok(permit) = answer.await
                && let Some(in_flight) = permit?.begin()
            {
                return Ok(Turn(in_flight));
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
async fn dispatch(scheduler: Scheduler, client: Client) {
    let mut readers = JoinSet::new();
    // An error stops the gate, and each caller then finds it.
    while let Ok(Some(mut grant)) = scheduler.0.driver.next().await {
        if let Some(waiter) = grant.waiter.take() {
            waiter.admit(grant);
        } else {
            let permit = Permit::new(scheduler.0.clone(), grant);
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
pub struct Turn(InFlight);

impl Turn {
    /// The URL, without its fragment and credentials.
    pub fn url(&self) -> &Url {
        &self.0.guard.grant().job.url
    }

    /// Notes the answer, so that the host backs off after a 408, 429 or 5xx and its `Retry-After` is kept.
    pub fn answered(&mut self, status: StatusCode, headers: &HeaderMap) {
        (self.0.header_hook().0)(headers);
        let response = Response::new(self.url().clone(), status, headers.clone(), "");
        self.0.feedback = response.feedback(self.0.guard.core.driver.now().wall);
    }

    /// Notes that the request or the body failed, so that the host backs off.
    pub fn failed(&mut self) {
        match &mut self.0.feedback {
            Feedback::Answer { failed, .. } => *failed = true,
            unanswered => *unanswered = Feedback::Failure(FailureKind::Exchange),
        }
    }

    /// Ends the turn, as dropping it does.
    pub fn end(self) {}
}
