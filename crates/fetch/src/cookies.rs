//! A cookie jar by RFC 6265, in bounded memory.
//!
//! Names and values hold one `char` for each byte on the wire, so any encoding goes back unchanged.

use std::cmp::Reverse;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use url::Url;

const MAX_COOKIE_BYTES: usize = 4096;
const MAX_SITE_COOKIES: usize = 180;
const MAX_SITE_BYTES: usize = 64 << 10;
const MAX_JAR_BYTES: usize = 16 << 20;
/// What a cookie costs beyond its text.
const OVERHEAD: usize = 200;
const MAX_AGE: Duration = Duration::from_secs(400 * 86_400);

pub(crate) struct Cookie {
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) domain: String,
    pub(crate) subdomains: bool,
    pub(crate) path: String,
    pub(crate) https_only: bool,
    pub(crate) expires: Option<SystemTime>,
    pub(crate) source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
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
    pub(crate) fn header(&mut self, url: &Url, now: SystemTime) -> Option<Sent> {
        if self.sites.is_empty() {
            return None;
        }
        let host = url.host_str()?;
        let site = self.sites.get_mut(site_of(host))?;
        self.clock += 1;
        site.last_used = self.clock;
        let mut cookies: Vec<_> =
            site.cookies.iter().filter(|cookie| cookie.is_live(now) && cookie.goes_to(url, host)).collect();
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let pairs = cookies.iter().map(|cookie| match cookie.name.as_str() {
            "" => cookie.value.clone(),
            name => format!("{name}={}", cookie.value),
        });
        let value: Vec<u8> = pairs.collect::<Vec<_>>().join("; ").chars().map(|byte| byte as u8).collect();
        let secret = cookies.iter().any(|cookie| cookie.source != Source::Site);
        (!value.is_empty()).then_some(Sent { value, secret })
    }

    /// Takes a `Set-Cookie` value that `url` answered with.
    pub(crate) fn accept(&mut self, url: &Url, header: &[u8], secret: bool, now: SystemTime) {
        if let Some(cookie) = parse(url, header, if secret { Source::Login } else { Source::Site }, now) {
            self.insert(cookie);
        }
    }

    pub(crate) fn insert(&mut self, mut cookie: Cookie) {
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
        let now = SystemTime::now();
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

fn parse(url: &Url, header: &[u8], source: Source, now: SystemTime) -> Option<Cookie> {
    if header.len() > 2 * MAX_COOKIE_BYTES {
        return None;
    }
    let parsed = cookie::Cookie::parse(bytes_as_chars(header)).ok()?;
    let (name, value) = parsed.name_value();
    let host = url.host_str()?;
    let (domain, subdomains) = match parsed.domain().filter(|domain| !domain.is_empty()) {
        None => (host.to_owned(), false),
        Some(domain) => {
            let domain = domain.to_ascii_lowercase();
            // A public suffix, or part of an address, belongs to another site than the host does.
            if domain != host && !(is_subdomain(host, &domain) && site_of(host) == site_of(&domain)) {
                return None;
            }
            (domain, true)
        }
    };
    let path = parsed.path().filter(|path| path.starts_with('/')).unwrap_or_else(|| {
        url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or("/")
    });
    let https_only = parsed.secure() == Some(true);
    let refused = name.chars().count() + value.chars().count() > MAX_COOKIE_BYTES
        || https_only && url.scheme() != "https"
        || name.starts_with("__Secure-") && !https_only
        || name.starts_with("__Host-") && (!https_only || subdomains || path != "/");
    let expires = match parsed.max_age() {
        Some(age) => Some(now + Duration::try_from(age).unwrap_or_default().min(MAX_AGE)),
        None => parsed.expires_datetime().map(SystemTime::from),
    };
    let (name, value, path) = (name.to_owned(), value.to_owned(), path.to_owned());
    (!refused).then_some(Cookie { name, value, domain, subdomains, path, https_only, expires, source })
}

pub(crate) fn bytes_as_chars(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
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
