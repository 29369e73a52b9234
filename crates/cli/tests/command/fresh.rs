//! Keeping a crawl fresh: recrawls, watches, and adding and removing URLs.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use frontier_testdb::Database;
use frontier_testweb::{Reply, Site};
use rustix::process::Signal;

use crate::support::{Workdir, wait_until};
use crate::{asked, fan, leaf};

/// A site whose page `/hot` differs at each visit.
fn lively() -> Site {
    let site = fan(&["/hot", "/still", "/no"]);
    let edition = AtomicU32::new(0);
    site.robots("User-agent: *\nDisallow: /no\nCrawl-delay: 0.02").set_with("/hot", move |_| {
        Reply::html(format!("<p>Edition {} of the news", edition.fetch_add(1, Ordering::Relaxed)))
    });
    site
}

fn visits(site: &Site, path: &str) -> usize {
    site.hits().of(path).len()
}

#[test]
fn a_paused_host_holds_up_no_other_refresh_and_does_not_start_over() {
    let workdir = Workdir::new();
    let (healthy, paused) = (fan(&["/a"]), fan(&["/a"]));
    workdir.crawl(&format!("{} {}", healthy.url("/"), paused.url("/")));
    workdir.run(&format!("host {} --pause", paused.url("/"))).exits(0);
    for _ in 0..3 {
        workdir.run("crawl --refresh --max-wait 0").exits(3);
    }
    workdir.run(&format!("host {} --resume", paused.url("/"))).exits(0);
    workdir.crawl("--refresh");
    assert_eq!((visits(&healthy, "/a"), visits(&paused, "/a")), (5, 2));
}

#[test]
fn each_refresh_has_its_budget_and_first_takes_what_the_last_left() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/c", "/d", "/e"]);
    workdir.crawl(&site.url("/"));
    for _ in 0..3 {
        workdir.crawl("--refresh --max-pages 4");
    }
    assert!(
        ["/", "/a", "/b", "/c", "/d", "/e"].iter().all(|path| visits(&site, path) == 3),
        "{:?}",
        asked(&site)
    );
}

#[test]
fn a_refresh_leaves_the_assets_that_nothing_needs() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    for version in 0..4 {
        site.set("/", Reply::html(format!("<img src='/logo?v={version}'><img src=/kept>")));
        workdir.crawl(&format!("{} --refresh", site.url("/")));
    }
    assert_eq!((visits(&site, "/logo?v=0"), visits(&site, "/kept")), (2, 4));
}

#[test]
fn a_recrawl_asks_for_what_the_sitemap_says_has_changed() {
    check_recrawl("");
}

fn check_recrawl(store: &str) {
    let workdir = Workdir::new();
    let crawl = |args: &str| workdir.crawl(&format!("{args} {store}"));
    let site = fan(&[]);
    let map = |date: &str| {
        let entry = |path, date| format!("<url><loc>{}</loc><lastmod>{date}</lastmod></url>", site.url(path));
        Reply::text(format!("<urlset>{}{}</urlset>", entry("/a", "2020-01-01"), entry("/b", date)))
    };
    site.robots("Sitemap: /map").set("/map", map("2020-01-01"));
    crawl(&site.url("/"));
    site.set("/map", map("2020-01-02")).set("/b", Reply::html("<p>Other words"));
    crawl("--recrawl").says("0 new, 1 changed, 0 unchanged");
    assert_eq!(asked(&site), ["/", "/a", "/b", "/b", "/map", "/map"]);
    assert_eq!(visits(&site, "/robots.txt"), 2);
}

#[test]
fn a_recrawl_reads_the_feeds_that_a_seed_links_to() {
    let site = fan(&[]);
    let feed = |paths: &[&str]| {
        let items = paths.iter().map(|path| format!("<item><link>{path}</link></item>"));
        Reply::bytes(
            "application/rss+xml",
            format!("<rss><channel>{}</channel></rss>", String::from_iter(items)),
        )
    };
    let announcing = |path| Reply::html(format!("<link rel=alternate type=application/rss+xml href={path}>"));
    site.set("/", announcing("/feed")).set("/feed", feed(&["/a"])).fallback(|_| leaf());
    site.set("/a", announcing("/comments")).set("/comments", feed(&["/never"]));
    let workdir = Workdir::new();
    workdir.crawl(&site.url("/"));
    site.set("/feed", feed(&["/b", "/a"]));
    workdir.crawl("--recrawl");
    assert_eq!(asked(&site), ["/", "/a", "/b", "/comments", "/feed", "/feed"]);

    Workdir::new().crawl(&format!("{} --no-sitemaps", site.url("/")));
    assert_eq!(visits(&site, "/a"), 1);
}

#[test]
fn a_watch_learns_through_a_kill_keeps_the_copy_up_and_ends_cleanly() {
    let workdir = Workdir::new();
    let site = lively();
    let watch = workdir
        .start(&format!("mirror {} --delay 0 --watch --min-revisit 200ms --max-pages 2", site.url("/")));
    wait_until("it has come back often", || visits(&site, "/hot") > 12);
    wait_until("the index and the copy are there", || {
        let index = workdir
            .snapshot("crawl")
            .into_iter()
            .find(|(path, _)| path.extension().is_some_and(|it| it == "cdxj"));
        index.is_some() && workdir.path("crawl/mirror/index.html").exists()
    });
    watch.kill();
    let (hot, still) = (visits(&site, "/hot"), visits(&site, "/still"));
    let watch = workdir.start("mirror --watch");
    wait_until("it goes on", || visits(&site, "/hot") > hot + 8);
    watch.signal(Signal::TERM);
    watch.wait().exits(0);
    assert!(visits(&site, "/still") - still <= 3, "{:?}", asked(&site));
    site.hits().assert_never("/no").assert_paced(Duration::from_millis(20));
    workdir.run("verify").exits(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_workers_share_a_watch() {
    let workdir = Workdir::new();
    let database = Database::start();
    let sites = [lively(), lively(), lively()];
    workdir.write("seeds.txt", sites.each_ref().map(|site| site.url("/")).join("\n"));
    let start = |name: &str| {
        let store = format!("--store {}?lease=3s&worker={name}", database.url());
        workdir.start(&format!("crawl seeds.txt --delay 0 --watch --min-revisit 500ms --dir {name} {store}"))
    };
    let have_visits =
        |count| wait_until("they come back", || sites.iter().all(|site| visits(site, "/hot") >= count));
    let began = Instant::now();
    let (killed, last) = (start("a"), start("b"));
    have_visits(8);
    killed.kill();
    have_visits(20);
    last.signal(Signal::TERM);
    last.wait().exits(0);
    for site in &sites {
        site.hits().assert_never("/no").assert_paced(Duration::from_millis(20));
        assert!(visits(site, "/hot") as u128 <= began.elapsed().as_millis() / 500 + 2);
        assert!(visits(site, "/still") < visits(site, "/hot"));
    }
}

#[test]
fn a_url_is_asked_for_again_with_its_redirect() {
    check_add_again("");
}

fn check_add_again(store: &str) {
    let workdir = Workdir::new();
    let crawl = |args: &str| workdir.crawl(&format!("{args} {store}"));
    let run = |args: &str| workdir.run(&format!("{args} {store}"));
    let site = fan(&["/a", "/b"]);
    site.set("/a", Reply::redirect("/c"));
    crawl(&site.url("/"));
    run(&format!("add --again {} {}", site.url("/a"), site.url("/d")))
        .exits(0)
        .says("Made 1 known URL due.")
        .says("Added 1 seed");
    crawl("");
    assert_eq!(asked(&site), ["/", "/a", "/a", "/b", "/c", "/c", "/d"]);
}

#[test]
fn what_is_removed_gets_no_request_and_keeps_its_captures_until_it_is_added() {
    check_remove("");
}

fn check_remove(store: &str) {
    let workdir = Workdir::new();
    let crawl = |args: &str| workdir.crawl(&format!("{args} {store}"));
    let run = |args: &str| workdir.run(&format!("{args} {store}"));
    let (site, other) = (fan(&[]), fan(&["/a", "/no"]));
    other.robots("User-agent: *\nDisallow: /no");
    site.set("/x/", Reply::page(["1"])).set("/y/", Reply::page(["1"]));
    crawl(&format!("{} {} {} --scope prefix", site.url("/x/"), site.url("/y/"), other.url("/")));
    run(&format!("remove {}", site.url("/x/1"))).says("is no seed");
    run(&format!("remove {} {}", site.url("/x/"), other.address().ip())).exits(0);
    let before = other.hits().len();
    crawl("--refresh");
    crawl(&format!("--recrawl {}", site.url("/x/"))).says("was removed from this crawl");
    assert_eq!(asked(&site), ["/x/", "/x/1", "/y/", "/y/", "/y/1", "/y/1"]);
    assert_eq!(other.hits().len(), before);
    assert!(workdir.captures("crawl").iter().any(|capture| capture.url == other.url("/a")));

    run(&format!("add {}", other.url("/"))).exits(0);
    crawl("--refresh");
    assert_eq!((visits(&other, "/a"), visits(&site, "/x/1")), (2, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_shared_crawl_is_recrawled_added_to_and_removed_from() {
    let database = Database::start();
    let store = |crawl: &str| format!("--store {}?crawl={crawl}", database.url());
    check_recrawl(&store("recrawl"));
    check_add_again(&store("again"));
    check_remove(&store("remove"));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn outside_the_manuals_unit_is_valid() {
    let workdir = Workdir::new();
    let page = include_str!("../../../../docs/freshness.md");
    let unit = page.split("```ini\n").nth(1).unwrap().split("```").next().unwrap();
    workdir
        .write("frontier.service", unit.replace("/usr/local/bin/frontier", env!("CARGO_BIN_EXE_frontier")));
    let mut verify = workdir.program("systemd-analyze");
    let verified = crate::support::Running::of(verify.args(["verify", "./frontier.service"])).wait().exits(0);
    assert!(!verified.err.contains("frontier.service"), "{}", verified.err);
}
