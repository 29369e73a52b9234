//! Questions and their answers, the same in this process and through the control socket.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::io::{BufReader, Lines};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use url::Url;

use super::{Explanation, Filter, Overview, Status};
use crate::note::Note;
use crate::office::Office;
use crate::{Error, Order, Outcome, Record};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    Status,
    Overview,
    Why(Url),
    Export(Filter),
    /// Seeds are added in three steps, so that none is fetched before the scope has them all.
    Admit(Vec<Url>),
    TakeUp,
    Queue(Vec<Url>),
    Obey(Order),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Status(Box<Status>),
    Overview(Box<Overview>),
    Why(Box<Explanation>),
    Record(Box<Record>),
    /// How many URLs are newly queued.
    Queued(u64),
    Done,
    Failed(#[serde(with = "crate::error::Wire")] Error),
}

#[derive(Debug)]
pub(super) enum Answers {
    Local(mpsc::Receiver<Answer>),
    Remote(Lines<BufReader<UnixStream>>),
}

impl Answers {
    pub(super) async fn next(&mut self) -> Result<Answer, Error> {
        let answer = match self {
            Self::Local(answers) => answers.recv().await,
            Self::Remote(lines) => {
                lines.next_line().await.ok().flatten().and_then(|it| serde_json::from_str(&it).ok())
            }
        };
        match answer {
            Some(Answer::Failed(error)) => Err(error),
            Some(answer) => Ok(answer),
            None => Err(ended()),
        }
    }
}

pub(super) fn ended() -> Error {
    Error::Directory("the crawl ended while it was answering; ask again".into())
}

impl Office {
    /// `running` says that this process is crawling.
    pub(crate) fn answer(self: Arc<Self>, query: Query, running: bool) -> mpsc::Receiver<Answer> {
        let (sender, answers) = mpsc::channel(256);
        tokio::spawn(async move {
            let last = tokio::select! {
                last = self.work_out(query, running, &sender) => last.unwrap_or_else(Answer::Failed),
                () = sender.closed() => return,
            };
            // Whoever gets the last answer may close the store at once.
            drop(self);
            let _ = sender.send(last).await;
        });
        answers
    }

    async fn work_out(
        &self,
        query: Query,
        running: bool,
        records: &mpsc::Sender<Answer>,
    ) -> Result<Answer, Error> {
        Ok(match query {
            Query::Status => Answer::Status(self.status(running).await?.into()),
            Query::Overview => Answer::Overview(self.overview(None).await?.into()),
            Query::Why(url) => Answer::Why(self.explain(&url).await?.into()),
            Query::Export(filter) => self.export(&filter, records).await.map(|()| Answer::Done)?,
            Query::Admit(seeds) => {
                self.recover_origins().await?;
                self.admit(&seeds, false).await.map(|_| Answer::Done)?
            }
            Query::TakeUp => {
                self.wait_for_workers().await?;
                Answer::Queued(self.take_up().await?)
            }
            Query::Queue(seeds) => self.scheduler.add(seeds).await.map(|()| Answer::Done)?,
            Query::Obey(order) => self.obey(order).await.map(|()| Answer::Done)?,
        })
    }

    async fn export(&self, filter: &Filter, records: &mpsc::Sender<Answer>) -> Result<(), Error> {
        let host = filter.host.as_deref().map(|name| self.host_named(name)).transpose()?;
        let wants = |outcome| filter.outcomes.is_empty() || filter.outcomes.contains(&outcome);
        let offer = async |record: Record| {
            if wants(record.outcome) && (!filter.broken || record.is_broken()) {
                // If nobody is listening, `answer` notices.
                let _ = records.send(Answer::Record(record.into())).await;
            }
        };
        let mut reports = self.scheduler.reports();
        while let Some(report) = reports.next().await? {
            if host.as_ref().is_none_or(|host| *host == self.host_of(report.job.url())) {
                offer(self.record(&report, Note::of(&report)?)).await;
            }
        }
        let hosts = match host {
            _ if filter.broken || !wants(Outcome::Queued) => Vec::new(),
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
                offer(Record::queued(&job)).await;
            }
        }
        Ok(())
    }
}
