//! The scheduler's own memos. The spider's have keys that start with `memo/`.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::codec::{Stored, read};
use crate::model::history::Millis;
use crate::model::identity::UrlKey;
use crate::store::{Store, StoreError, memo, versioned};

pub(crate) const RUN: &str = "run";
pub(crate) const BUDGETS_RENEWED: &str = "budgets-renewed";
const URL_KEY: &str = "url-key";
/// One memo for each call that added seeds on new origins.
pub(crate) const SEED_ORIGINS: &str = "seed-origins/";
/// Changes with those, so that other workers know when to read them again.
pub(crate) const LATEST_SEED_ORIGINS: &str = "latest-seed-origins";

/// The crawl's key. A new crawl gets a random one, which its first commit stores, or else its workers agree on here.
pub(crate) fn url_key(store: &mut dyn Store) -> Result<UrlKey, StoreError> {
    // Read in this order, a run with no key is of format 1, even while another worker begins the crawl.
    let has_run = memo(store, RUN)?.is_some();
    let bytes = match memo(store, URL_KEY)? {
        Some(bytes) => bytes,
        None if has_run => return Ok(UrlKey::Unkeyed),
        None => {
            let mut key = [0_u8; 16];
            getrandom::fill(&mut key)
                .map_err(|cause| format!("the system gives no random numbers: {cause}"))?;
            if store.claim_interval().is_none() {
                return Ok(UrlKey::Secret(key));
            }
            store.set_memo_once(URL_KEY, versioned::encode(2, &key))?
        }
    };
    read(&bytes).map(|(key, ())| UrlKey::Secret(key))
}

pub(crate) fn of_url_key(key: UrlKey) -> Option<(String, Vec<u8>)> {
    let UrlKey::Secret(key) = key else { return None };
    Some((URL_KEY.into(), versioned::encode(2, &key)))
}

/// What one run of a crawl tells the next.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) pace_by_domain: bool,
    pub(crate) running: bool,
    /// The start of the last run that followed an unclean stop. Any host's last exchange may have ended that late.
    pub(crate) unsure_until: Option<SystemTime>,
}

impl Stored for Run {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(2, self)
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        read(bytes).map(|(run, ())| run)
    }
}

/// When a watch last renewed the budgets.
pub(crate) struct BudgetsRenewed(pub(crate) Millis);

impl Stored for BudgetsRenewed {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(2, &self.0)
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        read(bytes).map(|(at, ())| Self(at))
    }
}

/// The hashes of some seeds' origins.
pub(crate) struct OriginHashes(pub(crate) Vec<[u8; 8]>);

impl Stored for OriginHashes {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(2, &self.0)
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        read(bytes).map(|(hashes, ())| Self(hashes))
    }
}
