//! Looking into a crawl and steering it, whether it is running or not.

pub(crate) mod control;
mod filter;
mod missing;
mod overview;
mod overview_cache;
mod pages;
mod query;
mod scan;
mod status;
mod why;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use url::Url;

pub(crate) use self::control::Server;
pub use self::filter::Filter;
pub use self::missing::{Cause, Missing};
pub use self::overview::{Count, Moment, Overview};
pub use self::pages::Omission;
pub(crate) use self::pages::Yield;
use self::query::{Query, Replies, Reply, ended};
pub(crate) use self::scan::{Cursor, Item, Scan};
pub use self::status::{Host, HostState, PaceSource, Progress, Status, Totals};
pub use self::why::Explanation;
use crate::error::Error;
use crate::record::Record;
use crate::seeds::Seeds;
use crate::session::{Order, Session};
use crate::settings::Secret;
use crate::state::{Directory, LOCK_POLL_INTERVAL, Lock};

/// How long to wait for the directory's lock, which a crawl that is starting or ending, or another command, holds.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(30);

/// Questions and steers a crawl.
///
/// A crawl that runs in another process is reached through a socket that only its owner can open. A stopped one
/// is opened here, and cannot run until this is dropped.
#[derive(Clone)]
pub struct Inspector(Access);

#[derive(Clone)]
enum Access {
    Running(Arc<Session>),
    Opened(Arc<Session>, #[expect(dead_code, reason = "it is only held")] Option<Arc<Lock>>),
    Socket(Directory),
}

/// The records of an [export](Inspector::export).
#[derive(Debug)]
pub struct Records(Option<Replies>);

impl Records {
    /// The next record.
    pub async fn next(&mut self) -> Result<Option<Record>, Error> {
        let Some(replies) = &mut self.0 else { return Ok(None) };
        if let Reply::Record(record) = replies.next().await? {
            return Ok(Some(*record));
        }
        self.0 = None;
        Ok(None)
    }
}

fn find(dir: Directory, store: Option<Secret>, max_wait: Duration) -> Result<Access, Error> {
    let manifest = dir.manifest()?;
    let began = Instant::now();
    let is_shared = store.is_some() || manifest.as_ref().ok_or_else(|| dir.no_crawl())?.store.is_some();
    loop {
        if store.is_none() && control::connect(&dir).is_ok() {
            return Ok(Access::Socket(dir));
        }
        let lock = if is_shared { None } else { dir.lock()? };
        if is_shared || lock.is_some() {
            let session = Session::open_stopped(&dir, manifest.as_ref(), store, false)?;
            return Ok(Access::Opened(session.into(), lock.map(Arc::new)));
        }
        match control::connect(&dir) {
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                return Err(
                    dir.refusal("is being crawled by another user, and only that user can reach the crawl")
                );
            }
            Err(_) if began.elapsed() > max_wait => return Err(dir.in_use()),
            _ => std::thread::sleep(LOCK_POLL_INTERVAL),
        }
    }
}

impl Inspector {
    /// Reaches the crawl in `dir`, or the one in a shared `store`, which needs no directory.
    pub async fn open(dir: impl AsRef<Path>, store: Option<Secret>) -> Result<Self, Error> {
        Self::open_within(dir.as_ref(), store, MAX_LOCK_WAIT).await
    }

    pub(crate) async fn open_within(
        dir: &Path,
        store: Option<Secret>,
        max_wait: Duration,
    ) -> Result<Self, Error> {
        let dir = Directory::new(dir);
        let access = tokio::task::spawn_blocking(move || find(dir, store, max_wait)).await??;
        if let Access::Opened(session, _) = &access {
            session.reload().await?;
        }
        Ok(Self(access))
    }

    pub(crate) fn of_running(session: Arc<Session>) -> Self {
        Self(Access::Running(session))
    }

    async fn ask(&self, query: Query) -> Result<Replies, Error> {
        match &self.0 {
            Access::Running(session) => Ok(Replies::Local(session.clone().spawn_query(query, true))),
            Access::Opened(session, _) => Ok(Replies::Local(session.clone().spawn_query(query, false))),
            Access::Socket(dir) => control::ask(dir, &query).await.map_err(|_| ended()),
        }
    }

    async fn reply(&self, query: Query) -> Result<Reply, Error> {
        self.ask(query).await?.next().await
    }

    /// The totals, and each host's queue and pace.
    pub async fn status(&self) -> Result<Status, Error> {
        if let Reply::Status(status) = self.reply(Query::Status).await? { Ok(*status) } else { Err(ended()) }
    }

    /// What was fetched and what was left out. It reads every finished URL.
    pub async fn overview(&self) -> Result<Overview, Error> {
        if let Reply::Overview(overview) = self.reply(Query::Overview).await? {
            Ok(*overview)
        } else {
            Err(ended())
        }
    }

    /// What became of this URL, and how it was reached.
    pub async fn why(&self, url: &Url) -> Result<Explanation, Error> {
        if let Reply::Why(why) = self.reply(Query::Why(url.clone())).await? { Ok(*why) } else { Err(ended()) }
    }

    /// The latest record of each URL: the finished ones, oldest first, and then the queued ones.
    ///
    /// While the crawl runs, a URL that moves on meanwhile may come twice or not at all.
    pub async fn export(&self, filter: Filter) -> Result<Records, Error> {
        Ok(Records(Some(self.ask(Query::Export(filter)).await?)))
    }

    /// Gives `take` the items of a scan. `None` if the crawl ended before the scan did.
    pub(crate) async fn scan(
        &self,
        scan: &Scan,
        mut take: impl FnMut(Item) -> Result<(), Error>,
    ) -> Result<Option<Cursor>, Error> {
        let Ok(mut replies) = self.ask(Query::Scan(scan.clone())).await else { return Ok(None) };
        loop {
            match replies.next_unless_ended().await {
                Some(Reply::Item(item)) => take(*item)?,
                Some(Reply::Scanned(cursor)) => return Ok(Some(cursor)),
                // A crawl closes its store just after its socket.
                Some(Reply::Failed(error)) if !self.has_ended() => return Err(error),
                _ if matches!(self.0, Access::Socket(_)) => return Ok(None),
                _ => return Err(ended()),
            }
        }
    }

    fn has_ended(&self) -> bool {
        matches!(&self.0, Access::Socket(dir) if control::connect(dir).is_err())
    }

    /// Queues more seeds, which widens the scope to them. They get none of the crawl's credentials.
    ///
    /// Says how many URLs that had been left out are queued too.
    pub async fn add(&self, mut seeds: Seeds) -> Result<u64, Error> {
        if seeds.has_logins() {
            return Err(Error::Seeds(
                "a seed with a password cannot be added; give it to `frontier crawl`".into(),
            ));
        }
        for slice in seeds.slices()? {
            self.reply(Query::Admit(slice?)).await?;
        }
        let requeued = self.reply(Query::RequeueAdmitted).await?;
        for slice in seeds.slices()? {
            self.reply(Query::Queue(slice?)).await?;
        }
        if let Reply::Queued(count) = requeued { Ok(count) } else { Err(ended()) }
    }

    /// Makes these URLs due now, with the targets of their redirects. Gives those that the crawl has never seen or has
    /// left out, which it does nothing about.
    pub async fn again(&self, mut urls: Seeds) -> Result<Vec<Url>, Error> {
        let mut unknown = Vec::new();
        for slice in urls.slices()? {
            let Reply::Unknown(more) = self.reply(Query::Again(slice?)).await? else { return Err(ended()) };
            unknown.extend(more);
        }
        Ok(unknown)
    }

    /// Stores a change, which a running crawl follows at once.
    pub async fn order(&self, order: Order) -> Result<(), Error> {
        self.reply(Query::Order(order)).await.map(drop)
    }
}

impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}
