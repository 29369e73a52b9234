//! A cookie jar by RFC 6265, in bounded memory.

pub(crate) mod file;
mod parse;

use std::cmp::Reverse;
use std::net::IpAddr;
use std::time::SystemTime;

use foldhash::HashMap;
use url::Url;

const MAX_SITE_COOKIES: usize = 180;
const MAX_SITE_BYTES: usize = 64 << 10;
const MAX_JAR_BYTES: usize = 16 << 20;
/// What a cookie costs beyond its text.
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
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Site,
    /// Set in answer to a request that carried secrets, so it may stand for them.
    Login,
    /// From the user's file, or set over such a cookie. Never evicted.
    User,
}

impl Cookie {
    fn size(&self) -> usize {
        OVERHEAD + self.name.len() + self.value.len() + self.domain.len() + self.path.len()
    }

    fn is_live(&self, now: SystemTime) -> bool {
        self.expires.is_none_or(|expires| expires > now)
    }

    fn goes_to(&self, url: &Url, host: &str) -> bool {
        let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/');
        (host == self.domain || self.subdomains && is_subdomain(host, &self.domain))
            && url.path().strip_prefix(&self.path).is_some_and(is_below)
            && (!self.https_only || url.scheme() == "https")
    }
}

/// The value of a `Cookie` header.
pub(crate) struct Sent {
    pub(crate) value: Vec<u8>,
    pub(crate) secret: bool,
}

#[derive(Default)]
pub(crate) struct Jar {
    /// By registrable domain.
    sites: HashMap<String, Site>,
    bytes: usize,
    clock: u64,
}

#[derive(Default)]
struct Site {
    /// Oldest first.
    cookies: Vec<Cookie>,
    last_used: u64,
}

impl Site {
    /// The count and size of the cookies that may be evicted.
    fn load(&self) -> (usize, usize) {
        let evictable = self.cookies.iter().filter(|cookie| cookie.source != Source::User);
        evictable.fold((0, 0), |(count, bytes), cookie| (count + 1, bytes + cookie.size()))
    }
}

impl Jar {
    pub(crate) fn header(&mut self, url: &Url, user_cookies: bool, now: SystemTime) -> Option<Sent> {
        if self.sites.is_empty() {
            return None;
        }
        let host = url.host_str()?;
        let site = self.sites.get_mut(site_of(host))?;
        self.clock += 1;
        site.last_used = self.clock;
        let offered = site.cookies.iter().filter(|cookie| user_cookies || cookie.source != Source::User);
        let mut cookies: Vec<_> =
            offered.filter(|cookie| cookie.is_live(now) && cookie.goes_to(url, host)).collect();
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let mut value = Vec::new();
        for cookie in &cookies {
            let separator: &[u8] = if value.is_empty() { b"" } else { b"; " };
            let equals: &[u8] = if cookie.name.is_empty() { b"" } else { b"=" };
            value.extend([separator, &cookie.name, equals, &cookie.value].into_iter().flatten());
        }
        let secret = cookies.iter().any(|cookie| cookie.source != Source::Site);
        (!value.is_empty()).then_some(Sent { value, secret })
    }

    /// Takes a `Set-Cookie` value that `url` answered with.
    pub(crate) fn accept(&mut self, url: &Url, header: &[u8], secret: bool, now: SystemTime) {
        let source = if secret { Source::Login } else { Source::Site };
        if let Some(cookie) = parse::set_cookie(url, header, source, now) {
            self.insert(cookie, now);
        }
    }

    pub(crate) fn insert(&mut self, mut cookie: Cookie, now: SystemTime) {
        let key = site_of(&cookie.domain).to_owned();
        let mut site = self.sites.remove(&key).unwrap_or_default();
        self.bytes -= site.load().1;
        let same = |old: &&mut Cookie| {
            (&old.name, &old.domain, &old.path) == (&cookie.name, &cookie.domain, &cookie.path)
        };
        match site.cookies.iter_mut().find(same) {
            Some(old) => {
                cookie.source = cookie.source.max(old.source);
                *old = cookie;
            }
            None => site.cookies.push(cookie),
        }

        site.cookies.retain(|cookie| cookie.is_live(now));
        let (mut count, mut bytes) = site.load();
        site.cookies.retain(|cookie| {
            let evict = cookie.source != Source::User && (count > MAX_SITE_COOKIES || bytes > MAX_SITE_BYTES);
            if evict {
                (count, bytes) = (count - 1, bytes - cookie.size());
            }
            !evict
        });
        self.bytes += bytes;
        self.clock += 1;
        site.last_used = self.clock;
        if !site.cookies.is_empty() {
            self.sites.insert(key, site);
        }
        if self.bytes > MAX_JAR_BYTES {
            self.forget_least_used();
        }
    }

    /// Frees a quarter of the jar at once, so that the sort is rare.
    fn forget_least_used(&mut self) {
        let mut sites: Vec<_> = self.sites.values_mut().collect();
        sites.sort_unstable_by_key(|site| site.last_used);
        for site in sites {
            if self.bytes <= MAX_JAR_BYTES / 4 * 3 {
                break;
            }
            self.bytes -= site.load().1;
            site.cookies.retain(|cookie| cookie.source == Source::User);
        }
        self.sites.retain(|_, site| !site.cookies.is_empty());
    }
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
