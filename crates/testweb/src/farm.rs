//! Thousands of hosts behind one socket.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use tokio::net::TcpSocket;

use crate::server::{Hosts, Server};
use crate::{Authority, Hit, Hits, Reply};

const FIRST: u32 = Ipv4Addr::new(127, 64, 0, 1).to_bits();

/// Many hosts, numbered from 0, each at a loopback address of its own and all on one port.
///
/// It needs all of 127.0.0.0/8 to be local, as it is on Linux.
pub struct Farm {
    server: Server,
    hosts: usize,
}

/// The settings of a [`Farm`].
#[must_use]
pub struct FarmBuilder {
    hosts: usize,
    latency: Duration,
    authority: Option<Authority>,
}

impl Farm {
    /// Plans a farm of so many hosts.
    pub fn builder(hosts: usize) -> FarmBuilder {
        FarmBuilder { hosts, latency: Duration::ZERO, authority: None }
    }

    /// The full URL of `path` on one host.
    pub fn url(&self, host: usize, path: &str) -> String {
        self.server.url(Ipv4Addr::from_bits(FIRST + host as u32).into(), path)
    }

    /// The full URL of `path` on every host.
    pub fn urls(&self, path: &str) -> impl Iterator<Item = String> {
        (0..self.hosts).map(move |host| self.url(host, path))
    }

    /// The requests so far to one host.
    pub fn hits(&self, host: usize) -> Hits {
        self.server.hits(host)
    }

    /// How many requests all hosts have had.
    pub fn hit_count(&self) -> usize {
        self.server.hit_count()
    }
}

impl FarmBuilder {
    /// Delays every answer by this much more.
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Serves HTTPS.
    pub fn tls(self, authority: &Authority) -> Self {
        Self { authority: Some(authority.clone()), ..self }
    }

    /// Starts to answer every request with what `handler` makes of it and its host's number.
    pub fn start(self, handler: impl Fn(usize, &Hit) -> Reply + Send + Sync + 'static) -> Farm {
        let Self { hosts, latency, authority } = self;
        let socket = TcpSocket::new_v4().expect("a socket");
        // Only the wildcard address covers every host. Where the socket cannot be tied to the
        // loopback device, `host_at` still turns away whatever came by another one.
        #[cfg(target_os = "linux")]
        let _ = socket.bind_device(Some(b"lo"));
        socket.bind((Ipv4Addr::UNSPECIFIED, 0).into()).expect("a free port");
        let answer = Box::new(move |host, hit: &Hit| {
            let reply = handler(host, hit);
            Reply { delay: reply.delay + latency, ..reply }
        });
        Farm {
            server: Server::start(socket, Hosts { find: host_at, count: hosts, answer, authority }),
            hosts,
        }
    }
}

fn host_at(address: IpAddr) -> Option<usize> {
    match address {
        IpAddr::V4(address) if address.is_loopback() => Some(address.to_bits().checked_sub(FIRST)? as usize),
        _ => None,
    }
}
