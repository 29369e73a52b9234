//! What the seeds say about the scope, as hashes, so that millions of seeds fit in memory.

use foldhash::HashSet;
use frontier_scheduler::{Host, identity};
use url::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

// These seeds of the hash are stored.
const HOST: u64 = 1;
const DOMAIN: u64 = 2;
const ORIGIN: u64 = 3;

/// The seeds' hosts, domains, folders and origins.
#[derive(Debug, Default)]
pub(crate) struct Homes(HashSet<u64>);

fn host_key(url: &Url) -> u64 {
    hash(Host::name_of(url).as_bytes(), HOST)
}

fn domain_key(url: &Url) -> u64 {
    hash(Host::domain_name_of(url).as_bytes(), DOMAIN)
}

/// One for each folder of the path, the deepest first.
fn folder_keys(url: &Url) -> impl Iterator<Item = u64> {
    let (host, identity) = (host_key(url), identity(url));
    let path_at = identity.match_indices('/').nth(2).map_or(0, |(at, _)| at);
    let mut end = identity.find('?').unwrap_or(identity.len());
    std::iter::from_fn(move || {
        end = path_at + identity[path_at..end].rfind('/')?;
        Some(hash(&identity.as_bytes()[path_at..=end], host))
    })
}

fn key_of_origin(url: &Url, scheme: &str) -> u64 {
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    hash(format!("{scheme} {} {port}", Host::name_of(url)).as_bytes(), ORIGIN)
}

/// The keys of the origins whose credentials may go to this URL: its own, and the plain twin of an https one.
pub(crate) fn origin_keys(url: &Url) -> impl Iterator<Item = u64> {
    let upgraded = (url.scheme() == "https" && url.port().is_none()).then(|| key_of_origin(url, "http"));
    [key_of_origin(url, url.scheme())].into_iter().chain(upgraded)
}

impl Homes {
    /// The keys that these seeds would add, as a block to store. Only `trusted` seeds get the credentials.
    pub(crate) fn block_for(&self, seeds: &[Url], trusted: bool) -> Vec<u8> {
        let keys_of = |url| {
            let origin = origin_keys(url).take(usize::from(trusted));
            [host_key(url), domain_key(url)].into_iter().chain(folder_keys(url).take(1)).chain(origin)
        };
        let mut keys: Vec<u64> = seeds.iter().flat_map(keys_of).filter(|key| !self.0.contains(key)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    pub(crate) fn take_in(&mut self, block: &[u8]) {
        self.0.extend(block.as_chunks().0.iter().map(|key| u64::from_le_bytes(*key)));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn has_host(&self, url: &Url) -> bool {
        self.0.contains(&host_key(url))
    }

    pub(crate) fn has_domain(&self, url: &Url) -> bool {
        self.0.contains(&domain_key(url))
    }

    pub(crate) fn has_folder(&self, url: &Url) -> bool {
        folder_keys(url).any(|key| self.0.contains(&key))
    }

    pub(crate) fn trusts(&self, url: &Url) -> bool {
        origin_keys(url).any(|key| self.0.contains(&key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    fn homes(seed: &str, trusted: bool) -> Homes {
        let mut homes = Homes::default();
        homes.take_in(&homes.block_for(&[url(seed)], trusted));
        homes
    }

    #[test]
    fn a_folder_covers_what_lies_under_it_on_the_hosts_twins() {
        let homes = homes("http://a.org/~ann/docs/index.html?from=/x/", false);
        assert!(homes.has_folder(&url("https://www.a.org/%7Eann/docs/deep/x")));
        for outside in ["http://a.org/~ann/", "http://a.org/~ann/docs2/", "http://b.a.org/~ann/docs/"] {
            assert!(!homes.has_folder(&url(outside)), "{outside}");
        }
        assert!(homes.has_domain(&url("http://b.a.org/")) && !homes.has_host(&url("http://b.a.org/")));
    }

    #[test]
    fn credentials_follow_an_upgrade_but_no_downgrade_or_other_port() {
        assert!(homes("http://a.org/", true).trusts(&url("https://a.org/x")));
        assert!(!homes("https://a.org/", true).trusts(&url("http://a.org/")));
        assert!(!homes("http://a.org/", true).trusts(&url("http://a.org:81/")));
        assert!(!homes("http://a.org/", false).trusts(&url("http://a.org/")));
    }
}
