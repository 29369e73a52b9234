//! Builds the CDXJ index of a folder.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::error::Context;
use crate::info::Link;
use crate::notes::{self, Notes, Reach};
use crate::sorter::{Sorter, write_line};
use crate::{Error, Reader, cdxj, disk, files, names};

/// Replaces `out`, atomically, with the sorted CDXJ index of the closed files in `warc_dir`.
///
/// The writer notes each line in a hidden `.lines` file beside its WARC, so this normally inflates only each file's
/// first record. Whatever the notes lack is read from the WARC, and noted for the next time.
/// It sorts 16 MiB of lines in memory, and more in temporary files beside `out`.
pub fn update_index(warc_dir: &Path, out: &Path) -> Result<(), Error> {
    let mut sorter = Sorter::new(disk::parent(out));
    for path in files(warc_dir).cannot("list", warc_dir)? {
        lines_of(&path, |line| sorter.push(line).cannot("write", out))?;
    }
    disk::replace(out, |file| {
        let mut index = BufWriter::with_capacity(256 << 10, file);
        sorter.finish(|line| write_line(&mut index, line)).and_then(|()| index.flush()).cannot("write", out)
    })
}

/// Where each response and revisit in a closed file starts, in order, for [`Reader::seek`].
///
/// Like [`update_index`], it normally needs only the writer's notes.
pub fn capture_offsets(path: &Path) -> Result<Vec<u64>, Error> {
    let mut offsets = Vec::new();
    lines_of(path, |line| {
        offsets.extend(cdxj::offset_in(line));
        Ok(())
    })?;
    Ok(offsets)
}

fn lines_of(path: &Path, mut take: impl FnMut(&str) -> Result<(), Error>) -> Result<(), Error> {
    let length = fs::metadata(path).cannot("read", path)?.len();
    let warcinfo = Link::read(path)?.map(|link| link.id);
    let reach = match warcinfo {
        Some(id) => notes::replay(path, id, length, &mut take)?,
        None => Reach::default(),
    };
    if reach.in_warc == length {
        return Ok(());
    }

    let mut notes = warcinfo.map(|id| Notes::open(path, id, reach.in_notes));
    let (mut reader, name) = (Reader::open_at(path, reach.in_warc)?, names::name_of(path));
    while let Some(record) = reader.next_record()? {
        let Some(entry) = record.index_entry() else { continue };
        let (offset, length) = (record.offset(), record.finish()?);
        let line = entry.line(&name, offset, length);
        take(&line)?;
        if let Some(notes) = &mut notes {
            notes.add(offset + length, &line);
        }
    }
    Ok(())
}
