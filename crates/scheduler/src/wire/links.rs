//! Which links an answer gives.

use frontier_links::LinkKind;
use frontier_robots::PageRules;
use http::{HeaderMap, StatusCode};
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
    /// Of the links `found` in the body and that of a `Refresh` header, those to follow, each with its kind.
    /// Only a 2xx answer has any, and one that says `nofollow` has only its assets.
    pub fn links(self, found: impl IntoIterator<Item = (Url, LinkKind)>) -> Vec<(Link, LinkKind)> {
        if !self.status.is_success() {
            return Vec::new();
        }
        let values =
            self.headers.get_all("refresh").iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let refreshes = values.filter_map(|value| frontier_links::refresh_target(&value, self.url));
        let link = |(url, kind)| match kind {
            LinkKind::Page => (Link::new(url), kind),
            LinkKind::Refresh => (Link::new(url).depth(self.depth), kind),
            LinkKind::Guess => (Link::guess(url), kind),
            _ => (Link::asset(url), kind),
        };
        let all = found.into_iter().chain(refreshes.map(|url| (url, LinkKind::Refresh)));
        all.filter(|(_, kind)| !(self.rules.nofollow && Self::nofollow_binds(*kind))).map(link).collect()
    }

    /// Whether a page's `nofollow` covers this kind of link. Its own images, styles and scripts are part of it.
    pub fn nofollow_binds(kind: LinkKind) -> bool {
        !matches!(kind, LinkKind::Asset | LinkKind::Guess)
    }
}
