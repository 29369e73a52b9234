//! The cookies that a client holds: who gets each, and who may replace it.

use std::cmp::Reverse;
use std::time::SystemTime;

use foldhash::HashMap;
use url::Url;

use super::{Cookie, Source, eviction, pairs, parse, site_of, store};
use crate::Request;

/// Keeps the header's whole line under 8,000 bytes. nginx and Apache refuse one of about 8 KiB.
const MAX_HEADER_BYTES: usize = 7980;
/// Chromium's limit for a registrable domain.
const MAX_SITE_COOKIES: usize = 180;
const MAX_SITE_BYTES: usize = 64 << 10;
pub(super) const MAX_JAR_BYTES: usize = 16 << 20;

/// The value of a `Cookie` header.
pub(crate) struct Sent {
    pub(crate) value: Vec<u8>,
    pub(crate) secret: bool,
}

#[derive(Default)]
pub(crate) struct Jar {
    /// By registrable domain.
    sites: HashMap<String, Site>,
    /// The size of all cookies but the user's.
    bytes: usize,
    /// Counts uses, to order them.
    clock: u64,
    /// Lines that the [`CookieStore`](super::CookieStore) has yet to write. `None` if there is no store.
    pub(super) unsaved: Option<Vec<u8>>,
}

#[derive(Default)]
struct Site {
    /// Oldest first.
    cookies: Vec<Held>,
    last_used: u64,
}

/// A cookie in the jar.
pub(super) struct Held {
    pub(super) cookie: Cookie,
    /// By the jar's clock.
    pub(super) last_set: u64,
    /// The expiry that the store has for it.
    saved_expiry: Option<SystemTime>,
}

impl Held {
    /// Whether storing `next` would change no more than a tenth of its life. Many sites renew a cookie on every page.
    fn is_saved_as(&self, next: &Cookie, now: SystemTime) -> bool {
        let old = &self.cookie;
        let same_life = match (self.saved_expiry, next.expires) {
            (Some(saved), Some(next)) => next
                .duration_since(saved)
                .is_ok_and(|gain| next.duration_since(now).is_ok_and(|life| gain <= life / 10)),
            (saved, next) => saved == next,
        };
        same_life
            && (&old.value, old.subdomains, old.https_only) == (&next.value, next.subdomains, next.https_only)
    }
}

impl Site {
    /// The count and size of the cookies that may be evicted.
    fn load(&self) -> (usize, usize) {
        let evictable = self.cookies.iter().filter(|held| held.cookie.source != Source::User);
        evictable.fold((0, 0), |(count, bytes), held| (count + 1, bytes + held.cookie.size()))
    }

    /// Where the cookie is that `new` replaces. An untrusted one goes beside a secret one that `setter` cannot see.
    fn place_of(&self, new: &Cookie, setter: Option<&str>) -> Option<usize> {
        let replaces = |old: &Cookie| {
            let is_open = match old.source {
                Source::Site => true,
                Source::Login => old.untrusted || setter.is_some_and(|host| old.covers_host(host)),
                Source::User => false,
            };
            (&old.name, &old.domain, &old.path) == (&new.name, &new.domain, &new.path)
                && (is_open || !new.untrusted)
        };
        let places = self.cookies.iter().enumerate().filter(|(_, held)| replaces(&held.cookie));
        places.max_by_key(|(_, held)| (held.cookie.source, !held.cookie.untrusted)).map(|(index, _)| index)
    }

    fn trim(&mut self, now: SystemTime) {
        self.cookies.retain(|held| held.cookie.is_live(now));
        let (mut count, mut bytes) = self.load();
        while count > MAX_SITE_COOKIES || bytes > MAX_SITE_BYTES {
            let Some(&index) = eviction::order(self.cookies.iter()).first() else { break };
            count -= 1;
            bytes -= self.cookies.remove(index).cookie.size();
        }
    }
}

impl Jar {
    /// The cookies to add to those that the request's own headers give.
    pub(crate) fn header(&mut self, request: &Request, now: SystemTime) -> Option<Sent> {
        if self.sites.is_empty() {
            return None;
        }
        let host = request.url.host_str()?;
        let site = self.sites.get_mut(site_of(host))?;
        self.clock += 1;
        site.last_used = self.clock;
        let is_due = |cookie: &Cookie| {
            (request.user_cookies || cookie.source != Source::User)
                && cookie.is_live(now)
                && cookie.goes_to(&request.url, host)
        };
        let mut due = Vec::from_iter(site.cookies.iter_mut().filter(|held| is_due(&held.cookie)));
        drop_impostors(&mut due, request);
        let given: usize = request.given_cookies().map(|header| header.len() + "; ".len()).sum();
        fit(&mut due, MAX_HEADER_BYTES.saturating_sub(given));

        due.sort_by_key(|held| Reverse(held.cookie.path.len()));
        let secret = !request.secret_headers.is_empty() || due.iter().any(|held| held.cookie.is_secret());
        let mut value = Vec::new();
        for Held { cookie, .. } in due {
            let separator: &[u8] = if value.is_empty() { b"" } else { b"; " };
            let equals: &[u8] = if cookie.name.is_empty() { b"" } else { b"=" };
            value.extend([separator, &cookie.name, equals, &cookie.value].into_iter().flatten());
            // The server may tie a session that began without secrets to those that come with it now.
            if secret && !cookie.is_secret() {
                cookie.source = Source::Login;
                self.unsaved.iter_mut().for_each(|lines| store::write_removal(lines, cookie));
            }
        }
        (!value.is_empty()).then_some(Sent { value, secret })
    }

    /// Takes a `Set-Cookie` value from the answer to `request`. `secret` says whether that carried secrets.
    pub(crate) fn accept(&mut self, request: &Request, header: &[u8], secret: bool, now: SystemTime) {
        let source = if secret { Source::Login } else { Source::Site };
        let Some(mut cookie) = parse::set_cookie(&request.url, header, source, now) else { return };
        cookie.untrusted = !request.user_cookies;
        let is_overlaid = |old: &Cookie| old.https_only && old.is_live(now) && cookie.overlays(old);
        if request.url.scheme() == "https" || !self.of_site(&cookie.domain).any(is_overlaid) {
            self.insert(cookie, request.url.host_str(), now);
        }
    }

    /// `setter` is the host that set it, if one did. A cookie that has expired removes the one that it replaces.
    pub(crate) fn insert(&mut self, mut cookie: Cookie, setter: Option<&str>, now: SystemTime) {
        let key = site_of(&cookie.domain).to_owned();
        let mut site = self.sites.remove(&key).unwrap_or_default();
        self.bytes -= site.load().1;
        self.clock += 1;

        let place = site.place_of(&cookie, setter);
        let old = place.map(|index| &site.cookies[index]);
        cookie.source = old.map_or(cookie.source, |old| old.cookie.source.max(cookie.source));
        let saved = old.filter(|old| !old.cookie.is_secret());
        let mut saved_expiry = cookie.expires;
        if let Some(lines) = &mut self.unsaved {
            let is_storable = !cookie.is_secret() && cookie.is_live(now);
            match saved {
                Some(old) if !is_storable => store::write_removal(lines, &old.cookie),
                Some(old) if old.is_saved_as(&cookie, now) => saved_expiry = old.saved_expiry,
                _ if is_storable => store::write_cookie(lines, &cookie),
                _ => {}
            }
        }
        let held = Held { cookie, last_set: self.clock, saved_expiry };
        match place {
            Some(index) => site.cookies[index] = held,
            None => site.cookies.push(held),
        }

        site.trim(now);
        self.bytes += site.load().1;
        site.last_used = self.clock;
        if !site.cookies.is_empty() {
            self.sites.insert(key, site);
        }
        if self.bytes > MAX_JAR_BYTES {
            self.forget_least_used();
        }
    }

    /// The values of the secret cookies of the site that `url` is on.
    pub(crate) fn secret_values(&self, url: &Url) -> impl Iterator<Item = &[u8]> {
        let host = url.host_str().filter(|_| !self.sites.is_empty());
        let cookies = host.into_iter().flat_map(|host| self.of_site(host));
        cookies.filter(|cookie| cookie.is_secret()).map(|cookie| &*cookie.value)
    }

    /// The cookies that may be stored, in an order that restores the jar as it is.
    pub(super) fn storable(&self, now: SystemTime) -> impl Iterator<Item = &Cookie> {
        let mut sites = Vec::from_iter(self.sites.values());
        sites.sort_unstable_by_key(|site| site.last_used);
        let cookies = sites.into_iter().flat_map(|site| &site.cookies).map(|held| &held.cookie);
        cookies.filter(move |cookie| !cookie.is_secret() && cookie.is_live(now))
    }

    fn of_site<'a>(&'a self, host: &str) -> impl Iterator<Item = &'a Cookie> + use<'a> {
        self.sites.get(site_of(host)).into_iter().flat_map(|site| &site.cookies).map(|held| &held.cookie)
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
            site.cookies.retain(|held| held.cookie.source == Source::User);
        }
        self.sites.retain(|_, site| !site.cookies.is_empty());
    }
}

/// Drops the untrusted cookies that have the name of a secret one, since a server reads only one of the two.
fn drop_impostors(due: &mut Vec<&mut Held>, request: &Request) {
    let cookies = due.iter().map(|held| &held.cookie);
    let secret = cookies.filter(|cookie| cookie.is_secret() && !cookie.untrusted).map(|cookie| &*cookie.name);
    let given = request.given_cookies().flat_map(pairs).map(|(name, _)| name);
    let names: Vec<Box<[u8]>> = secret.chain(given).map(Into::into).collect();
    due.retain(|held| !held.cookie.untrusted || !names.contains(&held.cookie.name));
}

/// Drops cookies until the rest take no more than `room` bytes of a header, or only the user's are left.
fn fit(due: &mut Vec<&mut Held>, room: usize) {
    let mut bytes: usize = due.iter().map(|held| held.cookie.header_len()).sum();
    if bytes <= room {
        return;
    }
    let mut kept = vec![true; due.len()];
    for index in eviction::order(due.iter().map(|held| &**held)) {
        kept[index] = false;
        bytes -= due[index].cookie.header_len();
        if bytes <= room {
            break;
        }
    }
    let mut kept = kept.into_iter();
    due.retain(|_| kept.next() == Some(true));
}
