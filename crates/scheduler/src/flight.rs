use std::sync::{Arc, Weak};
use std::time::Duration;

use http::HeaderMap;

use crate::driver::Driver;
use crate::exchange::{Exchange, Unsettled};
use crate::gate::{Conclusion, Heard, Tenure};
use crate::message::{Failure, FailureKind, Response};
use crate::permit::Held;
use crate::shared_pace::SharedHost;
use crate::status::Reason;
use crate::waits::retry_after;

/// An exchange that has begun. However it ends, the request may have gone, so the host's pause starts.
#[derive(Debug)]
pub(crate) struct Flight {
    pub(crate) held: Held,
    /// What the gate is told if the flight is dropped.
    pub(crate) heard: Heard,
    /// Still set when the flight is dropped only if the client panicked. By then the thread may have stopped
    /// unwinding, since tokio drops a task's future after it has caught the panic.
    calling: bool,
}

impl Flight {
    pub(crate) fn new(held: Held) -> Self {
        Self { held, heard: Heard::Nothing, calling: false }
    }

    /// Drives the exchange while the lease holds. `None` once it has run out, since another worker may take the host.
    pub(crate) async fn watch<F: Future>(&mut self, exchange: F) -> Option<F::Output> {
        let mut exchange = std::pin::pin!(exchange);
        loop {
            let lease =
                self.held.scheduler.0.driver.read(|gate, now| gate.lease_left(self.held.grant(), now));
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

    pub(crate) fn land(mut self, answer: Result<Response, Failure>) -> Exchange {
        let mut held = self.held.pass_on();
        if let Ok(response) = &answer {
            Ear::of(&held).hear(&response.headers);
        }
        held.scheduler.0.driver.tell(|gate, now| {
            let heard = match &answer {
                Ok(response) => response.heard(now.wall),
                Err(failure) => Heard::Failure(failure.kind),
            };
            gate.count_bytes(answer.as_ref().map_or(0, |response| response.size));
            held.grant.iter_mut().for_each(|grant| gate.ended(grant, heard, now));
        });
        // A robots.txt may ask for a longer pause, so its turn ends only once it has been read.
        if held.grant().job.is_listed() {
            held.end_shared_turn();
        }
        Exchange::new(Unsettled::new(held), answer)
    }
}

/// Takes a site's demand to the gate while the exchange is still going on.
#[derive(Debug, Clone)]
pub(crate) struct Ear {
    driver: Weak<Driver>,
    tenure: Tenure,
    shared: Option<SharedHost>,
}

impl Ear {
    pub(crate) fn of(held: &Held) -> Self {
        let shared = held.shared_turn.as_ref().map(|(turn, _)| turn.host());
        Self { driver: Arc::downgrade(&held.scheduler.0.driver), tenure: held.grant().tenure(), shared }
    }

    pub(crate) fn hear(&self, headers: &HeaderMap) {
        if let Some(driver) = self.driver.upgrade()
            && let Some(wait) = retry_after(headers, driver.now().wall)
        {
            driver.tell(|gate, now| gate.hold(self.tenure, wait, Reason::RetryAfter, now));
            self.shared.iter().for_each(|host| host.hold(wait));
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        let Some(mut grant) = self.held.grant.take() else { return };
        // A try is counted for a panic, or a URL that always causes one would come back for ever.
        let conclusion = if self.calling {
            Conclusion::Failed {
                status: None,
                failure: Failure::new(FailureKind::Exchange, "the fetch panicked"),
            }
        } else {
            Conclusion::Undone
        };
        self.held.scheduler.0.driver.tell(|gate, now| {
            gate.ended(&mut grant, self.heard, now);
            gate.settle(grant, conclusion, None, now);
        });
        self.held.end_shared_turn();
    }
}
