//! Cookies by RFC 6265, in bounded memory.

mod eviction;
pub(crate) mod file;
mod jar;
mod parse;
mod store;

use std::net::IpAddr;
use std::time::SystemTime;

pub(crate) use jar::{Jar, Sent};
pub use store::CookieStore;
use url::Url;

/// What a cookie costs in memory beyond its text.
const OVERHEAD: usize = 200;

pub(crate) struct Cookie {
    name: Box<[u8]>,
    value: Box<[u8]>,
    domain: String,
    subdomains: bool,
    path: String,
    https_only: bool,
    expires: Option<SystemTime>,
    source: Source,
    /// Set by a host that may not see the user's cookies, or in an earlier run. It never takes a secret one's place.
    untrusted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// No secret, and so the only kind that is stored.
    Site,
    /// Set for, or sent with, a request that carried secrets, so it may stand for them.
    Login,
    /// From the user's file, or set over such a cookie. Never evicted.
    User,
}

impl Cookie {
    fn size(&self) -> usize {
        OVERHEAD + self.name.len() + self.value.len() + self.domain.len() + self.path.len()
    }

    /// Its share of a `Cookie` header, with its separator.
    fn header_len(&self) -> usize {
        self.name.len() + self.value.len() + "=; ".len()
    }

    fn is_live(&self, now: SystemTime) -> bool {
        self.expires.is_none_or(|expires| expires > now)
    }

    fn is_secret(&self) -> bool {
        self.source != Source::Site
    }

    fn covers_host(&self, host: &str) -> bool {
        host == self.domain || self.subdomains && is_subdomain(host, &self.domain)
    }

    fn covers_path(&self, path: &str) -> bool {
        let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/');
        path.strip_prefix(&self.path).is_some_and(is_below)
    }

    fn goes_to(&self, url: &Url, host: &str) -> bool {
        self.covers_host(host)
            && self.covers_path(url.path())
            && (!self.https_only || url.scheme() == "https")
    }

    /// Whether a server could take this cookie for `other`, by the test that browsers apply to Secure ones.
    fn overlays(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.domain, &other.domain);
        self.name == other.name
            && (own == theirs || is_subdomain(own, theirs) || is_subdomain(theirs, own))
            && other.covers_path(&self.path)
    }
}

/// The names and values in a `Cookie` header.
pub(crate) fn pairs(header: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    header.split(|byte| *byte == b';').map(|pair| match memchr::memchr(b'=', pair) {
        Some(at) => (pair[..at].trim_ascii(), pair[at + 1..].trim_ascii()),
        None => (&[][..], pair.trim_ascii()),
    })
}

fn is_subdomain(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

fn site_of(host: &str) -> &str {
    if host.starts_with('[') || host.parse::<IpAddr>().is_ok() {
        return host;
    }
    psl::domain_str(host).unwrap_or(host)
}

#[cfg(test)]
mod tests;
