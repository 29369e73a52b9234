//! The folder that holds the copy. Files appear in it whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::hash::fingerprint;

/// Holds the lock, the build cache, and files that are unfinished or were in the way. No page's name starts with a dot.
const PRIVATE: &str = ".frontier";
const UNFINISHED: &str = "partial";
/// Goes into the checksum of each note, since another version may write or decode differently.
const VERSION: &[u8] = concat!(env!("CARGO_PKG_VERSION"), " format 2").as_bytes();

pub(crate) struct Folder {
    root: PathBuf,
    making_way: Mutex<()>,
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
            if path.extension().is_some_and(|extension| extension == UNFINISHED) {
                fs::remove_file(path).map_err(&failed)?;
            }
        }
        Ok(Self { root: root.into(), making_way: Mutex::default(), _lock: lock })
    }

    /// Where the file with this path in the copy is.
    pub(crate) fn join(&self, path: &str) -> PathBuf {
        path.split('/').fold(self.root.clone(), |whole, part| whole.join(part))
    }

    fn private(&self, name: &str) -> PathBuf {
        self.root.join(PRIVATE).join(name)
    }

    /// A note of an earlier build, unless it is missing, damaged or from another version.
    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = fs::read(self.private(name)).ok()?;
        let (note, checksum) = bytes.split_last_chunk()?;
        (fingerprint(&[VERSION, note]) == u64::from_le_bytes(*checksum))
            .then(|| postcard::from_bytes(note).ok())?
    }

    pub(crate) fn save(&self, name: &str, note: &impl Serialize) -> Result<(), Error> {
        let path = self.private(name);
        let mut bytes =
            postcard::to_extend(note, Vec::new()).map_err(io::Error::other).map_err(Error::writing(&path))?;
        bytes.extend(fingerprint(&[VERSION, &bytes]).to_le_bytes());
        self.put(0, &path, &bytes)
    }

    pub(crate) fn forget(&self, name: &str) -> Result<(), Error> {
        self.remove(&format!("{PRIVATE}/{name}"))
    }

    /// Starts a new version of `target`. Each thread needs a `slot` of its own.
    pub(crate) fn draft<'a>(&'a self, slot: usize, target: &'a Path) -> Result<Draft<'a>, Error> {
        let path = self.private(&format!("{slot}.{UNFINISHED}"));
        let file = File::create(&path).map_err(Error::writing(target))?;
        Ok(Draft { file, path: Unfinished(path), target, folder: self })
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

    /// Removes the file with this path in the copy, if there is one.
    pub(crate) fn remove(&self, path: &str) -> Result<(), Error> {
        let file = self.join(path);
        if file.is_file() { fs::remove_file(&file).map_err(Error::writing(&file)) } else { Ok(()) }
    }

    /// Makes the folders above `target`. A build from other WARC files may have used one of these names otherwise.
    fn make_way(&self, target: &Path) -> io::Result<()> {
        let _one_at_a_time = self.making_way.lock();
        let mut above = target.ancestors().skip(1).take_while(|path| *path != self.root);
        if let Some(obstacle) = above.find(|path| path.is_file()).or(target.is_dir().then_some(target)) {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            fs::rename(obstacle, self.private(&format!("displaced-{now}")))?;
        }
        target.parent().map_or(Ok(()), fs::create_dir_all)
    }
}

/// A file under a temporary name. It is not synced: its receipt in the build cache shows if power loss cut it, and the WARC has its content.
pub(crate) struct Draft<'a> {
    file: File,
    path: Unfinished,
    target: &'a Path,
    folder: &'a Folder,
}

impl Draft<'_> {
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).map_err(Error::writing(self.target))
    }

    pub(crate) fn publish(self) -> Result<(), Error> {
        let Self { file, path, target, folder } = self;
        drop(file);
        let rename = || fs::rename(&path.0, target);
        rename().or_else(|_| folder.make_way(target).and_then(|()| rename())).map_err(Error::writing(target))
    }
}

/// Removes its file, if that is still there.
struct Unfinished(PathBuf);

impl Drop for Unfinished {
    fn drop(&mut self) {
        // The next build clears away whatever stays.
        let _ = fs::remove_file(&self.0);
    }
}
