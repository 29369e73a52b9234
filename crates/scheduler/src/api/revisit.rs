//! Coming back to finished URLs as they fall due.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use url::Url;

use super::scheduler::Scheduler;
use crate::error::Error;
use crate::model::candidate::Candidate;
use crate::model::history::Millis;
use crate::model::job::{Job, Kind, Task};
use crate::model::report::Report;
use crate::revisit::{Due, Linked, Mode, Plan, Survey};
use crate::runtime::store_worker::StoreWorker;
use crate::store::{Found, State, memo};
use crate::stored::Stored;
use crate::stored::memos::{self, BudgetsRenewed};
use crate::time::FOREVER;

/// How many due URLs are looked up between two commits, which they must not hold up.
const SLICE: usize = 256;
/// A plan that waits for answers is made again after this many times what it took, which bounds its share of a core.
const REST_FACTOR: u32 = 20;
const MIN_REST: Duration = Duration::from_millis(200);
/// The longest sleep before a look at the wall clock, which may have been set.
const MAX_SLEEP: Duration = Duration::from_secs(30);
/// A watch has robots.txt read again no more often than this, unless it has expired.
const MIN_REREAD_INTERVAL: Duration = Duration::from_secs(60);

type JobData = Box<dyn Fn(&Report) -> Vec<u8> + Send + Sync>;

/// Queues finished URLs as they fall due. It comes from [`Scheduler::recrawl`] or [`Scheduler::watch`].
pub struct Revisits {
    scheduler: Scheduler,
    data: JobData,
    mode: Mode,
    reread_at: Option<Millis>,
    visits: VecDeque<Due>,
    /// Some answers that the plan waits for have not been looked at.
    is_partial: bool,
    /// The first due time after those of the plan.
    next: Option<Millis>,
    rest: Duration,
}

/// The assets that no page needs any more, from [`Scheduler::unlinked_assets`].
#[derive(Debug)]
pub struct UnlinkedAssets(Linked);

impl UnlinkedAssets {
    /// Whether this job is for one of them.
    pub fn contains(&self, job: &Job) -> bool {
        job.kind() == Kind::Asset && !job.from_seed && !self.0.contains(job.fingerprint)
    }
}

impl Scheduler {
    /// Begins one round of revisits: robots.txt, sitemaps and feeds, and then what is due, each URL at most once.
    ///
    /// `data` sees a URL's stored report, and gives its job's new [data](Job::data).
    pub fn recrawl(&self, data: impl Fn(&Report) -> Vec<u8> + Send + Sync + 'static) -> Revisits {
        Revisits { mode: Mode::Once(self.wall()), ..self.watch(data) }
    }

    /// Begins revisits that go on for ever, for a scheduler that is [kept open](crate::Builder::keep_open). The budgets
    /// begin afresh with each least [interval](crate::Builder::revisit_limits). `data` is as for [`recrawl`](Self::recrawl).
    pub fn watch(&self, data: impl Fn(&Report) -> Vec<u8> + Send + Sync + 'static) -> Revisits {
        Revisits {
            scheduler: self.clone(),
            data: Box::new(data),
            mode: Mode::Watching,
            reread_at: None,
            visits: VecDeque::new(),
            is_partial: false,
            next: None,
            rest: MIN_REST,
        }
    }

    /// When a finished URL is next due, as far as is known now. `None` if it is queued, has never been asked for, or is
    /// no longer visited. It reads every report.
    pub async fn due(&self, url: &Url) -> Result<Option<SystemTime>, Error> {
        let (url, now) = (self.0.policy.url_key.of(url), self.wall());
        let plan = self.survey().await?.plan(Mode::Watching, now, now + FOREVER);
        Ok(plan.visits.iter().find(|due| due.url == url).map(|due| due.at.into()))
    }

    /// Finds the assets that nothing links to any more. It reads every report.
    pub async fn unlinked_assets(&self) -> Result<UnlinkedAssets, Error> {
        Ok(UnlinkedAssets(self.survey().await?.into_linked()))
    }

    fn wall(&self) -> Millis {
        self.0.driver.now().wall.into()
    }

    async fn survey(&self) -> Result<Survey<'_>, Error> {
        let mut survey = Survey::new(&self.0.policy);
        for status in self.hosts().await? {
            survey.add_host(status.host.clone(), status.turn);
            if status.queued > 0 {
                let mut queue = self.queue(status.host);
                while let Some(job) = queue.next().await? {
                    survey.add_queued(&job);
                }
            }
        }
        let mut reports = self.reports();
        while let Some(report) = reports.next().await? {
            survey.add_report(&report);
        }
        Ok(survey)
    }

    /// Renews the budgets unless some run or worker has within the least interval. Says when that is next due.
    async fn renew_budgets_when_due(&self) -> Result<Millis, Error> {
        let read = |worker: &mut StoreWorker| {
            memo(&mut *worker.store, memos::BUDGETS_RENEWED)?
                .map(|it| BudgetsRenewed::decode(&it))
                .transpose()
        };
        let (now, interval) = (self.wall(), self.0.policy.revisit_limits.min);
        match self.0.driver.ask(|_| (), read).await? {
            Some(BudgetsRenewed(at)) if (at..at + interval).contains(&now) => return Ok(at + interval),
            _ if self.0.driver.read(|gate, _| gate.census().spent == Default::default()) => {}
            _ => {
                let renew = |gate: &mut crate::gate::Gate| {
                    gate.renew_budgets();
                    gate.set_memo(memos::BUDGETS_RENEWED.into(), BudgetsRenewed(now).encode());
                };
                self.0.driver.commit(|| renew).await?;
            }
        }
        Ok(now + interval)
    }
}

impl Revisits {
    /// Queues what is due now, and says how many URLs that is.
    ///
    /// Call it before the first permit, and again whenever [`Scheduler::next`] has no more, until it says 0: what a
    /// sitemap or a sample shows makes more URLs due.
    pub async fn queue_due(&mut self) -> Result<u64, Error> {
        self.make_plan().await?;
        self.queue_planned().await
    }

    /// Keeps queueing URLs as they fall due, so that no host waits for the end of another's queue. Run it beside the
    /// calls of [`Scheduler::next`]. It returns only if the store fails, and may be dropped at any time.
    pub async fn keep_queueing(&mut self) -> Result<Infallible, Error> {
        let totals = |scheduler: &Scheduler| scheduler.0.driver.read(|gate, _| *gate.census());
        let min = self.scheduler.0.policy.revisit_limits.min;
        let mut planned_with = None;
        let mut round_end = Millis::default();
        let mut look_at = self.scheduler.wall() + self.rest;
        let mut idle_rest = self.rest;
        loop {
            let now = self.scheduler.wall();
            let is_new_round = self.mode == Mode::Watching && (now >= round_end || now + min < round_end);
            if is_new_round {
                round_end = self.scheduler.renew_budgets_when_due().await?;
            }
            if is_new_round || (self.is_partial && now >= look_at) {
                let totals = Some(totals(&self.scheduler));
                let has_more = self.next.is_some_and(|next| next <= round_end) || self.is_reread_due(now);
                if planned_with != totals || (is_new_round && has_more) {
                    planned_with = totals;
                    self.make_plan().await?;
                    idle_rest = self.rest;
                } else {
                    idle_rest = (idle_rest * 2).min(MAX_SLEEP.max(self.rest));
                }
                look_at = self.scheduler.wall() + idle_rest;
            }
            let was_partial = self.is_partial;
            if self.queue_planned().await? > 0 {
                planned_with = None;
            }
            if self.is_partial && !was_partial {
                look_at = self.scheduler.wall() + self.rest;
            }
            let times = [
                self.visits.front().map(|due| due.at),
                self.is_partial.then_some(look_at),
                (self.mode == Mode::Watching).then_some(round_end),
            ];
            let Some(wake) = times.into_iter().flatten().min() else { return std::future::pending().await };
            tokio::time::sleep(wake.since(self.scheduler.wall()).min(MAX_SLEEP)).await;
        }
    }

    fn is_reread_due(&self, now: Millis) -> bool {
        let interval = self.scheduler.0.policy.revisit_limits.min.max(MIN_REREAD_INTERVAL);
        self.reread_at.is_none_or(|at| self.mode == Mode::Watching && now >= at + interval)
    }

    async fn make_plan(&mut self) -> Result<(), Error> {
        let scheduler = self.scheduler.clone();
        let began = tokio::time::Instant::now();
        let mut survey = scheduler.survey().await?;
        let now = scheduler.wall();
        if self.is_reread_due(now) {
            // robots.txt may name new sitemaps, allow what it forbade, or be readable again.
            let order = |url| Job::new(url, Task::Reread, scheduler.0.policy.url_key);
            let orders: Vec<Job> = survey.take_sites().into_values().map(order).collect();
            scheduler.commit_offers(&orders, Candidate::again, &[]).await?;
            self.reread_at = Some(now);
        }
        let span =
            if self.mode == Mode::Watching { scheduler.0.policy.revisit_limits.min } else { Duration::ZERO };
        let Plan { visits, is_partial, next } = survey.plan(self.mode, now, now + span);
        self.visits = visits.into();
        self.is_partial = is_partial;
        self.next = next;
        self.rest = (began.elapsed() * REST_FACTOR).max(MIN_REST);
        Ok(())
    }

    async fn queue_planned(&mut self) -> Result<u64, Error> {
        let mut count = 0;
        loop {
            let now = self.scheduler.wall();
            let due: Vec<Due> =
                self.visits.iter().take(SLICE).take_while(|due| due.at <= now).cloned().collect();
            if due.is_empty() {
                return Ok(count);
            }
            let size = due.len();
            self.is_partial |= due.iter().any(|due| due.is_awaited);
            let find = move |worker: &mut StoreWorker| {
                let states = worker.store.sift(&due.iter().map(|due| due.url).collect::<Vec<_>>())?;
                let mut found = Vec::new();
                for (due, _) in due.into_iter().zip(states).filter(|(_, state)| *state <= Some(State::Failed))
                {
                    if let Some(Found::Record(bytes)) = worker.store.find(&due.host, due.url)? {
                        found.push((due, Report::decode(&bytes)?));
                    }
                }
                Ok(found)
            };
            let found = self.scheduler.0.driver.ask(|_| (), find).await?;
            let jobs = found
                .into_iter()
                .filter_map(|(due, report)| due.job(report, self.scheduler.0.policy.url_key, &self.data));
            let jobs: Vec<Job> = jobs.filter(|job| self.scheduler.0.policy.refusal(job).is_none()).collect();
            self.scheduler.commit_offers(&jobs, Candidate::over_finished, &[]).await?;
            self.visits.drain(..size);
            count += jobs.len() as u64;
        }
    }
}

impl std::fmt::Debug for Revisits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Revisits").field("mode", &self.mode).finish_non_exhaustive()
    }
}
