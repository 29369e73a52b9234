//! The store that a crawl is kept in.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use frontier_scheduler::Builder;
use frontier_scheduler::store::Store;
#[cfg(feature = "postgres")]
use frontier_store::PostgresStore;
use frontier_store::SledStore;
use serde::{Deserialize, Serialize};

use super::directory::Directory;
use crate::error::Error;
use crate::settings::Secret;

pub(crate) enum Backend {
    Embedded(Box<SledStore>),
    #[cfg(feature = "postgres")]
    Shared(Box<PostgresStore>),
}

/// One worker of a shared crawl.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Worker {
    /// Its name.
    pub name: String,
    /// How many hosts it holds.
    pub hosts: u64,
    /// Whether its lease holds.
    pub alive: bool,
}

/// A lock that keeps other workers from setting the crawl up while it is held.
pub(crate) type SetupLock = Box<dyn Send + Sync>;

impl Backend {
    pub(crate) fn embedded(dir: &Directory) -> Result<Self, Error> {
        let path = dir.state("frontier");
        // An empty store would disown the archive.
        if !SledStore::exists(&path) && (dir.log().exists() || dir.captures().exists()) {
            return Err(dir.refusal("has lost its state/frontier folder; put it back, or use another --dir"));
        }
        Ok(Self::Embedded(SledStore::open(path)?.into()))
    }

    pub(crate) fn shared(url: &Secret) -> Result<Self, Error> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.expose().starts_with(scheme)) {
            return Err(Error::Setting("store takes a URL such as postgres://user@host/database".into()));
        }
        #[cfg(feature = "postgres")]
        return Ok(Self::Shared(PostgresStore::connect(url.expose())?.into()));
        #[cfg(not(feature = "postgres"))]
        Err(Error::Setting("this build has no PostgreSQL store; turn on the feature `postgres`".into()))
    }

    pub(crate) fn store(&mut self) -> &mut dyn Store {
        match self {
            Self::Embedded(store) => &mut **store,
            #[cfg(feature = "postgres")]
            Self::Shared(store) => &mut **store,
        }
    }

    pub(crate) fn give_to(self, builder: Builder) -> Builder {
        match self {
            Self::Embedded(store) => builder.store(*store),
            #[cfg(feature = "postgres")]
            Self::Shared(store) => builder.store(*store),
        }
    }

    /// The URL of a shared store, without its password.
    pub(crate) fn label(&self) -> Option<String> {
        match self {
            Self::Embedded(_) => None,
            #[cfg(feature = "postgres")]
            Self::Shared(store) => Some(store.label().to_owned()),
        }
    }

    /// A flag that makes a store give up waiting for its database.
    pub(crate) fn stop_flag(&self) -> Arc<AtomicBool> {
        match self {
            Self::Embedded(_) => Arc::default(),
            #[cfg(feature = "postgres")]
            Self::Shared(store) => store.stop_flag(),
        }
    }

    pub(crate) fn lock_setup(&mut self) -> Result<Option<SetupLock>, Error> {
        match self {
            Self::Embedded(_) => Ok(None),
            #[cfg(feature = "postgres")]
            Self::Shared(store) => Ok(Some(Box::new(store.lock_setup()?))),
        }
    }

    pub(crate) fn workers(&mut self) -> Result<Vec<Worker>, Error> {
        match self {
            Self::Embedded(_) => Ok(Vec::new()),
            #[cfg(feature = "postgres")]
            Self::Shared(store) => {
                let worker =
                    |it: frontier_store::Worker| Worker { name: it.name, hosts: it.hosts, alive: it.alive };
                Ok(store.workers()?.into_iter().map(worker).collect())
            }
        }
    }
}
