//! The URLs whose state differs between two moments.

use std::time::SystemTime;

use foldhash::HashSet;
use frontier_scheduler::{Host, Job};

use crate::error::Error;
use crate::record::Record;
use crate::session::Session;
use crate::state::{FetchInfo, StateLog};

/// How many reports are read at once.
const PAGE: usize = 512;
/// A running crawl moves URLs between the queues and the reports while they are read, so both are read again.
const ROUNDS: usize = 3;

impl Session {
    /// Gives `offer` each such URL once, with its `change`.
    pub(super) async fn feed<F: Future<Output = ()>>(
        &self,
        since: SystemTime,
        until: SystemTime,
        only: Option<&Host>,
        offer: impl Fn(Record) -> F,
    ) -> Result<(), Error> {
        let mut offered = HashSet::default();
        let mut change_of = |job: &Job, state_log: StateLog| {
            let is_wanted = || only.is_none_or(|host| *host == self.scheduler.host_of(job.url()));
            state_log.change(since, until).filter(|_| is_wanted() && offered.insert(job.fingerprint()))
        };
        let mut cursor = 0;
        for round in 1..=ROUNDS {
            loop {
                let (reports, next) = self.scheduler.reports_from(cursor, PAGE).await?;
                for report in reports {
                    let info = FetchInfo::of(&report)?;
                    if let change @ Some(_) = change_of(&report.job, StateLog::of_report(&report, &info)) {
                        offer(Record { change, ..self.record(&report, info) }).await;
                    }
                }
                let Some(next) = next else { break };
                cursor = next;
            }
            if round == ROUNDS {
                break;
            }
            for status in self.scheduler.hosts().await? {
                if status.queued == 0 || only.is_some_and(|host| *host != status.host) {
                    continue;
                }
                let mut queue = self.scheduler.queue(status.host);
                while let Some(job) = queue.next().await? {
                    if let change @ Some(_) = change_of(&job, StateLog::of_job(&job)) {
                        offer(Record { change, ..Record::queued(&job) }).await;
                    }
                }
            }
        }
        Ok(())
    }
}
