//! Reading what a crawl has archived, whether or not it runs.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use frontier_archive::captures::{CaptureReader, Options};
use url::Url;

use crate::error::Error;
use crate::record::{Kind, Record};
use crate::state::Directory;

/// The captures in a crawl's directory, or in the gathered directories of a shared crawl's workers.
///
/// Unlike an [`Archive`](crate::Archive), it takes no lock and needs no store, so the crawl may be running.
#[derive(Debug)]
pub struct Saved {
    dirs: Vec<Directory>,
}

impl Saved {
    /// Opens `dir`, and `others` if the crawl was shared. A folder that has kept only its `warc/` will do.
    pub fn open(dir: impl AsRef<Path>, others: &[PathBuf]) -> Result<Self, Error> {
        let paths = [dir.as_ref()].into_iter().chain(others.iter().map(PathBuf::as_path));
        let dirs = Vec::from_iter(paths.map(Directory::new));
        for dir in &dirs {
            match (dir.manifest()?, dir.captures().is_dir()) {
                (_, true) => {}
                (Some(_), false) => {
                    return Err(dir.refusal("has no bodies, since its crawl ran with --no-warc"));
                }
                (None, false) => return Err(dir.no_crawl()),
            }
        }
        Ok(Self { dirs })
    }

    /// A reader that takes two URLs for one page where the crawl does. It blocks.
    pub fn captures(&self) -> Result<CaptureReader, Error> {
        let mut options = Options::default();
        options.identity = frontier_scheduler::identity;
        Ok(CaptureReader::of_folders(&Vec::from_iter(self.dirs.iter().map(Directory::captures)), options)?)
    }

    /// Whether a host other than this URL's may have pages that are more than frames. Only a crawl log can deny that.
    /// It blocks.
    pub fn has_pages_beyond(&self, url: &Url) -> bool {
        let is_elsewhere = |other: Url| (other.host(), other.port()) != (url.host(), url.port());
        self.dirs.iter().any(|dir| {
            let Ok(log) = File::open(dir.log()) else { return true };
            let lines = BufReader::new(log).lines().map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_str::<Record>(&line).ok()).any(|record| {
                record.kind == Kind::Page
                    && record.status == Some(200)
                    && record.media_type.is_some_and(|it| it.contains("html"))
                    && record.url.parse().is_ok_and(is_elsewhere)
            })
        })
    }
}
