//! The folder that holds the copy. Files appear in it whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// Holds the lock, the receipts and unfinished files. No page's name starts with a dot.
const PRIVATE: &str = ".frontier";
const UNFINISHED: &str = "partial";

pub(crate) struct Folder {
    root: PathBuf,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, keeps other builds out, and clears away what a killed one left.
    pub(crate) fn open(root: &Path) -> Result<Self, Error> {
        let private = root.join(PRIVATE);
        let failed = Error::writing(root);
        fs::create_dir_all(&private).map_err(&failed)?;
        let lock = File::create(private.join("lock")).map_err(&failed)?;
        // Where the file system has no locks, the build goes on without one.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::InUse { path: root.into() });
        }
        for entry in fs::read_dir(&private).map_err(&failed)? {
            let path = entry.map_err(&failed)?.path();
            if path.extension().is_some_and(|ending| ending == UNFINISHED) {
                fs::remove_file(path).map_err(&failed)?;
            }
        }
        Ok(Self { root: root.into(), _lock: lock })
    }

    /// Where the file with this path in the copy is.
    pub(crate) fn join(&self, path: &str) -> PathBuf {
        path.split('/').fold(self.root.clone(), |whole, part| whole.join(part))
    }

    pub(crate) fn private(&self, name: &str) -> PathBuf {
        self.root.join(PRIVATE).join(name)
    }

    /// Starts a new version of `target`. Each thread needs a `slot` of its own.
    pub(crate) fn draft<'a>(&self, slot: usize, target: &'a Path) -> Result<Draft<'a>, Error> {
        let path = self.private(&format!("{slot}.{UNFINISHED}"));
        let file = File::create(&path).map_err(Error::writing(target))?;
        Ok(Draft { file, path: Unfinished(Some(path)), target })
    }

    /// Makes `target` hold `bytes`. If it does already, it is left alone, so that backups see no change.
    pub(crate) fn put(&self, slot: usize, target: &Path, bytes: &[u8]) -> Result<(), Error> {
        let same_length = fs::metadata(target).is_ok_and(|old| old.len() == bytes.len() as u64);
        if same_length && fs::read(target).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        let mut draft = self.draft(slot, target)?;
        draft.write(bytes)?;
        draft.publish()
    }
}

/// A file under a temporary name. It is not synced: a receipt shows if power loss cut it, and the WARC has its content.
pub(crate) struct Draft<'a> {
    file: File,
    path: Unfinished,
    target: &'a Path,
}

impl Draft<'_> {
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).map_err(Error::writing(self.target))
    }

    pub(crate) fn publish(self) -> Result<(), Error> {
        let Self { file, path, target } = self;
        drop(file);
        path.move_to(target).map_err(Error::writing(target))
    }
}

/// Removes its file, unless that was moved.
struct Unfinished(Option<PathBuf>);

impl Unfinished {
    fn move_to(mut self, target: &Path) -> io::Result<()> {
        if let (Some(path), Some(parent)) = (&self.0, target.parent()) {
            fs::rename(path, target).or_else(|_| {
                fs::create_dir_all(parent)?;
                fs::rename(path, target)
            })?;
        }
        self.0 = None;
        Ok(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            // The next build clears away whatever stays.
            let _ = fs::remove_file(path);
        }
    }
}
