//! What counts as a change, and `export --since`.

use std::collections::BTreeMap;
use std::time::Duration;

use frontier_testdb::Database;
use frontier_testweb::{Reply, Site};
use jiff::Timestamp;

use crate::fan;
use crate::support::{Workdir, wait_until};

/// A time after all that has happened, and before all that will.
pub(crate) fn moment() -> Timestamp {
    std::thread::sleep(Duration::from_millis(2));
    Timestamp::now()
}

fn assert_feed(workdir: &Workdir, site: &Site, times: &str, expected: &[(&str, &str)]) {
    let rows = workdir.run(&format!("export {times}")).exits(0).json();
    let text = |row: &serde_json::Value, key| row[key].as_str().unwrap().to_owned();
    let feed: BTreeMap<_, _> = rows.iter().map(|row| (text(row, "url"), text(row, "change"))).collect();
    assert_eq!(feed, expected.iter().map(|(path, change)| (site.url(path), (*change).into())).collect());
    assert_eq!(rows.len(), feed.len());
}

#[test]
fn tokens_clocks_and_compression_are_no_change_but_are_archived() {
    let workdir = Workdir::new();
    let site = fan(&["/page", "/data"]);
    site.set_with("/page", |_| {
        let (token, now) = (fastrand::u128(..), Timestamp::now());
        Reply::html(format!("<input type=hidden value={token:x}><!-- {token} --><p>Tea<p>{now}"))
    });
    site.set("/data", Reply::text("the same"));
    workdir.crawl(&site.url("/"));
    let then = moment();

    site.set("/data", Reply::text("the same").gzip());
    workdir.crawl("--refresh").says("0 new, 0 changed, 3 unchanged");
    assert_feed(&workdir, &site, &format!("--since {then}"), &[]);
    for path in ["/page", "/data"] {
        let captures = workdir.captures("crawl").into_iter().filter(|it| it.url == site.url(path));
        assert!(captures.map(|it| it.kind).eq(["response"; 2]));
    }
}

#[test]
fn the_feed_has_each_url_that_differs_from_then() {
    check_the_feed("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_the_feed_is_the_same_on_postgresql() {
    let database = Database::start();
    check_the_feed(&format!("--store {}", database.url()));
}

fn check_the_feed(store: &str) {
    let workdir = Workdir::new();
    let crawl = |flags: &str| workdir.crawl(&format!("{flags} {store}"));
    let paths = ["/edited", "/undone", "/deleted", "/moved", "/closed", "/reserved", "/breaks", "/never"];
    let site = fan(&paths);
    let restore = |path: &str| _ = site.set(path, Reply::html(format!("The first text of {path}")));
    paths.into_iter().for_each(restore);
    site.set("/never", Reply::status(404));
    crawl(&format!("{} --purpose search --retries 0", site.url("/")));
    let first = moment();

    site.set("/edited", Reply::html("Other words"))
        .set("/undone", Reply::html("For a while"))
        .set("/deleted", Reply::status(410))
        .set("/moved", Reply::status(301).header("Location", "/added"))
        .set("/added", Reply::html("A new home"))
        .set("/reserved", Reply::html("Mine").header("Content-Signal", "search=no"))
        .set("/breaks", Reply::status(500))
        .robots("User-agent: *\nDisallow: /closed");
    crawl("--refresh");
    let second = moment();
    restore("/undone");
    site.robots("User-agent: *\nDisallow: /closed\nDisallow: /elsewhere");
    crawl("--refresh");
    let lasting = [
        ("/edited", "changed"),
        ("/deleted", "gone"),
        ("/moved", "redirected"),
        ("/added", "new"),
        ("/closed", "withdrawn"),
        ("/reserved", "withdrawn"),
    ];
    let undone = [("/undone", "changed")];
    assert_feed(&workdir, &site, &format!("{store} --since {first}"), &lasting);
    assert_feed(
        &workdir,
        &site,
        &format!("{store} --since {first} --until {second}"),
        &[&lasting[..], &undone].concat(),
    );
    assert_feed(&workdir, &site, &format!("{store} --since {second}"), &undone);

    // A refresh that is not over has its URLs in the queue.
    crawl("--refresh --max-pages 1");
    assert_feed(&workdir, &site, &format!("{store} --since {first}"), &lasting);

    let third = moment();
    site.robots("");
    restore("/deleted");
    crawl("--refresh --max-pages 99");
    crawl("--refresh");
    assert_feed(
        &workdir,
        &site,
        &format!("{store} --since {third}"),
        &[("/closed", "new"), ("/deleted", "new")],
    );
    workdir.run("export --since soon").exits(2).says("such as 3d");
    workdir.run("export --since 1d --until 2d").exits(2).says("--until");
}

#[test]
fn a_running_crawl_gives_its_feed() {
    let workdir = Workdir::new();
    let site = fan(&["/hangs"]);
    site.set("/hangs", Reply::silent());
    let crawl = workdir.start(&format!("crawl {} --delay 0", site.url("/")));
    wait_until("the second page is asked for", || site.hits().of("/hangs").len() == 1);
    assert_feed(&workdir, &site, "--since 1960-01-01", &[("/", "new")]);
    crawl.kill();
}
