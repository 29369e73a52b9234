//! An open crawl, running or not: its scheduler, settings and scope.

mod refresh;
mod removal;
mod steering;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use frontier_fetch::CookieStore;
use frontier_scheduler::{Outcome, Report, Scheduler};
use tokio::sync::Mutex;

pub use self::steering::Order;
use crate::error::Error;
use crate::pipeline::{BodyFilter, CrawlJournal};
use crate::record::{Flag, Record};
use crate::scope::{LoadedScope, PRIVATE_HINT, ScopeFilter, ScopeSync};
use crate::settings::{Secret, Settings};
use crate::state::{
    Backend, Directory, FetchInfo, Manifest, RefreshPass, Steering, StoredSettings, Worker, meta,
};

/// How often a worker looks for changes that were made on other machines. It is soon enough for an operator,
/// and costs the store only a few reads.
pub(crate) const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// An open crawl, running or not. The run, the inspector and the archive commands all work through one.
pub(crate) struct Session {
    pub(crate) scheduler: Scheduler,
    pub(crate) settings: Arc<Settings>,
    pub(crate) scope: Arc<ScopeFilter>,
    pub(crate) scope_sync: Arc<ScopeSync>,
    /// How many refreshes have begun.
    pub(crate) pass: Arc<AtomicU32>,
    /// The URL of the store, if it is shared.
    pub(crate) shared: Option<Secret>,
    /// The orders in force here. Its lock makes changes take turns.
    pub(crate) steering: Mutex<Steering>,
    /// Set to make the store give up waiting for its database.
    pub(crate) stop_waiting: Arc<AtomicBool>,
}

impl Session {
    /// Builds the scheduler. With `files`, the archive and the log of that directory are recovered and written.
    /// It blocks.
    pub(crate) fn open(
        backend: Backend,
        settings: Arc<Settings>,
        loaded: LoadedScope,
        files: Option<(Directory, String)>,
        cookies: Option<CookieStore>,
    ) -> Result<Self, Error> {
        let scope = loaded.filter.clone();
        let filter = scope.clone();
        let pass = Arc::new(AtomicU32::new(0));
        let shared = backend.label().and(settings.store.clone());
        let stop_waiting = backend.stop_flag();
        let mut builder = backend.give_to(settings.scheduler_builder()).filter(move |job| filter.judge(job));
        if let Some((dir, id)) = files {
            builder = builder.journal(CrawlJournal::new(
                dir,
                id,
                settings.clone(),
                scope.clone(),
                pass.clone(),
                cookies,
            ));
        }
        let scheduler = builder.build()?;
        let scope_sync = Arc::new(ScopeSync::new(loaded, scheduler.clone(), shared.is_some()));
        Ok(Self {
            scheduler,
            settings,
            scope,
            pass,
            shared,
            steering: Mutex::default(),
            stop_waiting,
            scope_sync,
        })
    }

    /// Opens the store of a crawl that is not running here, to read or feed it. With `recover`, what a killed
    /// run left open in `dir` is recovered. It blocks.
    pub(crate) fn open_stopped(
        dir: &Directory,
        manifest: Option<&Manifest>,
        store: Option<Secret>,
        recover: bool,
    ) -> Result<Self, Error> {
        let store = store.or(manifest.and_then(|manifest| Some(manifest.store.as_ref()?.into())));
        let mut backend = store.as_ref().map_or_else(|| Backend::embedded(dir), Backend::shared)?;
        let (mut settings, exists) = StoredSettings::load(&mut backend, manifest)?;
        if let Some(label) = backend.label().filter(|_| !exists) {
            return Err(Error::Directory(format!(
                "{label} holds no crawl; check its name, or start one there"
            )));
        }
        settings.store = store;
        let settings = Arc::new(settings);
        let loaded = LoadedScope::read(backend.store(), &settings)?;
        let files = manifest.filter(|_| recover).map(|manifest| (dir.clone(), manifest.id.clone()));
        Self::open(backend, settings, loaded, files, None)
    }

    /// Puts in force what has been stored by an earlier run, or on another machine.
    pub(crate) async fn reload(&self) -> Result<(), Error> {
        let pass: RefreshPass = meta::get(&self.scheduler, meta::REFRESH).await?;
        self.pass.store(pass.number, Ordering::Relaxed);
        self.scope_sync.reload().await?;

        let mut steering = self.steering.lock().await;
        self.apply_steering(&mut steering, meta::get(&self.scheduler, meta::STEERING).await?)
    }

    pub(crate) async fn workers(&self) -> Result<Vec<Worker>, Error> {
        let Some(url) = self.shared.clone() else { return Ok(Vec::new()) };
        tokio::task::spawn_blocking(move || Backend::shared(&url)?.workers()).await?
    }

    pub(crate) async fn has_live_workers(&self) -> Result<bool, Error> {
        Ok(self.workers().await?.iter().any(|worker| worker.alive))
    }

    /// Waits until other workers know of a wider scope, or they would leave out what it admits.
    pub(crate) async fn wait_for_workers(&self) -> Result<(), Error> {
        if self.has_live_workers().await? {
            tokio::time::sleep(WATCH_INTERVAL * 3).await;
        }
        Ok(())
    }

    /// What became of a URL. One that is left out gets the reason that holds now, since settings may have changed.
    pub(crate) fn record(&self, report: &Report, info: FetchInfo) -> Record {
        let mut record = Record::settled(report, info);
        if matches!(report.outcome, Outcome::LeftOut { .. })
            && let Err(reason) = self.scope.judge(&report.job)
        {
            record.outcome = crate::record::Outcome::left_out_for(&reason);
            record.reason = Some(reason);
        }
        record
    }

    /// Queues what was left out and is now admitted, and says how many URLs that is.
    pub(crate) async fn requeue_admitted(&self) -> Result<u64, Error> {
        let fingerprint = self.scope.fingerprint();
        if meta::get::<u64>(&self.scheduler, meta::SCOPE_FINGERPRINT).await? == fingerprint {
            return Ok(0);
        }
        let count = self.requeue(|report, info| self.is_due_again(report, info)).await?;
        meta::set(&self.scheduler, meta::SCOPE_FINGERPRINT, &fingerprint).await.map(|()| count)
    }

    /// Queues the finished URLs that `choose` picks again, and says how many they are.
    pub(crate) async fn requeue(
        &self,
        mut choose: impl FnMut(&Report, &FetchInfo) -> bool,
    ) -> Result<u64, Error> {
        let mut unreadable = None;
        let data = |report: &Report| {
            let info = FetchInfo::of(report).map_err(|error| unreadable = Some(error)).ok()?;
            choose(report, &info).then(|| info.into_job_data(report))
        };
        let count = self.scheduler.requeue(data).await?;
        unreadable.map_or(Ok(count), Err)
    }

    fn is_due_again(&self, report: &Report, info: &FetchInfo) -> bool {
        let body_filter = BodyFilter(&self.settings);
        let has = |flag| info.flags.contains(&flag);
        match &report.outcome {
            Outcome::LeftOut { .. } => true,
            Outcome::Failed { cause, .. } => {
                cause.ends_with(PRIVATE_HINT)
                    && self.scope.reach(report.job.url()) == frontier_fetch::Reach::Any
            }
            _ if has(Flag::Withheld) => {
                has(Flag::Noarchive) && !body_filter.withholds(&info.flags, &info.signals)
            }
            _ => {
                let size = info.size.max(info.stated_size);
                has(Flag::Rejected)
                    && size.is_some_and(|size| body_filter.keeps(info.media_type.as_deref(), size))
            }
        }
    }
}
