use std::fmt;

use tokio::task::AbortHandle;

use super::reconnecting::Reconnecting;
use crate::Error;

/// It lives in a transaction, so that the server ends it if its holder freezes or is cut off.
const LOCK: &str =
    "BEGIN; SELECT pg_advisory_xact_lock(1718775663, hashtext(current_setting('search_path')))";

/// From [`PostgresStore::lock_setup`](super::PostgresStore::lock_setup). Dropping it lets the next worker in.
#[must_use = "the lock ends when this is dropped"]
pub struct SetupLock {
    holder: Option<AbortHandle>,
    /// Keeps the runtime on which the holder runs.
    _link: Reconnecting,
}

impl SetupLock {
    pub(super) fn take(mut connection: Reconnecting) -> Result<Self, Error> {
        connection.call(async |session| Ok(session.client.batch_execute(LOCK).await?))?;
        Ok(Self { holder: connection.keep_alive(), _link: connection })
    }
}

impl Drop for SetupLock {
    fn drop(&mut self) {
        self.holder.iter().for_each(AbortHandle::abort);
    }
}

impl fmt::Debug for SetupLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SetupLock").finish_non_exhaustive()
    }
}
