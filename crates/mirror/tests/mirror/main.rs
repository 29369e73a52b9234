//! Copies built from archives that the tests write.
#![allow(clippy::unwrap_used, reason = "a failure in a helper is a failed test")]

mod choosing;
mod linking;
mod naming;
mod rebuilding;
mod updating;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::{Capture, Digest, Info, Original, Payload, Position, Revisit, Truncated, Writer};
use frontier_mirror::{Error, Options, Summary};
use tempfile::TempDir;
use url::Url;

const HTML: &str = "200 OK\r\nContent-Type: text/html";
const TEXT: &str = "200 OK\r\nContent-Type: text/plain";
const GZIPPED_TEXT: &str = "200 OK\r\nContent-Type: text/plain\r\nContent-Encoding: gzip";

/// An archive and its copy. Each capture is a second after the last, and URLs are relative to `http://s.test/`.
struct Site {
    dir: TempDir,
    writer: Option<Writer>,
    warcs: Vec<PathBuf>,
    now: SystemTime,
    options: Options,
}

impl Site {
    fn new() -> Self {
        let (dir, now) = (tempfile::tempdir().unwrap(), UNIX_EPOCH + Duration::from_secs(1_700_000_000));
        Self { dir, writer: None, warcs: Vec::new(), now, options: Options::default() }
    }

    /// `head` is the status and the headers.
    fn add(&mut self, url: &str, head: &str, body: impl AsRef<[u8]>) -> Original {
        self.respond(url, head, body.as_ref(), None)
    }

    fn respond(&mut self, url: &str, head: &str, body: &[u8], truncated: Option<Truncated>) -> Original {
        let (url, head) = self.next(url, head);
        let mut capture = Capture::new(url.as_str(), self.now, b"GET / HTTP/1.1\r\n\r\n", head.as_bytes());
        capture.truncated = truncated;
        let prepared = capture.response(Payload::Bytes(body), self.dir.path()).unwrap();
        self.writer().append(prepared).unwrap();
        Original::new(url.as_str(), self.now, Digest::of(Payload::Bytes(body)).unwrap())
    }

    fn revisit(&mut self, url: &str, head: &str, original: &Original) {
        let why = if head.starts_with("304") { Revisit::NotModified } else { Revisit::IdenticalPayload };
        let (url, head) = self.next(url, head);
        let capture = Capture::new(url.as_str(), self.now, b"GET / HTTP/1.1\r\n\r\n", head.as_bytes());
        self.writer().append(capture.revisit(why, original).unwrap()).unwrap();
    }

    fn redirect(&mut self, from: &str, to: &str) {
        self.add(from, &format!("301 Moved\r\nLocation: {to}"), "moved");
    }

    fn next(&mut self, url: &str, head: &str) -> (Url, String) {
        self.now += Duration::from_secs(1);
        (Url::parse("http://s.test/").unwrap().join(url).unwrap(), format!("HTTP/1.1 {head}\r\n\r\n"))
    }

    /// Each file has a writer and a folder of its own.
    fn writer(&mut self) -> &mut Writer {
        self.writer.get_or_insert_with(|| {
            let id = format!("w{:03}", self.warcs.len());
            let dir = self.dir.path().join(&id);
            self.warcs.push(dir.join(frontier_archive::file_name(&id, 0)));
            Writer::open(&dir, &dir, Info::new(&id, "test"), &Position::default()).unwrap()
        })
    }

    fn close_file(&mut self) {
        if let Some(writer) = self.writer.take() {
            writer.close().unwrap();
        }
    }

    fn try_build(&mut self) -> Result<Summary, Error> {
        self.close_file();
        frontier_mirror::build(&self.warcs, &self.root(), &self.options)
    }

    fn build(&mut self) -> Summary {
        self.try_build().unwrap()
    }

    fn root(&self) -> PathBuf {
        self.dir.path().join("mirror")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join("s.test").join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file that is a URL's copy, by its path.
    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let (mut files, mut todo) = (BTreeMap::new(), vec![self.root()]);
        while let Some(path) = todo.pop() {
            let name = path
                .strip_prefix(self.root())
                .unwrap()
                .to_str()
                .unwrap()
                .replace(std::path::MAIN_SEPARATOR, "/");
            match name.as_str() {
                ".frontier" | "index.html" => {}
                _ if path.is_dir() => {
                    todo.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()))
                }
                _ => drop(files.insert(name, fs::read(path).unwrap())),
            }
        }
        files
    }
}

/// Where each `href` in a file leads, as a browser resolves it.
fn hrefs(file: &Path) -> Vec<Url> {
    let (base, text) = (Url::from_file_path(file).unwrap(), fs::read_to_string(file).unwrap());
    text.split("href=\"").skip(1).map(|rest| base.join(rest.split('"').next().unwrap()).unwrap()).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
