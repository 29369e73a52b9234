//! The seeds' hosts, ports and origins. They decide who gets credentials and who may be at a private address, so
//! they are compared as text: a page could choose a name whose hash is a seed's.

use std::borrow::Cow;

use frontier_scheduler::Host;
use serde::{Deserialize, Serialize};
use url::Url;

use super::name_map::NameMap;

/// What a host, or one of its ports, is trusted with. It is stored as these bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Trust(u8);

impl Trust {
    const NONE: Self = Self(0);
    /// Headers and passwords, over http.
    const HTTP: Self = Self(1);
    /// Headers and passwords, over https.
    const HTTPS: Self = Self(2);
    /// The user's cookies, which know no scheme or port.
    const COOKIES: Self = Self(4);
    /// A seed names the port. Otherwise a redirect opened it, and only to https.
    const NAMED: Self = Self(8);

    fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn of_scheme(scheme: &str) -> Self {
        if scheme == "https" { Self::HTTPS } else { Self::HTTP }
    }
}

/// An authority, and what it is trusted with.
pub(super) type Entry<'a> = (Cow<'a, str>, Trust);

/// By authority: a seed's host, and its `host:port` too if the port is not its scheme's default.
#[derive(Debug, Default)]
pub(super) struct Origins(NameMap<Trust>);

fn authority(url: &Url) -> Cow<'_, str> {
    let name = Host::name_of(url);
    url.port().map_or(name.into(), |port| format!("{name}:{port}").into())
}

/// The schemes whose credentials may go to this URL: its own, and at the default port, http's may go to https.
fn lending_schemes(url: &Url) -> impl Iterator<Item = &str> {
    let is_upgrade = url.scheme() == "https" && url.port().is_none();
    [url.scheme()].into_iter().chain(is_upgrade.then_some("http"))
}

/// The origins whose credentials may go to this URL, its own first.
pub(crate) fn origin_names(url: &Url) -> impl Iterator<Item = String> {
    lending_schemes(url).map(|scheme| format!("{scheme}://{}", authority(url)))
}

impl Origins {
    /// What this seed would add. Only a `trusted` one gets the credentials.
    pub(super) fn new_in<'a>(&self, seed: &'a Url, trusted: bool) -> impl Iterator<Item = Entry<'a>> {
        let given = |trust| if trusted { Trust::NAMED.and(trust) } else { Trust::NAMED };
        let (host, of_origin) = (Host::name_of(seed).into(), given(Trust::of_scheme(seed.scheme())));
        let entries = match seed.port() {
            None => [Some((host, of_origin.and(given(Trust::COOKIES)))), None],
            Some(_) => [Some((host, given(Trust::COOKIES))), Some((authority(seed), of_origin))],
        };
        let is_known = |(name, trust): &Entry| self.0.get(name).is_some_and(|it| it.has(*trust));
        entries.into_iter().flatten().filter(move |entry| !is_known(entry))
    }

    /// What opens the port of `url` to https alone, with no credentials.
    pub(super) fn https_port(url: &Url) -> Entry<'_> {
        (authority(url), Trust::NONE)
    }

    pub(super) fn insert(&mut self, authority: &str, trust: Trust) {
        self.0.update(authority, |held| held.map_or(trust, |held| held.and(trust)));
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn has_host(&self, url: &Url) -> bool {
        self.0.get(Host::name_of(url)).is_some()
    }

    /// Whether the URL is on a seed's host, at a seed's port or at the usual one of http or https.
    pub(super) fn has_port(&self, url: &Url) -> bool {
        match url.port() {
            None | Some(80 | 443) => self.has_host(url),
            Some(_) => self
                .0
                .get(&authority(url))
                .is_some_and(|trust| url.scheme() == "https" || trust.has(Trust::NAMED)),
        }
    }

    pub(super) fn trusts_host(&self, url: &Url) -> bool {
        self.0.get(Host::name_of(url)).is_some_and(|trust| trust.has(Trust::COOKIES))
    }

    pub(super) fn trusts_origin(&self, url: &Url) -> bool {
        let trust = self.0.get(&authority(url));
        trust.is_some_and(|trust| lending_schemes(url).any(|scheme| trust.has(Trust::of_scheme(scheme))))
    }
}
