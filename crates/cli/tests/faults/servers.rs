//! Hostile servers: each is bounded and logged with its cause, while a healthy host finishes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use frontier_testweb::{Authority, Farm, Reply, Site};
use rustix::process::Signal;

use crate::hostile::{self, Misbehaviour, successor};
use crate::support::{Finished, Workdir, wait_until};
use crate::{run, start};

pub(crate) const LIMITS: &str = "--retries 0 --stall-timeout 3s --timeout 5s --max-body 1MB";

fn healthy() -> Site {
    let site = Site::start();
    site.set("/", hostile::links(10)).fallback(|_| Reply::text(""));
    site
}

/// Crawls `seeds` and a healthy host, which must be captured whole.
pub(crate) fn crawl_beside_healthy(
    workdir: &Workdir,
    seeds: impl IntoIterator<Item = String>,
    flags: &str,
) -> Finished {
    let site = healthy();
    workdir.write("seeds.txt", Vec::from_iter(seeds.into_iter().chain([site.url("/")])).join("\n"));
    let finished = run(workdir, &format!("crawl seeds.txt --delay 0 {flags}"));
    run(workdir, "verify").exits(0);
    let captures = workdir.captures("crawl");
    assert_eq!(captures.iter().filter(|it| it.url.starts_with(&site.url("/"))).count(), 12, "{finished:?}");
    finished
}

/// One host for each case, which it plays at `path`.
fn farm(cases: &[Misbehaviour], path: &'static str) -> Farm {
    let replies = Vec::from_iter(cases.iter().map(|case| case.reply.clone()));
    Farm::builder(cases.len()).start(move |host, hit| {
        if hit.target == path {
            replies[host].clone()
        } else {
            Reply::status(404).header("Connection", "close")
        }
    })
}

#[test]
fn each_bad_answer_is_logged_with_its_cause() {
    let cases = [hostile::slow(), hostile::broken(), hostile::large(2 << 20), hostile::odd()];
    let workdir = Workdir::new();
    let cases = Vec::from_iter(cases.into_iter().flatten());
    let farm = farm(&cases, "/");
    crawl_beside_healthy(&workdir, farm.urls("/"), LIMITS).exits(0);

    let lines = cases.iter().zip(farm.urls("/")).map(|(case, url)| (case, workdir.logged(&url).to_string()));
    let wrong = lines.filter(|(case, line)| !line.contains(case.logged));
    let wrong = Vec::from_iter(wrong.map(|(case, line)| format!("{}: {line}", case.name)));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(workdir.captures("crawl").iter().all(|capture| capture.body.len() <= 1_000_000));
}

#[test]
fn a_robots_file_that_cannot_be_read_lets_nothing_through() {
    let mut cases = Vec::from_iter(hostile::slow().into_iter().chain(hostile::broken()));
    cases.extend(hostile::odd().into_iter().filter(|it| ["undecodable", "file:"].contains(&it.logged)));
    let workdir = Workdir::new();
    let farm = farm(&cases, "/robots.txt");
    crawl_beside_healthy(&workdir, farm.urls("/"), LIMITS).exits(3);
    for (host, case) in cases.iter().enumerate() {
        assert_eq!(farm.hits(host).targets(), ["/robots.txt"], "{}", case.name);
    }
}

#[test]
fn rules_in_a_transfer_coding_are_obeyed() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, "User-agent: *\nDisallow: /\n".repeat(9).as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    let head = format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n{:x}\r\n", packed.len());
    let site = Site::start();
    site.set("/robots.txt", Reply::raw([head.as_bytes(), &packed, b"\r\n0\r\n\r\n"].concat()));
    crawl_beside_healthy(&Workdir::new(), [site.url("/")], LIMITS).exits(0);
    assert_eq!(site.hits().targets(), ["/robots.txt"]);
}

#[test]
fn a_healthy_host_finishes_while_slow_ones_are_still_answering() {
    let workdir = Workdir::new();
    let site = healthy();
    let cases = hostile::slow();
    let farm = farm(&cases, "/");
    let are_held = Arc::new(AtomicBool::new(false));
    let gate = are_held.clone();
    site.set_with("/wait", move |_| {
        if gate.load(Ordering::Relaxed) { hostile::links(10) } else { Reply::status(503) }
    });
    workdir.write("seeds.txt", Vec::from_iter(farm.urls("/").chain([site.url("/wait")])).join("\n"));
    let running = start(&workdir, "crawl seeds.txt --delay 0 --stall-timeout 1h --retries 9");
    wait_until("every slow host is answering", || farm.hit_count() == 2 * cases.len());
    are_held.store(true, Ordering::Relaxed);
    wait_until("the healthy host is done", || {
        (0..10).all(|page| !site.hits().of(&format!("/{page}")).is_empty())
    });
    assert!((0..cases.len()).all(|host| farm.hits(host)[1].ended.is_none()));
    running.signal(Signal::INT);
    running.wait().exits(130);
}

#[test]
fn a_bad_certificate_is_named_and_gets_no_request() {
    let workdir = Workdir::new();
    let authority = Authority::new();
    let flawed =
        [(authority.expired(), "expired"), (authority.misnamed(), "name"), (Authority::new(), "trusted")];
    let sites = flawed.map(|(authority, cause)| (Site::start_tls(&authority), cause));
    let flags = format!("--retries 0 --ca-file {}", authority.ca_file().display());
    crawl_beside_healthy(&workdir, sites.iter().map(|(site, _)| site.url("/")), &flags).exits(3);
    for (site, cause) in sites {
        let line = workdir.logged(&site.url("/robots.txt")).to_string();
        assert!(line.contains("certificate") && line.contains(cause), "{line}");
        assert!(site.hits().is_empty());
    }
}

#[test]
fn loops_and_endless_spaces_end_by_themselves() {
    let causes =
        ["redirects", "max-number-chain", "max-repeated-segments", "max-repeated-pairs", "frames", "circle"];
    let farm = Farm::builder(causes.len()).start(|host, hit| match host {
        _ if hit.target == "/robots.txt" => Reply::status(404),
        0 => Reply::redirect(format!("/{}", successor(hit))),
        1 => Reply::page([format!("/calendar/{}", successor(hit))]),
        2 => Reply::page(["more/"]),
        3 => Reply::page([format!("{}&v=1", hit.target.replace("/a", "/q?"))]),
        4 => Reply::html(format!("<iframe src={}a></iframe>", hit.target)),
        _ => Reply::redirect(if hit.target == "/a" { "/b" } else { "/a" }),
    });
    let workdir = Workdir::new();
    crawl_beside_healthy(&workdir, farm.urls("/a"), "--max-number-chain 15").exits(0);
    for (host, cause) in causes.iter().enumerate() {
        assert!(farm.hits(host).len() < 25, "{cause}");
        let last = workdir
            .log()
            .into_iter()
            .rfind(|it| it["url"].as_str().unwrap().starts_with(&farm.url(host, "/")));
        let last = last.unwrap();
        assert!(last["reason"].to_string().contains(cause), "{last}");
    }
}

#[test]
fn sitemaps_that_nest_loop_or_expand_are_cut_short() {
    let index =
        |loc: &str| Reply::text(format!("<sitemapindex><sitemap><loc>{loc}</loc></sitemap></sitemapindex>"));
    let entities = (1..30).map(|level| format!("<!ENTITY e{level} \"&e{0};&e{0};\">", level - 1));
    let laughs = format!(
        "<!DOCTYPE urlset [<!ENTITY e0 \"ha\">{}]><urlset><url><loc>/listed</loc><lastmod>&e29;</lastmod></url></urlset>",
        String::from_iter(entities)
    );
    let farm = Farm::builder(4).start(move |host, hit| match host {
        _ if hit.target == "/robots.txt" => Reply::text("Sitemap: /map/0"),
        _ if !hit.target.starts_with("/map") => Reply::text(""),
        0 => index(&format!("/map/{}", successor(hit))),
        1 => index(&format!("/map/{}", successor(hit) % 2)),
        2 => Reply::text(laughs.clone()),
        _ => Reply::text(format!("<urlset><url><loc>/listed</loc></url>{}", "<a>".repeat(100_000))),
    });
    let workdir = Workdir::new();
    crawl_beside_healthy(&workdir, farm.urls("/"), "-v").exits(0).says("nest more than 5 deep");
    farm.hits(0).assert_once("/map/5").assert_never("/map/6");
    farm.hits(1).assert_once("/map/0").assert_once("/map/1");
    farm.hits(2).assert_once("/listed");
    farm.hits(3).assert_once("/listed");
}

#[test]
fn retry_failed_takes_up_what_was_given_up_and_nothing_else() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::page(["/flaky", "/absent"])).set("/behind", Reply::text("here"));
    site.set_each("/flaky", [Reply::status(500), Reply::page(["/behind"])]);
    workdir.crawl(&format!("{} --retries 0", site.url("/")));
    assert_eq!(workdir.logged(&site.url("/flaky"))["outcome"], "failed");
    workdir.crawl("");
    site.hits().assert_once("/flaky");
    workdir.crawl("--retry-failed");
    site.hits().assert_once("/").assert_once("/absent").assert_once("/behind");
    run(&workdir, "verify").exits(0);
}
