//! An open crawl, running or not: its scheduler, settings and scope.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use frontier_fetch::CookieStore;
use frontier_scheduler::{Outcome, Report, Scheduler};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use url::Url;

use crate::backend::Backend;
use crate::directory::{Directory, FORMAT, Manifest};
use crate::journal::Files;
use crate::keeping::Keeping;
use crate::note::Note;
use crate::refresh::Pass;
use crate::scope::{Fence, PRIVATE_HINT};
use crate::settings::Life;
use crate::steering::Steering;
use crate::{Error, Flag, Record, Secret, Settings, Worker, memos, policy};

/// How often a worker looks for changes that were made on other machines.
pub(crate) const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// The settings that belong to the crawl, as a settings file would give them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Charter {
    format: u32,
    pub(crate) settings: String,
}

impl Charter {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self { format: FORMAT, settings: settings.table(Life::Crawl).to_string() }
    }

    /// The settings that the crawl and this worker have stored, and whether the crawl has stored any.
    pub(crate) fn stored(
        backend: &mut Backend,
        manifest: Option<&Manifest>,
    ) -> Result<(Settings, bool), Error> {
        let charter: Self = memos::peek(backend.store(), memos::CHARTER)?;
        if charter.format > FORMAT {
            return Err(Error::Directory("the crawl was begun by a newer version; upgrade frontier".into()));
        }
        let mut settings = Settings::default();
        settings.restore(&charter.settings)?;
        manifest.iter().try_for_each(|manifest| settings.restore(&manifest.settings.to_string()))?;
        Ok((settings, charter.format > 0))
    }
}

pub(crate) struct Office {
    pub(crate) scheduler: Scheduler,
    pub(crate) settings: Arc<Settings>,
    pub(crate) fence: Arc<Fence>,
    pub(crate) pass: Arc<AtomicU32>,
    /// The URL of the store, if it is shared.
    pub(crate) shared: Option<Secret>,
    /// What is in force here. Changes take turns on it.
    pub(crate) steering: Mutex<Steering>,
    pub(crate) stop_waiting: Arc<AtomicBool>,
    homes_version: Mutex<u64>,
}

/// The scope that the seeds stored so far give.
pub(crate) fn stored_fence(
    backend: &mut Backend,
    settings: &Arc<Settings>,
) -> Result<(Arc<Fence>, u64), Error> {
    let (fence, version) =
        (Fence::new(settings.clone())?, memos::peek(backend.store(), memos::HOMES_VERSION)?);
    for (_, block) in frontier_scheduler::store::memos(backend.store(), memos::HOMES)? {
        fence.widen(&block);
    }
    Ok((Arc::new(fence), version))
}

impl Office {
    /// With `files`, the archive and the log of that directory are recovered and written. It blocks.
    pub(crate) fn open(
        backend: Backend,
        settings: Arc<Settings>,
        (fence, homes_version): (Arc<Fence>, u64),
        files: Option<(Directory, String)>,
        cookies: Option<CookieStore>,
    ) -> Result<Self, Error> {
        let (filter, pass) = (fence.clone(), Arc::new(AtomicU32::new(0)));
        let (shared, stop_waiting) = (backend.label().and(settings.store.clone()), backend.stop_flag());
        let mut builder = backend.give_to(policy::scheduler(&settings)).filter(move |job| filter.judge(job));
        if let Some((dir, id)) = files {
            builder =
                builder.journal(Files::new(dir, id, settings.clone(), fence.clone(), pass.clone(), cookies));
        }
        let (scheduler, steering) = (builder.build()?, Mutex::default());
        Ok(Self {
            scheduler,
            settings,
            fence,
            pass,
            shared,
            steering,
            stop_waiting,
            homes_version: homes_version.into(),
        })
    }

    /// Puts in force what has been stored by an earlier run, or on another machine.
    pub(crate) async fn catch_up(&self) -> Result<(), Error> {
        let pass: Pass = memos::get(&self.scheduler, memos::REFRESH).await?;
        self.pass.store(pass.number, Ordering::Relaxed);

        let mut known = self.homes_version.lock().await;
        let version = memos::get(&self.scheduler, memos::HOMES_VERSION).await?;
        if std::mem::replace(&mut *known, version) != version {
            self.scheduler.memos(memos::HOMES).await?.iter().for_each(|(_, block)| self.fence.widen(block));
        }

        let mut steering = self.steering.lock().await;
        self.enforce(&mut steering, memos::get(&self.scheduler, memos::STEERING).await?)
    }

    pub(crate) async fn workers(&self) -> Result<Vec<Worker>, Error> {
        let Some(url) = self.shared.clone() else { return Ok(Vec::new()) };
        tokio::task::spawn_blocking(move || Backend::shared(&url)?.workers()).await?
    }

    /// Lets other workers learn of a wider scope, or they would leave out what it admits.
    pub(crate) async fn wait_for_workers(&self) -> Result<(), Error> {
        if self.workers().await?.iter().any(|worker| worker.alive) {
            tokio::time::sleep(WATCH_INTERVAL * 3).await;
        }
        Ok(())
    }

    /// Widens the scope to these seeds, and says whether that changed it. Only `trusted` ones get the credentials.
    pub(crate) async fn admit(&self, seeds: &[Url], trusted: bool) -> Result<bool, Error> {
        let block = self.fence.homes().block_for(seeds, trusted);
        self.widen(&block).await
    }

    /// What became of a URL. One that is left out gets the reason that holds now, since settings may have changed.
    pub(crate) fn record(&self, report: &Report, note: Note) -> Record {
        let mut record = Record::settled(report, note);
        if matches!(report.outcome, Outcome::LeftOut { .. })
            && let Err(reason) = self.fence.judge(&report.job)
        {
            (record.outcome, record.reason) = (crate::Outcome::left_out_for(&reason), Some(reason));
        }
        record
    }

    /// Queues what was left out and is now admitted, and says how many URLs that is.
    pub(crate) async fn take_up(&self) -> Result<u64, Error> {
        let stamp = self.fence.stamp();
        if memos::get::<u64>(&self.scheduler, memos::STAMP).await? == stamp {
            return Ok(0);
        }
        let count = self.requeue(|report, note| self.is_due_again(report, note)).await?;
        memos::set(&self.scheduler, memos::STAMP, &stamp).await.map(|()| count)
    }

    /// Queues the finished URLs that `choose` picks again, and says how many they are.
    pub(crate) async fn requeue(&self, mut choose: impl FnMut(&Report, &Note) -> bool) -> Result<u64, Error> {
        let mut unreadable = None;
        let data = |report: &Report| {
            let note = Note::of(report).map_err(|error| unreadable = Some(error)).ok()?;
            choose(report, &note).then(|| note.into_data(report))
        };
        let count = self.scheduler.requeue(data).await?;
        unreadable.map_or(Ok(count), Err)
    }

    fn is_due_again(&self, report: &Report, note: &Note) -> bool {
        let (keeping, has) = (Keeping(&self.settings), |flag| note.flags.contains(&flag));
        match &report.outcome {
            Outcome::LeftOut { .. } => true,
            Outcome::Failed { cause, .. } => {
                cause.ends_with(PRIVATE_HINT)
                    && self.fence.reach(report.job.url()) == frontier_fetch::Reach::Any
            }
            _ if has(Flag::Withheld) => {
                has(Flag::Noarchive) && !keeping.withholds(&note.flags, &note.signals)
            }
            _ => {
                let size = note.size.max(note.stated_size);
                has(Flag::Rejected)
                    && size.is_some_and(|size| keeping.keeps(note.media_type.as_deref(), size))
            }
        }
    }
}
