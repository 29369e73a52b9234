//! The settings that a door and a scheduler have in common.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use frontier_robots::Purpose;
use frontier_scheduler::{Builder, Scheduler};
use frontier_store::SledStore;
use pyo3::prelude::*;

use crate::convert::{self, count, seconds};
use crate::error::{StoreError, guarded, raised};
use crate::logging;
use crate::process::runtime;
use crate::robots::token;

const MAX_AT_ONCE: i64 = 1_000_000;

#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Settings {
    user_agent: String,
    directory: Option<PathBuf>,
    delay: Duration,
    per_host: u32,
    pub(crate) concurrency: usize,
    retries: u8,
    max_wait: Option<Duration>,
    purpose: Option<Purpose>,
    share_pace: bool,
}

#[pymethods]
impl Settings {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "PyO3 names the argument that has a wrong type")]
    fn new(
        user_agent: String,
        directory: Option<PathBuf>,
        delay: f64,
        per_host: i64,
        concurrency: i64,
        retries: i64,
        max_wait: Option<f64>,
        purpose: Option<&str>,
        share_pace: bool,
    ) -> PyResult<Self> {
        // Before any directory is made for it.
        token(&user_agent)?;
        Ok(Self {
            user_agent,
            directory,
            delay: seconds("delay", delay)?,
            per_host: count("per_host", per_host, 1..=MAX_AT_ONCE)? as u32,
            concurrency: count("concurrency", concurrency, 1..=MAX_AT_ONCE)? as usize,
            retries: count("retries", retries, 0..=100)? as u8,
            max_wait: max_wait.map(|wait| seconds("max_wait", wait)).transpose()?,
            purpose: purpose.map(convert::purpose).transpose()?,
            share_pace,
        })
    }
}

impl Settings {
    /// Gives `finish` a builder with these settings, inside the runtime and without the GIL.
    pub(crate) fn open<T: Send>(
        &self,
        py: Python<'_>,
        finish: impl FnOnce(Builder) -> Result<T, frontier_scheduler::Error> + Send,
    ) -> PyResult<T> {
        logging::start();
        let mut builder = Scheduler::builder(&self.user_agent)
            .delay(self.delay)
            .per_host(self.per_host)
            .concurrency(self.concurrency)
            .retries(self.retries)
            .max_wait(self.max_wait)
            .purpose(self.purpose)
            .share_pace(self.share_pace);
        let runtime = runtime(py)?;
        py.detach(|| {
            let _context = runtime.enter();
            guarded(|| {
                if let Some(directory) = &self.directory {
                    builder = builder.store(open_store(directory)?);
                }
                finish(builder).map_err(raised)
            })
        })
    }
}

fn open_store(directory: &Path) -> PyResult<SledStore> {
    // sled has one pool of threads for a process, and a child of `fork` would wait for its parent's.
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if directory.as_os_str().is_empty() {
        return Err(StoreError::new_err("the directory's name is empty; name one, or give None for memory"));
    }
    if *FIRST_USER.get_or_init(std::process::id) != std::process::id() {
        return Err(StoreError::new_err(
            "no directory can be opened after a fork from a process that has opened one; \
             start this process with multiprocessing's \"spawn\"",
        ));
    }
    SledStore::open(directory).map_err(|error| StoreError::new_err(error.to_string()))
}
