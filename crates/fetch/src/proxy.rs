//! One proxy, and opening a tunnel through it.

use std::fmt;

use data_encoding::BASE64;
use http::header::RETRY_AFTER;
use http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_socks::TargetAddr;
use tokio_socks::tcp::Socks5Stream;
use url::{Host, Position, Url};

use crate::head::StatusLine;
use crate::route::{Origin, literal};
use crate::socket::Socket;
use crate::{ConfigError, Error, ErrorKind};

const MAX_CONNECT_ANSWER: usize = 16 << 10;

pub(crate) struct ProxyServer {
    pub(crate) origin: Origin,
    protocol: Protocol,
}

enum Protocol {
    Http { authorization: Option<HeaderValue> },
    Socks5 { login: Option<(String, String)> },
}

impl fmt::Debug for ProxyServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "proxy {}:{}", self.origin.host, self.origin.port)
    }
}

impl ProxyServer {
    /// Errors name `source` and never quote `text`, which may hold a password.
    pub(crate) fn parse(text: &str, source: &str) -> Result<Self, ConfigError> {
        let bad = |cause: &dyn fmt::Display| {
            ConfigError(format!("cannot use {source}: {cause}; write http://HOST:PORT or socks5://HOST:PORT"))
        };
        let text = text.trim();
        let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
        let url = url.map_err(|cause| bad(&cause))?;
        if url[Position::BeforePath..].contains('@') {
            return Err(bad(&"a / ? or # in its password must be escaped, as %2F %3F %23"));
        }
        let host = Host::parse(url.host_str().unwrap_or_default()).map_err(|cause| bad(&cause))?;
        let unescape = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = (!url.username().is_empty() || url.password().is_some())
            .then(|| (unescape(url.username()), unescape(url.password().unwrap_or_default())));
        let protocol = match url.scheme() {
            "http" | "https" => Protocol::Http {
                authorization: login.and_then(|(user, password)| {
                    format!("Basic {}", BASE64.encode(format!("{user}:{password}").as_bytes()))
                        .try_into()
                        .ok()
                }),
            },
            "socks" | "socks5" | "socks5h" => Protocol::Socks5 { login },
            _ => return Err(bad(&"its scheme is not supported")),
        };
        let port = url.port_or_known_default().unwrap_or(1080);
        Ok(Self { origin: Origin { tls: url.scheme() == "https", host, port }, protocol })
    }

    pub(crate) fn speaks_http(&self) -> bool {
        matches!(self.protocol, Protocol::Http { .. })
    }

    pub(crate) fn authorization(&self) -> Option<&HeaderValue> {
        match &self.protocol {
            Protocol::Http { authorization } => authorization.as_ref(),
            Protocol::Socks5 { .. } => None,
        }
    }

    /// Trouble with the proxy says nothing about the site: not even that its name is wrong.
    pub(crate) fn blame(&self, cause: &Error) -> Error {
        let kind = if cause.kind() == ErrorKind::Local { ErrorKind::Local } else { ErrorKind::Unreachable };
        Error::new(kind, format!("{self:?}: {cause}"))
    }

    /// Readies a connection to the proxy for requests to `target`.
    pub(crate) async fn tunnel(
        &self,
        mut socket: Box<dyn Socket>,
        target: &Origin,
    ) -> Result<Box<dyn Socket>, Error> {
        match &self.protocol {
            Protocol::Http { .. } if !target.tls => Ok(socket),
            Protocol::Http { .. } => {
                let status = self.ask_to_connect(&mut socket, target).await;
                match status.map_err(|cause| Error::io(ErrorKind::Unreachable, "no tunnel", &cause))? {
                    200..=299 => Ok(socket),
                    status => Err(refusal(status)),
                }
            }
            Protocol::Socks5 { login } => {
                let target = match literal(&target.host) {
                    Some(address) => TargetAddr::Ip((address, target.port).into()),
                    None => TargetAddr::Domain(target.host.to_string().into(), target.port),
                };
                if matches!(&target, TargetAddr::Domain(name, _) if name.len() > 255) {
                    return Err(Error::new(ErrorKind::Unreachable, "the host name is too long for SOCKS5"));
                }
                match login {
                    None => Socks5Stream::connect_with_socket(socket, target).await,
                    Some((user, password)) => {
                        Socks5Stream::connect_with_password_and_socket(socket, target, user, password).await
                    }
                }
                .map(Socks5Stream::into_inner)
                .map_err(|cause| Error::new(ErrorKind::Unreachable, cause.to_string()))
            }
        }
    }

    async fn ask_to_connect(&self, socket: &mut Box<dyn Socket>, target: &Origin) -> std::io::Result<u16> {
        let authority = format!("{}:{}", target.host, target.port);
        let mut request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n").into_bytes();
        if let Some(value) = self.authorization() {
            request.extend([b"Proxy-Authorization: ", value.as_bytes(), b"\r\n"].concat());
        }
        request.extend(b"\r\n");
        socket.write_all(&request).await?;
        socket.flush().await?;
        // The client speaks first in TLS, so nothing follows this head.
        let mut answer = Vec::with_capacity(512);
        while crate::head::end(&answer, 0).is_none() {
            if answer.len() > MAX_CONNECT_ANSWER || socket.read_buf(&mut answer).await? == 0 {
                return Err(std::io::Error::other("no complete answer to CONNECT"));
            }
        }
        let line =
            StatusLine::parse(&answer).ok_or_else(|| std::io::Error::other("the answer is not HTTP"))?;
        Ok(line.status)
    }
}

/// Whether a forwarding proxy made this answer itself. Taken for the site's, its 401 or 403 would be
/// archived, and would read as "there is no robots.txt". Beyond 407 and RFC 9209, each has its own mark.
///
/// A site's CDN leaves the same marks, so an answer that asks for a wait always counts as the site's.
pub(crate) fn is_own_answer(status: StatusCode, headers: &HeaderMap) -> bool {
    let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let is_marked = || {
        texts("proxy-status").next_back().is_some_and(last_hop_failed)
            || texts("server").any(|text| text.contains("tinyproxy"))
            || texts("x-squid-error").any(|text| text.contains("ERR_"))
    };
    match status.as_u16() {
        407 => true,
        ..400 | 429 => false,
        408 | 500.. if headers.contains_key(RETRY_AFTER) => false,
        _ => is_marked(),
    }
}

/// Whether the last member of a `Proxy-Status`, the intermediary nearest to us, made the answer because of an error.
fn last_hop_failed(proxy_status: &str) -> bool {
    // Strings may hold commas and semicolons, and say nothing that is needed here.
    let bare: String = proxy_status.replace(r"\\", "").replace(r#"\""#, "").split('"').step_by(2).collect();
    let member = bare.rsplit(',').next().unwrap_or_default();
    let has = |key| member.split(';').skip(1).any(|parameter| parameter.trim().starts_with(key));
    has("error=") && !has("received-status=")
}

pub(crate) fn refusal(status: u16) -> Error {
    let advice =
        if matches!(status, 401 | 407) { "; check the user and password in the proxy URL" } else { "" };
    Error::new(ErrorKind::Unreachable, format!("refused with status {status}{advice}"))
}
