//! What the seeds say about the scope. Domains and folders are hashes, so that millions of seeds fit in memory.

use foldhash::HashSet;
use frontier_scheduler::{Host, identity};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::origins::{Entry, Origins};

// The hash function's seeds, one for each kind of key. Stored hashes depend on them.
const HOST: u64 = 1;
const DOMAIN: u64 = 2;
/// Only format 1 has hashes of origins.
const ORIGIN: u64 = 3;

/// The prefix of a [`SeedBlock`]. A block of format 1 is hashes in rising order, so it never starts with the greatest.
const FORMAT_2: [u8; 9] = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2];

/// What some seeds added, as it is stored.
#[derive(Default, Serialize, Deserialize)]
struct SeedBlock<'a> {
    hashes: Vec<u64>,
    origins: Vec<Entry<'a>>,
}

impl SeedBlock<'_> {
    /// The bytes to store; none if the block adds nothing.
    fn encode(mut self) -> Vec<u8> {
        if self.hashes.is_empty() && self.origins.is_empty() {
            return Vec::new();
        }
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.origins.dedup();
        // Writing to memory cannot fail.
        postcard::to_extend(&self, FORMAT_2.to_vec()).unwrap_or_default()
    }
}

/// The seeds' hosts, domains, folders and origins.
#[derive(Debug, Default)]
pub(crate) struct SeedIndex {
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

/// A hash for each folder of the path, the deepest first.
fn folder_keys(url: &Url) -> impl Iterator<Item = u64> {
    let host = host_key(url);
    let identity = identity(url);
    let path_at = identity.match_indices('/').nth(2).map_or(0, |(at, _)| at);
    let mut end = identity.find('?').unwrap_or(identity.len());
    std::iter::from_fn(move || {
        end = path_at + identity[path_at..end].rfind('/')?;
        Some(hash(&identity.as_bytes()[path_at..=end], host))
    })
}

impl SeedIndex {
    /// What these seeds would add, as a block to store; empty if nothing. Only `trusted` seeds get the credentials.
    pub(crate) fn block_for(&self, seeds: &[Url], trusted: bool) -> Vec<u8> {
        let keys_of = |url| [domain_key(url)].into_iter().chain(folder_keys(url).take(1));
        let hashes = seeds.iter().flat_map(keys_of).filter(|key| !self.hashes.contains(key));
        self.block(hashes.collect(), seeds.iter().map(|seed| (seed, trusted)))
    }

    /// A block that adds only these URLs' origins, each with whether it gets the credentials.
    pub(super) fn block_of_origins<'a>(&self, urls: impl IntoIterator<Item = (&'a Url, bool)>) -> Vec<u8> {
        self.block(Vec::new(), urls.into_iter())
    }

    fn block<'a>(&self, hashes: Vec<u64>, urls: impl Iterator<Item = (&'a Url, bool)>) -> Vec<u8> {
        let origins = Vec::from_iter(urls.flat_map(|(url, trusted)| self.origins.new_in(url, trusted)));
        SeedBlock { hashes, origins }.encode()
    }

    /// A block that opens the port of `url` to https alone.
    pub(super) fn block_of_https_port(url: &Url) -> Vec<u8> {
        SeedBlock { origins: [Origins::https_port(url)].into(), ..SeedBlock::default() }.encode()
    }

    /// A block that adds only the folder of `url`.
    pub(super) fn block_of_folder(url: &Url) -> Vec<u8> {
        SeedBlock { hashes: folder_keys(url).take(1).collect(), ..SeedBlock::default() }.encode()
    }

    /// Adds a stored block. One that cannot be read adds nothing.
    pub(crate) fn add_block(&mut self, block: &[u8]) {
        let Some(bytes) = block.strip_prefix(&FORMAT_2) else {
            self.has_format_1 |= !block.is_empty();
            return self.hashes.extend(block.as_chunks().0.iter().map(|key| u64::from_le_bytes(*key)));
        };
        let SeedBlock { hashes, origins } = postcard::from_bytes(bytes).unwrap_or_default();
        self.hashes.extend(hashes);
        origins.iter().for_each(|(authority, trust)| self.origins.insert(authority, *trust));
    }

    /// The number of entries, which grows whenever the scope does.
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

    fn seed_index(seed: &str, trusted: bool) -> SeedIndex {
        let mut seed_index = SeedIndex::default();
        seed_index.add_block(&seed_index.block_for(&[url(seed)], trusted));
        seed_index
    }

    #[test]
    fn a_folder_covers_what_lies_under_it_on_the_hosts_twins() {
        let seed_index = seed_index("http://a.org/~ann/docs/index.html?from=/x/", false);
        assert!(seed_index.has_folder(&url("https://www.a.org/%7Eann/docs/deep/x")));
        for outside in ["http://a.org/~ann/", "http://a.org/~ann/docs2/", "http://b.a.org/~ann/docs/"] {
            assert!(!seed_index.has_folder(&url(outside)), "{outside}");
        }
        assert!(
            seed_index.has_domain(&url("http://b.a.org/")) && !seed_index.has_host(&url("http://b.a.org/"))
        );
    }

    #[test]
    fn credentials_follow_an_upgrade_but_no_downgrade_or_other_port() {
        assert!(seed_index("http://a.org/", true).trusts(&url("https://a.org/x")));
        assert!(!seed_index("https://a.org/", true).trusts(&url("http://a.org/")));
        assert!(!seed_index("http://a.org/", true).trusts(&url("http://a.org:81/")));
        assert!(!seed_index("http://a.org/", false).trusts(&url("http://a.org/")));
        let seed_index = seed_index("http://a.org:81/", true);
        assert!(
            seed_index.trusts(&url("http://a.org:81/x")) && seed_index.trusts_host(&url("https://a.org/"))
        );
        assert!(!seed_index.trusts(&url("http://a.org/")) && !seed_index.trusts(&url("https://a.org:81/")));
    }

    #[test]
    fn a_seed_opens_its_own_port_and_the_usual_two() {
        let seed_index = seed_index("http://[::1]:8080/", false);
        for (other, is_open) in [
            ("https://[::1]:8080/", true),
            ("http://[::1]/", true),
            ("https://[::1]/", true),
            ("http://[::1]:8081/", false),
            ("http://[::2]:8080/", false),
        ] {
            assert_eq!(seed_index.has_port(&url(other)), is_open, "{other}");
        }
    }

    #[test]
    fn a_port_that_a_redirect_opened_takes_only_https_and_no_credentials() {
        let mut seed_index = seed_index("http://a.org/", true);
        let twin = url("https://a.org:8443/");
        seed_index.add_block(&SeedIndex::block_of_https_port(&twin));
        assert!(
            seed_index.has_port(&twin)
                && !seed_index.trusts(&twin)
                && !seed_index.has_port(&url("http://a.org:8443/"))
        );
    }

    #[test]
    fn the_stored_layout_of_origins_is_pinned() {
        let block = SeedIndex::default().block_of_origins([(&url("https://a.org:81/"), true)]);
        assert_eq!(block, b"\xff\xff\xff\xff\xff\xff\xff\xff\x02\x00\x02\x05a.org\x0c\x08a.org:81\x0a");
    }

    #[test]
    fn a_name_whose_hashes_match_gets_no_credentials_and_no_private_address() {
        let mut seed_index = seed_index("http://a.org/", true);
        let other = url("http://b.org/");
        seed_index
            .add_block(&[host_key(&other), hash(b"http b.org ", ORIGIN)].map(u64::to_le_bytes).concat());
        assert!(seed_index.has_host(&other) && seed_index.trusted_in_format_1(&other));
        assert!(
            !seed_index.trusts(&other) && !seed_index.trusts_host(&other) && !seed_index.has_port(&other)
        );
    }

    #[test]
    fn a_known_seed_adds_nothing_but_may_gain_trust() {
        let mut seed_index = seed_index("http://a.org/", false);
        let seeds = [url("http://www.a.org/")];
        assert!(seed_index.block_for(&seeds, false).is_empty() && !seed_index.trusts_host(&seeds[0]));
        seed_index.add_block(&seed_index.block_for(&seeds, true));
        assert!(seed_index.block_for(&seeds, true).is_empty() && seed_index.trusts(&seeds[0]));
    }
}
