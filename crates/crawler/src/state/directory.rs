//! The crawl's directory: its layout, its lock and its manifest.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error};

/// The version of the directory's layout, and of what the crawler keeps in the store.
pub(crate) const FORMAT: u32 = 2;
const MANIFEST: &str = "manifest.toml";
/// How often to try again for a lock that is held; too short for a person to notice.
pub(crate) const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The bytes that a crawl leaves free on its disk, which is enough for sled to open and commit.
const DISK_RESERVE: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Directory(PathBuf);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    /// The worker's id, which starts the names of this directory's WARC files.
    pub(crate) id: String,
    /// The shared store, without its password.
    pub(crate) store: Option<String>,
    /// The settings that are this worker's own.
    pub(crate) settings: toml::Table,
}

impl Manifest {
    pub(crate) fn new() -> Self {
        let id = format!("{}-{:08x}", jiff::Timestamp::now().strftime("%Y%m%d%H%M%S"), fastrand::u32(..));
        Self { format: FORMAT, id, store: None, settings: toml::Table::new() }
    }
}

/// The lock of the one process that may change the directory.
#[derive(Debug)]
pub(crate) struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

impl Directory {
    pub(crate) fn new(root: &Path) -> Self {
        Self(root.into())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn state(&self, name: &str) -> PathBuf {
        self.0.join("state").join(name)
    }

    pub(crate) fn warc(&self) -> PathBuf {
        self.0.join("warc")
    }

    /// Where a mirror's captures go when no archive is wanted.
    pub(crate) fn private_captures(&self) -> PathBuf {
        self.state("captures")
    }

    pub(crate) fn captures(&self) -> PathBuf {
        Some(self.private_captures()).filter(|path| path.is_dir()).unwrap_or_else(|| self.warc())
    }

    /// Notes which WARC files the index covers.
    pub(crate) fn index_coverage(&self) -> PathBuf {
        self.state("index-coverage")
    }

    /// Keeps the counts of a run's summary for the next.
    pub(crate) fn overview_cache(&self) -> PathBuf {
        self.state("overview-cache")
    }

    pub(crate) fn index(&self) -> PathBuf {
        self.captures().with_file_name("index.cdxj")
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.0.join("crawl.jsonl")
    }

    pub(crate) fn cookies(&self) -> PathBuf {
        self.state("cookies")
    }

    /// A file that exists from the last fetch of a refresh until the index and the mirror are written, so that the
    /// same command finishes those instead of beginning another pass.
    pub(crate) fn refresh_marker(&self) -> PathBuf {
        self.state("refreshed")
    }

    pub(crate) fn mirror(&self) -> PathBuf {
        self.0.join("mirror")
    }

    pub(crate) fn refusal(&self, why: impl std::fmt::Display) -> Error {
        Error::Directory(format!("{} {why}", self.0.display()))
    }

    pub(crate) fn no_crawl(&self) -> Error {
        Error::Directory(format!(
            "the folder {:?} holds no crawl; name a crawl's folder with --dir, or start one with `frontier crawl SEEDS`",
            self.0
        ))
    }

    pub(crate) fn in_use(&self) -> Error {
        self.refusal("is in use by another frontier process; wait for it to end, or use another --dir")
    }

    pub(crate) fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let path = self.state(MANIFEST);
        let text = match fs::read(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            other => other.cannot("read", &path)?,
        };
        let damaged = |_| {
            self.refusal(format_args!("has a damaged state/{MANIFEST}; restore it, or use another --dir"))
        };
        let table: toml::Table = toml::from_slice(&text).map_err(damaged)?;
        match table.get("format").and_then(toml::Value::as_integer) {
            Some(format) if format > FORMAT.into() => Err(self.refusal(format_args!(
                "was written by a newer version (format {format}; this one reads {FORMAT}); upgrade frontier"
            ))),
            _ => table.try_into().map(Some).map_err(damaged),
        }
    }

    pub(crate) fn save(&self, manifest: &Manifest) -> Result<(), Error> {
        let text = toml::to_string(manifest).map_err(io::Error::other).cannot("write", &self.0)?;
        self.replace(MANIFEST, text.as_bytes(), true)
    }

    /// Brings the directory to this version's format, after which an older frontier refuses it. The store guards its
    /// own records with a format of its own, so the two may migrate in either order.
    ///
    /// Records of version 1 are read as they are, so one atomic write is all of it, and a kill leaves either format.
    pub(crate) fn migrate(&self, manifest: &mut Manifest, _held: &Lock) -> Result<(), Error> {
        if manifest.format == FORMAT {
            return Ok(());
        }
        manifest.format = FORMAT;
        self.save(manifest)
    }

    /// Replaces a file of `state/` atomically.
    pub(crate) fn replace(&self, name: &str, bytes: &[u8], durable: bool) -> Result<(), Error> {
        let path = self.state(name);
        let draft = self.state(&format!("{name}.new"));
        let sync = |file: File| if durable { file.sync_all() } else { Ok(()) };
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            sync(file)?;
            fs::rename(&draft, &path)?;
            sync(File::open(self.state(""))?)
        };
        write().cannot("write", &path)
    }

    /// Makes the directory for a new crawl, unless it holds something else.
    pub(crate) fn create(&self) -> Result<(), Error> {
        let names = |path: &Path| -> Vec<String> {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
            names.filter(|name| !name.starts_with('.') && name != "lost+found").collect()
        };
        // A kill during the first open leaves the lock and the manifest.
        let is_a_start = |name: &String| name == "lock" || name.starts_with(MANIFEST);
        let is_ours = |name: &String| {
            name == "state" && self.state("").is_dir() && names(&self.state("")).iter().all(is_a_start)
        };
        if self.0.is_file() {
            return Err(self.refusal("is a file; give --dir a new or empty folder"));
        }
        if let Some(name) = names(&self.0).iter().find(|name| !is_ours(name)) {
            return Err(
                self.refusal(format_args!("holds {name:?} and no crawl; give --dir a new or empty folder"))
            );
        }
        fs::create_dir_all(self.state("")).cannot("create", &self.0)?;
        // Without these syncs a power loss could take the whole folder.
        let parents = [self.0.clone(), self.0.join("..")];
        parents
            .iter()
            .filter_map(|path| File::open(path).ok())
            .try_for_each(|it| it.sync_all())
            .cannot("sync", &self.0)
    }

    /// Takes the lock; `None` if another process has it.
    pub(crate) fn lock(&self) -> Result<Option<Lock>, Error> {
        let path = self.state("lock");
        // An archive may lie on a medium that cannot be written.
        let file = File::options().append(true).create(true).open(&path).or_else(|_| File::open(&path));
        let file = file.cannot("open", &path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).cannot("lock", &path),
        }
    }

    /// Refuses a disk that is almost full, since sled needs room to open.
    pub(crate) fn check_free_space(&self, needed: u64) -> Result<(), Error> {
        let Ok(disk) = rustix::fs::statvfs(&self.0) else { return Ok(()) };
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        let all = disk.f_blocks.saturating_mul(disk.f_frsize);
        if all > 0 && free < DISK_RESERVE.min(all / 10).saturating_add(needed) {
            return Err(Error::Storage(format!(
                "the disk that holds {} is almost full ({} left); free some space, then run the same command again",
                self.0.display(),
                bytesize::ByteSize(free).display().si()
            )));
        }
        Ok(())
    }
}

/// The WARC files of all these directories.
pub(crate) fn warc_files(dirs: &[Directory]) -> Result<Vec<PathBuf>, Error> {
    let folders = dirs.iter().map(Directory::captures).filter(|folder| folder.is_dir());
    let lists = folders.map(|folder| frontier_archive::files(&folder).cannot("list", &folder));
    Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
}
