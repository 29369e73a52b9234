//! The name that a pace belongs to.

use std::fmt;
use std::sync::Arc;

use url::Url;

/// The name that a pace belongs to: a URL's host without a leading `www.` or a final dot.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(Arc<str>);

impl Host {
    /// The host of this URL, whatever its scheme and port.
    pub fn of(url: &Url) -> Self {
        Self(Self::name_of(url).into())
    }

    /// The registrable domain of this URL, or its host if it has none.
    pub fn domain_of(url: &Url) -> Self {
        Self(Self::domain_name_of(url).into())
    }

    /// A host from the text that [`as_str`](Self::as_str) gave, for stores.
    pub fn stored(name: &str) -> Self {
        Self(name.into())
    }

    /// The text of [`Host::of`], without allocating.
    pub fn name_of(url: &Url) -> &str {
        let name = url.host_str().unwrap_or_default().trim_end_matches('.');
        name.strip_prefix("www.").unwrap_or(name)
    }

    /// The text of [`Host::domain_of`], without allocating.
    pub fn domain_name_of(url: &Url) -> &str {
        let name = Self::name_of(url);
        // An address has no suffix, though the list would find one.
        url.domain().and_then(|_| psl::domain_str(name)).unwrap_or(name)
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for Host {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_host_share_a_name() {
        for (url, host, domain) in [
            ("https://WWW.Example.org.:8443/", "example.org", "example.org"),
            ("http://a.b.example.co.uk/", "a.b.example.co.uk", "example.co.uk"),
            ("http://127.0.0.1/", "127.0.0.1", "127.0.0.1"),
            ("http://localhost/", "localhost", "localhost"),
        ] {
            let url = Url::parse(url).unwrap();
            assert_eq!((Host::name_of(&url), Host::domain_name_of(&url)), (host, domain));
        }
    }
}
