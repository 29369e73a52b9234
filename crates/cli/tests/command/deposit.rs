//! What a WACZ file holds, and other tools' WARC files.

use std::fs::{self, File};
use std::io::Read;

use frontier_testweb::{Reply, Site};
use serde_json::Value;

use crate::support::Workdir;

fn entry(workdir: &Workdir, name: &str) -> String {
    let mut package = zip::ZipArchive::new(File::open(workdir.path("a.wacz")).unwrap()).unwrap();
    let mut text = String::new();
    package.by_name(name).unwrap().read_to_string(&mut text).unwrap();
    text
}

fn pages(workdir: &Workdir, list: &str) -> Vec<Value> {
    let text = entry(workdir, &format!("pages/{list}.jsonl"));
    let mut lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.next().unwrap()["hasText"], true);
    let mut pages = Vec::from_iter(lines);
    pages.sort_by_key(|page| page["url"].to_string());
    pages
}

#[test]
fn a_package_has_the_seeds_first_and_the_text_the_provenance_and_the_log() {
    let (workdir, site) = (Workdir::new(), Site::start());
    site.robots(format!("Sitemap: {}", site.url("/map.txt")))
        .set("/map.txt", Reply::text(site.url("/listed")));
    site.set("/old", Reply::redirect("/home")).set("/home", Reply::page(["/linked"]));
    site.set("/second", Reply::html("<p>Second")).set("/listed", Reply::html("<p>Listed"));
    let linked = b"<title>Caf\xe9</title><script>hidden()</script><p>Fish &amp;\n <b>chip</b>s\x1b<p>Tea";
    site.set("/linked", Reply::bytes("text/html; charset=windows-1252", &linked[..]).gzip());
    let flags =
        "--operator Library --collection Harbours --rights CC0 --header X-Key:SECRET --depth 7 --sitemaps";
    workdir.crawl(&format!("{} {} {flags}", site.url("/old"), site.url("/second")));

    let urls = |list: &str| Vec::from_iter(pages(&workdir, list).iter().map(|page| page["url"].clone()));
    for lost in ["crawl/index.cdxj", "crawl/state"] {
        fs::rename(workdir.path(lost), workdir.path(lost.replace('/', "-"))).unwrap();
        workdir.run("pack -o a.wacz").exits(0).says("4 pages");
        assert_eq!(urls("pages"), [site.url("/home"), site.url("/second")], "without {lost}");
        assert_eq!(urls("extraPages"), [site.url("/linked"), site.url("/listed")]);
    }
    let page = &pages(&workdir, "extraPages")[0];
    assert_eq!([&page["title"], &page["text"]], ["Café", "Fish & chips\nTea"]);
    assert_eq!(
        entry(&workdir, "logs/crawl.jsonl"),
        fs::read_to_string(workdir.path("crawl/crawl.jsonl")).unwrap()
    );
    let text = entry(&workdir, "datapackage.json");
    let about: Value = serde_json::from_str(&text).unwrap();
    let stated = ["title", "operator", "collection", "rights"].map(|name| &about[name]);
    assert_eq!(stated, ["Harbours", "Library", "Harbours", "CC0"]);
    assert_eq!(about["crawls"][0]["settings"]["depth"], "7");
    assert!(!text.contains("SECRET") && about["mainPageUrl"].is_null());

    fs::remove_file(workdir.path("crawl/crawl.jsonl")).unwrap();
    workdir.run("pack -o a.wacz").exits(0);
    let about: Value = serde_json::from_str(&entry(&workdir, "datapackage.json")).unwrap();
    assert_eq!(urls("pages"), [about["mainPageUrl"].clone()]);
}
