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

/// The memory that idle connections may hold, by [`weight`].
const MAX_IDLE_BYTES: usize = 20 << 20;
/// When there is no room, a connection keeps its place for this long. If newcomers always took the oldest place, hosts
/// that come up in turn would each lose their connection just before they need it.
const TENURE: Duration = Duration::from_secs(5);

/// About how much memory an idle connection holds: hyper's buffers, or those of TLS, or little but its socket.
fn weight(origin: &Origin, connection: &Connection) -> usize {
    match (connection.is_http2(), origin.tls) {
        (true, _) => 50 << 10,
        (false, true) => 8 << 10,
        (false, false) => 2 << 10,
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
    /// The sum of their weights.
    bytes: usize,
}

struct Kept {
    origin: Origin,
    connection: Connection,
    since: Instant,
    expires: Instant,
}

impl Idle {
    fn remove(&mut self, id: u64) -> Option<Kept> {
        let kept = self.by_age.remove(&id)?;
        self.bytes -= weight(&kept.origin, &kept.connection);
        let ids = self.by_origin.get_mut(&kept.origin)?;
        ids.retain(|other| *other != id);
        if ids.is_empty() {
            self.by_origin.remove(&kept.origin);
        }
        Some(kept)
    }

    /// Closes connections while the oldest has expired, or they are more than `most`, or hold too much memory.
    fn trim(&mut self, most: usize) {
        let now = Instant::now();
        while let Some((&first, oldest)) = self.by_age.first_key_value()
            && (self.by_age.len() > most || self.bytes > MAX_IDLE_BYTES || oldest.expires <= now)
        {
            let has_tenure = now < oldest.expires.min(oldest.since + TENURE);
            let newest = self.by_age.last_key_value().map(|(id, _)| *id);
            self.remove(newest.filter(|_| has_tenure).unwrap_or(first));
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

    pub(crate) fn keep(self, origin: Origin, mut connection: Connection, at_most: Duration) {
        // This also takes the socket's waker back, which would keep the memory of a task that has ended.
        if !connection.is_quiet() {
            return;
        }
        let mut idle = lock(&self.pool.idle);
        let (id, since) = (idle.next_id, Instant::now());
        idle.next_id += 1;
        idle.bytes += weight(&origin, &connection);
        idle.by_origin.entry(origin.clone()).or_default().push(id);
        idle.by_age.insert(id, Kept { origin, connection, since, expires: since + at_most });
        idle.trim(usize::MAX);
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
    async fn a_connection_past_the_limit_is_kept_only_in_the_place_of_an_old_one() {
        let (pool, most) = (Pool::new(10_000), 409);
        for number in 0..=most {
            assert_eq!(keep(&pool, number).await, number < most);
        }
        tokio::time::advance(TENURE).await;
        assert!(keep(&pool, most).await);
        assert_eq!(lock(&pool.idle).by_age.len(), most);
    }

    #[tokio::test(start_paused = true)]
    async fn more_hosts_than_sockets_still_find_most_of_their_connections() {
        let pool = Pool::new(10);
        for number in 0..12 {
            pool.reserve(1).await.make_room();
            keep(&pool, number).await;
        }
        assert_eq!(Vec::from_iter(lock(&pool.idle).by_age.keys().copied()), [0, 1, 2, 3, 4, 5, 6, 7, 8, 11]);
    }
}
