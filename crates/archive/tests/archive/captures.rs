//! From a URL or a place to a capture, in closed files and in one that is being written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::captures::{CaptureReader, Options, StoredCapture};
use frontier_archive::{
    Capture, Digest, Error, Info, Original, Payload, Place, Position, Revisit, Truncated, Writer, file_name,
    path_of,
};
use tempfile::TempDir;
use url::Url;

const OK: &str = "200 OK";
const GZIPPED: &str = "200 OK\r\nContent-Encoding: gzip";

/// A crawl's writer. Each capture is a second after the last, and URLs are relative to `http://s.test/`.
struct Crawl {
    root: TempDir,
    info: Info,
    writer: Writer,
    now: SystemTime,
}

impl Crawl {
    fn new() -> Self {
        Self::with(Info::new("c", "test"))
    }

    fn with(info: Info) -> Self {
        let root = TempDir::new().unwrap();
        let writer = Writer::open(&root.path().join("warc"), root.path(), info.clone(), &Position::default());
        Self { root, info, writer: writer.unwrap(), now: UNIX_EPOCH + Duration::from_secs(1_700_000_000) }
    }

    fn dir(&self) -> PathBuf {
        self.root.path().join("warc")
    }

    fn add(&mut self, path: &str, head: &str, body: impl AsRef<[u8]>) -> Place {
        self.respond(path, head, body.as_ref(), None)
    }

    fn respond(&mut self, path: &str, head: &str, body: &[u8], truncated: Option<Truncated>) -> Place {
        self.append(path, head, |mut capture| {
            capture.truncated = truncated;
            capture.response(Payload::Bytes(body), &std::env::temp_dir())
        })
    }

    /// A revisit of the response at `original_path` that had this body.
    fn revisit(&mut self, path: &str, head: &str, original_path: &str, body: impl AsRef<[u8]>) -> Place {
        let digest = Digest::of(Payload::Bytes(body.as_ref())).unwrap();
        let original = Original::new(url(original_path).as_str(), self.now, digest);
        let why = if head.starts_with("304") { Revisit::NotModified } else { Revisit::IdenticalPayload };
        self.append(path, head, |capture| capture.revisit(why, &original))
    }

    fn append(
        &mut self,
        path: &str,
        head: &str,
        prepare: impl FnOnce(Capture<'_>) -> io::Result<frontier_archive::Prepared>,
    ) -> Place {
        self.now += Duration::from_secs(1);
        let head = format!("HTTP/1.1 {head}\r\n\r\n");
        let prepared =
            prepare(Capture::new(url(path).as_str(), self.now, b"GET / HTTP/1.1\r\n\r\n", head.as_bytes()));
        let place = self.writer.append(prepared.unwrap()).unwrap();
        self.writer.sync().unwrap();
        place
    }

    /// Begins the next run, as after a kill at which `committed` was the last commit.
    fn recover(&mut self, committed: &Position) {
        self.writer = Writer::open(&self.dir(), self.root.path(), self.info.clone(), committed).unwrap();
    }

    fn reader(&self) -> CaptureReader {
        CaptureReader::of_folders(&[self.dir()], Options::default()).unwrap()
    }
}

fn url(path: &str) -> Url {
    Url::parse("http://s.test/").unwrap().join(path).unwrap()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn text(mut capture: StoredCapture<'_>) -> String {
    let text = io::read_to_string(capture.decoded(u64::MAX)).unwrap();
    capture.finish().unwrap();
    text
}

fn current(reader: &mut CaptureReader, path: &str) -> Option<String> {
    reader.current(&url(path), None).unwrap().map(text)
}

fn at(reader: &mut CaptureReader, place: Place) -> Option<String> {
    reader.at(&file_name("c", place.file), place.offset).unwrap().map(text)
}

#[test]
fn the_current_capture_is_the_newest_that_is_whole_and_decodes() {
    let mut crawl = Crawl::new();
    crawl.add("a", OK, "old");
    crawl.add("a", GZIPPED, gzip("good"));
    for head in [
        "404 Gone",
        "204 Nothing",
        "206 Part\r\nContent-Range: bytes 0-2/9",
        "302 No\r\nLocation: /login",
        GZIPPED,
    ] {
        crawl.add("a", head, "bad");
    }
    crawl.respond("a", OK, b"cut", Some(Truncated::Time));
    crawl.add("a", GZIPPED, gzip("over the limit"));
    crawl.now -= Duration::from_secs(600);
    crawl.add("a", OK, "written last, but oldest");

    let mut options = Options::default();
    options.max_body = 10;
    let mut reader = CaptureReader::of_folders(&[crawl.dir()], options).unwrap();
    assert_eq!(current(&mut reader, "a#part").unwrap(), "good");
    assert_eq!(current(&mut reader, "b"), None);
}

#[test]
fn an_earlier_time_gives_what_was_current_then() {
    let mut crawl = Crawl::new();
    let start = crawl.now;
    crawl.add("a", OK, "first");
    crawl.add("b", OK, "moved");
    crawl.add("a", "301 Moved\r\nLocation: b#top", "");
    crawl.revisit("a", "304 Same", "a", "first");
    let mut reader = crawl.reader();
    let texts = [0, 1, 2, 3, 4].map(|seconds| {
        let then = start + Duration::from_secs(seconds);
        reader.current(&url("a"), Some(then)).unwrap().map(text).unwrap_or_default()
    });
    assert_eq!(texts, ["", "first", "first", "moved", "first"]);
}

#[test]
fn redirects_are_followed_twenty_deep_and_a_loop_ends() {
    let mut crawl = Crawl::new();
    for hop in 0..21 {
        crawl.add(&hop.to_string(), &format!("301 Moved\r\nLocation: {}", hop + 1), "");
    }
    crawl.add("21", OK, "end");
    crawl.add("x", "301 Moved\r\nLocation: y", "");
    crawl.add("y", "301 Moved\r\nLocation: x", "");
    let found = ["0", "1", "x"].map(|path| current(&mut crawl.reader(), path));
    assert_eq!(found, [None, Some("end".into()), None]);
}

#[test]
fn a_revisit_has_its_originals_body_and_the_head_that_fits() {
    let mut crawl = Crawl::new();
    let body = gzip("shared");
    crawl.add("a", &format!("{GZIPPED}\r\nETag: old"), &body);
    crawl.add("a", OK, "between");
    crawl.revisit("a", "304 Same", "a", &body);
    crawl.revisit("b", &format!("{GZIPPED}\r\nETag: new"), "a", &body);
    crawl.respond("withheld", OK, b"", Some(Truncated::Unspecified));
    crawl.revisit("withheld", OK, "withheld", "");

    let mut reader = crawl.reader();
    for (path, tag) in [("a", b"old"), ("b", b"new")] {
        let capture = reader.current(&url(path), None).unwrap().unwrap();
        assert_eq!((capture.url(), capture.status()), (&url(path), Some(200)));
        assert_eq!(capture.header_values("etag").collect::<Vec<_>>(), [tag]);
        assert_eq!(text(capture), "shared");
    }
    assert_eq!(current(&mut reader, "withheld"), None);
}

#[test]
fn an_original_may_be_in_another_writers_folder() {
    let mut first = Crawl::new();
    let place = first.revisit("b", OK, "a", "body");
    first.add("c", OK, "");
    assert_eq!(at(&mut first.reader(), place), None);

    let mut second = Crawl::with(Info::new("d", "test"));
    second.add("a", OK, "body");
    let mut reader = CaptureReader::of_folders(&[second.dir(), first.dir()], Options::default()).unwrap();
    assert_eq!(at(&mut reader, place).unwrap(), "body");
    let mut order = String::new();
    let flow = reader.for_each(|capture| {
        order += capture.url().path();
        ControlFlow::Continue(())
    });
    assert!(flow.unwrap().is_continue());
    assert_eq!(order, "/c/a/b");
}

#[test]
fn a_response_at_a_known_place_opens_without_an_index_or_a_refresh() {
    let mut crawl = Crawl::new();
    let mut options = Options::default();
    options.identity = |_| panic!("the index is being built");
    let mut reader = CaptureReader::of_folders(&[crawl.dir()], options).unwrap();
    let places = ["404 Gone", OK].map(|head| crawl.add("a", head, head));
    assert_eq!(places.map(|place| at(&mut reader, place).unwrap()), ["404 Gone", OK]);

    for (name, offset) in [(file_name("c", 0), 0), (file_name("c", 0), 1 << 40), (file_name("c", 1), 0)] {
        assert!(matches!(reader.at(&name, offset), Err(Error::NoCapture { .. })), "{name} {offset}");
    }
}

#[test]
fn a_refresh_follows_the_writer_across_files_and_past_its_notes() {
    let mut info = Info::new("c", "test");
    info.roll_size = 300_000;
    let mut crawl = Crawl::with(info);
    let mut reader = crawl.reader();
    let mut clone = reader.clone();
    let mut last = None;
    for number in 0..450 {
        let path = number.to_string();
        last = Some(crawl.add(&path, OK, &path));
        if number % 50 == 0 {
            reader.refresh().unwrap();
            assert_eq!(current(&mut clone, &path), Some(path));
        }
    }
    assert!(last.unwrap().file > 0);
    let place = crawl.revisit("again", OK, "449", "449");
    assert_eq!(at(&mut reader, place).unwrap(), "449");
    for path in (0..450).map(|number| number.to_string()) {
        assert_eq!(current(&mut clone, &path), Some(path));
    }
}

#[test]
fn an_open_file_is_read_up_to_its_last_whole_record_and_left_alone() {
    let mut crawl = Crawl::new();
    let first = crawl.add("a", OK, "first");
    crawl.add("a", OK, "second");
    let path = path_of(&crawl.dir(), "c", 0);
    let bytes = fs::read(&path).unwrap();
    let mut file = File::create(&path).unwrap();
    let mut reader = crawl.reader();
    for (byte, length) in bytes.iter().zip(1..) {
        file.write_all(&[*byte]).unwrap();
        reader.refresh().unwrap();
        let whole = [(first.offset + first.length, "first"), (bytes.len() as u64, "second")];
        let expected = whole.iter().rfind(|(end, _)| *end <= length).map(|(_, text)| *text);
        assert_eq!(current(&mut reader, "a").as_deref(), expected, "at {length} bytes");
    }
    assert_eq!(fs::read(crawl.dir().join(".c-00000.lines")).unwrap(), b"");
}

#[test]
fn what_recovery_moves_aside_is_forgotten() {
    let mut crawl = Crawl::new();
    crawl.add("a", OK, "committed");
    let committed = crawl.writer.sync().unwrap();
    crawl.add("a", OK, "in the cut tail");
    let mut reader = crawl.reader();
    assert_eq!(current(&mut reader, "a").unwrap(), "in the cut tail");

    // Each run makes a file of the same name, since none commits.
    for path in ["b", "c"] {
        crawl.recover(&committed);
        crawl.add(path, OK, path);
        reader.refresh().unwrap();
        assert_eq!(current(&mut reader, "a").unwrap(), "committed");
        assert_eq!(current(&mut reader, path).unwrap(), path);
    }
    assert_eq!(current(&mut reader, "b"), None);
}

#[test]
fn a_damaged_record_is_an_error_and_not_a_reason_to_give_an_older_one() {
    let mut crawl = Crawl::new();
    let mut noise = vec![0; 100_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    crawl.add("a", OK, "old");
    crawl.add("a", GZIPPED, &noise);
    let committed = crawl.writer.sync().unwrap();
    crawl.recover(&committed);
    let path = path_of(&crawl.dir(), "c", 0);
    let mut bytes = fs::read(&path).unwrap();
    let at = bytes.len() - 100;
    bytes[at] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert!(matches!(crawl.reader().current(&url("a"), None), Err(Error::Damaged { .. })));
}

#[test]
fn a_rendered_page_is_current_while_the_answer_that_it_was_made_from_is() {
    let mut crawl = Crawl::new();
    let render = |crawl: &mut Crawl, path: &str, from: &str, html: &str| {
        let from = Digest::of(Payload::Bytes(from.as_bytes())).unwrap().to_string();
        let records = frontier_archive::Rendered::new(&url(path), &from, html, Some(b"png")).unwrap();
        crawl.writer.add_rendered(records).and_then(|()| crawl.writer.sync()).unwrap();
    };
    let rendered = |crawl: &Crawl, path: &str| crawl.reader().rendered(&url(path), None).unwrap().map(text);
    crawl.add("a", OK, "shell");
    crawl.add("old", "301 Moved\r\nLocation: /a", "");
    render(&mut crawl, "a", "shell", "first");
    render(&mut crawl, "a", "shell", "home");
    render(&mut crawl, "a#/guide", "shell", "guide");
    crawl.revisit("a", "304 Same", "a", "shell");
    // The notes are read while the file is open, and the records themselves once they are gone.
    for _ in 0..2 {
        let pages = ["a#top", "a#/", "old#/guide#top", "a#/other"].map(|path| rendered(&crawl, path));
        assert_eq!(pages.each_ref().map(Option::as_deref), [Some("home"), Some("home"), Some("guide"), None]);
        crawl.writer.roll().unwrap();
        let files = fs::read_dir(crawl.dir()).unwrap().map(|file| file.unwrap().path());
        files
            .filter(|file| file.extension().is_some_and(|it| it == "lines"))
            .for_each(|it| fs::remove_file(it).unwrap());
    }
    assert_eq!(current(&mut crawl.reader(), "a").as_deref(), Some("shell"));
    crawl.add("a", OK, "another shell");
    assert_eq!(rendered(&crawl, "a"), None);
}
