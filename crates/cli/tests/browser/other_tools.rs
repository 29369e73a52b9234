//! WARC files that wget and warcio have written.

use std::fs;

use frontier_testweb::{Reply, Site};

use crate::replay::tool;
use crate::serve::serve;
use crate::support::{Running, Workdir};

const PATHS: [&str; 4] = ["/", "/packed", "/old", "/a.css?v=1"];

fn site() -> Site {
    let site = Site::start();
    site.set("/", Reply::page(&PATHS[1..])).set("/old", Reply::redirect("/chunked"));
    site.set("/chunked", Reply::html("<title>Tides</title><p>HIGH WATER at noon").chunked(7));
    site.set("/packed", Reply::html("<p>LOW WATER at six").gzip().chunked(9));
    site.set("/a.css?v=1", Reply::bytes("text/css", "p { color: teal }"));
    site
}

/// Every command takes the files in `crawl/warc`, and its output is what other tools expect.
fn assert_taken(workdir: &Workdir) {
    workdir.run("verify").exits(0).says("The archive is whole");
    workdir.run("rebuild").exits(0);
    let copy = Vec::from_iter(workdir.snapshot("crawl/mirror").into_values()).concat();
    assert!(
        ["HIGH WATER at noon", "LOW WATER at six"]
            .iter()
            .all(|it| String::from_utf8_lossy(&copy).contains(it))
    );
    workdir.run("verify").exits(0);
    let files = frontier_archive::files(&workdir.path("crawl/warc")).unwrap();
    let theirs = tool(workdir, "cdxj-indexer -s --records response,revisit", &files);
    assert_eq!(fs::read_to_string(workdir.path("crawl/index.cdxj")).unwrap(), theirs);

    workdir.run("pack -o a.wacz").exits(0).says("3 pages");
    assert!(tool(workdir, "wacz validate -f a.wacz", &[]).contains("Validation succeeded"));
    let (_server, client) = serve(workdir, "--listen 0");
    assert!(client.get("/chunked").text().ends_with("<p>HIGH WATER at noon"));
    assert!(client.get("/packed").text().ends_with("<p>LOW WATER at six"));
    assert_eq!(client.get("/a.css?v=1").text(), "p { color: teal }");
    assert_eq!(client.get("/old").header("location"), Some(&*client.url("/chunked")));
}

#[test]
#[ignore = "needs wget, cdxj-indexer and wacz"]
fn outside_wgets_files_are_taken() {
    let site = site();
    let urls = PATHS.map(|path| site.url(path)).join(" ");
    for flags in ["--warc-cdx", "--warc-cdx --no-warc-compression --warc-max-size=2000"] {
        let archive = |_| {
            let workdir = Workdir::new();
            fs::create_dir_all(workdir.path("crawl/warc")).unwrap();
            let wget = |rest: &str| {
                let line = format!("-q --no-proxy --delete-after {urls} --warc-file=crawl/warc/{rest}");
                workdir.program("wget").args(line.split(' ')).status().unwrap().success()
            };
            (wget(&format!("first {flags}")) && wget("again --warc-dedup=crawl/warc/first.cdx"))
                .then_some(workdir)
        };
        // wget 1.21 now and then aborts while it writes WARC, with "free(): invalid pointer".
        let workdir = (0..5).find_map(archive).expect("wget archives the site");
        assert!(workdir.captures("crawl").iter().any(|capture| capture.kind == "revisit"));
        assert_taken(&workdir);
    }
}

const WITH_WARCIO: &str = "
import sys
from warcio.capture_http import capture_http
from warcio.warcwriter import WARCWriter
import urllib.request
with open('crawl/warc/a.warc.gz', 'wb') as file, capture_http(WARCWriter(file, warc_version=sys.argv[1])):
    for url in sys.argv[2:]:
        urllib.request.urlopen(url).read()
";

#[test]
#[ignore = "needs a python3 that has warcio, cdxj-indexer and wacz"]
fn outside_warcios_files_are_taken() {
    let site = site();
    let urls = PATHS.map(|path| site.url(path));
    for version in ["1.0", "1.1"] {
        let workdir = Workdir::new();
        fs::create_dir_all(workdir.path("crawl/warc")).unwrap();
        Running::of(workdir.program("python3").args(["-c", WITH_WARCIO, version]).args(&urls))
            .wait()
            .exits(0);
        assert_taken(&workdir);
    }
}
