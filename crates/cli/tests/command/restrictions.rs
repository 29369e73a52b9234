//! What a page asks of us, wherever it says so, and bodies that are not kept.

use frontier_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::support::{Finished, Workdir};
use crate::{asked, fan, leaf};

#[test]
fn a_browser_like_agent_obeys_what_names_the_bot() {
    let workdir = Workdir::new();
    let site = fan(&["/no", "/meta", "/header"]);
    site.robots("User-agent: AcmeBot\nDisallow: /no");
    site.set("/meta", Reply::html("<meta name=acmebot content=nofollow><a href=/1>"));
    site.set("/header", Reply::page(["/2"]).header("X-Robots-Tag", "acmebot: nofollow"));
    let mut command = workdir.command(&format!("crawl --delay 0 {} --user-agent", site.url("/")));
    Finished::with_input(command.arg("Mozilla/5.0 (compatible; AcmeBot/0.1)"), "").exits(0);
    assert_eq!(asked(&site), ["/", "/header", "/meta"]);
}

#[test]
fn a_signal_header_withholds_the_body_from_its_purpose_only() {
    let workdir = Workdir::new();
    let site = fan(&["/signal", "/usage", "/other"]);
    site.robots("User-agent: *\nContent-Signal: ai-input=yes");
    site.set("/signal", leaf().header("Content-Signal", "note=é, ai-input=no"));
    site.set("/usage", leaf().header("Content-Usage", "ai-use=n").header("Content-Usage", "ai-use=y"));
    site.set("/other", leaf().header("Content-Signal", "ai-train=no"));
    workdir.crawl(&format!("{} --purpose ai-input", site.url("/")));
    let captures = workdir.captures("crawl");
    let is_kept = |path| captures.iter().any(|it| it.url == site.url(path) && !it.body.is_empty());
    assert_eq!(["/signal", "/usage", "/other"].map(is_kept), [false, false, true]);
    assert_eq!(workdir.logged(&site.url("/signal"))["signals"], json!({"ai-input": "no", "note": "é"}));
}

/// The home page is `whole`, and `unchanged` for a conditional request.
fn answer(site: &Site, whole: Reply, unchanged: Reply) {
    site.set_with("/", move |hit| match hit.header("if-none-match") {
        Some(_) => unchanged.clone(),
        None => whole.clone().header("ETag", "\"1\""),
    });
}

/// Refreshes, and gives the home page's status, its flags and the kind of its last record.
fn refresh(workdir: &Workdir, site: &Site, flags: &str) -> Value {
    workdir.crawl(&format!("--refresh {flags}"));
    let line = workdir.logged(&site.url("/"));
    let captures = workdir.captures("crawl");
    let last = captures.iter().rfind(|it| it.url == site.url("/")).unwrap();
    json!([line["status"], line["flags"], last.truncated.as_ref().map_or(&*last.kind, |_| "empty")])
}

#[test]
fn what_a_304_asks_adds_to_what_the_page_did_and_is_remembered() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    answer(
        &site,
        leaf().header("X-Robots-Tag", "nofollow"),
        Reply::status(304).header("X-Robots-Tag", "noindex"),
    );
    workdir.crawl(&site.url("/"));
    assert_eq!(refresh(&workdir, &site, ""), json!([304, ["noindex", "nofollow"], "revisit"]));
    answer(&site, leaf(), Reply::status(304));
    assert_eq!(refresh(&workdir, &site, ""), json!([304, ["noindex", "nofollow"], "revisit"]));
}

#[test]
fn a_304_that_forbids_keeping_points_to_no_body_until_the_page_allows_it_again() {
    for (name, value, flags) in [
        ("X-Robots-Tag", "noarchive", json!(["noarchive", "withheld"])),
        ("Content-Signal", "ai-train=no", json!(["withheld"])),
        ("Content-Usage", "train-ai=n", json!(["withheld"])),
    ] {
        let workdir = Workdir::new();
        let site = fan(&[]);
        answer(&site, leaf(), Reply::status(304).header(name, value));
        workdir.crawl(&format!("{} --purpose ai-train --mirror", site.url("/")));
        assert_eq!(refresh(&workdir, &site, ""), json!([304, flags, "empty"]));
        assert_eq!(refresh(&workdir, &site, ""), json!([200, null, "response"]));
        workdir.run("verify").exits(0);
    }
}

#[test]
fn a_304_counts_for_a_page_that_was_named_as_a_sitemap() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.robots("Sitemap: /map");
    site.set_with("/map", |hit| match hit.header("if-none-match") {
        Some(_) => Reply::status(304).header("X-Robots-Tag", "noarchive"),
        None => leaf().header("ETag", "\"1\""),
    });
    workdir.crawl(&site.url("/"));
    workdir.crawl("--refresh");
    assert_eq!(workdir.logged(&site.url("/map"))["flags"], json!(["noarchive", "withheld"]));
}

#[test]
fn a_304_stands_for_the_signals_of_its_page() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    answer(&site, leaf().header("Content-Signal", "ai-train=no"), Reply::status(304));
    workdir.crawl(&site.url("/"));
    assert_eq!(refresh(&workdir, &site, ""), json!([304, null, "revisit"]));
    assert_eq!(workdir.logged(&site.url("/"))["signals"], json!({"ai-train": "no"}));
    assert_eq!(refresh(&workdir, &site, "--purpose ai-train"), json!([304, ["withheld"], "empty"]));
}

#[test]
fn a_file_that_is_too_large_is_asked_for_again_only_when_it_would_be_kept() {
    let workdir = Workdir::new();
    let site = fan(&["/big"]);
    site.set("/big", Reply::bytes("application/zip", vec![0; 50_000]));
    for (flags, requests) in [
        ("--reject-larger 10KB", 1),
        ("--exclude unrelated", 1),
        ("--reject-larger 49999B", 1),
        ("--reject-larger 50KB", 2),
        ("--reject-larger none", 2),
    ] {
        workdir.crawl(&format!("{} {flags}", site.url("/")));
        assert_eq!(site.hits().of("/big").len(), requests, "{flags}");
    }
    assert_eq!(workdir.logged(&site.url("/big"))["size"], 50_000);
}
