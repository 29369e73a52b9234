//! Every change that the writer makes to WARC files, behind a trait so that tests can cut the power.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Error;
use crate::error::Context;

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
        // Windows cannot open a folder as a file.
        if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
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

/// Makes sure that a folder exists, durably: an earlier run may have made it and died before the sync.
pub(crate) fn ensure_dir(disk: &dyn Disk, dir: &Path) -> Result<(), Error> {
    let above = parent(dir);
    if !above.exists() && above != dir {
        ensure_dir(disk, above)?;
    }
    disk.create_dir(dir).cannot("create", dir)?;
    disk.sync_dir(above).cannot("sync", above)
}

/// Writes a file under a temporary name, and gives it the name `path` only once it is whole and durable.
pub(crate) fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T, Error>) -> Result<T, Error> {
    // `File::create_new` leaves the permissions to the umask, as for any other output.
    let temporary: NamedTempFile = tempfile::Builder::new()
        .suffix(".partial")
        .make_in(parent(path), |name| File::create_new(name))
        .cannot("create", path)?;
    let result = write(temporary.as_file())?;
    temporary.as_file().sync_data().cannot("write", path)?;
    temporary.persist(path).map_err(|refused| refused.error).cannot("replace", path)?;
    Ok(result)
}
