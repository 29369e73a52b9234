//! The read-only HTTP server under `serve` and `--listen`.

mod connections;
mod names;

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use connections::Connections;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
pub(crate) use names::Address;
use names::Names;
use tokio::net::TcpListener;

use crate::failure::Failure;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a request's head may take, and how long a connection is sure of its place when all are taken.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) type Request = hyper::Request<Incoming>;
pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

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
