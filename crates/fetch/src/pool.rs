//! Kept connections, under one cap with those in use.
//!
//! Invariant: reserved slots plus idle connections never pass the cap at the moment that a socket
//! is opened. An idle connection is only a socket: it has no task, timer or HTTP buffer.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Waker};
use std::time::Duration;

use foldhash::HashMap;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::lock;
use crate::route::{Origin, Route};

/// Middleboxes forget quiet connections without a word, often after a minute.
pub(crate) const MAX_IDLE: Duration = Duration::from_secs(55);

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(crate) struct Connection {
    pub(crate) socket: Box<dyn Socket>,
    /// `None` through a proxy.
    pub(crate) peer: Option<IpAddr>,
}

impl Connection {
    /// Anything to read between exchanges is a close, an error or the excess of the last answer.
    fn is_quiet(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        Pin::new(&mut self.socket).poll_read(&mut context, &mut ReadBuf::new(&mut [0])).is_pending()
    }
}

pub(crate) struct Pool {
    cap: usize,
    slots: Semaphore,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    next_id: u64,
    by_age: BTreeMap<u64, Kept>,
    by_origin: HashMap<Origin, Vec<u64>>,
}

struct Kept {
    origin: Origin,
    connection: Connection,
    expires: Instant,
}

impl Idle {
    fn remove(&mut self, id: u64) -> Option<Kept> {
        let kept = self.by_age.remove(&id)?;
        let ids = self.by_origin.get_mut(&kept.origin)?;
        ids.retain(|other| *other != id);
        if ids.is_empty() {
            self.by_origin.remove(&kept.origin);
        }
        Some(kept)
    }

    /// Closes the oldest connections while they are expired or more than `most`.
    fn trim(&mut self, most: usize) {
        let now = Instant::now();
        while let Some((&id, oldest)) = self.by_age.first_key_value()
            && (self.by_age.len() > most || oldest.expires <= now)
        {
            self.remove(id);
        }
    }
}

impl Pool {
    pub(crate) fn new(cap: usize) -> Self {
        let cap = cap.min(Semaphore::MAX_PERMITS);
        Self { cap, slots: Semaphore::new(cap), idle: Mutex::default() }
    }

    /// Waits, first come first served, for the right to use `sockets` sockets.
    pub(crate) async fn reserve(&self, sockets: u8) -> Slot<'_> {
        let permit = self.slots.acquire_many(self.cap.min(sockets.into()) as u32).await;
        Slot { pool: self, _permit: permit.expect("the semaphore is never closed") }
    }

    pub(crate) fn close_idle(&self) {
        lock(&self.idle).trim(0);
    }

    pub(crate) fn close_idle_to(&self, origin: &Origin) {
        let mut idle = lock(&self.idle);
        for id in idle.by_origin.remove(origin).unwrap_or_default() {
            idle.by_age.remove(&id);
        }
    }
}

pub(crate) struct Slot<'a> {
    pool: &'a Pool,
    _permit: SemaphorePermit<'a>,
}

impl Slot<'_> {
    /// The freshest kept connection that `route` admits.
    pub(crate) fn reuse(&mut self, route: &Route) -> Option<Connection> {
        loop {
            let mut kept = {
                let mut idle = lock(&self.pool.idle);
                let admitted = |id: &&u64| route.admits(idle.by_age[*id].connection.peer);
                let id = *idle.by_origin.get(&route.origin)?.iter().rfind(admitted)?;
                idle.remove(id)?
            };
            if kept.expires > Instant::now() && kept.connection.is_quiet() {
                return Some(kept.connection);
            }
        }
    }

    /// Call before opening a socket.
    pub(crate) fn make_room(&mut self) {
        lock(&self.pool.idle).trim(self.pool.slots.available_permits());
    }

    pub(crate) fn keep(self, origin: Origin, connection: Connection, at_most: Duration) {
        let mut idle = lock(&self.pool.idle);
        idle.trim(usize::MAX);
        let id = idle.next_id;
        idle.next_id += 1;
        idle.by_origin.entry(origin.clone()).or_default().push(id);
        idle.by_age.insert(id, Kept { origin, connection, expires: Instant::now() + at_most });
        // Under the lock, so that nobody counts this socket both as reserved and as idle.
        drop(self._permit);
    }
}
