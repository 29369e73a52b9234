//! The read-only HTTP server under `serve` and `--listen`.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use crate::failure::Failure;

const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a request's head may take, and how long a connection is sure of its place when all are taken.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) type Request = hyper::Request<Incoming>;
pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// `[ADDR:]PORT`, on loopback unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    host: String,
    port: u16,
}

impl Address {
    pub(crate) fn loopback(port: u16) -> Self {
        Self { host: Ipv4Addr::LOCALHOST.to_string(), port }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "give a port up to 65535, or an address and a port, such as 9100 or [::1]:9100";
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        let port = port.parse().map_err(|_| ADVICE)?;
        let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        match host {
            "" => Ok(Self::loopback(port)),
            _ if is_name || literal(host).is_some() => Ok(Self { host: host.to_ascii_lowercase(), port }),
            _ => Err(ADVICE),
        }
    }
}

/// The address that a URL's host spells, unless it is a name.
fn literal(host: &str) -> Option<IpAddr> {
    match host.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => host.parse().ok().map(IpAddr::V4),
    }
}

/// What a request may call this server. Any other name may be one that a web page has pointed here, to read from it.
struct Names {
    given: String,
    bound: SocketAddr,
}

impl Names {
    fn admit(&self, authority: &str) -> bool {
        let Ok(authority) = authority.parse::<Authority>() else { return false };
        let host = authority.host();
        match literal(host) {
            _ if authority.as_str().contains('@') => false,
            Some(address) => address.is_loopback() || !self.bound.ip().is_loopback(),
            None => ["localhost", &self.given].iter().any(|name| name.eq_ignore_ascii_case(host)),
        }
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        let header = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
        let named = request.uri().authority().map(Authority::as_str).or(header);
        if !named.is_some_and(|named| self.admit(named)) {
            let advice =
                "The Host header must be localhost, this server's address, or the name given to --listen.";
            return Some(plain(StatusCode::FORBIDDEN, advice));
        }
        (!matches!(*request.method(), Method::GET | Method::HEAD)).then(|| {
            let mut refusal = plain(StatusCode::METHOD_NOT_ALLOWED, "This server is read-only.");
            refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
            refusal
        })
    }
}

pub(crate) struct Server {
    listener: TcpListener,
    names: Names,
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
        Ok(Self { listener, names: Names { given: host, bound } })
    }

    /// Where a browser on this machine finds it.
    pub(crate) fn url(&self) -> String {
        let mut address = self.names.bound;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("http://{address}/")
    }

    /// Answers until the future is dropped.
    pub(crate) async fn run<F>(self, answer: impl Fn(Request) -> F + Send + Sync + 'static) -> Infallible
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let shared = Arc::new((self.names, answer));
        let service =
            hyper::service::service_fn(move |request| {
                let shared = shared.clone();
                async move {
                    let (names, answer) = &*shared;
                    let mut response = match names.refusal(&request) {
                        Some(refusal) => refusal,
                        None => answer(request).await,
                    };
                    response.headers_mut().extend(COMMON_HEADERS.map(|(name, value)| {
                        (HeaderName::from_static(name), HeaderValue::from_static(value))
                    }));
                    Ok::<_, Infallible>(response)
                }
            });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
        http.half_close(true);

        let mut connections = Connections::default();
        loop {
            connections.make_room().await;
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    connections.add(http.serve_connection(TokioIo::new(stream), service.clone()));
                }
                // Such as too many open files, which passes.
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

#[derive(Default)]
struct Connections {
    tasks: JoinSet<hyper::Result<()>>,
    oldest_first: VecDeque<(Instant, AbortHandle)>,
}

impl Connections {
    fn add(&mut self, connection: impl Future<Output = hyper::Result<()>> + Send + 'static) {
        self.oldest_first.push_back((Instant::now(), self.tasks.spawn(connection)));
    }

    /// The oldest gives way in the end, so that clients that stop reading cannot lock others out.
    async fn make_room(&mut self) {
        loop {
            while self.tasks.try_join_next().is_some() {}
            self.oldest_first.retain(|(_, task)| !task.is_finished());
            if self.oldest_first.len() < MAX_CONNECTIONS {
                return;
            }
            let (since, oldest) = &self.oldest_first[0];
            if tokio::time::timeout_at(*since + PATIENCE, self.tasks.join_next()).await.is_err() {
                oldest.abort();
                self.oldest_first.pop_front();
            }
        }
    }
}

pub(crate) fn response(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}

pub(crate) fn plain(status: StatusCode, message: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_on_loopback_unless_it_says_otherwise() {
        for text in ["80", ":80", "127.0.0.1:80"] {
            assert_eq!(text.parse(), Ok(Address::loopback(80)));
        }
        assert_eq!("[::]:0".parse(), Ok(Address { host: "[::]".into(), port: 0 }));
        for text in ["", "localhost", "65536", "::1:80", "[::1]", "http://localhost:80", "a b:80"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn beyond_loopback_any_address_is_admitted_but_no_other_name() {
        let names = |bound: &str| Names { given: "crawler".into(), bound: bound.parse().unwrap() };
        let (inner, outer) = (names("127.0.0.1:80"), names("0.0.0.0:80"));
        for host in ["localhost", "LOCALHOST:8080", "127.0.0.1:80", "[::1]:80", "Crawler:80"] {
            assert!(inner.admit(host) && outer.admit(host), "{host}");
        }
        for host in ["192.0.2.1:80", "0.0.0.0", "[2001:db8::1]"] {
            assert!(!inner.admit(host) && outer.admit(host), "{host}");
        }
        for host in ["", "site.test", "localhost.site.test", "127.0.0.1.site.test", "site.test@localhost"] {
            assert!(!inner.admit(host) && !outer.admit(host), "{host}");
        }
    }
}
