//! The browsers of a run, which are started as they are needed.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use frontier_browser::{Browser, Program};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::{JoinSet, spawn_blocking};

use crate::error::Error;
use crate::settings::{Render, Settings};
use crate::state::Directory;

/// A browser is replaced after this many rounds, since its memory only grows.
const MAX_ROUNDS: u32 = 500;

pub(crate) struct Browsers {
    program: Program,
    user_agent: String,
    profiles: PathBuf,
    launched: AtomicU32,
    slots: Semaphore,
    /// Each with the rounds that it has done.
    idle: Mutex<Vec<(Browser, u32)>>,
}

/// The use of one browser for one round.
pub(super) struct Lease<'a> {
    pub(super) browser: Browser,
    rounds: u32,
    _slot: Option<SemaphorePermit<'a>>,
}

impl Browsers {
    /// The program to render with; `None` if the crawl does not render.
    pub(crate) fn find_program(settings: &Settings) -> Result<Option<Program>, Error> {
        Ok((settings.render != Render::None)
            .then(|| Program::find(settings.browser.as_deref()))
            .transpose()?)
    }

    /// Starts the first, and proves that it has no network. `None` if the crawl does not render.
    pub(crate) async fn start(settings: &Settings, dir: &Directory) -> Result<Option<Self>, Error> {
        let Some(program) = Self::find_program(settings)? else { return Ok(None) };
        let slots =
            settings.render_concurrency.map_or_else(frontier_browser::affordable_browsers, |it| it as usize);
        let browsers = Self {
            program,
            user_agent: settings.full_user_agent(),
            profiles: dir.state("browsers"),
            launched: AtomicU32::new(0),
            slots: Semaphore::new(slots),
            idle: Mutex::default(),
        };
        // A run that was killed has left its profiles.
        let _ = std::fs::remove_dir_all(&browsers.profiles);
        let mut first = browsers.launch().await?;
        first.prove_isolation().await?;
        browsers.idle().push((first, 0));
        Ok(Some(browsers))
    }

    async fn launch(&self) -> Result<Browser, Error> {
        let profile = self.profiles.join(self.launched.fetch_add(1, Ordering::Relaxed).to_string());
        Ok(Browser::launch(&self.program, &profile, &self.user_agent).await?)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Browser, u32)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn take(&self) -> Result<Lease<'_>, Error> {
        let slot = self.slots.acquire().await.ok();
        let idle = self.idle().pop();
        let (browser, rounds) = match idle {
            Some(idle) => idle,
            None => (self.launch().await?, 0),
        };
        Ok(Lease { browser, rounds, _slot: slot })
    }

    /// A browser in which a page has failed is not trusted with another.
    pub(super) async fn give_back(&self, Lease { mut browser, rounds, _slot }: Lease<'_>, has_failed: bool) {
        if !has_failed && rounds < MAX_ROUNDS && browser.close_page().await.is_ok() {
            self.idle().push((browser, rounds + 1));
        } else {
            let _ = spawn_blocking(move || drop(browser)).await;
        }
    }

    /// Ends those that are idle.
    pub(crate) async fn close(&self) {
        let mut ending = JoinSet::new();
        for browser in std::mem::take(&mut *self.idle()) {
            ending.spawn_blocking(move || drop(browser));
        }
        ending.join_all().await;
    }
}
