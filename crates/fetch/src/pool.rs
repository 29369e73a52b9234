//! Kept connections, under one cap with those in use.
//!
//! Invariant: reserved slots plus idle connections never pass the cap at the moment that a socket
//! is opened. An idle connection has no task or timer.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::connection::Connection;
use crate::lock;
use crate::route::{Origin, Route};

/// Middleboxes forget quiet connections without a word, often after a minute.
pub(crate) const MAX_IDLE: Duration = Duration::from_secs(55);

/// How many HTTP/2 connections are kept. Each holds some 50 KB of hyper's buffers, where one of HTTP/1.1 holds none.
const MAX_IDLE_HTTP2: usize = 400;
/// An HTTP/2 connection keeps its place among those for this long. If newcomers always took the oldest place, hosts
/// that come up in turn would each lose their connection just before they need it.
const HTTP2_TENURE: Duration = Duration::from_secs(5);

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
    /// Since when each HTTP/2 connection has been idle.
    http2: BTreeMap<u64, Instant>,
}

struct Kept {
    origin: Origin,
    connection: Connection,
    expires: Instant,
}

impl Idle {
    fn remove(&mut self, id: u64) -> Option<Kept> {
        let kept = self.by_age.remove(&id)?;
        self.http2.remove(&id);
        let ids = self.by_origin.get_mut(&kept.origin)?;
        ids.retain(|other| *other != id);
        if ids.is_empty() {
            self.by_origin.remove(&kept.origin);
        }
        Some(kept)
    }

    /// Whether one more HTTP/2 connection may be kept, if need be in the place of an old one.
    fn make_room_for_http2(&mut self, now: Instant) -> bool {
        match self.http2.first_key_value() {
            Some((&id, &since)) if self.http2.len() >= MAX_IDLE_HTTP2 => {
                now >= since + HTTP2_TENURE && self.remove(id).is_some()
            }
            _ => true,
        }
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

    pub(crate) fn cap(&self) -> usize {
        self.cap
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
        for id in idle.by_origin.get(origin).cloned().unwrap_or_default() {
            idle.remove(id);
        }
    }
}

pub(crate) struct Slot<'a> {
    pool: &'a Pool,
    _permit: SemaphorePermit<'a>,
}

impl Slot<'_> {
    /// The freshest kept connection that `route` admits.
    pub(crate) fn reuse(&mut self, route: &Route, allows_http2: bool) -> Option<Connection> {
        loop {
            let mut kept = {
                let mut idle = lock(&self.pool.idle);
                let admitted = |id: &&u64| {
                    let connection = &idle.by_age[*id].connection;
                    route.admits(connection.peer) && (allows_http2 || !connection.is_http2())
                };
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
        if connection.is_http2() {
            let now = Instant::now();
            if !idle.make_room_for_http2(now) {
                return;
            }
            idle.http2.insert(id, now);
        }
        idle.next_id += 1;
        idle.by_origin.entry(origin.clone()).or_default().push(id);
        idle.by_age.insert(id, Kept { origin, connection, expires: Instant::now() + at_most });
        // Under the lock, so that nobody counts this socket both as reserved and as idle.
        drop(self._permit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn keep(pool: &Pool, number: usize) -> bool {
        let origin = Origin::of(&format!("https://h{number}.test/").parse().unwrap()).unwrap();
        let (socket, _server) = tokio::io::duplex(1024);
        let connection = Connection::http2(Box::new(socket), None, Instant::now() + MAX_IDLE).await.unwrap();
        pool.reserve(1).await.keep(origin.clone(), connection, MAX_IDLE);
        lock(&pool.idle).by_origin.contains_key(&origin)
    }

    #[tokio::test(start_paused = true)]
    async fn an_http2_connection_past_the_limit_is_kept_only_in_the_place_of_an_old_one() {
        let pool = Pool::new(10_000);
        for number in 0..=MAX_IDLE_HTTP2 {
            assert_eq!(keep(&pool, number).await, number < MAX_IDLE_HTTP2);
        }
        tokio::time::advance(HTTP2_TENURE).await;
        assert!(keep(&pool, MAX_IDLE_HTTP2).await);
        assert_eq!(lock(&pool.idle).by_age.len(), MAX_IDLE_HTTP2);
    }
}
