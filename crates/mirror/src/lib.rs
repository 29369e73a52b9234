//! Turns WARC files into a copy that opens from `file://`, with no request made.
//!
//! ```
//! # use frontier_archive::{Capture, Info, Payload, Position, Writer};
//! # let dir = tempfile::tempdir()?;
//! # let (warc_dir, copy) = (dir.path().join("warc"), dir.path().join("mirror"));
//! # let mut writer = Writer::open(&warc_dir, dir.path(), Info::new("demo", "demo"), &Position::default())?;
//! # let head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n";
//! # let capture = Capture::new("https://example.org/news", std::time::SystemTime::now(), b"", head);
//! # writer.append(capture.response(Payload::Bytes(b"<p>Hello"), dir.path())?)?;
//! # writer.close()?;
//! let warcs = frontier_archive::files(&warc_dir)?;
//! let summary = frontier_mirror::build(&warcs, &copy, &frontier_mirror::Options::default())?;
//! assert_eq!(summary.entry, Some(copy.join("example.org/news.html")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What is kept
//!
//! The newest complete 2xx capture of each URL becomes a file. An error page, a cut body or one that cannot be decoded
//! never replaces it, and no file is ever deleted. A link to a saved URL becomes relative, through up to 20 redirects;
//! any other link becomes absolute. A page or style sheet over 64 MiB is saved with its links as they were.
//! A [rendered](CaptureReader::rendered) page takes its capture's place, and each of its routes is a file.
//! `index.html` at the top lists the first page captured on each host.
//! A hidden `.frontier` folder notes what is up to date; without it, the next build only takes longer.
//! A file has the date of its `Last-Modified`.
//!
//! # Names
//!
//! | URL | Type | File |
//! |---|---|---|
//! | `https://example.org/news/` | HTML | `example.org/news/index.html` |
//! | `https://example.org/news` | HTML | `example.org/news.html` |
//! | `https://example.org:8443/site.css?v=2` | CSS | `example.org+8443/site@v=2.css` |
//! | `https://example.org/caf%C3%A9` | PNG | `example.org/café.png` |
//! | `https://example.org/get?id=7` | Sent as `prices.xls` | `example.org/get@id=7/prices.xls` |
//! | `https://example.org/a:b` | HTML | `example.org/a_b~TAG.html` |
//!
//! `TAG` is eight hex digits of a hash. A name gets one if it had to change to be legal on Windows and macOS, or to
//! keep its path within 200 bytes. It also gets one if an earlier capture took the name, in any letter case or Unicode
//! form, as a file or a folder. So adding newer WARC files never moves a page, unless its type changes.

mod build_cache;
mod catalogue;
mod clean_params;
mod disposition;
mod error;
mod extension;
mod folder;
mod front_page;
mod hash;
mod names;
mod options;
mod representation;
mod routes;
mod spelling;
mod spot_check;
mod write;

use std::path::{Path, PathBuf};

use frontier_archive::captures::CaptureReader;

use crate::build_cache::BuildCache;
use crate::catalogue::Catalogue;
pub use crate::error::Error;
pub use crate::extension::media_type;
use crate::folder::Folder;
pub use crate::options::Options;
use crate::spot_check::SpotCheck;

/// What [`build`] left in the folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The URLs whose files are up to date, whether this build wrote them or an earlier one.
    pub files: u64,
    /// The size of those files.
    pub bytes: u64,
    /// Whether [`Options::stop`] ended the build before the copy was whole.
    pub stopped: bool,
    /// The file to open first: the first page if all pages are on one host, else the list of hosts.
    /// `None` if there is no page, or the build was stopped.
    pub entry: Option<PathBuf>,
}

/// Brings the copy in the folder `into` up to date with `warc_files`, on up to eight cores.
///
/// The files must be closed; they may be in any order, and from several writers. Each file of the copy is replaced
/// atomically. One that is missing or was changed is written again, and one that is up to date is left alone.
pub fn build(warc_files: &[PathBuf], into: &Path, options: &Options) -> Result<Summary, Error> {
    make(warc_files, into, options, Extent::All)
}

/// As [`build`], but it reads only the WARC files that are new since the last build, and writes only the pages in them
/// and those that link to a new one. [`Options::identity`] must be the same as then.
///
/// It looks at up to 4,096 of the other files, in turns. It looks at all if one of those is missing or was changed, if
/// the last build did not end, or if the machine may have been restarted since.
pub fn update(warc_files: &[PathBuf], into: &Path, options: &Options) -> Result<Summary, Error> {
    make(warc_files, into, options, Extent::News)
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    All,
    News,
}

fn make(warc_files: &[PathBuf], into: &Path, options: &Options, extent: Extent) -> Result<Summary, Error> {
    let mut captures = CaptureReader::of_files(warc_files, options.for_reader())?;
    let folder = Folder::open(into)?;
    let mut cache = BuildCache::load(&folder);
    let spot_check = SpotCheck::take(&folder)?;
    let mut earlier = match extent {
        Extent::All => Catalogue::default(),
        Extent::News => Catalogue::resume(&folder, &captures, options)?,
    };
    // Only decoding a body shows that it is broken. Then an older capture, or the live site, has to take its place.
    loop {
        let Some(catalogue) =
            std::mem::take(&mut earlier).read(&mut captures, &cache.undecodable, options)?
        else {
            return Ok(Summary { stopped: true, ..Summary::default() });
        };
        let pages = catalogue.pages();
        if options.as_of.is_some() && pages.is_empty() {
            return Err(Error::NothingYet);
        }
        catalogue.withdrawn().try_for_each(|path| folder.remove(path))?;
        cache.follow(&catalogue);
        let is_trusted = extent == Extent::News && spot_check.passes(pages, &cache, &folder);
        let wanted: Vec<_> =
            (0..pages.len()).filter(|page| !is_trusted || cache.receipts[*page].is_none()).collect();
        let (written, outcome) = write::all(&wanted, &catalogue, &captures, &folder, &cache, options);
        let is_whole = written.pages.len() == wanted.len();
        for (page, receipt) in written.pages.into_iter().filter(|(_, receipt)| receipt.is_some()) {
            cache.receipts[page] = receipt;
        }
        cache.undecodable.extend(written.undecodable);
        outcome.and(cache.save(&folder))?;
        let (files, bytes) = cache.totals();
        if is_whole {
            let entry = front_page::write(&catalogue, &folder)?;
            catalogue.save(&folder, options)?;
            spot_check.leave(&folder)?;
            return Ok(Summary { files, bytes, stopped: false, entry });
        } else if options.stopped() {
            return Ok(Summary { files, bytes, stopped: true, entry: None });
        }
    }
}
