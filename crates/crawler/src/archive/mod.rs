//! What stopped crawls have archived: checking it, packing it, and making the browsable copy again.

mod page_text;
mod saved;
mod verify;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use frontier_archive::PackInfo;
use serde::Serialize;
use tokio::task::spawn_blocking;
use url::Url;

pub use self::saved::Saved;
pub use self::verify::Verification;
use self::verify::Verifier;
use crate::error::Error;
use crate::record::{Kind, Record};
use crate::session::Session;
use crate::settings::{SOFTWARE, Secret, Settings, Size};
use crate::state::{ArchiveWatermark, Directory, FetchInfo, Lock, warc_files};

/// What went into a WACZ file.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Packed {
    /// WARC files.
    pub files: u64,
    /// Responses and revisits.
    pub captures: u64,
    /// Entries in the lists of pages.
    pub pages: u64,
    /// The size of the package.
    pub bytes: u64,
}

/// The browsable copy.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Mirrored {
    /// The URLs that have a file.
    pub files: u64,
    /// The size of those files.
    pub bytes: u64,
    /// The file to open first.
    pub entry: Option<PathBuf>,
    /// `false` if a stop came first. The next run goes on from there.
    pub complete: bool,
}

/// The archive in a crawl's directory, or in the gathered directories of a shared crawl's workers.
///
/// The crawl cannot run until this is dropped.
#[derive(Debug)]
pub struct Archive {
    dirs: Vec<Directory>,
    store: Option<Secret>,
    /// Why a killed run's files could not be closed.
    unrecovered: Vec<Error>,
    _locks: Vec<Lock>,
}

fn check_whole(files: &[PathBuf], effect: &str) -> Result<(), Error> {
    match frontier_archive::verify(files, &[])?.problems.first() {
        None => Ok(()),
        Some(problem) => Err(Error::Storage(format!(
            "{problem}; so {effect}. Restore the file from a copy, or name the other workers' folders with --also. \
             `frontier verify` lists every problem"
        ))),
    }
}

/// [`frontier_mirror::build`], which trusts nothing, or [`frontier_mirror::update`].
type Build = fn(
    &[PathBuf],
    &Path,
    &frontier_mirror::Options,
) -> Result<frontier_mirror::Summary, frontier_mirror::Error>;

/// Writes the copy into the first of `dirs`. It blocks.
pub(crate) fn build_mirror(
    build: Build,
    dirs: &[Directory],
    max_body: Size,
    as_of: Option<SystemTime>,
    stop: Arc<AtomicBool>,
) -> Result<Mirrored, Error> {
    let mut options = frontier_mirror::Options::default();
    options.identity = frontier_scheduler::identity;
    options.max_body = max_body.0;
    options.stop = stop;
    options.as_of = as_of;
    let built = build(&warc_files(dirs)?, &dirs[0].mirror(), &options);
    let built = built.map_err(|error| Error::Storage(error.to_string()))?;
    Ok(Mirrored { files: built.files, bytes: built.bytes, entry: built.entry, complete: !built.stopped })
}

impl Archive {
    /// Opens `dir`, and `others` if the crawl was shared. A folder that has kept only its `warc/` will do.
    ///
    /// What a killed run left open is first closed, as continuing it would.
    pub async fn open(
        dir: impl AsRef<Path>,
        others: &[PathBuf],
        store: Option<Secret>,
    ) -> Result<Self, Error> {
        let dirs = [dir.as_ref()]
            .into_iter()
            .chain(others.iter().map(PathBuf::as_path))
            .map(Directory::new)
            .collect();
        let mut archive = Self { dirs, store, unrecovered: Vec::new(), _locks: Vec::new() };
        for dir in archive.dirs.clone() {
            let Some(manifest) = dir.manifest()? else {
                if dir.warc().is_dir() { continue } else { return Err(dir.no_crawl()) }
            };
            archive
                ._locks
                .push(dir.lock()?.ok_or_else(|| dir.refusal("is in use; let its crawl end, or stop it"))?);
            if !ArchiveWatermark::read(&dir).closed {
                let store = archive.store.clone();
                let session =
                    spawn_blocking(move || Session::open_stopped(&dir, Some(&manifest), store, true)).await?;
                let recovered = async { Ok::<_, Error>(session?.scheduler.close().await?) };
                archive.unrecovered.extend(recovered.await.err());
            }
        }
        Ok(archive)
    }

    fn files(&mut self) -> Result<Vec<PathBuf>, Error> {
        self.unrecovered.pop().map_or(Ok(()), Err)?;
        for dir in &self.dirs {
            if let Some(manifest) = dir.manifest()? {
                ArchiveWatermark::read(dir).archive.check(&dir.captures(), &manifest.id)?;
                if manifest.store.is_some() && self.dirs.len() == 1 {
                    tracing::warn!(
                        "this takes only one worker's part of a shared crawl; name any other workers' folders with --also"
                    );
                }
            }
        }
        let files = warc_files(&self.dirs)?;
        let empty =
            || self.dirs[0].refusal("has no WARC file; its crawl has fetched nothing, or ran with --no-warc");
        if files.is_empty() { Err(empty()) } else { Ok(files) }
    }

    /// Writes all of it as one WACZ file, atomically. WARC files that are not whole are refused.
    pub async fn pack(mut self, out: PathBuf, title: Option<String>) -> Result<Packed, Error> {
        let mut info = PackInfo::default();
        info.title = title;
        info.software = Some(SOFTWARE.into());
        info.seeds = self.seeds().await?;
        info.logs = self.dirs.iter().map(Directory::log).filter(|log| log.is_file()).collect();
        info.read_page = Some(page_text::read);
        let pack = move || {
            let files = self.files()?;
            check_whole(&files, "nothing was packed")?;
            Ok::<_, Error>(frontier_archive::pack(&files, &out, &info)?)
        };
        let packed = spawn_blocking(pack).await??;
        Ok(Packed {
            files: packed.files,
            captures: packed.captures,
            pages: packed.pages,
            bytes: packed.bytes,
        })
    }

    /// The seeds that are finished, by the store or else by the logs.
    async fn seeds(&self) -> Result<Vec<Url>, Error> {
        let Ok(session) = self.session().await? else {
            let is_seed = |it: &Record| it.kind == Kind::Page && it.depth == 0 && it.referrer.is_none();
            return Ok(self.logged().filter(is_seed).filter_map(|record| record.url.parse().ok()).collect());
        };
        let (mut reports, mut seeds) = (session.scheduler.reports(), Vec::new());
        while let Some(report) = reports.next().await? {
            seeds.extend(report.job.stands_for_seed().then(|| report.job.url().clone()));
        }
        Ok(seeds)
    }

    /// The inner error is for a store that cannot be read, which an archive outlives.
    async fn session(&self) -> Result<Result<Session, Error>, Error> {
        let (dir, store) = (self.dirs[0].clone(), self.store.clone());
        let open = move || {
            let manifest = dir.manifest()?.ok_or_else(|| dir.refusal("has no state/"))?;
            Session::open_stopped(&dir, Some(&manifest), store, false)
        };
        Ok(spawn_blocking(open).await?)
    }

    fn logged(&self) -> impl Iterator<Item = Record> {
        let logs = self.dirs.iter().filter_map(|dir| File::open(dir.log()).ok());
        let lines = logs.flat_map(|log| BufReader::new(log).lines().map_while(Result::ok));
        lines.filter_map(|line| serde_json::from_str(&line).ok())
    }

    /// Makes the browsable copy and the index again, from the WARC files alone. Files that are not whole
    /// are an error, though what they still give is written.
    pub async fn rebuild(self) -> Result<Mirrored, Error> {
        self.rebuild_until(None).await
    }

    /// Like [`rebuild`](Self::rebuild), but the copy is as it was at `time`. The next build brings it up to date.
    pub async fn rebuild_as_of(self, time: SystemTime) -> Result<Mirrored, Error> {
        self.rebuild_until(Some(time)).await
    }

    async fn rebuild_until(mut self, as_of: Option<SystemTime>) -> Result<Mirrored, Error> {
        let rebuild = move || {
            let files = self.files()?;
            for dir in self.dirs.iter().filter(|dir| dir.captures().is_dir()) {
                frontier_archive::update_index(&dir.captures(), &dir.index())?;
            }
            let mirrored = build_mirror(
                frontier_mirror::build,
                &self.dirs,
                Settings::default().max_body,
                as_of,
                Arc::default(),
            )?;
            check_whole(&files, "the copy may lack pages").map(|()| mirrored)
        };
        spawn_blocking(rebuild).await?
    }

    /// Checks gzip members, digests and indexes, and that each finished URL has its record.
    pub async fn verify(self) -> Result<Verification, Error> {
        let dirs = self.dirs.clone();
        let mut verifier = spawn_blocking(move || Verifier::of(&dirs)).await??;
        verifier.result.problems.extend(self.unrecovered.iter().map(Error::to_string));

        match self.session().await? {
            Ok(session) => {
                let mut reports = session.scheduler.reports();
                while let Some(report) = reports.next().await? {
                    match FetchInfo::of(&report) {
                        Ok(info) => verifier.look_for(Record::settled(&report, info)),
                        Err(error) => verifier.result.problems.push(error.to_string()),
                    }
                }
            }
            Err(error) if self.store.is_some() => return Err(error),
            // Such a folder may hold another tool's files, and has no finished URLs to look for.
            Err(_) if !self.dirs[0].state("").exists() && !self.dirs[0].log().exists() => {}
            Err(error) => {
                tracing::warn!(
                    "only the URLs of a crawl log, if there is one, are looked for; the store cannot be read: {error}"
                );
                self.logged().for_each(|record| verifier.look_for(record));
            }
        }
        Ok(verifier.finish())
    }
}
