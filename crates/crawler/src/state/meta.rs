//! The crawl's metadata, which the store keeps as memos beside the URLs. Values are JSON unless their key says
//! otherwise.

use frontier_scheduler::Scheduler;
use frontier_scheduler::store::Store;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::from_json;
use crate::error::Error;

/// The crawl's format and settings.
pub(crate) const SETTINGS: &str = "charter";
/// The names of the secrets that a run needs. Those of one worker follow under its id.
pub(crate) const SECRETS: &str = "secrets/";
/// Whether any run has sent the user's credentials, so that the archive may hold what only the user may see.
pub(crate) const HAD_CREDENTIALS: &str = "had-credentials";

/// Blocks of the seeds' hashes and origins, not JSON, each under its own hash.
pub(crate) const SEED_INDEX: &str = "homes/";
/// A number that changes with each block, so that other workers need not read them all to notice.
pub(crate) const SEED_INDEX_VERSION: &str = "homes-version";
/// Whether a crawl of format 1 has had its seeds' origins stored as text.
pub(crate) const ORIGINS_RECOVERED: &str = "origins-recovered";
/// Whether a run was stopped while it stored its seeds.
pub(crate) const SEEDING: &str = "seeding";
/// What the operator's orders add up to.
pub(crate) const STEERING: &str = "steering";
/// The scope's fingerprint when what was left out was last judged again.
pub(crate) const SCOPE_FINGERPRINT: &str = "stamp";
/// How far the latest refresh has come.
pub(crate) const REFRESH: &str = "refresh";

fn decode<T: DeserializeOwned + Default>(key: &str, memos: Vec<(String, Vec<u8>)>) -> Result<T, Error> {
    let value = memos.iter().find(|(found, _)| found == key).map(|(_, value)| from_json(value));
    Ok(value.transpose().map_err(|why| why.of(key))?.unwrap_or_default())
}

/// Reads a value before there is a scheduler.
pub(crate) fn peek<T: DeserializeOwned + Default>(store: &mut dyn Store, key: &str) -> Result<T, Error> {
    decode(key, frontier_scheduler::store::memos(store, key)?)
}

pub(crate) async fn get<T: DeserializeOwned + Default>(scheduler: &Scheduler, key: &str) -> Result<T, Error> {
    decode(key, scheduler.memos(key).await?)
}

/// Stores a value. It costs no commit if the value is there already.
pub(crate) async fn set<T>(scheduler: &Scheduler, key: &str, value: &T) -> Result<(), Error>
where
    T: Serialize + DeserializeOwned + Default + PartialEq,
{
    if get::<T>(scheduler, key).await? != *value {
        scheduler.set_memo(key, &serde_json::to_vec(value).unwrap_or_default()).await?;
    }
    Ok(())
}
