//! What a mirror fetches besides its pages, and what its copy makes of that.

use std::fs;
use std::time::Duration;

use frontier_testweb::{Reply, Site};

use crate::support::Workdir;
use crate::{asked, fan, leaf};

fn mirror(site: &Site, seed: &str, flags: &str) -> Workdir {
    let workdir = Workdir::new();
    workdir.crawl(&format!("{} --mirror --scope prefix --assets any {flags}", site.url(seed)));
    workdir
}

fn saved(workdir: &Workdir, site: &Site, name: &str) -> Option<String> {
    let host = site.address().to_string().replace(':', "+");
    let bytes = fs::read(workdir.path(format!("crawl/mirror/{host}/{name}"))).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[test]
fn linked_files_belong_to_their_page_and_lead_no_further() {
    let (site, other) = (fan(&[]), fan(&[]));
    let links = ["/f/a.pdf", "/f/b.svg", "/f/File:c.png", "get", "/shop/", &other.url("/d.pdf")];
    let home: String = links.iter().map(|link| format!("<a href='{link}'>x</a>")).collect();
    site.robots("Sitemap: /map.txt").set("/map.txt", Reply::text(site.url("/f/listed.pdf")));
    site.set("/w/", Reply::html(home + "<a href=/f/7 download>x</a>"))
        .set("/w/get", Reply::redirect("/f/e.mp3"));
    site.set("/f/b.svg", Reply::bytes("image/svg+xml", "<svg><image href='in.png'/><a href='/w/no'/></svg>"));
    site.set("/f/File:c.png", Reply::page(["/w/behind"])).fallback(|hit| Reply::text(hit.target.clone()));
    let workdir = mirror(&site, "/w/", "--allow-private --depth 1 --sitemaps");
    assert_eq!(
        asked(&site).join(" "),
        "/f/7 /f/File:c.png /f/a.pdf /f/b.svg /f/e.mp3 /f/in.png /map.txt /w/ /w/get"
    );
    assert!(other.hits().targets().is_empty());
    assert!(saved(&workdir, &site, "w/index.html").unwrap().contains(&site.url("/f/File:c.png")));

    workdir.crawl("--scope host --depth none");
    site.hits().assert_fetched("/w/behind");
}

#[test]
fn a_seed_brings_the_folder_where_it_ends_into_scope() {
    for (first, expected) in [
        (Reply::redirect("/hop"), "/docs/ /hop /v2/ /v2/a /v2/listed"),
        (Reply::html("<meta http-equiv=refresh content='0;url=/v2/'>"), "/docs/ /v2/ /v2/a /v2/listed"),
        (Reply::redirect("/docs"), "/docs /docs/"),
        (Reply::redirect("/login"), "/docs/ /login"),
    ] {
        let site = fan(&[]);
        site.robots("Sitemap: /map.txt").set("/map.txt", Reply::text(site.url("/v2/listed")));
        site.set("/docs/", first).set("/hop", Reply::redirect("/v2/"));
        for page in ["/v2/", "/docs", "/login"] {
            site.set(page, Reply::page(["a", "/shop"]));
        }
        mirror(&site, "/docs/", "");
        assert_eq!(asked(&site).join(" ").replace(" /map.txt", ""), expected);
    }
}

#[test]
fn assets_are_asked_for_with_the_referer_of_a_browser() {
    let (site, other) = (fan(&[]), fan(&[]));
    let page = "<a href=shy></a><a href=/f.pdf></a><img src=/moved><link rel=stylesheet href=/s.css><script src=/j.js></script>";
    site.set("/?q", Reply::html(page)).set("/moved", Reply::redirect(other.url("/far")));
    site.set("/shy", Reply::html("<img src=/unseen>").header("Referrer-Policy", "no-referrer"));
    site.set("/s.css", Reply::bytes("text/css", "p{b:url(bg)}"));
    site.set("/j.js", Reply::bytes("text/javascript", "i.src='g.png'"));
    mirror(&site, "/?q", "--allow-private");
    let referer = |site: &Site, target| site.hits().of(target)[0].header("referer").map(String::from);
    for target in ["/moved", "/s.css", "/g.png", "/f.pdf"] {
        assert_eq!(referer(&site, target), Some(site.url("/?q")), "{target}");
    }
    assert_eq!(referer(&other, "/far"), Some(site.url("/")));
    assert_eq!(referer(&site, "/bg"), Some(site.url("/s.css")));
    assert_eq!(["/?q", "/shy", "/unseen"].map(|target| referer(&site, target)), [None, None, None]);
}

#[test]
fn a_style_sheet_and_a_script_are_read_as_their_page_uses_them() {
    let site = fan(&[]);
    let page = "<meta charset=shift_jis><link rel=stylesheet href=s.php><script src=j.php></script>";
    site.set("/", Reply::bytes("text/html", page));
    site.set("/s.php", Reply::bytes("text/html", &b"p{b:url(/\x8e\xca)}"[..]));
    site.set("/j.php", Reply::html("w('<a href=x>')")).set("/%E5%86%99", Reply::bytes("image/gif", "GIF89a"));
    let workdir = mirror(&site, "/", "");
    assert_eq!(asked(&site), ["/", "/%E5%86%99", "/j.php", "/s.php"]);
    for _after_the_crawl_and_from_the_archive_alone in 0..2 {
        assert_eq!(saved(&workdir, &site, "s.php.css").unwrap(), "p{b:url(%E5%86%99.gif)}");
        assert_eq!(saved(&workdir, &site, "j.php.js").unwrap(), "w('<a href=x>')");
        fs::remove_dir_all(workdir.path("crawl/mirror")).unwrap();
        workdir.run("rebuild").exits(0);
    }
}

#[test]
fn a_feed_that_is_a_seed_has_its_entries_in_its_charset_and_its_enclosures() {
    let site = fan(&[]);
    let feed =
        &b"<rss><channel><item><link>/caf\xe9</link><enclosure url='/a.mp3'/></item></channel></rss>"[..];
    site.set("/feed", Reply::bytes("application/rss+xml; charset=latin1", feed)).fallback(|_| leaf());
    mirror(&site, "/feed", "");
    assert_eq!(asked(&site), ["/a.mp3", "/caf%C3%A9", "/feed"]);
}

#[test]
fn a_film_is_kept_in_the_best_rendition_that_fits_and_a_live_one_is_not() {
    let site = fan(&[]);
    let list = |lines: &str| Reply::bytes("application/x-mpegURL", format!("#EXTM3U\n{lines}"));
    let variants = [("gone", 90_000), ("large", 80_000), ("small", 800)];
    let master = variants.map(|(name, bits)| format!("#EXT-X-STREAM-INF:BANDWIDTH={bits}\n{name}/list\n"));
    site.set(
        "/",
        Reply::html("<video src=film.m3u8></video><video src=live.m3u8></video><video src=endless.m3u8>"),
    );
    site.set("/film.m3u8", list(&master.concat())).set("/gone/list", Reply::status(404));
    for path in ["/large/list", "/small/list"] {
        site.set(path, list("#EXTINF:10,\n0.ts?t=1\n#EXT-X-ENDLIST\n"));
    }
    site.set("/live.m3u8", list("#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nnow.ts\n"));
    site.set("/endless.m3u8", Reply::endless()).fallback(|_| Reply::bytes("video/mp2t", "G"));
    let workdir = mirror(&site, "/", "--reject-larger 50KB");
    let segments = || Vec::from_iter(asked(&site).into_iter().filter(|it| it.contains(".ts")));
    assert_eq!(segments(), ["/small/0.ts?t=1"]);
    assert_eq!(site.hits().of("/small/0.ts?t=1")[0].header("referer"), Some(&*site.url("/")));
    assert_eq!(
        saved(&workdir, &site, "film.m3u8").unwrap(),
        "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=800\nsmall/list.m3u8\n"
    );
    assert!(saved(&workdir, &site, "small/list.m3u8").unwrap().contains("\n0@t=1.ts\n"));
    assert_eq!(
        workdir.logged(&site.url("/live.m3u8"))["reason"],
        "a live stream, whose segments are left out"
    );
    assert_eq!(workdir.logged(&site.url("/endless.m3u8"))["size"], 32 << 20);

    workdir.crawl("--reject-larger none");
    assert_eq!(segments(), ["/large/0.ts?t=1", "/small/0.ts?t=1"]);
}

#[test]
fn a_playlist_or_a_manifest_that_drips_for_ever_does_not_hold_its_host() {
    let site = fan(&[]);
    site.set(
        "/",
        Reply::html("<link rel=manifest href=app><video src=film.m3u8></video><a href=next>Next</a>"),
    );
    let lines = "#EXTINF:2,\n0.ts\n".repeat(100);
    let drip = Reply::text(lines).chunked(1600).dripping(Duration::from_millis(20)).repeated(u64::MAX);
    site.set("/app", drip.clone()).set("/film.m3u8", drip).set("/next", Reply::html("<p>Next"));
    let workdir = mirror(&site, "/", "--stall-timeout 1s --max-time 60s");
    for path in ["/app", "/film.m3u8"] {
        assert!(workdir.logged(&site.url(path))["flags"].to_string().contains("truncated-stream"));
        assert_eq!(site.hits().of(path).len(), 1);
    }
    assert!(saved(&workdir, &site, "next.html").is_some());
}

#[test]
fn a_body_is_in_the_copy_if_it_is_whole_however_it_came() {
    let site = fan(&["/grid.csv", "/bomb.csv", "/all", "/part"]);
    let grid = |megabytes: usize| Reply::bytes("text/csv", vec![b'0'; megabytes << 20]).gzip().gzip();
    let range = |range| Reply::html("<p>").with_status(206).header("Content-Range", range);
    site.set("/grid.csv", grid(33)).set("/bomb.csv", grid(35));
    site.set("/all", range("bytes 0-2/3"));
    site.set("/part", range("bytes 0-2/9999"));
    let workdir = mirror(&site, "/", "--max-body 34MiB --retries 1");
    let sizes =
        ["grid.csv", "bomb.csv", "part.html"].map(|name| saved(&workdir, &site, name).map(|it| it.len()));
    assert_eq!(sizes, [Some(33 << 20), None, None]);
    assert!(saved(&workdir, &site, "all.html").is_some());
    assert_eq!(workdir.logged(&site.url("/bomb.csv"))["flags"][0], "truncated-length");
    let captures = workdir.captures("crawl");
    let cut = captures.iter().filter(|it| it.truncated.is_some()).map(|it| it.url.clone());
    assert_eq!(Vec::from_iter(cut), [site.url("/part"), site.url("/part")]);
}
