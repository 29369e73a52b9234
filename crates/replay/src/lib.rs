//! Finds the capture that answers a browser's request, also while a crawl writes.
//!
//! ```
//! use frontier_archive::captures::{CaptureReader, Options};
//! use frontier_replay::{Answer, Replay};
//! # use frontier_archive::{Capture, Info, Payload, Position, Writer};
//! # let root = tempfile::tempdir()?;
//! # let warc_dir = root.path().join("warc");
//! # let mut writer = Writer::open(&warc_dir, root.path(), Info::new("demo", "demo"), &Position::default())?;
//! # let head = b"HTTP/1.1 200 OK\r\n\r\n";
//! # let capture = Capture::new("https://example.org/news?_=1", std::time::SystemTime::now(), b"", head);
//! # writer.append(capture.response(Payload::Bytes(b"hello"), root.path())?)?;
//! # writer.sync()?;
//!
//! let mut replay = Replay::new(CaptureReader::of_folders(&[warc_dir], Options::default())?, None)?;
//! let Some(Answer::Capture(found)) = replay.find(&"https://example.org/news?_=2".parse()?)? else { panic!() };
//! assert_eq!(std::io::read_to_string(replay.open(found)?.decoded(1 << 20))?, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalogue;
mod query;

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use frontier_archive::Error;
use frontier_archive::captures::{CaptureReader, CaptureRef, Meaning, StoredCapture};
use frontier_robots::{MAX_BYTES, Robots};
use url::{Position, Url};

use crate::catalogue::Catalogue;

const INDEX_FILE: &str = "index.html";

/// What the archive has for a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// A capture to [open](Replay::open): the URL's content, or else the error that it gave.
    Capture(CaptureRef),
    /// The URL leads to this one, which may have a fragment.
    Redirect(Url),
}

/// A URL's host with any port. Both schemes of a host are one site.
pub fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// An archive as a browser asks it. Give each thread a clone: clones share what they know.
#[derive(Clone, Debug)]
pub struct Replay {
    captures: CaptureReader,
    catalogue: Arc<Mutex<Catalogue>>,
    as_of: Option<SystemTime>,
}

impl Replay {
    /// Lists what `captures` has, or had at the time `as_of`.
    pub fn new(captures: CaptureReader, as_of: Option<SystemTime>) -> Result<Self, Error> {
        let replay = Self { captures, catalogue: Arc::default(), as_of };
        replay.refresh()?;
        Ok(replay)
    }

    /// Takes in what a crawl has written since. Calls that come in quick succession may do nothing.
    pub fn refresh(&self) -> Result<(), Error> {
        self.catalogue().refresh(&self.captures, self.as_of)
    }

    /// The first page of each site, which is a host that has pages, oldest first.
    pub fn sites(&self, most: usize) -> Vec<Url> {
        self.catalogue().sites().take(most).cloned().collect()
    }

    /// The root of the first site, or if there is none yet, of the first host.
    pub fn main_root(&self) -> Option<Url> {
        self.catalogue().main_root().cloned()
    }

    /// The first page of this [host](host_of), if it is a site.
    pub fn first_page(&self, host: &str) -> Option<Url> {
        self.catalogue().first_page(host).cloned()
    }

    /// The root of this [host](host_of), if the archive has more of it than its robots.txt.
    pub fn root(&self, host: &str) -> Option<Url> {
        self.catalogue().root(host).cloned()
    }

    /// The answer for this URL, or else for a spelling that a crawl takes for the same page.
    ///
    /// Those are the URL under the other scheme; its original, if it was set aside as a duplicate; the URL with its
    /// parameters in another order, with other cache busters, or with others that `Clean-param` names; and the URL
    /// without its query, if no query was ever seen on its path. A folder and its `index.html` stand for each other, and a
    /// folder's name without its slash leads to it.
    pub fn find(&mut self, url: &Url) -> Result<Option<Answer>, Error> {
        if let Some(answer) = self.on_own_path(url)? {
            return Ok(Some(answer));
        }
        let with_path = |path: &str| {
            let mut other = url.clone();
            other.set_path(path);
            other
        };
        let path = url.path();
        let other = match path.strip_suffix(INDEX_FILE).filter(|folder| folder.ends_with('/')) {
            Some(folder) => with_path(folder),
            None if path.ends_with('/') => with_path(&format!("{path}{INDEX_FILE}")),
            None => {
                let folder = with_path(&format!("{path}/"));
                return Ok(self.content_at(&folder)?.map(|_| Answer::Redirect(folder)));
            }
        };
        Ok(self.content_at(&other)?.map(Answer::Capture))
    }

    /// A redirect does not count, since it may lead back to the spelling that was asked for.
    fn content_at(&mut self, url: &Url) -> Result<Option<CaptureRef>, Error> {
        let Some(Answer::Capture(capture)) = self.on_own_path(url)? else { return Ok(None) };
        Ok((self.open(capture)?.meaning() == Meaning::Content).then_some(capture))
    }

    fn on_own_path(&mut self, url: &Url) -> Result<Option<Answer>, Error> {
        if let Some(answer) = self.under_either_scheme(url)? {
            return Ok(Some(answer));
        }
        let original = self.catalogue().original_of(url).cloned();
        let same = match original {
            Some(original) => Some(original),
            None => self.with_archived_query(url)?,
        };
        match same {
            Some(same) if host_of(&same) == host_of(url) && same.path() == url.path() => {
                self.under_either_scheme(&same)
            }
            // Its relative links work only from its own path.
            same => Ok(same.map(Answer::Redirect)),
        }
    }

    /// Opens what [`find`](Self::find) gave, here or in a clone.
    pub fn open(&mut self, capture: CaptureRef) -> Result<StoredCapture<'_>, Error> {
        self.captures.reopen(capture)
    }

    fn under_either_scheme(&mut self, url: &Url) -> Result<Option<Answer>, Error> {
        let mut other = url.clone();
        // Only a change between special and other schemes fails.
        let _ = other.set_scheme(if url.scheme() == "http" { "https" } else { "http" });
        let mut error = None;
        for url in [url, &other] {
            let Some(capture) = self.captures.own_answer(url, self.as_of)? else { continue };
            match capture.meaning() {
                Meaning::Content => return Ok(Some(Answer::Capture(capture.reference()))),
                Meaning::Redirect(to) if without_scheme(&to) == without_scheme(url) => {}
                Meaning::Redirect(mut to) => {
                    let location = capture.header_values("location").next().map(String::from_utf8_lossy);
                    to.set_fragment(location.as_deref().and_then(|it| Some(it.split_once('#')?.1)));
                    return Ok(Some(Answer::Redirect(to)));
                }
                Meaning::Nothing => error = error.or(Some(Answer::Capture(capture.reference()))),
            }
        }
        Ok(error)
    }

    fn with_archived_query(&mut self, url: &Url) -> Result<Option<Url>, Error> {
        let mut bare = url.clone();
        bare.set_query(None);
        if !self.catalogue().has_queries_on(url) {
            return Ok(url.query().map(|_| bare));
        }
        let robots = self.robots_of(url)?;
        let is_ignored = |name: &str| robots.ignores_param(url.path(), name);
        let wanted = query::essentials(url.query().unwrap_or_default(), SystemTime::now(), is_ignored);
        let catalogue = self.catalogue();
        let same =
            catalogue.queries_on(url).filter(|(it, time)| query::essentials(it, *time, is_ignored) == wanted);
        let newest = same.max_by_key(|(_, time)| *time).map(|(query, _)| query);
        bare.set_query(newest);
        Ok((newest.is_some() || wanted.is_empty()).then_some(bare))
    }

    fn robots_of(&mut self, url: &Url) -> Result<Robots, Error> {
        let mut text = Vec::new();
        if let Ok(robots) = url.join("/robots.txt")
            && let Some(mut capture) = self.captures.current(&robots, self.as_of)?
        {
            // What was read before an error is enough to go by.
            let _ = capture.decoded(MAX_BYTES as u64).take(MAX_BYTES as u64).read_to_end(&mut text);
        }
        // Clean-param lines are file-wide, so any agent name will do.
        Ok(Robots::parse(&text, &[]))
    }

    /// Poison is ignored, since a catalogue that was half refreshed is only behind.
    fn catalogue(&self) -> MutexGuard<'_, Catalogue> {
        self.catalogue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn without_scheme(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterQuery]
}
