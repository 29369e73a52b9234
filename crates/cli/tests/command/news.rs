//! URLs that are known already, and are then reached by a shorter way or named as sitemaps. None is asked for twice.

use frontier_testweb::Reply;

use crate::support::Workdir;
use crate::{asked, fan};

#[test]
fn a_later_seed_brings_the_pages_below_it_within_the_depth() {
    let workdir = Workdir::new();
    let site = fan(&["/1"]);
    for page in 1..6 {
        site.set(&format!("/{page}"), Reply::page([format!("/{}", page + 1)]).gzip());
    }
    workdir.crawl(&format!("{} --depth 3", site.url("/")));
    // After a refresh, the latest captures are revisits.
    workdir.crawl("--refresh");
    workdir.crawl(&site.url("/2"));
    assert_eq!(asked(&site).join(" "), "/ / /1 /1 /2 /2 /3 /3 /4 /5");
    let records = workdir.run("export").json();
    let depth = |path| &records.iter().find(|record| record["url"] == site.url(path)).unwrap()["depth"];
    assert_eq!(["/1", "/2", "/3", "/6"].map(depth), [1, 0, 1, 4]);
}

#[test]
fn a_sitemap_that_a_page_linked_serves_each_host_that_names_it_later() {
    let (workdir, [one, two]) = (Workdir::new(), [fan(&["/map"]), fan(&[])]);
    one.set("/map", Reply::text(format!("{}\n{}\n", one.url("/listed"), two.url("/listed"))));
    workdir.crawl(&one.url("/"));
    one.hits().assert_never("/listed");

    two.robots(format!("Sitemap: {}", one.url("/map")));
    workdir.run(&format!("add {}", two.url("/"))).exits(0);
    workdir.crawl("");
    assert_eq!(asked(&one), ["/", "/listed", "/map"]);
    assert_eq!(asked(&two), ["/", "/listed"]);
}

#[test]
fn why_promises_no_fetch_that_the_rules_or_the_scope_forbid() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/no"]);
    site.robots("User-agent: *\nDisallow: /no");
    workdir.crawl(&format!("{} --max-pages 1", site.url("/")));
    workdir.run("exclude /b").exits(0);
    let why = |path| workdir.run(&format!("why {}", site.url(path)));
    why("/a").says("in about");
    assert!(!why("/b").says("(exclude)").out.contains("in about"));
    assert!(!why("/no").says("Disallow: /no").out.contains("in about"));
    why("/no/unseen").says("Disallow: /no");
}
