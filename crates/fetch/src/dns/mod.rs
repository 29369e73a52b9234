//! Names to addresses: a cache, and the lookups that fill it.
//!
//! A lookup runs in a task of its own, so nobody has to wait for it, and all who do share it.

mod answer;
mod direct;
mod hosts_file;
mod system;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};
use url::Host;

use self::answer::{Answer, no_such_name};
use self::direct::Direct;
use self::hosts_file::HostsFile;
use crate::pool::Pool;
use crate::{Error, ErrorKind, lock};

const MAX_NAMES: usize = 50_000;
/// For how long a result that may not be cached waits for the one who asked for it.
const MAX_UNREAD: Duration = Duration::from_secs(600);
/// With more lookups than this going on or waiting to, callers are made to wait too.
const MAX_UNATTENDED: usize = 8192;

pub(crate) struct Dns {
    hosts_file: HostsFile,
    direct: Direct,
    pool: Arc<Pool>,
    /// Bound the lookups of names that have not resolved before, and apart from them of those that have.
    new_names: Semaphore,
    known_names: Semaphore,
    cache: Mutex<HashMap<Box<str>, Entry>>,
}

enum Entry {
    Pending(Pending),
    Done { result: Result<Answer, Error>, at: Instant, is_read: bool },
}

#[derive(Clone)]
struct Pending {
    since: Instant,
    /// Its sender is dropped when the lookup ends.
    ended: watch::Receiver<()>,
}

impl Entry {
    /// Whether it is of use to a caller who `asked` at that time.
    fn serves(&self, asked: Instant) -> bool {
        match self {
            Self::Pending(pending) => pending.ended.has_changed().is_ok(),
            Self::Done { at, is_read: false, .. } => asked < *at + MAX_UNREAD,
            Self::Done { at, result, .. } => {
                asked < *at + result.as_ref().map_or(Duration::ZERO, |it| it.lifetime)
            }
        }
    }
}

impl Dns {
    pub(crate) fn new(name_server: Option<SocketAddr>, pool: Arc<Pool>) -> Arc<Self> {
        Arc::new(Self {
            hosts_file: HostsFile::default(),
            direct: Direct::new(name_server),
            // Each holds a socket, and must leave some for exchanges.
            new_names: Semaphore::new((pool.cap() / 3 * 2).max(1)),
            known_names: Semaphore::new((pool.cap() / 12).max(1)),
            pool,
            cache: Mutex::default(),
        })
    }

    /// At least one address, IPv4 first.
    pub(crate) async fn resolve(
        self: &Arc<Self>,
        host: &Host,
        timeout: Duration,
    ) -> Result<Vec<IpAddr>, Error> {
        let name = match host {
            Host::Ipv4(address) => return Ok(vec![(*address).into()]),
            Host::Ipv6(address) => return Ok(vec![(*address).into()]),
            Host::Domain(name) => name.as_str(),
        };
        let asked = Instant::now();
        loop {
            let mut pending = match self.find_or_start(&mut lock(&self.cache), name, asked) {
                Entry::Pending(pending) => pending.clone(),
                Entry::Done { result, is_read, .. } => {
                    *is_read = true;
                    return result.clone().map(|answer| answer.addresses);
                }
            };
            if timeout_at(asked + timeout, pending.ended.changed()).await.is_err() {
                return Err(Error::new(ErrorKind::Unreachable, format!("cannot look up {name}: timed out")));
            }
        }
    }

    /// For how long the lookup of `name` has been going on, unless it ends within `patience` of its start.
    pub(crate) async fn prefetch(self: &Arc<Self>, name: &str, patience: Duration) -> Option<Duration> {
        let mut pending = match self.find_or_start(&mut lock(&self.cache), name, Instant::now()) {
            Entry::Pending(pending) => pending.clone(),
            Entry::Done { .. } => return None,
        };
        // Each lookup holds one reference.
        let is_crowded = Arc::strong_count(self) > MAX_UNATTENDED;
        let from = if is_crowded { Instant::now() + MAX_UNREAD } else { pending.since };
        timeout_at(from + patience, pending.ended.changed()).await.err().map(|_| pending.since.elapsed())
    }

    /// Has the name looked up again, since its addresses lead nowhere. They may be only half of the answer.
    pub(crate) fn forget(&self, host: &Host) {
        if let Host::Domain(name) = host
            && let Some(Entry::Done { result: Ok(answer), .. }) = lock(&self.cache).get_mut(name.as_str())
        {
            answer.lifetime = Duration::ZERO;
        }
    }

    fn find_or_start<'a>(
        self: &Arc<Self>,
        cache: &'a mut HashMap<Box<str>, Entry>,
        name: &str,
        asked: Instant,
    ) -> &'a mut Entry {
        if !cache.get(name).is_some_and(|entry| entry.serves(asked)) {
            let is_known = matches!(cache.get(name), Some(Entry::Done { result: Ok(_), .. }));
            if cache.len() >= MAX_NAMES {
                let mut kept = 0..MAX_NAMES / 2;
                cache.retain(|_, entry| {
                    entry.serves(asked) && (matches!(entry, Entry::Pending(_)) || kept.next().is_some())
                });
            }
            let (end, ended) = watch::channel(());
            cache.insert(name.into(), Entry::Pending(Pending { since: Instant::now(), ended }));
            let (dns, name) = (self.clone(), Box::<str>::from(name));
            tokio::spawn(async move {
                let result = dns.look_up(&name, is_known).await;
                lock(&dns.cache).insert(name, Entry::Done { result, at: Instant::now(), is_read: false });
                drop(end);
            });
        }
        cache.get_mut(name).expect("it was there, or has been put there")
    }

    async fn look_up(&self, name: &str, is_known: bool) -> Result<Answer, Error> {
        let bare = name.strip_suffix('.').unwrap_or(name);
        if bare.len() > 253 || bare.split('.').any(|label| !(1..=63).contains(&label.len())) {
            return Err(Error::new(ErrorKind::NoSuchName, format!("{name} is not a possible host name")));
        }
        let mut listed = self.hosts_file.addresses(bare);
        if listed.is_empty() && is_localhost(name) {
            listed = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        }
        if !listed.is_empty() {
            return Answer::of(name, listed, system::LIFETIME);
        }

        let _turn = if is_known { &self.known_names } else { &self.new_names }.acquire().await;
        if !self.direct.is_chosen() {
            let mut slot = self.pool.reserve(1).await;
            slot.make_room();
            match system::look_up(name).await {
                Ok(None) if !system::asks_dns_for(name) => {}
                found => return found?.ok_or_else(|| no_such_name(name)),
            }
        }
        // One socket for each address family.
        let mut slot = self.pool.reserve(2).await;
        slot.make_room();
        // Boxed, because the resolver's future is large and seldom needed.
        Box::pin(self.direct.look_up(name)).await
    }
}

/// Whether `name` always means this machine (RFC 6761).
pub(crate) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}
