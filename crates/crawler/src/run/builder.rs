//! Opens a crawl. Everything that can be refused is refused before anything is stored.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::crawl::{Crawl, Opened};
use super::seeding::Seeding;
use crate::error::{Context, Error};
use crate::inspect::control;
use crate::pipeline::{Credentials, Fetcher};
use crate::render::{Browsers, Renderer};
use crate::scope::{LoadedScope, ScopeFilter};
use crate::seeds::Seeds;
use crate::session::Session;
use crate::settings::{Life, Settings};
use crate::state::{
    ArchiveWatermark, Backend, Directory, LOCK_POLL_INTERVAL, Lock, Manifest, StoredSettings, meta,
};

/// How long to wait for the directory's lock. A command that only looks at the crawl holds it briefly.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(3);

type Edit = Box<dyn Fn(&mut Settings) + Send>;

/// What a [`Crawl`] starts from.
#[derive(Default)]
#[must_use]
pub struct Builder {
    seeds: Seeds,
    edits: Vec<Edit>,
}

impl Crawl {
    /// Starts from the default settings and no seeds.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// The URLs to start from. A crawl that is continued needs none.
    pub fn seeds(self, seeds: Seeds) -> Self {
        Self { seeds, ..self }
    }

    /// Changes the settings: the defaults for a new crawl, or those that a crawl remembers.
    ///
    /// `edit` is called twice, since its `dir` and `store` say where the remembered settings are.
    pub fn settings(mut self, edit: impl Fn(&mut Settings) + Send + 'static) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    /// Opens or creates the crawl, and stores its settings and seeds. No request is sent yet.
    ///
    /// More than 10,000 seeds are queued by [`Crawl::run`], while it fetches the first.
    pub async fn open(mut self) -> Result<Crawl, Error> {
        let (opened, seeds) =
            tokio::task::spawn_blocking(move || self.check_and_open().map(|opened| (opened, self.seeds)))
                .await??;
        let session = &opened.session;
        let browsers = Browsers::start(&session.settings, &opened.dir).await?;
        session.reload().await?;
        session.scope_sync.recover_origins().await?;
        meta::set(&session.scheduler, meta::SETTINGS, &StoredSettings::of(&session.settings)).await?;
        for (key, names) in &opened.secrets {
            meta::set(&session.scheduler, key, names).await?;
        }
        if session.scope.has_credentials() {
            meta::set(&session.scheduler, meta::HAD_CREDENTIALS, &true).await?;
        }
        let seeding = Seeding::begin(seeds, session).await?;
        session.refresh(session.settings.refresh && !opened.dir.refresh_marker().exists()).await?;
        session.requeue_admitted().await?;
        if session.settings.retry_failed {
            session.retry_failed().await?;
        }
        let revisits = session.begin_revisits().await?;
        let renderer = match browsers {
            Some(browsers) => {
                Some(Renderer::new(browsers, session.clone(), &opened.dir, opened.worker.clone()).await?)
            }
            None => None,
        };
        Ok(Crawl::new(opened, seeding, revisits, renderer))
    }

    fn edited(&self, mut settings: Settings) -> Result<Settings, Error> {
        self.edits.iter().for_each(|edit| edit(&mut settings));
        // A later run may start in another folder.
        settings.ca_file = settings.ca_file.map(|path| std::path::absolute(&path).unwrap_or(path));
        settings.browser = settings
            .browser
            .map(|path| std::path::absolute(&path).ok().filter(|it| it.is_file()).unwrap_or(path));
        settings.check().map(|()| settings)
    }

    fn check_and_open(&mut self) -> Result<Opened, Error> {
        let given = self.edited(Settings::default())?;
        let dir = Directory::new(&given.dir);
        Fetcher::check(&given)?;
        // A crawl that goes on may remember its browser.
        if dir.manifest()?.is_none() {
            Browsers::find_program(&given)?;
        }
        let (mut backend, lock, mut manifest) = self.open_store(&dir, &given)?;
        let setup = backend.lock_setup()?;

        let (mut stored, exists) = StoredSettings::load(&mut backend, Some(&manifest))?;
        stored.store = manifest.store.as_ref().map(Into::into);
        let settings = Arc::new(self.edited(stored.clone())?);
        if exists {
            check_agreement(&stored, &settings, &mut backend)?;
        }
        Browsers::find_program(&settings)?;
        let loaded = LoadedScope::read(backend.store(), &settings)?;
        let mut credentials = Credentials::of(&settings)?;
        self.check_seeds(&dir, &mut backend, &loaded.filter, &mut credentials)?;
        let secrets = check_secrets(&mut backend, &manifest.id, &credentials, &settings)?;
        if credentials.identify_user(&settings) {
            loaded.filter.note_credentials();
        }
        let fetcher = Fetcher::new(settings.clone(), credentials, loaded.filter.clone(), dir.state(""))?;
        let cookies = fetcher.restore_cookies(&dir.cookies())?;

        dir.migrate(&mut manifest, &lock)?;
        let before = manifest.clone();
        manifest.settings = settings.table(Life::Worker);
        manifest.store = backend.label();
        if manifest != before {
            dir.save(&manifest)?;
        }
        let session = Arc::new(Session::open(
            backend,
            settings,
            loaded,
            Some((dir.clone(), manifest.id.clone())),
            cookies,
        )?);
        Ok(Opened { session, fetcher, dir, worker: manifest.id, lock, setup, secrets })
    }

    fn open_store(&self, dir: &Directory, given: &Settings) -> Result<(Backend, Lock, Manifest), Error> {
        let found = dir.manifest()?;
        let remembered = found.as_ref().and_then(|manifest| manifest.store.as_ref());
        if found.is_some() && remembered.is_none() && given.store.is_some() {
            return Err(
                dir.refusal("holds a crawl that is not shared; leave out --store, or use another --dir")
            );
        }
        let url = given.store.clone().or(remembered.map(Into::into));
        let mut shared = url.as_ref().map(Backend::shared).transpose()?;
        if found.is_none() {
            let joins = shared.as_mut().map(|backend| StoredSettings::load(backend, None)).transpose()?;
            if self.seeds.is_empty() && !joins.is_some_and(|(_, exists)| exists) {
                return Err(Error::Seeds(no_seeds(dir)));
            }
            dir.create()?;
        }

        let lock = wait_for_lock(dir)?;
        let manifest = match dir.manifest()? {
            Some(manifest) => manifest,
            None => {
                let mut manifest = Manifest::new();
                manifest.store = shared.as_ref().and_then(Backend::label);
                manifest.settings = given.table(Life::Worker);
                dir.save(&manifest).map(|()| manifest)?
            }
        };
        tempfile::tempfile_in(dir.state("")).cannot("write to", dir.root())?;
        dir.check_free_space(0)?;
        ArchiveWatermark::read(dir).archive.check(&dir.captures(), &manifest.id)?;
        Ok((shared.map_or_else(|| Backend::embedded(dir), Ok)?, lock, manifest))
    }

    fn check_seeds(
        &mut self,
        dir: &Directory,
        backend: &mut Backend,
        scope: &ScopeFilter,
        credentials: &mut Credentials,
    ) -> Result<(), Error> {
        let seed_index = scope.seed_index();
        if self.seeds.is_empty() {
            if meta::peek(backend.store(), meta::SEEDING)? {
                return Err(dir.refusal("was stopped while it stored its seeds; give them again"));
            }
            return if seed_index.len() == 0 { Err(Error::Seeds(no_seeds(dir))) } else { Ok(()) };
        }
        let mut is_related = seed_index.len() == 0;
        let has_logins = self.seeds.has_logins();
        let mut slices = self.seeds.slices()?;
        while (has_logins || !is_related)
            && let Some(slice) = slices.next()
        {
            for seed in &slice? {
                is_related = is_related || seed_index.has_host(seed);
                credentials.add_login(seed);
            }
        }
        if is_related {
            return Ok(());
        }
        Err(Error::Seeds(format!(
            "these seeds share no host with the crawl in {}. Start a new crawl with another --dir, or feed this \
             one with `frontier add`",
            dir.root().display()
        )))
    }
}

fn no_seeds(dir: &Directory) -> String {
    format!(
        "there are no seeds, and {} holds no crawl to continue; give a URL or a file of URLs",
        dir.root().display()
    )
}

fn wait_for_lock(dir: &Directory) -> Result<Lock, Error> {
    let began = Instant::now();
    loop {
        match dir.lock()? {
            Some(lock) => return Ok(lock),
            None if control::connect(dir).is_ok() || began.elapsed() > MAX_LOCK_WAIT => {
                return Err(dir.in_use());
            }
            None => std::thread::sleep(LOCK_POLL_INTERVAL),
        }
    }
}

/// Refuses settings that the crawl cannot change now. Any others that are given again win.
fn check_agreement(stored: &Settings, wanted: &Settings, backend: &mut Backend) -> Result<(), Error> {
    if stored.pace_by_domain != wanted.pace_by_domain {
        return Err(frontier_scheduler::Error::Conflict("pace-by-domain").into());
    }
    let stored = stored.table(Life::Crawl);
    let wanted = wanted.table(Life::Crawl);
    let names: BTreeSet<&String> = stored.keys().chain(wanted.keys()).collect();
    let shown = |table: &toml::Table, name| table.get(name).map_or("unset".into(), ToString::to_string);
    let differing = names.into_iter().filter(|name| stored.get(*name) != wanted.get(*name));
    let conflicts: Vec<String> = differing
        .map(|name| format!("{name} is {}, not {}", shown(&stored, name), shown(&wanted, name)))
        .collect();
    if conflicts.is_empty() || !backend.workers()?.iter().any(|worker| worker.alive) {
        return Ok(());
    }
    Err(Error::Directory(format!(
        "these settings conflict with those of the running crawl, where {}. Leave them out to join it, or stop \
         every worker first to change them",
        conflicts.join("; ")
    )))
}

/// Refuses a run that lacks secrets of an earlier one, since it would archive login pages in place of the content.
fn check_secrets(
    backend: &mut Backend,
    worker: &str,
    credentials: &Credentials,
    settings: &Settings,
) -> Result<[(String, BTreeSet<String>); 2], Error> {
    let (own, shared) = credentials.names().into_iter().partition(|name| name == "--proxy");
    let secrets = [(format!("{}all", meta::SECRETS), shared), (format!("{}{worker}", meta::SECRETS), own)];
    for (key, given) in &secrets {
        let needed: BTreeSet<String> = meta::peek(backend.store(), key)?;
        let missing: Vec<&str> = needed.difference(given).map(String::as_str).collect();
        if !missing.is_empty() && !settings.forget_secrets {
            return Err(Error::Directory(format!(
                "this crawl was run with {}. Secrets are never stored, so give that again, or go on without it \
                 with --forget-secrets",
                missing.join(" and ")
            )));
        }
    }
    Ok(secrets)
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("seeds", &self.seeds.len()).finish_non_exhaustive()
    }
}
