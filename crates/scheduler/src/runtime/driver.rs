//! Runs the gate for real: a lock, a clock, and the store worker's thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;

use crate::error::Error;
use crate::gate::{Gate, Grant, Poll};
use crate::model::status::Ending;
use crate::runtime::store_worker::StoreWorker;
use crate::store::StoreError;
use crate::time::{Now, Tick, WallClock};

/// How long a commit that nobody is waiting for gathers more work to share its sync.
const GATHER_TIME: Duration = Duration::from_millis(25);
/// How often a waiting gate looks at the wall clock, which may have been set.
const MAX_SLEEP: Duration = Duration::from_secs(30);

/// Runs on the store worker's thread, once everything given to the gate before it is committed.
type StoreCall = Box<dyn FnOnce(&mut StoreWorker) + Send>;

/// What the store worker is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WorkerState {
    Working,
    Idle,
    Gathering,
}

struct Inner {
    gate: Gate,
    calls: Vec<StoreCall>,
    worker_state: WorkerState,
    failure: Option<Error>,
    ending: Option<Ending>,
    closing: bool,
}

pub(crate) struct Driver {
    inner: Mutex<Inner>,
    worker_wanted: Condvar,
    changed: Notify,
    /// Only the first in line polls the gate, so an event wakes one task and not all of them.
    line: tokio::sync::Mutex<()>,
    closed: watch::Sender<bool>,
    epoch: Instant,
    wall: WallClock,
}

impl Driver {
    pub(crate) fn new(gate: Gate, wall: WallClock) -> Self {
        let inner = Inner {
            gate,
            calls: Vec::new(),
            worker_state: WorkerState::Working,
            failure: None,
            ending: None,
            closing: false,
        };
        Self {
            inner: Mutex::new(inner),
            worker_wanted: Condvar::new(),
            changed: Notify::new(),
            line: tokio::sync::Mutex::new(()),
            closed: watch::Sender::new(false),
            epoch: Instant::now(),
            wall,
        }
    }

    pub(crate) fn now(&self) -> Now {
        Now { steady: Tick::START + self.epoch.elapsed(), wall: (self.wall)().max(SystemTime::UNIX_EPOCH) }
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unlock(&self, mut inner: MutexGuard<'_, Inner>) {
        let is_called = !inner.calls.is_empty() || inner.closing;
        let wanted = match inner.worker_state {
            WorkerState::Working => false,
            WorkerState::Idle => is_called || inner.gate.has_request(),
            WorkerState::Gathering => is_called || inner.gate.is_request_urgent(),
        };
        if wanted {
            inner.worker_state = WorkerState::Working;
            drop(inner);
            self.worker_wanted.notify_one();
        }
    }

    /// Tells the gate of an event.
    pub(crate) fn tell<T>(&self, event: impl FnOnce(&mut Gate, Now) -> T) -> T {
        let result = self.read(event);
        self.changed.notify_one();
        result
    }

    /// As `tell`, for what cannot make a job ready.
    pub(crate) fn read<T>(&self, event: impl FnOnce(&mut Gate, Now) -> T) -> T {
        let mut inner = self.lock();
        let result = event(&mut inner.gate, self.now());
        self.unlock(inner);
        result
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.lock().failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn ending(&self) -> Option<Ending> {
        self.lock().ending
    }

    /// Stops the gate for good. The first failure is the one that is reported.
    pub(crate) fn fail(&self, error: Error) -> Error {
        let mut inner = self.lock();
        inner.gate.stop();
        let first = inner.failure.get_or_insert(error).clone();
        drop(inner);
        self.changed.notify_one();
        first
    }

    pub(crate) async fn next(&self) -> Result<Option<Box<Grant>>, Error> {
        let _first = self.line.lock().await;
        loop {
            let wait = {
                let mut inner = self.lock();
                inner.failure.clone().map_or(Ok(()), Err)?;
                let now = self.now();
                let poll = inner.gate.poll(now);
                inner.ending = if let Poll::End(ending) = poll { Some(ending) } else { None };
                self.unlock(inner);
                match poll {
                    Poll::Grant(grant) => return Ok(Some(grant)),
                    Poll::End(_) => return Ok(None),
                    Poll::Wait(until) => until.map(|until| until.since(now.steady).min(MAX_SLEEP)),
                }
            };
            match wait {
                Some(wait) => drop(tokio::time::timeout(wait, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Gives the gate something to commit, and then asks the store worker a question.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        first: impl FnOnce(&mut Gate),
        question: impl FnOnce(&mut StoreWorker) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = oneshot::channel();
        {
            let mut inner = self.lock();
            if inner.closing {
                return Err(inner.failure.clone().unwrap_or(Error::Closed));
            }
            first(&mut inner.gate);
            inner.calls.push(Box::new(move |store_worker| drop(sender.send(question(store_worker)))));
            self.unlock(inner);
        }
        match answer.await {
            Ok(answer) => Ok(answer?),
            Err(_) => Err(self.check().err().unwrap_or(Error::Closed)),
        }
    }

    /// Returns when the change is durable. It is made again if a lost lease may have voided it.
    pub(crate) async fn commit<C: FnOnce(&mut Gate)>(&self, prepare: impl Fn() -> C) -> Result<(), Error> {
        loop {
            let change = prepare();
            let lease_epoch = self.read(|gate, _| gate.lease_epoch());
            self.ask(change, |_| Ok(())).await?;
            if lease_epoch == self.read(|gate, _| gate.lease_epoch()) {
                return Ok(());
            }
        }
    }

    /// Waits while the store is behind.
    pub(crate) async fn keep_up(&self) -> Result<(), Error> {
        if self.read(|gate, _| gate.is_backlogged()) {
            self.ask(|_| (), |_| Ok(())).await
        } else {
            self.check()
        }
    }

    pub(crate) fn begin_closing(&self) {
        let mut inner = self.lock();
        inner.gate.stop();
        inner.closing = true;
        self.unlock(inner);
        self.changed.notify_one();
    }

    pub(crate) async fn closed(&self) {
        // The sender lives as long as `self`.
        let _ = self.closed.subscribe().wait_for(|closed| *closed).await;
    }

    /// The body of the store worker's thread.
    pub(crate) fn serve(&self, mut store_worker: StoreWorker) {
        let result = catch_unwind(AssertUnwindSafe(|| self.serve_requests(&mut store_worker)));
        if let Err(error) = result.unwrap_or_else(|_| Err("the store or the journal panicked".into())) {
            self.fail(error.into());
        }
        let mut inner = self.lock();
        inner.closing = true;
        inner.calls.clear();
        drop(inner);
        // Whoever waits for the close may want to open the store again.
        drop(store_worker);
        self.closed.send_replace(true);
    }

    fn serve_requests(&self, store_worker: &mut StoreWorker) -> Result<(), StoreError> {
        let interval = store_worker.store.claim_interval();
        let mut claimed = std::time::Instant::now();
        loop {
            let mut inner =
                self.wait_for_request(interval.map(|interval| interval.saturating_sub(claimed.elapsed())));
            let calls = std::mem::take(&mut inner.calls);
            if inner.closing && calls.is_empty() && !inner.gate.has_changes() {
                let quiet = inner.gate.is_quiet();
                if quiet {
                    // Closing a large store takes memory of its own.
                    inner.gate.forget_hosts();
                }
                drop(inner);
                return store_worker.close(quiet, self.now());
            }
            let claim_due = interval.is_some_and(|interval| claimed.elapsed() >= interval);
            if claim_due {
                claimed = std::time::Instant::now();
            }
            let request = inner.gate.take_request(claim_due, self.now());
            drop(inner);
            let reply = store_worker.serve(request, || self.now()).inspect_err(|error| {
                // The calls are dropped on return, and their callers must then find the cause.
                self.fail(StoreError::from(error.to_string()).into());
            })?;
            self.tell(|gate, now| gate.on_reply(reply, now));
            calls.into_iter().for_each(|call| call(store_worker));
        }
    }

    fn wait_for_request(&self, claim_in: Option<Duration>) -> MutexGuard<'_, Inner> {
        let is_called = |inner: &Inner| !inner.calls.is_empty() || inner.closing;
        let sleep = |mut inner: MutexGuard<'_, Inner>, worker_state, limit| {
            inner.worker_state = worker_state;
            drop(
                self.worker_wanted
                    .wait_timeout_while(inner, limit, |inner| inner.worker_state == worker_state),
            );
            let mut inner = self.lock();
            inner.worker_state = WorkerState::Working;
            inner
        };
        let mut inner = self.lock();
        if !is_called(&inner) && !inner.gate.has_request() {
            inner = sleep(inner, WorkerState::Idle, claim_in.unwrap_or(Duration::from_secs(3600)));
        }
        if !is_called(&inner) && inner.gate.has_request() && !inner.gate.is_request_urgent() {
            inner = sleep(inner, WorkerState::Gathering, GATHER_TIME);
        }
        inner
    }
}
