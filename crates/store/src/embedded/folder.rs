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
const SIGNATURE: &str = "frontier-store ";
/// What a folder may hold and still count as empty.
const LITTER: [&str; 3] = [LOCK, "lost+found", ".DS_Store"];

/// A locked folder.
#[derive(Debug)]
pub(super) struct Folder {
    pub(super) dir: PathBuf,
    pub(super) is_new: bool,
    lock: File,
}

impl Folder {
    pub(super) fn has_store(dir: &Path) -> bool {
        dir.join(FORMAT).is_file()
    }

    pub(super) fn open(dir: &Path) -> Result<Self, Error> {
        let failed = |cause| Fault::Io(cause).at(dir);
        is_new(dir)?;
        fs::create_dir_all(dir).map_err(failed)?;
        let lock = File::options().create(true).append(true).open(dir.join(LOCK)).map_err(failed)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse { dir: dir.into() },
            TryLockError::Error(cause) => failed(cause),
        })?;
        // Another process may have made the store since the first look.
        let folder = Self { dir: dir.into(), is_new: is_new(dir)?, lock };
        if folder.is_new { folder.begin() } else { folder.sweep() }.map_err(failed)?;
        Ok(folder)
    }

    pub(super) fn database(&self) -> PathBuf {
        self.dir.join(DATABASE)
    }

    fn begin(&self) -> io::Result<()> {
        let mut draft = File::create(self.dir.join(DRAFT))?;
        writeln!(draft, "{SIGNATURE}{}", SledStore::FORMAT)?;
        draft.sync_all()?;
        sync_folder(&self.dir)?;
        if self.database().exists() { fs::remove_dir_all(self.database()) } else { Ok(()) }
    }

    /// Declares a new store whole.
    pub(super) fn seal(&self) -> io::Result<()> {
        File::options().append(true).open(self.database().join("conf"))?.sync_all()?;
        sync_folder(&self.database())?;
        fs::rename(self.dir.join(DRAFT), self.dir.join(FORMAT))?;
        sync_folder(&self.dir)?;
        sync_folder(&self.dir.join(".."))
    }

    /// An interrupted open leaves half a snapshot, for which sled would call the database corrupt.
    fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.database())? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.lock.unlock();
    }
}

/// Whether a store is still to be made here. It only reads.
fn is_new(dir: &Path) -> Result<bool, Error> {
    let failed = |cause| Fault::Io(cause).at(dir);
    let not_ours = || Error::NotOurs { dir: dir.into() };
    let names: Vec<_> = match fs::read_dir(dir) {
        Ok(entries) => {
            entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().map_err(failed)?
        }
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        Err(_) if dir.is_file() => return Err(not_ours()),
        Err(error) => return Err(failed(error)),
    };
    if !Folder::has_store(dir) {
        let drafted = names.iter().any(|name| name == DRAFT);
        let harmless = |name: &str| LITTER.contains(&name) || (drafted && [DRAFT, DATABASE].contains(&name));
        return names
            .iter()
            .all(|name| name.to_str().is_some_and(harmless))
            .then_some(true)
            .ok_or_else(not_ours);
    }
    let mut text = Vec::new();
    File::open(dir.join(FORMAT)).and_then(|file| file.take(256).read_to_end(&mut text)).map_err(failed)?;
    let version = |text: &str| text.strip_prefix(SIGNATURE)?.lines().next()?.parse().ok();
    match version(&String::from_utf8_lossy(&text)) {
        Some(SledStore::FORMAT) => match fs::metadata(dir.join(DATABASE).join("db")) {
            Ok(file) if file.len() > 0 => Ok(false),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failed(error)),
            _ => Err(Fault::damaged("sled/db is missing or empty").at(dir)),
        },
        Some(found) if found > SledStore::FORMAT => Err(Error::NewerFormat { dir: dir.into(), found }),
        _ => Err(not_ours()),
    }
}

fn sync_folder(dir: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
}
