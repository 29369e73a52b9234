//! Which capture answers a request.
#![allow(clippy::unwrap_used, reason = "a test may panic")]

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_archive::captures::{CaptureReader, Options};
use frontier_archive::{Capture, Info, Payload, Position, Writer};
use frontier_replay::{Answer, Replay};
use tempfile::TempDir;

const PAGE: &str = "200 OK\r\nContent-Type: text/html";
const BEGAN: u64 = 1_700_000_000;

/// Captures a second apart, each with its URL for its body unless it is given one.
struct Archive {
    dir: TempDir,
    writer: Writer,
    count: u64,
}

impl Archive {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let (warc, info) = (dir.path().join("warc"), Info::new("test", "test"));
        Self { writer: Writer::open(&warc, dir.path(), info, &Position::default()).unwrap(), dir, count: 0 }
    }

    fn add_body(&mut self, url: &str, head: &str, body: &str) -> &mut Self {
        self.count += 1;
        let head = format!("HTTP/1.1 {head}\r\n\r\n");
        let capture = Capture::new(url, at(self.count), b"", head.as_bytes());
        self.writer
            .append(capture.response(Payload::Bytes(body.as_bytes()), self.dir.path()).unwrap())
            .unwrap();
        self
    }

    fn add(&mut self, url: &str, head: &str) -> &mut Self {
        self.add_body(url, head, url)
    }

    fn replay(&mut self, as_of: Option<SystemTime>) -> Replay {
        self.writer.sync().unwrap();
        let captures = CaptureReader::of_folders(&[self.dir.path().join("warc")], Options::default());
        Replay::new(captures.unwrap(), as_of).unwrap()
    }

    /// Each URL must give this body, `-> URL`, or nothing.
    #[track_caller]
    fn assert_finds(&mut self, cases: &[(&str, &str)]) {
        let mut replay = self.replay(None);
        for (url, expected) in cases {
            assert_eq!(found(&mut replay, url), *expected, "{url}");
        }
    }
}

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(BEGAN + seconds)
}

fn found(replay: &mut Replay, url: &str) -> String {
    match replay.find(&url.parse().unwrap()).unwrap() {
        Some(Answer::Capture(it)) => std::io::read_to_string(replay.open(it).unwrap().decoded(1000)).unwrap(),
        Some(Answer::Redirect(to)) => format!("-> {to}"),
        None => String::new(),
    }
}

#[test]
fn a_redirect_is_given_hop_by_hop_and_an_error_only_if_there_is_nothing_else() {
    let mut archive = Archive::new();
    archive.add("http://s.test/a", PAGE).add("http://s.test/a", "301 Moved\r\nLocation: /b#part");
    archive.add("http://s.test/a", "500 Oops");
    archive.add("http://s.test/b", "302 Found\r\nLocation: c").add("http://s.test/c", PAGE);
    archive.add_body("http://s.test/c", "503 Away", "away").add_body("http://s.test/d", "404 No", "gone");
    archive.add("http://s.test/e", PAGE).add("http://s.test/e", "302 Found\r\nLocation: /unsaved");
    archive.add("http://s.test/self", "302 Found\r\nLocation: /self");
    archive.assert_finds(&[
        ("http://s.test/a", "-> http://s.test/b#part"),
        ("http://s.test/b", "-> http://s.test/c"),
        ("http://s.test/c", "http://s.test/c"),
        ("http://s.test/d", "gone"),
        ("http://s.test/e", "http://s.test/e"),
        ("http://s.test/self", ""),
    ]);
    assert_eq!(found(&mut archive.replay(Some(at(1))), "http://s.test/a"), "http://s.test/a");
}

#[test]
fn both_schemes_are_one_site_and_lead_into_no_loop() {
    let mut archive = Archive::new();
    archive.add("http://s.test/", "301 Moved\r\nLocation: https://s.test/").add("https://s.test/", PAGE);
    archive.add("http://s.test/old.png", "200 OK").add("https://s.test/old.png", "404 No");
    archive.add("http://s.test/unsaved", "301 Moved\r\nLocation: https://s.test/unsaved");
    archive.assert_finds(&[
        ("http://s.test/", "https://s.test/"),
        ("https://s.test/old.png", "http://s.test/old.png"),
        ("https://s.test/unsaved", ""),
    ]);
    assert_eq!(archive.replay(None).root("s.test").unwrap().as_str(), "https://s.test/");
}

#[test]
fn cache_busters_do_not_count_but_numbers_that_choose_do() {
    let stamped = format!("http://s.test/api?id=1600000000&t={BEGAN}123");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let mut archive = Archive::new();
    archive.add(&stamped, "200 OK").add("http://s.test/api", "200 OK");
    archive.add("http://s.test/r?0.1234567890123", "200 OK").add("http://s.test/map?lat=0.5&b=a+b", "200 OK");
    archive.add("http://s.test/search.html", PAGE);
    archive.assert_finds(&[
        (&format!("http://s.test/api?t={now}&id=1600000000"), &stamped),
        (&format!("http://s.test/api?id=1600000001&t={now}"), ""),
        ("http://s.test/api?_=7", "http://s.test/api"),
        ("http://s.test/api?page=2", ""),
        ("http://s.test/r?0.99887766554433", "http://s.test/r?0.1234567890123"),
        ("http://s.test/map?b=a%20b&lat=0.5", "http://s.test/map?lat=0.5&b=a+b"),
        ("http://s.test/map?lat=0.6&b=a+b", ""),
        ("http://s.test/search.html?q=boats", "http://s.test/search.html"),
    ]);
}

#[test]
fn spellings_that_the_crawl_left_out_find_the_one_that_it_fetched() {
    let mut archive = Archive::new();
    archive.add_body("http://s.test/robots.txt", "200 OK", "Clean-param: ref /shop\n");
    archive.add("http://s.test/shop?item=1&ref=a", PAGE).add("http://s.test/blog?ref=a", PAGE);
    archive.writer.add_duplicate("http://s.test/print/blog", "http://s.test/blog?ref=a").unwrap();
    archive.writer.add_duplicate("http://s.test/blog?view=2", "http://s.test/blog?ref=a").unwrap();
    archive.assert_finds(&[
        ("http://s.test/shop?item=1&ref=b", "http://s.test/shop?item=1&ref=a"),
        ("http://s.test/shop?item=2&ref=a", ""),
        ("http://s.test/blog?ref=b", ""),
        ("http://s.test/print/blog", "-> http://s.test/blog?ref=a"),
        ("http://s.test/blog?view=2", "http://s.test/blog?ref=a"),
    ]);
}

#[test]
fn a_folder_and_its_index_file_stand_for_each_other() {
    let mut archive = Archive::new();
    archive.add("http://s.test/a/", PAGE).add("http://s.test/b/index.html", PAGE);
    archive.add("http://s.test/c/", "301 Moved\r\nLocation: /c").add("http://s.test/d/", "403 No");
    archive.assert_finds(&[
        ("http://s.test/a/index.html?q=1", "http://s.test/a/"),
        ("http://s.test/b/", "http://s.test/b/index.html"),
        ("http://s.test/a?q=1", "-> http://s.test/a/?q=1"),
        ("http://s.test/aindex.html", ""),
        ("http://s.test/c", ""),
        ("http://s.test/d/index.html", ""),
    ]);
}

#[test]
fn a_site_is_a_host_with_a_page() {
    let mut archive = Archive::new();
    archive.add("http://rules.test/robots.txt", PAGE).add("http://cdn.test/a.png", "200 OK");
    archive
        .add("http://cdn.test/b.png", "404 No\r\nContent-Type: text/html")
        .add("http://cdn.test/sitemap.xml", PAGE);
    archive.add("http://z.test:81/docs/", PAGE).add("http://z.test:81/", PAGE).add("http://a.test/", PAGE);
    let sites = |replay: &Replay| Vec::from_iter(replay.sites(9).into_iter().map(String::from));
    let replay = archive.replay(None);
    assert_eq!(sites(&replay), ["http://z.test:81/docs/", "http://a.test/"]);
    assert!(replay.root("cdn.test").is_some() && replay.root("rules.test").is_none());
    assert_eq!(sites(&archive.replay(Some(at(6)))), ["http://z.test:81/docs/"]);
}
