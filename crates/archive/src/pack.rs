//! Packs WARC files, their index and a list of pages into one WACZ 1.1.1 file.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::digest::Hasher;
use crate::error::Context;
use crate::retraction::{RETRACTS, Retracted};
use crate::sorter::{Sorter, write_line};
use crate::{Digest, Error, Reader, Record, disk, fields, names};

const BUFFER: usize = 256 << 10;
/// From this size on an entry gets ZIP64 fields, with room for deflate to grow it.
const LARGE: u64 = 4_000_000_000;

/// What a package says about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackInfo {
    /// The collection's title.
    pub title: Option<String>,
    /// A longer description.
    pub description: Option<String>,
    /// The program that makes the package.
    pub software: Option<String>,
}

/// What went into a package.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packed {
    /// WARC files.
    pub files: u64,
    /// Responses and revisits, each a line of the index.
    pub captures: u64,
    /// Entries in the list of pages: one for each listed response that is not retracted, so none for a page that had not changed.
    pub pages: u64,
    /// The size of the package.
    pub bytes: u64,
}

/// Writes closed WARC files to `out` as one WACZ, atomically and in bounded memory.
///
/// The index and the list of pages come from reading every record, so a cut or corrupt file is refused.
pub fn pack(files: &[PathBuf], out: &Path, info: &PackInfo) -> Result<Packed, Error> {
    if files.is_empty() {
        return Err(Error::NothingToPack);
    }
    let mut seen = HashSet::new();
    if let Some(path) = files.iter().find(|path| !seen.insert(path.file_name())) {
        return Err(Error::SameName { path: path.clone() });
    }
    if out
        .canonicalize()
        .is_ok_and(|out| files.iter().any(|path| path.canonicalize().is_ok_and(|path| path == out)))
    {
        return Err(Error::BadOutput { path: out.into(), what: "one of the WARC files" });
    }
    disk::replace(out, |file| {
        let mut contents = Contents::new(disk::parent(out)).cannot("write", out)?;
        files.iter().enumerate().try_for_each(|(number, path)| contents.read(number, path, out))?;
        let pages = contents.list_pages(files, disk::parent(out)).cannot("write", out)?;

        let mut package = Package::new(file);
        for path in files {
            let warc = File::open(path).cannot("read", path)?;
            let length = warc.metadata().cannot("read", path)?.len();
            let name = format!("archive/{}", names::name_of(path));
            package.add(&name, CompressionMethod::Stored, length, copy_of(warc)).cannot("write", out)?;
        }
        package.finish(contents, pages, info).cannot("write", out)
    })
}

/// The index and the list of pages, as they are gathered.
struct Contents<'a> {
    index: Sorter<'a>,
    index_bytes: u64,
    /// Each page after its file's number and its offset, since a later record may retract it.
    pages: BufWriter<File>,
    retracted: Retracted,
    counts: Packed,
}

impl<'a> Contents<'a> {
    fn new(spool_dir: &'a Path) -> io::Result<Self> {
        let pages = BufWriter::new(tempfile::tempfile_in(spool_dir)?);
        let index = Sorter::new(spool_dir);
        Ok(Self { index, index_bytes: 0, pages, retracted: Retracted::default(), counts: Packed::default() })
    }

    /// Writes the list of the pages that are not retracted into a temporary file.
    fn list_pages(&mut self, files: &[PathBuf], spool_dir: &Path) -> io::Result<File> {
        let mut list = BufWriter::new(tempfile::tempfile_in(spool_dir)?);
        writeln!(list, "{}", json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}))?;
        self.pages.rewind()?;
        for line in BufReader::new(self.pages.get_ref()).lines() {
            let (number, offset, page): (usize, u64, Value) = serde_json::from_str(&line?)?;
            if !self.retracted.contains(&files[number], offset) {
                writeln!(list, "{page}")?;
                self.counts.pages += 1;
            }
        }
        Ok(list.into_inner()?)
    }

    fn read(&mut self, number: usize, path: &Path, out: &Path) -> Result<(), Error> {
        let (mut reader, name) = (Reader::open(path)?, names::name_of(path));
        let mut empty = true;
        while let Some(record) = reader.next_record()? {
            empty = false;
            self.retracted.add(record.field(RETRACTS));
            let Some(entry) = record.index_entry() else { continue };
            if record.listed() && record.field("WARC-Type") == Some("response") {
                writeln!(self.pages, "{}", json!([number, record.offset(), page(&record)]))
                    .cannot("write", out)?;
            }
            let line = entry.line(&name, record.offset(), record.finish()?);
            self.index.push(&line).cannot("write", out)?;
            self.index_bytes += line.len() as u64 + 1;
            self.counts.captures += 1;
        }
        if empty {
            return Err(Error::Damaged { path: path.into(), offset: 0, reason: "the file is empty".into() });
        }
        self.counts.files += 1;
        Ok(())
    }
}

fn page(record: &Record<'_>) -> Value {
    let id = record.field("WARC-Record-ID").and_then(fields::parse_id).unwrap_or_default();
    let title = record.title().filter(|title| !title.is_empty());
    json!({
        "id": id.to_string(),
        "url": record.url(),
        "ts": record.field("WARC-Date"),
        "title": title.as_deref().or(record.url()),
    })
}

fn copy_of(source: impl Read) -> impl FnOnce(&mut dyn Write) -> io::Result<()> {
    |out| io::copy(&mut BufReader::with_capacity(BUFFER, source), out).map(drop)
}

struct Package<'a> {
    zip: ZipWriter<BufWriter<&'a File>>,
    options: SimpleFileOptions,
    resources: Vec<Value>,
}

impl<'a> Package<'a> {
    fn new(file: &'a File) -> Self {
        let now = DateTime::try_from(TimeZone::UTC.to_datetime(Timestamp::now()));
        let options = SimpleFileOptions::default().last_modified_time(now.unwrap_or_default());
        Self { zip: ZipWriter::new(BufWriter::with_capacity(BUFFER, file)), options, resources: Vec::new() }
    }

    /// Adds the `length` bytes that `write` makes, and lists them in the manifest.
    fn add(
        &mut self,
        path: &str,
        method: CompressionMethod,
        length: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.zip
            .start_file(path, self.options.compression_method(method).large_file(length >= LARGE))
            .map_err(to_io)?;
        let mut entry =
            BufWriter::with_capacity(BUFFER, Hashed { out: &mut self.zip, hasher: Hasher::default() });
        write(&mut entry)?;
        let hash = entry.into_inner()?.hasher.finish().to_string();
        // A data package allows only lower-case names.
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        self.resources.push(json!({"name": name, "path": path, "hash": hash, "bytes": length}));
        Ok(())
    }

    fn finish(mut self, contents: Contents<'_>, mut pages: File, info: &PackInfo) -> io::Result<Packed> {
        self.add("indexes/index.cdx", CompressionMethod::Deflated, contents.index_bytes, |mut out| {
            contents.index.finish(|line| write_line(&mut out, line))
        })?;
        let length = pages.stream_position()?;
        pages.rewind()?;
        self.add("pages/pages.jsonl", CompressionMethod::Deflated, length, copy_of(pages))?;

        let mut manifest = json!({
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "created": fields::date(SystemTime::now())?,
            "resources": self.resources,
        });
        for (key, text) in
            [("title", &info.title), ("description", &info.description), ("software", &info.software)]
        {
            if let Some(text) = text {
                manifest[key] = text.as_str().into();
            }
        }
        let manifest = format!("{manifest:#}\n");
        let digest =
            json!({"path": "datapackage.json", "hash": Digest::of_bytes(manifest.as_bytes()).to_string()});
        for (path, text) in
            [("datapackage.json", manifest), ("datapackage-digest.json", format!("{digest:#}\n"))]
        {
            self.zip.start_file(path, self.options).map_err(to_io)?;
            self.zip.write_all(text.as_bytes())?;
        }
        let file = self.zip.finish().map_err(to_io)?.into_inner()?;
        Ok(Packed { bytes: file.metadata()?.len(), ..contents.counts })
    }
}

/// Keeps the kind of an I/O error, by which a full disk is known.
fn to_io(error: zip::result::ZipError) -> io::Error {
    match error {
        zip::result::ZipError::Io(error) => error,
        other => other.into(),
    }
}

struct Hashed<W> {
    out: W,
    hasher: Hasher,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
