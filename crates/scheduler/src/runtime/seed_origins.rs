//! Which origins the user has named, as opposed to those that pages have.

use std::hash::Hasher;
use std::sync::{PoisonError, RwLock};

use foldhash::HashSet;
use siphasher::sip::SipHasher13;
use url::Url;

use crate::model::host::Host;
use crate::store::{Store, StoreError};
use crate::stored::Stored;
use crate::stored::memos::{LATEST_SEED_ORIGINS, OriginHashes, SEED_ORIGINS};

/// A seed's host, with or without `www.`, at the seed's port and at the usual two.
#[derive(Debug, Default)]
pub(crate) struct SeedOrigins(RwLock<HashSet<[u8; 8]>>);

/// `port` is `None` for 80 and 443. SipHash, since a page gains from finding a name with a seed's hash.
fn hash(url: &Url, port: Option<u16>) -> [u8; 8] {
    let mut hasher = SipHasher13::new();
    hasher.write(&port.unwrap_or(0).to_le_bytes());
    hasher.write(Host::name_of(url).as_bytes());
    hasher.finish().to_le_bytes()
}

fn unusual_port(url: &Url) -> Option<u16> {
    url.port().filter(|port| ![80, 443].contains(port))
}

impl SeedOrigins {
    pub(crate) fn contains(&self, url: &Url) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(&hash(url, unusual_port(url)))
    }

    /// Adds the seeds' origins, and gives the memos that store those which are new.
    pub(crate) fn add<'a>(&self, seeds: impl Iterator<Item = &'a Url>) -> Vec<(String, Vec<u8>)> {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let hashes = seeds.flat_map(|url| [hash(url, None), hash(url, unusual_port(url))]);
        let new = OriginHashes(hashes.filter(|hash| known.insert(*hash)).collect());
        if new.0.is_empty() {
            return Vec::new();
        }
        let bytes = new.encode();
        let key = format!("{SEED_ORIGINS}{:016x}", xxhash_rust::xxh3::xxh3_64(&bytes));
        vec![(LATEST_SEED_ORIGINS.into(), key.clone().into()), (key, bytes)]
    }

    pub(crate) fn load(&self, store: &mut dyn Store) -> Result<(), StoreError> {
        for (_, bytes) in store.memos(SEED_ORIGINS)? {
            self.0.write().unwrap_or_else(PoisonError::into_inner).extend(OriginHashes::decode(&bytes)?.0);
        }
        Ok(())
    }
}
