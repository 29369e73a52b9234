//! Packs WARC files, their index, their pages and their logs into one WACZ 1.1.1 file.

mod block_index;
mod package;
mod pages;
mod provenance;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;
use url::Url;
use zip::CompressionMethod::{Deflated, Stored};

use self::block_index::BlockIndex;
use self::package::Package;
use self::pages::{Candidates, Lists};
pub use self::pages::{PageText, ReadPage};
use self::provenance::Provenance;
use crate::error::Context;
use crate::info::Link;
use crate::retraction::{RETRACTS, Retracted};
use crate::sorter::{Sorter, write_line};
use crate::{Error, Reader, disk, names};

/// A longer index is compressed in blocks, since replay tools load the whole of a plain one before they show anything.
const MAX_PLAIN_INDEX_LINES: u64 = 1000;

/// What a package says about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackInfo {
    /// The collection's title. The default is the collection that the WARC files name.
    pub title: Option<String>,
    /// A longer description.
    pub description: Option<String>,
    /// The program that makes the package.
    pub software: Option<String>,
    /// The URLs whose pages, after any redirects, are the package's entry pages. If none has one, the first page is.
    pub seeds: Vec<Url>,
    /// The crawl's logs, of JSON lines.
    pub logs: Vec<PathBuf>,
    /// Gives each page its text, for search.
    pub read_page: Option<ReadPage>,
}

/// What went into a package.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packed {
    /// WARC files.
    pub files: u64,
    /// Responses and revisits, each a line of the index.
    pub captures: u64,
    /// Entries in the lists of pages: one for each listed response that is not retracted, so none for a page that had not changed.
    pub pages: u64,
    /// The size of the package.
    pub bytes: u64,
}

/// Writes closed WARC files to `out` as one WACZ, atomically and in bounded memory.
///
/// The index and the lists of pages come from reading every record, so a cut or corrupt file is refused.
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
        let Contents { index, pages, retracted, provenance } = contents;
        let Lists { entry, extra, count, main_page } =
            pages.into_lists(files, &retracted, &info.seeds, info.read_page, out)?;

        let mut package = Package::new(file);
        let warcs = files.iter().map(|path| (format!("archive/{}", names::name_of(path)), Stored, path));
        let logs = info.logs.iter().zip(1..).map(|(path, number)| match number {
            1 => ("logs/crawl.jsonl".into(), Deflated, path),
            _ => (format!("logs/crawl-{number}.jsonl"), Deflated, path),
        });
        for (name, method, path) in warcs.chain(logs) {
            package.add_file(&name, method, File::open(path).cannot("read", path)?).cannot("write", out)?;
        }
        let captures = index.lines;
        index.add_to(&mut package, disk::parent(out)).cannot("write", out)?;
        for (name, list) in [("pages/pages.jsonl", entry), ("pages/extraPages.jsonl", extra)] {
            package.add_file(name, Deflated, list).cannot("write", out)?;
        }

        let mut about = json!({});
        provenance.write(&mut about);
        let (url, date) = main_page.map(|page| (page.url, page.ts)).unzip();
        let title = info.title.clone().or(about["collection"].as_str().map(Into::into));
        for (key, text) in [
            ("title", &title),
            ("description", &info.description),
            ("software", &info.software),
            ("mainPageUrl", &url),
            ("mainPageDate", &date),
        ] {
            if let Some(text) = text {
                about[key] = text.as_str().into();
            }
        }
        let bytes = package.finish(about).cannot("write", out)?;
        Ok(Packed { files: files.len() as u64, captures, pages: count, bytes })
    })
}

/// What is gathered from the records.
struct Contents<'a> {
    index: Index<'a>,
    pages: Candidates,
    retracted: Retracted,
    provenance: Provenance,
}

impl<'a> Contents<'a> {
    fn new(spool_dir: &'a Path) -> io::Result<Self> {
        Ok(Self {
            index: Index { sorter: Sorter::new(spool_dir), lines: 0, bytes: 0 },
            pages: Candidates::new(spool_dir)?,
            retracted: Retracted::default(),
            provenance: Provenance::default(),
        })
    }

    fn read(&mut self, number: usize, path: &Path, out: &Path) -> Result<(), Error> {
        let warcinfo = Link::read(path)?;
        warcinfo.iter().for_each(|it| self.provenance.add(&it.block));
        let is_ours = warcinfo.is_some_and(|it| it.is_ours());
        let (mut reader, name) = (Reader::open(path)?, names::name_of(path));
        let mut empty = true;
        while let Some(record) = reader.next_record()? {
            empty = false;
            self.retracted.add(record.field(RETRACTS));
            let Some(entry) = record.index_entry() else { continue };
            self.pages.add(number, &record, is_ours).cannot("write", out)?;
            self.index.add(&entry.line(&name, record.offset(), record.finish()?)).cannot("write", out)?;
        }
        if empty {
            return Err(Error::Damaged { path: path.into(), offset: 0, reason: "the file is empty".into() });
        }
        Ok(())
    }
}

struct Index<'a> {
    sorter: Sorter<'a>,
    lines: u64,
    bytes: u64,
}

impl Index<'_> {
    fn add(&mut self, line: &str) -> io::Result<()> {
        self.lines += 1;
        self.bytes += line.len() as u64 + 1;
        self.sorter.push(line)
    }

    fn add_to(self, package: &mut Package<'_>, spool_dir: &Path) -> io::Result<()> {
        if self.lines <= MAX_PLAIN_INDEX_LINES {
            return package.add("indexes/index.cdx", Deflated, self.bytes, |mut out| {
                self.sorter.finish(|line| write_line(&mut out, line))
            });
        }
        let mut index = BlockIndex::new(spool_dir)?;
        self.sorter.finish(|line| index.add(line))?;
        let (blocks, table) = index.finish()?;
        package.add_file(&format!("indexes/{}", block_index::NAME), Stored, blocks)?;
        package.add_file("indexes/index.idx", Deflated, table)
    }
}
