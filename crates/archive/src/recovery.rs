//! Brings a folder back to its committed position.
//!
//! Bytes are durable in their new place before they leave the old one, and each step can be repeated,
//! so a crash here needs only another recovery.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::disk::{self, Disk};
use crate::error::Context;
use crate::{Error, Position, file_name, names};

pub(crate) fn recover(
    disk: &dyn Disk,
    dir: &Path,
    aside: &Path,
    crawl_id: &str,
    committed: &Position,
) -> Result<(), Error> {
    committed.check(dir, crawl_id)?;
    disk::ensure_dir(disk, dir)?;

    // Last first, so that the files which remain at any moment have no gap.
    for (number, path) in names::of_crawl(dir, crawl_id).cannot("list", dir)?.into_iter().rev() {
        let closed = dir.join(file_name(crawl_id, number));
        if number >= committed.files || path != closed && closed.exists() {
            move_aside(disk, &path, aside)?;
            continue;
        }
        if Some(number) == committed.last_file()
            && fs::metadata(&path).cannot("read", &path)?.len() > committed.length
        {
            copy_aside(disk, &path, committed.length, aside)?;
            disk.cut(&path, committed.length).cannot("shorten", &path)?;
        }
        if path != closed {
            disk.rename(&path, &closed).cannot("rename", &path)?;
        }
    }
    // Even if nothing changed here: a killed run may have left its last changes unsynced.
    if let Some(number) = committed.last_file() {
        let last = dir.join(file_name(crawl_id, number));
        disk.sync_file(&last).cannot("sync", &last)?;
    }
    disk.sync_dir(dir).cannot("sync", dir)
}

fn move_aside(disk: &dyn Disk, path: &Path, aside: &Path) -> Result<(), Error> {
    disk::ensure_dir(disk, aside)?;
    match disk.rename(path, &free_name(aside, path, 0)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_aside(disk, path, 0, aside)?;
            disk.remove(path).cannot("remove", path)
        }
        moved => {
            moved.cannot("move", path)?;
            disk.sync_dir(aside).cannot("sync", aside)
        }
    }
}

fn copy_aside(disk: &dyn Disk, path: &Path, offset: u64, aside: &Path) -> Result<(), Error> {
    disk::ensure_dir(disk, aside)?;
    let mut source = File::open(path).cannot("read", path)?;
    source.seek(SeekFrom::Start(offset)).cannot("read", path)?;
    let target = free_name(aside, path, offset);
    let mut copy = disk.create(&target).cannot("create", &target)?;
    if let Err(error) = io::copy(&mut source, &mut copy).and_then(|_| copy.sync()) {
        // The original is untouched, and half a copy would only keep a full disk full.
        let _ = disk.remove(&target);
        return Err(error).cannot("write", &target);
    }
    disk.sync_dir(aside).cannot("sync", aside)
}

/// A name for the bytes of `path` from `offset` on. It does not end in `.warc.gz`, since they may be torn.
fn free_name(aside: &Path, path: &Path, offset: u64) -> PathBuf {
    let name = names::name_of(path);
    let mut attempt = 0_u64;
    loop {
        let candidate = aside.join(format!("{name}.from-{offset}.{attempt}"));
        if !candidate.exists() {
            return candidate;
        }
        attempt += 1;
    }
}
