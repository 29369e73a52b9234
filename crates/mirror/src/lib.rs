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
//! `index.html` at the top lists the first page captured on each host.
//! A hidden `.frontier` folder notes what is up to date; without it, the next build only takes longer.
//!
//! # Names
//!
//! | URL | Type | File |
//! |---|---|---|
//! | `https://example.org/news/` | HTML | `example.org/news/index.html` |
//! | `https://example.org/news` | HTML | `example.org/news.html` |
//! | `https://example.org:8443/site.css?v=2` | CSS | `example.org+8443/site@v=2.css` |
//! | `https://example.org/caf%C3%A9` | PNG | `example.org/café.png` |
//! | `https://example.org/a:b` | HTML | `example.org/a_b~TAG.html` |
//!
//! `TAG` is eight hex digits of a hash. A name gets one if it had to change to be legal on Windows and macOS, or to
//! keep its path within 200 bytes. It also gets one if an earlier capture took the name, in any letter case or Unicode
//! form, as a file or a folder. So adding newer WARC files never moves a page, unless its type changes.

mod answer;
mod catalogue;
mod clean_params;
mod ending;
mod error;
mod folder;
mod front_page;
mod locate;
mod names;
mod receipts;
mod render;
mod shelf;
mod spelling;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use url::Url;

use crate::catalogue::Catalogue;
pub use crate::ending::media_type;
pub use crate::error::Error;
use crate::folder::Folder;
pub use crate::locate::locate;
use crate::receipts::Receipts;

/// Settings for [`build`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Two URLs with one identity are one page. An identity that is itself a URL also gives the page its name.
    /// The default is the URL without its fragment.
    pub identity: fn(&Url) -> String,
    /// A body with a content coding that decodes to more bytes than this counts as cut. The default is 4 GiB.
    pub max_body: u64,
    /// Set it to end the build early. The next build goes on from there.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            identity: |url| url[..url::Position::AfterQuery].into(),
            max_body: 4 << 30,
            stop: Arc::default(),
        }
    }
}

impl Options {
    fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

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
    let warcs = shelf::oldest_first(warc_files)?;
    let folder = Folder::open(into)?;
    let mut receipts = Receipts::load(&folder);
    // Only decoding a body shows that it is broken. Then an older capture, or the live site, has to take its place.
    loop {
        let Some(catalogue) = Catalogue::read(&warcs, &receipts, options)? else {
            return Ok(Summary { stopped: true, ..Summary::default() });
        };
        let (done, outcome) = render::all(&catalogue, &warcs, &folder, &receipts, options);
        let (files, bytes) = (done.receipts.len() as u64, done.bytes);
        let whole = done.receipts.len() == catalogue.pages().len();
        receipts.add(done.receipts, done.broken, whole);
        outcome.and(receipts.save(&folder))?;
        if whole {
            let entry = front_page::write(&catalogue, &folder)?;
            return Ok(Summary { files, bytes, stopped: false, entry });
        } else if options.stopped() {
            return Ok(Summary { files, bytes, stopped: true, entry: None });
        }
    }
}

/// A hash that is the same on every machine and in every run.
fn fingerprint(parts: &[&[u8]]) -> u64 {
    parts.iter().fold(0, |seed, part| xxhash_rust::xxh3::xxh3_64_with_seed(part, seed))
}
