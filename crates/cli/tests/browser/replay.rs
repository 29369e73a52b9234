//! The archive in other people's tools, before and after a refresh.

use std::collections::BTreeMap;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use frontier_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::chromium::Browser;
use crate::client::Client;
use crate::original::Original;
use crate::support::{Running, Workdir, wait_until};

/// The form of a package's index.
#[derive(PartialEq)]
enum Index {
    Plain,
    Compressed,
}

/// The output of `command` with `files` after it. It must succeed.
#[track_caller]
pub(crate) fn tool(workdir: &Workdir, command: &str, files: &[PathBuf]) -> String {
    let mut words = command.split(' ');
    Running::of(workdir.program(words.next().unwrap()).args(words).args(files)).wait().exits(0).out
}

fn warc_files(workdir: &Workdir) -> Vec<PathBuf> {
    frontier_archive::files(&workdir.path("crawl/warc")).unwrap()
}

#[test]
#[ignore = "needs gzip, warcio, cdxj-indexer and wacz"]
fn outside_checkers_accept_the_archive_its_index_and_its_package() {
    let original = Original::mirrored();
    original.refresh();
    let workdir = &original.workdir;
    let requests = original.site.hits().len();
    let files = warc_files(workdir);
    tool(workdir, "gzip -t", &files);

    // It passes records that have no digest, and checks no digest of a revisit.
    let revisits = workdir.captures("crawl").iter().filter(|capture| capture.kind == "revisit").count();
    let passes = tool(workdir, "warcio check -v", &files).matches("digest pass").count();
    assert!(revisits > 0);
    assert_eq!(passes, files.len() + 2 * requests - revisits);

    let ours = fs::read_to_string(workdir.path("crawl/index.cdxj")).unwrap();
    let theirs = tool(workdir, "cdxj-indexer -s", &files);
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!([ours.lines().count(), theirs.lines().count()], [requests; 2]);

    workdir.run("verify").exits(0);
    workdir.run("pack -o site.wacz").exits(0);
    let verdict = tool(workdir, "wacz validate -f site.wacz", &[]);
    assert!(verdict.contains("Validation succeeded"), "{verdict}");
    println!("{requests} captures, {revisits} of them revisits; {passes} digests pass");
}

#[test]
#[ignore = "needs wb-manager and wayback, from pywb"]
fn outside_pywb_replays_every_capture_byte_for_byte() {
    replay_in_pywb(Original::mirrored(), Index::Compressed);
}

#[test]
#[ignore = "needs nginx, pywb, chromium and ReplayWeb.page"]
fn outside_replay_tools_take_a_crawl_made_over_http2() {
    replay_in_pywb(Original::mirrored_over_http2(), Index::Plain);
    replay_in_replayweb_page(Original::mirrored_over_http2(), Index::Plain);
}

fn replay_in_pywb(original: Original, index: Index) {
    let Original { site, workdir, .. } = &original;
    let targets = original.downloads(0);
    let direct = Client(site.address().to_string());
    let bodies = || BTreeMap::from_iter(targets.iter().map(|target| (target, direct.get(target).body)));
    let first = bodies();
    original.refresh();
    let latest = bodies();
    if index == Index::Compressed {
        original.enlarge();
    }
    assert_eq!(first != latest, original.is_generated);

    // pywb indexes WARC files itself, but takes our index from a package.
    workdir.run("pack -o site.wacz").exits(0);
    tool(workdir, "wb-manager init warc", &[]);
    tool(workdir, "wb-manager add warc", &warc_files(workdir));
    tool(workdir, "wb-manager init wacz", &[]);
    tool(workdir, "wb-manager add --unpack-wacz wacz site.wacz", &[]);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut wayback =
        Running::of(workdir.program("wayback").args(["-b", "127.0.0.1", "-p", &address.port().to_string()]));
    wait_until("pywb listens", || {
        assert!(!wayback.has_ended(), "{:?}", wayback.output());
        TcpStream::connect(address).is_ok()
    });

    let pywb = Client(address.to_string());
    let requests = site.hits().len();
    for collection in ["warc", "wacz"] {
        let replay =
            |year: u16, target: &str| pywb.get(&format!("/{collection}/{year}id_/{}", site.url(target)));
        for (year, bodies) in [(1999, &first), (2999, &latest)] {
            for (target, body) in bodies {
                let answer = replay(year, target);
                assert!(
                    answer.status == 200 && answer.body == *body,
                    "{target} of {year} in {collection}: {}",
                    answer.status
                );
            }
            if original.is_generated {
                assert!(replay(year, "/old").header("location").unwrap().ends_with("/guide"));
            }
        }
    }
    assert_eq!(site.hits().len(), requests);
    println!("{} URLs replay as they were, from either run and either index", targets.len());
}

/// The title, text and image widths of the document at `url` in ReplayWeb.page's frame, once it has loaded.
fn replayed(browser: &mut Browser, url: &str) -> Value {
    let look = format!(
        "(() => {{
            const below = root => [...root.querySelectorAll('*')]
                .flatMap(element => element.shadowRoot ? below(element.shadowRoot) : [element]);
            const page = below(document).find(element => element.localName == 'iframe').contentDocument;
            return page.readyState == 'complete' && page.URL.endsWith({}) && {SNAPSHOT_SCRIPT};
        }})()",
        json!(url)
    );
    let mut looks = Value::Null;
    wait_until(&format!("ReplayWeb.page shows {url}"), || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        looks = browser.evaluate(&look);
        looks.is_object()
    });
    looks
}

const SNAPSHOT_SCRIPT: &str = "({
    title: page.title,
    text: page.body.innerText,
    font: page.defaultView.getComputedStyle(page.body).font,
    images: [...page.images].map(image => image.naturalWidth > 0),
})";

/// ReplayWeb.page, with a package at `/site.wacz`, which it reads by ranges.
fn viewer(folder: &Path, package: Vec<u8>) -> Site {
    let site = Site::start();
    site.serve_folder(folder).set_with("/site.wacz", move |hit| {
        let range = hit.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let Some((first, last)) = range else { return Reply::bytes("application/zip", package.clone()) };
        let (first, last) =
            (first.parse().unwrap(), last.parse().unwrap_or(usize::MAX).min(package.len() - 1));
        Reply::bytes("application/zip", package[first..=last].to_vec())
            .with_status(206)
            .header("Content-Range", format_args!("bytes {first}-{last}/{}", package.len()))
    });
    site
}

#[test]
#[ignore = "needs chromium, and ReplayWeb.page in REPLAYWEBPAGE"]
fn outside_replayweb_page_opens_the_package() {
    replay_in_replayweb_page(Original::mirrored(), Index::Compressed);
}

fn replay_in_replayweb_page(original: Original, index: Index) {
    let package = std::env::var_os("REPLAYWEBPAGE").expect("REPLAYWEBPAGE names its unpacked npm package");
    original.refresh();
    if index == Index::Compressed {
        original.enlarge();
    }
    let pages = Vec::from_iter(original.pages(7).iter().map(|page| original.site.url(page)));
    let Original { site, workdir, .. } = original;
    let mut browser = Browser::start(Some(site.address().ip()));
    let originals = Vec::from_iter(pages.iter().map(|url| {
        browser.open(&url.replace(&site.url(""), &format!("http://{}", site.address())));
        browser.evaluate(&format!("(page => {SNAPSHOT_SCRIPT})(document)"))
    }));
    drop((browser, site));

    workdir.run("pack -o site.wacz").exits(0);
    let viewer = viewer(Path::new(&package), fs::read(workdir.path("site.wacz")).unwrap());
    let mut browser = Browser::start(Some(viewer.address().ip()));
    for (number, (url, original)) in pages.iter().zip(originals).enumerate() {
        let address = viewer.url(&format!("/?source={}#view=pages&url={url}", viewer.url("/site.wacz")));
        browser.evaluate(&format!("location = {}", json!(address)));
        // A page's own scripts may still be at work when it has loaded.
        let looks = (0..50).map(|_| replayed(&mut browser, url)).find(|looks| *looks == original);
        let looks = looks.unwrap_or_else(|| replayed(&mut browser, url));
        browser.screenshot(&format!("{number:02}-replayed"));
        assert!(
            looks == original,
            "{url} shows {:.2000}, not {:.2000}",
            looks.to_string(),
            original.to_string()
        );
    }
}
