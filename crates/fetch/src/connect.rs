//! Opening a connection along a route.

use std::net::{IpAddr, SocketAddr};
use std::sync::Mutex;
use std::time::Duration;

use foldhash::HashSet;
use http::Version;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};

use crate::connection::Connection;
use crate::route::{Route, Via};
use crate::socket::Socket;
use crate::tls::{Handshake, Tls};
use crate::{Error, ErrorKind, lock};

/// How long an address may take while others wait to be tried.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_REMEMBERED_FAILURES: usize = 10_000;

pub(crate) struct Connector {
    pub(crate) tls: Tls,
    failed: Mutex<HashSet<SocketAddr>>,
}

impl Connector {
    pub(crate) fn new(tls: Tls) -> Self {
        Self { tls, failed: Mutex::default() }
    }

    /// Moves addresses that could not be reached last time to the end.
    pub(crate) fn order(&self, addresses: &mut [IpAddr], port: u16) {
        if addresses.len() > 1 {
            let failed = lock(&self.failed);
            addresses.sort_by_key(|address| failed.contains(&SocketAddr::new(*address, port)));
        }
    }

    /// `first_hop` holds the addresses of the route's proxy, or else of its origin.
    pub(crate) async fn connect(
        &self,
        route: &Route,
        first_hop: &[IpAddr],
        offers_http2: bool,
        deadline: Instant,
    ) -> Result<Connection, Error> {
        let origin = &route.origin;
        let (socket, peer) = self.open(route, first_hop, deadline).await?;
        if !origin.tls {
            return Ok(Connection::http1(socket, peer));
        }
        match self.tls.handshake(socket, &origin.host, offers_http2, deadline).await? {
            Handshake::Done(socket, Version::HTTP_2) => Connection::http2(socket, peer, deadline).await,
            Handshake::Done(socket, _) => Ok(Connection::http1(socket, peer)),
            Handshake::Declined(error) => {
                let Ok((socket, _)) = self.open(route, first_hop, deadline).await else { return Err(error) };
                Err(self.tls.blame_key(socket, &origin.host, deadline).await.unwrap_or(error))
            }
        }
    }

    /// A socket that leads to the origin, and its peer unless that is a proxy.
    async fn open(
        &self,
        route: &Route,
        first_hop: &[IpAddr],
        deadline: Instant,
    ) -> Result<(Box<dyn Socket>, Option<IpAddr>), Error> {
        let origin = &route.origin;
        Ok(match &route.via {
            Via::Direct(_) => {
                let (socket, peer) = self.dial(first_hop, origin.port, deadline).await?;
                (socket, Some(peer))
            }
            Via::Proxy(proxy) => {
                let through = async {
                    let (mut socket, _) = self.dial(first_hop, proxy.origin.port, deadline).await?;
                    if proxy.origin.tls {
                        socket = match self.tls.handshake(socket, &proxy.origin.host, false, deadline).await?
                        {
                            Handshake::Done(socket, _) => socket,
                            Handshake::Declined(error) => return Err(error),
                        };
                    }
                    timeout_at(deadline, proxy.tunnel(socket, origin))
                        .await
                        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Unreachable, "timed out")))
                };
                (through.await.map_err(|cause| proxy.blame(&cause))?, None)
            }
        })
    }

    /// Tries one address at a time, so that an exchange never holds two sockets.
    async fn dial(
        &self,
        addresses: &[IpAddr],
        port: u16,
        deadline: Instant,
    ) -> Result<(Box<dyn Socket>, IpAddr), Error> {
        let mut first_error = None;
        for (index, &ip) in addresses.iter().enumerate() {
            let address = SocketAddr::new(ip, port);
            let now = Instant::now();
            if index > 0 && now >= deadline {
                break;
            }
            let is_last = index + 1 == addresses.len();
            let until = if is_last { deadline } else { now + PATIENCE.min((deadline - now) / 2) };
            let cause = match timeout_at(until, TcpStream::connect(address)).await {
                Ok(Ok(socket)) => {
                    // The request would otherwise wait for the last TLS handshake message's ACK.
                    let _ = socket.set_nodelay(true);
                    if addresses.len() > 1 {
                        lock(&self.failed).remove(&address);
                    }
                    return Ok((Box::new(socket), ip));
                }
                Ok(Err(cause)) => cause,
                Err(elapsed) => elapsed.into(),
            };
            let mut error =
                Error::io(ErrorKind::Unreachable, format_args!("cannot connect to {address}"), &cause);
            // For IPv4 this means that ports ran out; for IPv6, that this machine has none of it.
            if ip.is_ipv6() && cause.kind() == std::io::ErrorKind::AddrNotAvailable {
                error = error.with_kind(ErrorKind::Unreachable);
            }
            if error.kind() == ErrorKind::Local {
                return Err(error);
            }
            if addresses.len() > 1 {
                let mut failed = lock(&self.failed);
                if failed.len() >= MAX_REMEMBERED_FAILURES {
                    failed.clear();
                }
                failed.insert(address);
            }
            first_error.get_or_insert(error);
        }
        Err(first_error.unwrap_or_else(|| Error::new(ErrorKind::Unreachable, "no address to connect to")))
    }
}
