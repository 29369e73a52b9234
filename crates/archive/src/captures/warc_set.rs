//! The WARC files that a reader sees, and where each page's captures are in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::listing::{Listed, Listing, web_url};
use crate::error::Context;
use crate::index::{Scanned, scan};
use crate::retraction::{self, Retracted};
use crate::{Error, Reader, cdxj, names, rendered};

/// Where a record is: its file's number in a [`WarcSet`], and its first byte there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(super) struct Offset {
    pub(super) file: u32,
    pub(super) byte: u64,
}

impl Offset {
    const FIRST: Self = Self { file: 0, byte: 0 };
    const LAST: Self = Self { file: u32::MAX, byte: u64::MAX };
}

/// The hash of a URL's identity, which names its page in the index.
pub(super) fn page_of(url: &Url, identity: fn(&Url) -> String) -> u64 {
    xxh3_64(identity(url).as_bytes())
}

/// What names the rendered pages of a URL and its route in the index.
pub(super) fn rendered_page_of(url: &Url, identity: fn(&Url) -> String) -> u64 {
    xxh3_64(format!("rendered {} {}", identity(url), url.fragment().unwrap_or_default()).as_bytes())
}

/// Enough of a payload's digest to pick the likely originals of a revisit without reading them.
fn short_digest(digest: &str) -> u32 {
    xxh3_64(digest.as_bytes()) as u32
}

/// The files that a [`CaptureReader`](super::CaptureReader) had, so that a later one can go on after them.
/// The default lies before all files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    /// A hash of each file's name, first record and length, by its number.
    pub(super) files: Vec<u64>,
}

impl Bookmark {
    /// How many files lie before it.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }
}

/// Files numbered by when each was begun, so that the order of the old ones stays when new ones are added.
#[derive(Debug)]
pub(super) struct WarcSet {
    /// Where a refresh looks for new files.
    folders: Vec<PathBuf>,
    files: Vec<WarcFile>,
    identity: fn(&Url) -> String,
    /// Every capture by its page and place, with the short digest of any payload that it holds.
    index: BTreeMap<(u64, Offset), Option<u32>>,
    /// The index is filled only when a lookup needs it, since opening a response at a known place does not.
    index_lags: bool,
    /// The responses of the index by their short digests, which only other tools' revisits need.
    by_digest: Option<BTreeSet<(u32, Offset)>>,
    retracted: Retracted,
}

#[derive(Debug)]
struct WarcFile {
    /// Its name once it is closed.
    path: PathBuf,
    first: FirstRecord,
    indexed: Scanned,
    /// Recovery after a crash moved it aside. A later file of the same name gets a number of its own.
    is_gone: bool,
}

/// What tells a file from another of its name.
#[derive(Debug, PartialEq)]
struct FirstRecord {
    date: Option<SystemTime>,
    id: Option<String>,
}

impl FirstRecord {
    /// `None` if the file is open, and its writer has not flushed that record yet.
    fn read(closed: &Path) -> Result<Option<Self>, Error> {
        names::closed_or_open(closed, |path| match Reader::open(path)?.next_record() {
            Ok(Some(record)) => {
                Ok(Some(Self { date: record.date(), id: record.field("WARC-Record-ID").map(Into::into) }))
            }
            Ok(None) | Err(Error::Damaged { .. }) if names::is_open(path) => Ok(None),
            Ok(None) => Err(Error::NoCapture { path: path.into(), offset: 0 }),
            Err(error) => Err(error),
        })
    }
}

impl WarcSet {
    /// A set of `files`, and of all the files in `folders`.
    pub(super) fn new(
        files: &[PathBuf],
        folders: &[PathBuf],
        identity: fn(&Url) -> String,
    ) -> Result<Self, Error> {
        let index = BTreeMap::new();
        let mut set = Self {
            folders: folders.into(),
            files: Vec::new(),
            identity,
            index,
            index_lags: true,
            by_digest: None,
            retracted: Retracted::default(),
        };
        set.add(files.into())?;
        set.add(set.new_files()?)?;
        Ok(set)
    }

    /// Takes in new files and records, and forgets those that recovery after a crash has moved aside.
    pub(super) fn refresh(&mut self) -> Result<(), Error> {
        self.index_lags = true;
        self.by_digest = None;
        for (number, file) in (0..).zip(&mut self.files).filter(|(_, file)| !file.is_gone) {
            let length = file.length_if_present()?;
            if length.is_none_or(|length| length < file.indexed.end()) {
                self.index.retain(|(_, offset), _| offset.file != number);
                file.indexed = Scanned::default();
                file.is_gone = length.is_none();
            }
        }
        self.add(self.new_files()?)
    }

    fn new_files(&self) -> Result<Vec<PathBuf>, Error> {
        let known: HashSet<_> = self.present().map(|(_, file)| &file.path).collect();
        let mut found = Vec::new();
        for folder in &self.folders {
            found.extend(names::closed_and_open_files(folder).cannot("list", folder)?);
        }
        found.retain(|path| !known.contains(path));
        Ok(found)
    }

    fn add(&mut self, paths: Vec<PathBuf>) -> Result<(), Error> {
        let mut files = Vec::with_capacity(paths.len());
        for path in paths {
            if let Some(first) = FirstRecord::read(&path)? {
                files.push(WarcFile { path, first, indexed: Scanned::default(), is_gone: false });
            }
        }
        files.sort_by_cached_key(|file| {
            (file.first.date, file.path.file_name().map(PathBuf::from), file.path.clone())
        });
        self.files.extend(files);
        Ok(())
    }

    fn present(&self) -> impl Iterator<Item = (u32, &WarcFile)> {
        (0..).zip(&self.files).filter(|(_, file)| !file.is_gone)
    }

    /// The files' numbers, oldest first.
    pub(super) fn numbers(&self) -> Vec<u32> {
        self.present().map(|(number, _)| number).collect()
    }

    pub(super) fn number_of(&self, name: &str) -> Option<u32> {
        self.present().find(|(_, file)| file.path.ends_with(name)).map(|(number, _)| number)
    }

    pub(super) fn no_capture(&self, at: Offset) -> Error {
        let path = self.files.get(at.file as usize).map(|file| file.path.clone());
        Error::NoCapture { path: path.unwrap_or_default(), offset: at.byte }
    }

    /// The closed name of the file that holds this record.
    pub(super) fn path_of(&self, at: Offset) -> Result<PathBuf, Error> {
        let file = self.files.get(at.file as usize).filter(|file| !file.is_gone);
        file.map(|file| file.path.clone()).ok_or_else(|| self.no_capture(at))
    }

    /// The responses and revisits of a page, in the order of the files.
    pub(super) fn captures_of(&mut self, page: u64) -> Result<Vec<Offset>, Error> {
        Ok(self.entries(page)?.map(|(offset, _)| offset).collect())
    }

    /// The responses of a page that seem to have this payload, in the order of the files.
    /// Without a digest, any capture of the page may.
    pub(super) fn responses_with(&mut self, page: u64, digest: Option<&str>) -> Result<Vec<Offset>, Error> {
        let wanted = digest.map(short_digest);
        let entries = self.entries(page)?.filter(|(_, held)| wanted.is_none() || *held == wanted);
        Ok(entries.map(|(offset, _)| offset).collect())
    }

    /// As [`responses_with`](Self::responses_with), which must come first, for all pages.
    pub(super) fn any_responses_with(&mut self, digest: &str) -> Vec<Offset> {
        let entries = self.index.iter().filter_map(|(&(_, offset), &held)| Some((held?, offset)));
        let by_digest = self.by_digest.get_or_insert_with(|| entries.collect());
        let wanted = short_digest(digest);
        by_digest.range((wanted, Offset::FIRST)..=(wanted, Offset::LAST)).map(|&(_, offset)| offset).collect()
    }

    fn entries(&mut self, page: u64) -> Result<impl Iterator<Item = (Offset, Option<u32>)>, Error> {
        if self.index_lags {
            self.fill_index()?;
            self.index_lags = false;
        }
        let entries = self.index.range((page, Offset::FIRST)..=(page, Offset::LAST));
        Ok(entries.map(|(&(_, offset), &digest)| (offset, digest)))
    }

    pub(super) fn bookmark(&self) -> Result<Bookmark, Error> {
        let hash = |file: &WarcFile| {
            let facts = (file.path.file_name(), &file.first.id, file.length_if_present()?);
            Ok(xxh3_64(format!("{facts:?}").as_bytes()))
        };
        Ok(Bookmark { files: self.files.iter().map(hash).collect::<Result<_, Error>>()? })
    }

    pub(super) fn continues(&mut self, bookmark: &Bookmark) -> Result<bool, Error> {
        if !self.bookmark()?.files.starts_with(&bookmark.files) {
            return Ok(false);
        }
        self.read_retractions(bookmark)?;
        Ok(!self.files.iter().take(bookmark.files.len()).any(|file| self.retracted.has_any_in(&file.path)))
    }

    /// Learns of the retractions in the files after the bookmark, without filling the index.
    pub(super) fn read_retractions(&mut self, after: &Bookmark) -> Result<(), Error> {
        for file in self.files.iter().skip(after.files.len()).filter(|file| !file.is_gone) {
            let mut add_line = |line: &str| {
                self.retracted.add(retraction::target_in(line));
                Ok(())
            };
            names::closed_or_open(&file.path, |path| scan(path, &mut Scanned::default(), &mut add_line))?;
        }
        Ok(())
    }

    pub(super) fn is_retracted(&self, at: Offset) -> bool {
        self.files.get(at.file as usize).is_some_and(|file| self.retracted.contains(&file.path, at.byte))
    }

    pub(super) fn list(&self, listing: &mut Listing, mut visit: impl FnMut(Listed)) -> Result<(), Error> {
        listing.0.resize_with(self.files.len(), Scanned::default);
        for (file, scanned) in self.files.iter().zip(&mut listing.0).filter(|(file, _)| !file.is_gone) {
            let mut add_line = |line: &str| {
                Listed::in_line(line).into_iter().for_each(&mut visit);
                Ok(())
            };
            names::closed_or_open(&file.path, |path| scan(path, scanned, &mut add_line))?;
        }
        Ok(())
    }

    fn fill_index(&mut self) -> Result<(), Error> {
        for (number, file) in (0..).zip(&mut self.files).filter(|(_, file)| !file.is_gone) {
            let mut add_line = |line: &str| {
                self.retracted.add(retraction::target_in(line));
                if let Some(line) = cdxj::parse(line)
                    && let Some(url) = web_url(&line.url)
                {
                    let offset = Offset { file: number, byte: line.offset };
                    let digest = line.payload_digest.map(|digest| short_digest(&digest));
                    self.index.insert((page_of(&url, self.identity), offset), digest);
                } else if let Some((byte, url)) = rendered::in_note(line)
                    && let Some(url) = web_url(url)
                {
                    self.index
                        .insert((rendered_page_of(&url, self.identity), Offset { file: number, byte }), None);
                }
                Ok(())
            };
            names::closed_or_open(&file.path, |path| scan(path, &mut file.indexed, &mut add_line))?;
        }
        Ok(())
    }
}

impl WarcFile {
    /// `None` if no file has its name any more, or another one has.
    fn length_if_present(&self) -> Result<Option<u64>, Error> {
        let look = || {
            let length =
                names::closed_or_open(&self.path, |path| fs::metadata(path).cannot("read", path))?.len();
            Ok(FirstRecord::read(&self.path)?.filter(|first| *first == self.first).map(|_| length))
        };
        match look() {
            Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result,
        }
    }
}
