//! Builds the CDXJ index of a folder.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::duplicate::{self, DUPLICATE_OF};
use crate::error::Context;
use crate::info::Link;
use crate::notes::{self, Notes, Reach};
use crate::retraction::{self, RETRACTS};
use crate::sorter::{Sorter, write_line};
use crate::{Error, Reader, cdxj, disk, files, names, rendered};

pub(crate) const BUFFER: usize = 256 << 10;

/// Replaces `out`, atomically, with the sorted CDXJ index of the closed files in `warc_dir`.
///
/// The writer notes each line in a hidden `.lines` file beside its WARC, so this normally inflates only each file's
/// first record. Whatever the notes lack is read from the WARC, and noted for the next time.
/// It sorts 16 MiB of lines in memory, and more in temporary files beside `out`.
pub fn update_index(warc_dir: &Path, out: &Path) -> Result<(), Error> {
    let sorter = sorted_lines(&files(warc_dir).cannot("list", warc_dir)?, out)?;
    disk::replace(out, |file| {
        let mut index = BufWriter::with_capacity(BUFFER, file);
        sorter.finish(|line| write_line(&mut index, line)).and_then(|()| index.flush()).cannot("write", out)
    })
}

/// The index lines of `files`, on their way into `out`.
pub(crate) fn sorted_lines<'a>(files: &[PathBuf], out: &'a Path) -> Result<Sorter<'a>, Error> {
    let mut sorter = Sorter::new(disk::parent(out));
    for path in files {
        scan(path, &mut Scanned::default(), |line| {
            match retraction::target_in(line).is_some()
                || duplicate::in_note(line).is_some()
                || rendered::in_note(line).is_some()
            {
                true => Ok(()),
                false => sorter.push(line).cannot("write", out),
            }
        })?;
    }
    Ok(sorter)
}

/// Where each response and revisit in a file starts, in order, for [`Reader::seek`].
///
/// Like [`update_index`], it normally needs only the writer's notes.
pub fn capture_offsets(path: &Path) -> Result<Vec<u64>, Error> {
    let mut offsets = Vec::new();
    scan(path, &mut Scanned::default(), |line| {
        offsets.extend(cdxj::offset_in(line).filter(|_| duplicate::in_note(line).is_none()));
        Ok(())
    })?;
    Ok(offsets)
}

/// Gives `take` each URL that a file [says](crate::Writer::add_duplicate) is a duplicate, with its original.
pub(crate) fn duplicates(path: &Path, mut take: impl FnMut(&str, &str)) -> Result<(), Error> {
    scan(path, &mut Scanned::default(), |line| {
        duplicate::in_note(line).into_iter().for_each(|(url, original)| take(url, original));
        Ok(())
    })
}

/// Where each rendered page in a file starts, in order.
pub(crate) fn rendered_offsets(path: &Path) -> Result<Vec<u64>, Error> {
    let mut offsets = Vec::new();
    scan(path, &mut Scanned::default(), |line| {
        offsets.extend(rendered::in_note(line).map(|(offset, _)| offset));
        Ok(())
    })?;
    Ok(offsets)
}

/// How much of a file [`scan`] has given.
#[derive(Debug, Default)]
pub(crate) struct Scanned {
    noted: Reach,
    /// The end of the last record that was read from the WARC itself.
    inflated: u64,
}

impl Scanned {
    pub(crate) fn end(&self) -> u64 {
        self.noted.in_warc.max(self.inflated)
    }
}

/// Gives `take` the index lines and [retractions' notes](retraction::note) of a file that lie past `scanned`. A line
/// that an earlier call gave may come again.
///
/// An open file ends at its last whole record, since its writer may be in the middle of the next.
pub(crate) fn scan(
    path: &Path,
    scanned: &mut Scanned,
    take: impl FnMut(&str) -> Result<(), Error>,
) -> Result<(), Error> {
    match scan_to_end(path, scanned, take) {
        Err(Error::Damaged { .. }) if names::is_open(path) => Ok(()),
        result => result,
    }
}

fn scan_to_end(
    path: &Path,
    scanned: &mut Scanned,
    mut take: impl FnMut(&str) -> Result<(), Error>,
) -> Result<(), Error> {
    let is_open = names::is_open(path);
    let closed = if is_open { path.with_extension("") } else { path.into() };
    let length = fs::metadata(path).cannot("read", path)?.len();
    let warcinfo = Link::read(path)?.map(|link| link.id);
    if let Some(id) = warcinfo {
        scanned.noted = notes::replay(&closed, id, length, scanned.noted, &mut take)?;
    }
    if scanned.end() == length {
        return Ok(());
    }

    // An open file's notes are its writer's, and no notes may skip a record.
    let may_note = !is_open && scanned.end() == scanned.noted.in_warc;
    let mut notes = warcinfo.filter(|_| may_note).map(|id| Notes::open(path, id, scanned.noted.in_notes));
    let mut reader = Reader::open_at(path, scanned.end())?;
    let name = names::name_of(&closed);
    while let Some(record) = reader.next_record()? {
        let entry = record.index_entry();
        let retracts = record.field(RETRACTS).map(retraction::note);
        let urls = record.field("WARC-Target-URI").zip(record.field(DUPLICATE_OF));
        let note = retracts.or(urls.map(|(url, original)| duplicate::note(url, original)));
        let offset = record.offset();
        let note = note.or(rendered::url_in(&record).map(|url| rendered::note(offset, url)));
        let length = record.finish()?;
        let Some(line) = entry.map(|entry| entry.line(&name, offset, length)).or(note) else { continue };
        take(&line)?;
        scanned.inflated = offset + length;
        if let Some(notes) = &mut notes {
            notes.add(offset + length, &line);
        }
    }
    Ok(())
}
