//! Reads any record of any of the WARC files.

use std::path::PathBuf;

use frontier_archive::{Reader, Record};

use crate::Error;

/// Where a record is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub(crate) struct Spot {
    pub(crate) file: u32,
    pub(crate) offset: u64,
}

/// The files by when each was begun, so that the order of the old ones stays when new ones are added.
pub(crate) fn oldest_first(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut shelf = Shelf::new(paths);
    let mut dated = Vec::with_capacity(paths.len());
    for (file, path) in (0..).zip(paths) {
        dated.push((shelf.record(Spot { file, offset: 0 })?.date(), path.file_name(), path));
    }
    dated.sort();
    Ok(dated.into_iter().map(|(.., path)| path.clone()).collect())
}

/// Keeps the file that it read last open.
pub(crate) struct Shelf<'a> {
    paths: &'a [PathBuf],
    open: Option<(u32, Reader)>,
}

impl<'a> Shelf<'a> {
    pub(crate) fn new(paths: &'a [PathBuf]) -> Self {
        Self { paths, open: None }
    }

    pub(crate) fn record(&mut self, Spot { file, offset }: Spot) -> Result<Record<'_>, Error> {
        let path = &self.paths[file as usize];
        let reader = match self.open.take() {
            Some((open, reader)) if open == file => reader,
            _ => Reader::open(path)?,
        };
        let (_, reader) = self.open.insert((file, reader));
        reader.seek(offset)?;
        reader.next_record()?.ok_or_else(|| Error::NoCapture { path: path.clone(), offset })
    }
}
