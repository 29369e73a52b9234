use frontier_testweb::{Reply, Site};

use crate::support::{Workdir, wait_until};
use crate::{asked, fan};

fn set_tagged(site: &Site, path: &str, tag: &'static str, page: Reply) {
    site.set_with(path, move |hit| {
        if hit.header("if-none-match") == Some(tag) {
            Reply::status(304)
        } else {
            page.clone().header("ETag", tag)
        }
    });
}

#[test]
fn a_refresh_tells_new_changed_and_gone_and_keeps_every_copy() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    set_tagged(&site, "/", "\"1\"", Reply::page(["/same", "/changes", "/goes", "/breaks"]));
    for path in ["/changes", "/goes", "/breaks"] {
        site.set(path, Reply::html(format!("first {path}")));
    }
    workdir.crawl(&format!("{} --mirror --retries 0", site.url("/")));

    site.set("/changes", Reply::html("second"))
        .set("/goes", Reply::status(404))
        .set("/breaks", Reply::status(500));
    site.robots("Sitemap: /map.txt").set("/map.txt", Reply::text(site.url("/new")));
    workdir
        .crawl("--refresh")
        .says("1 new, 1 changed, 2 unchanged, 1 gone")
        .says(&format!("kept: {}", site.url("/goes")));
    let kinds =
        |url: String| workdir.captures("crawl").into_iter().filter(move |it| it.url == url).map(|it| it.kind);
    assert!(["/", "/same"].iter().all(|path| kinds(site.url(path)).eq(["response", "revisit"])));
    let copies: String = workdir
        .snapshot("crawl/mirror")
        .into_values()
        .map(|it| String::from_utf8_lossy(&it).into_owned())
        .collect();
    assert!(["second", "first /goes", "first /breaks"].iter().all(|text| copies.contains(text)));
    assert!(!copies.contains("first /changes"));
    workdir.run("verify").exits(0);
}

#[test]
fn a_later_refresh_still_points_to_the_first_capture() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    set_tagged(&site, "/", "\"1\"", Reply::html("stays"));
    workdir.crawl(&site.url("/"));
    workdir.crawl("--refresh");
    workdir.crawl("--refresh").says("0 new, 0 changed, 1 unchanged, 0 gone");
    workdir.crawl("");
    let statuses: Vec<_> = site.hits().of("/").iter().map(|hit| hit.status.unwrap()).collect();
    assert_eq!(statuses, [200, 304, 304]);
    workdir.run("pack -o a.wacz").exits(0).says(" 1 page.");
    workdir.run("verify").exits(0);
}

#[test]
fn a_killed_refresh_continues_with_or_without_its_flag() {
    for flag in ["--refresh", ""] {
        let workdir = Workdir::new();
        let site = fan(&["/a"]);
        site.set("/a", Reply::page(["/b"]));
        workdir.crawl(&site.url("/"));
        site.set("/a", Reply::silent());
        let crawl = workdir.start("crawl --refresh");
        wait_until("the refresh has stored the home page", || {
            site.hits().of("/a").len() == 2
                && workdir.run("status --json").json()[0]["totals"]["fetched"] == 1
        });
        crawl.kill();
        site.set("/a", Reply::page(["/b"]));
        assert_eq!(workdir.crawl(flag).says("3 unchanged").err.contains("is not over"), !flag.is_empty());
        assert_eq!(asked(&site), ["/", "/", "/a", "/a", "/a", "/b", "/b"]);
    }
}

#[test]
fn last_modified_alone_makes_a_request_conditional() {
    const DATE: &str = "Sun, 06 Nov 1994 08:00:00 GMT";
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set_with("/", |hit| match hit.header("if-modified-since") {
        Some(DATE) => Reply::status(304),
        _ => Reply::html("old").header("Last-Modified", DATE),
    });
    workdir.crawl(&site.url("/"));
    workdir.crawl("--refresh").says("1 unchanged");
    assert_eq!(site.hits().of("/")[1].status, Some(304));
}

#[test]
fn a_refresh_goes_by_the_new_rules() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b"]);
    for (rules, flags, pages) in
        [("/", "", ""), ("/a", "--refresh", "/ /b"), ("/b", "--refresh", "/ / /a /b")]
    {
        site.robots(format!("User-agent: *\nDisallow: {rules}"));
        workdir.crawl(&format!("{} {flags}", site.url("/")));
        assert_eq!(asked(&site).join(" "), pages);
    }
    assert_eq!(site.hits().of("/robots.txt").len(), 3);
}

#[test]
fn a_page_that_now_redirects_is_reported_once() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    workdir.crawl(&site.url("/"));
    site.set("/a", Reply::redirect("/"));
    workdir.crawl("--refresh").says("0 gone, 1 redirected");
    assert_eq!(workdir.logged(&site.url("/a"))["change"], "redirected");
    workdir.crawl("--refresh").says("0 gone, 0 redirected");
}
