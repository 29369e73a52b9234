//! Index lines noted beside a WARC file, so that indexing need not inflate it.
//!
//! Notes are a cache, never synced. Each reads `CHECKSUM END LINE`: `END` is where the record ends, and the checksum
//! is keyed with the WARC's identity. Whatever a crash, a cut or another file's notes leave here, the notes that
//! hold are a true prefix of the index, and the rest comes from the WARC.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, names};

const BUFFER: usize = 64 << 10;

fn checksum(warcinfo: Uuid, end: u64, line: &str) -> u64 {
    let (high, low) = warcinfo.as_u64_pair();
    xxh3_64_with_seed(line.as_bytes(), high ^ low ^ end)
}

/// Appends notes. After any failure it writes no more, so that none is skipped.
pub(crate) struct Notes {
    out: Option<BufWriter<File>>,
    warcinfo: Uuid,
}

impl Notes {
    /// Keeps the first `keep` bytes of the notes on the file whose closed name is `warc`.
    pub(crate) fn open(warc: &Path, warcinfo: Uuid, keep: u64) -> Self {
        let open = || -> io::Result<_> {
            let mut file =
                File::options().write(true).create(true).truncate(false).open(names::notes_path(warc))?;
            file.set_len(keep)?;
            file.seek(SeekFrom::Start(keep))?;
            Ok(BufWriter::with_capacity(BUFFER, file))
        };
        Self { out: open().ok(), warcinfo }
    }

    pub(crate) fn add(&mut self, end: u64, line: &str) {
        if let Some(out) = &mut self.out
            && writeln!(out, "{:x} {end} {line}", checksum(self.warcinfo, end, line)).is_err()
        {
            self.out = None;
        }
    }
}

/// How far the notes that hold reach.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    pub(crate) in_warc: u64,
    pub(crate) in_notes: u64,
}

/// Gives `take` the noted lines of the records in the first `length` bytes of `warc`, from `reach` on.
pub(crate) fn replay(
    warc: &Path,
    warcinfo: Uuid,
    length: u64,
    mut reach: Reach,
    mut take: impl FnMut(&str) -> Result<(), Error>,
) -> Result<Reach, Error> {
    let Ok(mut file) = File::open(names::notes_path(warc)) else { return Ok(reach) };
    if file.seek(SeekFrom::Start(reach.in_notes)).is_err() {
        return Ok(reach);
    }
    let (mut notes, mut note) = (BufReader::with_capacity(BUFFER, file), String::new());
    while notes.read_line(&mut note).is_ok()
        && let Some((end, line)) = parse(&note, warcinfo)
        && (reach.in_warc + 1..=length).contains(&end)
    {
        take(line)?;
        reach = Reach { in_warc: end, in_notes: reach.in_notes + note.len() as u64 };
        note.clear();
    }
    Ok(reach)
}

fn parse(note: &str, warcinfo: Uuid) -> Option<(u64, &str)> {
    let (sum, rest) = note.strip_suffix('\n')?.split_once(' ')?;
    let (end, line) = rest.split_once(' ')?;
    let end = end.parse().ok()?;
    (u64::from_str_radix(sum, 16) == Ok(checksum(warcinfo, end, line))).then_some((end, line))
}
