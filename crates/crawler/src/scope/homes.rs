//! What the seeds say about the scope. Domains and folders are hashes, so that millions of seeds fit in memory.

use std::collections::BTreeSet;

use foldhash::HashSet;
use frontier_scheduler::{Host, identity};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::origins::{Origins, Trust};

// These seeds of the hash are stored.
const HOST: u64 = 1;
const DOMAIN: u64 = 2;
/// Only format 1 has hashes of origins.
const ORIGIN: u64 = 3;

/// Starts a [`Block`]. One of format 1 is hashes in rising order, so it never starts with the greatest.
const FORMAT_2: [u8; 9] = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2];

/// What some seeds added, as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct Block {
    hashes: BTreeSet<u64>,
    origins: BTreeSet<(Box<str>, Trust)>,
}

impl Block {
    /// Empty if it adds nothing.
    fn encode(&self) -> Vec<u8> {
        if self.hashes.is_empty() && self.origins.is_empty() {
            return Vec::new();
        }
        // Writing to memory cannot fail.
        postcard::to_extend(self, FORMAT_2.to_vec()).unwrap_or_default()
    }
}

/// The seeds' hosts, domains, folders and origins.
#[derive(Debug, Default)]
pub(crate) struct Homes {
    hashes: HashSet<u64>,
    origins: Origins,
    /// Whether `hashes` holds hosts and origins too.
    has_format_1: bool,
}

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

impl Homes {
    /// What these seeds would add, as a block to store; empty if nothing. Only `trusted` seeds get the credentials.
    pub(crate) fn block_for(&self, seeds: &[Url], trusted: bool) -> Vec<u8> {
        let keys_of = |url| [domain_key(url)].into_iter().chain(folder_keys(url).take(1));
        let hashes = seeds.iter().flat_map(keys_of).filter(|key| !self.hashes.contains(key));
        self.block(hashes.collect(), seeds.iter().map(|seed| (seed, trusted)))
    }

    /// A block that adds only these URLs' origins, each with whether it gets the credentials.
    pub(super) fn block_of_origins<'a>(&self, urls: impl IntoIterator<Item = (&'a Url, bool)>) -> Vec<u8> {
        self.block(BTreeSet::new(), urls.into_iter())
    }

    fn block<'a>(&self, hashes: BTreeSet<u64>, urls: impl Iterator<Item = (&'a Url, bool)>) -> Vec<u8> {
        let origins = BTreeSet::from_iter(urls.flat_map(|(url, trusted)| self.origins.new_in(url, trusted)));
        Block { hashes, origins }.encode()
    }

    /// A block that opens the port of `url` to https alone.
    pub(super) fn block_of_https_port(url: &Url) -> Vec<u8> {
        Block { origins: [Origins::https_port(url)].into(), ..Block::default() }.encode()
    }

    /// A block that cannot be read adds nothing.
    pub(crate) fn take_in(&mut self, block: &[u8]) {
        let Some(bytes) = block.strip_prefix(&FORMAT_2) else {
            self.has_format_1 |= !block.is_empty();
            return self.hashes.extend(block.as_chunks().0.iter().map(|key| u64::from_le_bytes(*key)));
        };
        let Block { hashes, origins } = postcard::from_bytes(bytes).unwrap_or_default();
        self.hashes.extend(hashes);
        origins.into_iter().for_each(|(authority, trust)| self.origins.insert(authority, trust));
    }

    /// Grows whenever the scope does.
    pub(crate) fn len(&self) -> usize {
        self.hashes.len() + self.origins.len()
    }

    /// Whether the URL is on a seed's host, for the scope alone.
    pub(crate) fn has_host(&self, url: &Url) -> bool {
        self.origins.has_host(url) || self.has_format_1 && self.hashes.contains(&host_key(url))
    }

    pub(crate) fn has_domain(&self, url: &Url) -> bool {
        self.hashes.contains(&domain_key(url))
    }

    pub(crate) fn has_folder(&self, url: &Url) -> bool {
        folder_keys(url).any(|key| self.hashes.contains(&key))
    }

    /// Whether the URL is on a seed's host, at a seed's port or at the usual one of http or https.
    pub(super) fn has_port(&self, url: &Url) -> bool {
        self.origins.has_port(url)
    }

    /// Whether the URL gets the user's headers and password.
    pub(crate) fn trusts(&self, url: &Url) -> bool {
        self.origins.trusts_origin(url)
    }

    /// Whether the URL gets the user's cookies.
    pub(crate) fn trusts_host(&self, url: &Url) -> bool {
        self.origins.trusts_host(url)
    }

    pub(super) fn has_format_1(&self) -> bool {
        self.has_format_1
    }

    /// Whether the crawl is of format 1 and has not run since, so that its seeds' ports are not known.
    pub(super) fn lacks_origins(&self) -> bool {
        self.has_format_1 && self.origins.len() == 0
    }

    /// Whether format 1 gave credentials to this seed's origin. Never ask it of a URL that a page chose.
    pub(super) fn trusted_in_format_1(&self, seed: &Url) -> bool {
        let port = seed.port().map(|port| port.to_string()).unwrap_or_default();
        let origin = format!("{} {} {port}", seed.scheme(), Host::name_of(seed));
        self.hashes.contains(&hash(origin.as_bytes(), ORIGIN))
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
        let homes = homes("http://a.org:81/", true);
        assert!(homes.trusts(&url("http://a.org:81/x")) && homes.trusts_host(&url("https://a.org/")));
        assert!(!homes.trusts(&url("http://a.org/")) && !homes.trusts(&url("https://a.org:81/")));
    }

    #[test]
    fn a_seed_opens_its_own_port_and_the_usual_two() {
        let homes = homes("http://[::1]:8080/", false);
        for (other, is_open) in [
            ("https://[::1]:8080/", true),
            ("http://[::1]/", true),
            ("https://[::1]/", true),
            ("http://[::1]:8081/", false),
            ("http://[::2]:8080/", false),
        ] {
            assert_eq!(homes.has_port(&url(other)), is_open, "{other}");
        }
    }

    #[test]
    fn a_port_that_a_redirect_opened_takes_only_https_and_no_credentials() {
        let (mut homes, twin) = (homes("http://a.org/", true), url("https://a.org:8443/"));
        homes.take_in(&Homes::block_of_https_port(&twin));
        assert!(homes.has_port(&twin) && !homes.trusts(&twin) && !homes.has_port(&url("http://a.org:8443/")));
    }

    #[test]
    fn the_stored_layout_of_origins_is_pinned() {
        let block = Homes::default().block_of_origins([(&url("https://a.org:81/"), true)]);
        assert_eq!(block, b"\xff\xff\xff\xff\xff\xff\xff\xff\x02\x00\x02\x05a.org\x0c\x08a.org:81\x0a");
    }

    #[test]
    fn a_name_whose_hashes_match_gets_no_credentials_and_no_private_address() {
        let (mut homes, other) = (homes("http://a.org/", true), url("http://b.org/"));
        homes.take_in(&[host_key(&other), hash(b"http b.org ", ORIGIN)].map(u64::to_le_bytes).concat());
        assert!(homes.has_host(&other) && homes.trusted_in_format_1(&other));
        assert!(!homes.trusts(&other) && !homes.trusts_host(&other) && !homes.has_port(&other));
    }

    #[test]
    fn a_known_seed_adds_nothing_but_may_gain_trust() {
        let (mut homes, seeds) = (homes("http://a.org/", false), [url("http://www.a.org/")]);
        assert!(homes.block_for(&seeds, false).is_empty() && !homes.trusts_host(&seeds[0]));
        homes.take_in(&homes.block_for(&seeds, true));
        assert!(homes.block_for(&seeds, true).is_empty() && homes.trusts(&seeds[0]));
    }
}
