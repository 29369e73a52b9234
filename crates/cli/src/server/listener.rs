//! Accepts connections, and gives each request that passes the guards to a handler.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::header::HeaderValue;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

use super::address::{Address, AllowedHosts};
use super::connections::Connections;
use super::messages::{Request, Response};
use crate::exit::Failure;

/// The largest request head: room for any URL and cookies that a browser sends.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a request's head may take, so that a silent client soon frees its connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PORTS_TRIED: usize = 1000;

pub(crate) struct Server {
    listener: TcpListener,
    port: u16,
    siblings: Siblings,
}

/// Opens more ports on a server's address, with its guards and within its limit of connections.
#[derive(Clone)]
pub(crate) struct Siblings {
    hosts: AllowedHosts,
    connections: Arc<Mutex<Connections>>,
}

impl Siblings {
    pub(crate) fn first_port(&self) -> u16 {
        self.hosts.bound.port()
    }

    /// The first free port after the first server's, so that it is the same from run to run and can be forwarded.
    pub(crate) fn open_next(&self) -> io::Result<Server> {
        let mut ports = (self.first_port()..=u16::MAX).skip(1).take(MAX_PORTS_TRIED);
        ports.find_map(|port| self.open(port).ok()).map_or_else(|| self.open_any(), Ok)
    }

    pub(crate) fn open_any(&self) -> io::Result<Server> {
        self.open(0)
    }

    fn open(&self, port: u16) -> io::Result<Server> {
        let listener = std::net::TcpListener::bind((self.hosts.bound.ip(), port))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        Ok(Server { listener: TcpListener::from_std(listener)?, port, siblings: self.clone() })
    }

    /// Where a browser on this machine finds this port.
    pub(crate) fn origin(&self, port: u16) -> String {
        let address = match self.hosts.bound.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        };
        format!("http://{}", SocketAddr::new(address, port))
    }
}

impl Server {
    pub(crate) async fn bind(Address { host, port }: Address) -> Result<Self, Failure> {
        let failure = |cause: io::Error| {
            let advice = match cause.kind() {
                ErrorKind::AddrInUse => {
                    "the port is in use; choose another, or 0 for any that is free".into()
                }
                _ => format!("{cause}; give --listen an address of this machine and a port that you may use"),
            };
            Failure::error(format!("cannot listen on {host}:{port}: {advice}"))
        };
        let listener = TcpListener::bind(format!("{host}:{port}")).await.map_err(failure)?;
        let bound = listener.local_addr().map_err(failure)?;
        if !bound.ip().is_loopback() {
            tracing::warn!("whoever can reach {bound} can read what is served there, with no password");
        }
        let siblings = Siblings { hosts: AllowedHosts { given: host, bound }, connections: Arc::default() };
        Ok(Self { listener, port: bound.port(), siblings })
    }

    /// Where a browser on this machine finds it.
    pub(crate) fn url(&self) -> String {
        self.siblings.origin(self.port) + "/"
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    pub(crate) fn siblings(&self) -> Siblings {
        self.siblings.clone()
    }

    /// Answers until the future is dropped.
    pub(crate) async fn run<F>(self, handler: impl Fn(Request) -> F + Send + Sync + 'static) -> Infallible
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let shared = Arc::new((self.siblings.hosts, handler));
        let service = hyper::service::service_fn(move |request| {
            let shared = shared.clone();
            async move {
                let (hosts, handler) = &*shared;
                let mut response = match hosts.refusal(&request) {
                    Some(refusal) => refusal,
                    None => handler(request).await,
                };
                for (name, value) in COMMON_HEADERS {
                    response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
        http.half_close(true);

        loop {
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    let mut connections = self.siblings.connections.lock().await;
                    connections.make_room().await;
                    connections.add(http.serve_connection(TokioIo::new(stream), service.clone()));
                }
                // Accepting fails for reasons that pass, such as too many open files.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

const COMMON_HEADERS: [(&str, &str); 3] = [
    ("cache-control", "no-cache"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
];
