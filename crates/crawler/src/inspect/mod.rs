//! Looking into a crawl and steering it, whether it is running or not.

pub(crate) mod control;
mod overview;
mod query;
mod status;
mod why;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use overview::{Count, Moment, Overview};
use query::{Answer, Answers, Query, ended};
use serde::{Deserialize, Serialize};
pub use status::{Host, HostState, PaceSource, Progress, Status, Totals, Worker};
use url::Url;
pub use why::Explanation;

use crate::backend::Backend;
use crate::directory::{Directory, Lock, Manifest};
use crate::office::{Charter, Office, stored_fence};
use crate::{Error, Order, Outcome, Record, Secret, Seeds};

/// How long to wait for a crawl that is starting or ending, or for another command.
const PATIENCE: Duration = Duration::from_secs(30);

/// Which records to export. The default is all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filter {
    /// Only these outcomes, unless there are none.
    pub outcomes: Vec<Outcome>,
    /// Only this host.
    pub host: Option<String>,
    /// Only [broken](Record::is_broken) links.
    pub broken: bool,
}

/// Questions and steers a crawl.
///
/// A crawl that runs in another process is reached through a socket that only its owner can open. A stopped one
/// is opened here, and cannot run until this is dropped.
#[derive(Clone)]
pub struct Inspector(Reach);

#[derive(Clone)]
enum Reach {
    Running(Arc<Office>),
    Opened(Arc<Office>, #[expect(dead_code, reason = "it is only held")] Option<Arc<Lock>>),
    Socket(Directory),
}

/// The records of an [export](Inspector::export).
#[derive(Debug)]
pub struct Records(Option<Answers>);

impl Records {
    /// The next record.
    pub async fn next(&mut self) -> Result<Option<Record>, Error> {
        let Some(answers) = &mut self.0 else { return Ok(None) };
        if let Answer::Record(record) = answers.next().await? {
            return Ok(Some(*record));
        }
        self.0 = None;
        Ok(None)
    }
}

/// Opens the store of a crawl that is not running here, to read or feed it. It blocks.
pub(crate) fn open_office(
    dir: &Directory,
    manifest: Option<&Manifest>,
    store: Option<Secret>,
    recover: bool,
) -> Result<Office, Error> {
    let store = store.or(manifest.and_then(|manifest| Some(manifest.store.as_ref()?.into())));
    let mut backend = store.as_ref().map_or_else(|| Backend::embedded(dir), Backend::shared)?;
    let (mut settings, exists) = Charter::stored(&mut backend, manifest)?;
    if let Some(label) = backend.label().filter(|_| !exists) {
        return Err(Error::Directory(format!("{label} holds no crawl; check its name, or start one there")));
    }
    settings.store = store;
    let settings = Arc::new(settings);
    let scope = stored_fence(&mut backend, &settings)?;
    let files = manifest.filter(|_| recover).map(|manifest| (dir.clone(), manifest.id.clone()));
    Office::open(backend, settings, scope, files, None)
}

fn find(dir: Directory, store: Option<Secret>) -> Result<Reach, Error> {
    let (manifest, began) = (dir.manifest()?, Instant::now());
    let is_shared = store.is_some() || manifest.as_ref().ok_or_else(|| dir.no_crawl())?.store.is_some();
    loop {
        if store.is_none() && control::connect(&dir).is_ok() {
            return Ok(Reach::Socket(dir));
        }
        let lock = if is_shared { None } else { dir.lock()? };
        if is_shared || lock.is_some() {
            let office = open_office(&dir, manifest.as_ref(), store, false)?;
            return Ok(Reach::Opened(office.into(), lock.map(Arc::new)));
        }
        match control::connect(&dir) {
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                return Err(
                    dir.refusal("is being crawled by another user, and only that user can reach the crawl")
                );
            }
            Err(_) if began.elapsed() > PATIENCE => return Err(dir.in_use()),
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

impl Inspector {
    /// Reaches the crawl in `dir`, or the one in a shared `store`, which needs no directory.
    pub async fn open(dir: impl AsRef<Path>, store: Option<Secret>) -> Result<Self, Error> {
        let dir = Directory::new(dir.as_ref());
        let reach = tokio::task::spawn_blocking(|| find(dir, store)).await??;
        if let Reach::Opened(office, _) = &reach {
            office.catch_up().await?;
        }
        Ok(Self(reach))
    }

    pub(crate) fn of_running(office: Arc<Office>) -> Self {
        Self(Reach::Running(office))
    }

    async fn ask(&self, query: Query) -> Result<Answers, Error> {
        match &self.0 {
            Reach::Running(office) => Ok(Answers::Local(office.clone().answer(query, true))),
            Reach::Opened(office, _) => Ok(Answers::Local(office.clone().answer(query, false))),
            Reach::Socket(dir) => control::ask(dir, &query).await.map_err(|_| ended()),
        }
    }

    async fn answer(&self, query: Query) -> Result<Answer, Error> {
        self.ask(query).await?.next().await
    }

    /// The totals, and each host's queue and pace.
    pub async fn status(&self) -> Result<Status, Error> {
        if let Answer::Status(status) = self.answer(Query::Status).await? {
            Ok(*status)
        } else {
            Err(ended())
        }
    }

    /// What was fetched and what was left out. It reads every finished URL.
    pub async fn overview(&self) -> Result<Overview, Error> {
        if let Answer::Overview(overview) = self.answer(Query::Overview).await? {
            Ok(*overview)
        } else {
            Err(ended())
        }
    }

    /// What became of this URL, and how it was reached.
    pub async fn why(&self, url: &Url) -> Result<Explanation, Error> {
        if let Answer::Why(why) = self.answer(Query::Why(url.clone())).await? {
            Ok(*why)
        } else {
            Err(ended())
        }
    }

    /// The latest record of each URL: the finished ones, oldest first, and then the queued ones.
    ///
    /// While the crawl runs, a URL that moves on meanwhile may come twice or not at all.
    pub async fn export(&self, filter: Filter) -> Result<Records, Error> {
        Ok(Records(Some(self.ask(Query::Export(filter)).await?)))
    }

    /// Queues more seeds, which widens the scope to them. They get none of the crawl's credentials.
    ///
    /// Says how many URLs that had been left out are queued too.
    pub async fn add(&self, mut seeds: Seeds) -> Result<u64, Error> {
        for slice in seeds.slices()? {
            if slice?.iter().any(|seed| seed.authority().contains('@')) {
                return Err(Error::Seeds(
                    "a seed with a password cannot be added; give it to `frontier crawl`".into(),
                ));
            }
        }
        for slice in seeds.slices()? {
            self.answer(Query::Admit(slice?)).await?;
        }
        let taken_up = self.answer(Query::TakeUp).await?;
        for slice in seeds.slices()? {
            self.answer(Query::Queue(slice?)).await?;
        }
        if let Answer::Queued(count) = taken_up { Ok(count) } else { Err(ended()) }
    }

    /// Stores a change, which a running crawl follows at once.
    pub async fn order(&self, order: Order) -> Result<(), Error> {
        self.answer(Query::Obey(order)).await.map(drop)
    }
}

impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}
