//! Other tests trust these sites' judgements, so each is shown to fail when it should.
#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::net::TcpStream;
use std::panic::catch_unwind;
use std::time::Duration;

use frontier_testweb::{Hits, Reply, Site};

const PAUSE: Duration = Duration::from_millis(50);

fn ask(site: &Site, target: &str, header: &str) -> TcpStream {
    let mut socket = TcpStream::connect(site.address()).unwrap();
    socket
        .write_all(format!("GET {target} HTTP/1.1\r\n{header}Connection: close\r\n\r\n").as_bytes())
        .unwrap();
    socket
}

fn get(site: &Site, target: &str, header: &str) -> String {
    std::io::read_to_string(ask(site, target, header)).unwrap()
}

#[test]
fn judgements_pass_and_fail() {
    let site = Site::start();
    for target in ["/robots.txt", "/a", "/a"] {
        get(&site, target, "");
        std::thread::sleep(PAUSE);
    }
    let hits = site.hits();
    hits.assert_robots_first()
        .assert_fetched("/a")
        .assert_once("/robots.txt")
        .assert_never("/b")
        .assert_paced(PAUSE);
    let wrong: [fn(&Hits) -> &Hits; 5] = [
        |hits| hits.assert_fetched("/b"),
        |hits| hits.assert_once("/a"),
        |hits| hits.assert_never("/rob"),
        |hits| hits.assert_paced(Duration::from_secs(60)),
        |hits| hits.assert_once("/b"),
    ];
    assert!(wrong.iter().all(|judge| catch_unwind(|| judge(&hits)).is_err()));
    assert!(catch_unwind(|| hits.of("/a").assert_robots_first().len()).is_err());
    assert!(catch_unwind(|| Hits::default().assert_paced(PAUSE).len()).is_err());
}

#[test]
fn requests_that_overlap_have_no_pause() {
    let site = Site::start();
    site.set("/robots.txt", Reply::silent());
    let _waiting = ask(&site, "/robots.txt", "");
    while site.hits().is_empty() {
        std::thread::sleep(PAUSE);
    }
    get(&site, "/a", "");
    let hits = site.hits();
    assert_eq!((hits.pauses(), hits.most_at_once()), (vec![Duration::ZERO], 2));
    assert!(catch_unwind(|| hits.assert_robots_first()).is_err());
}

#[test]
fn a_folder_is_served_with_validators() {
    let (site, root) = (Site::start(), tempfile::tempdir().unwrap());
    std::fs::create_dir(root.path().join("a b")).unwrap();
    std::fs::write(root.path().join("a b/index.html"), "hello").unwrap();
    site.serve_folder(root.path());
    let answer = get(&site, "/a%20b/?c", "");
    assert!(answer.contains("text/html") && answer.ends_with("hello"), "{answer}");
    for (given, asked) in [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")] {
        let value = answer.lines().find_map(|line| line.strip_prefix(given)).unwrap();
        get(&site, "/a%20b/", &format!("{asked}{value}\r\n"));
    }
    get(&site, "/a%20b/", "If-None-Match: \"old\"\r\n");
    get(&site, "/a%20b", "");
    get(&site, "/a%20b/../a%20b/", "");
    assert_eq!(
        Vec::from_iter(site.hits().iter().filter_map(|hit| hit.status)),
        [200, 304, 304, 200, 301, 404]
    );
}
