//! Blocking calls to the database, which are repeated for as long as it is away.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, Runtime};

use super::address::Address;
use super::db_error::DbError;
use super::servers::{self, Target};
use super::session::Session;
use crate::Error;

/// How long a call goes on once the stop flag is set, so that a healthy database still gets the last commit.
const STOP_GRACE: Duration = Duration::from_secs(3);
/// How often a waiting call looks at the stop flag, so that a stop is heeded at once.
const STOP_POLL: Duration = Duration::from_millis(100);
/// How often an outage is logged, so that a long one does not flood the log.
const WARN_EVERY: Duration = Duration::from_secs(30);

/// A runtime of the store's own, which may be used and dropped inside the caller's.
struct Background(Option<Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// A connection to the database, which is made again whenever it is lost.
pub(super) struct Reconnecting {
    pub(super) address: Arc<Address>,
    pub(super) stop: Arc<AtomicBool>,
    session: Option<Session>,
    /// Until the database has been reached once, its absence is taken for a mistake in the URL.
    has_connected: bool,
    /// Until a server has allowed writes, a read-only one is taken for a mistake too, and not for a failover.
    was_writable: bool,
    handle: Handle,
    background: Arc<Background>,
}

impl Reconnecting {
    pub(super) fn new(address: Address) -> Result<Self, Error> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("frontier-postgres").enable_all().build();
        let runtime = runtime
            .map_err(|error| Error::Database { store: address.label.clone(), cause: error.to_string() })?;
        Ok(Self {
            address: Arc::new(address),
            stop: Arc::default(),
            session: None,
            has_connected: false,
            was_writable: false,
            handle: runtime.handle().clone(),
            background: Arc::new(Background(Some(runtime))),
        })
    }

    /// Another connection to the same crawl.
    pub(super) fn another(&self) -> Self {
        Self {
            address: self.address.clone(),
            stop: self.stop.clone(),
            session: None,
            has_connected: self.has_connected,
            was_writable: self.was_writable,
            handle: self.handle.clone(),
            background: self.background.clone(),
        }
    }

    /// Keeps the session from counting as idle for as long as this process runs and the connection is kept.
    pub(super) fn keep_alive(&mut self) -> Option<tokio::task::AbortHandle> {
        let session = self.session.take()?;
        let beat = async move {
            while session.client.batch_execute("SELECT").await.is_ok() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            drop(session);
        };
        Some(self.handle.spawn(beat).abort_handle())
    }

    /// `work` must be safe to repeat, even after it has taken effect.
    pub(super) fn call<T>(
        &mut self,
        work: impl AsyncFn(&mut Session) -> Result<T, DbError>,
    ) -> Result<T, Error> {
        let handle = self.handle.clone();
        let stop = self.stop.clone();
        let address = self.address.clone();
        let _context = handle.enter();
        let waiting = async {
            let mut call = pin!(self.retry(work));
            let mut stopped = None;
            loop {
                if let Ok(result) = tokio::time::timeout(STOP_POLL, &mut call).await {
                    return Some(result);
                }
                if stop.load(Ordering::Relaxed)
                    && stopped.get_or_insert_with(Instant::now).elapsed() > STOP_GRACE
                {
                    return None;
                }
            }
        };
        // Inside a task of the caller's, tokio would otherwise ask to yield to a scheduler that is blocked here.
        match pollster::block_on(tokio::task::coop::unconstrained(waiting)) {
            Some(result) => result.map_err(|error| error.at(&address.label)),
            None => Err(Error::GaveUp { store: address.label.clone() }),
        }
    }

    async fn retry<T>(
        &mut self,
        work: impl AsyncFn(&mut Session) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        let mut timeout = (self.address.lease / 3).max(Duration::from_secs(1));
        let mut pause = Duration::from_millis(20);
        let mut warned = None::<Instant>;
        loop {
            let error = match self.attempt(&work, &mut timeout).await {
                Ok(answer) => {
                    if warned.is_some() {
                        tracing::info!(store = self.address.label, "the database answers again");
                    }
                    return Ok(answer);
                }
                Err(error) if error.is_read_only() && !self.was_writable => return Err(error),
                Err(error) if error.may_pass() && self.has_connected => error,
                Err(error) => return Err(error),
            };
            // Waiting once for a turn, or replacing a connection, is no news.
            if pause > Duration::from_millis(20) && warned.is_none_or(|warned| warned.elapsed() > WARN_EVERY)
            {
                tracing::warn!(store = self.address.label, "waiting for the database: {error}");
                warned = Some(Instant::now());
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(self.address.lease / 8).min(Duration::from_secs(1));
        }
    }

    /// A session is kept only if its call has ended well, so none is left inside a transaction.
    async fn attempt<T>(
        &mut self,
        work: impl AsyncFn(&mut Session) -> Result<T, DbError>,
        timeout: &mut Duration,
    ) -> Result<T, DbError> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                let target = match self.address.target {
                    // After a failover, the first server of the list may be a standby for good.
                    Target::Any if self.was_writable => Target::ReadWrite,
                    target => target,
                };
                let limit = self.address.config.get_connect_timeout().unwrap_or(timeout);
                servers::connect(&self.address, target, *limit).await?
            }
        };
        self.has_connected = true;
        self.was_writable |= !session.is_read_only;
        let limit = *timeout;
        let answer = tokio::time::timeout(limit, work(&mut session)).await.unwrap_or_else(|_| {
            // The statement may only be a long one.
            *timeout = limit.saturating_mul(2);
            Err(DbError::Silence(limit))
        });
        match &answer {
            Ok(_) => self.session = Some(session),
            Err(error) if error.is_lock_timeout() => {
                let _ = tokio::time::timeout(limit, session.evict_stalled()).await;
            }
            Err(_) => {}
        }
        answer
    }
}
