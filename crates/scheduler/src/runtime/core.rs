//! All that the handles of one scheduler share.

use std::sync::Arc;
use std::thread::JoinHandle;

use foldhash::HashMap;
use tokio::sync::Semaphore;

use super::driver::Driver;
use super::expected_seeds::ExpectedSeeds;
use super::seed_origins::SeedOrigins;
use super::seen_cache::SeenCache;
use super::store_worker::StoreWorker;
use crate::error::{Error, StoreError};
use crate::gate::Gate;
use crate::model::host::Host;
use crate::model::journal::Journal;
use crate::model::policy::{HostSettings, Policy};
use crate::shared_pace::SharedPace;
use crate::store::Store;
use crate::time::WallClock;

/// Sitemaps that are read at once, which bounds their memory.
const SITEMAP_READERS: usize = 4;

/// Dropping it commits what is left and closes the store.
pub(crate) struct Core {
    pub(crate) driver: Arc<Driver>,
    pub(crate) policy: Arc<Policy>,
    /// Hosts' settings as the builder was given them.
    pub(crate) configured_hosts: HashMap<Host, HostSettings>,
    pub(crate) seen_cache: SeenCache,
    pub(crate) seed_origins: Arc<SeedOrigins>,
    pub(crate) expected_seeds: Arc<ExpectedSeeds>,
    pub(crate) shared_pace: Option<Arc<SharedPace>>,
    pub(crate) sitemap_readers: Semaphore,
    store_thread: Option<JoinHandle<()>>,
}

impl Core {
    /// Opens the store, recovers the journal, and starts the store worker's thread.
    pub(crate) fn start(
        policy: Policy,
        hosts: HashMap<Host, HostSettings>,
        store: Box<dyn Store>,
        journal: Option<Box<dyn Journal>>,
        shared_pace: Option<Arc<SharedPace>>,
        wall: WallClock,
    ) -> Result<Self, Error> {
        let policy = Arc::new(policy);
        let seen_cache = SeenCache::new();
        let mut store_worker = StoreWorker::open(store, journal, policy.clone(), seen_cache.clone())?;
        let seed_origins = store_worker.seed_origins.clone();
        let expected_seeds = store_worker.expected_seeds.clone();
        let gate = Gate::new(policy.clone(), hosts.clone(), store_worker.store.census()?);
        let driver = Arc::new(Driver::new(gate, wall));

        let served = driver.clone();
        let runtime = tokio::runtime::Handle::try_current().ok();
        let thread = std::thread::Builder::new().name("frontier-store".into()).spawn(move || {
            // Outside the runtime the thread would not see a clock that a test has paused.
            let _context = runtime.as_ref().map(|runtime| runtime.enter());
            served.serve(store_worker);
        });
        Ok(Self {
            driver,
            policy,
            configured_hosts: hosts,
            seen_cache,
            seed_origins,
            expected_seeds,
            shared_pace,
            sitemap_readers: Semaphore::new(SITEMAP_READERS),
            store_thread: Some(thread.map_err(StoreError::from)?),
        })
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.driver.begin_closing();
        // The thread catches its own panics.
        let _ = self.store_thread.take().map(JoinHandle::join);
    }
}

impl std::fmt::Debug for Core {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Core").finish_non_exhaustive()
    }
}
