//! An exchange while it is going on.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use super::exchange::Exchange;
use super::guard::{GrantGuard, Unsettled};
use crate::gate::Conclusion;
use crate::model::failure::Feedback;
use crate::model::failure::{Failure, FailureKind};
use crate::model::status::Reason;
use crate::wire::header_times::retry_after;
use crate::wire::message::HeaderHook;
use crate::wire::message::Response;

/// An exchange that has begun. However it ends, the request may have gone, so the host's pause starts.
#[derive(Debug)]
pub(crate) struct InFlight {
    pub(crate) guard: GrantGuard,
    /// What the gate is told if this is dropped.
    pub(crate) feedback: Feedback,
    /// Still set when this is dropped only if the client panicked. By then the thread may have stopped
    /// unwinding, since tokio drops a task's future after it has caught the panic.
    calling: bool,
}

impl InFlight {
    pub(crate) fn new(guard: GrantGuard) -> Self {
        Self { guard, feedback: Feedback::Nothing, calling: false }
    }

    /// Drives the exchange while the lease holds. `None` once it has run out, since another worker may take the host.
    pub(crate) async fn watch<F: Future>(&mut self, mut exchange: Pin<&mut F>) -> Option<F::Output> {
        loop {
            let lease = self.guard.core.driver.read(|gate, now| gate.lease_left(self.guard.grant(), now));
            let polled = std::future::poll_fn(|context| {
                self.calling = true;
                let poll = exchange.as_mut().poll(context);
                self.calling = false;
                poll
            });
            match lease {
                None => return Some(polled.await),
                Some(Duration::ZERO) => return None,
                Some(lease) => {
                    if let Ok(answer) = tokio::time::timeout(lease, polled).await {
                        return Some(answer);
                    }
                }
            }
        }
    }

    pub(crate) fn header_hook(&self) -> HeaderHook {
        let driver = Arc::downgrade(&self.guard.core.driver);
        let token = self.guard.grant().token();
        let shared = self.guard.shared_turn.as_ref().map(|(turn, _)| turn.host());
        HeaderHook(Arc::new(move |headers| {
            if let Some(driver) = driver.upgrade()
                && let Some(wait) = retry_after(headers, driver.now().wall)
            {
                driver.tell(|gate, now| gate.hold(token, wait, Reason::RetryAfter, now));
                shared.iter().for_each(|host| host.hold(wait));
            }
        }))
    }

    /// Starts the host's pause.
    pub(crate) fn end(mut self, answer: Result<Response, Failure>) -> Exchange {
        if let Ok(response) = &answer {
            (self.header_hook().0)(&response.headers);
        }
        let mut guard = self.guard.pass_on();
        guard.core.driver.tell(|gate, now| {
            let feedback = match &answer {
                Ok(response) => response.feedback(now.wall),
                Err(failure) => Feedback::Failure(failure.kind),
            };
            gate.count_bytes(answer.as_ref().map_or(0, |response| response.size));
            guard.grant.iter_mut().for_each(|grant| gate.on_exchange_end(grant, feedback, now));
        });
        // A robots.txt may ask for a longer pause, so its turn ends only once it has been read.
        if guard.grant().job.is_listed() {
            guard.end_shared_turn();
        }
        Exchange::new(Unsettled::new(guard), answer)
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let Some(mut grant) = self.guard.grant.take() else { return };
        // A try is counted for a panic, or a URL that always causes one would come back for ever.
        let conclusion = if self.calling {
            Conclusion::Failed {
                status: None,
                failure: Failure::new(FailureKind::Exchange, "the fetch panicked"),
            }
        } else {
            Conclusion::Undone
        };
        self.guard.core.driver.tell(|gate, now| {
            gate.on_exchange_end(&mut grant, self.feedback, now);
            gate.settle(grant, conclusion, None, now);
        });
        self.guard.end_shared_turn();
    }
}
