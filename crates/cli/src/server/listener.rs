//! Accepts connections, and gives each request that passes the guards to a handler.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::address::{Address, AllowedHosts};
use super::connections::Connections;
use super::messages::{Request, Response};
use crate::exit::Failure;

/// The largest request head: room for any URL and cookies that a browser sends.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a request's head may take, so that a silent client soon frees its connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    listener: TcpListener,
    hosts: AllowedHosts,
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
        Ok(Self { listener, hosts: AllowedHosts { given: host, bound } })
    }

    /// Where a browser on this machine finds it.
    pub(crate) fn url(&self) -> String {
        let mut address = self.hosts.bound;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("http://{address}/")
    }

    /// Answers until the future is dropped.
    pub(crate) async fn run<F>(self, handler: impl Fn(Request) -> F + Send + Sync + 'static) -> Infallible
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let shared = Arc::new((self.hosts, handler));
        let service =
            hyper::service::service_fn(move |request| {
                let shared = shared.clone();
                async move {
                    let (hosts, handler) = &*shared;
                    let mut response = match hosts.refusal(&request) {
                        Some(refusal) => refusal,
                        None => handler(request).await,
                    };
                    response.headers_mut().extend(COMMON_HEADERS.map(|(name, value)| {
                        (HeaderName::from_static(name), HeaderValue::from_static(value))
                    }));
                    Ok::<_, Infallible>(response)
                }
            });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
        http.half_close(true);

        let mut connections = Connections::default();
        loop {
            connections.make_room().await;
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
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
