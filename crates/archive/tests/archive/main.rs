//! The public API, on real files.
#![allow(clippy::unwrap_used, reason = "a failure in a helper is a failed test")]

mod captures;
mod opening;
mod other_tools;
mod outside;
mod packing;
mod records;
mod verifying;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::{
    Capture, Digest, Error, Info, Original, Payload, Place, Position, Prepared, Revisit, Truncated, Writer,
};
use tempfile::TempDir;

const ID: &str = "crawl";
const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: s.test\r\n\r\n";
const PAGE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n";

/// A closed archive.
struct Archive {
    root: TempDir,
    position: Position,
    places: Vec<Place>,
}

impl Archive {
    fn of(roll_size: u64, captures: impl IntoIterator<Item = Prepared>) -> Self {
        let mut archive =
            Self { root: tempfile::tempdir().unwrap(), position: Position::default(), places: Vec::new() };
        let mut info = Info::new(ID, "test/1");
        info.roll_size = roll_size;
        let mut writer = archive.open(info).unwrap();
        archive.places = captures.into_iter().map(|capture| writer.append(capture).unwrap()).collect();
        archive.position = writer.sync().unwrap();
        writer.close().unwrap();
        archive
    }

    /// Three files of two pages each.
    fn of_three_files() -> Self {
        let archive = Self::of(2400, (0..6).map(|number| page(&format!("http://s.test/{number}"), b"body")));
        assert_eq!(archive.files().len(), 3);
        archive
    }

    /// Every kind of capture, in several files.
    fn varied() -> Self {
        let respond = |url, head: &[u8], body: &[u8], truncated| {
            let mut capture = Capture::new(url, time(0), REQUEST, head);
            capture.truncated = truncated;
            capture.response(Payload::Bytes(body), &std::env::temp_dir()).unwrap()
        };
        let original =
            Original::new("http://www.s.test/", time(0), Digest::of(Payload::Bytes(b"<p>home")).unwrap());
        let revisit = |why, head, second| {
            Capture::new(&original.url, time(second), REQUEST, head).revisit(why, &original).unwrap()
        };
        let captures = [
            page(&original.url, b"<p>home"),
            page("https://s.test:8443/caf%C3%A9/?b=1&a=%22", b""),
            respond(
                "http://s.test/chunked",
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
                b"joined",
                None,
            ),
            respond(
                "http://s.test/cut",
                b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
                b"cu",
                Some(Truncated::Time),
            ),
            respond("http://[::1]/moved", b"HTTP/1.1 301 Moved\r\nLocation: /\r\n\r\n", b"", None),
            respond(
                "http://s.test/sloppy",
                b"HTTP/1.0 404\nA : b\n c\njunk\nContent-Type: a/b\n\n",
                b"gone",
                None,
            ),
            respond("http://s.test/large", PAGE, &noise(70_000), None),
            revisit(Revisit::NotModified, b"HTTP/1.1 304 Not Modified\r\n\r\n", 60),
            revisit(Revisit::IdenticalPayload, PAGE, 120),
        ];
        Self::of(3000, captures)
    }

    fn open(&self, info: Info) -> Result<Writer, Error> {
        Writer::open(&self.dir(), &self.path("aside"), info, &self.position)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn dir(&self) -> PathBuf {
        self.path("warc")
    }

    fn files(&self) -> Vec<PathBuf> {
        frontier_archive::files(&self.dir()).unwrap()
    }

    fn index(&self) -> PathBuf {
        frontier_archive::update_index(&self.dir(), &self.path("index.cdxj")).unwrap();
        self.path("index.cdxj")
    }
}

fn time(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(1_700_000_000_123 + seconds * 1000)
}

fn page(url: &str, body: &[u8]) -> Prepared {
    let mut capture = Capture::new(url, time(0), REQUEST, PAGE);
    (capture.title, capture.listed) = (Some("Caf\u{e9} 100%\r\nInjected: x"), true);
    capture.address = Some([192, 0, 2, 1].into());
    capture.response(Payload::Bytes(body), &std::env::temp_dir()).unwrap()
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn cut(path: &Path, length: u64) {
    fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

/// Everything below a folder; a folder itself has no content.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut found = BTreeMap::new();
    for path in paths {
        if path.is_dir() {
            found.extend(snapshot(&path));
        }
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}
