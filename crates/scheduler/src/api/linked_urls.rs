//! All that one page links to.

use url::Url;

use crate::model::history::{LinkHash, Named};
use crate::model::identity::UrlKey;
use crate::runtime::seen_cache::{SeenCache, SeenKey};

/// Collects all of a page's links, known ones too, for [`Exchange::set_links`](crate::Exchange::set_links). It comes
/// from [`Permit::linked_urls`](crate::Permit::linked_urls).
pub struct LinkedUrls {
    pub(crate) seen_cache: SeenCache,
    pub(crate) key: UrlKey,
    pub(crate) depth: u32,
    pub(crate) links: Vec<LinkHash>,
}

impl LinkedUrls {
    /// Notes a link, and says what [`Permit::known_links`](crate::Permit::known_links) would of it.
    pub fn insert(&mut self, url: &Url) -> bool {
        let fingerprint = self.key.of(url);
        self.links.push(fingerprint.into());
        self.seen_cache.contains(SeenKey::admitted(fingerprint, self.depth))
    }

    pub(crate) fn into_named(mut self) -> Named {
        self.links.sort_unstable();
        self.links.dedup();
        Named::Links(self.links.into())
    }
}

impl std::fmt::Debug for LinkedUrls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LinkedUrls").field("links", &self.links.len()).finish_non_exhaustive()
    }
}
