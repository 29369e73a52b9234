//! Which links an answer gives.

use frontier_links::{HeaderLinks, LinkKind};
use frontier_robots::PageRules;
use http::header::{LINK, REFRESH};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use crate::model::link::Link;

/// An answer, as far as it decides which of the links in it are followed.
#[derive(Debug, Clone, Copy)]
pub struct LinkSource<'a> {
    /// The URL that answered.
    pub url: &'a Url,
    /// The depth of its job.
    pub depth: u32,
    /// The HTTP status.
    pub status: StatusCode,
    /// The response's headers.
    pub headers: &'a HeaderMap,
    /// What [`page_rules`](crate::page_rules) gives for it.
    pub rules: &'a PageRules,
}

impl LinkSource<'_> {
    /// Of the links `found` in the body and those of the headers, those to follow, each with its kind.
    /// Only a 2xx answer has any, and one that says `nofollow` has only its assets.
    pub fn links(self, found: impl IntoIterator<Item = (Url, LinkKind)>) -> Vec<(Link, LinkKind)> {
        if !self.status.is_success() {
            return Vec::new();
        }
        let all = found.into_iter().chain(self.in_headers().into_iter().map(|link| (link.url, link.kind)));
        let followed = all.filter(|(_, kind)| !(self.rules.nofollow && Self::nofollow_binds(*kind)));
        followed.map(|(url, kind)| (self.link(url, kind), kind)).collect()
    }

    /// What its `Link` and `Refresh` headers name.
    pub fn in_headers(self) -> Vec<frontier_links::Link> {
        let lines = |name| self.headers.get_all(name).iter().map(HeaderValue::as_bytes);
        frontier_links::find_in_headers(&HeaderLinks::new(lines(LINK), lines(REFRESH)), self.url)
    }

    /// What one of its links is queued as.
    pub fn link(self, url: Url, kind: LinkKind) -> Link {
        match kind {
            LinkKind::Page => Link::new(url),
            LinkKind::Refresh => Link::new(url).depth(self.depth),
            LinkKind::Guess => Link::guess(url),
            _ => Link::asset(url),
        }
    }

    /// Whether a page's `nofollow` covers this kind of link. Its own images, styles and scripts are part of it.
    pub fn nofollow_binds(kind: LinkKind) -> bool {
        !matches!(kind, LinkKind::Asset | LinkKind::Guess)
    }
}
