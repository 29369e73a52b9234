//! The files around sled. Nothing is written in a folder before it is known to be ours.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::SledStore;
use super::fault::Fault;
use crate::Error;

const FORMAT: &str = "format";
/// Becomes the format file once the database is whole. Until then, a kill leaves nothing worth keeping.
const DRAFT: &str = "format.new";
const LOCK: &str = "lock";
const DATABASE: &str = "sled";
/// The compacted copy while it is made.
const NEW_DATABASE: &str = "sled.new";
/// What the copy replaces. It is the database for as long as there is no other.
const OLD_DATABASE: &str = "sled.old";
const SIGNATURE: &str = "frontier-store ";
/// What a folder may hold and still count as empty.
const LITTER: [&str; 3] = [LOCK, "lost+found", ".DS_Store"];

/// A locked folder.
#[derive(Debug)]
pub(super) struct Folder {
    pub(super) dir: PathBuf,
    /// The format of the store in it, or `None` if one is still to be made.
    pub(super) format: Option<u32>,
    lock: File,
}

impl Folder {
    pub(super) fn has_store(dir: &Path) -> bool {
        dir.join(FORMAT).is_file()
    }

    pub(super) fn open(dir: &Path) -> Result<Self, Error> {
        let failed = |cause| Fault::Io(cause).at(dir);
        format_of(dir)?;
        fs::create_dir_all(dir).map_err(failed)?;
        let lock = File::options().create(true).append(true).open(dir.join(LOCK));
        // A store that is only read may lie on a medium that cannot be written.
        let lock = lock.or_else(|error| File::open(dir.join(LOCK)).map_err(|_| error)).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse { dir: dir.into() },
            TryLockError::Error(cause) => failed(cause),
        })?;
        // Another process may have made the store since the first look.
        let folder = Self { dir: dir.into(), format: format_of(dir)?, lock };
        if folder.format.is_none() {
            folder.begin().map_err(failed)?;
        }
        Ok(folder)
    }

    pub(super) fn database(&self) -> PathBuf {
        database_in(&self.dir)
    }

    /// A free path for a compacted copy.
    pub(super) fn new_database(&self) -> io::Result<PathBuf> {
        self.remove_leftovers().map(|()| self.dir.join(NEW_DATABASE))
    }

    /// Puts the copy in the database's place. A kill leaves one of the two in force, and they hold the same.
    pub(super) fn replace_database(&self) -> io::Result<()> {
        sync_database(&self.dir.join(NEW_DATABASE))?;
        for (from, to) in [(self.database(), OLD_DATABASE), (self.dir.join(NEW_DATABASE), DATABASE)] {
            fs::rename(from, self.dir.join(to))?;
            sync_folder(&self.dir)?;
        }
        self.remove_leftovers()
    }

    fn remove_leftovers(&self) -> io::Result<()> {
        let paths = [NEW_DATABASE, OLD_DATABASE].map(|name| self.dir.join(name));
        paths
            .iter()
            .filter(|path| path.exists() && **path != self.database())
            .try_for_each(fs::remove_dir_all)
    }

    fn draft(&self) -> io::Result<()> {
        let mut draft = File::create(self.dir.join(DRAFT))?;
        writeln!(draft, "{SIGNATURE}{}", SledStore::FORMAT)?;
        draft.sync_all()
    }

    fn adopt_draft(&mut self) -> io::Result<()> {
        fs::rename(self.dir.join(DRAFT), self.dir.join(FORMAT))?;
        sync_folder(&self.dir)?;
        self.format = Some(SledStore::FORMAT);
        Ok(())
    }

    fn begin(&self) -> io::Result<()> {
        self.draft()?;
        sync_folder(&self.dir)?;
        if self.database().exists() { fs::remove_dir_all(self.database()) } else { Ok(()) }
    }

    /// Declares a new store whole.
    pub(super) fn seal(&mut self) -> io::Result<()> {
        sync_database(&self.database())?;
        self.adopt_draft()?;
        sync_folder(&self.dir.join(".."))
    }

    /// Readies the folder for a first write, after whatever ended the last run.
    pub(super) fn prepare(&mut self) -> io::Result<()> {
        // The rename that made the database may not be on the disk yet.
        sync_folder(&self.dir)?;
        self.remove_leftovers()?;
        self.migrate()
    }

    /// Version 2 reads the values of version 1 as they are, so one rename migrates a store. It must come before the
    /// first value that version 1 cannot read.
    fn migrate(&mut self) -> io::Result<()> {
        if self.format == Some(SledStore::FORMAT) {
            return Ok(());
        }
        self.draft()?;
        self.adopt_draft()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.lock.unlock();
    }
}

/// `None` if a store is still to be made here. It only reads.
fn format_of(dir: &Path) -> Result<Option<u32>, Error> {
    let failed = |cause| Fault::Io(cause).at(dir);
    let not_ours = || Error::NotOurs { dir: dir.into() };
    let names: Vec<_> = match fs::read_dir(dir) {
        Ok(entries) => {
            entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().map_err(failed)?
        }
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(_) if dir.is_file() => return Err(not_ours()),
        Err(error) => return Err(failed(error)),
    };
    if !Folder::has_store(dir) {
        let drafted = names.iter().any(|name| name == DRAFT);
        let harmless = |name: &str| LITTER.contains(&name) || (drafted && [DRAFT, DATABASE].contains(&name));
        return names
            .iter()
            .all(|name| name.to_str().is_some_and(harmless))
            .then_some(None)
            .ok_or_else(not_ours);
    }
    let mut text = Vec::new();
    File::open(dir.join(FORMAT)).and_then(|file| file.take(256).read_to_end(&mut text)).map_err(failed)?;
    let version = |text: &str| text.strip_prefix(SIGNATURE)?.lines().next()?.parse().ok();
    match version(&String::from_utf8_lossy(&text)) {
        Some(found @ 1..=SledStore::FORMAT) => match fs::metadata(database_in(dir).join("db")) {
            Ok(file) if file.len() > 0 => Ok(Some(found)),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failed(error)),
            _ => Err(Fault::damaged("sled/db is missing or empty").at(dir)),
        },
        Some(found) if found > SledStore::FORMAT => Err(Error::NewerFormat { dir: dir.into(), found }),
        _ => Err(not_ours()),
    }
}

fn database_in(dir: &Path) -> PathBuf {
    let is_between_renames = !dir.join(DATABASE).exists() && dir.join(OLD_DATABASE).exists();
    dir.join(if is_between_renames { OLD_DATABASE } else { DATABASE })
}

/// Syncs what the writer does not.
fn sync_database(database: &Path) -> io::Result<()> {
    File::options().append(true).open(database.join("conf"))?.sync_all()?;
    sync_folder(database)
}

pub(super) fn sync_folder(dir: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
}
