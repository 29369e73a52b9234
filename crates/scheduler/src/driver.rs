//! Runs the gate for real: a lock, a clock, and the clerk's thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;

use crate::clerk::Clerk;
use crate::error::Error;
use crate::gate::{Gate, Grant, Poll};
use crate::status::Ending;
use crate::store::StoreError;
use crate::time::{Now, Tick, WallClock};

/// How long a commit that nobody is waiting for gathers more work to share its sync.
const GATHER: Duration = Duration::from_millis(25);
/// How often a waiting gate looks at the wall clock, which may have been set.
const MAX_SLEEP: Duration = Duration::from_secs(30);

/// Runs on the clerk's thread, once everything given to the gate before it is committed.
type Errand = Box<dyn FnOnce(&mut Clerk) + Send>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Desk {
    Working,
    Idle,
    Gathering,
}

struct Inner {
    gate: Gate,
    errands: Vec<Errand>,
    desk: Desk,
    failure: Option<Error>,
    ending: Option<Ending>,
    closing: bool,
}

pub(crate) struct Driver {
    inner: Mutex<Inner>,
    clerk_wanted: Condvar,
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
            errands: Vec::new(),
            desk: Desk::Working,
            failure: None,
            ending: None,
            closing: false,
        };
        Self {
            inner: Mutex::new(inner),
            clerk_wanted: Condvar::new(),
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
        let summoned = !inner.errands.is_empty() || inner.closing;
        let wanted = match inner.desk {
            Desk::Working => false,
            Desk::Idle => summoned || inner.gate.has_work(),
            Desk::Gathering => summoned || inner.gate.is_work_urgent(),
        };
        if wanted {
            inner.desk = Desk::Working;
            drop(inner);
            self.clerk_wanted.notify_one();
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

    /// Gives the gate something to commit, and then asks the clerk a question.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        first: impl FnOnce(&mut Gate),
        question: impl FnOnce(&mut Clerk) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = oneshot::channel();
        {
            let mut inner = self.lock();
            if inner.closing {
                return Err(inner.failure.clone().unwrap_or(Error::Closed));
            }
            first(&mut inner.gate);
            inner.errands.push(Box::new(move |clerk| drop(sender.send(question(clerk)))));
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
            let (change, era) = (prepare(), self.read(|gate, _| gate.era()));
            self.ask(change, |_| Ok(())).await?;
            if era == self.read(|gate, _| gate.era()) {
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

    /// The body of the clerk's thread.
    pub(crate) fn serve(&self, mut clerk: Clerk) {
        let result = catch_unwind(AssertUnwindSafe(|| self.take_turns(&mut clerk)));
        if let Err(error) = result.unwrap_or_else(|_| Err("the store or the journal panicked".into())) {
            self.fail(error.into());
        }
        let mut inner = self.lock();
        inner.closing = true;
        inner.errands.clear();
        drop(inner);
        // Whoever waits for the close may want to open the store again.
        drop(clerk);
        self.closed.send_replace(true);
    }

    fn take_turns(&self, clerk: &mut Clerk) -> Result<(), StoreError> {
        let interval = clerk.store.claim_interval();
        let mut claimed = std::time::Instant::now();
        loop {
            let mut inner =
                self.wait_for_work(interval.map(|interval| interval.saturating_sub(claimed.elapsed())));
            let errands = std::mem::take(&mut inner.errands);
            if inner.closing && errands.is_empty() && !inner.gate.has_changes() {
                let quiet = inner.gate.is_quiet();
                drop(inner);
                return clerk.close(quiet, self.now());
            }
            let claim_due = interval.is_some_and(|interval| claimed.elapsed() >= interval);
            if claim_due {
                claimed = std::time::Instant::now();
            }
            let work = inner.gate.take_work(claim_due, self.now());
            drop(inner);
            let done = clerk.turn(work, || self.now()).inspect_err(|error| {
                // The errands are dropped on return, and their callers must then find the cause.
                self.fail(StoreError::from(error.to_string()).into());
            })?;
            self.tell(|gate, now| gate.apply(done, now));
            errands.into_iter().for_each(|errand| errand(clerk));
        }
    }

    fn wait_for_work(&self, claim_in: Option<Duration>) -> MutexGuard<'_, Inner> {
        let summoned = |inner: &Inner| !inner.errands.is_empty() || inner.closing;
        let sleep = |mut inner: MutexGuard<'_, Inner>, desk, limit| {
            inner.desk = desk;
            drop(self.clerk_wanted.wait_timeout_while(inner, limit, |inner| inner.desk == desk));
            let mut inner = self.lock();
            inner.desk = Desk::Working;
            inner
        };
        let mut inner = self.lock();
        if !summoned(&inner) && !inner.gate.has_work() {
            inner = sleep(inner, Desk::Idle, claim_in.unwrap_or(Duration::from_secs(3600)));
        }
        if !summoned(&inner) && inner.gate.has_work() && !inner.gate.is_work_urgent() {
            inner = sleep(inner, Desk::Gathering, GATHER);
        }
        inner
    }
}
