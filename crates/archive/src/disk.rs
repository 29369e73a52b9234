//! Every change that the writer makes to WARC files, behind a trait so that tests can cut the power.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::Context;
use crate::{Error, names};

pub(crate) trait Disk: Send + Sync {
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Fails if the file exists.
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn cut(&self, path: &Path, length: u64) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn sync_file(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
}

pub(crate) trait DiskFile: Write + Send + Sync {
    fn sync(&mut self) -> io::Result<()>;
}

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::create_new(path)?))
    }

    fn cut(&self, path: &Path, length: u64) -> io::Result<()> {
        File::options().write(true).open(path)?.set_len(length)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_file(&self, path: &Path) -> io::Result<()> {
        // Only Windows needs the right to write, which a finished file may have lost.
        File::options().read(true).write(cfg!(windows)).open(path)?.sync_data()
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        // Windows cannot open a folder as a file, and some network file systems cannot sync one.
        match cfg!(unix).then(|| File::open(path)?.sync_all()) {
            Some(Err(error)) if !matches!(error.kind(), InvalidInput | Unsupported) => Err(error),
            _ => Ok(()),
        }
    }
}

impl DiskFile for File {
    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes sure that a folder exists, durably: an earlier run may have made any part of its path and died before the sync.
pub(crate) fn ensure_dir(disk: &dyn Disk, dir: &Path) -> Result<(), Error> {
    disk.create_dir(dir).cannot("create", dir)?;
    for above in dir.ancestors().filter(|path| path.file_name().is_some()).map(parent) {
        match disk.sync_dir(above) {
            // No run of ours made a folder there.
            Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => break,
            synced => synced.cannot("sync", above)?,
        }
    }
    Ok(())
}

/// Writes a file under a temporary name, and gives it the name `path` only once it is whole and durable.
pub(crate) fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T, Error>) -> Result<T, Error> {
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return Err(Error::BadOutput { path: path.into(), what: "not a regular file" });
    }
    // Always the same name, so that what a killed run left does not pile up.
    let name = format!(".{}.partial", names::name_of(path));
    let open = |name: &Path| {
        let file = File::options().write(true).create(true).truncate(false).open(name)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another program is writing it"));
        }
        file.set_len(0).map(|()| file)
    };
    let temporary: NamedTempFile = tempfile::Builder::new()
        .prefix(&name)
        .rand_bytes(0)
        .make_in(parent(path), open)
        .cannot("create", path)?;
    let result = write(temporary.as_file())?;
    temporary.as_file().sync_data().cannot("write", path)?;
    temporary.persist(path).map_err(|refused| refused.error).cannot("replace", path)?;
    Ok(result)
}
