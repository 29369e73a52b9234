//! Where the server listens, and what a request may call it.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode};

use super::messages::{Head, Request, Response, header_text, plain};

/// `[ADDR:]PORT`, on loopback unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub(super) host: String,
    pub(super) port: u16,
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

/// What a request that was not [refused](AllowedHosts::refusal) calls this server.
pub(super) fn host_and_port(request: &Head) -> (String, Option<u16>) {
    let named = request.uri.authority().cloned().or_else(|| header_text(request, "host")?.parse().ok());
    named.map(|named| (named.host().to_ascii_lowercase(), named.port_u16())).unwrap_or_default()
}

/// What a request may call this server. Any other name may be one that a web page has pointed here, to read from it.
#[derive(Clone)]
pub(super) struct AllowedHosts {
    pub(super) given: String,
    pub(super) bound: SocketAddr,
}

impl AllowedHosts {
    fn allows(&self, authority: &str) -> bool {
        let Ok(authority) = authority.parse::<Authority>() else { return false };
        let host = authority.host();
        match literal(host) {
            _ if authority.as_str().contains('@') => false,
            Some(address) => address.is_loopback() || !self.bound.ip().is_loopback(),
            None => ["localhost", &self.given].iter().any(|name| name.eq_ignore_ascii_case(host)),
        }
    }

    pub(super) fn refusal(&self, request: &Request) -> Option<Response> {
        let header = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
        let named = request.uri().authority().map(Authority::as_str).or(header);
        if !named.is_some_and(|named| self.allows(named)) {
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
        let names = |bound: &str| AllowedHosts { given: "crawler".into(), bound: bound.parse().unwrap() };
        let inner = names("127.0.0.1:80");
        let outer = names("0.0.0.0:80");
        for host in ["localhost", "LOCALHOST:8080", "127.0.0.1:80", "[::1]:80", "Crawler:80"] {
            assert!(inner.allows(host) && outer.allows(host), "{host}");
        }
        for host in ["192.0.2.1:80", "0.0.0.0", "[2001:db8::1]"] {
            assert!(!inner.allows(host) && outer.allows(host), "{host}");
        }
        for host in ["", "site.test", "localhost.site.test", "127.0.0.1.site.test", "site.test@localhost"] {
            assert!(!inner.allows(host) && !outer.allows(host), "{host}");
        }
    }
}
