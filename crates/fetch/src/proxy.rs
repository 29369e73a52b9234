//! Choosing a proxy, and opening a tunnel through it.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue, StatusCode};
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_socks::TargetAddr;
use tokio_socks::tcp::Socks5Stream;
use url::{Host, Url};

use crate::head::StatusLine;
use crate::pool::Socket;
use crate::route::{Origin, literal};
use crate::{ConfigError, Error, ErrorKind, Proxy};

const MAX_CONNECT_ANSWER: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Proxies {
    http: Option<Arc<ProxyServer>>,
    https: Option<Arc<ProxyServer>>,
    /// Intercepts all but the hosts in `no_proxy`.
    filter: Option<Matcher>,
}

impl Proxies {
    pub(crate) fn new(
        setting: &Proxy,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        match setting {
            Proxy::None => Ok(Self::default()),
            Proxy::Url(text) => {
                let proxy = Some(Arc::new(ProxyServer::parse(text, "the proxy URL")?));
                Ok(Self { http: proxy.clone(), https: proxy, filter: None })
            }
            Proxy::Environment => {
                let first = |names: &[&str]| {
                    let mut spellings =
                        names.iter().flat_map(|name| [(*name).to_owned(), name.to_uppercase()]);
                    spellings.find_map(|name| Some((variable(&name).filter(|v| !v.trim().is_empty())?, name)))
                };
                let exempt = first(&["no_proxy"]).map(|(list, _)| list);
                if exempt.iter().flat_map(|list| list.split(',')).any(|entry| entry.trim() == "*") {
                    return Ok(Self::default());
                }
                let proxy = |name| {
                    first(&[name, "all_proxy"])
                        .map(|(text, name)| ProxyServer::parse(&text, &name).map(Arc::new))
                        .transpose()
                };
                let filter =
                    |list: String| Matcher::builder().all("proxy").no(list.replace("*.", ".")).build();
                Ok(Self {
                    http: proxy("http_proxy")?,
                    https: proxy("https_proxy")?,
                    filter: exempt.map(filter),
                })
            }
        }
    }

    pub(crate) fn to(&self, origin: &Origin) -> Option<Arc<ProxyServer>> {
        let proxy = if origin.tls { &self.https } else { &self.http }.as_ref()?;
        let exempt = self.filter.as_ref().is_some_and(|filter| {
            format!("http://{}/", origin.host).parse().is_ok_and(|uri| filter.intercept(&uri).is_none())
        });
        (!exempt).then(|| proxy.clone())
    }
}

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
    fn parse(text: &str, source: &str) -> Result<Self, ConfigError> {
        let bad = |cause: &dyn fmt::Display| {
            ConfigError(format!("cannot use {source}: {cause}; write http://HOST:PORT or socks5://HOST:PORT"))
        };
        let text = text.trim();
        let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
        let url = url.map_err(|cause| bad(&cause))?;
        let host = Host::parse(url.host_str().unwrap_or_default()).map_err(|cause| bad(&cause))?;
        let unescape = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = (!url.username().is_empty() || url.password().is_some())
            .then(|| (unescape(url.username()), unescape(url.password().unwrap_or_default())));
        let protocol = match url.scheme() {
            "http" | "https" => Protocol::Http {
                authorization: login.and_then(|(user, password)| {
                    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))).try_into().ok()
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
pub(crate) fn is_own_answer(status: StatusCode, headers: &HeaderMap) -> bool {
    let says = |name, words| {
        headers.get_all(name).iter().any(|value| value.to_str().is_ok_and(|text| text.contains(words)))
    };
    let is_marked =
        || says("proxy-status", "error=") || says("server", "tinyproxy") || says("x-squid-error", "ERR_");
    status == StatusCode::PROXY_AUTHENTICATION_REQUIRED || status.as_u16() >= 400 && is_marked()
}

pub(crate) fn refusal(status: u16) -> Error {
    let advice =
        if matches!(status, 401 | 407) { "; check the user and password in the proxy URL" } else { "" };
    Error::new(ErrorKind::Unreachable, format!("refused with status {status}{advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(variables: &[(&str, &str)]) -> Result<Proxies, ConfigError> {
        Proxies::new(&Proxy::Environment, |name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        })
    }

    fn chosen(variables: &[(&str, &str)], url: &str) -> Option<String> {
        let origin = Origin::of(&url.parse().unwrap()).unwrap();
        from(variables).unwrap().to(&origin).map(|proxy| format!("{proxy:?}"))
    }

    #[test]
    fn each_scheme_has_its_variable() {
        let variables =
            [("http_proxy", "a:1"), ("HTTP_PROXY", "b:2"), ("https_proxy", ""), ("ALL_PROXY", "socks5://c")];
        assert_eq!(chosen(&variables, "http://site.test/").unwrap(), "proxy a:1");
        assert_eq!(chosen(&variables, "https://site.test/").unwrap(), "proxy c:1080");
        assert_eq!(chosen(&variables[..2], "https://site.test/"), None);
    }

    #[test]
    fn no_proxy_exempts_domains_and_networks() {
        let variables = [("all_proxy", "a:1"), ("NO_PROXY", "site.test, *.other.test,127.0.0.0/8,::1")];
        for host in ["site.test", "www.site.test", "a.other.test", "127.1.2.3", "[::1]"] {
            assert_eq!(chosen(&variables, &format!("http://{host}/")), None, "{host}");
        }
        assert!(chosen(&variables, "http://mysite.test/").is_some());
        assert_eq!(chosen(&[("all_proxy", "a:1"), ("no_proxy", "*")], "http://127.0.0.1/"), None);
    }

    #[test]
    fn a_bad_variable_is_named_but_not_shown() {
        let error = from(&[("HTTPS_PROXY", "ftp://me:hunter2@a")]).err().unwrap().to_string();
        assert!(error.contains("HTTPS_PROXY") && !error.contains("hunter2"), "{error}");
    }
}
