//! Queries and their replies, the same in this process and through the control socket.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::io::{BufReader, Lines};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use url::Url;

use super::overview::Overview;
use super::status::Status;
use super::why::Explanation;
use crate::error::Error;
use crate::record::{Outcome, Record};
use crate::session::{Order, Session};
use crate::state::FetchInfo;

/// How many replies may wait for their reader, which bounds an export's memory.
const MAX_UNREAD_REPLIES: usize = 256;

/// Later than any worker's clock.
const FAR_AHEAD: Duration = Duration::from_hours(24 * 365);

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
    /// Makes it the feed: only URLs whose state differs from what it was at this time, each with its
    /// [`change`](Record::change).
    pub since: Option<SystemTime>,
    /// With `since`, compares with the state at this time, and not with the latest.
    pub until: Option<SystemTime>,
}

/// What an inspector asks. The serialized names stay, since the running crawl may be of another version.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    Status,
    Overview,
    Why(Url),
    Export(Filter),
    /// Seeds are added in three steps, so that none is fetched before the scope has them all.
    Admit(Vec<Url>),
    #[serde(rename = "TakeUp")]
    RequeueAdmitted,
    Queue(Vec<Url>),
    Again(Vec<Url>),
    #[serde(rename = "Obey")]
    Order(Order),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Status(Box<Status>),
    Overview(Box<Overview>),
    Why(Box<Explanation>),
    Record(Box<Record>),
    /// How many URLs are newly queued.
    Queued(u64),
    /// The URLs that the crawl does not have.
    Unknown(Vec<Url>),
    Done,
    Failed(#[serde(with = "crate::error::ErrorDef")] Error),
}

#[derive(Debug)]
pub(super) enum Replies {
    Local(mpsc::Receiver<Reply>),
    Remote(Lines<BufReader<UnixStream>>),
}

impl Replies {
    pub(super) async fn next(&mut self) -> Result<Reply, Error> {
        let reply = match self {
            Self::Local(replies) => replies.recv().await,
            Self::Remote(lines) => {
                lines.next_line().await.ok().flatten().and_then(|it| serde_json::from_str(&it).ok())
            }
        };
        match reply {
            Some(Reply::Failed(error)) => Err(error),
            Some(reply) => Ok(reply),
            None => Err(ended()),
        }
    }
}

pub(super) fn ended() -> Error {
    Error::Directory("the crawl ended while it was answering; ask again".into())
}

/// Where an export's records go.
struct Export<'a> {
    filter: &'a Filter,
    records: &'a mpsc::Sender<Reply>,
}

impl Export<'_> {
    fn wants(&self, outcome: Outcome) -> bool {
        self.filter.outcomes.is_empty() || self.filter.outcomes.contains(&outcome)
    }

    async fn offer(&self, record: Record) {
        if self.wants(record.outcome) && (!self.filter.broken || record.is_broken()) {
            // If nobody is listening, `spawn_query` notices.
            let _ = self.records.send(Reply::Record(record.into())).await;
        }
    }
}

impl Session {
    /// Runs a query on a task of its own. `running` says that this process is crawling.
    pub(crate) fn spawn_query(self: Arc<Self>, query: Query, running: bool) -> mpsc::Receiver<Reply> {
        let (sender, replies) = mpsc::channel(MAX_UNREAD_REPLIES);
        tokio::spawn(async move {
            let last = tokio::select! {
                last = self.run_query(query, running, &sender) => last.unwrap_or_else(Reply::Failed),
                () = sender.closed() => return,
            };
            // Whoever gets the last reply may close the store at once.
            drop(self);
            let _ = sender.send(last).await;
        });
        replies
    }

    async fn run_query(
        &self,
        query: Query,
        running: bool,
        records: &mpsc::Sender<Reply>,
    ) -> Result<Reply, Error> {
        Ok(match query {
            Query::Status => Reply::Status(self.status(running).await?.into()),
            Query::Overview => Reply::Overview(self.overview(None, None).await?.into()),
            Query::Why(url) => Reply::Why(self.explain(&url).await?.into()),
            Query::Export(filter) => self.export(&filter, records).await.map(|()| Reply::Done)?,
            Query::Admit(seeds) => {
                self.scope_sync.recover_origins().await?;
                self.restore(&seeds).await?;
                self.scope_sync.admit(&seeds, false).await.map(|_| Reply::Done)?
            }
            Query::RequeueAdmitted => {
                self.wait_for_workers().await?;
                Reply::Queued(self.requeue_admitted().await?)
            }
            Query::Queue(seeds) => self.scheduler.add(seeds).await.map(|()| Reply::Done)?,
            Query::Again(urls) => Reply::Unknown(self.fetch_again(urls).await?),
            Query::Order(order) => self.apply_order(order).await.map(|()| Reply::Done)?,
        })
    }

    async fn export(&self, filter: &Filter, records: &mpsc::Sender<Reply>) -> Result<(), Error> {
        let host = filter.host.as_deref().map(|name| self.host_named(name)).transpose()?;
        let out = Export { filter, records };
        if let Some(since) = filter.since {
            let until = filter.until.unwrap_or(SystemTime::now() + FAR_AHEAD);
            return self.feed(since, until, host.as_ref(), |record| out.offer(record)).await;
        }
        let mut reports = self.scheduler.reports();
        while let Some(report) = reports.next().await? {
            if host.as_ref().is_none_or(|host| *host == self.scheduler.host_of(report.job.url())) {
                out.offer(self.record(&report, FetchInfo::of(&report)?)).await;
            }
        }
        let hosts = match host {
            _ if filter.broken || !out.wants(Outcome::Queued) => Vec::new(),
            Some(host) => vec![host],
            None => self
                .scheduler
                .hosts()
                .await?
                .into_iter()
                .filter(|it| it.queued > 0)
                .map(|it| it.host)
                .collect(),
        };
        for host in hosts {
            let mut queue = self.scheduler.queue(host);
            while let Some(job) = queue.next().await? {
                out.offer(Record::queued(&job)).await;
            }
        }
        Ok(())
    }
}
