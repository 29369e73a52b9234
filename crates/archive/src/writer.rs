//! Appends prepared records to a series of files.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::disk::{Disk, DiskFile, RealDisk};
use crate::error::Context;
use crate::notes::Notes;
use crate::{
    Error, Info, Place, Position, Prepared, Rendered, Retraction, file_name, names, recovery, rendered,
    retraction,
};

const BUFFER: usize = 256 << 10;

/// The one writer of a crawl's WARC files. The caller keeps others out, with a lock of its own.
///
/// After an error every call fails, since a failed write or sync leaves a file in an unknown state.
/// Opening again recovers, as it does after a writer is dropped without [`close`](Self::close).
pub struct Writer {
    disk: Box<dyn Disk>,
    dir: PathBuf,
    info: Info,
    /// The end of what is appended, synced or not.
    end: Position,
    current: Option<OpenFile>,
    stopped: bool,
}

struct OpenFile {
    out: BufWriter<Box<dyn DiskFile>>,
    path: PathBuf,
    closed_name: String,
    notes: Notes,
    data_synced: bool,
    name_synced: bool,
}

impl Writer {
    /// Recovers `dir` to `committed`, creating it if need be. No file is made until the first append.
    ///
    /// Whatever this crawl wrote past `committed` moves to the folder `aside`, and what remains is closed and whole.
    /// Files of other crawls are left alone. If [`Position::check`] fails, nothing is touched.
    pub fn open(dir: &Path, aside: &Path, info: Info, committed: &Position) -> Result<Self, Error> {
        Self::open_on(Box::new(RealDisk), dir, aside, info, committed)
    }

    pub(crate) fn open_on(
        disk: Box<dyn Disk>,
        dir: &Path,
        aside: &Path,
        info: Info,
        committed: &Position,
    ) -> Result<Self, Error> {
        if !names::is_crawl_id(&info.crawl_id) {
            return Err(Error::CrawlId(info.crawl_id));
        }
        recovery::recover(&*disk, dir, aside, &info.crawl_id, committed)?;
        Ok(Self { disk, dir: dir.into(), info, end: committed.clone(), current: None, stopped: false })
    }

    /// Appends one exchange, and says where its `response` or `revisit` record is.
    ///
    /// It can be read, and is durable, after the next [`sync`](Self::sync).
    pub fn append(&mut self, prepared: Prepared) -> Result<Place, Error> {
        self.guarded(|writer| {
            let total = prepared.len();
            let mut file = writer.take_file_for(total)?;
            file.out.write_all(&prepared.bytes).cannot("write", &file.path)?;
            if let Some((mut spooled, _)) = prepared.spooled {
                io::copy(&mut spooled, &mut file.out).cannot("write", &file.path)?;
            }
            file.data_synced = false;

            let (offset, length) = (writer.end.length + prepared.request_len, total - prepared.request_len);
            writer.end.length += total;
            file.notes.add(writer.end.length, &prepared.entry.line(&file.closed_name, offset, length));
            writer.current = Some(file);
            Ok(Place { file: writer.end.files - 1, offset, length })
        })
    }

    /// Appends a record that takes an earlier capture back. It is durable after the next [`sync`](Self::sync).
    pub fn retract(&mut self, retraction: Retraction<'_>) -> Result<(), Error> {
        self.append_unindexed(retraction.record(), |_| retraction::note(&retraction.target()))
    }

    /// Appends a record which says that `url` is the same page as `original`, and so was not fetched.
    pub fn add_duplicate(&mut self, url: &str, original: &str) -> Result<(), Error> {
        self.append_unindexed(crate::duplicate::record(url, original), |_| {
            crate::duplicate::note(url, original)
        })
    }

    /// Appends a rendered page. It is durable after the next [`sync`](Self::sync).
    pub fn add_rendered(&mut self, Rendered { url, bytes }: Rendered) -> Result<(), Error> {
        self.append_unindexed(Ok(bytes), |offset| rendered::note(offset, &url))
    }

    /// `note` is given the record's offset.
    fn append_unindexed(
        &mut self,
        record: io::Result<Vec<u8>>,
        note: impl FnOnce(u64) -> String,
    ) -> Result<(), Error> {
        self.guarded(|writer| {
            let record = record.cannot("write", &writer.dir)?;
            let mut file = writer.take_file_for(record.len() as u64)?;
            file.out.write_all(&record).cannot("write", &file.path)?;
            file.data_synced = false;
            let note = note(writer.end.length);
            writer.end.length += record.len() as u64;
            file.notes.add(writer.end.length, &note);
            writer.current = Some(file);
            Ok(())
        })
    }

    /// The open file, or a new one if that has no room for `length` more bytes.
    fn take_file_for(&mut self, length: u64) -> Result<OpenFile, Error> {
        if self.end.length + length > self.info.roll_size {
            self.close_file()?;
        }
        self.current.take().map_or_else(|| self.start_file(), Ok)
    }

    /// Makes everything appended durable, and returns the position to commit. With nothing new it costs nothing.
    pub fn sync(&mut self) -> Result<Position, Error> {
        self.guarded(|writer| {
            if let Some(file) = &mut writer.current {
                file.sync_data()?;
                if !file.name_synced {
                    writer.disk.sync_dir(&writer.dir).cannot("sync", &writer.dir)?;
                    file.name_synced = true;
                }
            }
            Ok(writer.end.clone())
        })
    }

    /// Syncs the open file and gives it its `.warc.gz` name.
    pub fn close(mut self) -> Result<(), Error> {
        self.guarded(Self::close_file)
    }

    /// Closes the open file, so that readers find it; the next append starts another. Says whether one was open.
    pub fn roll(&mut self) -> Result<bool, Error> {
        let was_open = self.current.is_some();
        self.guarded(Self::close_file).map(|()| was_open)
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.stopped {
            return Err(Error::Stopped { path: self.dir.clone() });
        }
        work(self).inspect_err(|_| self.stopped = true)
    }

    fn start_file(&mut self) -> Result<OpenFile, Error> {
        let closed_name = file_name(&self.info.crawl_id, self.end.files);
        let closed = self.dir.join(&closed_name);
        let (path, id) = (names::open_path(&closed), Uuid::new_v4());
        let warcinfo = self.info.record(id, &self.end).cannot("write", &path)?;
        let mut out = BufWriter::with_capacity(BUFFER, self.disk.create(&path).cannot("create", &path)?);
        out.write_all(&warcinfo).cannot("write", &path)?;
        self.end =
            Position { files: self.end.files + 1, length: warcinfo.len() as u64, warcinfo: id.into_bytes() };
        let notes = Notes::open(&closed, id, 0);
        Ok(OpenFile { out, path, closed_name, notes, data_synced: false, name_synced: false })
    }

    fn close_file(&mut self) -> Result<(), Error> {
        let Some(mut file) = self.current.take() else { return Ok(()) };
        file.sync_data()?;
        drop(file.out);
        self.disk.rename(&file.path, &self.dir.join(&file.closed_name)).cannot("rename", &file.path)?;
        self.disk.sync_dir(&self.dir).cannot("sync", &self.dir)
    }
}

impl OpenFile {
    fn sync_data(&mut self) -> Result<(), Error> {
        if !self.data_synced {
            self.out.flush().and_then(|()| self.out.get_mut().sync()).cannot("write", &self.path)?;
            self.data_synced = true;
        }
        Ok(())
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("dir", &self.dir).field("end", &self.end).finish_non_exhaustive()
    }
}
