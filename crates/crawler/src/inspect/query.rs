//! Queries and their replies, the same in this process and through the control socket.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::io::{BufReader, Lines};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use url::Url;

use super::filter::Filter;
use super::overview::Overview;
use super::scan::{Cursor, Item, Scan};
use super::status::Status;
use super::why::Explanation;
use crate::error::Error;
use crate::record::{Outcome, Record};
use crate::session::{Order, Session};

/// How many replies may wait for their reader, which bounds an export's memory.
const MAX_UNREAD_REPLIES: usize = 256;

/// What an inspector asks. The serialized names stay, since the running crawl may be of another version.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    Status,
    Overview,
    Why(Url),
    Export(Filter),
    Scan(Scan),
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
    Item(Box<Item>),
    Scanned(Cursor),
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
    pub(super) async fn next_unless_ended(&mut self) -> Option<Reply> {
        match self {
            Self::Local(replies) => replies.recv().await,
            Self::Remote(lines) => {
                lines.next_line().await.ok().flatten().and_then(|it| serde_json::from_str(&it).ok())
            }
        }
    }

    pub(super) async fn next(&mut self) -> Result<Reply, Error> {
        match self.next_unless_ended().await {
            Some(Reply::Failed(error)) => Err(error),
            Some(reply) => Ok(reply),
            None => Err(ended()),
        }
    }
}

pub(super) fn ended() -> Error {
    Error::Directory("the crawl ended while it was answering; ask again".into())
}

/// If nobody is listening, `spawn_query` notices.
async fn send(replies: &mpsc::Sender<Reply>, reply: Reply) {
    let _ = replies.send(reply).await;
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
            Query::Export(filter) => self.export(filter, running, records).await.map(|()| Reply::Done)?,
            Query::Scan(scan) => Reply::Scanned(
                self.scan(&scan, running, |item| send(records, Reply::Item(item.into()))).await?,
            ),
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

    async fn export(
        &self,
        filter: Filter,
        running: bool,
        records: &mpsc::Sender<Reply>,
    ) -> Result<(), Error> {
        let scan = Scan { filter, ..Scan::default() };
        self.scan(&scan, running, |item| send(records, Reply::Record(item.record.into()))).await?;
        let filter = scan.filter;
        let host = filter.host.as_deref().map(|name| self.host_named(name)).transpose()?;
        let hosts = match host {
            _ if filter.since.is_some() || filter.broken || !filter.wants(Outcome::Queued) => Vec::new(),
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
                send(records, Reply::Record(Record::queued(&job).into())).await;
            }
        }
        Ok(())
    }
}
